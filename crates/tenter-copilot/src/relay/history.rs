//! Replies that return a session's events, which must show no more than the live events did.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};
use tenter_hooks::Chain;

use super::connection::{Connection, session_id};
use crate::SessionEvent;
use crate::screen::{Ledger, Screen};
use crate::threads::Threads;
use crate::wire::{Message, Peer};

const PAGE: usize = 1000;

/// What a stored session says about itself.
#[derive(Default)]
pub(super) struct Past {
    /// Where it started.
    pub(super) folder: Option<PathBuf>,
    pub(super) ledger: Ledger,
}

impl Past {
    /// Reads a session without opening it. If there is no such session, the runtime will tell the
    /// application so.
    pub(super) async fn read(runtime: &Peer, session_id: &str) -> Self {
        let mut past = Self::default();
        let mut params = json!({"sessionId": session_id, "max": PAGE});
        while let Some(mut page) = read_page(runtime, &params).await {
            let events = page["events"].as_array().map_or(&[][..], Vec::as_slice);
            past.ledger.read(events);
            let start = events.iter().find(|event| event["type"] == "session.start");
            let folder = start.and_then(|start| start["data"]["context"]["cwd"].as_str());
            past.folder = past.folder.or(folder.map(PathBuf::from));
            if page["hasMore"] != true {
                return past;
            }
            params["cursor"] = page["cursor"].take();
        }
        past.ledger.note_gap();
        past
    }
}

impl Connection {
    /// `session.getMessages` and its like, which work only on an open session.
    pub(super) fn read_open_history(self: &Arc<Self>, request: Message) {
        let Some(session) = self.session_of(&request) else {
            return drop(tokio::spawn(self.clone().read_history(request)));
        };
        self.runtime.forward_with(request, &self.application, move |reply| {
            screen_history(reply, &mut session.state.lock().screen);
        });
    }

    /// The history of a session that need not be open.
    pub(super) async fn read_history(self: Arc<Self>, request: Message) {
        let Some(id) = session_id(&request) else { return self.pass_up(request) };
        if self.relay.session(&id).is_some() {
            return self.read_open_history(request);
        }
        let past = Past::read(&self.runtime, &id).await;
        let folder = past.folder.unwrap_or_else(|| ".".into());
        let host = tenter_hosts::COPILOT;
        let chain = Chain::open(&self.relay.hooks, host, &id, &folder, Arc::new(Threads)).await;
        let mut screen = Screen::new(chain.policy().redactor.clone(), past.ledger);
        self.runtime.forward_with(request, &self.application, move |reply| {
            screen_history(reply, &mut screen);
        });
    }
}

/// Unlike [`Peer::call`], this reads a page in which some tool's arguments are nested too deeply.
async fn read_page(runtime: &Peer, params: &Value) -> Option<Value> {
    let (sender, reply) = tokio::sync::oneshot::channel();
    let request = Message::call("sessions.readPersistedEvents", params);
    runtime.request(request, |reply| drop(sender.send(reply)));
    reply.await.ok().filter(|reply| !reply.is_error()).map(|reply| reply.pruned("result"))
}

fn screen_history(reply: &mut Message, screen: &mut Screen) {
    let mut result = reply.pruned("result");
    let Some(Value::Array(events)) = result.get_mut("events") else { return };
    screen.learn(events);
    let shown = events.drain(..).filter_map(|event| screen.recall(SessionEvent::new(event)));
    *events = shown.map(SessionEvent::into_json).collect();
    reply.set("result", &result);
}
