//! How much of a call the rules that allow have covered between them.

use std::collections::HashSet;

use tenter_hooks::Action;
use tenter_shell::{
    Arguments, Command, Effect, Role, Value, excerpt, listed, program_name, without_version,
};

use crate::args_pattern::{ArgsPattern, Strictness};
use crate::command_pattern::{MatchLevel, covers, words};
use crate::network::only_transfers;
use crate::path_pattern::PathPattern;
use crate::{AnalyzedCall, Conditions, FileUse};

/// The parts of a call, and which of them are allowed so far. The order of rules does not matter.
///
/// The parts are the commands of a line, its redirections, the files of a file tool, and the files
/// that a program such as `sed`, which normally only reads, is told to change.
#[derive(Clone, Debug)]
pub struct Coverage<'a> {
    call: &'a AnalyzedCall<'a>,
    parts: Vec<(Part, bool)>,
    /// The indices of the call's connections that a rule with `url` allows.
    connections: HashSet<usize>,
    /// The indices of the files that a download or upload uses, and that a rule on paths allows.
    transferred: HashSet<usize>,
}

#[derive(Clone, Copy, Debug)]
enum Part {
    Command(usize),
    File(usize),
    /// Only a rule that allows the tool as a whole covers what is not understood.
    Concern(usize),
    Tool,
}

impl<'a> Coverage<'a> {
    /// Nothing is covered yet.
    pub fn new(call: &'a AnalyzedCall<'a>) -> Self {
        // What a script holds needs no rule: allowing the command that starts it allows that.
        let written =
            || (0..call.commands.len()).filter(|&index| call.commands[index].via.is_none());
        let commands = written().filter(|&index| needs_cover(call, index));
        let files =
            (0..call.files.len()).filter(|&index| is_separate_part(call, &call.files[index]));
        let concerns = (0..call.concerns.len()).map(Part::Concern);
        let mut parts: Vec<_> =
            commands.map(Part::Command).chain(files.map(Part::File)).chain(concerns).collect();
        if parts.is_empty() {
            parts.extend(written().map(Part::Command));
        }
        if !call.tool.has_known_effects() {
            parts.clear();
        }
        if parts.is_empty()
            || call.tool.actions.iter().any(|action| matches!(action, Action::Fetch { .. }))
        {
            parts.push(Part::Tool);
        }
        let parts = parts.into_iter().map(|part| (part, false)).collect();
        Self { call, parts, connections: HashSet::new(), transferred: HashSet::new() }
    }

    /// Covers what one rule allows. Returns whether that is any part of the call, covered before
    /// or not.
    pub fn add(&mut self, rule: &Conditions) -> bool {
        let call = self.call;
        // A wildcard for the text of a line would also match whatever follows a `;`.
        let fits = |pattern: &ArgsPattern| {
            pattern.matches(call.args, Strictness::Strict)
                && (self.parts.len() == 1 || !pattern.has_wildcard_for_line(call))
        };
        if !rule.apply_to(call) || !rule.args.iter().all(fits) {
            return false;
        }
        let mut any = self.add_transfers(rule);
        for (part, covered) in &mut self.parts {
            let allowed =
                !rule.has_urls() && allows(rule, call, *part) && narrowing_holds(rule, call, *part);
            *covered |= allowed;
            any |= allowed;
        }
        any
    }

    /// Notes the addresses that the rule allows, and the files of `curl` and `wget`.
    fn add_transfers(&mut self, rule: &Conditions) -> bool {
        let (call, mut any) = (self.call, false);
        let connections = if rule.has_urls() { call.connections() } else { &[] };
        let mut reached = HashSet::new();
        for (index, connection) in connections.iter().enumerate() {
            let part = connection.command.map_or(Part::Tool, Part::Command);
            let is_named = match connection.command {
                _ if !rule.command.is_empty() => allows(rule, call, part),
                Some(by) => only_transfers(&call.commands[by]),
                // A tool whose effects are unknown may do anything besides, so it must be named.
                None => !rule.has_paths() && (call.tool.has_known_effects() || rule.names_tools()),
            };
            if is_named && rule.covers_connection(connection) && narrowing_holds(rule, call, part) {
                self.connections.insert(index);
                reached.extend(connection.command);
                any = true;
            }
        }
        if reached.is_empty() && !rule.has_paths() {
            return any;
        }
        for (index, file) in call.files.iter().enumerate() {
            let is_allowed = |by: usize| match (rule.has_urls(), rule.command.is_empty()) {
                // The rule names the command, and so allows its files as one without `url` does.
                (true, false) => reached.contains(&by),
                (true, true) => reached.contains(&by) && allows_file(rule, call, file),
                (false, true) => {
                    listed("curl wget", &call.commands[by].program)
                        && allows_file(rule, call, file)
                        && narrowing_holds(rule, call, Part::File(index))
                }
                (false, false) => false,
            };
            if file.command.is_some_and(is_allowed) {
                self.transferred.insert(index);
            }
        }
        any
    }

