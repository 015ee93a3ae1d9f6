//! Has the model pipe a command through `tenter mask`, where tenter can neither reach the shell nor
//! change the command.

use std::io;
use std::path::Path;

use tenter_hooks::{Decision, Finding, PreToolUse, PreToolUseReply};

const OPENING: &str = "set -o pipefail; (";

/// Denies the call with the command to use, unless that is its command.
pub(super) fn require(call: &PreToolUse, program: &Path) -> io::Result<PreToolUseReply> {
    let closing = format!(") 2>&1 | {} mask", super::quote(program)?);
    let command = call.tool_args["command"].as_str().unwrap_or_default().trim();
    if command.starts_with(OPENING) && command.ends_with(&closing) {
        return Ok(PreToolUseReply::new());
    }
    // A comment or a here-document would swallow the closing bracket.
    let line_end = if command.contains(['#', '\n']) { "\n" } else { " " };
    let mut reply = PreToolUseReply::deny(format!(
        "The output of this command would reach the model unmasked. Make the same call with this \
         command:\n{OPENING} {command}{line_end}{closing}"
    ));
    reply.findings.push(Finding::new("unmasked-output", "[masking]", Decision::Deny));
    Ok(reply)
}
