//! Narrows the routes by which output reaches Copilot's model past `postToolUse`.

use std::io::{self, Write};
use std::path::Path;
use std::{env, fs};

use serde_json::{Value, json};
use tenter_hooks::{PostToolUse, PreToolUse, Redact, SessionPolicy};

use crate::adapter::Payload;
use crate::{HostEvent, MAX_PAYLOAD_BYTES};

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

/// Masks the file, readable by every user, in which Copilot has saved a long output.
pub(crate) fn mask_saved_output(
    event: HostEvent,
    call: &PostToolUse,
    policy: &SessionPolicy,
) -> io::Result<()> {
    let redactor = redactor(policy).filter(|_| event.adapter.host.name == super::HOST.name);
    let Some((redactor, file)) = redactor.zip(saved_output(call.tool_result.text())) else {
        return Ok(());
    };
    if fs::metadata(file)?.len() > MAX_PAYLOAD_BYTES as u64 {
        return Err(io::Error::other("it is too large"));
    }
    let mut text = String::from_utf8_lossy(&fs::read(file)?).into_owned();
    if redactor.redact_in_place(&mut text) > 0 {
        // Replacing the name, and not the content, writes through no link.
        let mut masked = tempfile::NamedTempFile::new()?;
        masked.write_all(text.as_bytes())?;
        masked.persist(file)?;
    }
    Ok(())
}

/// Any command can print this notice, so only a file that looks like Copilot's own counts.
fn saved_output(result: &str) -> Option<&Path> {
    let notice = result.lines().next()?.strip_prefix("Output too large")?;
    let file = Path::new(notice.split_once("Saved to: ")?.1.trim());
    let is_copilots = file.parent()? == env::temp_dir()
        && file.file_name()?.to_str()?.contains("copilot-tool-output")
        && file.symlink_metadata().ok()?.is_file();
    is_copilots.then_some(file)
}

fn redactor(policy: &SessionPolicy) -> Option<&dyn Redact> {
    policy.redactor.as_deref().filter(|_| policy.file_hook_remedies)
}
