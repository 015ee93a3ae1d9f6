//! Prompts on their way to the runtime.
//!
//! The runtime stores a prompt and makes a title of it before any hook is asked, and shows the
//! prompt hook no attachment. So both are masked here. The hooks get the prompt back unmasked.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tenter_hooks::Redact;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::connection::{Connection, session_id};
use super::session::{Session, State};
use crate::turn::Turns;
use crate::wire::Message;

/// A prompt that is withdrawn from the queue never reaches its hook.
const MAX_UNMASKED_PROMPTS: usize = 256;

/// The runtime wakes an agent with a prompt in this tag, as when a background command has ended.
const NOTICE: &str = "system_notification";

/// The reply to a prompt with `wait` comes only at the end of its turn.
const TIME_TO_TAKE: Duration = Duration::from_secs(1);

/// A prompt that has been sent to the runtime.
pub(super) struct Delivery {
    replied: oneshot::Receiver<()>,
    awaits_turn: bool,
}

impl Delivery {
    /// Waits until a further prompt can no longer overtake this one.
    pub(super) async fn taken(self) {
        let patience = if self.awaits_turn { TIME_TO_TAKE } else { Duration::MAX };
        let _ = timeout(patience, self.replied).await;
    }
}

impl Connection {
    pub(super) fn pass_prompt(self: &Arc<Self>, request: Message) -> Option<Delivery> {
        let (session, mut params) = self.read_prompts(&request)?;
        let mut state = session.state.lock();
        if state.turns.is_at_rest() {
            state.screen.expect_prompts(messages_in(&request, &mut params).len());
            // There is no turn to join. Should one begin meanwhile, the hook is still asked.
            if params["mode"] == "immediate" {
                params["mode"] = "enqueue".into();
            }
        }
        drop(state);
        if !is_send(&request) {
            self.enqueue(&session, request, params);
            return None;
        }
        if params["mode"] == "immediate" {
            tokio::spawn(self.clone().steer(session, request, params));
            return None;
        }
        Some(self.deliver(session, request, params))
    }

    pub(super) fn edit_queued_prompt(&self, request: Message) {
        let Some((session, params)) = self.read_prompts(&request) else { return };
        self.enqueue(&session, request, params);
    }

    /// The runtime asks the hook when the prompt's turn comes.
    fn enqueue(&self, session: &Session, mut request: Message, params: Value) {
        session.mask_prompts(&mut request, params);
        self.pass_up(request);
    }

    /// A question beside the conversation is no turn, and has no hook. The model reads it all the same.
    pub(super) fn mask_question(&self, mut request: Message) {
        let Some((session, mut params)) = self.read_prompts(&request) else { return };
        if params.get_mut("question").is_some_and(|question| session.mask(question)) {
            request.set("params", &params);
        }
        self.pass_up(request);
    }

    pub(super) fn deliver(
        &self,
        session: Arc<Session>,
        mut request: Message,
        params: Value,
    ) -> Delivery {
        let awaits_turn = params["wait"] == true;
        session.mask_prompts(&mut request, params);
        session.advance(Turns::prompt_sent);
        let (application, receipt) = (self.application.clone(), request.receipt());
        let (until_replied, replied) = oneshot::channel();
        self.runtime.request(request, move |reply| {
            drop(until_replied);
            let reply = reply.addressed_to(&receipt);
            if reply.is_error() {
                let mut state = session.state.lock();
                state.turns.prompt_refused();
                if state.turns.is_at_rest() {
                    state.screen.expect_prompts(0);
                }
            } else if awaits_turn && session.state.lock().turns.may_retry() {
                return drop(tokio::spawn(async move {
                    let retries = session.until(|state| !state.turns.may_retry());
                    session.closing.run_until_cancelled(retries).await;
                    application.send(reply);
                }));
            }
            application.send(reply);
        });
        Delivery { replied, awaits_turn }
    }

    /// Any request that stops a turn. The runtime has heard of no waiting prompt, and would say nothing.
    pub(super) fn stop_turn(&self, request: Message) {
        let Some(session) = self.session_of(&request) else { return self.pass_up(request) };
        if session.start.withdraw_prompts() && session.state.lock().turns.abort_unsent() {
            session.announce("session.idle", json!({"aborted": true}));
            if request.method() == Some("session.interruptMainTurn") {
                return self.application.send(request.reply(&json!({"interrupted": true})));
            }
        }
        // Between two tries it is idle too, and only the relay can call off the next.
        session.advance(Turns::abort_sent);
        self.pass_up(request);
    }

