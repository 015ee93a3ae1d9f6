//! Keeps the secrets in a failed call from the model. A command that exits non-zero is one.
//!
//! Only `PostToolBatch` can change a failure, and only that of a batch's last call. A secret in an
//! earlier one stays in the session's history, so the session is noted and its prompts are blocked,
//! beginning with the empty one that carries the batch to the model. With `-p`, each of the root
//! agent's calls is a batch of its own.

use std::path::PathBuf;
use std::{fs, io};

use serde_json::Value;
use tenter_home::Home;
use tenter_hooks::Redact;

use super::stop;
use crate::adapter::Payload;

/// The reply to `PostToolBatch`.
pub(super) fn mask(payload: Payload, redactor: &dyn Redact) -> Option<Value> {
    let (last, earlier) = payload.get("tool_calls")?.as_array()?.split_last()?;
    let mut reply = masked_failure(last, redactor).map(|text| stop(&text));
    // A subagent's results are followed by no prompt.
    if !payload.contains_key("agentId")
        && earlier.iter().any(|call| masked_failure(call, redactor).is_some())
        && let Err(error) = note(payload.get("sessionId")?.as_str()?)
    {
        reply.get_or_insert_default()["systemMessage"] =
            format!("tenter: a failed call sends a secret to the model: {error}").into();
    }
    reply
}

pub(super) fn reason_to_block(session: &str) -> Option<&'static str> {
    note_file(session).ok()?.exists().then_some(
        "A call that failed beside others printed a secret, and Qwen Code lets no hook mask it. \
         It has not reached the model. Start a new session with /clear.",
    )
}

/// What the model should read of a call, if the call failed and gave it a secret.
fn masked_failure(call: &Value, redactor: &dyn Redact) -> Option<String> {
    let parts = call["tool_response"]["response_parts"].as_array();
    let parts = parts.filter(|_| call["status"] != "success")?.iter();
    let fields = parts.filter_map(|part| part["functionResponse"]["response"].as_object());
    let texts: Vec<_> = fields.flat_map(Payload::values).filter_map(Value::as_str).collect();
    let text = texts.join("\n");

    let command = call["tool_input"]["command"].as_str();
    // The model wrote the command, so a secret there is none to it.
    let echo = command.and_then(|command| text.strip_prefix(&format!("Command: {command}\n")));
    let for_output = command.and_then(|command| redactor.for_output_of(command));
    let masked = for_output.as_deref().unwrap_or(redactor).redact(echo.unwrap_or(&text));
    (masked.secrets > 0).then(|| format!("{}\n\n{}", masked.text, redactor.notice()))
}

fn note(session: &str) -> io::Result<()> {
    let file = note_file(session)?;
    tenter_home::create_private(file.parent().unwrap_or(&file))?;
    fs::write(file, "")
}

/// It is never removed, since a session can be resumed at any time.
fn note_file(session: &str) -> io::Result<PathBuf> {
    let folder = Home::discover().map_err(io::Error::other)?.data().join("blocked-sessions-v1");
    Ok(folder.join(blake3::hash(session.as_bytes()).to_hex().as_str()))
}
