//! One `hooks.invoke` request of the runtime, and the form of its answer.
//!
//! The runtime goes on as if nobody objected when a hook answers with an error, so none ever does.

use serde::Serialize;
use serde_json::{Value, json};
use tenter_hooks::{
    Event, HookError, PostToolUse, PostToolUseReply, PreToolUse, UserPromptSubmitted,
};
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
        let why = why.to_owned();
        self.answer(match self.hook() {
            "userPromptSubmitted" => output(&UserPromptSubmitted::refusal(why)),
            "preToolUse" => output(&PreToolUse::refusal(why)),
            "postToolUse" => {
                let mut reply: PostToolUseReply = PostToolUse::refusal(why);
                reply
                    .modified_result
                    .iter_mut()
                    .for_each(|result| replace_copies(result, &self.input()["toolResult"]));
                output(&reply)
            }
            _ => Value::Null,
        })
    }

    pub(super) fn answer(&self, output: Value) -> Effect {
        let message = self.request.reply(&Value::from_iter([("output", output)]));
        Effect::Send { to: Address::Runtime(self.connection), message }
    }

    pub(super) fn hook(&self) -> &str {
        text(&self.params["hookType"])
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
    pub(super) fn read<E: Event>(&self) -> (E, Option<HookError>) {
        let read = E::deserialize(self.input());
        let cause = self.unreadable.clone().or(read.as_ref().err().map(ToString::to_string));
        let error = cause.map(|cause| HookError::new(format!("its input cannot be read: {cause}")));
        (read.unwrap_or_default(), error)
    }
}

/// A reply as the runtime takes it.
pub(super) fn output(reply: &impl Serialize) -> Value {
    let output = json!(reply);
    if output.as_object().is_some_and(|fields| fields.is_empty()) { Value::Null } else { output }
}
