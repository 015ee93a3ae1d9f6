//! Runs the examples that rules and prompt blocks bring.

use tenter_rules::{Conditions, Coverage};

use super::samples::{self, Sample};
use super::{Checker, ProblemKind};
use crate::Call;
use crate::format::{Rule, Ruling, Strings};

impl Checker<'_> {
    pub(super) fn run_examples(&mut self) {
        let layer = self.layer;
        for (index, (rule, conditions)) in layer.file.rule.iter().zip(&layer.conditions).enumerate()
        {
            let subject = format!("rule `{}`", rule.name);
            let examples = [&rule.matches, &rule.ignores];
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
                (format!("block `{}`", written.name), [&written.matches, &written.ignores]);
            self.run(&path, &subject, examples, |_, example| block.matches(example) == Ok(true));
        }
    }

    fn run(
        &mut self,
        path: &[&str],
        subject: &str,
        [matches, ignores]: [&Strings; 2],
        is_match: impl Fn(&Self, &str) -> bool,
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
            agent_type: sample.agent_type.as_deref(),
            cwd: self.layers.root(),
        }
    }

    /// A rule that allows must cover the whole call; any other need only find a part.
    fn meets(&self, sample: &Sample, rule: &Rule, conditions: &Conditions) -> bool {
        let Ok(call) = self.layers.analyze(&self.call(sample)) else { return false };
        if rule.decision != Ruling::Allow {
            return conditions.find(&call).is_some();
        }
        let mut coverage = Coverage::new(&call);
        coverage.add(conditions) && coverage.uncovered().is_none()
    }
}
