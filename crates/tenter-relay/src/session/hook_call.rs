//! One `hooks.invoke` request of the runtime, and the form of its answer.
//!
//! The runtime goes on as if nobody objected when a hook answers with an error, so none ever does.

use serde::Serialize;
use serde_json::{Value, json};
use tenter_hooks::{HookError, HookInput, HookKind, HookReply};
use tenter_wire::{Fidelity, Message, Parsed, text};

use super::results::replace_copies;
use crate::filter::CallKey;
use crate::interface::{Address, ConnectionId, Effect};

pub(crate) struct HookCall {
    pub(super) connection: ConnectionId,
    pub(super) request: Message,
    pub(super) params: Value,
    /// Why part of the input is missing.
    unreadable: Option<String>,
}

impl HookCall {
    pub(crate) fn new(connection: ConnectionId, request: Message) -> Self {
        let Parsed { value: params, fidelity } = request.parse("params");
        let unreadable = match fidelity {
            Fidelity::Pruned(cause) => Some(cause),
            Fidelity::Exact | Fidelity::Repaired => None,
        };
        Self { connection, request, params, unreadable }
    }

    pub(crate) fn session_id(&self) -> &str {
        text(&self.params["sessionId"])
    }

    /// Answers as if the hook had failed, for a session of which nothing is known.
    pub(crate) fn refusal(&self, why: &str) -> Effect {
        let Some(kind) = self.kind() else { return self.answer(Value::Null) };
        let mut reply = HookReply::refusal(kind, why.to_owned());
        if let HookReply::PostToolUse(reply) = &mut reply
            && let Some(result) = &mut reply.modified_result
        {
            replace_copies(result, &self.input()["toolResult"]);
        }
        self.answer(output(&reply))
    }

    pub(super) fn answer(&self, output: Value) -> Effect {
        let message = self.request.reply(&Value::from_iter([("output", output)]));
        Effect::Send { to: Address::Runtime(self.connection), message }
    }

    pub(super) fn hook(&self) -> &str {
        text(&self.params["hookType"])
    }

    /// `None` for a hook that tenter has no type for.
    pub(super) fn kind(&self) -> Option<HookKind> {
        HookKind::named(self.hook())
    }

    pub(super) fn input(&self) -> &Value {
        &self.params["input"]
    }

    /// The subagent's id, or `""` for the root agent.
    pub(super) fn agent(&self) -> &str {
        text(&self.input()["agentId"])
    }

    pub(super) fn tool_call(&self) -> CallKey {
        CallKey::of_hook(self.input())
    }

    /// The input as the chain takes it, with the reason if it cannot be read.
    pub(super) fn read(&self, kind: HookKind) -> (HookInput, Option<HookError>) {
        let read = HookInput::read(kind, self.input());
        let cause = self.unreadable.clone().or(read.as_ref().err().map(ToString::to_string));
        let error = cause.map(|cause| HookError::new(format!("its input cannot be read: {cause}")));
        (read.unwrap_or_else(|_| HookInput::blank(kind)), error)
    }
}

/// A reply as the runtime takes it.
pub(super) fn output(reply: &impl Serialize) -> Value {
    let output = json!(reply);
    if output.as_object().is_some_and(|fields| fields.is_empty()) { Value::Null } else { output }
}
