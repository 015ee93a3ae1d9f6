//! `errorOccurred`, from the runtime for model calls and from the relay for tools.

use serde_json::{Value, json};
use tenter_hooks::{Application, ErrorHandling, ErrorOccurred, ErrorOccurredReply};

use crate::relay::invocation::{Call, Callbacks, output};
use crate::relay::session::Session;
use crate::screen::{CallKey, Visibility};
use crate::wire::Peer;

impl Session {
    pub(super) async fn error(&self, call: &Call, runtime: &Peer) -> Value {
        let agent = call.agent();
        // The HTTP status is only in an event.
        self.catch_up(|state| state.screen.has_seen_start("errorOccurred", agent)).await;
        let status = self.state.lock().statuses.remove(agent);
        let add_status =
            |error: &mut ErrorOccurred| error.status_code = error.status_code.or(status);
        let reply = self.answer(call, add_status).await;
        {
            let mut state = self.state.lock();
            state.screen.set_error_hidden(agent, hides_text(&reply));
            if agent.is_empty() {
                state.turns.set_remedy(reply.clone());
            }
        }
        self.notify_and_abort(&reply, runtime).await;
        // The rest is the relay's to do. A runtime that learns to do it must not do it again.
        output(&reply.extra)
    }

    /// The runtime raises only `postToolUseFailure` for a tool, which still goes to the application.
    pub(super) async fn tool_failure(&self, call: &Call, runtime: &Peer) -> Value {
        let mut failure_output = self.ask_about_failure(call).await;
        let error =
            call.with_input_fields(json!({"errorContext": "tool_execution", "recoverable": true}));
        let reply = self.answer::<ErrorOccurred>(&error, |_| {}).await;
        if hides_text(&reply) {
            self.state
                .lock()
                .screen
                .calls
                .restrict(&CallKey::of_hook(call.input()), Visibility::Hidden);
        }
        self.notify_and_abort(&reply, runtime).await;

        let advice = match reply.error_handling {
            Some(ErrorHandling::Retry) => {
                Some("This failure may be temporary: you may try the tool again.")
            }
            Some(ErrorHandling::Skip) => Some("Do not try this tool call again. Go on without it."),
            _ => None,
        };
        let contexts: Vec<&str> =
            failure_output["additionalContext"].as_str().into_iter().chain(advice).collect();
        if !contexts.is_empty() {
            failure_output["additionalContext"] = contexts.join("\n\n").into();
        }
        self.mask(&mut failure_output);
        self.keep_context(call, failure_output["additionalContext"].as_str());
        failure_output
    }

    /// The first output among the applications' own `postToolUseFailure` callbacks.
    async fn ask_about_failure(&self, call: &Call) -> Value {
        let callbacks = Callbacks::of_all(self, call.params.clone());
        let mut outputs = Vec::new();
        for application in 0..callbacks.count() {
            outputs.extend(callbacks.ask(application, call.hook(), call.input().clone()).await);
        }
        outputs.into_iter().find(Value::is_object).unwrap_or_default()
    }

    async fn notify_and_abort(&self, reply: &ErrorOccurredReply, runtime: &Peer) {
        let notice = reply.user_notification.as_ref();
        if let Some(notice) = notice.filter(|notice| self.state.lock().turns.is_new_notice(notice))
        {
            self.warn("hook_notification", notice);
        }
        if reply.error_handling == Some(ErrorHandling::Abort) {
            // The runtime answers the abort only after this hook, but reports it at once.
            runtime.tell("session.abort", &json!({"sessionId": self.id}));
            self.catch_up(|state| state.turns.is_aborted()).await;
        }
    }
}

fn hides_text(reply: &ErrorOccurredReply) -> bool {
    reply.suppress_output || reply.error_handling == Some(ErrorHandling::Skip)
}
