//! What a rule asks of a call.

use std::fmt;

use crate::command_pattern::{self, MatchLevel};
use crate::path_pattern::{self, PathPattern};
use crate::{AnalyzedCall, FileUse, wildcard};

/// The kinds of condition, by their keys in a policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// Any of the tool's names, ignoring case, with wildcards.
    Tool,
    /// A command that a shell would run.
    Command,
    /// A path whose content is read.
    Read,
    /// A path that is created, changed, moved or removed.
    Write,
    /// The type of the subagent that makes the call, ignoring case. `*` is any subagent.
    Agent,
}

/// The conditions of one rule. Each that is given must hold, by any of its patterns, except that
/// with both `read` and `write` either will do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Conditions {
    tool: Vec<String>,
    pub(crate) command: Vec<String>,
    pub(crate) read: Vec<String>,
    pub(crate) write: Vec<String>,
    agent: Vec<String>,
    existing: Option<bool>,
}

/// A pattern that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the `{field}` pattern `{pattern}` {fault}")]
pub struct PatternError {
    /// The condition that it belongs to.
    pub field: Field,
    /// As it was written.
    pub pattern: String,
    /// What is wrong, and what to write instead.
    pub fault: &'static str,
}

/// What a rule's conditions found in a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Match {
    /// The command, path or tool that matched: shortened, on one line, and not masked.
    pub part: String,
    /// If not, the match depends on something known only at run time, as `make $goal` does for
    /// `make deploy`, or a search of the whole project for one of its files. Such a call should be
    /// asked about rather than denied.
    pub certain: bool,
}

impl Conditions {
    /// Adds patterns for one field. An empty list adds no condition.
    pub fn with(
        mut self,
        field: Field,
        patterns: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, PatternError> {
        for written in patterns {
            let written = written.as_ref();
            self.add(field, written.trim()).map_err(|fault| PatternError {
                field,
                pattern: written.to_owned(),
                fault,
            })?;
        }
        Ok(self)
    }

    /// Limits `read` and `write` to the paths that exist before the call, or to those that do not.
    pub fn existing(self, existing: Option<bool>) -> Self {
        Self { existing, ..self }
    }

    /// A use with a pattern or an unknown part may reach files of both kinds.
    pub(crate) fn existence_fit(&self, file: &FileUse) -> MatchLevel {
        let Some(wanted) = self.existing else { return MatchLevel::Yes };
        match file.path().symlink_metadata() {
            // `mkdir -p` changes no file that exists, and a copy into the folder may.
            Ok(about) if about.is_dir() && file.effect == crate::Effect::Write => {
                if file.recursive { MatchLevel::Possibly } else { (!wanted).into() }
            }
            Ok(_) => wanted.into(),
            Err(_) if file.split_known().1.is_empty() => (!wanted).into(),
            Err(_) => MatchLevel::Possibly,
        }
    }

    /// Whether there is no condition, so that every call matches.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The part of the call that meets the conditions, for a rule that denies or asks.
    /// A rule that allows goes through [`Coverage`](crate::Coverage).
    pub fn find(&self, call: &AnalyzedCall<'_>) -> Option<Match> {
        if !self.apply_to(call) {
            return None;
        }
        let command = if self.command.is_empty() { None } else { Some(self.find_command(call)?) };
        let file = if self.has_paths() { Some(self.find_file(call)?) } else { None };
        let certain = command.iter().chain(&file).all(|found| found.certain);
        let part = command
            .or(file)
            .map_or_else(|| tenter_shell::excerpt(call.tool_name()), |found| found.part);
        Some(Match { part, certain })
    }

    pub(crate) fn has_paths(&self) -> bool {
        !(self.read.is_empty() && self.write.is_empty())
    }

    /// Whether the conditions on tool and agent hold.
    pub(crate) fn apply_to(&self, call: &AnalyzedCall<'_>) -> bool {
        let named = |patterns: &[String], name: &str| {
            patterns.iter().any(|one| wildcard::matches(one, name, true))
        };
        (self.tool.is_empty() || call.tool.names.iter().any(|name| named(&self.tool, name)))
            && (self.agent.is_empty() || call.agent.is_some_and(|agent| named(&self.agent, agent)))
    }

    fn add(&mut self, field: Field, pattern: &str) -> Result<(), &'static str> {
        if pattern.is_empty() {
            return Err("is empty");
        }
        let (list, fault, pattern) = match field {
            Field::Command => {
                self.command.push(pattern.to_owned());
                return command_pattern::fault(pattern).map_or(Ok(()), Err);
            }
            Field::Tool => (&mut self.tool, name_fault(pattern), pattern.to_owned()),
            Field::Agent => (&mut self.agent, None, pattern.to_owned()),
            Field::Read | Field::Write => {
                let pattern = pattern.replace('\\', "/");
                let list = if field == Field::Read { &mut self.read } else { &mut self.write };
                (list, path_pattern::fault(&pattern), pattern)
            }
        };
        if pattern.contains(['{', '}']) {
            list.extend(
                wildcard::expand_braces(&pattern)
                    .ok_or("has unbalanced braces, or too many of them")?,
            );
        } else {
            list.push(pattern);
        }
        fault.map_or(Ok(()), Err)
    }

