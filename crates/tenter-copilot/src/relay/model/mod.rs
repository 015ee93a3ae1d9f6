//! Strict masking: the relay carries the runtime's model requests itself, and masks them.
//!
//! That closes the routes past the hooks: a failed tool's text, and background shell output. The
//! runtime allows one carrier for all its sessions, and only before the first is opened.

mod body;
mod network;

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tenter_hooks::Redact;
use tokio::net::TcpStream;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use self::network::Exchange;
use super::Relay;
use super::connection::{Connection, Duplex};
use super::serve::halves;
use super::session::Session;
use crate::Error;
use crate::event::text;
use crate::wire::{Message, Peer, code, pump};

/// Far above any model's context, images included.
const MAX_REQUEST_BYTES: usize = 256 << 20;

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

#[derive(Default)]
struct Request {
    head: Value,
    body: Vec<u8>,
    cancelled: CancellationToken,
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

    /// Takes the start or a chunk of a request. `application` is the one on the same connection.
    pub(super) fn take(
        &self,
        relay: &Arc<Relay>,
        message: Message,
        runtime: &Peer,
        application: Option<&Peer>,
    ) {
        let carrier = application.filter(|_| self.application_carries.load(Ordering::Relaxed));
        let params = message.pruned("params");
        let id = text(&params["requestId"]).to_owned();
        let mut requests = self.requests.lock();
        if message.method() == Some("llmInference.httpRequestStart") {
            let is_left_to_carrier =
                carrier.is_some() && self.redactor_for(relay, &params).is_none();
            if !is_left_to_carrier {
                requests.entry(id.clone()).or_default().head = params.clone();
            }
            if let Some(carrier) = carrier {
                return carrier.forward(message, runtime);
            }
        } else if params["cancel"] == true {
            requests.remove(&id).inspect(|request| request.cancelled.cancel());
            if let Some(carrier) = carrier {
                return carrier.forward(message, runtime);
            }
        } else if let Some(request) = requests.get_mut(&id) {
            request.append(&params);
        } else if let Some(carrier) = carrier {
            return carrier.forward(message, runtime);
        }
        runtime.send(message.reply(&json!({})));

        // Over a WebSocket each chunk is a whole message.
        let Some(request) = requests.get_mut(&id) else { return };
        let is_socket = request.head["transport"] == "websocket";
        if params["end"] == true || is_socket && (carrier.is_none() || !request.body.is_empty()) {
            let exchange = Exchange {
                id,
                head: request.head.clone(),
                runtime: runtime.clone(),
                cancelled: request.cancelled.clone(),
            };
            let body = self.mask(relay, &request.head, std::mem::take(&mut request.body));
            drop(requests);
            self.dispatch(relay, exchange, body, carrier, params["end"] == true);
        }
    }

    fn dispatch(
        &self,
        relay: &Arc<Relay>,
        exchange: Exchange,
        body: Result<Vec<u8>, String>,
        carrier: Option<&Peer>,
        is_last: bool,
    ) {
        let (relay, id) = (relay.clone(), exchange.id.clone());
        match (body, carrier) {
            (Ok(body), Some(carrier)) => {
                let chunk = json!({"requestId": id, "data": String::from_utf8_lossy(&body), "end": is_last});
                carrier.tell("llmInference.httpRequestChunk", &chunk);
                self.requests.lock().retain(|known, _| !is_last || *known != id);
            }
            (body, carrier) => {
                if let Some(carrier) = carrier {
                    carrier.tell(
                        "llmInference.httpRequestChunk",
                        &json!({"requestId": id, "data": "", "cancel": true}),
                    );
                }
                tokio::spawn(async move {
                    exchange.run(body).await;
                    relay.model_requests.requests.lock().remove(&id);
                });
            }
        }
    }

    fn mask(&self, relay: &Relay, head: &Value, body: Vec<u8>) -> Result<Vec<u8>, String> {
        if body.len() > MAX_REQUEST_BYTES {
            return Err(format!("it is over the limit of {MAX_REQUEST_BYTES} bytes"));
        }
        match self.redactor_for(relay, head) {
            Some(redactor) => body::mask(body, &*redactor),
            None => Ok(body),
        }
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

impl Request {
    fn append(&mut self, chunk: &Value) {
        // One chunk past the limit is enough to refuse the request.
        if self.body.len() > MAX_REQUEST_BYTES {
            return;
        }
        let data = text(&chunk["data"]);
        if chunk["binary"] != true || BASE64_STANDARD.decode_vec(data, &mut self.body).is_err() {
            self.body.extend_from_slice(data.as_bytes());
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
                    relay.model_requests.take(&relay, message, &peer, None);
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
