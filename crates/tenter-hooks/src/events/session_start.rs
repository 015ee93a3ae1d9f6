//! `sessionStart`: context and configuration before the first model call.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Event, Origin, event_wiring, join, mask_text, null_as_default};
use crate::Redact;

/// A session got its first prompt since it was created or resumed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct SessionStart {
    /// The session, the time and the working directory.
    #[serde(flatten)]
    pub origin: Origin,
    /// How the session came to be.
    pub source: StartSource,
    /// The prompt that started it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub initial_prompt: Option<String>,
    /// Fields that this version does not know.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

/// How a session came to be.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StartSource {
    /// The host opened it as it started.
    Startup,
    /// It continues an earlier session.
    Resume,
    /// It was newly created.
    #[default]
    New,
    /// A value that this version does not know.
    #[serde(untagged)]
    Other(String),
}

/// What a hook may do as a session starts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct SessionStartReply {
    /// Text that the model reads from its first call on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub additional_context: Option<String>,
    /// Session options to override before the first model call.
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "Map::is_empty")]
    pub modified_config: Map<String, Value>,
    /// Fields that this version does not know. They go to the runtime as they are.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

impl SessionStartReply {
    /// A reply that changes nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds text that the model reads from its first call on.
    pub fn context(mut self, text: impl Into<String>) -> Self {
        join(&mut self.additional_context, Some(text.into()));
        self
    }

    /// Overrides one session option, by its name on the wire (`model`, `excludedTools`).
    pub fn config(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.modified_config.insert(key.into(), value.into());
        self
    }
}

impl Event for SessionStart {
    type Reply = SessionStartReply;

    event_wiring!(SessionStart, session_start);

    fn absorb(&mut self, all: &mut Self::Reply, reply: Self::Reply) {
        join(&mut all.additional_context, reply.additional_context);
        all.modified_config.extend(reply.modified_config);
        all.extra.extend(reply.extra);
    }

    fn mask(&mut self, all: &mut Self::Reply, redactor: &dyn Redact) -> usize {
        mask_text(&mut all.additional_context, redactor)
    }
}
