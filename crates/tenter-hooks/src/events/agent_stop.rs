//! `agentStop`: let an agent end its turn, or send it back to work.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Event, Origin, event_wiring, explain_markers, join, mask_text};
use crate::Redact;

/// An agent, the root one or a subagent, has given its answer and is about to end its turn.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct AgentStop {
    /// The session, the time and the working directory.
    #[serde(flatten)]
    pub origin: Origin,
    /// Why it stops, such as `end_turn`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_reason: Option<String>,
    /// The host's own record of the session, which is not masked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transcript_path: Option<PathBuf>,
    /// Whether a hook has already sent the agent back since the last prompt, if the host says.
    #[serde(rename = "stop_hook_active", skip_serializing_if = "Option::is_none")]
    pub stop_hook_active: Option<bool>,
    /// Fields that this version does not know.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

/// What a hook decided about the end of a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StopDecision {
    /// The same as no decision.
    Allow,
    /// The agent goes on, with the reason as its prompt.
    Block,
}

/// What a hook may do as an agent stops.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct AgentStopReply {
    /// Whether the agent is sent back. One block among several hooks is enough.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<StopDecision>,
    /// What the agent is told.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Fields that this version does not know. They go to the runtime as they are.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

impl AgentStopReply {
    /// A reply that lets the agent stop.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sends the root agent back, with `reason` as its prompt. A subagent cannot be sent back.
    pub fn block(reason: impl Into<String>) -> Self {
        Self { decision: Some(StopDecision::Block), reason: Some(reason.into()), ..Self::default() }
    }

    /// Whether the agent is sent back.
    pub fn is_blocked(&self) -> bool {
        self.decision == Some(StopDecision::Block)
    }
}

impl Event for AgentStop {
    type Reply = AgentStopReply;

    event_wiring!(AgentStop, agent_stop);

    fn absorb(&mut self, all: &mut Self::Reply, reply: Self::Reply) {
        // The runtime ignores a subagent's block, so the log must not show one.
        if reply.is_blocked() && !self.origin.is_subagent() {
            all.decision = reply.decision;
            // Hosts ignore a block that has no reason.
            let reason = reply.reason.filter(|reason| !reason.trim().is_empty());
            join(&mut all.reason, reason.or_else(|| Some("A hook asks you to go on.".to_owned())));
        }
        all.extra.extend(reply.extra);
    }

    /// Only a stop that is known to be the first is refused, or a broken hook would never let go.
    fn after_failure(&self, why: String) -> Self::Reply {
        if self.stop_hook_active != Some(false) {
            return Self::Reply::new();
        }
        Self::Reply::block(format!("Your work could not be checked: {why}\n\nTell the user."))
    }

    fn mask(&mut self, all: &mut Self::Reply, redactor: &dyn Redact) -> usize {
        let secrets = mask_text(&mut all.reason, redactor);
        if secrets > 0 {
            explain_markers(&mut all.reason, redactor);
        }
        secrets
    }
}