    /// Whatever an application sends may end up as a prompt, which must not pass for a notice.
    pub(super) fn watch_for_notices(&self, request: &Message) {
        let names_the_tag = request.raw("params").get().contains(NOTICE);
        if names_the_tag && let Some(session) = self.session_of(request) {
            session.state.lock().notices_are_in_doubt = true;
        }
    }

    /// Returns the session and the parameters, or refuses the request.
    fn read_prompts(&self, request: &Message) -> Option<(Arc<Session>, Value)> {
        let why = match (self.session_of(request), request.read("params")) {
            (Some(session), Ok(params)) => return Some((session, params)),
            (Some(_), Err(error)) => format!("the prompt cannot be read: {error}"),
            // Such a session would have no hooks. The first words are the runtime's own.
            (None, _) => {
                let id = session_id(request).unwrap_or_default();
                format!("Session not found: {id} (open it with session.create or session.resume)")
            }
        };
        self.refuse(request, &why);
        None
    }
}

pub(super) fn is_send(request: &Message) -> bool {
    matches!(request.method(), Some("session.send" | "session.sendMessages"))
}

/// The messages in a request's parameters. Each has a `prompt`, and may have attachments.
pub(super) fn messages_in<'p>(request: &Message, params: &'p mut Value) -> &'p mut [Value] {
    let place = match request.method() {
        Some("session.sendMessages") => "/messages",
        Some("session.queue.insertAt") => "/message",
        _ => "",
    };
    match params.pointer_mut(place) {
        Some(Value::Array(messages)) => messages,
        Some(message) => std::slice::from_mut(message),
        None => &mut [],
    }
}

/// The reply to messages that the runtime never gets. It gives ids to those that it drops, too.
pub(super) fn message_ids(params: &Value) -> Value {
    let id = || uuid::Uuid::new_v4().to_string();
    match params["messages"].as_array() {
        Some(messages) => json!({"messageIds": messages.iter().map(|_| id()).collect::<Value>()}),
        None => json!({"messageId": id()}),
    }
}

impl Session {
    /// Puts `params` into the request, masked.
    fn mask_prompts(&self, request: &mut Message, mut params: Value) {
        if let Some(redactor) = self.redactor() {
            for message in messages_in(request, &mut params) {
                self.mask_prompt(message, &**redactor);
            }
        }
        request.set("params", &params);
    }

    fn mask_prompt(&self, message: &mut Value, redactor: &dyn Redact) {
        if let Some(Value::String(prompt)) = message.get_mut("prompt") {
            let unmasked = prompt.clone();
            if redactor.redact_in_place(prompt) > 0 {
                let prompts = &mut self.state.lock().unmasked_prompts;
                prompts.truncate(MAX_UNMASKED_PROMPTS);
                prompts.insert(0, (prompt.clone(), unmasked));
            }
        }
        if let Some(shown) = message.get_mut("displayPrompt") {
            redactor.redact_json(shown);
        }
        if let Some(Value::Array(attachments)) = message.get_mut("attachments") {
            attachments.iter_mut().for_each(|attachment| mask_attachment(attachment, redactor));
        }
    }
}

impl State {
    /// Whether a prompt of the root agent is certainly the runtime's own.
    pub(super) fn is_notice(&self, prompt: &str) -> bool {
        let tag = prompt.strip_prefix('<').and_then(|rest| rest.split_once('>'));
        tag.is_some_and(|(tag, _)| tag == NOTICE) && !self.notices_are_in_doubt
    }

    /// The prompt as the application wrote it.
    pub(super) fn unmasked(&self, prompt: &str) -> String {
        let known = self.unmasked_prompts.iter().find(|(masked, _)| masked == prompt);
        known.map_or(prompt, |(_, unmasked)| unmasked).to_owned()
    }
}

/// A file or a folder reaches the model as a path only, and is read by a tool.
fn mask_attachment(attachment: &mut Value, redactor: &dyn Redact) {
    match attachment["type"].as_str() {
        Some("file" | "directory") => {}
        Some("blob") => {
            let bytes =
                attachment["data"].as_str().and_then(|data| BASE64_STANDARD.decode(data).ok());
            let Some(mut text) = bytes.and_then(|bytes| String::from_utf8(bytes).ok()) else {
                return;
            };
            if redactor.redact_in_place(&mut text) > 0 {
                attachment["data"] = BASE64_STANDARD.encode(text).into();
            }
        }
        _ => drop(redactor.redact_json(attachment)),
    }
}
