//! Finds the files that a written path stands for.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use tenter_shell::{UNKNOWN, is_absolute};

use crate::Refusal;
use crate::wildcard::{self, PATHS_FOLD_CASE, has_wildcards};

/// The most paths that one call may name, once its patterns are expanded.
pub const MAX_PATHS: usize = 20_000;
/// The most that those paths may add up to, each `/` counting as 16 bytes.
pub const MAX_PATH_BYTES: usize = 4 << 20;
/// The most folder entries that are read to expand one call's patterns.
pub const MAX_ENTRIES: usize = 100_000;
/// As many as Linux follows.
const MAX_LINKS: usize = 40;
/// No system opens a longer path.
pub(crate) const MAX_PATH_LENGTH: usize = 4096;

/// A path as text, with `/` between its parts.
pub(crate) fn path_text(path: &Path) -> String {
    let text = path.to_string_lossy();
    if cfg!(windows) {
        text.trim_start_matches(r"\\?\").replace('\\', "/")
    } else {
        text.into_owned()
    }
}

pub(crate) fn real_path(path: &Path) -> String {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    Resolver::default().real(&path_text(&absolute), true)
}

/// What is left of `path` under `folder`: nothing for the folder itself.
pub(crate) fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let folder = folder.trim_end_matches('/');
    let (start, rest) = path.split_at_checked(folder.len())?;
    let is_same = start == folder || (PATHS_FOLD_CASE && start.eq_ignore_ascii_case(folder));
    if rest.is_empty() {
        is_same.then_some(rest)
    } else {
        rest.strip_prefix('/').filter(|_| is_same)
    }
}

/// Removes `.` and `..` by spelling alone.
pub(crate) fn normalize(path: &str) -> String {
    let (mut normalized, parts) = split_root(path);
    for part in parts {
        step(&mut normalized, part);
    }
    finish(normalized)
}

/// The drive or unknown start of a path, if it has one, and its other parts.
fn split_root(path: &str) -> (String, std::str::Split<'_, char>) {
    let mut parts = path.split('/');
    (parts.next().unwrap_or_default().to_owned(), parts)
}

fn step(path: &mut String, part: &str) {
    match part {
        "" | "." => {}
        ".." => path.truncate(path.rfind('/').unwrap_or(path.len())),
        _ => path.extend(["/", part]),
    }
}

fn finish(path: String) -> String {
    if path.is_empty() { "/".to_owned() } else { path }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Resolver {
    found: HashMap<String, Entry>,
    entries: usize,
    paths: usize,
    path_bytes: usize,
}

#[derive(Clone, Debug)]
enum Entry {
    Missing,
    Plain,
    Link(String),
}

impl Resolver {
    /// Counts paths against the limits. Each will meet every pattern, part by part.
    pub(crate) fn count_paths<'p>(
        &mut self,
        paths: impl Iterator<Item = &'p String>,
    ) -> Result<(), Refusal> {
        for path in paths {
            self.paths += 1;
            self.path_bytes += path.len() + 15 * path.matches('/').count();
        }
        let is_past = self.paths > MAX_PATHS || self.path_bytes > MAX_PATH_BYTES;
        if is_past { Err(Refusal::TooManyPaths) } else { Ok(()) }
    }

    /// Resolves links as the kernel would, also where the end of the path does not exist yet.
    pub(crate) fn real(&mut self, path: &str, follow_last: bool) -> String {
        let mut path = path.to_owned();
        for _ in 0..MAX_LINKS {
            match self.through_first_link(&path, follow_last) {
                Ok(real) => return real,
                Err(next) => path = next,
            }
        }
        normalize(&path)
    }

    /// The path itself if no link is on its way, else the path with that link replaced.
    fn through_first_link(&mut self, path: &str, follow_last: bool) -> Result<String, String> {
        let (mut real, mut parts) = split_root(path);
        // The length of the part of `real` that exists. Nothing is looked up below a missing folder.
        let mut existing = if is_absolute(path) { real.len() } else { return Ok(normalize(path)) };
        while let Some(part) = parts.next() {
            let parent = real.len();
            step(&mut real, part);
            existing = existing.min(real.len());
            let is_last = parts.clone().next().is_none();
            if real.len() <= parent || existing < parent || (is_last && !follow_last) {
                continue;
            }
            match self.entry(&real) {
                Entry::Missing => {}
                Entry::Plain => existing = real.len(),
                Entry::Link(target) => {
                    let start = tenter_shell::join_path(&real[..parent], &target);
                    return Err(parts.fold(start, |path, part| path + "/" + part));
                }
            }
        }
        Ok(finish(real))
    }

    fn entry(&mut self, path: &str) -> Entry {
        if let Some(entry) = self.found.get(path) {
            return entry.clone();
        }
        // These lead to this process's own files, not to the command's.
        let is_own = path == "/proc/self" || path == "/dev/fd" || path.starts_with("/dev/std");
        let entry = match fs::symlink_metadata(path) {
            Ok(about) if !about.is_symlink() => Entry::Plain,
            Ok(_) if !is_own => {
                fs::read_link(path).map_or(Entry::Missing, |to| Entry::Link(path_text(&to)))
            }
            _ => Entry::Missing,
        };
        self.found.insert(path.to_owned(), entry.clone());
        entry
    }

    /// The existing paths that a shell pattern matches. A `**` is not searched.
    pub(crate) fn expand(&mut self, pattern: &str) -> Result<Vec<String>, Refusal> {
        if pattern.contains(UNKNOWN) || pattern.contains("/**/") || pattern.len() > MAX_PATH_LENGTH
        {
            return Ok(Vec::new());
        }
        let (root, parts) = split_root(pattern);
        let mut paths = vec![root];
        for part in parts {
            let mut longer = Vec::new();
            for folder in &paths {
                // A folder's own name may hold brackets, as in `app/[id]`.
                let literal = format!("{folder}/{part}");
                if fs::symlink_metadata(&literal).is_ok() {
                    longer.push(literal);
                }
                self.entries += 1;
                if has_wildcards(part) {
                    longer.extend(self.children(folder, part));
                }
                if self.entries > MAX_ENTRIES {
                    return Err(Refusal::TooManyEntries);
                }
            }
            paths = longer;
        }
        Ok(paths)
    }

    fn children(&mut self, folder: &str, pattern: &str) -> Vec<String> {
        let entries = fs::read_dir(format!("{folder}/")).into_iter().flatten().flatten();
        let names = entries.take(MAX_ENTRIES).inspect(|_| self.entries += 1 + pattern.len() / 64);
        names
            .map(|entry| entry.file_name().to_string_lossy().into_owned())
            .filter(|name| pattern.starts_with('.') || !name.starts_with('.'))
            .filter(|name| wildcard::matches(pattern, name, PATHS_FOLD_CASE))
            .map(|name| format!("{folder}/{name}"))
            .collect()
    }
}

/// The nearest entries under a folder, leaving out what is in repositories and dependencies.
pub(crate) fn nearest_entries(folder: &str, most: usize) -> Vec<String> {
    const SKIPPED: [&str; 6] = [".git", "node_modules", "target", ".venv", "venv", "__pycache__"];
    let (mut found, mut pending) =
        (Vec::new(), std::collections::VecDeque::from([folder.to_owned()]));
    while let Some(folder) = pending.pop_front().filter(|_| found.len() < most) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten().take(most - found.len()) {
            let path = path_text(&entry.path());
            let is_skipped = SKIPPED.iter().any(|name| entry.file_name() == *name);
            if !is_skipped && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                pending.push_back(path.clone());
            }
            found.push(path);
        }
    }
    found
}