    /// Whether the part connects somewhere, and all its addresses and files are allowed.
    fn is_allowed_transfer(&self, part: Part) -> bool {
        let by = match part {
            _ if self.connections.is_empty() => return false,
            Part::Command(index) => Some(index),
            Part::Tool => None,
            Part::File(_) | Part::Concern(_) => return false,
        };
        let connections = self.call.connections().iter().enumerate();
        let mut own = connections.filter(|(_, connection)| connection.command == by).peekable();
        let mut files = self.call.files.iter().enumerate();
        own.peek().is_some()
            && own.all(|(index, _)| self.connections.contains(&index))
            && files.all(|(index, file)| {
                by.is_none() || file.command != by || self.transferred.contains(&index)
            })
    }

    /// The first part that no rule has covered, or `None` if the call is allowed.
    pub fn uncovered(&self) -> Option<String> {
        let mut open = self.parts.iter().filter(|(_, covered)| !covered).map(|&(part, _)| part);
        open.find(|&part| !self.is_allowed_transfer(part)).map(|part| match part {
            Part::Command(index) => self.call.commands[index].source.clone(),
            Part::File(index) => self.call.files[index].part(),
            Part::Concern(index) => self.call.concerns[index].source.clone(),
            Part::Tool => excerpt(self.call.tool_name()),
        })
    }
}

fn is_separate_part(call: &AnalyzedCall<'_>, file: &FileUse) -> bool {
    !file.indirect
        && file.command.is_none_or(|index| {
            file.effect.changes() && call.commands[index].writing_options().is_some()
        })
}

/// A wrapper that adds nothing, and a `cd` within the project, need no rule of their own.
fn needs_cover(call: &AnalyzedCall<'_>, index: usize) -> bool {
    let command = &call.commands[index];
    let mut files = call.files.iter().filter(|file| file.command == Some(index));
    let adds_nothing = match (command.role, command.program.as_str()) {
        (Role::PassThrough, _) => files.next().is_none(),
        (_, "cd") => files.all(|file| {
            file.split_known().1.is_empty() && call.context.in_project(&file.real).is_some()
        }),
        _ => false,
    };
    let is_counterpart =
        command.wrapper.is_some_and(|wrapper| call.commands[wrapper].role == Role::Cmdlet);
    // `./env` is not the `env` that is known.
    !is_counterpart
        && (command.altered || !adds_nothing || !covers(&command.program, command, call))
}

/// Whether `read_only`, `content` and `branch` hold for certain on this part.
fn narrowing_holds(rule: &Conditions, call: &AnalyzedCall<'_>, part: Part) -> bool {
    let (command, file) = match part {
        Part::Command(index) => (Some(index), None),
        Part::File(index) => (None, Some(&call.files[index])),
        Part::Concern(_) | Part::Tool => (None, None),
    };
    let only_reads = || match (command, file) {
        (Some(index), _) => call.command_only_reads(index),
        (_, Some(file)) => call.file_is_only_read(file),
        _ => call.tool.stays_in_session,
    };
    let has_content = || match (command, file) {
        // What a command prints goes to a file that is a part of its own.
        (Some(index), _) => {
            let mut own = call.writes().filter(|file| file.command == Some(index));
            !rule.command.is_empty() && own.all(|file| rule.covers_content(call, file))
        }
        (_, Some(file)) => rule.covers_content(call, file),
        _ => false,
    };
    rule.read_only.is_none_or(|wanted| if wanted { only_reads() } else { !call.only_reads() })
        && (rule.content.is_empty() || has_content())
        && file.map_or_else(
            || rule.covers_branches(call, command),
            |file| rule.file_branch_fit(call, file) == MatchLevel::Yes,
        )
}

