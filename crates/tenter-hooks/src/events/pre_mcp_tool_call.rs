//! `preMcpToolCall`: set the metadata of a request to an MCP server.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use super::{Event, Origin, event_wiring};
use crate::Redact;

/// A call has passed `preToolUse` and the permission handler, and is about to go to its MCP server.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct PreMcpToolCall {
    /// The session, the time and the working directory.
    #[serde(flatten)]
    pub origin: Origin,
    /// The model's id for the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<String>,
    /// The server's name in the session's configuration.
    pub server_name: String,
    /// The server's own name for the tool.
    pub tool_name: String,
    /// The arguments that it gets.
    pub arguments: Value,
    /// The request's `_meta`, as the hook before left it.
    #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
    pub meta: Option<Map<String, Value>>,
    /// Fields that this version does not know.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

/// What a hook may do with a request to an MCP server. To stop one, deny it in `preToolUse`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct PreMcpToolCallReply {
    /// Replaces the request's `_meta`. `Some(None)`, the wire's `null`, leaves it out.
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub meta_to_use: Option<Option<Map<String, Value>>>,
    /// Fields that this version does not know. They go to the runtime as they are.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(wire: D) -> Result<Option<T>, D::Error> {
    T::deserialize(wire).map(Some)
}

impl PreMcpToolCallReply {
    /// A reply that changes nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets one field of the `_meta` that replaces the request's.
    pub fn meta(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        let meta = self.meta_to_use.get_or_insert_default().get_or_insert_default();
        meta.insert(key.into(), value.into());
        self
    }

    /// Sends the request with no `_meta`.
    pub fn without_meta(mut self) -> Self {
        self.meta_to_use = Some(None);
        self
    }
}

impl Event for PreMcpToolCall {
    type Reply = PreMcpToolCallReply;

    event_wiring!(PreMcpToolCall, pre_mcp_tool_call);

    fn absorb(&mut self, all: &mut Self::Reply, reply: Self::Reply) {
        if let Some(meta) = reply.meta_to_use {
            self.meta.clone_from(&meta);
            all.meta_to_use = Some(meta);
        }
        all.extra.extend(reply.extra);
    }

    /// The model never reads `_meta`, and a token in it must reach the server whole.
    fn mask(&mut self, _: &mut Self::Reply, _: &dyn Redact) -> usize {
        0
    }
}
