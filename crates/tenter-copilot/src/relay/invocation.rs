//! `hooks.invoke`: the runtime asks, the chain runs, and there is always an answer that it honours.
//!
//! The runtime goes on as if nobody objected when a hook answers with an error, so none ever does.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::Serialize;
use serde_json::{Value, json};
use tenter_hooks::{
    Application, Event, HookError, HookKind, Outcome, PostToolUse, PreToolUse, UserPromptSubmitted,
};

use super::connection::Connection;
use super::session::{Client, Session};
use crate::event::text;
use crate::screen::{CallKey, Visibility};
use crate::wire::{Message, Peer};

/// One hook call that the runtime is waiting for.
pub(super) struct Invocation {
    session_id: String,
    hook: String,
    /// The tool call whose result this judges.
    result_of: Option<(Arc<Session>, CallKey)>,
    runtime: Peer,
    receipt: Message,
    is_answered: AtomicBool,
}

/// What the runtime sent with a hook call.
pub(super) struct Call {
    pub(super) params: Value,
    /// Why part of the input is missing.
    unreadable: Option<String>,
}

/// The callbacks of the clients that asked for hooks, as links of the chain.
pub(super) struct Callbacks<'s> {
    session: &'s Session,
    applications: Vec<Peer>,
    /// The runtime's own parameters, of which only the input changes along the chain.
    params: Value,
}

impl Connection {
    pub(super) fn invoke(self: &Arc<Self>, request: Message) {
        let call = match request.read("params") {
            Ok(params) => Call { params, unreadable: None },
            Err(error) => {
                Call { params: request.pruned("params"), unreadable: Some(error.to_string()) }
            }
        };
        let session_id = text(&call.params["sessionId"]).to_owned();
        let session = self.relay.session(&session_id);
        let judges_result = call.hook().starts_with("postToolUse");
        let invocation = Arc::new(Invocation {
            session_id,
            hook: call.hook().to_owned(),
            result_of: session
                .clone()
                .filter(|_| judges_result)
                .map(|session| (session, CallKey::of_hook(call.input()))),
            runtime: self.runtime.clone(),
            receipt: request.receipt(),
            is_answered: AtomicBool::new(false),
        });
        let client = session.as_ref().and_then(|session| session.client_on(self));
        let (Some(session), Some(client)) = (session, client) else {
            return invocation.refuse("the session is not open");
        };
        if session.closing.is_cancelled() {
            return invocation.refuse("the session was closed");
        }
        if call.hook() == "subagentStart" {
            session.claim(text(&call.input()["agentId"]));
        }

        let is_ours = call.kind().is_some() || call.hook() == "postToolUseFailure";
        if !is_ours && client.wants_hooks {
            return self.application.forward(request, &self.runtime);
        }
        // The runtime asks each attached client. The leader's call runs the chain for them all.
        if !is_ours || call.kind() != Some(HookKind::SessionEnd) && !session.is_led_by(self) {
            return invocation.answer(&Value::Null);
        }
        self.invocations.lock().push(invocation.clone());
        let this = self.clone();
        tokio::spawn(async move {
            let work = std::panic::AssertUnwindSafe(this.outcome(&session, &client, call));
            match work.catch_unwind().await {
                Ok(output) => invocation.answer(&output),
                Err(_) => invocation.refuse("tenter failed"),
            }
            this.invocations.lock().retain(|pending| !Arc::ptr_eq(pending, &invocation));
        });
    }

    /// Answers the pending calls of one session, or of all, as if their hooks had failed.
    pub(super) fn refuse_invocations(&self, session_id: Option<&str>, why: &str) {
        let pending = self.invocations.lock();
        let chosen =
            pending.iter().filter(|call| session_id.is_none_or(|id| id == call.session_id));
        chosen.for_each(|call| call.refuse(why));
    }
}

impl Invocation {
    fn answer(&self, output: &Value) {
        if !self.is_answered.swap(true, Ordering::Relaxed) {
            self.runtime.send(self.receipt.reply(&json!({"output": output})));
        }
    }

    fn refuse(&self, why: &str) {
        if let Some((session, call)) = &self.result_of {
            session.state.lock().screen.calls.restrict(call, Visibility::Hidden);
        }
        let why = why.to_owned();
        self.answer(&match self.hook.as_str() {
            "userPromptSubmitted" => output(&UserPromptSubmitted::refusal(why)),
            "preToolUse" => output(&PreToolUse::refusal(why)),
            "postToolUse" => super::outcomes::withheld_result(PostToolUse::refusal(why)),
            _ => Value::Null,
        });
    }
}

impl Call {
    pub(super) fn hook(&self) -> &str {
        text(&self.params["hookType"])
    }

    /// Which of the six it is, if any.
    pub(super) fn kind(&self) -> Option<HookKind> {
        serde_json::from_value(self.params["hookType"].clone()).ok()
    }

