//! Decides a script's tests where their operands are known, so that `./run.sh build` is not judged
//! by what `./run.sh wipe` would do. `None` means that a test may go either way.

use super::Walker;
use crate::syntax::{Part, Word};
use crate::{Limit, Value};

impl Walker<'_> {
    /// Whether a simple command succeeds.
    pub(super) fn command_outcome(&self, words: &[Value]) -> Option<bool> {
        let (program, arguments) = words.split_first()?;
        match program.text() {
            name if self.functions.contains_key(name) => None,
            "true" => Some(true),
            "false" => Some(false),
            "test" => test(arguments, false),
            "[" => test(arguments.split_last()?.1, false),
            "getopts" if arguments.len() == 2 => self.variable("@")?.is_empty().then_some(false),
            _ => None,
        }
    }

    /// Runs the substitutions of a `[[ ]]`, and says whether it holds.
    pub(super) fn bracket_test(&mut self, words: &[Word]) -> Result<Option<bool>, Limit> {
        let mut values = Vec::new();
        for word in words {
            values.push(self.expand_whole(&word.parts)?);
        }
        let operators =
            || words.iter().filter(|word| word.parts.is_empty()).map(|word| word.source.as_str());
        // One result settles a chain of `||` if it is true, and a chain of `&&` if it is false.
        let decisive = operators().next() == Some("|");
        if !operators().all(|operator| operator == if decisive { "|" } else { "&" }) {
            return Ok(None);
        }
        let pairs: Vec<_> = words.iter().zip(values).collect();
        let clauses =
            pairs.split(|(word, _)| word.parts.is_empty()).filter(|clause| !clause.is_empty());
        let results: Vec<_> = clauses
            .map(|clause| {
                test(&clause.iter().map(|(_, value)| value.clone()).collect::<Vec<_>>(), true)
            })
            .collect();
        Ok(match results.contains(&Some(decisive)) {
            true => Some(decisive),
            false => (!results.contains(&None)).then_some(!decisive),
        })
    }

    /// Arithmetic is not computed, so each variable that it may set becomes unknown.
    pub(super) fn forget_assigned(&mut self, expression: &str) -> Result<(), Limit> {
        if !self.in_script()
            || !["=", "++", "--"].iter().any(|operator| expression.contains(operator))
        {
            return Ok(());
        }
        for name in expression.split(|c: char| !c.is_ascii_alphanumeric() && c != '_') {
            if !name.starts_with(|c: char| c.is_ascii_digit())
                && self.state.variable(name).is_some()
            {
                self.set(name, &[Value::unknown()], false)?;
            }
        }
        Ok(())
    }

    pub(super) fn arithmetic(&mut self, parts: &[Part]) -> Result<(), Limit> {
        let expression = self.expand_whole(parts)?;
        self.forget_assigned(expression.text())
    }
}

fn known(value: &Value) -> Option<&str> {
    (value.is_known() && !value.glob).then(|| value.text())
}

/// In `[[ ]]`, the right side of a comparison is a pattern.
fn test(words: &[Value], has_patterns: bool) -> Option<bool> {
    match words {
        [] => Some(false),
        [only] => Some(!known(only)?.is_empty()),
        [not, rest @ ..] if not.text() == "!" && rest.len() <= 3 => {
            test(rest, has_patterns).map(|holds| !holds)
        }
        [operator, operand] => match operator.text() {
            "-z" => Some(known(operand)?.is_empty()),
            "-n" => Some(!known(operand)?.is_empty()),
            _ => None,
        },
        [left, operator, right] => {
            let is_equal = || {
                if has_patterns {
                    matches_pattern(left, right)
                } else {
                    Some(known(left)? == known(right)?)
                }
            };
            let order = || Some(left.text().parse::<i64>().ok()?.cmp(&right.text().parse().ok()?));
            Some(match operator.text() {
                "=" | "==" => is_equal()?,
                "!=" => !is_equal()?,
                "-eq" => order()?.is_eq(),
                "-ne" => order()?.is_ne(),
                "-lt" => order()?.is_lt(),
                "-le" => order()?.is_le(),
                "-gt" => order()?.is_gt(),
                "-ge" => order()?.is_ge(),
                _ => return None,
            })
        }
        _ => None,
    }
}

/// Decides patterns that are plain text or have one `*`.
pub(crate) fn matches_pattern(subject: &Value, pattern: &Value) -> Option<bool> {
    let pattern = Some(pattern.text())
        .filter(|text| pattern.is_known() && !text.contains(['?', '[', '(']))?;
    match pattern.split_once('*') {
        None => Some(known(subject)? == pattern),
        Some(("", "")) => Some(true),
        Some((_, end)) if end.contains('*') => None,
        Some((start, end)) => {
            Some(known(subject)?.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)))
        }
    }
}
