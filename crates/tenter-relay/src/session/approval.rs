//! Asks for approval of a call whose arguments a hook has changed.
//!
//! Given `ask` with `modifiedArgs`, runtime 1.0.102 drops the new arguments and runs the original
//! ones, which no rule has judged. So the relay makes that permission request itself, in the
//! runtime's own form, and gives the runtime the person's verdict.

use serde_json::json;
use tenter_hooks::{Decision, PreToolUseReply};

use super::hook_call::HookCall;
use super::shared::Shared;

pub(super) struct Approval {
    pub(super) request_id: String,
    call_id: Option<String>,
    reply: PreToolUseReply,
}

impl Approval {
    /// Shows the clients the request.
    pub(super) fn request(call: &HookCall, reply: PreToolUseReply, shared: &mut Shared) -> Self {
        let request_id = shared.out.uuid();
        let call_id = shared.filter.calls.ids(&call.tool_call()).next().map(str::to_owned);
        let request = json!({
            "kind": "hook",
            "toolCallId": call_id,
            "toolName": call.input()["toolName"],
            "toolArgs": reply.modified_args,
            "hookMessage": reply.permission_decision_reason.as_deref().unwrap_or_default(),
            "workingDirectory": call.input()["cwd"],
        });
        let data = json!({"requestId": request_id, "permissionRequest": request, "promptRequest": request});
        shared.announce("permission.requested", data);
        Self { request_id, call_id, reply }
    }

    /// Returns the hooks' reply, with `allow` or `deny` in place of its `ask`.
    pub(super) fn resolve(self, is_approved: bool, shared: &mut Shared) -> PreToolUseReply {
        let Self { request_id, call_id, mut reply } = self;
        let kind = if is_approved { "approved" } else { "denied-interactively-by-user" };
        let data =
            json!({"requestId": request_id, "toolCallId": call_id, "result": {"kind": kind}});
        shared.announce("permission.completed", data);
        reply.permission_decision =
            Some(if is_approved { Decision::Allow } else { Decision::Deny });
        reply.permission_decision_reason =
            (!is_approved).then(|| "The call was not approved.".to_owned());
        reply
    }
}
