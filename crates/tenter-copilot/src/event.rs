//! One event of a session.

use serde_json::{Value, json};

/// Something that happened in a session, as the runtime reports it.
///
/// The kinds and their data are those of the Copilot SDK's session events.
#[derive(Clone, Debug, PartialEq)]
pub struct SessionEvent {
    json: Value,
    edited: bool,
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
        Self { json, edited: false }
    }

    /// An event of the relay's own, which is in no history.
    pub(crate) fn transient(kind: &str, data: Value) -> Self {
        let json = json!({
            "type": kind,
            "data": data,
            "id": uuid::Uuid::new_v4().to_string(),
            "timestamp": format!("{:.3}", jiff::Timestamp::now()),
            "parentId": null,
            "ephemeral": true,
        });
        Self { json, edited: true }
    }

    /// A further event of this one's kind and agent, with a copy of its data.
    pub(crate) fn sequel(&self) -> Self {
        let mut sequel = Self::transient(self.kind(), self.data().clone());
        if let Some(agent) = self.agent_id() {
            sequel.json["agentId"] = agent.into();
        }
        sequel
    }

    pub(crate) fn id(&self) -> &str {
        text(&self.json["id"])
    }

    pub(crate) fn timestamp(&self) -> &str {
        text(&self.json["timestamp"])
    }

    /// The subagent's id, or `""` for the root agent.
    pub(crate) fn agent(&self) -> &str {
        self.agent_id().unwrap_or_default()
    }

    pub(crate) fn is_root(&self) -> bool {
        self.agent().is_empty()
    }

    pub(crate) fn is_stored(&self) -> bool {
        self.json["ephemeral"] != true
    }

    /// A text field of the data; empty if there is none.
    pub(crate) fn field(&self, name: &str) -> &str {
        text(&self.data()[name])
    }

    pub(crate) fn set_field(&mut self, name: &str, value: impl Into<Value>) {
        let value = value.into();
        self.edit(|data| {
            let old = data.as_object_mut().and_then(|data| data.insert(name.into(), value.clone()));
            old != Some(value)
        });
    }

    /// Changes the data. `change` says whether it did.
    pub(crate) fn edit(&mut self, change: impl FnOnce(&mut Value) -> bool) {
        self.edited |= self.json.get_mut("data").is_some_and(change);
    }

    /// Whether it differs from what the runtime sent.
    pub(crate) fn is_edited(&self) -> bool {
        self.edited
    }

    pub(crate) fn into_json(self) -> Value {
        self.json
    }
}

/// The text in a JSON value; empty if it is no string.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
