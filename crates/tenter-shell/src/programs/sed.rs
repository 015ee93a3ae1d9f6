//! The commands of a `sed` script that reach beyond its input: `w`, `r` and `e`.

use super::Invocation;
use crate::walk::Walker;
use crate::{Arguments, Command, Effect, Limit, OptionTable, Value};

impl Walker<'_> {
    pub(super) fn sed_script(
        &mut self,
        call: &Invocation<'_>,
        script: &Value,
    ) -> Result<(), Limit> {
        let mut rest = script.text();
        while let Some((command, after)) = next_command(rest) {
            let (line, later) = after.split_once('\n').unwrap_or((after, ""));
            let argument = || script.derive(line.trim());
            rest = match command {
                'w' | 'W' => {
                    self.touch(call, Effect::Overwrite, [&argument()], false).map(|()| later)?
                }
                'r' | 'R' => {
                    self.touch(call, Effect::Read, [&argument()], false).map(|()| later)?
                }
                'e' if !line.starts_with(';') => {
                    self.run_shell_code(&argument(), "sh", &[], None).map(|_| later)?
                }
                _ => skip_text(after),
            };
        }
        Ok(())
    }
}

impl Command {
    /// For `sed`, the replacements in its scripts and the lines that they insert.
    pub fn sed_insertions(&self) -> Option<String> {
        matches!(self.program.as_str(), "sed" | "gsed").then(|| {
            let parsed = Arguments::parse(self.arguments(), OptionTable::of(&self.program));
            let mut scripts: Vec<_> = parsed.values("-e --expression").collect();
            if scripts.is_empty() {
                // BSD's `-i ''` leaves an empty operand before the script.
                scripts.extend(parsed.operands.iter().find(|word| !word.text().is_empty()));
            }
            scripts.iter().map(|script| insertions(script.text())).collect()
        })
    }
}

fn insertions(script: &str) -> String {
    let (mut rest, mut inserted) = (script.chars(), String::new());
    while let Some(next) = rest.next() {
        let end = match next {
            '/' => {
                skip_through(&mut rest, '/');
                continue;
            }
            's' => rest.next().inspect(|&delimiter| skip_through(&mut rest, delimiter)),
            'a' | 'i' | 'c' => Some('\n'),
            _ => continue,
        };
        while let Some(next) = rest.next().filter(|&next| Some(next) != end) {
            match next {
                '\\' => inserted.extend(rest.next().map(|it| if it == 'n' { '\n' } else { it })),
                _ => inserted.push(next),
            }
        }
        inserted.push('\n');
    }
    inserted
}

/// The next command that takes the rest of its line, and what follows its letter. The flags of an
/// `s` are read as commands, which finds its `w`.
fn next_command(script: &str) -> Option<(char, &str)> {
    let mut rest = script.chars();
    loop {
        match rest.next()? {
            '/' => skip_through(&mut rest, '/'),
            's' | 'y' => {
                let delimiter = rest.next()?;
                skip_through(&mut rest, delimiter);
                skip_through(&mut rest, delimiter);
            }
            ':' | 'b' | 't' | 'T' => _ = rest.find(|c| matches!(c, ';' | '\n')),
            command @ ('w' | 'W' | 'r' | 'R' | 'e' | 'a' | 'i' | 'c' | '#') => {
                return Some((command, rest.as_str()));
            }
            _ => {}
        }
    }
}

/// Skips the text of an `a`, `i` or `c`, whose lines are continued by a backslash.
fn skip_text(text: &str) -> &str {
    let mut rest = text.chars();
    skip_through(&mut rest, '\n');
    rest.as_str()
}

fn skip_through(rest: &mut std::str::Chars<'_>, end: char) {
    while let Some(next) = rest.next().filter(|&next| next != end) {
        if next == '\\' {
            rest.next();
        }
    }
}

/// Whether a script only selects, edits and prints its input. Anything unusual counts as more.
pub(super) fn only_prints(script: &str) -> bool {
    let mut rest = script.chars();
    while let Some(next) = rest.next() {
        let is_plain = match next {
            '/' => skip_regex(&mut rest, '/'),
            's' => rest.next().is_some_and(|delimiter| {
                let is_closed = delimiter != '\\' && skip_regex(&mut rest, delimiter);
                skip_through(&mut rest, delimiter);
                is_closed
            }),
            _ => next.is_ascii_digit() || " \t\n;{}!,$+~=pPdDnNgGhHxlzqQIM".contains(next),
        };
        if !is_plain {
            return false;
        }
    }
    true
}

/// Skips a regular expression. Returns false if it ends inside brackets, where versions of `sed`
/// disagree on whether the delimiter counts.
fn skip_regex(rest: &mut std::str::Chars<'_>, delimiter: char) -> bool {
    let mut open_brackets = 0_usize;
    while let Some(next) = rest.next() {
        match next {
            _ if next == delimiter => return open_brackets == 0,
            '\\' if open_brackets == 0 => _ = rest.next(),
            '[' => {
                open_brackets += 1;
                // A `]` that comes first is a member of the class.
                let class = rest.as_str().strip_prefix('^').unwrap_or(rest.as_str());
                if let Some(after) = class.strip_prefix(']') {
                    *rest = after.chars();
                }
            }
            ']' => open_brackets = open_brackets.saturating_sub(1),
            _ => {}
        }
    }
    false
}
