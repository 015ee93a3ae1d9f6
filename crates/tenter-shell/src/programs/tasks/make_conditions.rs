//! Decides a Makefile's `ifdef` and `ifeq` where it can. Of any other, both branches are read.

use super::makefile::{Makefile, find_outside};
use crate::walk::Walker;
use crate::{Limit, UNKNOWN};

/// The conditions that are open at a line, the outermost first.
#[derive(Default)]
pub(super) struct Conditions(Vec<Branch>);

struct Branch {
    may_run: bool,
    /// This branch or an earlier one of the same condition runs for certain.
    is_decided: bool,
}

impl Conditions {
    pub(super) fn may_run(&self) -> bool {
        self.0.last().is_none_or(|branch| branch.may_run)
    }
}

impl Walker<'_> {
    /// Acts on a line that opens, continues or closes a condition. Returns whether it is one.
    pub(super) fn make_condition(
        &mut self,
        line: &str,
        conditions: &mut Conditions,
        makefile: &mut Makefile,
    ) -> Result<bool, Limit> {
        let (is_decided, test) = match split_keyword(line) {
            ("ifdef" | "ifndef" | "ifeq" | "ifneq", _) => (false, line),
            ("else", test) => (conditions.0.pop().is_some_and(|branch| branch.is_decided), test),
            ("endif", _) => {
                conditions.0.pop();
                return Ok(true);
            }
            _ => return Ok(false),
        };
        let is_reached = conditions.may_run() && !is_decided;
        let holds = if is_reached { self.make_test(test, makefile)? } else { Some(false) };
        conditions.0.push(Branch {
            may_run: holds != Some(false),
            is_decided: is_decided || holds == Some(true),
        });
        Ok(true)
    }

    fn make_test(&mut self, test: &str, makefile: &mut Makefile) -> Result<Option<bool>, Limit> {
        let (keyword, rest) = split_keyword(test);
        let (left, right) = match keyword {
            "" => return Ok(Some(true)),
            "ifdef" | "ifndef" => (&*format!("$({rest})"), ""),
            _ => {
                let sides = rest.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
                let Some((sides, comma)) =
                    sides.and_then(|sides| Some((sides, find_outside(sides, &[','])?)))
                else {
                    return Ok(None);
                };
                (&sides[..comma], &sides[comma + 1..])
            }
        };
        let (left, right) =
            (self.make_operand(left, makefile)?, self.make_operand(right, makefile)?);
        let wants_equal = matches!(keyword, "ifeq" | "ifndef");
        Ok((!left.contains(UNKNOWN) && !right.contains(UNKNOWN))
            .then(|| (left.trim() == right.trim()) == wants_equal))
    }

    /// A variable that nothing has set is taken to be empty, as a switch that was not given is.
    fn make_operand(&mut self, text: &str, makefile: &mut Makefile) -> Result<String, Limit> {
        let name = text.trim().strip_prefix("$(").and_then(|rest| rest.strip_suffix(')'));
        let is_unset = name.is_some_and(|name| {
            crate::syntax::name_length(name) == name.len()
                && !name.starts_with("MAKE")
                && !makefile.variables.contains_key(name)
                && !makefile.overrides.contains_key(name)
                && self.variable(name).is_none()
        });
        if is_unset { Ok(String::new()) } else { self.expand_make(text, makefile) }
    }
}

fn split_keyword(line: &str) -> (&str, &str) {
    let (keyword, rest) = line.split_at(line.find([' ', '\t', '(']).unwrap_or(line.len()));
    (keyword, rest.trim())
}
