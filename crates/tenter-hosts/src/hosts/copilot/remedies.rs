//! Narrows the routes by which output reaches Copilot's model past `postToolUse`.

use std::io;

use serde_json::{Value, json};
use tenter_hooks::{PostToolUse, PreToolUse, Redact, SessionPolicy};

use crate::adapter::Payload;
use crate::{HostEvent, SavedOutput};

/// A command that outlasts its wait goes on in the background.
const WAIT_SECONDS: u64 = 600;

/// No hook sees the output of a command that ends in the background.
pub(super) fn in_the_foreground(call: &PreToolUse) -> Option<Value> {
    let is_shell = matches!(call.tool_name.as_str(), "bash" | "powershell");
    let mut args = call.tool_args.as_object().filter(|_| is_shell)?.clone();
    let wait = args.get("initial_wait").and_then(Value::as_u64).unwrap_or_default();
    args.insert("mode".to_owned(), "sync".into());
    args.insert("initial_wait".to_owned(), wait.max(WAIT_SECONDS).into());
    args.shift_remove("detach");
    Some(args.into())
}

/// The reply to `subagentStop`, which is the only hook to see a background subagent's answer.
pub(crate) fn masked_answer(payload: &mut Payload, policy: &SessionPolicy) -> Value {
    if let (Some(redactor), Some(Value::String(answer))) =
        (redactor(policy), payload.get_mut("response"))
        && redactor.redact_in_place(answer) > 0
    {
        return json!({"modifiedResponse": format!("{answer}\n\n{}", redactor.notice())});
    }
    json!({})
}

/// Masks the file in which Copilot has saved a long output, and gives the notice a masked preview.
pub(crate) fn mask_saved_output(
    event: HostEvent,
    call: &PostToolUse,
    policy: &SessionPolicy,
) -> io::Result<Option<String>> {
    let redactor = redactor(policy).filter(|_| event.adapter.host.name == super::HOST.name);
    let saved = redactor.zip(SavedOutput::announced_in(call.tool_result.text()));
    saved.map_or(Ok(None), |(redactor, saved)| saved.mask(redactor))
}

fn redactor(policy: &SessionPolicy) -> Option<&dyn Redact> {
    policy.redactor.as_deref().filter(|_| policy.file_hook_remedies)
}
