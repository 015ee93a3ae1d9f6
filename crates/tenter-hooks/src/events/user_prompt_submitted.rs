//! `userPromptSubmitted`: rewrite, enrich or block a prompt.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{
    Event, Origin, event_wiring, explain_markers, is_false, join, mask_text, null_as_default,
};
use crate::{Fallbacks, Finding, Metrics, Redact, SessionStep};

/// A prompt is on its way to the model: the user's, or one given to a subagent.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct UserPromptSubmitted {
    /// The session, the time and the working directory.
    #[serde(flatten)]
    pub origin: Origin,
    /// The prompt, as the hook before left it.
    pub prompt: String,
    /// Fields that this version does not know.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

/// What a hook decided about a prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PromptDecision {
    /// No model turn runs, and a warning carries the reason. The session stays usable.
    Block,
}

/// What a hook may do with a prompt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct UserPromptSubmittedReply {
    /// What the model reads in place of the prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub modified_prompt: Option<String>,
    /// Text that the model reads beside the prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub additional_context: Option<String>,
    /// The turn runs, and no event shows its answer.
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_false")]
    pub suppress_output: bool,
    /// Whether the prompt is blocked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<PromptDecision>,
    /// Why it is blocked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Fields that this version does not know. They go to the runtime as they are.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
    #[doc(hidden)]
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

impl UserPromptSubmittedReply {
    /// A reply that changes nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stops the prompt before any model call.
    pub fn block(reason: impl Into<String>) -> Self {
        Self {
            decision: Some(PromptDecision::Block),
            reason: Some(reason.into()),
            ..Self::default()
        }
    }

    /// Has the model read `prompt` in place of the original.
    pub fn prompt(mut self, prompt: impl Into<String>) -> Self {
        self.modified_prompt = Some(prompt.into());
        self
    }

    /// Adds text that the model reads beside the prompt.
    pub fn context(mut self, text: impl Into<String>) -> Self {
        join(&mut self.additional_context, Some(text.into()));
        self
    }

    /// Keeps this turn's answer out of the events.
    pub fn suppress_output(mut self) -> Self {
        self.suppress_output = true;
        self
    }
}

impl Event for UserPromptSubmitted {
    type Reply = UserPromptSubmittedReply;

    const INPUT_REACHES_MODEL: bool = true;

    event_wiring!(UserPromptSubmitted, user_prompt_submitted);

    fn absorb(&mut self, all: &mut Self::Reply, reply: Self::Reply) {
        if let Some(prompt) = reply.modified_prompt {
            self.prompt.clone_from(&prompt);
            all.modified_prompt = Some(prompt);
        }
        if all.decision.is_none() && reply.decision.is_some() {
            all.decision = reply.decision;
            // The runtime ignores a block that has no reason.
            let reason = reply.reason.filter(|reason| !reason.trim().is_empty());
            all.reason = reason.or_else(|| Some("A hook blocked this prompt.".to_owned()));
        }
        join(&mut all.additional_context, reply.additional_context);
        all.suppress_output |= reply.suppress_output;
        all.extra.extend(reply.extra);
        all.findings.extend(reply.findings);
    }

    fn fall_back(&self, reply: &mut Self::Reply, fallbacks: &dyn Fallbacks) {
        fallbacks.user_prompt_submitted(self, reply);
    }

    fn refusal(why: String) -> Self::Reply {
        Self::Reply::block(why)
    }

    fn session_step(&self, _: &Self::Reply) -> Option<SessionStep> {
        (!self.origin.is_subagent()).then_some(SessionStep::TurnEnded)
    }

    fn mask(&mut self, all: &mut Self::Reply, redactor: &dyn Redact) -> usize {
        let secrets = redactor.redact_in_place(&mut self.prompt);
        if secrets > 0 {
            all.modified_prompt = Some(self.prompt.clone());
            explain_markers(&mut all.additional_context, redactor);
        }
        mask_text(&mut all.reason, redactor);
        secrets + mask_text(&mut all.additional_context, redactor)
    }

    fn findings(reply: &mut Self::Reply) -> Vec<Finding> {
        std::mem::take(&mut reply.findings)
    }

    fn count(&self, _: &Self::Reply, metrics: &mut Metrics) {
        metrics.prompts += u64::from(!self.origin.is_subagent());
    }
}
