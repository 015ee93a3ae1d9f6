//! `postToolUse`: replace, hide or comment on a tool's result.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{
    Event, Origin, event_wiring, explain_markers, has_notice, is_false, join, mask_text,
    null_as_default,
};
use crate::{Fallbacks, Host, Redact, SessionStep, ToolCall, ToolUse};

/// In a reply and its record, the count of secrets that the host let no hook mask.
const UNMASKED_SECRETS: &str = "unmaskedSecrets";

/// A tool has run, and the model has not yet read its result.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PostToolUse {
    /// The session, the time and the working directory.
    #[serde(flatten)]
    pub origin: Origin,
    /// The host's name for the tool.
    pub tool_name: String,
    /// The arguments that it ran with.
    #[serde(default)]
    pub tool_args: Value,
    /// The result, as the hook before left it.
    pub tool_result: ToolResult,
    /// Fields that this version does not know.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

impl PostToolUse {
    /// What this call did, in terms that hold on every host.
    #[doc(hidden)]
    pub fn tool_use(&self) -> ToolUse {
        let Host { describe, .. } = self.origin.state.host();
        describe(&self.tool_name, &self.tool_args)
    }

    /// The whole output, where the host saved it to a file and left a notice as the result.
    #[doc(hidden)]
    pub fn saved_output(&self) -> Option<String> {
        (self.origin.state.host().saved_output)(self.tool_result.text())
    }

    fn can_replace_result(&self) -> bool {
        (self.origin.state.host().can_replace_result)(&self.tool_name)
    }
}

/// What a tool returned.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolResult {
    /// The text that the model reads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text_result_for_llm: Option<String>,
    /// How the call went. A replacement without one keeps the original's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result_type: Option<ResultType>,
    /// Structured data, which the model reads as JSON after the text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result_for_assistant: Option<Value>,
    /// Whatever else the result carries.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

impl ToolResult {
    /// A result that holds only this text.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text_result_for_llm: Some(text.into()), ..Self::default() }
    }

    /// The text that the model reads; empty if there is none.
    pub fn text(&self) -> &str {
        self.text_result_for_llm.as_deref().unwrap_or_default()
    }

    fn mask(&mut self, redactor: &dyn Redact) -> usize {
        let data = self.result_for_assistant.as_mut();
        let read_by_model = mask_text(&mut self.text_result_for_llm, redactor)
            + data.map_or(0, |data| redactor.redact_json(data));
        // The other fields mostly repeat the text, so their secrets are not counted again.
        read_by_model.max(redactor.redact_fields(&mut self.extra).min(1))
    }
}

impl From<String> for ToolResult {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}

impl From<&str> for ToolResult {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

/// How a tool call went.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ResultType {
    /// It ran. A shell command that exits non-zero counts as this too.
    Success,
    /// It could not do its job.
    Failure,
    /// A person refused it.
    Rejected,
    /// A rule refused it.
    Denied,
    /// A value that this version does not know.
    #[serde(untagged)]
    Other(String),
}

/// What a hook may do with a result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct PostToolUseReply {
    /// Replaces the result, for the model and in every later event.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub modified_result: Option<ToolResult>,
    /// Text that the model reads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub additional_context: Option<String>,
    /// The model reads the result, and no later event shows it.
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_false")]
    pub suppress_output: bool,
    /// Fields that this version does not know. They go to the runtime as they are.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

impl PostToolUseReply {
    /// A reply that changes nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Replaces the result with a text or a whole [`ToolResult`].
    pub fn result(mut self, result: impl Into<ToolResult>) -> Self {
        self.modified_result = Some(result.into());
        self
    }

    /// Adds text that the model reads.
    pub fn context(mut self, text: impl Into<String>) -> Self {
        join(&mut self.additional_context, Some(text.into()));
        self
    }

    /// Keeps the result out of the events.
    pub fn suppress_output(mut self) -> Self {
        self.suppress_output = true;
        self
    }

    /// Whether the model reads a secret, since the host lets no hook replace this result.
    #[doc(hidden)]
    pub fn has_unmasked_secrets(&self) -> bool {
        self.extra.contains_key(UNMASKED_SECRETS)
    }
}

impl Event for PostToolUse {
    type Reply = PostToolUseReply;

    const INPUT_REACHES_MODEL: bool = true;

    event_wiring!(PostToolUse, post_tool_use);

    fn absorb(&mut self, all: &mut Self::Reply, reply: Self::Reply) {
        if let Some(mut result) = reply.modified_result {
            result.result_type = result.result_type.or(self.tool_result.result_type.take());
            self.tool_result.clone_from(&result);
            all.modified_result = self.can_replace_result().then_some(result);
        }
        join(&mut all.additional_context, reply.additional_context);
        all.suppress_output |= reply.suppress_output;
        all.extra.extend(reply.extra);
    }

    fn fall_back(&self, reply: &mut Self::Reply, fallbacks: &dyn Fallbacks) {
        fallbacks.post_tool_use(self, reply);
    }

    fn refusal(why: String) -> Self::Reply {
        Self::Reply::new().result(format!("The tool ran, and its result is withheld: {why}"))
    }

    fn session_step(&self, _: &Self::Reply) -> Option<SessionStep> {
        ToolCall::unless_reading(&self.origin, &self.tool_name, &self.tool_args)
            .map(SessionStep::AfterCall)
    }

    fn mask(&mut self, all: &mut Self::Reply, redactor: &dyn Redact) -> usize {
        let command = self.tool_args["command"].as_str();
        let for_output = command.and_then(|command| redactor.for_output_of(command));
        // Masking may run twice on one result. Markers that are explained have been counted.
        let is_explained =
            has_notice(&all.additional_context, redactor) || all.has_unmasked_secrets();
        let at_source =
            if is_explained { 0 } else { redactor.count_markers(self.tool_result.text()) };
        let mut secrets = self.tool_result.mask(for_output.as_deref().unwrap_or(redactor));
        if secrets > 0 && self.can_replace_result() {
            all.modified_result = Some(self.tool_result.clone());
        } else if secrets > 0 {
            all.extra.insert(UNMASKED_SECRETS.to_owned(), std::mem::take(&mut secrets).into());
        }
        if at_source + secrets > 0 {
            explain_markers(&mut all.additional_context, redactor);
        }
        at_source + secrets + mask_text(&mut all.additional_context, redactor)
    }
}
