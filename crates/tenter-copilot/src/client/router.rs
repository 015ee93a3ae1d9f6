//! Hands each message from the relay to the session that it is for.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tenter_wire::{Message, code, text};
use tokio::io::AsyncRead;

use super::event_queue::{self, EventReceiver, EventSender};
use super::permission::{self, Handler};
use crate::SessionEvent;
use crate::peer::{Peer, read_all};

#[derive(Default)]
pub(super) struct Router {
    routes: Mutex<HashMap<String, Route>>,
}

#[derive(Default)]
struct Route {
    listeners: Vec<EventSender>,
    on_permission: Option<Handler>,
}

impl Router {
    pub(super) async fn run(self: Arc<Self>, reader: impl AsyncRead + Unpin, peer: Peer) {
        let handle = |message: Message, permit| match message.method() {
            None => peer.resolve_reply(message, permit),
            Some("session.event") => self.deliver(&message, &peer),
            Some(_) if message.has_id() => {
                peer.send(message.refuse(code::NO_SUCH_METHOD, "this client has no such callback"));
            }
            Some(_) => {}
        };
        let _ = read_all(reader, handle).await;
        peer.fail_requests("the Copilot runtime has ended");
        self.routes.lock().clear();
    }

    /// Returns false if the session has a route already.
    pub(super) fn add(&self, session_id: &str) -> bool {
        let mut routes = self.routes.lock();
        !routes.contains_key(session_id)
            && routes.insert(session_id.to_owned(), Route::default()).is_none()
    }

    pub(super) fn remove(&self, session_id: &str) {
        self.routes.lock().remove(session_id);
    }

    pub(super) fn set_handler(&self, session_id: &str, handler: Handler) {
        if let Some(route) = self.routes.lock().get_mut(session_id) {
            route.on_permission = Some(handler);
        }
    }

    /// The events from now on. They end with the session.
    pub(super) fn listen(&self, session_id: &str) -> EventReceiver {
        let (listener, events) = event_queue::channel();
        if let Some(route) = self.routes.lock().get_mut(session_id) {
            route.listeners.push(listener);
        }
        events
    }

    fn deliver(&self, message: &Message, peer: &Peer) {
        let mut params = message.pruned("params");
        let event = SessionEvent::new(params["event"].take());
        let session_id = text(&params["sessionId"]);
        let mut routes = self.routes.lock();
        let Some(route) = routes.get_mut(session_id) else { return };
        route.listeners.retain(|listener| listener.send(message));
        if event.kind() == "permission.requested" && event.data()["resolvedByHook"] != true {
            let handler = route.on_permission.clone();
            tokio::spawn(permission::answer(handler, session_id.to_owned(), event, peer.clone()));
        }
    }
}