    fn find_command(&self, call: &AnalyzedCall<'_>) -> Option<Match> {
        let fits = call.commands.iter().zip(&call.parsed_args).map(|(command, args)| {
            let level = self.command.iter().map(|pattern| args.fit(command, pattern)).max();
            (level.filter(|&level| counts(level, command.via.is_some())), command)
        });
        best(fits).map(|(command, certain)| Match { part: command.source.clone(), certain })
    }

    fn find_file(&self, call: &AnalyzedCall<'_>) -> Option<Match> {
        let fit = |patterns: &[String], file: &FileUse| {
            let patterns = patterns.iter().filter_map(|pattern| PathPattern::new(pattern, call));
            patterns
                .map(|one| one.fit(file).max(one.matches_through_links(&file.real).into()))
                .max()
                .filter(|level| *level != MatchLevel::No)
                .map(|level| level.min(self.existence_fit(file)))
                .filter(|&level| counts(level, file.indirect))
        };
        // A file that is moved can be read under its new name.
        let moved = call.writes().filter(|file| file.effect == crate::Effect::Move);
        let reads = call.reads().chain(moved).map(|file| (fit(&self.read, file), file));
        let writes = call.writes().map(|file| (fit(&self.write, file), file));
        best(reads.chain(writes)).map(|(file, certain)| Match { part: file.part(), certain })
    }
}

/// In a script, only a certain match counts, since ordinary scripts are full of unknown values.
fn counts(level: MatchLevel, is_in_script: bool) -> bool {
    level == MatchLevel::Yes || !is_in_script
}

/// The first item that fits for certain, else the first that possibly does.
fn best<T>(fits: impl Iterator<Item = (Option<MatchLevel>, T)>) -> Option<(T, bool)> {
    let mut possible = None;
    for (fit, item) in fits {
        match fit {
            Some(MatchLevel::Yes) => return Some((item, true)),
            Some(MatchLevel::Possibly) if possible.is_none() => possible = Some((item, false)),
            _ => {}
        }
    }
    possible
}

fn name_fault(pattern: &str) -> Option<&'static str> {
    if pattern.contains('(') {
        Some(
            "holds arguments; name the tool alone, and use `command`, `read` or `write` for what it does",
        )
    } else if pattern.contains(['|', ' ']) {
        Some("holds several names; write them as a list")
    } else {
        None
    }
}

impl fmt::Display for Field {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Tool => "tool",
            Self::Command => "command",
            Self::Read => "read",
            Self::Write => "write",
            Self::Agent => "agent",
        })
    }
}
