//! Judging a tool call by the guard and by every layer.
//!
//! Each of them gives its grounds without regard to the others, and the strictest wins. That is
//! why no layer can loosen another, and why the order of rules cannot matter.

mod ground;
mod guard;
mod rules;
mod verdict;

use std::path::Path;

use serde_json::Value;
use tenter_hooks::ToolUse;
use tenter_rules::{Effect, Refusal};

use crate::{Layers, MarkerGuard, PolicyError};
pub use ground::Ground;
pub use guard::GuardRule;
pub(crate) use guard::SOURCE as GUARD;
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
    /// The decision and its grounds.
    pub verdict: Verdict,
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
            commands: found.commands().iter().map(ToString::to_string).collect(),
            reads: reads.map(ToString::to_string).collect(),
            writes: found.writes().map(ToString::to_string).collect(),
            verdict,
        })
    }

    pub(crate) fn analyze<'a>(
        &'a self,
        call: &Call<'a>,
    ) -> Result<tenter_rules::AnalyzedCall<'a>, Refusal> {
        tenter_rules::AnalyzedCall::analyze(call.tool, call.agent_type, call.cwd, self.setting())
    }

    /// `marker` is the denial of the check for markers, if it made one.
    pub(crate) fn verdict(
        &self,
        call: &Call<'_>,
        analysis: Result<&tenter_rules::AnalyzedCall<'_>, &Refusal>,
        marker: Option<Ground>,
    ) -> Verdict {
        let mut grounds = self.grounds(call, analysis);
        grounds.extend(marker);
        Verdict::new(grounds, self.unattended())
    }

    fn grounds(
        &self,
        call: &Call<'_>,
        analysis: Result<&tenter_rules::AnalyzedCall<'_>, &Refusal>,
    ) -> Vec<Ground> {
        let found = match analysis {
            Ok(found) => found,
            Err(refusal) => {
                return vec![Ground::built_in(
                    "unjudgeable",
                    &format!("It cannot be judged: {refusal}."),
                )];
            }
        };
        let mut grounds = self.guard_grounds(found);
        grounds.extend(self.iter().flat_map(|layer| layer.grounds(found, &call.tool.actions)));
        grounds.extend(rules::allowances(self.iter(), found));
        grounds
    }
}
