//! Masking of model requests: the runtime hands each request to the relay, which masks and sends it.
//!
//! This covers what passes no hook: a failed tool's text, background output and instruction files.
//! The runtime takes one provider for all its sessions, and only while none is open.
//!
//! A connection uses [`ModelRequests`] alone, which knows nothing of connections or sessions.

mod body;
mod exchange;
mod network;
mod provider;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tenter_hooks::Redact;
use tenter_wire::{Message, code, text};

use self::exchange::{Exchange, Incoming, Sender};
use self::network::Network;
use self::provider::Provider;
pub(super) use self::provider::RuntimeAddress;
use crate::peer::Peer;
use crate::{Error, Runtime};

/// The first version of `@github/copilot` that has `llmInference.setProvider`.
const FIRST_VERSION: &str = "1.0.64";
/// Set, sessions that opt out of masking do not make the relay the provider for later ones.
const DIRECT: &str = "TENTER_DIRECT_MODEL_REQUESTS";

const START: &str = "llmInference.httpRequestStart";
const CHUNK: &str = "llmInference.httpRequestChunk";
const RESPONSE_START: &str = "llmInference.httpResponseStart";
const RESPONSE_CHUNK: &str = "llmInference.httpResponseChunk";

/// `None` for a session whose requests are not masked.
type Redactor = Option<Arc<dyn Redact>>;

/// The model requests of one runtime.
pub(super) struct ModelRequests {
    provider: Provider,
    network: Arc<Network>,
    /// A later session may need masking even if the first does not.
    prepares_for_later_sessions: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    redactors: HashMap<String, Redactor>,
    /// That of the latest masked session, for requests that name no open session.
    fallback: Redactor,
    /// An application that sends model requests itself. It gets them masked.
    sender: Option<Sender>,
    /// Each stays until its response has ended, whoever sends it.
    requests: HashMap<String, Incoming>,
}

/// The parameters of a response's start or chunk, without its content.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ResponsePart {
    request_id: String,
    end: Option<bool>,
}

impl ModelRequests {
    /// `address` is that of a runtime on TCP. `may_mask` is false if no session can have a masker.
    pub(super) fn new(
        runtime: &Runtime,
        address: Option<RuntimeAddress>,
        may_mask: bool,
    ) -> Arc<Self> {
        Arc::new(Self {
            provider: Provider::new(address),
            network: Arc::new(Network::like(runtime)),
            prepares_for_later_sessions: may_mask && runtime.variable(DIRECT).is_none(),
            state: Mutex::default(),
        })
    }

    /// Call this before the runtime opens a session. After an error, the session must not open.
    pub(super) async fn open_session(
        self: &Arc<Self>,
        id: &str,
        redactor: Redactor,
        runtime: &Peer,
    ) -> Result<(), String> {
        if redactor.is_some() || self.prepares_for_later_sessions {
            match self.provider.register(self, runtime).await {
                Ok(()) => self.network.prepare(),
                Err(error) if redactor.is_some() => return Err(cannot_mask(&error)),
                Err(_) => {}
            }
        }
        let mut state = self.state.lock();
        state.fallback = redactor.clone().or(state.fallback.take());
        state.redactors.insert(id.to_owned(), redactor);
        Ok(())
    }

    pub(super) fn close_session(&self, id: &str) {
        self.state.lock().redactors.remove(id);
    }

    /// Answers an application's `llmInference.setProvider`. The relay stays the runtime's provider.
    pub(super) async fn add_sender(
        self: Arc<Self>,
        request: Message,
        application: Peer,
        runtime: Peer,
    ) {
        let registered = self.provider.register(&self, &runtime).await;
        let sender = &mut self.state.lock().sender;
        application.send(match registered {
            Err(Error::Rpc { code, message }) => request.refuse(code, &message),
            Err(error) => request.refuse(code::INTERNAL, &error.to_string()),
            Ok(())
                if sender
                    .get_or_insert_with(|| Sender::new(&application))
                    .peer
                    .is(&application) =>
            {
                request.reply(&json!({"success": true}))
            }
            Ok(()) => request
                .refuse(code::INTERNAL, "Another client is already the LLM inference provider."),
        });
    }

    /// Call this when an application has gone. If it sent the requests, those that it has not
    /// answered fail, and the relay sends the later ones.
    pub(super) fn remove_sender(&self, application: &Peer) {
        if let Some(sender) = self.state.lock().sender.take_if(|it| it.peer.is(application)) {
            sender.gone.cancel();
        }
    }

    /// Notes how far an application has answered a request. The caller passes `message` on.
    pub(super) fn follow_response(&self, message: &Message) {
        let Ok(part) = message.read::<ResponsePart>("params") else { return };
        let requests = &mut self.state.lock().requests;
        if part.end == Some(true) {
            requests.remove(&part.request_id);
        } else if let Some(request) = requests.get(&part.request_id) {
            request.mark_response_begun();
        }
    }

    /// Takes the runtime's `llmInference.httpRequestStart` or `llmInference.httpRequestChunk`.
    pub(super) fn take(self: &Arc<Self>, message: Message, runtime: &Peer) {
        runtime.send(message.reply(&json!({})));
        let params = message.pruned("params");
        let id = text(&params["requestId"]).to_owned();
        let mut state = self.state.lock();
        if message.method() == Some(START) {
            let incoming = self.start(&state, id.clone(), params, runtime);
            state.requests.insert(id, incoming);
        } else if params["cancel"] == true {
            state.requests.remove(&id);
            state.sender.iter().for_each(|sender| sender.peer.tell(CHUNK, &params));
        } else if let Some(request) = state.requests.get(&id) {
            request.push(params);
        }
    }

    fn start(self: &Arc<Self>, state: &State, id: String, head: Value, runtime: &Peer) -> Incoming {
        let redactor = state.redactors.get(text(&head["sessionId"])).unwrap_or(&state.fallback);
        let (exchange, incoming) = Exchange::new(head, redactor.clone(), runtime.clone());
        let (this, work) =
            (self.clone(), exchange.start(state.sender.clone(), self.network.clone()));
        tokio::spawn(async move {
            work.await;
            this.state.lock().requests.remove(&id);
        });
        incoming
    }
}

fn cannot_mask(error: &Error) -> String {
    let (cause, remedy) = match error {
        Error::Rpc { code: code::NO_SUCH_METHOD, .. } => (
            "this Copilot runtime is too old for that".to_owned(),
            format!("Install @github/copilot {FIRST_VERSION} or later"),
        ),
        other => (
            format!("the runtime did not hand them over ({other})"),
            format!("Start tenter again, without {DIRECT}"),
        ),
    };
    format!(
        "tenter masks secrets in model requests, and {cause}. {remedy}, or opt out with \
         `strict = false` under [masking] in tenter.toml."
    )
}
