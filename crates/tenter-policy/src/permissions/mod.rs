//! Judging a tool call by the guard and by every layer.
//!
//! Each of them decides without regard to the others, and the strictest wins. That is
//! why no layer can loosen another, and why the order of rules cannot matter.

mod compile;
mod exceptions;
mod guard;
mod rewrites;
mod rule_match;
mod rules;
mod verdict;

use std::path::Path;

use serde_json::Value;
use tenter_hooks::{Decision, Origin, ToolUse};
use tenter_rules::{AnalyzedCall, Effect, Refusal};

use crate::layers::path_context_of;
use crate::{Layer, Layers, MarkerGuard, PolicyError};
pub use exceptions::ExceptionAdvice;
pub use guard::GuardRule;
pub(crate) use guard::SOURCE as GUARD;
pub use rewrites::Rewrite;
pub use rule_match::RuleMatch;
pub use verdict::Verdict;

/// A tool call, as far as a policy looks at it.
#[derive(Clone, Copy, Debug)]
pub struct Call<'c> {
    /// What it does.
    pub tool: &'c ToolUse,
    /// Its arguments, as the host sent them.
    pub args: &'c Value,
    /// The type of the subagent that makes it. `None` for the root agent.
    pub agent_type: Option<&'c str>,
    /// Where relative paths start.
    pub cwd: &'c Path,
}

impl<'c> Call<'c> {
    /// The call of a hook's event.
    pub(crate) fn of(tool: &'c ToolUse, args: &'c Value, origin: &'c Origin) -> Self {
        // A host may say that a subagent acts without saying of what type.
        let agent_type = origin.agent_type.as_deref().or(origin.is_subagent().then_some(""));
        Self { tool, args, agent_type, cwd: &origin.cwd }
    }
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
    /// The addresses that it may connect to.
    pub addresses: Vec<String>,
    /// The branches that it may act on, if a rule asks about branches.
    pub branches: Vec<String>,
    /// Whether `read_only = true` matches it.
    pub read_only: bool,
    /// What rules tell the model about it.
    pub contexts: Vec<String>,
    /// The `before_tool` programs that would be asked about it, unless it is denied.
    pub checks: Vec<String>,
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

    /// Judges a call as a session would its first, and shows the analysis.
    pub fn explain(&self, call: &Call<'_>) -> Result<Explanation, PolicyError> {
        let analysis = self.analyze(call);
        let markers = MarkerGuard::in_data(self.masker()?, self.places.data());
        let marker = markers.judge(call.tool, call.args, analysis.as_ref().ok());
        let verdict = self.verdict(call, analysis.as_ref(), marker);
        let Ok(found) = analysis else {
            return Ok(Explanation { verdict, ..Explanation::default() });
        };
        // An argument of an unknown program counts as read, though it is rarely a file at all.
        let reads = found
            .reads()
            .filter(|file| file.effect != Effect::Mention || Path::new(&file.to_string()).exists());
        let asks_for_branch =
            self.all().any(|it| it.file.rule.iter().any(|it| it.branch.is_some()));
        Ok(Explanation {
            commands: found.commands_to_show().map(ToString::to_string).collect(),
            reads: reads.map(ToString::to_string).collect(),
            writes: found.writes().map(ToString::to_string).collect(),
            addresses: found.addresses(),
            branches: if asks_for_branch { found.branch_names() } else { Vec::new() },
            read_only: found.only_reads(),
            contexts: self.contexts(call).into_iter().map(str::to_owned).collect(),
            checks: self.checks_for(call).collect(),
            verdict,
            exceptions: self.exception_advice(&found),
        })
    }

    pub(crate) fn analyze<'a>(&'a self, call: &Call<'a>) -> Result<AnalyzedCall<'a>, Refusal> {
        AnalyzedCall::analyze(call.tool, call.agent_type, call.cwd, self.path_context())
            .map(|found| found.with_args(call.args))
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
        matches.extend(self.own_files().flat_map(|layer| layer.matches(found, &call.tool.actions)));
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
                Ok(found) => layer.matches(&found.with_args(call.args), &call.tool.actions),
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
