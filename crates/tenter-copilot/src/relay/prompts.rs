//! Prompts on their way to the runtime.
//!
//! The runtime stores a prompt and makes a title of it before any hook is asked, and shows the
//! prompt hook no attachment. So both are masked here. The hooks get the prompt back unmasked.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;
use tenter_hooks::Redact;

use super::connection::{Connection, session_id};
use super::session::{Session, State};
use crate::turn::Turns;
use crate::wire::Message;

/// A prompt that is withdrawn from the queue never reaches its hook.
const MAX_UNMASKED_PROMPTS: usize = 256;

impl Connection {
    pub(super) fn send_prompts(self: &Arc<Self>, mut request: Message) {
        let Some(session) = self.session_of(&request) else {
            // Such a session would have no hooks. The first words are the runtime's own.
            let id = session_id(&request).unwrap_or_default();
            let why =
                format!("Session not found: {id} (open it with session.create or session.resume)");
            return self.refuse(&request, &why);
        };
        if let Some(redactor) = session.redactor() {
            match request.read("params") {
                Ok(params) => request.set("params", &session.mask_prompts(params, &**redactor)),
                Err(error) => {
                    return self.refuse(&request, &format!("the prompt cannot be read: {error}"));
                }
            }
        }
        session.advance(Turns::prompt_sent);
        self.runtime.forward_with(request, &self.application, move |reply| {
            if reply.is_error() {
                session.state.lock().turns.prompt_refused();
            }
        });
    }
}

impl Session {
    fn mask_prompts(&self, mut params: Value, redactor: &dyn Redact) -> Value {
        match params.get_mut("messages") {
            Some(Value::Array(messages)) => {
                messages.iter_mut().for_each(|message| self.mask_prompt(message, redactor));
            }
            _ => self.mask_prompt(&mut params, redactor),
        }
        params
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
