//! A decision on a call, with the rules behind it.

use tenter_hooks::{Decision, Finding, PreToolUseReply};

use super::RuleMatch;

/// More would make the reason too long to act on.
const MATCHES_IN_A_REASON: usize = 3;

/// What a policy makes of one call.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Verdict {
    /// The rules that matched, the strictest first. The order of rules does not change this.
    pub matches: Vec<RuleMatch>,
    /// An `ask` ends as a denial.
    pub unattended: bool,
}

impl Verdict {
    pub(crate) fn new(mut matches: Vec<RuleMatch>, unattended: bool) -> Self {
        matches.sort_by(|a, b| b.decision.cmp(&a.decision).then_with(|| a.cmp(b)));
        matches.dedup();
        Self { matches, unattended }
    }

    /// The decision that the host gets. `None` leaves the call to the host's own approval.
    pub fn decision(&self) -> Option<Decision> {
        match self.strictest()? {
            Decision::Ask if self.unattended => Some(Decision::Deny),
            decision => Some(decision),
        }
    }

    /// The rules that made the decision.
    pub fn deciding(&self) -> impl Iterator<Item = &RuleMatch> {
        let strictest = self.strictest();
        self.enforced().filter(move |matched| Some(matched.decision) == strictest)
    }

    /// The reasons of the rules that made the decision.
    pub fn reason(&self) -> Option<String> {
        let reasons = self.deciding().take(MATCHES_IN_A_REASON).map(|matched| &*matched.reason);
        Some(reasons.collect::<Vec<_>>().join("\n")).filter(|reason| !reason.is_empty())
    }

    /// What the log keeps: the rules that made the decision, and those that were observed.
    pub fn findings(&self) -> Vec<Finding> {
        let observed = self.matches.iter().filter(|matched| matched.observed);
        let finding = |matched: &RuleMatch| Finding {
            observed: matched.observed,
            reason: matched.observed.then(|| matched.reason.clone()),
            ..Finding::new(&matched.rule, &matched.source, matched.decision)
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

    fn enforced(&self) -> impl Iterator<Item = &RuleMatch> {
        self.matches.iter().filter(|matched| !matched.observed)
    }

    fn strictest(&self) -> Option<Decision> {
        self.enforced().map(|matched| matched.decision).max()
    }
}