fn allows(rule: &Conditions, call: &AnalyzedCall<'_>, part: Part) -> bool {
    match part {
        _ if rule.command.is_empty() && !rule.has_paths() => true,
        Part::Command(index) => {
            let is_its = |file: &&FileUse| {
                !file.indirect
                    && (file.command == Some(index)
                        || file
                            .command
                            .is_some_and(|inner| call.commands[inner].wrapper == Some(index)))
            };
            let is_limited = |file: &&FileUse| !patterns_for(rule, file).is_empty();
            let command = &call.commands[index];
            // The files that it is known to change are parts of their own.
            let has_known_effect = !command.may_write()
                || (command.words.iter().all(Value::is_known)
                    && call.writes().any(|file| file.command == Some(index)));
            let is_named = rule.command.iter().any(|pattern| {
                allows_command(pattern, call, command)
                    && (has_known_effect || allows_writing(pattern, command))
            });
            // With `read_only`, `read` says where any such command may look.
            let is_reader =
                rule.command.is_empty() && rule.read_only == Some(true) && !rule.read.is_empty();
            (is_named || is_reader)
                && (!rule.has_paths()
                    || call
                        .files
                        .iter()
                        .filter(is_its)
                        .filter(is_limited)
                        .all(|file| allows_file(rule, call, file)))
        }
        Part::File(index) => {
            let file = &call.files[index];
            let is_its = |command: &Command| {
                command.source == file.source
                    && rule.command.iter().any(|pattern| allows_command(pattern, call, command))
            };
            let is_spelt_out = |command: &Command| {
                let allows = |pattern: &String| {
                    allows_command(pattern, call, command) && allows_writing(pattern, command)
                };
                rule.write.is_empty() && rule.command.iter().any(allows)
            };
            file.command.is_some_and(|index| is_spelt_out(&call.commands[index]))
                || (allows_file(rule, call, file)
                    && (rule.command.is_empty() || call.commands.iter().any(is_its)))
        }
        Part::Concern(_) | Part::Tool => false,
    }
}

/// A wrapped command is also covered by a pattern that spells it out, as `uv run pytest` does.
fn allows_command(pattern: &str, call: &AnalyzedCall<'_>, command: &Command) -> bool {
    let is_spelt_out = || words(pattern).skip(1).any(|word| program_name(word) == command.program);
    let mut wrappers =
        std::iter::successors(command.wrapper, |&index| call.commands[index].wrapper);
    let through_wrapper = |index: usize| {
        let wrapper = &call.commands[index];
        // `find` may run several commands, of which the pattern spells out one.
        wrapper.program != "find" && covers(pattern, wrapper, call) && is_spelt_out()
    };
    !command.altered
        && (covers(pattern, command, call)
            || wrappers.any(through_wrapper)
            || interpreted_script(command).is_some_and(|script| covers(pattern, &script, call)))
}

/// `vendor/bin/pint -v` for `php vendor/bin/pint -v`. An option of the interpreter could run other
/// code, so there must be none.
fn interpreted_script(command: &Command) -> Option<Command> {
    let name = without_version(command.system_name()?);
    let script = command.arguments().first()?.text();
    let is_plain = script.contains('/') && !script.starts_with('-');
    (is_plain && listed("php node python ruby perl", name)).then(|| Command {
        program: program_name(script).to_string(),
        words: command.arguments().to_vec(),
        ..command.clone()
    })
}

/// Whether a pattern for a program that normally only reads also means a form that writes: it has
/// such an option, as `sed -i` has, or it is for any program or for all of git.
fn allows_writing(pattern: &str, command: &Command) -> bool {
    let options = command.writing_options().unwrap_or_default();
    let choices: Vec<Value> =
        words(pattern).flat_map(|word| word.split('|')).map(Value::from).collect();
    pattern == "git"
        || choices.first().is_some_and(|program| program.text() == "*")
        || match command.program.as_str() {
            "find" | "gfind" => choices.iter().any(|word| listed(options, word.text())),
            _ => Arguments::parse(&choices, "").has(options),
        }
}

fn patterns_for<'r>(rule: &'r Conditions, file: &FileUse) -> &'r [String] {
    match file.effect {
        effect if effect.changes() => &rule.write,
        Effect::Mention if rule.read.is_empty() => &rule.write,
        _ => &rule.read,
    }
}

fn allows_file(rule: &Conditions, call: &AnalyzedCall<'_>, file: &FileUse) -> bool {
    let mut patterns =
        patterns_for(rule, file).iter().filter_map(|pattern| PathPattern::new(pattern, call));
    !file.remote
        && rule.existence_fit(file) == MatchLevel::Yes
        && patterns.any(|pattern| pattern.covers(file))
}
