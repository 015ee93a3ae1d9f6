//! Matches a pattern such as `db/**`, `*.pem` or `~/.ssh` against paths, much as `.gitignore` does.

use std::path::Path;

use tenter_shell::{Effect, UNKNOWN, is_absolute};

use crate::command_pattern::MatchLevel;
use crate::resolve::below;
use crate::wildcard::{self, PATHS_FOLD_CASE, has_wildcards};
use crate::{AnalyzedCall, FileUse};

/// A pattern, split into where it starts and what follows. It also matches all that is under what
/// it names.
#[derive(Clone, Copy)]
pub(crate) struct PathPattern<'a> {
    /// `None` if it may start in any folder.
    base: Option<&'a str>,
    /// It starts at the project's root, and so at that of each worktree.
    is_relative: bool,
    rest: &'a str,
    call: &'a AnalyzedCall<'a>,
}

impl<'a> PathPattern<'a> {
    /// `None` if it starts at a home folder or a variable that the context lacks.
    pub(crate) fn new(pattern: &'a str, call: &'a AnalyzedCall<'a>) -> Option<Self> {
        let context = call.context;
        let (base, rest) = match pattern.split_once('/').unwrap_or((pattern, "")) {
            ("~", rest) => (Some(context.home.as_deref()?), rest),
            (".", rest) => (Some(context.project.as_str()), rest),
            ("**", rest) if !rest.is_empty() => (None, rest),
            (first, rest) if first.starts_with('$') => {
                (Some(context.variable(first.trim_matches(['$', '{', '}']))?), rest)
            }
            (root, rest) if is_absolute(pattern) => (Some(root), rest),
            (name, "") => (None, name),
            _ => (Some(context.project.as_str()), pattern),
        };
        let is_relative =
            base.is_some() && !pattern.starts_with(['~', '$']) && !is_absolute(pattern);
        Some(Self { base, is_relative, rest: rest.trim_end_matches('/'), call })
    }

    pub(crate) fn matches(&self, path: &str) -> bool {
        if let Some(base) = self.base {
            let base = if self.is_relative { self.call.context.root_of(path) } else { base };
            return below(path, base).is_some_and(|path| starts_with(path, self.rest));
        }
        // The folders above the project are no part of its files' names.
        let mut path = self.call.context.in_project(path).unwrap_or(path);
        while !starts_with(path, self.rest) {
            let Some((_, rest)) = path.split_once('/') else { return false };
            path = rest;
        }
        true
    }

    /// Whether the use touches something that the pattern names, by any of its names.
    pub(crate) fn fit(&self, file: &FileUse) -> MatchLevel {
        if file.spellings().any(|path| self.matches(path)) {
            return MatchLevel::Yes;
        }
        // A search or a copy into a folder may leave the files in question alone.
        let takes_all = matches!(file.effect, Effect::Delete | Effect::Move | Effect::ChangeMode);
        let is_sure = takes_all && !file.real.contains(UNKNOWN);
        let from_root = |root| Self { base: Some(root), ..*self }.fit_under(file);
        let level = match self.is_relative {
            true => self.call.context.roots().map(from_root).fold(MatchLevel::No, Ord::max),
            false => self.fit_under(file),
        };
        level.min(if is_sure { MatchLevel::Yes } else { MatchLevel::Possibly })
    }

    fn fit_under(&self, file: &FileUse) -> MatchLevel {
        let Some(tree) = file.tree() else { return MatchLevel::No };
        if let Some((fixed, is_whole)) = self.fixed_start() {
            if below(&fixed, tree).is_some() {
                if file.filter.is_none() && is_whole {
                    return Path::new(&fixed).exists().into();
                }
            } else if below(tree, &fixed).is_none() {
                return MatchLevel::No;
            }
        }
        let entries = file.entries(self.call.trees);
        entries
            .map_or(MatchLevel::Possibly, |all| all.iter().any(|entry| self.matches(entry)).into())
    }

    /// The path before the first wildcard, and whether the pattern takes in all that is under it.
    fn fixed_start(&self) -> Option<(String, bool)> {
        let mut fixed = self.base?.trim_end_matches('/').to_owned();
        let mut parts = self.rest.split('/').filter(|part| !part.is_empty()).peekable();
        while let Some(part) = parts.next_if(|part| !has_wildcards(part)) {
            fixed.extend(["/", part]);
        }
        Some((fixed, parts.all(|part| part == "**" || part == "*")))
    }

    /// Like [`matches`](Self::matches), where a link in the pattern's own path leads elsewhere.
    /// Only a pattern that starts outside the project is checked, since this reads the disk.
    pub(crate) fn matches_through_links(&self, real: &str) -> bool {
        let is_outside = self.base.is_some_and(|base| base != self.call.context.project);
        let Some((fixed, _)) = is_outside.then(|| self.fixed_start()).flatten() else {
            return false;
        };
        let rest = below(real, &self.call.real(&fixed));
        rest.is_some_and(|rest| self.matches(&format!("{fixed}/{rest}")))
    }

    /// Whether all that the use can touch is named by the pattern, for a rule that allows.
    pub(crate) fn covers(&self, file: &FileUse) -> bool {
        let is_in_reach = self.base.is_some() || self.call.context.in_project(&file.real).is_some();
        let names_folder = || self.matches(&format!("{}/{UNKNOWN}", file.real));
        is_in_reach
            && !file.real.contains(UNKNOWN)
            && (self.matches(&file.real)
                || (file.recursive && names_folder())
                || self.matches_through_links(&file.real))
    }
}

/// Whether the first parts of `path` match the parts of `pattern`.
fn starts_with(mut path: &str, mut pattern: &str) -> bool {
    while !pattern.is_empty() {
        let wanted;
        (wanted, pattern) = next_part(pattern);
        if wanted == "**" {
            while !starts_with(path, pattern) {
                if path.is_empty() {
                    return false;
                }
                path = next_part(path).1;
            }
            return true;
        }
        let part;
        (part, path) = next_part(path);
        if part.is_empty() || !(part == wanted || wildcard::matches(wanted, part, PATHS_FOLD_CASE))
        {
            return false;
        }
    }
    true
}

fn next_part(path: &str) -> (&str, &str) {
    match path.bytes().position(|byte| byte == b'/') {
        Some(slash) => (&path[..slash], &path[slash + 1..]),
        None => (path, ""),
    }
}

/// What is wrong with a pattern, if anything.
pub(crate) fn fault(pattern: &str) -> Option<&'static str> {
    if pattern.starts_with('!') {
        Some("starts with `!`, and patterns cannot be negated; list what should match")
    } else if pattern.split('/').any(|part| part == "..") {
        Some("holds `..`; write the path from `/` or `~/`")
    } else if pattern.starts_with('$') {
        Some("starts with a variable; write the path from `/`, `~/` or the project's root")
    } else if pattern.starts_with('~') && pattern != "~" && !pattern.starts_with("~/") {
        Some("names another user's home; write that path from `/`")
    } else if pattern.matches("**").count() > 3 {
        Some("has more than three `**`")
    } else if pattern.matches('[').count() != pattern.matches(']').count() {
        Some("has a `[` that is not closed")
    } else {
        None
    }
}
