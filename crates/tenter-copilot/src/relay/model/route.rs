//! The way of one model request: collected from the runtime, masked, and sent off.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::network::Exchange;
use super::{ModelRequests, body};
use crate::event::text;
use crate::relay::Relay;
use crate::wire::{Message, Peer};

/// Far above any model's context, images included.
const MAX_REQUEST_BYTES: usize = 256 << 20;
const CHUNK: &str = "llmInference.httpRequestChunk";

/// A request that the relay collects.
#[derive(Default)]
pub(super) struct Request {
    head: Value,
    body: Vec<u8>,
    cancelled: CancellationToken,
}

/// Where the request with this id comes from, and who sends it off.
pub(super) struct Route<'r> {
    pub(super) id: &'r str,
    pub(super) relay: &'r Arc<Relay>,
    pub(super) runtime: &'r Peer,
    /// The application, if it carries requests. Otherwise the relay does.
    pub(super) carrier: Option<&'r Peer>,
}

impl Route<'_> {
    pub(super) fn start(&self, message: Message, head: &Value) {
        let needs_mask = self.all().redactor_for(self.relay, head).is_some();
        if needs_mask || self.carrier.is_none() {
            let request = Request { head: head.clone(), ..Request::default() };
            self.all().requests.lock().insert(self.id.to_owned(), request);
        }
        self.hand_on(message);
        self.send_if_due(false);
    }

    pub(super) fn cancel(&self, message: Message) {
        if let Some(request) = self.all().forget(self.id) {
            request.cancelled.cancel();
        }
        self.hand_on(message);
    }

    pub(super) fn collect(&self, message: Message, chunk: &Value) {
        let collected =
            self.all().requests.lock().get_mut(self.id).map(|request| request.append(chunk));
        if collected.is_none() {
            return self.hand_on(message);
        }
        self.runtime.send(message.reply(&json!({})));
        self.send_if_due(chunk["end"] == true);
    }

    fn all(&self) -> &ModelRequests {
        &self.relay.model_requests
    }

    /// Leaves a message to the carrier, or acknowledges it where there is none.
    fn hand_on(&self, message: Message) {
        match self.carrier {
            Some(carrier) => carrier.forward(message, self.runtime),
            None => self.runtime.send(message.reply(&json!({}))),
        }
    }

    fn send_if_due(&self, is_last: bool) {
        let Some((exchange, body)) = self.take_if_due(is_last) else { return };
        let body = self.mask(&exchange.head, body);
        match (self.carrier, body) {
            (Some(carrier), Ok(body)) => {
                let data = String::from_utf8_lossy(&body);
                carrier.tell(CHUNK, &json!({"requestId": self.id, "data": data, "end": is_last}));
                if is_last {
                    self.all().forget(self.id);
                }
            }
            (Some(carrier), refusal) => {
                carrier.tell(CHUNK, &json!({"requestId": self.id, "data": "", "cancel": true}));
                self.answer(exchange, refusal);
            }
            (None, body) => self.answer(exchange, body),
        }
    }

    /// Over a WebSocket each chunk is a whole message. With no carrier, one is refused at its start.
    fn take_if_due(&self, is_last: bool) -> Option<(Exchange, Vec<u8>)> {
        let mut requests = self.all().requests.lock();
        let request = requests.get_mut(self.id)?;
        let is_socket = request.head["transport"] == "websocket";
        let is_due = is_last || is_socket && (self.carrier.is_none() || !request.body.is_empty());
        is_due.then(|| {
            let exchange = Exchange {
                id: self.id.to_owned(),
                head: request.head.clone(),
                runtime: self.runtime.clone(),
                cancelled: request.cancelled.clone(),
            };
            (exchange, std::mem::take(&mut request.body))
        })
    }

    fn mask(&self, head: &Value, body: Vec<u8>) -> Result<Vec<u8>, String> {
        if body.len() > MAX_REQUEST_BYTES {
            return Err(format!("it is over the limit of {MAX_REQUEST_BYTES} bytes"));
        }
        match self.all().redactor_for(self.relay, head) {
            Some(redactor) => body::mask(body, &*redactor),
            None => Ok(body),
        }
    }

    /// Gives the runtime the model's response, or the reason why there is none.
    fn answer(&self, exchange: Exchange, body: Result<Vec<u8>, String>) {
        let (relay, id) = (self.relay.clone(), self.id.to_owned());
        tokio::spawn(async move {
            exchange.run(body).await;
            relay.model_requests.forget(&id);
        });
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
