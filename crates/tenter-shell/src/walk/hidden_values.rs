//! Checks on an `.env` file that show none of its values, such as `grep -q KEY .env`.

use super::Walker;
use crate::value::listed;
use crate::{Arguments, Command, Effect, OptionTable, Value};

/// Programs that pass text on and keep none of it.
const FILTERS: &str = "cat grep egrep fgrep rg head tail sort uniq cut sed awk wc tr";

/// How many commands and accesses had been found at some point.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    commands: usize,
    accesses: usize,
}

impl Walker<'_> {
    pub(super) fn mark(&self) -> Mark {
        Mark { commands: self.found.commands.len(), accesses: self.found.accesses.len() }
    }

    /// If the commands since `mark` are filters, of which the last prints no value or has its output
    /// discarded, they only use the `.env` files that they read.
    pub(super) fn hide_unshown_values(&mut self, mark: Mark, is_discarded: bool) {
        let (commands, accesses) =
            (&self.found.commands[mark.commands..], &self.found.accesses[mark.accesses..]);
        let is_filter =
            |command: &Command| listed(FILTERS, &command.program) && command.is_read_only();
        // A redirection to a descriptor, as in `>&2`, takes the text past the next filter.
        let is_plain = |command: &Command| {
            is_filter(command)
                && !command.source.contains(">&2")
                && !command.source.contains("/dev/std")
        };
        if accesses.iter().any(|access| is_env_file(&access.path))
            && !accesses.iter().any(|access| access.effect.changes())
            && commands.iter().all(is_plain)
            && commands.last().is_some_and(|last| is_discarded || prints_no_value(last))
        {
            self.count_as_used(mark);
        }
    }

    /// Counts each read of an `.env` file since `mark` as a use that shows nothing.
    pub(super) fn count_as_used(&mut self, mark: Mark) {
        for access in &mut self.found.accesses[mark.accesses..] {
            if access.effect == Effect::Read && is_env_file(&access.path) {
                access.effect = Effect::Use;
            }
        }
    }
}

fn is_env_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.starts_with(".env") || name.ends_with(".env")
}

fn prints_no_value(command: &Command) -> bool {
    let parsed = Arguments::parse(command.arguments(), OptionTable::of(&command.program));
    let value = |names| parsed.value(names).map(Value::text);
    let mut scripts: Vec<_> = parsed.values("-e --expression --regexp").map(Value::text).collect();
    if scripts.is_empty() {
        scripts.extend(parsed.operands.first().map(Value::text));
    }
    match (command.program.as_str(), scripts.as_slice()) {
        ("wc", _) => true,
        ("grep" | "egrep" | "fgrep" | "rg", patterns) => {
            parsed
                .has("-q --quiet --silent -c --count -l --files-with-matches --files-without-match")
                || (command.program != "rg" && parsed.has("-L"))
                || (parsed.has("-o --only-matching")
                    && patterns.iter().all(|pattern| matches_only_names(pattern)))
        }
        ("cut", _) => {
            value("-d --delimiter") == Some("=")
                && value("-f --fields") == Some("1")
                && !parsed.has("--complement")
        }
        ("sed", [script]) => {
            let replacement =
                ["s/=.*/", "s/=.*$/"].iter().find_map(|start| script.strip_prefix(start));
            replacement.is_some_and(|rest| !rest.contains(['&', '\\', ';']))
        }
        ("awk", [script]) => {
            value("-F") == Some("=")
                && script
                    .replace(' ', "")
                    .split_once('{')
                    .is_some_and(|(filter, action)| action == "print$1}" && !filter.contains(';'))
        }
        _ => false,
    }
}

/// Whether a pattern starts at the line's start and cannot match past the first `=`.
fn matches_only_names(pattern: &str) -> bool {
    let is_name_part = |c: char| c.is_ascii_alphanumeric() || "_[]*+-".contains(c);
    pattern.strip_prefix('^').is_some_and(|rest| {
        let name = ["[^=]", "[^#=]", "[^=#]"]
            .iter()
            .fold(rest.to_owned(), |text, class| text.replace(class, ""));
        name.strip_suffix('=').unwrap_or(&name).chars().all(is_name_part)
    })
}
