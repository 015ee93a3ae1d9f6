//! One model request: collected from the runtime, masked, sent, and answered.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::Response;
use serde_json::{Map, Value, json};
use tenter_wire::text;
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::network::{Network, explain};
use super::{CHUNK, RESPONSE_CHUNK, RESPONSE_START, Redactor, START, body};
use crate::Error;
use crate::peer::Peer;

/// Far above any model's context, images included.
const MAX_REQUEST_BYTES: usize = 256 << 20;

/// The runtime shows the message of this status, and does not try again.
const REFUSED: u16 = 400;
/// The runtime tries again after this status, as it does after a network error of its own.
const UNREACHABLE: u16 = 502;

/// An application that sends model requests itself.
#[derive(Clone)]
pub(super) struct Sender {
    pub(super) peer: Peer,
    pub(super) gone: CancellationToken,
}

impl Sender {
    pub(super) fn new(application: &Peer) -> Self {
        Self { peer: application.clone(), gone: CancellationToken::new() }
    }
}

/// Feeds the runtime's chunks to an [`Exchange`]. Dropping it cancels the request.
pub(super) struct Incoming {
    chunks: mpsc::UnboundedSender<Value>,
    has_response_begun: Arc<AtomicBool>,
    _cancel: DropGuard,
}

impl Incoming {
    pub(super) fn push(&self, chunk: Value) {
        let _ = self.chunks.send(chunk);
    }

    pub(super) fn mark_response_begun(&self) {
        self.has_response_begun.store(true, Ordering::Relaxed);
    }
}

pub(super) struct Exchange {
    /// The parameters of `llmInference.httpRequestStart`.
    head: Value,
    chunks: mpsc::UnboundedReceiver<Value>,
    redactor: Redactor,
    runtime: Peer,
    /// A [`Sender`] has given the runtime a status.
    has_response_begun: Arc<AtomicBool>,
    cancelled: CancellationToken,
}

/// The masked body of an HTTP request, or one message on a WebSocket.
struct Body {
    bytes: Vec<u8>,
    is_last: bool,
}

impl Exchange {
    pub(super) fn new(head: Value, redactor: Redactor, runtime: Peer) -> (Self, Incoming) {
        let ((feed, chunks), cancelled) = (mpsc::unbounded_channel(), CancellationToken::new());
        let has_response_begun = Arc::<AtomicBool>::default();
        let incoming = Incoming {
            chunks: feed,
            has_response_begun: has_response_begun.clone(),
            _cancel: cancelled.clone().drop_guard(),
        };
        (Self { head, chunks, redactor, runtime, has_response_begun, cancelled }, incoming)
    }

    /// Sends the masked request through `sender`, or else over the network.
    ///
    /// A sender is told at once, so that no cancellation can overtake the start.
    pub(super) fn start(
        mut self,
        sender: Option<Sender>,
        network: Arc<Network>,
    ) -> impl Future<Output = Option<()>> + use<> {
        let started = sender.as_ref().map(|sender| sender.peer.call(START, &self.head));
        self.cancelled.clone().run_until_cancelled_owned(async move {
            let sent = match sender.as_ref().zip(started) {
                Some((sender, started)) => self.send_through(sender, started).await,
                None => self.send(&network).await,
            };
            if let Err(why) = sent {
                let cancel = self.addressed(json!({"data": "", "cancel": true}));
                let message =
                    format!("tenter cannot mask this model request, and refuses it: {why}");
                self.fail(REFUSED, &message).await;
                sender.iter().for_each(|sender| sender.peer.tell(CHUNK, &cancel));
            }
        })
    }

    /// Returns only if the sender cannot answer. The end of its response cancels the exchange.
    async fn send_through(
        &mut self,
        sender: &Sender,
        started: impl Future<Output = Result<Value, Error>>,
    ) -> Result<(), String> {
        let why = tokio::select! {
            Err(unmaskable) = self.hand_to(&sender.peer) => return Err(unmaskable),
            Err(error) = started => error.to_string(),
            () = sender.gone.cancelled() => "it has gone".to_owned(),
        };
        let message = format!("the application that sends model requests failed: {why}");
        if self.has_response_begun.load(Ordering::Relaxed) {
            self.call(RESPONSE_CHUNK, error_chunk(&message)).await;
        } else {
            self.fail(UNREACHABLE, &message).await;
        }
        Ok(())
    }

