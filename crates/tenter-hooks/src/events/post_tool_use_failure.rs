//! `postToolUseFailure`: comment on a tool that failed.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Event, Origin, error_as_text, event_wiring, join, mask_text};
use crate::Redact;

/// A tool could not do its job. A shell command that exits non-zero is a result, and no failure.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct PostToolUseFailure {
    /// The session, the time and the working directory.
    #[serde(flatten)]
    pub origin: Origin,
    /// The host's name for the tool.
    pub tool_name: String,
    /// The arguments that it ran with.
    pub tool_args: Value,
    /// What went wrong. No reply can replace it.
    #[serde(deserialize_with = "error_as_text")]
    pub error: String,
    /// Fields that this version does not know.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

/// What a hook may do after a tool has failed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct PostToolUseFailureReply {
    /// Text that the model reads beside the error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub additional_context: Option<String>,
    /// Fields that this version does not know. They go to the runtime as they are.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

impl PostToolUseFailureReply {
    /// A reply that adds nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds text that the model reads beside the error.
    pub fn context(mut self, text: impl Into<String>) -> Self {
        join(&mut self.additional_context, Some(text.into()));
        self
    }
}

impl Event for PostToolUseFailure {
    type Reply = PostToolUseFailureReply;

    event_wiring!(PostToolUseFailure, post_tool_use_failure);

    fn absorb(&mut self, all: &mut Self::Reply, reply: Self::Reply) {
        join(&mut all.additional_context, reply.additional_context);
        all.extra.extend(reply.extra);
    }

    fn mask(&mut self, all: &mut Self::Reply, redactor: &dyn Redact) -> usize {
        mask_text(&mut all.additional_context, redactor)
    }
}
