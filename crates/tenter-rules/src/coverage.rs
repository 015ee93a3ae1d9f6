//! How much of a call the rules that allow have covered between them.

use tenter_hooks::Action;
use tenter_shell::{Arguments, Command, Effect, Role, Value, excerpt, listed, program_name};

use crate::command_pattern::{MatchLevel, covers, words};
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
        Self { call, parts: parts.into_iter().map(|part| (part, false)).collect() }
    }

    /// Covers what one rule allows. Returns whether that is any part of the call, covered before
    /// or not.
    pub fn add(&mut self, rule: &Conditions) -> bool {
        if !rule.apply_to(self.call) {
            return false;
        }
        let mut any = false;
        for (part, covered) in &mut self.parts {
            let allowed = allows(rule, self.call, *part);
            *covered |= allowed;
            any |= allowed;
        }
        any
    }

    /// The first part that no rule has covered, or `None` if the call is allowed.
    pub fn uncovered(&self) -> Option<String> {
        self.parts.iter().find(|(_, covered)| !covered).map(|&(part, _)| match part {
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
            rule.command.iter().any(|pattern| {
                allows_command(pattern, call, command)
                    && (has_known_effect || allows_writing(pattern, command))
            }) && (!rule.has_paths()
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
    let name = command.system_name()?.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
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
