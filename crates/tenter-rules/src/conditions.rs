//! What a rule asks of a call.

use std::borrow::Cow;
use std::fmt;

use tenter_shell::{Command, Role};

use crate::args_pattern::{ArgsPattern, Strictness};
use crate::command_pattern::{self, MatchLevel};
use crate::content::ContentPattern;
use crate::network::{Connection, UrlPattern};
use crate::path_pattern::{self, PathPattern};
use crate::{AnalyzedCall, FileUse, wildcard};

const UNBALANCED: &str = "has unbalanced braces, or too many of them";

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
    /// An address that the call connects to.
    Url,
    /// Addresses that `url` leaves out. Alone, it means every other address.
    ExceptUrl,
    /// A field of the tool's arguments: see [`Conditions::with_arg`].
    Args,
    /// A regular expression for the text that is written.
    Content,
    /// The git branch that is acted on.
    Branch,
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
    pub(crate) url: Vec<UrlPattern>,
    pub(crate) except_url: Vec<UrlPattern>,
    pub(crate) args: Vec<ArgsPattern>,
    pub(crate) content: Vec<ContentPattern>,
    pub(crate) branch: Vec<String>,
    pub(crate) read_only: Option<bool>,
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
    pub fault: Cow<'static, str>,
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
            self.add(field, written).map_err(|fault| PatternError {
                field,
                pattern: written.to_owned(),
                fault,
            })?;
        }
        Ok(self)
    }

    /// Requires a value that one of `patterns` matches under `key`, whose dots reach into nested
    /// arguments.
    pub fn with_arg(mut self, key: &str, patterns: Vec<String>) -> Self {
        self.args.push(ArgsPattern::new(key, patterns));
        self
    }

    /// Limits the rule to calls that are known only to read, or to all others.
    pub fn read_only(self, read_only: Option<bool>) -> Self {
        Self { read_only, ..self }
    }

    /// The conditions less `args`, `content` or both, for an example that does not give them.
    pub fn keeping(mut self, args: bool, content: bool) -> Self {
        self.args.retain(|_| args);
        self.content.retain(|_| content);
        self
    }

    /// Compiles the regular expressions, which is otherwise left to their first use.
    pub fn compile(&self) -> Result<(), PatternError> {
        self.content.iter().try_for_each(ContentPattern::compile)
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
        if !self.select(call) {
            return None;
        }
        let has_files = self.has_paths() || !self.content.is_empty();
        let action = match (self.has_urls(), self.command.is_empty()) {
            (true, _) => Some(self.find_connection(call)?),
            (false, false) => Some(self.find_command(call)?),
            (false, true) => None,
        };
        let file = if has_files { Some(self.find_file(call)?) } else { None };
        let certain = action.iter().chain(&file).all(|found| found.certain);
        match action.or(file) {
            Some(found) => Some(Match { certain, ..found }),
            None => self.find_on_branch(call),
        }
    }

    /// The files that the call changes and that meet `write`, `existing` and `content`. Those
    /// whose names are known only at run time are left out.
    pub fn changed_files<'c>(&self, call: &'c AnalyzedCall<'_>) -> Vec<&'c FileUse> {
        let is_met = |file: &&FileUse| {
            let level = match self.write.is_empty() {
                true => self.content_fit(call, file),
                false => self.write_fit(call, file),
            };
            level != MatchLevel::No && file.split_known().1.is_empty()
        };
        call.writes().filter(is_met).collect()
    }

    pub(crate) fn names_tools(&self) -> bool {
        !self.tool.is_empty()
    }

    pub(crate) fn has_urls(&self) -> bool {
        !(self.url.is_empty() && self.except_url.is_empty())
    }

    /// Whether the conditions on the call as a whole hold, for a rule that does not allow.
    fn select(&self, call: &AnalyzedCall<'_>) -> bool {
        self.apply_to(call)
            && self.args.iter().all(|pattern| pattern.matches(call.args, Strictness::Loose))
            && self.read_only.is_none_or(|wanted| wanted == call.only_reads())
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

    fn add(&mut self, field: Field, written: &str) -> Result<(), Cow<'static, str>> {
        let pattern = if field == Field::Content { written } else { written.trim() };
        if pattern.is_empty() {
            return Err("is empty".into());
        }
        let (list, fault, pattern) = match field {
            Field::Command => {
                self.command.push(pattern.to_owned());
                return command_pattern::fault(pattern).map_or(Ok(()), |it| Err(it.into()));
            }
            Field::Content => {
                self.content.push(ContentPattern::new(pattern)?);
                return Ok(());
            }
            Field::Url | Field::ExceptUrl => {
                let list = if field == Field::Url { &mut self.url } else { &mut self.except_url };
                for pattern in wildcard::expand_braces(pattern).ok_or(UNBALANCED)? {
                    list.push(UrlPattern::new(&pattern)?);
                }
                return Ok(());
            }
            Field::Args => return Err("has no key".into()),
            Field::Branch => {
                let name = pattern.strip_prefix("refs/heads/").unwrap_or(pattern);
                (&mut self.branch, branch_fault(name), name.to_owned())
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
            list.extend(wildcard::expand_braces(&pattern).ok_or(UNBALANCED)?);
        } else {
            list.push(pattern);
        }
        fault.map_or(Ok(()), |fault| Err(fault.into()))
    }

    /// How well the command at `index` meets `command`, which any does if there is none.
    fn command_fit(&self, call: &AnalyzedCall<'_>, index: usize) -> MatchLevel {
        let (command, args) = (&call.commands[index], &call.parsed_args[index]);
        let levels = self.command.iter().map(|pattern| args.fit(command, pattern));
        levels.max().unwrap_or(MatchLevel::Yes)
    }

    /// Whether `branch` and `url` hold for certain on the command at `index`.
    pub(crate) fn holds_for_command(&self, call: &AnalyzedCall<'_>, index: usize) -> bool {
        let is_met =
            |it: &Connection| it.command == Some(index) && self.url_fit(it) == MatchLevel::Yes;
        self.branch_fit(call, Some(index)) == MatchLevel::Yes
            && (!self.has_urls() || call.connections().iter().any(is_met))
    }

    fn find_command(&self, call: &AnalyzedCall<'_>) -> Option<Match> {
        let fits = call.commands.iter().enumerate().map(|(index, command)| {
            let level = self.command_fit(call, index).and(|| self.branch_fit(call, Some(index)));
            (counted(level, command.via.is_some()), command)
        });
        best(fits).map(|(command, certain)| Match { part: command.source.clone(), certain })
    }

    /// With `command` too, it is that command which must connect.
    fn find_connection(&self, call: &AnalyzedCall<'_>) -> Option<Match> {
        let fit = |connection: &Connection| {
            let by_command = match connection.command {
                Some(index) => self.command_fit(call, index),
                None => self.command.is_empty().into(),
            };
            let level = by_command
                .and(|| self.url_fit(connection))
                .and(|| self.branch_fit(call, connection.command));
            counted(level, connection.command.is_some_and(|by| call.commands[by].via.is_some()))
        };
        let fits = call.connections().iter().map(|connection| (fit(connection), connection));
        best(fits).map(|(connection, certain)| Match { part: connection.part(call), certain })
    }

    fn find_file(&self, call: &AnalyzedCall<'_>) -> Option<Match> {
        // Beside a command or an address, `branch` is about that.
        let is_on_files = self.command.is_empty() && !self.has_urls();
        let finish = |level: MatchLevel, file: &FileUse| {
            let level =
                if is_on_files { level.and(|| self.file_branch_fit(call, file)) } else { level };
            counted(level, file.indirect)
        };
        // A file that is moved can be read under its new name.
        let moved = call.writes().filter(|file| file.effect == crate::Effect::Move);
        let reads = call.reads().chain(moved).filter(|_| self.content.is_empty());
        let reads = reads.map(|file| (finish(self.path_fit(&self.read, call, file), file), file));
        let writes = call.writes().map(|file| (finish(self.write_fit(call, file), file), file));
        best(reads.chain(writes)).map(|(file, certain)| Match { part: file.part(), certain })
    }

    fn write_fit(&self, call: &AnalyzedCall<'_>, file: &FileUse) -> MatchLevel {
        let by_path = match self.has_paths() {
            true => self.path_fit(&self.write, call, file),
            false => MatchLevel::Yes,
        };
        by_path.and(|| self.content_fit(call, file))
    }

    fn path_fit(&self, patterns: &[String], call: &AnalyzedCall<'_>, file: &FileUse) -> MatchLevel {
        let patterns = patterns.iter().filter_map(|pattern| PathPattern::new(pattern, call));
        let levels =
            patterns.map(|one| one.fit(file).max(one.matches_through_links(&file.real).into()));
        levels.max().unwrap_or(MatchLevel::No).and(|| self.existence_fit(file))
    }

    /// For a rule that names no command, address or file.
    fn find_on_branch(&self, call: &AnalyzedCall<'_>) -> Option<Match> {
        let by_tool = |certain| Match { part: tenter_shell::excerpt(call.tool_name()), certain };
        if self.branch.is_empty() {
            return Some(by_tool(true));
        }
        if call.commands.is_empty() && call.files.is_empty() {
            let level = self.branch_fit(call, None);
            return (level != MatchLevel::No).then(|| by_tool(level == MatchLevel::Yes));
        }
        let commands = call.commands.iter().enumerate().filter(|(_, it)| !only_leads_on(it));
        let commands = commands.map(|(index, command)| {
            (
                counted(self.branch_fit(call, Some(index)), command.via.is_some()),
                command.source.clone(),
            )
        });
        let files =
            call.files.iter().filter(|file| file.source.is_empty() || file.effect.changes());
        let files = files
            .map(|file| (counted(self.file_branch_fit(call, file), file.indirect), file.part()));
        best(commands.chain(files)).map(|(part, certain)| Match { part, certain })
    }
}

/// Whether a command acts on no branch of its own, but decides where or how another runs.
fn only_leads_on(command: &Command) -> bool {
    command.role == Role::PassThrough || matches!(command.program.as_str(), "cd" | "pushd" | "popd")
}

/// In a script, only a certain match counts, since ordinary scripts are full of unknown values.
fn counted(level: MatchLevel, is_in_script: bool) -> Option<MatchLevel> {
    (level == MatchLevel::Yes || !is_in_script).then_some(level)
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

fn branch_fault(pattern: &str) -> Option<&'static str> {
    (pattern.contains([' ', '|', '^', '~', ':', '\\']) || pattern.starts_with('!')).then_some(
        "is no branch's name; write several as a list, with `*` for any text, as in \"release/*\"",
    )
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
            Self::Url => "url",
            Self::ExceptUrl => "except_url",
            Self::Args => "args",
            Self::Content => "content",
            Self::Branch => "branch",
        })
    }
}
