//! One use of a file, by any tool.

use std::cell::OnceCell;
use std::fmt;

use tenter_shell::{Access, Effect, UNKNOWN, excerpt};

use crate::resolve::{MAX_ENTRIES, Resolver, nearest_entries, normalize};
use crate::wildcard::{self, PATHS_FOLD_CASE};

/// How many entries under a folder are looked at, for a rule that names files in any folder.
const MAX_ENTRIES_BELOW: usize = 2_000;

/// A file or folder that a call reads or changes. It displays as its real path.
#[derive(Clone, Debug)]
pub struct FileUse {
    /// What is done to it.
    pub effect: Effect,
    /// The effect extends to what is under it.
    pub recursive: bool,
    /// Absolute, without `.` and `..`. It may hold wildcards and unknown parts.
    pub(crate) written: String,
    /// The same, with symbolic links resolved.
    pub(crate) real: String,
    pub(crate) glob: bool,
    /// The names that a search is limited to.
    pub(crate) filter: Option<String>,
    pub(crate) command: Option<usize>,
    /// The index of the tool's action that it comes from.
    pub(crate) action: usize,
    /// The simple command that it comes from. Empty for a file tool.
    pub(crate) source: String,
    pub(crate) remote: bool,
    /// It comes from a script, and is not written in the line.
    pub(crate) indirect: bool,
    entries: OnceCell<Option<Vec<String>>>,
}

impl FileUse {
    pub(crate) fn new(access: Access, resolver: &mut Resolver) -> Self {
        let Access { effect, path, glob, recursive, command, source, remote, indirect } = access;
        // Removing or moving a link leaves its target alone, unless the path ends in a `/`.
        let follow_last = !matches!(effect, Effect::Delete | Effect::Move);
        let written = normalize(&path);
        let real = if remote { written.clone() } else { resolver.real(&path, follow_last) };
        let filter =
            real.rsplit_once("/**/").filter(|_| glob).map(|(_, name)| name.replace(UNKNOWN, "*"));
        Self {
            effect,
            recursive,
            written,
            real,
            glob,
            filter,
            command,
            action: 0,
            source,
            remote,
            indirect,
            entries: OnceCell::new(),
        }
    }

    /// The path, with symbolic links resolved.
    pub fn path(&self) -> &std::path::Path {
        self.real.as_ref()
    }

    /// The place among the call's commands of the one that is given this path.
    pub fn command(&self) -> Option<usize> {
        self.command
    }

    /// The path as written, and the real one if that differs.
    pub(crate) fn spellings(&self) -> impl Iterator<Item = &str> {
        [self.real.as_str()]
            .into_iter()
            .chain((self.written != self.real).then_some(self.written.as_str()))
    }

    /// The real path up to its first part that is unknown or has a wildcard, and the rest.
    pub(crate) fn split_known(&self) -> (&str, &str) {
        let is_open = |c: char| c == UNKNOWN || (self.glob && matches!(c, '*' | '?'));
        let Some(open) = self.real.find(is_open) else { return (&self.real, "") };
        match self.real[..open].rfind('/') {
            Some(slash) => (&self.real[..slash.max(1)], &self.real[slash + 1..]),
            None => ("", &self.real),
        }
    }

    /// The folder whose contents the use reaches without naming them.
    pub(crate) fn tree(&self) -> Option<&str> {
        let (known, rest) = self.split_known();
        let is_tree = (rest.is_empty() && self.recursive) || rest.starts_with("**/");
        (is_tree && !known.is_empty() && !self.remote).then_some(known)
    }

    /// The nearest of the files that it reaches under its [`tree`](Self::tree).
    ///
    /// A call's `trees` share [`MAX_ENTRIES`] equally, so that the order of rules makes no
    /// difference. `None` if this one holds more than its share.
    pub(crate) fn entries(&self, trees: usize) -> Option<&[String]> {
        let entries = self.entries.get_or_init(|| {
            let share = (MAX_ENTRIES / trees.max(1)).min(MAX_ENTRIES_BELOW);
            let mut entries = nearest_entries(self.tree()?, share);
            if entries.len() == share && share < MAX_ENTRIES_BELOW {
                return None;
            }
            if let Some(filter) = &self.filter {
                let names = wildcard::expand_braces(name_of(filter))
                    .unwrap_or_else(|| vec!["*".to_owned()]);
                let selects = |path: &str| {
                    names.iter().any(|name| wildcard::matches(name, name_of(path), PATHS_FOLD_CASE))
                };
                entries.retain(|path| selects(path));
            }
            Some(entries)
        });
        entries.as_deref()
    }

    /// How a reason names it.
    pub(crate) fn part(&self) -> String {
        if self.source.is_empty() { self.to_string() } else { self.source.clone() }
    }
}

pub(crate) fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

impl fmt::Display for FileUse {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&excerpt(&self.real))
    }
}
