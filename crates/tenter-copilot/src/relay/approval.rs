//! Asks for approval of a call whose arguments a hook has changed.
//!
//! Given `ask` with `modifiedArgs`, runtime 1.0.102 drops the new arguments and runs the original
//! ones, which no rule has judged. So the relay makes that permission request itself, in the
//! runtime's own form, and gives the runtime the person's verdict.

use serde_json::{Value, json};
use tenter_hooks::{Decision, PreToolUseReply};
use tokio::sync::oneshot;

use super::connection::Connection;
use super::session::Session;
use crate::event::text;
use crate::screen::CallKey;
use crate::wire::Message;

impl Session {
    /// Turns the `ask` in `reply` into `allow` or `deny`.
    pub(super) async fn ask_permission(&self, input: &Value, reply: &mut PreToolUseReply) {
        let request_id = uuid::Uuid::new_v4().to_string();
        let (sender, verdict) = oneshot::channel();
        let key = CallKey::of_hook(input);
        self.catch_up(|state| state.screen.calls.ids(&key).next().is_some()).await;
        let call_id = {
            let mut state = self.state.lock();
            // With nobody to ask, the sender is dropped, which refuses.
            if state.clients.iter().any(|client| client.grants_permissions) {
                state.approvals.insert(request_id.clone(), sender);
            } else {
                drop(sender);
            }
            state.screen.calls.ids(&key).next().map(str::to_owned)
        };
        let request = json!({
            "kind": "hook",
            "toolCallId": call_id,
            "toolName": input["toolName"],
            "toolArgs": reply.modified_args,
            "hookMessage": reply.permission_decision_reason.as_deref().unwrap_or_default(),
            "workingDirectory": input["cwd"],
        });
        let asking = json!({"requestId": request_id, "permissionRequest": request, "promptRequest": request});
        self.announce("permission.requested", asking);

        let is_approved = verdict.await.unwrap_or(false);
        let kind = if is_approved { "approved" } else { "denied-interactively-by-user" };
        let completed =
            json!({"requestId": request_id, "toolCallId": call_id, "result": {"kind": kind}});
        self.announce("permission.completed", completed);
        reply.permission_decision =
            Some(if is_approved { Decision::Allow } else { Decision::Deny });
        reply.permission_decision_reason =
            (!is_approved).then(|| "The call was not approved.".to_owned());
    }
}

impl Connection {
    /// Takes the application's answer to a request of the relay's own, and passes on any other.
    pub(super) fn settle_approval(&self, request: Message) {
        let params = request.pruned("params");
        let session = self.session_of(&request);
        let asked = session
            .and_then(|session| session.state.lock().approvals.remove(text(&params["requestId"])));
        let Some(asked) = asked else { return self.pass_up(request) };
        let _ = asked.send(text(&params["result"]["kind"]).starts_with("approve"));
        self.application.send(request.reply(&json!({"success": true})));
    }
}
