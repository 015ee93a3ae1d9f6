//! Matches a pattern such as `git push -f|--force` against a command.
//!
//! A rule that stops a command reads it loosely, through [`ParsedArgs`](crate::parsed_args::ParsedArgs). A rule that allows
//! one reads it strictly, so that nothing else gets in.

use tenter_shell::{Command, Role, Value, join_path};

use crate::resolve::{below, normalize};
use crate::{AnalyzedCall, wildcard};

/// How well a pattern fits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum MatchLevel {
    No,
    /// It depends on something that is known only at run time.
    Possibly,
    Yes,
}

impl MatchLevel {
    /// The weaker of two levels. The second is not worked out if the first is `No`.
    pub(crate) fn and(self, other: impl FnOnce() -> Self) -> Self {
        if self == Self::No { self } else { self.min(other()) }
    }
}

impl From<bool> for MatchLevel {
    fn from(fits: bool) -> Self {
        if fits { Self::Yes } else { Self::No }
    }
}

/// Whether the command starts with the very words of `pattern`.
pub(crate) fn covers(pattern: &str, command: &Command, call: &AnalyzedCall<'_>) -> bool {
    let mut words = words(pattern);
    let is_program = |choice: &str| match choice {
        "*" => true,
        _ if choice.contains('/') => is_same_file(choice, command, call),
        _ => command.system_name().is_some_and(|name| {
            choice == name || wildcard::matches(choice, name, command.role == Role::Cmdlet)
        }),
    };
    if !words.next().is_some_and(|program| program.split('|').any(is_program)) {
        return false;
    }
    let words: Vec<_> = words.collect();
    if command.synonyms().iter().any(|arguments| starts_with(arguments, &words)) {
        return true;
    }
    let mut arguments = command.arguments();
    loop {
        if starts_with(arguments, &words) {
            return true;
        }
        // These change where git looks and how it prints, and run nothing.
        arguments = match (command.program.as_str(), arguments) {
            ("git", [option, _, rest @ ..]) if option.text() == "-C" => rest,
            ("git", [option, rest @ ..]) if matches!(option.text(), "--no-pager" | "-P") => rest,
            _ => return false,
        };
    }
}

/// Whether the command word leads to the file that a pattern names from the project's root.
fn is_same_file(pattern: &str, command: &Command, call: &AnalyzedCall<'_>) -> bool {
    let written = &command.words[0];
    let in_home = pattern.strip_prefix("~/").zip(call.context.home.as_deref());
    let is_wanted = |folder: &String| {
        let path = join_path(folder, written.text());
        // After a link, `..` leads elsewhere than its spelling says.
        let path = if path.contains("/../") { call.real(&path) } else { normalize(&path) };
        let (pattern, start) = in_home.unwrap_or((pattern, call.context.root_of(&path)));
        let wanted = normalize(&join_path(start, pattern));
        path == wanted
            || below(&path, start).zip(below(&wanted, start)).map_or_else(
                || wildcard::matches(&wanted, &path, false),
                |(path, wanted)| wildcard::matches(wanted, path, false),
            )
    };
    written.text().contains('/')
        && written.is_known()
        && !written.glob
        && command.folders.iter().all(is_wanted)
}

fn starts_with(mut arguments: &[Value], words: &[&str]) -> bool {
    let fits = |word: &str, argument: &Value| {
        // A wildcard must not match a path that leaves the folder that the pattern names.
        let may_use_wildcard =
            argument.is_known() && !argument.text().split('/').any(|part| part == "..");
        word.split('|').any(|choice| {
            choice == argument.text()
                || (may_use_wildcard && wildcard::matches(choice, argument.text(), false))
        })
    };
    for (index, run) in
        words.split(|word| *word == "*").enumerate().filter(|(_, run)| !run.is_empty())
    {
        let mut starts = arguments.windows(run.len()).take(if index == 0 { 1 } else { usize::MAX });
        let Some(at) = starts
            .position(|some| run.iter().zip(some).all(|(word, argument)| fits(word, argument)))
        else {
            return false;
        };
        arguments = &arguments[at + run.len()..];
    }
    true
}

/// The words of a pattern. Quotes keep blanks within one.
pub(crate) fn words(pattern: &str) -> impl Iterator<Item = &str> + Clone {
    let mut rest = pattern;
    std::iter::from_fn(move || {
        rest = rest.trim_ascii_start();
        let quote = rest.chars().next()?;
        let quoted = matches!(quote, '\'' | '"').then(|| rest[1..].split_once(quote)).flatten();
        let length = rest.bytes().position(|byte| byte.is_ascii_whitespace()).unwrap_or(rest.len());
        let (word, after) = quoted.unwrap_or_else(|| rest.split_at(length));
        rest = after;
        Some(word)
    })
}

/// What is wrong with a pattern, if anything.
pub(crate) fn fault(pattern: &str) -> Option<&'static str> {
    let program = words(pattern).next()?;
    let is_operator = |word: &str| {
        matches!(word, "|" | "||" | "&&" | "&" | ">" | ">>" | "<") || word.ends_with(';')
    };
    if words(pattern).any(is_operator) {
        Some(
            "holds a shell operator; a pattern describes one command, so list each one, or use `write` for a redirection",
        )
    } else if words(pattern).any(|word| word.starts_with(['\'', '"'])) {
        Some("has a quote that is not closed")
    } else if program.contains('=') {
        Some("starts with a variable; leave it out, since a pattern matches with or without one")
    } else if program.starts_with(['-', '^']) {
        Some("must start with a program's name, or with `*` for any program")
    } else if pattern.ends_with(":*") && words(pattern).count() == 1 {
        Some("ends in `:*`; leave that out, since a pattern matches whatever arguments follow")
    } else {
        None
    }
}
