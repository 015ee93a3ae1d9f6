//! Parts of a call that one of the guard's rules is told to overlook.

use tenter_shell::{Command, Value};

use crate::parsed_args::ParsedArgs;
use crate::path_pattern::PathPattern;
use crate::resolve::below;
use crate::{AnalyzedCall, Conditions, Field, FileUse, PatternError};

/// As a command's last word, it stands for any further arguments.
const ANY_ARGUMENTS: &str = "*";
/// How many of a call's paths, and of its commands, are tried as an exception.
const MAX_CANDIDATES: usize = 32;

/// Paths, commands, or those paths where those commands use them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Exception {
    paths: Vec<String>,
    commands: Vec<Vec<String>>,
}

impl Exception {
    /// Paths are patterns, as in a rule. A command must match word for word, so that excepting
    /// `git push -f origin scratch` frees no push that also names `main`.
    pub fn new(paths: &[String], commands: &[String]) -> Result<Self, PatternError> {
        let split = |pattern: &String| {
            let words = shlex::split(pattern).filter(|words| !words.is_empty());
            words.filter(|words| words[0] != ANY_ARGUMENTS).ok_or_else(|| PatternError {
                field: Field::Command,
                pattern: pattern.clone(),
                fault: "names no program, or has a quote that is not closed".into(),
            })
        };
        Ok(Self {
            paths: Conditions::default().with(Field::Read, paths)?.read,
            commands: commands.iter().map(split).collect::<Result<_, _>>()?,
        })
    }

    /// The narrowest exception for each path of the call, then for each of its commands.
    pub fn candidates(call: &AnalyzedCall<'_>) -> Vec<Self> {
        let is_literal = |file: &&FileUse| {
            file.split_known().1.is_empty() && !file.real.contains(['*', '?', '[', '{'])
        };
        let paths = call.files.iter().filter(is_literal).map(|file| {
            let in_project = call.context.in_project(&file.real).map(|rest| format!("./{rest}"));
            let in_home = || Some(format!("~/{}", below(&file.real, call.context.home.as_ref()?)?));
            let path = in_project.or_else(in_home).unwrap_or_else(|| file.real.clone());
            Self { paths: vec![path], commands: Vec::new() }
        });
        let commands = call.commands.iter().rev().map(|command| {
            command.words.iter().map(|word| word.text().to_owned()).collect::<Vec<_>>()
        });
        let commands = commands.filter(|words| words.last().is_some_and(|it| it != ANY_ARGUMENTS));
        let commands = commands.map(|words| Self { paths: Vec::new(), commands: vec![words] });
        paths.take(MAX_CANDIDATES).chain(commands.take(MAX_CANDIDATES)).collect()
    }

    /// Its paths, as a policy writes them.
    pub fn paths(&self) -> &[String] {
        &self.paths
    }

    /// Its commands, as a policy writes them.
    pub fn commands(&self) -> impl Iterator<Item = String> {
        let quote = |word: &String| match shlex::split(word) {
            Some(alone) if alone == [word.as_str()] => word.clone(),
            _ => format!("'{}'", word.replace('\'', r"'\''")),
        };
        self.commands.iter().map(move |words| words.iter().map(quote).collect::<Vec<_>>().join(" "))
    }

    /// Whether it names the command with this index, a wrapper around it, or the command that starts its script.
    fn names_command(&self, index: usize, call: &AnalyzedCall<'_>) -> bool {
        let wrapper = |command: &&Command| Some(&call.commands[command.wrapper?]);
        let mut commands = std::iter::successors(Some(&call.commands[index]), wrapper);
        commands.any(|command| self.commands.iter().any(|words| is_spelled(command, words)))
    }

    fn names_file(&self, file: &FileUse, call: &AnalyzedCall<'_>) -> bool {
        let mut patterns = self.paths.iter().filter_map(|path| PathPattern::new(path, call));
        let by_command = file.command.is_some_and(|index| self.names_command(index, call));
        match (self.paths.is_empty(), self.commands.is_empty()) {
            (true, _) => by_command,
            (false, has_no_commands) => {
                (has_no_commands || by_command)
                    && !file.remote
                    && patterns.any(|pattern| pattern.covers(file))
            }
        }
    }
}

fn is_spelled(command: &Command, words: &[String]) -> bool {
    let (words, given) = match words.split_last() {
        Some((last, start)) if last == ANY_ARGUMENTS => (start, command.words.get(..start.len())),
        _ => (words, Some(&command.words[..])),
    };
    let same = |given: &[Value]| {
        given.iter().all(Value::is_known) && given.iter().map(Value::text).eq(words)
    };
    !command.altered && given.is_some_and(same)
}

impl AnalyzedCall<'_> {
    /// The call without the files and commands that the exceptions name.
    pub fn without(&self, exceptions: &[&Exception]) -> Self {
        let mut rest = self.clone();
        rest.files.retain(|file| !exceptions.iter().any(|it| it.names_file(file, self)));
        for (index, command) in rest.commands.iter_mut().enumerate() {
            // Files refer to commands by index, so a command is blanked and not removed.
            if exceptions.iter().any(|it| it.paths.is_empty() && it.names_command(index, self)) {
                (command.program, command.words) = ("true".to_owned(), vec!["true".into()]);
                (command.input, command.exported) = (None, Vec::new());
                command.queries.clear();
                rest.parsed_args[index] = ParsedArgs::of(command);
            }
        }
        rest
    }
}
