//! `sessionEnd`: sum up a session.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{
    Event, Origin, event_wiring, is_false, join, mask_text, null_as_default, optional_error,
};
use crate::{Metrics, Redact, SessionStep};

/// A session is over. This comes once for each create or resume.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct SessionEnd {
    /// The session, the time and the working directory.
    #[serde(flatten)]
    pub origin: Origin,
    /// How the last turn went.
    pub reason: EndReason,
    /// The last answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub final_message: Option<String>,
    /// Why the last turn failed.
    #[serde(deserialize_with = "optional_error", skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The session's figures since it was created or resumed, its subagents included.
    #[serde(skip)]
    pub metrics: Metrics,
    /// Fields that this version does not know.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

/// How a session's last turn went.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EndReason {
    /// It finished.
    Complete,
    /// It failed, or the runtime died.
    Error,
    /// It was aborted.
    Abort,
    /// It outran the deadline of `send_and_wait`.
    Timeout,
    /// The session was closed with no finished turn, or during one.
    #[default]
    UserExit,
    /// A value that this version does not know.
    #[serde(untagged)]
    Other(String),
}

/// What a hook may record about a session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct SessionEndReply {
    /// A summary, recorded with the session and shown in its events.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_summary: Option<String>,
    /// What was cleaned up. These describe; they are never run.
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "Vec::is_empty")]
    pub cleanup_actions: Vec<String>,
    /// The summary and the actions are recorded and not shown.
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_false")]
    pub suppress_output: bool,
    /// Fields that this version does not know. They go to the runtime as they are.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

impl SessionEndReply {
    /// A reply that records nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Records a summary with the session.
    pub fn summary(mut self, text: impl Into<String>) -> Self {
        join(&mut self.session_summary, Some(text.into()));
        self
    }

    /// Records that something was cleaned up.
    pub fn cleanup(mut self, action: impl Into<String>) -> Self {
        self.cleanup_actions.push(action.into());
        self
    }

    /// Keeps the summary and the actions out of the events.
    pub fn suppress_output(mut self) -> Self {
        self.suppress_output = true;
        self
    }
}

impl Event for SessionEnd {
    type Reply = SessionEndReply;

    event_wiring!(SessionEnd, session_end);

    fn absorb(&mut self, all: &mut Self::Reply, reply: Self::Reply) {
        join(&mut all.session_summary, reply.session_summary);
        all.cleanup_actions.extend(reply.cleanup_actions);
        all.suppress_output |= reply.suppress_output;
        all.extra.extend(reply.extra);
    }

    fn session_step(&self, _: &Self::Reply) -> Option<SessionStep> {
        Some(SessionStep::TurnEnded)
    }

    fn mask(&mut self, all: &mut Self::Reply, redactor: &dyn Redact) -> usize {
        let actions = all.cleanup_actions.iter_mut();
        actions.map(|action| redactor.redact_in_place(action)).sum::<usize>()
            + mask_text(&mut all.session_summary, redactor)
    }
}
