//! Lists, pipelines, branches, loops and functions.

use std::rc::Rc;

use super::{Failure, Frame, Function, MAX_PASSES, Printed, State, Walker, matches_pattern};
use crate::syntax::{Arm, Join, Node, Part, Script};
use crate::{ConcernKind, Limit, Value};

/// How many passes of a script's loop are followed one by one while its condition is certain.
const MAX_CERTAIN_PASSES: usize = 16;

impl Walker<'_> {
    pub(super) fn walk(
        &mut self,
        script: &Rc<Script>,
        node: &Node,
        input: Option<&Value>,
    ) -> Printed {
        let printed = match node {
            Node::Simple { words, redirections } => self.simple(script, words, redirections, input),
            Node::Redirected { body, redirections } => {
                let streams = self.redirect(script, redirections)?;
                let printed = self.walk(script, body, streams.input.as_ref().or(input))?;
                self.redirect_output(&streams, printed)
            }
            Node::Pipeline(stages) => self.pipeline(script, stages, input),
            Node::List(first, rest) => self.list(script, first, rest, input),
            Node::Background(job) => self.fork(script, job, input),
            Node::Subshell(body) => self.subshell(|walker| walker.walk(script, body, input)),
            Node::Not(body) => {
                let printed = self.walk(script, body, input);
                self.merge_failure();
                self.outcome = self.outcome.map(|succeeded| !succeeded);
                printed
            }
            Node::If { condition, then, otherwise } => self.nested(|walker| {
                walker.branch(script, condition, then, otherwise.as_deref(), input)
            }),
            Node::Loop { condition, body } => self.conditional_loop(script, condition, body, input),
            Node::For { variable, items, body } => {
                self.each(script, *variable, items.as_deref(), body, input)
            }
            Node::Case { subject, arms } => {
                self.nested(|walker| walker.case(script, *subject, arms, input))
            }
            Node::Function { name, body } => self.define(script, *name, *body),
        };
        if !matches!(node, Node::Simple { .. } | Node::List(..) | Node::Not(_)) {
            self.outcome = None;
        }
        printed
    }

    fn fork(&mut self, script: &Rc<Script>, node: &Node, input: Option<&Value>) -> Printed {
        self.forks += 1;
        let printed = self.subshell(|walker| walker.walk(script, node, input));
        self.forks -= 1;
        printed
    }

    fn pipeline(&mut self, script: &Rc<Script>, stages: &[Node], input: Option<&Value>) -> Printed {
        let (mut flowing, mark) = (input.cloned(), self.mark());
        for stage in stages {
            flowing = Some(self.fork(script, stage, flowing.as_ref())?);
            self.hide_unshown_values(mark, false);
        }
        Ok(flowing.unwrap_or_default())
    }

    fn list(
        &mut self,
        script: &Rc<Script>,
        first: &Node,
        rest: &[(Join, Node)],
        input: Option<&Value>,
    ) -> Printed {
        let mut start = self.found.commands.len();
        let mut printed = vec![self.walk(script, first, input)?];
        let mut decides_alone = matches!(first, Node::Simple { .. });
        for (join, node) in rest {
            let is_simple = matches!(node, Node::Simple { .. });
            let follows_one = decides_alone && self.found.commands.len() == start + 1;
            let predecessor = (*join == Join::And && is_simple && follows_one).then_some(start);
            (start, decides_alone) = (self.found.commands.len(), is_simple && *join != Join::Or);
            let is_certain = *join == Join::Then || self.outcome.is_some();
            if self.exited && self.in_script() && is_certain {
                break;
            } else if matches!(
                (join, self.outcome),
                (Join::And, Some(false)) | (Join::Or, Some(true))
            ) {
                continue;
            }
            // The state in which `node` is skipped.
            let skipped = match join {
                _ if is_certain => {
                    self.merge_failure();
                    None
                }
                Join::And | Join::Then => self.take_failure(),
                Join::Or => {
                    let failed = self.take_failure().unwrap_or_else(|| self.state.clone());
                    Some(std::mem::replace(&mut self.state, failed))
                }
            };
            self.predecessor = predecessor;
            printed.push(self.walk(script, node, input)?);
            self.predecessor = None;
            if let Some(skipped) = skipped {
                self.rejoin(*join, skipped);
            }
            self.outcome = self.outcome.filter(|_| is_certain);
        }
        self.concatenate(&printed)
    }

    fn rejoin(&mut self, join: Join, mut skipped: State) {
        let failed = self.take_failure();
        if std::mem::take(&mut self.exited) {
            self.state = skipped;
        } else if join == Join::Or {
            self.state.merge(&skipped);
            self.failure = failed.map_or(Failure::Impossible, Failure::In);
        } else {
            failed.inspect(|failed| skipped.merge(failed));
            self.failure = Failure::In(skipped);
        }
    }

    fn branch(
        &mut self,
        script: &Rc<Script>,
        condition: &Node,
        then: &Node,
        otherwise: Option<&Node>,
        input: Option<&Value>,
    ) -> Printed {
        let mut printed = vec![self.walk(script, condition, input)?];
        if let Some(holds) = self.outcome {
            let taken = if holds { Some(then) } else { otherwise };
            return taken.map_or(Ok(Value::default()), |taken| self.walk(script, taken, input));
        }
        let failed = self.take_failure().unwrap_or_else(|| self.state.clone());
        printed.push(self.walk(script, then, input)?);
        self.merge_failure();
        let after_then = std::mem::replace(&mut self.state, failed);
        if let Some(otherwise) = otherwise {
            printed.push(self.walk(script, otherwise, input)?);
        }
        self.finish_alternative(&after_then);
        Ok(Value::unknown_from(&printed))
    }

    fn case(
        &mut self,
        script: &Rc<Script>,
        subject: usize,
        arms: &[Arm],
        input: Option<&Value>,
    ) -> Printed {
        let subject = self.expand_whole(&script.words[subject].parts)?;
        let can_decide = self.in_script() && !script.falls_through;
        let mut printed = Vec::new();
        for Arm { patterns, body } in arms {
            let mut results = Vec::new();
            for &pattern in patterns {
                let pattern = self.expand_whole(&script.words[pattern].parts)?;
                results.push(matches_pattern(&subject, &pattern).filter(|_| can_decide));
            }
            if results.iter().all(|result| *result == Some(false)) {
                continue;
            }
            let (before, is_last) = (self.state.clone(), results.contains(&Some(true)));
            let output = body
                .as_ref()
                .map_or(Ok(Value::default()), |body| self.walk(script, body, input))?;
            if is_last && printed.is_empty() {
                return Ok(output);
            }
            printed.push(output);
            self.finish_alternative(&before);
            if is_last {
                break;
            }
        }
        Ok(Value::unknown_from(&printed))
    }

    fn conditional_loop(
        &mut self,
        script: &Rc<Script>,
        condition: &Node,
        body: &Node,
        input: Option<&Value>,
    ) -> Printed {
        if self.in_script()
            && self.nested(|walker| walker.certain_passes(script, condition, body, input))?
        {
            return Ok(Value::unknown());
        }
        self.repeat(|walker| {
            walker.walk(script, condition, input)?;
            let only_forks = matches!(body, Node::List(job, rest) if rest.is_empty() && matches!(**job, Node::Background(_)));
            if only_forks && matches!(walker.source.as_str(), "true" | ":") {
                walker.concern(ConcernKind::ForkBomb);
            }
            walker.merge_failure();
            walker.walk(script, body, input)
        })
    }

    /// Follows a loop while its condition is certain, as when a script goes through its arguments.
    /// Returns whether that brings it to its end.
    fn certain_passes(
        &mut self,
        script: &Rc<Script>,
        condition: &Node,
        body: &Node,
        input: Option<&Value>,
    ) -> Result<bool, Limit> {
        for _ in 0..MAX_CERTAIN_PASSES {
            self.walk(script, condition, input)?;
            if self.outcome != Some(true) {
                return Ok(self.outcome.is_some());
            }
            let (before, outer) = (self.state.clone(), std::mem::take(&mut self.left_loop));
            self.walk(script, body, input)?;
            self.merge_failure();
            let may_have_left = self.left_loop;
            self.left_loop |= outer;
            if may_have_left || self.state == before {
                self.finish_alternative(&before);
                break;
            } else if self.exited {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Goes on after code that may not have run, in which case the state is `other`.
    fn finish_alternative(&mut self, other: &State) {
        self.merge_failure();
        self.state.merge(other);
        self.exited = false;
    }

    /// Follows a body that runs any number of times: once, and again if that changed anything.
    fn repeat(&mut self, mut pass: impl FnMut(&mut Self) -> Printed) -> Printed {
        let mut printed = Vec::new();
        for _ in 0..2 {
            let before = self.state.clone();
            printed.push(self.nested(&mut pass)?);
            self.finish_alternative(&before);
            if self.state == before {
                break;
            }
        }
        Ok(Value::unknown_from(&printed))
    }

    fn each(
        &mut self,
        script: &Rc<Script>,
        variable: usize,
        words: Option<&[usize]>,
        body: &Node,
        input: Option<&Value>,
    ) -> Printed {
        let parts = script.words[variable].parts.as_slice();
        let [Part::Bare(name)] = parts else {
            self.expand_whole(parts)?;
            return self.repeat(|walker| walker.walk(script, body, input));
        };
        let mut items = Vec::new();
        for &word in words.unwrap_or_default() {
            items.extend(self.expand(&script.words[word])?);
        }
        if words.is_none() {
            items.extend(self.variable("@").iter().flat_map(|all| all.iter().cloned()));
        }
        if (items.is_empty() && !self.in_script()) || self.passes * items.len() > MAX_PASSES {
            items = vec![Value::unknown_from(&items)];
        }
        let (outer, mut printed) = (self.passes, Vec::new());
        self.passes *= items.len();
        for item in items {
            self.set(name, &[item], false)?;
            let before = self.state.clone();
            printed.push(self.nested(|walker| walker.walk(script, body, input))?);
            self.finish_alternative(&before);
        }
        self.passes = outer;
        self.concatenate(&printed)
    }

    /// In the line, a body is also judged where it is defined: a host whose shell lives on may call it later.
    fn define(&mut self, script: &Rc<Script>, name: usize, body: usize) -> Printed {
        let name = script.words[name].source.clone();
        self.functions.insert(name.clone(), Function { script: script.clone(), body });
        if !self.in_script() {
            self.deferred(|walker| {
                walker.subshell(|walker| walker.call(&name, &[Value::unknown()], None))
            })?;
        }
        Ok(Value::default())
    }

    pub(super) fn call(
        &mut self,
        name: &str,
        arguments: &[Value],
        input: Option<&Value>,
    ) -> Printed {
        let Some(Function { script, body }) = self.functions.get(name).cloned() else {
            return Ok(Value::unknown());
        };
        // The line calls a function of a file that it has sourced.
        if script.file.is_some() && !self.in_script() {
            return self.indirectly(name, arguments, |walker| walker.call(name, arguments, input));
        }
        // One recursive call is followed, since its arguments may differ from the first's.
        let mut active = self.calls.iter().filter(|frame| frame.function == name);
        if let (Some(first), Some(_)) = (active.next(), active.next()) {
            if self.forks > first.forks && arguments.is_empty() {
                self.concern(ConcernKind::ForkBomb);
            }
            return Ok(Value::unknown());
        }
        let hidden = [("@".to_owned(), self.state.variable("@").cloned())].into();
        self.set("@", arguments, false)?;
        self.calls.push(Frame { function: name.to_owned(), forks: self.forks, hidden });
        let printed = self.nested(|walker| walker.walk(&script, &script.functions[body], input));
        self.merge_failure();
        self.exited &= self.in_script() && !self.returned;
        for (name, variable) in self.calls.pop().into_iter().flat_map(|frame| frame.hidden) {
            self.state.restore(&name, variable);
        }
        printed
    }
}