    async fn hand_to(&mut self, application: &Peer) -> Result<(), String> {
        loop {
            let Body { bytes, is_last } = self.next_body().await?;
            let mut chunk = match String::from_utf8(bytes) {
                Ok(text) => json!({"data": text}),
                Err(binary) => binary_chunk(binary.as_bytes()),
            };
            chunk["end"] = is_last.into();
            application.tell(CHUNK, &self.addressed(chunk));
            if is_last {
                return Ok(());
            }
        }
    }

    async fn send(&mut self, network: &Network) -> Result<(), String> {
        // The runtime then makes the same request over HTTP, and shows no error.
        if self.is_websocket() {
            return Err("it uses a WebSocket".to_owned());
        }
        let body = self.next_body().await?;
        match network.send(&self.head, body.bytes).await {
            Ok(response) => self.stream(response).await,
            Err(why) => {
                self.fail(UNREACHABLE, &format!("the model cannot be reached: {why}")).await
            }
        }
        Ok(())
    }

    async fn next_body(&mut self) -> Result<Body, String> {
        let mut bytes = Vec::new();
        let is_last = loop {
            let chunk = self.chunks.recv().await.ok_or("it is cut off")?;
            let data = chunk["data"].as_str().ok_or("its body cannot be read")?;
            if chunk["binary"] == true {
                let decoded = BASE64_STANDARD.decode_vec(data, &mut bytes);
                decoded.map_err(|error| format!("its body cannot be read: {error}"))?;
            } else {
                bytes.extend_from_slice(data.as_bytes());
            }
            if bytes.len() > MAX_REQUEST_BYTES {
                return Err(format!("it is over the limit of {} MiB", MAX_REQUEST_BYTES >> 20));
            }
            if chunk["end"] == true || self.is_websocket() {
                break chunk["end"] == true;
            }
        };
        let Some(redactor) = self.redactor.clone().filter(|_| !bytes.is_empty()) else {
            return Ok(Body { bytes, is_last });
        };
        // A long conversation takes milliseconds, in which other sessions must go on.
        let masked = tokio::task::spawn_blocking(move || body::mask(bytes, &*redactor)).await;
        Ok(Body { bytes: masked.map_err(|_| "the masker panicked")??, is_last })
    }

    async fn stream(&self, mut response: Response) {
        let headers = response.headers();
        let values = |name| headers.get_all(name).iter().filter_map(|value| value.to_str().ok());
        let headers: Map<String, Value> =
            headers.keys().map(|name| (name.to_string(), values(name).collect())).collect();
        let mut is_wanted = self.respond(response.status().as_u16(), headers.into()).await;
        while is_wanted {
            let chunk = match response.chunk().await {
                Ok(Some(bytes)) => binary_chunk(&bytes),
                Ok(None) => json!({"data": "", "end": true}),
                Err(error) => error_chunk(&explain(error)),
            };
            let is_last = chunk["end"] == true;
            is_wanted = self.call(RESPONSE_CHUNK, chunk).await && !is_last;
        }
    }

    /// Answers in the model's place, with an error in the form that providers use.
    async fn fail(&self, status: u16, message: &str) {
        self.respond(status, json!({"content-type": ["application/json"]})).await;
        let data = json!({"error": {"message": message}}).to_string();
        self.call(RESPONSE_CHUNK, json!({"data": data, "end": true})).await;
    }

    async fn respond(&self, status: u16, headers: Value) -> bool {
        let head = json!({"status": status, "headers": headers});
        self.call(RESPONSE_START, head).await
    }

    /// Returns whether the runtime wants more. Waiting for that keeps memory flat.
    async fn call(&self, method: &str, params: Value) -> bool {
        let taken = self.runtime.call(method, &self.addressed(params)).await;
        taken.is_ok_and(|taken| taken["accepted"] != false)
    }

    fn addressed(&self, mut params: Value) -> Value {
        params["requestId"] = self.head["requestId"].clone();
        params
    }

    fn is_websocket(&self) -> bool {
        text(&self.head["transport"]) == "websocket"
    }
}

fn error_chunk(message: &str) -> Value {
    json!({"data": "", "end": true, "error": {"message": message}})
}

fn binary_chunk(bytes: &[u8]) -> Value {
    json!({"data": BASE64_STANDARD.encode(bytes), "binary": true})
}
