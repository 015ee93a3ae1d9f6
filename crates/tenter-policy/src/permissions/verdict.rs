//! A decision on a call, with its grounds.

use tenter_hooks::{Decision, Finding, PreToolUseReply};

use super::Ground;

/// More would bury the advice.
const GROUNDS_IN_A_REASON: usize = 3;

/// What a policy makes of one call.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Verdict {
    /// All that spoke to the call, the strictest first. The order of rules does not change this.
    pub grounds: Vec<Ground>,
    /// An `ask` ends as a denial.
    pub unattended: bool,
}

impl Verdict {
    pub(crate) fn new(mut grounds: Vec<Ground>, unattended: bool) -> Self {
        grounds.sort_by(|a, b| b.decision.cmp(&a.decision).then_with(|| a.cmp(b)));
        grounds.dedup();
        Self { grounds, unattended }
    }

    /// The decision that the host gets. `None` leaves the call to the host's own approval.
    pub fn decision(&self) -> Option<Decision> {
        match self.strictest()? {
            Decision::Ask if self.unattended => Some(Decision::Deny),
            decision => Some(decision),
        }
    }

    /// The grounds that made the decision.
    pub fn deciding(&self) -> impl Iterator<Item = &Ground> {
        let strictest = self.strictest();
        self.enforced().filter(move |ground| Some(ground.decision) == strictest)
    }

    /// The reasons of the grounds that made the decision.
    pub fn reason(&self) -> Option<String> {
        let reasons = self.deciding().take(GROUNDS_IN_A_REASON).map(|ground| &*ground.reason);
        Some(reasons.collect::<Vec<_>>().join("\n")).filter(|reason| !reason.is_empty())
    }

    /// What the log keeps: the grounds that made the decision, and those that were observed.
    pub fn findings(&self) -> Vec<Finding> {
        let observed = self.grounds.iter().filter(|ground| ground.observed);
        let finding = |ground: &Ground| Finding {
            observed: ground.observed,
            reason: ground.observed.then(|| ground.reason.clone()),
            ..Finding::new(&ground.rule, &ground.source, ground.decision)
        };
        self.deciding().chain(observed).map(finding).collect()
    }

    /// The chain applies `unattended` itself, since that binds every hook.
    pub(crate) fn reply(&self) -> PreToolUseReply {
        let mut reply = PreToolUseReply::new();
        reply.permission_decision = self.strictest();
        reply.permission_decision_reason = self.reason();
        reply.findings = self.findings();
        reply
    }

    fn enforced(&self) -> impl Iterator<Item = &Ground> {
        self.grounds.iter().filter(|ground| !ground.observed)
    }

    fn strictest(&self) -> Option<Decision> {
        self.enforced().map(|ground| ground.decision).max()
    }
}
