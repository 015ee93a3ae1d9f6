//! `preToolUse`: decide on a tool call, or change its arguments.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Event, Origin, event_wiring, is_false, join, mask_text, null_as_default};
use crate::{Finding, Host, Metrics, Redact, SessionPolicy, SessionStep, ToolCall, ToolUse};

/// The model wants to run a tool.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PreToolUse {
    /// The session, the time and the working directory.
    #[serde(flatten)]
    pub origin: Origin,
    /// The host's name for the tool, such as `bash` or `view`.
    pub tool_name: String,
    /// The arguments, as the hook before left them.
    #[serde(default)]
    pub tool_args: Value,
    /// Fields that this version does not know.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

impl PreToolUse {
    /// What this call does, in terms that hold on every host.
    #[doc(hidden)]
    pub fn tool_use(&self) -> ToolUse {
        let Host { describe, .. } = self.origin.state.host();
        describe(&self.tool_name, &self.tool_args)
    }
}

/// What a hook decided about a tool call, ordered from the mildest to the strictest.
///
/// Having no objection is no decision: reply with `None`, and the host's own approval applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Decision {
    /// The tool runs, and nobody is asked.
    Allow,
    /// The application's permission handler decides.
    Ask,
    /// The tool does not run.
    Deny,
}

impl fmt::Display for Decision {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        })
    }
}

/// What a hook may do with a tool call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct PreToolUseReply {
    /// The decision. Among several hooks the strictest wins.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub permission_decision: Option<Decision>,
    /// Reaches the model on a denial, and the person on an ask.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub permission_decision_reason: Option<String>,
    /// The arguments that the tool runs with. The model reads them too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub modified_args: Option<Value>,
    /// Text that the model reads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub additional_context: Option<String>,
    /// The model reads the tool's output, and no event shows it.
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_false")]
    pub suppress_output: bool,
    /// Fields that this version does not know. They go to the runtime as they are.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
    #[doc(hidden)]
    #[serde(skip)]
    pub findings: Vec<Finding>,
    #[doc(hidden)]
    #[serde(skip)]
    pub rewritten_by: Vec<String>,
}

impl PreToolUseReply {
    /// A reply with no decision, which changes nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs the tool without asking, unless another hook is stricter.
    pub fn allow() -> Self {
        Self { permission_decision: Some(Decision::Allow), ..Self::default() }
    }

    /// Sends the call to the permission handler, with a reason for the person.
    pub fn ask(reason: impl Into<String>) -> Self {
        Self::decided(Decision::Ask, reason.into())
    }

    /// Stops the call, with a reason for the model.
    pub fn deny(reason: impl Into<String>) -> Self {
        Self::decided(Decision::Deny, reason.into())
    }

    /// Runs the tool with these arguments in place of the model's.
    pub fn args(mut self, args: impl Into<Value>) -> Self {
        self.modified_args = Some(args.into());
        self
    }

    /// Adds text that the model reads.
    pub fn context(mut self, text: impl Into<String>) -> Self {
        join(&mut self.additional_context, Some(text.into()));
        self
    }

    /// Keeps the tool's output out of the events.
    pub fn suppress_output(mut self) -> Self {
        self.suppress_output = true;
        self
    }

    fn decided(decision: Decision, reason: String) -> Self {
        Self {
            permission_decision: Some(decision),
            permission_decision_reason: Some(reason),
            ..Self::default()
        }
    }

    /// Keeps the stricter decision, and the reasons of all who made it.
    fn tighten(&mut self, decision: Option<Decision>, reason: Option<String>) {
        match decision.cmp(&self.permission_decision) {
            Ordering::Greater => {
                self.permission_decision = decision;
                self.permission_decision_reason = reason;
            }
            Ordering::Equal => join(&mut self.permission_decision_reason, reason),
            Ordering::Less => {}
        }
    }

    fn deny_by_setting(&mut self, setting: &str, reason: String) {
        self.tighten(Some(Decision::Deny), Some(reason));
        self.findings.push(Finding::new(setting, "[permissions]", Decision::Deny));
    }
}

impl Event for PreToolUse {
    type Reply = PreToolUseReply;

    event_wiring!(PreToolUse, pre_tool_use);

    fn absorb(&mut self, all: &mut Self::Reply, reply: Self::Reply) {
        all.tighten(reply.permission_decision, reply.permission_decision_reason);
        if let Some(args) = reply.modified_args {
            self.tool_args.clone_from(&args);
            all.modified_args = Some(args);
        }
        join(&mut all.additional_context, reply.additional_context);
        all.suppress_output |= reply.suppress_output;
        all.extra.extend(reply.extra);
        all.findings.extend(reply.findings);
        all.rewritten_by.extend(reply.rewritten_by);
    }

    fn refusal(why: String) -> Self::Reply {
        Self::Reply::deny(why)
    }

    fn session_step(&self, reply: &Self::Reply) -> Option<SessionStep> {
        if reply.permission_decision == Some(Decision::Deny) {
            return None;
        }
        let call = ToolCall::unless_reading(&self.origin, &self.tool_name, &self.tool_args)?;
        let is_asked = reply.permission_decision == Some(Decision::Ask)
            || reply.findings.iter().any(|finding| finding.rule == crate::APPROVED);
        Some(SessionStep::BeforeCall(ToolCall { is_asked, ..call }))
    }

    fn ask_for_lack_of_copy(why: String) -> Self::Reply {
        let findings = vec![Finding::new("no-copy", "[undo]", Decision::Ask)];
        Self::Reply { findings, ..Self::Reply::ask(why) }
    }

    fn mask(&mut self, all: &mut Self::Reply, redactor: &dyn Redact) -> usize {
        mask_text(&mut all.permission_decision_reason, redactor)
            + mask_text(&mut all.additional_context, redactor)
    }

    fn settle(all: &mut Self::Reply, callbacks: &[Self::Reply], policy: &SessionPolicy) {
        let undecided = callbacks.iter().any(|reply| reply.permission_decision.is_none());
        if policy.require_decision && undecided {
            let reason = "The application's preToolUse hook gave no decision, and \
                          `require_decision` in the policy denies such a call.";
            all.deny_by_setting("require_decision", reason.to_owned());
        }
    }

    fn tool_call<'r>(
        &self,
        reply: &'r mut Self::Reply,
    ) -> Option<(&PreToolUse, &'r mut PreToolUseReply)> {
        Some((self, reply))
    }

    fn findings(reply: &mut Self::Reply) -> Vec<Finding> {
        std::mem::take(&mut reply.findings)
    }

    fn count(&self, reply: &Self::Reply, metrics: &mut Metrics) {
        *metrics.tool_calls.entry(self.tool_name.clone()).or_default() += 1;
        for rule in &reply.rewritten_by {
            *metrics.decisions_by_rule.entry(rule.clone()).or_default() += 1;
        }
        metrics.denied += u64::from(reply.permission_decision == Some(Decision::Deny));
        metrics.asked += u64::from(reply.permission_decision == Some(Decision::Ask));
    }
}
