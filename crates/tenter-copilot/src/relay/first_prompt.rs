//! A session's first prompt waits for `sessionStart`.
//!
//! The runtime picks a turn's model and tools while its own call of that hook is still pending,
//! too early for `modifiedConfig`. So the relay raises the hook, and repeats the reply when asked.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tenter_hooks::{SessionStart, StartSource};
use tokio::sync::OnceCell;

use super::connection::Connection;
use super::invocation::Callbacks;
use super::prompts::{Delivery, is_send, message_ids, messages_in};
use super::session::Session;
use crate::wire::Message;

/// A session's one `sessionStart`.
pub(super) struct Start {
    source: StartSource,
    /// What the runtime is told.
    pub(super) output: OnceCell<Value>,
    gate: Mutex<Gate>,
}

enum Gate {
    Unused,
    Holding(VecDeque<(Arc<Connection>, Message)>),
    Open,
}

impl Start {
    pub(super) fn new(source: StartSource) -> Self {
        Self { source, output: OnceCell::new(), gate: Mutex::new(Gate::Unused) }
    }

    /// Drops the waiting prompts, as an abort or a close does with those that the runtime has
    /// queued. Returns whether there were any.
    pub(super) fn withdraw_prompts(&self) -> bool {
        let Gate::Holding(waiting) = &mut *self.gate.lock() else { return false };
        let had_any = !waiting.is_empty();
        for (connection, request) in waiting.drain(..) {
            if is_send(&request) {
                connection.application.send(request.reply(&message_ids(&request.pruned("params"))));
            } else {
                connection.refuse(&request, "the session was stopped before it had started");
            }
        }
        had_any
    }

    /// The runtime serves requests side by side, so only one at a time keeps its place.
    async fn open_gate(&self) {
        while let Some(delivery) = self.pass_next() {
            delivery.taken().await;
        }
    }

    /// Passes prompts on, up to one that must be awaited before the next.
    fn pass_next(&self) -> Option<Delivery> {
        let mut gate = self.gate.lock();
        while let Gate::Holding(waiting) = &mut *gate
            && let Some((connection, request)) = waiting.pop_front()
        {
            let delivery = connection.pass_prompt(request);
            if delivery.is_some() && !waiting.is_empty() {
                return delivery;
            }
        }
        *gate = Gate::Open;
        None
    }
}

impl Connection {
    /// Any request that can begin a turn.
    pub(super) fn take_prompt(self: &Arc<Self>, request: Message) {
        let Some(session) = self.session_of(&request) else {
            return drop(self.pass_prompt(request));
        };
        session.state.lock().turns.forget_time_out();
        let mut gate = session.start.gate.lock();
        match &mut *gate {
            Gate::Unused => {
                tokio::spawn(self.clone().raise_start(session.clone(), initial_prompt(&request)));
                *gate = Gate::Holding([(self.clone(), request)].into());
            }
            Gate::Holding(waiting) => waiting.push_back((self.clone(), request)),
            Gate::Open => drop(self.pass_prompt(request)),
        }
    }

    async fn raise_start(self: Arc<Self>, session: Arc<Session>, initial_prompt: Option<String>) {
        let params = json!({"sessionId": session.id});
        let raise = async || {
            // The application may have moved the session since it was opened.
            let facts = self.runtime.call("session.metadata.snapshot", &params).await;
            if let Some(folder) = facts.unwrap_or_default()["workingDirectory"].as_str() {
                session.state.lock().cwd = folder.into();
            }
            if session.closing.is_cancelled() {
                return Value::Null;
            }
            let mut start = SessionStart::default();
            start.origin = session.origin_now();
            (start.source, start.initial_prompt) = (session.start.source.clone(), initial_prompt);
            let reply = session.run(start, &Callbacks::of_all(&session, params.clone())).await;
            session.apply_start(reply, &self.runtime).await
        };
        session.start.output.get_or_init(raise).await;
        session.start.open_gate().await;
    }
}

/// Of several messages, the runtime names the last.
fn initial_prompt(request: &Message) -> Option<String> {
    let mut params = request.pruned("params");
    messages_in(request, &mut params).last()?["prompt"].as_str().map(str::to_owned)
}
