//! Judging a tool call by the guard and by every layer.
//!
//! Each of them decides without regard to the others, and the strictest wins. That is
//! why no layer can loosen another, and why the order of rules cannot matter.

mod exceptions;
mod guard;
mod rule_match;
mod rules;
mod verdict;

use std::path::Path;

use serde_json::Value;
use tenter_hooks::{Decision, ToolUse};
use tenter_rules::{AnalyzedCall, Effect, Refusal};

use crate::layers::path_context_of;
use crate::{Layer, Layers, MarkerGuard, PolicyError};
pub use exceptions::ExceptionAdvice;
pub use guard::GuardRule;
pub(crate) use guard::SOURCE as GUARD;
pub use rule_match::RuleMatch;
pub use verdict::Verdict;

/// A tool call, as far as a policy looks at it.
#[derive(Clone, Copy, Debug)]
pub struct Call<'c> {
    /// What it does.
    pub tool: &'c ToolUse,
    /// The type of the subagent that makes it. `None` for the root agent.
    pub agent_type: Option<&'c str>,
    /// Where relative paths start.
    pub cwd: &'c Path,
}

/// A verdict, with what the analysis found in the call.
#[derive(Clone, Debug, Default)]
pub struct Explanation {
    /// The commands that it may run, a wrapper before what it wraps.
    pub commands: Vec<String>,
    /// The files that it may read.
    pub reads: Vec<String>,
    /// The files that it may change.
    pub writes: Vec<String>,
    /// The decision, and the rules that matched.
    pub verdict: Verdict,
    /// How to make each of the guard's rules that matched overlook this call alone.
    pub exceptions: Vec<ExceptionAdvice>,
}

impl Layers {
    /// Judges a call by the rules and the guard. It runs nothing and changes nothing.
    ///
    /// Limits on calls and markers play no part, so a call from the log, whose secrets are markers
    /// by now, is judged as it was made.
    pub fn judge(&self, call: &Call<'_>) -> Verdict {
        self.verdict(call, self.analyze(call).as_ref(), None)
    }

    /// Judges a call with these arguments as a session would its first, and shows the analysis.
    pub fn explain(&self, call: &Call<'_>, args: &Value) -> Result<Explanation, PolicyError> {
        let analysis = self.analyze(call);
        let markers = MarkerGuard::in_data(self.masker()?, self.places.data());
        let marker = markers.judge(call.tool, args, analysis.as_ref().ok());
        let verdict = self.verdict(call, analysis.as_ref(), marker);
        let Ok(found) = analysis else {
            return Ok(Explanation { verdict, ..Explanation::default() });
        };
        // An argument of an unknown program counts as read, though it is rarely a file at all.
        let reads = found
            .reads()
            .filter(|file| file.effect != Effect::Mention || Path::new(&file.to_string()).exists());
        Ok(Explanation {
            commands: found.commands_to_show().map(ToString::to_string).collect(),
            reads: reads.map(ToString::to_string).collect(),
            writes: found.writes().map(ToString::to_string).collect(),
            verdict,
            exceptions: self.exception_advice(&found),
        })
    }

    pub(crate) fn analyze<'a>(&'a self, call: &Call<'a>) -> Result<AnalyzedCall<'a>, Refusal> {
        AnalyzedCall::analyze(call.tool, call.agent_type, call.cwd, self.path_context())
    }

    /// `marker` is the denial of the check for markers, if it made one.
    pub(crate) fn verdict(
        &self,
        call: &Call<'_>,
        analysis: Result<&AnalyzedCall<'_>, &Refusal>,
        marker: Option<RuleMatch>,
    ) -> Verdict {
        let mut matches = self.matches(call, analysis);
        matches.extend(marker);
        Verdict::new(matches, self.unattended())
    }

    fn matches(
        &self,
        call: &Call<'_>,
        analysis: Result<&AnalyzedCall<'_>, &Refusal>,
    ) -> Vec<RuleMatch> {
        let found = match analysis {
            Ok(found) => found,
            Err(refusal) => return vec![unjudgeable(refusal)],
        };
        let mut matches = self.guard_matches(found);
        matches.extend(self.iter().flat_map(|layer| layer.matches(found, &call.tool.actions)));
        matches.extend(rules::allowances(self.trusted(), found));
        for matched in self.inherited.iter().flat_map(|layer| restrictions(layer, call, found)) {
            // An inherited layer often repeats the project's own rules.
            let repeats = |own: &RuleMatch| {
                (&own.rule, own.decision, own.observed)
                    == (&matched.rule, matched.decision, matched.observed)
            };
            if !matches.iter().any(repeats) {
                matches.push(matched);
            }
        }
        matches
    }
}

/// The `ask` and `deny` decisions of an inherited layer.
fn restrictions(layer: &Layer, call: &Call<'_>, found: &AnalyzedCall<'_>) -> Vec<RuleMatch> {
    let mut matches = match &layer.outer_project {
        None => layer.matches(found, &call.tool.actions),
        Some(project) => {
            let context = path_context_of(project);
            match AnalyzedCall::analyze(call.tool, call.agent_type, call.cwd, &context) {
                Ok(found) => layer.matches(&found, &call.tool.actions),
                Err(refusal) => vec![unjudgeable(&refusal)],
            }
        }
    };
    matches.retain(|matched| matched.decision != Decision::Allow);
    matches
}

fn unjudgeable(refusal: &Refusal) -> RuleMatch {
    RuleMatch::built_in("unjudgeable", &format!("It cannot be judged: {refusal}."))
}