    pub(super) fn input(&self) -> &Value {
        &self.params["input"]
    }

    /// This call with further fields in its input.
    pub(super) fn with_input_fields(&self, fields: Value) -> Self {
        let mut params = self.params.clone();
        if let (Some(Value::Object(input)), Value::Object(fields)) =
            (params.get_mut("input"), fields)
        {
            input.extend(fields);
        }
        Self { params, unreadable: self.unreadable.clone() }
    }

    /// The subagent's id, or `""` for the root agent.
    pub(super) fn agent(&self) -> &str {
        text(&self.input()["agentId"])
    }
}

impl Session {
    /// Reads a hook call's input, lets `complete` add to it, and runs the chain on it.
    pub(super) async fn answer<E: Event>(
        &self,
        call: &Call,
        complete: impl FnOnce(&mut E),
    ) -> E::Reply {
        let read = serde_json::from_value::<E>(call.input().clone());
        let unreadable = call.unreadable.clone().or(read.as_ref().err().map(ToString::to_string));
        let mut event = read.unwrap_or_default();
        if let Some(cause) = unreadable {
            let error = HookError::new(format!("its input cannot be read: {cause}"));
            return self.report(self.chain.refuse(event, error).await);
        }
        if !event.origin().is_subagent() {
            self.state.lock().cwd.clone_from(&event.origin().cwd);
        }
        complete(&mut event);
        self.run(event, &Callbacks::of_all(self, call.params.clone())).await
    }

    pub(super) async fn run<E: Event>(&self, event: E, callbacks: &Callbacks<'_>) -> E::Reply {
        self.report(self.chain.run(event, Some(callbacks)).await)
    }

    fn report<R>(&self, outcome: Outcome<R>) -> R {
        for failure in &outcome.failures {
            tracing::warn!("session {}: {failure}", self.id);
            let (kind, hook) = (failure.kind, &failure.hook);
            match kind {
                // The one warning of a blocked prompt says it already.
                HookKind::UserPromptSubmitted if failure.is_enforced => {}
                // The cause may quote the very result that is withheld.
                HookKind::PostToolUse if failure.is_enforced => {
                    self.warn("hook_failed", &format!("the {kind} hook ({hook}) failed"));
                }
                _ => self.warn("hook_failed", &failure.to_string()),
            }
        }
        outcome.reply
    }
}

impl<'s> Callbacks<'s> {
    pub(super) fn of_all(session: &'s Session, params: Value) -> Self {
        let state = session.state.lock();
        let clients = state.clients.iter().filter(|client| client.wants_hooks && !client.has_ended);
        Self {
            session,
            applications: clients.map(|client| client.application.clone()).collect(),
            params,
        }
    }

    /// A session's end concerns only the client that leaves.
    pub(super) fn at_end(session: &'s Session, client: &Client) -> Self {
        let applications =
            client.wants_hooks.then(|| client.application.clone()).into_iter().collect();
        Self { session, applications, params: json!({"sessionId": session.id}) }
    }

    /// Asks one application, for a hook that need not be one of the six.
    pub(super) async fn ask(
        &self,
        application: usize,
        hook: &str,
        input: Value,
    ) -> Result<Value, HookError> {
        let mut params = self.params.clone();
        (params["hookType"], params["input"]) = (hook.into(), input);
        let asked = self.applications[application].call("hooks.invoke", &params);
        let answer = match hook {
            "sessionEnd" => Some(asked.await),
            // No prompt will follow, so there is nothing that it could fail to do.
            "sessionStart" => Some(
                self.session.closing.run_until_cancelled(asked).await.unwrap_or(Ok(Value::Null)),
            ),
            _ => self.session.closing.run_until_cancelled(asked).await,
        };
        match answer.ok_or_else(|| HookError::new("the session was closed"))?? {
            Value::Object(mut answer) => Ok(answer.remove("output").unwrap_or_default()),
            // Anything else is no reply where it is empty, and unreadable where it is not.
            answer => Ok(answer),
        }
    }
}

impl Application for Callbacks<'_> {
    fn count(&self) -> usize {
        self.applications.len()
    }

    fn invoke(
        &self,
        which: usize,
        kind: HookKind,
        mut input: Value,
    ) -> BoxFuture<'_, Result<Value, HookError>> {
        // Rust's hooks get an error as text. An application gets it in the runtime's own form.
        if let Some(error) = self.params["input"].get("error") {
            input["error"] = error.clone();
        }
        self.ask(which, kind.name(), input).boxed()
    }
}

/// A reply as the runtime takes it.
pub(super) fn output(reply: &impl Serialize) -> Value {
    let output = json!(reply);
    if output.as_object().is_some_and(|fields| fields.is_empty()) { Value::Null } else { output }
}
