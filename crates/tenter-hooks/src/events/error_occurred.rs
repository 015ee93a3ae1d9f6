//! `errorOccurred`: retry, skip or abort after a failed model call or tool.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{
    Event, Origin, error_as_text, event_wiring, is_false, join, mask_text, null_as_default,
};
use crate::{Host, Metrics, Redact, SessionStep, ToolCall, ToolUse};

/// A model call, a tool or the runtime failed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct ErrorOccurred {
    /// The session, the time and the working directory.
    #[serde(flatten)]
    pub origin: Origin,
    /// The wire's string, else the object's `message`, else the object as JSON.
    #[serde(deserialize_with = "error_as_text")]
    pub error: String,
    /// What failed.
    pub error_context: ErrorContext,
    /// The runtime's opinion. It says `true` even for HTTP 401: see `status_code`.
    #[serde(deserialize_with = "null_as_default")]
    pub recoverable: bool,
    /// The HTTP status of a failed model call, where there was one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status_code: Option<u16>,
    /// The tool that failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_name: Option<String>,
    /// The arguments of the tool that failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_args: Option<Value>,
    /// Fields that this version does not know.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

impl ErrorOccurred {
    /// What the failed call was to do, in terms that hold on every host.
    #[doc(hidden)]
    pub fn tool_use(&self) -> Option<ToolUse> {
        let Host { describe, .. } = self.origin.state.host();
        Some(describe(self.tool_name.as_ref()?, self.tool_args.as_ref().unwrap_or(&Value::Null)))
    }
}

/// What failed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorContext {
    /// A call to the model.
    ModelCall,
    /// A tool.
    ToolExecution,
    /// The runtime itself.
    #[default]
    System,
    /// What the user sent.
    UserInput,
    /// A value that this version does not know.
    #[serde(untagged)]
    Other(String),
}

/// What to do about an error. Among several hooks the later variant wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorHandling {
    /// The model is called again. After a tool, it is told that it may try again.
    Retry,
    /// The application sees no error. After a tool, the model is told to go on without it.
    Skip,
    /// The turn ends now.
    Abort,
}

/// What a hook may do about an error.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct ErrorOccurredReply {
    /// Retry, skip or abort.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_handling: Option<ErrorHandling>,
    /// How often a model call is retried in one turn: once if unset. The first hook to say decides.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_count: Option<u32>,
    /// A warning for the user, shown once in a turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_notification: Option<String>,
    /// After a tool: text that the model reads beside the error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub additional_context: Option<String>,
    /// The application learns that the turn failed, without the error's text.
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_false")]
    pub suppress_output: bool,
    /// Fields that this version does not know. They go to the runtime as they are.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

impl ErrorOccurredReply {
    /// A reply that changes nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Calls the model again, at most `times` in this turn, once the runtime has given up.
    pub fn retry(times: u32) -> Self {
        Self { retry_count: Some(times), ..Self::handled(ErrorHandling::Retry) }
    }

    /// Keeps the error from the application. The session stays usable.
    pub fn skip() -> Self {
        Self::handled(ErrorHandling::Skip)
    }

    /// Ends the turn now.
    pub fn abort() -> Self {
        Self::handled(ErrorHandling::Abort)
    }

    /// Shows the user a warning, once in a turn.
    pub fn notify(mut self, text: impl Into<String>) -> Self {
        join(&mut self.user_notification, Some(text.into()));
        self
    }

    /// Keeps the error's text out of the events.
    pub fn suppress_output(mut self) -> Self {
        self.suppress_output = true;
        self
    }

    fn handled(handling: ErrorHandling) -> Self {
        Self { error_handling: Some(handling), ..Self::default() }
    }
}

impl Event for ErrorOccurred {
    type Reply = ErrorOccurredReply;

    event_wiring!(ErrorOccurred, error_occurred);

    fn absorb(&mut self, all: &mut Self::Reply, reply: Self::Reply) {
        all.error_handling = all.error_handling.max(reply.error_handling);
        all.retry_count = all.retry_count.or(reply.retry_count);
        join(&mut all.user_notification, reply.user_notification);
        join(&mut all.additional_context, reply.additional_context);
        all.suppress_output |= reply.suppress_output;
        all.extra.extend(reply.extra);
    }

    fn session_step(&self, _: &Self::Reply) -> Option<SessionStep> {
        let (name, args) = (self.tool_name.as_ref()?, self.tool_args.as_ref()?);
        ToolCall::unless_reading(&self.origin, name, args).map(SessionStep::AfterCall)
    }

    fn mask(&mut self, all: &mut Self::Reply, redactor: &dyn Redact) -> usize {
        mask_text(&mut all.user_notification, redactor)
            + mask_text(&mut all.additional_context, redactor)
    }

    fn count(&self, _: &Self::Reply, metrics: &mut Metrics) {
        metrics.errors += 1;
    }
}
