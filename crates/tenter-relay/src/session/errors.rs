//! Makes a reply to `errorOccurred` take effect. The runtime ignores all of it.

use serde_json::Value;
use tenter_hooks::{ErrorContext, ErrorHandling, ErrorOccurredReply, HookError, HookKind};

use super::hook_call::{HookCall, output};
use super::shared::Shared;
use crate::filter::{ErrorVisibility, Visibility};
use crate::interface::HookInput;

/// The runtime raises only this hook for a failed tool. The relay raises `errorOccurred` from it.
pub(super) const TOOL_FAILURE: &str = "postToolUseFailure";

/// The input for the chain. The session must have caught up: only an event has the HTTP status.
pub(super) fn input(call: &HookCall, shared: &mut Shared) -> (HookInput, Option<HookError>) {
    let (mut input, unreadable) = call.read(HookKind::ErrorOccurred);
    if let HookInput::ErrorOccurred(error) = &mut input {
        if call.hook() == TOOL_FAILURE {
            (error.error_context, error.recoverable) = (ErrorContext::ToolExecution, true);
        } else {
            error.status_code = error.status_code.or(shared.statuses.remove(call.agent()));
        }
    }
    (input, unreadable)
}

/// Applies the reply to a failed model call, and returns the output for the runtime.
pub(super) fn apply_to_model_call(
    call: &HookCall,
    reply: &ErrorOccurredReply,
    shared: &mut Shared,
) -> Value {
    let is_retried = call.agent().is_empty() && shared.turns.set_error_reply(reply);
    let visibility = match (hides_text(reply), is_retried) {
        (true, _) => ErrorVisibility::Hidden,
        (false, true) => ErrorVisibility::Retried,
        (false, false) => ErrorVisibility::Shown,
    };
    shared.filter.set_error_visibility(call.agent(), visibility);
    notify(reply, shared);
    // A runtime that learns to act on the other fields must not do it again.
    output(&reply.extra)
}

/// Applies the reply to a failed tool. Returns `output`, which is the chain's reply to
/// [`TOOL_FAILURE`], with advice for the model.
pub(super) fn apply_to_tool(
    call: &HookCall,
    reply: &ErrorOccurredReply,
    mut output: Value,
    shared: &mut Shared,
) -> Value {
    if hides_text(reply) {
        shared.filter.calls.restrict(&call.tool_call(), Visibility::Hidden);
    }
    notify(reply, shared);
    let advice = match reply.error_handling {
        Some(ErrorHandling::Retry) => {
            Some("This failure may be temporary: you may try the tool again.")
        }
        Some(ErrorHandling::Skip) => Some("Do not try this tool call again. Go on without it."),
        _ => None,
    };
    let contexts =
        [output["additionalContext"].as_str(), reply.additional_context.as_deref(), advice];
    let contexts = Vec::from_iter(contexts.into_iter().flatten());
    if !contexts.is_empty() {
        output["additionalContext"] = contexts.join("\n\n").into();
    }
    shared.mask(&mut output);
    shared.keep_tool_context(call.agent(), output["additionalContext"].as_str());
    output
}

fn notify(reply: &ErrorOccurredReply, shared: &mut Shared) {
    if let Some(notice) = &reply.user_notification
        && shared.turns.is_new_notice(notice)
    {
        shared.warn("hook_notification", notice);
    }
}

fn hides_text(reply: &ErrorOccurredReply) -> bool {
    reply.suppress_output || reply.error_handling == Some(ErrorHandling::Skip)
}
