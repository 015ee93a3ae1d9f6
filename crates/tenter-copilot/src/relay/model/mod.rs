//! Strict masking: the relay carries the runtime's model requests itself, and masks them.
//!
//! That closes the routes past the hooks: a failed tool's text, and background shell output. The
//! runtime allows one carrier for all its sessions, and only before the first is opened.

mod body;
mod network;
mod route;

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tenter_hooks::Redact;
use tokio::net::TcpStream;
use tokio::sync::OnceCell;

use self::route::{Request, Route};
use super::Relay;
use super::connection::{Connection, Duplex};
use super::serve::halves;
use super::session::Session;
use crate::Error;
use crate::event::text;
use crate::wire::{Message, Peer, code, pump};

#[derive(Default)]
pub(super) struct ModelRequests {
    /// Set once the requests come through the relay, by its own wish or the application's.
    is_carrying: OnceCell<()>,
    /// The application has registered as the carrier, so masked requests go on to it.
    application_carries: AtomicBool,
    /// Masks a request that names no open session. The first strict session sets it.
    fallback: OnceLock<Arc<dyn Redact>>,
    line: OnceLock<Line>,
    requests: Mutex<HashMap<String, Request>>,
}

/// How to reach a runtime on TCP. The carrier must outlast each application's connection.
pub(super) struct Line {
    pub(super) port: u16,
    pub(super) token: Option<String>,
}

impl ModelRequests {
    pub(super) fn use_own_line(&self, line: Line) {
        let _ = self.line.set(line);
    }

    /// Sees to it that the model requests of `session` come through the relay.
    pub(super) async fn carry(
        &self,
        relay: &Arc<Relay>,
        session: &Session,
        runtime: &Peer,
    ) -> Result<(), String> {
        if let Some(redactor) = session.redactor() {
            self.fallback.get_or_init(|| redactor.clone());
        }
        let register = async || {
            let runtime = match self.line.get() {
                Some(line) => line.open(relay.clone()).await?,
                None => runtime.clone(),
            };
            runtime.call("llmInference.setProvider", &json!({})).await.map(drop)
        };
        self.is_carrying.get_or_try_init(register).await.copied().map_err(|error| {
            format!(
                "this session's policy asks for strict masking, which cannot be turned on: {error} \
                 Set it in the user's policy, so that it holds from the runtime's first session on."
            )
        })
    }

    fn forget(&self, id: &str) -> Option<Request> {
        self.requests.lock().remove(id)
    }

    fn redactor_for(&self, relay: &Relay, head: &Value) -> Option<Arc<dyn Redact>> {
        match relay.session(text(&head["sessionId"])) {
            Some(session) => {
                session.redactor().filter(|_| session.chain.policy().mask_model_requests).cloned()
            }
            None => self.fallback.get().cloned(),
        }
    }
}

impl Relay {
    /// Takes the start or a chunk of a request. `application` is the one on the same connection.
    pub(super) fn take_model_request(
        self: &Arc<Self>,
        message: Message,
        runtime: &Peer,
        application: Option<&Peer>,
    ) {
        let params = message.pruned("params");
        let carries = self.model_requests.application_carries.load(Ordering::Relaxed);
        let carrier = application.filter(|_| carries);
        let route = Route { id: text(&params["requestId"]), relay: self, runtime, carrier };
        if message.method() == Some("llmInference.httpRequestStart") {
            route.start(message, &params);
        } else if params["cancel"] == true {
            route.cancel(message);
        } else {
            route.collect(message, &params);
        }
    }
}

impl Line {
    async fn open(&self, relay: Arc<Relay>) -> Result<Peer, Error> {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).await;
        let Duplex(reader, writer) =
            halves(stream.map_err(|error| Error::Disconnected(error.to_string()))?);
        let runtime = Peer::new(writer);
        let peer = runtime.clone();
        tokio::spawn(async move {
            let handle = |message: Message| match message.method() {
                None => peer.settle(message),
                Some(method) if method.starts_with("llmInference.") => {
                    relay.take_model_request(message, &peer, None);
                }
                Some(_) if message.has_id() => {
                    peer.send(message.refuse(code::NO_SUCH_METHOD, "not handled"))
                }
                Some(_) => {}
            };
            let _ = pump(reader, handle).await;
            peer.give_up("the Copilot runtime ended");
        });
        runtime.call("connect", &json!({"token": self.token})).await?;
        Ok(runtime)
    }
}

impl Connection {
    /// The application wants to carry model requests. It gets them masked where a policy says so.
    pub(super) fn offer_model_transport(self: &Arc<Self>, request: Message) {
        let relay = self.relay.clone();
        self.runtime.forward_with(request, &self.application, move |reply| {
            if !reply.is_error() {
                relay.model_requests.application_carries.store(true, Ordering::Relaxed);
                let _ = relay.model_requests.is_carrying.set(());
            }
        });
    }
}
