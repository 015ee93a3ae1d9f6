//! A request that carries prompts.
//!
//! The runtime stores a prompt and makes a title of it before any hook is asked, and shows the
//! prompt hook no attachment. So both are masked here. The hooks get the prompt back unmasked.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tenter_hooks::{Redact, UserPromptSubmittedReply};
use tenter_wire::{Message, text};

use super::sent_prompts::{JudgedPrompt, NOTICE_TAG};
use super::shared::Shared;
use crate::interface::ConnectionId;
use crate::request::Request;

pub(super) struct Prompt {
    pub(super) connection: ConnectionId,
    request: Message,
    pub(super) params: Value,
}

impl Prompt {
    /// Reads the request, or refuses it.
    pub(super) fn read(request: Request, shared: &mut Shared) -> Option<Self> {
        let Request { connection, message, .. } = request;
        match message.read("params") {
            Ok(params) => Some(Self { connection, request: message, params }),
            Err(error) => {
                shared.out.refuse(
                    connection,
                    &message,
                    &format!("the prompt cannot be read: {error}"),
                );
                None
            }
        }
    }

    /// Whether it is sent to the agent, and not put into the queue or used to start a fleet.
    pub(super) fn is_send(&self) -> bool {
        matches!(self.request.method(), Some("session.send" | "session.sendMessages"))
    }

    /// Whether it is to join the running turn, for which the runtime asks no hook.
    pub(super) fn is_steering(&self) -> bool {
        self.is_send() && self.params["mode"] == "immediate"
    }

    /// The messages in the parameters. Each has a `prompt`, and may have attachments.
    pub(super) fn messages(&mut self) -> &mut [Value] {
        let place = match self.request.method() {
            Some("session.sendMessages") => "/messages",
            Some("session.queue.insertAt") => "/message",
            _ => "",
        };
        match self.params.pointer_mut(place) {
            Some(Value::Array(messages)) => messages,
            Some(message) => std::slice::from_mut(message),
            None => &mut [],
        }
    }

    /// The text of each message.
    pub(super) fn texts(&mut self) -> Vec<String> {
        self.messages().iter().map(|message| text(&message["prompt"]).to_owned()).collect()
    }

    /// Does to a message what the runtime does with its own hook's reply.
    pub(super) fn rewrite(
        &mut self,
        index: usize,
        reply: UserPromptSubmittedReply,
    ) -> JudgedPrompt {
        let message = &mut self.messages()[index];
        let typed = text(&message["prompt"]).to_owned();
        let mut prompt = reply.modified_prompt.unwrap_or_else(|| typed.clone());
        if let Some(context) = reply.additional_context {
            prompt = format!("{prompt}\n\n<system_reminder>\n{context}\n</system_reminder>");
        }
        if let Some(fields) = message.as_object_mut().filter(|_| prompt != typed) {
            fields.insert("prompt".to_owned(), prompt.as_str().into());
            if fields.get("displayPrompt").is_none_or(Value::is_null) {
                fields.insert("displayPrompt".to_owned(), typed.into());
            }
        }
        JudgedPrompt { prompt, is_suppressed: reply.suppress_output }
    }

    /// Masks the messages, and returns the request for the runtime.
    pub(super) fn masked_request(&mut self, shared: &mut Shared) -> Message {
        // The check on the request's bytes does not see a tag that is written with escapes.
        shared.sent_prompts.notices_may_be_forged |=
            self.texts().iter().any(|text| text.contains(NOTICE_TAG));
        if let Some(redactor) = shared.redactor.clone() {
            for message in self.messages() {
                mask_message(message, &*redactor, shared);
            }
        }
        let mut request = self.request.clone();
        request.set("params", &self.params);
        request
    }

    /// Answers for a prompt that the runtime never gets. It gives ids to those that it drops, too.
    pub(super) fn drop_unsent(self, shared: &mut Shared) {
        if !self.is_send() {
            let why = "the session was stopped before the prompt was sent";
            return shared.out.refuse(self.connection, &self.request, why);
        }
        let result = match self.params["messages"].as_array() {
            Some(messages) => {
                json!({"messageIds": messages.iter().map(|_| shared.out.uuid()).collect::<Value>()})
            }
            None => json!({"messageId": shared.out.uuid()}),
        };
        shared.out.send_to_application(self.connection, self.request.reply(&result));
    }
}

fn mask_message(message: &mut Value, redactor: &dyn Redact, shared: &mut Shared) {
    if let Some(Value::String(prompt)) = message.get_mut("prompt") {
        let unmasked = prompt.clone();
        if redactor.redact_in_place(prompt) > 0 {
            shared.sent_prompts.add_masked(prompt.clone(), unmasked);
        }
    }
    for field in ["displayPrompt", "question"] {
        if let Some(text) = message.get_mut(field) {
            redactor.redact_json(text);
        }
    }
    if let Some(Value::Array(attachments)) = message.get_mut("attachments") {
        attachments.iter_mut().for_each(|attachment| mask_attachment(attachment, redactor));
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
