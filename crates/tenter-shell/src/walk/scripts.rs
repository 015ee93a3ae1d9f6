//! Follows code that is not written in the line: scripts, and what task runners start.
//!
//! Such code differs from the line in three ways. What is unknown in it raises no concern, since
//! ordinary scripts are full of it. Branches that its arguments rule out are skipped. And it has a
//! budget of its own, past which the call is asked about, where a line past a limit is refused.

use std::rc::Rc;
use std::sync::Arc;

use super::{Failure, Printed, Walker};
use crate::limits::{Budget, MAX_SCRIPT_DEPTH};
use crate::syntax::Script;
use crate::{Concern, ConcernKind, Limit, Value};

/// Where in the chain of scripts the walk is.
#[derive(Default)]
pub(super) struct Scripts {
    /// The steps that lead to the current script. `None` in the line itself.
    chain: Option<Arc<str>>,
    /// The same, and the place within that script.
    via: Option<Arc<str>>,
    /// The index of the line's command that has started the outermost script.
    starter: Option<usize>,
    /// The scripts being followed, with their arguments.
    active: Vec<(String, Vec<Value>)>,
    /// The budget that is not in use: the scripts' while in the line, and the line's while in a script.
    other_budget: Budget,
}

/// A shell script that has been read.
pub(crate) struct ScriptFile<'a> {
    pub(crate) path: &'a str,
    pub(crate) code: &'a Value,
    /// A part that cannot be parsed is a concern.
    pub(crate) must_parse: bool,
}

impl Walker<'_> {
    pub(crate) fn in_script(&self) -> bool {
        self.scripts.chain.is_some()
    }

    pub(crate) fn via(&self) -> Option<Arc<str>> {
        self.scripts.via.clone()
    }

    pub(crate) fn script_starter(&self) -> Option<usize> {
        self.scripts.starter.filter(|_| self.in_script())
    }

    /// The current command as written, after the steps that lead to it.
    pub(crate) fn chained_source(&self) -> String {
        self.scripts
            .via
            .as_ref()
            .map_or_else(|| self.source.clone(), |via| format!("{via} → {}", self.source))
    }

    /// Names the place within the current script, such as `Makefile:4`.
    pub(crate) fn set_location(&mut self, location: &str) {
        self.scripts.via =
            self.scripts.chain.as_ref().map(|chain| format!("{chain} → {location}").into());
    }

    /// Follows `work` as the script `name`, unless that is already being followed with these arguments.
    pub(crate) fn indirectly(
        &mut self,
        name: &str,
        arguments: &[Value],
        work: impl FnOnce(&mut Self) -> Printed,
    ) -> Printed {
        if self.scripts.active.iter().any(|(active, given)| active == name && given == arguments) {
            return Ok(Value::unknown());
        }
        if self.scripts.active.len() == MAX_SCRIPT_DEPTH {
            return Err(Limit::ScriptDepth);
        }
        let outer = (self.scripts.chain.clone(), self.via(), self.source.clone());
        let is_outermost = !self.in_script();
        if is_outermost {
            self.scripts.starter =
                self.found.commands.iter().rposition(|command| command.via.is_none());
        }
        self.scripts.via.get_or_insert_with(|| self.source.as_str().into());
        self.scripts.chain = self.via();
        self.scripts.active.push((name.to_owned(), arguments.to_vec()));
        let printed = if is_outermost { Ok(self.with_script_budget(work)) } else { work(self) };
        self.scripts.active.pop();
        (self.scripts.chain, self.scripts.via, self.source) = outer;
        printed
    }

    /// Follows a command that the current one runs in a way that the line does not show.
    pub(crate) fn run_indirectly(
        &mut self,
        words: &[Value],
        input: Option<&Value>,
        wrapper: usize,
    ) -> Printed {
        self.indirectly("", words, |walker| {
            walker.source = crate::excerpt(Value::join(words, " ").text());
            walker.subshell(|walker| walker.run(words, input, Some(wrapper)))
        })
    }

    /// Follows the first reading of a command's arguments as written, and the others indirectly.
    pub(crate) fn each_reading<T>(
        &mut self,
        readings: &[T],
        mut work: impl FnMut(&mut Self, &T) -> Printed,
    ) -> Printed {
        let Some((likeliest, others)) = readings.split_first() else { return Ok(Value::unknown()) };
        for reading in others {
            let name = format!("reading {}", self.found.commands.len());
            self.indirectly(&name, &[], |walker| walker.subshell(|walker| work(walker, reading)))?;
        }
        work(self, likeliest)
    }

    fn with_script_budget(&mut self, work: impl FnOnce(&mut Self) -> Printed) -> Value {
        let (source, depth) = (self.source.clone(), self.budget.depth());
        let before = (self.state.clone(), self.forks, self.passes);
        let (traps, calls) = (self.traps.len(), self.calls.len());
        std::mem::swap(&mut self.budget, &mut self.scripts.other_budget);
        self.budget.return_to(depth);
        let printed = work(self);
        std::mem::swap(&mut self.budget, &mut self.scripts.other_budget);
        printed.unwrap_or_else(|limit| {
            (self.state, self.forks, self.passes) = before;
            (self.failure, self.exited) = (Failure::Same, false);
            self.traps.truncate(traps);
            self.calls.truncate(calls);
            let source = format!("{source} ({limit})");
            self.found.concerns.push(Concern { kind: ConcernKind::UnreadScript, source });
            Value::unknown()
        })
    }

    /// Follows the text of a script file in the current shell.
    pub(crate) fn run_script_file(
        &mut self,
        file: &ScriptFile<'_>,
        input: Option<&Value>,
    ) -> Printed {
        let mut script = Script::parse(file.code.text(), &mut self.budget)?;
        let (name, error) = (self.display_name(file.path), script.error.take());
        script.file = Some(name.clone());
        let printed = self.run_script(&Rc::new(script), input)?;
        // What follows an `exit` may be data, or another language.
        if let Some(cause) = error.filter(|_| file.must_parse && !self.exited) {
            self.set_location(&format!("{name} ({cause})"));
            let source = self.via().as_deref().unwrap_or_default().to_owned();
            self.found.concerns.push(Concern { kind: ConcernKind::UnreadScript, source });
        }
        self.exited &= self.in_script() && !self.returned;
        Ok(printed)
    }

    /// Follows `work` in a new shell, which has `name` as its `$0`.
    pub(crate) fn in_new_shell(
        &mut self,
        name: &str,
        arguments: &[Value],
        work: impl FnOnce(&mut Self) -> Printed,
    ) -> Printed {
        // A script's functions end with it. The line's stay, since it can export them.
        let functions = self.in_script().then(|| self.functions.clone());
        let printed = self.subshell(|walker| {
            walker.state.forget(|variable| !variable.exported);
            walker.state.exits_on_error = false;
            walker.set("0", &[name.into()], false)?;
            walker.set("@", arguments, false)?;
            work(walker)
        });
        if let Some(functions) = functions {
            self.functions = functions;
        }
        printed
    }

    /// Follows `work` once for each working directory that the shell may have.
    pub(crate) fn in_each_folder(
        &mut self,
        mut work: impl FnMut(&mut Self, &str) -> Result<(), Limit>,
    ) -> Result<(), Limit> {
        for folder in self.state.folders.clone().iter() {
            self.subshell(|walker| {
                walker.enter(&folder.as_str().into())?;
                work(walker, folder).map(|()| Value::default())
            })?;
        }
        Ok(())
    }
}
