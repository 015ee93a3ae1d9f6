//! Prompts that join a running turn (`mode: "immediate"`), for which the runtime asks no hook.
//!
//! The relay runs the chain on them itself, and sends what is left of them.

use std::sync::Arc;

use serde_json::{Value, json};
use tenter_hooks::{UserPromptSubmitted, UserPromptSubmittedReply};

use super::connection::Connection;
use super::invocation::Callbacks;
use super::prompts::{message_ids, messages_in};
use super::session::Session;
use crate::SessionEvent;
use crate::event::text;
use crate::wire::Message;

/// A prompt that is withdrawn never arrives.
const MAX_JUDGED_PROMPTS: usize = 256;

/// Prompts that were judged and are on their way. One that comes too late for its turn begins
/// another, for which the runtime does ask the hook.
#[derive(Default)]
pub(super) struct Steering(Vec<Judged>);

pub(super) struct Judged {
    prompt: String,
    pub(super) is_suppressed: bool,
}

impl Steering {
    pub(super) fn take(&mut self, prompt: &str) -> Option<Judged> {
        let at = self.0.iter().rposition(|judged| judged.prompt == prompt)?;
        Some(self.0.remove(at))
    }

    /// Forgets the prompt that a `user.message` shows to have joined a turn.
    pub(super) fn arrived(&mut self, message: &SessionEvent) {
        if message.field("delivery") == "steering" {
            let sent = message.data()["transformedContent"].as_str();
            self.take(sent.unwrap_or(message.field("content")));
        }
    }

    fn add(&mut self, judged: Judged) {
        self.0.truncate(MAX_JUDGED_PROMPTS);
        self.0.insert(0, judged);
    }
}

impl Connection {
    /// As with the runtime's own hook, one blocked message stops all that were sent with it.
    pub(super) async fn steer(
        self: Arc<Self>,
        session: Arc<Session>,
        request: Message,
        mut params: Value,
    ) {
        let mut judged = Vec::new();
        for message in messages_in(&request, &mut params) {
            let reply = session.judge_steering(text(&message["prompt"])).await;
            if reply.decision.is_some() {
                session.warn("policy_blocked", &reply.reason.unwrap_or_default());
                return self.application.send(request.reply(&message_ids(&params)));
            }
            judged.push(rewrite(message, reply));
        }
        for judged in judged {
            let mut state = session.state.lock();
            if judged.is_suppressed {
                state.screen.answers.hide("");
            }
            state.steering.add(judged);
        }
        self.deliver(session, request, params);
    }

    /// Declines to move queued text into a running turn, past the hook. The runtime gives the same
    /// reply when it is too late for that, and the text is then judged with its own turn.
    pub(super) fn decline_steering(&self, request: &Message, outcome: &str) {
        self.application.send(request.reply(&json!({outcome: false})));
    }
}

impl Session {
    async fn judge_steering(&self, prompt: &str) -> UserPromptSubmittedReply {
        let mut submitted = UserPromptSubmitted::default();
        submitted.origin = self.origin_now();
        prompt.clone_into(&mut submitted.prompt);
        self.run(submitted, &Callbacks::of_all(self, json!({"sessionId": self.id}))).await
    }
}

/// Does to a message what the runtime does with its own hook's reply.
fn rewrite(message: &mut Value, reply: UserPromptSubmittedReply) -> Judged {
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
    Judged { prompt, is_suppressed: reply.suppress_output }
}
