//! What becomes of an `ask`: a person has approved the call beforehand, is asked now, or cannot be.

use std::sync::Arc;
use std::time::Duration;

use crate::driver::isolate;
use crate::{Decision, Driver, Finding, HookError, PreToolUse, PreToolUseReply, SessionPolicy};

/// The rule under which the log shows a call that ran by `tenter approve`.
pub const APPROVED: &str = "approved";

/// Keeps the calls that wait for `tenter approve`. Its methods may block.
pub trait Approver: Send + Sync + 'static {
    /// Uses up the call's approval, or else lets the call wait for one.
    ///
    /// `None` if the call is not refused and a person is certain to be asked.
    fn request(&self, request: &ApprovalRequest) -> Result<Option<Approval>, HookError>;

    /// Drops the approval of a call that has been denied, or its place among those that wait.
    fn forget(&self, call: &PreToolUse);
}

/// A call whose decision is `ask`. **Nothing in it is masked.**
#[derive(Clone, Debug)]
pub struct ApprovalRequest {
    /// The call, with its final arguments.
    pub call: PreToolUse,
    /// The session that the chain was opened for.
    pub session_id: String,
    /// The names of the rules that ask.
    pub rules: Vec<String>,
    /// Why they ask.
    pub reason: String,
    /// Without an approval the call is denied. Otherwise it goes to the host as an `ask`.
    pub is_refused: bool,
}

/// How a call stands, with the id that a person gives to `tenter approve`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Approval {
    /// A person approved it, and that approval is now used up.
    Used(String),
    /// It waits.
    Waiting(String),
}

/// The chain's step that follows every decision on a tool call.
pub(crate) struct ApprovalStep<'c> {
    pub(crate) policy: &'c SessionPolicy,
    pub(crate) session_id: &'c str,
    pub(crate) driver: &'c dyn Driver,
    pub(crate) time_allowed: Duration,
}

impl ApprovalStep<'_> {
    /// Turns an `ask` into `allow` if the call is approved, and into `deny` if nobody can answer.
    pub(crate) async fn apply(&self, call: &PreToolUse, reply: &mut PreToolUseReply) {
        match reply.permission_decision {
            Some(Decision::Ask) => self.resolve_ask(call, reply).await,
            Some(Decision::Deny) => self.forget(call).await,
            _ => {}
        }
    }

    async fn resolve_ask(&self, call: &PreToolUse, reply: &mut PreToolUseReply) {
        let obstacle = Obstacle::find(self.policy, reply);
        let offer = match self.request(call, reply, obstacle.is_some()).await {
            Ok(Some(Approval::Used(id))) => return allow_as_approved(reply, &id),
            Ok(Some(Approval::Waiting(id))) => Some(offer(&id, obstacle.is_some())),
            Err(error) if obstacle.is_some() => Some(format!("It cannot be approved: {error}.")),
            Ok(None) | Err(_) => None,
        };
        if let Some(obstacle) = obstacle {
            obstacle.deny(reply);
        }
        offer.iter().for_each(|offer| add_to_reason(reply, offer));
    }

    async fn request(
        &self,
        call: &PreToolUse,
        reply: &PreToolUseReply,
        is_refused: bool,
    ) -> Result<Option<Approval>, HookError> {
        let Some(approver) = &self.policy.approvals else { return Ok(None) };
        let request = ApprovalRequest {
            call: call.clone(),
            session_id: self.session_id.to_owned(),
            rules: reply.findings.iter().filter(|it| asks(it)).map(|it| it.rule.clone()).collect(),
            reason: reply.permission_decision_reason.clone().unwrap_or_default(),
            is_refused,
        };
        let approver = Arc::clone(approver);
        isolate(self.driver, self.time_allowed, async move { approver.request(&request) }).await
    }

    async fn forget(&self, call: &PreToolUse) {
        let Some(approver) = self.policy.approvals.clone() else { return };
        let call = call.clone();
        let forget = async move {
            approver.forget(&call);
            Ok(())
        };
        // The denial stands whatever comes of this.
        let _ = isolate(self.driver, self.time_allowed, forget).await;
    }
}

/// Why nobody would answer an `ask`.
#[derive(Clone, Copy)]
enum Obstacle<'p> {
    /// The host with this title cannot put a hook's question to a person.
    Host(&'p str),
    Unattended,
    UnknownHandler,
}

impl<'p> Obstacle<'p> {
    /// A rule's `ask` comes with a finding. The application's own has none, and goes to its handler.
    fn find(policy: &'p SessionPolicy, reply: &PreToolUseReply) -> Option<Self> {
        match policy.cannot_ask {
            Some(host) => Some(Self::Host(host)),
            None if policy.unattended => Some(Self::Unattended),
            None if policy.asks_a_person => None,
            None => reply.findings.iter().any(asks).then_some(Self::UnknownHandler),
        }
    }

    fn deny(self, reply: &mut PreToolUseReply) {
        let why = match self {
            Self::Host(host) => &format!(
                "This needs a person's approval, which a hook of {host} cannot safely ask for, so \
                 it is denied."
            ),
            Self::Unattended => "This needs a person's approval, and the policy says `unattended`.",
            Self::UnknownHandler => {
                "This needs a person's approval, and tenter does not know that anyone would be \
                 asked. If the application's permission handler does ask a person, its owner can \
                 set `unattended = false` under [permissions] in tenter.toml."
            }
        };
        reply.permission_decision = Some(Decision::Deny);
        add_to_reason(reply, why);
        if !matches!(self, Self::Unattended) {
            let asking = reply.findings.iter_mut().filter(|finding| asks(finding));
            asking.for_each(|finding| finding.decision = Decision::Deny);
        }
        if !matches!(self, Self::Host(_)) {
            reply.findings.push(Finding::new("unattended", "[permissions]", Decision::Deny));
        }
    }
}

fn asks(finding: &Finding) -> bool {
    finding.decision == Decision::Ask && !finding.observed
}

fn allow_as_approved(reply: &mut PreToolUseReply, id: &str) {
    reply.permission_decision = Some(Decision::Allow);
    reply.permission_decision_reason =
        Some(format!("A person approved this call with `tenter approve {id}`."));
    // The log takes the first finding with the reply's decision for the rule that decided.
    reply.findings.insert(0, Finding::new(APPROVED, "tenter approve", Decision::Allow));
}

/// A host that asks may be running headless, and then hands the reason to the model.
fn offer(id: &str, is_refused: bool) -> String {
    match is_refused {
        true => format!(
            "The user can let it run once, with `tenter approve {id}` in their own terminal. Tell \
             them so, and afterwards repeat the call unchanged."
        ),
        false => format!(
            "Where nobody is asked, the user can run `tenter approve {id}`, and the same call \
             then runs once."
        ),
    }
}

fn add_to_reason(reply: &mut PreToolUseReply, text: &str) {
    let earlier = reply.permission_decision_reason.take().filter(|reason| !reason.is_empty());
    reply.permission_decision_reason =
        Some(earlier.map_or_else(|| text.to_owned(), |earlier| format!("{earlier}\n\n{text}")));
}
