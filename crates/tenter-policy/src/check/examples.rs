//! Runs the examples that rules and prompt blocks bring.

use std::fmt;

use tenter_rules::{AnalyzedCall, Conditions, Coverage, Refusal, Replacement, Rewriter};

use super::samples::{self, Sample};
use super::{Checker, ProblemKind};
use crate::Call;
use crate::format::{Rule, Ruling};

impl Checker<'_> {
    pub(super) fn run_examples(&mut self) {
        let layer = self.layer;
        for (index, (rule, conditions)) in layer.file.rule.iter().zip(&layer.conditions).enumerate()
        {
            let subject = format!("rule `{}`", rule.name);
            // Only compiling a pattern shows that it is too large.
            if let Some(Err(error)) = conditions.as_ref().map(Conditions::compile) {
                let note = self
                    .note(&["rule", &index.to_string(), "content"], format!("{subject}: {error}"));
                self.report(ProblemKind::Error, note);
                continue;
            }
            let examples = [&*rule.matches.0, &*rule.ignores.0];
            self.run(&["rule", &index.to_string()], &subject, examples, |checker, example| {
                let samples = samples::of_example(rule, example, checker.host);
                conditions
                    .iter()
                    .any(|met| samples.iter().any(|sample| checker.meets(sample, rule, met)))
            });
        }
        for (index, (written, block)) in
            layer.file.prompt.block.iter().zip(&layer.blocks).enumerate()
        {
            let path = ["prompt", "block", &index.to_string()];
            // Only compiling a pattern shows that it is too large.
            if let Err(error) = block.matches("") {
                self.report(ProblemKind::Error, self.note(&path, error));
                continue;
            }
            let (subject, examples) =
                (format!("block `{}`", written.name), [&*written.matches, &*written.ignores]);
            self.run(&path, &subject, examples, |_, example| block.matches(example) == Ok(true));
        }
    }

    fn run<E: fmt::Display>(
        &mut self,
        path: &[&str],
        subject: &str,
        [matches, ignores]: [&[E]; 2],
        is_match: impl Fn(&Self, &E) -> bool,
    ) {
        for (key, examples, expected) in [("matches", matches, true), ("ignores", ignores, false)] {
            for (index, example) in examples.iter().enumerate() {
                self.review.examples += 1;
                if is_match(self, example) != expected {
                    let verb = if expected { "does not match" } else { "matches" };
                    let message = format!("{subject} {verb} `{example}`, which is in `{key}`");
                    let note = self.note(&[path, &[key, &index.to_string()]].concat(), message);
                    self.report(ProblemKind::Error, note);
                }
            }
        }
    }

    pub(super) fn call<'s>(&'s self, sample: &'s Sample) -> Call<'s> {
        Call {
            tool: &sample.tool,
            args: &sample.args,
            agent_type: sample.agent_type.as_deref(),
            cwd: self.layers.root(),
        }
    }

    /// The outcome must not depend on the branch that happens to be checked out.
    pub(super) fn analyze<'s>(&'s self, sample: &'s Sample) -> Result<AnalyzedCall<'s>, Refusal> {
        Ok(self.layers.analyze(&self.call(sample))?.on_branch(&sample.branch))
    }

    /// A rule that allows must cover the whole call; any other need only find a part.
    fn meets(&self, sample: &Sample, rule: &Rule, conditions: &Conditions) -> bool {
        let Ok(call) = self.analyze(sample) else { return false };
        let conditions = conditions.clone().keeping(!sample.args.is_null(), sample.gives_content);
        if let Some(Ok(replacement)) = rule.rewrite.as_deref().map(Replacement::new) {
            return Rewriter::new(&call).add(&conditions, &replacement) != Ok(false);
        }
        if rule.decision != Some(Ruling::Allow) {
            return conditions.find(&call).is_some();
        }
        let mut coverage = Coverage::new(&call);
        coverage.add(&conditions) && coverage.uncovered().is_none()
    }
}
