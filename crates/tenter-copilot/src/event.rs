//! One event of a session.

use serde_json::Value;
use tenter_wire::text;

/// Something that happened in a session, as the runtime reports it.
///
/// The kinds and their data are those of the Copilot SDK's session events.
#[derive(Clone, Debug, PartialEq)]
pub struct SessionEvent {
    json: Value,
}

impl SessionEvent {
    /// The event's `type`, such as `assistant.message` or `tool.execution_complete`.
    pub fn kind(&self) -> &str {
        text(&self.json["type"])
    }

    /// The event's `data`.
    pub fn data(&self) -> &Value {
        &self.json["data"]
    }

    /// The subagent that it concerns. `None` for the root agent.
    pub fn agent_id(&self) -> Option<&str> {
        self.json["agentId"].as_str()
    }

    /// The whole event.
    pub fn json(&self) -> &Value {
        &self.json
    }

    pub(crate) fn new(json: Value) -> Self {
        Self { json }
    }

    pub(crate) fn is_root(&self) -> bool {
        self.agent_id().is_none_or(str::is_empty)
    }

    /// A text field of the data; empty if there is none.
    pub(crate) fn field(&self, name: &str) -> &str {
        text(&self.data()[name])
    }
}
