//! The payloads and replies that Claude Code began and that the other hosts share.

use serde_json::{Value, json};
use tenter_hooks::{
    AgentStopReply, PostToolUseReply, PreToolUseReply, SessionStartReply, UserPromptSubmittedReply,
};

use crate::adapter::Payload;

const KEYS: [(&str, &str); 8] = [
    ("session_id", "sessionId"),
    ("agent_id", "agentId"),
    ("agent_type", "agentType"),
    ("parent_agent_id", "parentAgentId"),
    ("initial_prompt", "initialPrompt"),
    ("tool_name", "toolName"),
    ("tool_input", "toolArgs"),
    ("last_assistant_message", "finalMessage"),
];

/// Gives the fields that the hooks know their names in the contract.
pub(crate) fn rename_keys(payload: &mut Payload) {
    for (theirs, ours) in KEYS {
        if let Some(value) = payload.remove(theirs) {
            payload.insert(ours.to_owned(), value);
        }
    }
    payload.remove("hook_event_name");
    if let Some(reason) = payload.get_mut("reason")
        && matches!(reason.as_str(), Some("exit" | "prompt_input_exit"))
    {
        *reason = "user_exit".into();
    }
}

/// A successful result that holds this text.
pub(crate) fn tool_result(text: Option<String>) -> Value {
    let mut result = json!({"resultType": "success"});
    result["textResultForLlm"] = text.into();
    result
}

/// Makes the host's result under `key` the contract's.
pub(crate) fn take_response(payload: &mut Payload, key: &str) {
    if let Some(response) = payload.remove(key) {
        payload.insert("toolResult".to_owned(), tool_result(Some(text_of(response))));
    }
}

/// All that a model reads of a result made of parts. Images and the like have no text.
pub(crate) fn text_of(result: Value) -> String {
    let parts = match result {
        Value::String(text) => return text,
        Value::Null => Vec::new(),
        Value::Array(parts) => parts,
        Value::Object(mut part) if part.keys().any(|key| is_of_a_part(key)) => {
            let data = part.remove("structuredContent").filter(|data| !data.is_null());
            let inner = ["text", "content", "resource"].map(|key| part.remove(key));
            inner.into_iter().flatten().chain(data.map(|data| data.to_string().into())).collect()
        }
        other => return other.to_string(),
    };
    let texts: Vec<_> = parts.into_iter().map(text_of).filter(|text| !text.is_empty()).collect();
    texts.join("\n")
}

fn is_of_a_part(key: &str) -> bool {
    matches!(key, "text" | "content" | "resource" | "mimeType" | "inlineData" | "image_url")
}

/// Denies a call, blocks a prompt or stands in for a result. Codex ignores it without a reason.
pub(crate) fn block(reason: Option<String>) -> Value {
    let reason = reason.filter(|reason| !reason.trim().is_empty());
    json!({"decision": "block", "reason": reason.unwrap_or_else(|| "Stopped by tenter.".into())})
}

/// Those of the fields that have a value.
pub(crate) fn present<const N: usize>(fields: [(&str, Value); N]) -> Payload {
    let fields = fields.into_iter().filter(|(_, value)| !value.is_null());
    fields.map(|(key, value)| (key.to_owned(), value)).collect()
}

/// A reply with those of the event's own fields that have a value. With none it is empty.
pub(crate) fn specific<const N: usize>(event: &str, fields: [(&str, Value); N]) -> Value {
    let mut output = present(fields);
    if output.is_empty() {
        return json!({});
    }
    output.insert("hookEventName".to_owned(), event.into());
    Value::from_iter([("hookSpecificOutput", output)])
}

pub(crate) fn context(event: &str, text: Option<String>) -> Value {
    specific(event, [("additionalContext", text.into())])
}

pub(crate) fn session_start(event: &str, reply: SessionStartReply) -> Value {
    context(event, reply.additional_context)
}

/// None of these hosts can change a prompt, and one that had to be changed must not go out.
pub(crate) fn prompt(event: &str, reply: UserPromptSubmittedReply) -> Value {
    if reply.decision.is_some() || reply.modified_prompt.is_some() {
        return block(reply.reason);
    }
    context(event, reply.additional_context)
}

pub(crate) fn stop(reply: AgentStopReply) -> Value {
    if reply.is_blocked() { block(reply.reason) } else { json!({}) }
}

pub(crate) fn before_tool(event: &str, reply: PreToolUseReply) -> Value {
    specific(
        event,
        [
            ("permissionDecision", json!(reply.permission_decision)),
            ("permissionDecisionReason", reply.permission_decision_reason.into()),
            ("updatedInput", reply.modified_args.into()),
            ("additionalContext", reply.additional_context.into()),
        ],
    )
}

/// For a host on which the reason for a block is the only way to replace a result.
pub(crate) fn result_as_block(event: &str, reply: PostToolUseReply) -> Value {
    let Some(result) = reply.modified_result else {
        return context(event, reply.additional_context);
    };
    let texts = [result.text_result_for_llm, reply.additional_context];
    block(Some(texts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")))
}
