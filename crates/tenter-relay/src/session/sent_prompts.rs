//! What the relay must remember of the prompts that it has sent, until their hook is asked.

use std::collections::VecDeque;

use tenter_wire::Event;

/// A prompt that is withdrawn from the runtime's queue never reaches its hook.
const MAX_REMEMBERED: usize = 256;

/// The runtime wakes an agent with a prompt in this tag, as when a background command has ended.
pub(crate) const NOTICE_TAG: &str = "system_notification";

#[derive(Default)]
pub(super) struct SentPrompts {
    /// Each masked prompt, with its text before masking.
    unmasked: VecDeque<(String, String)>,
    /// The steering prompts that the relay has judged. One that comes too late for its turn begins
    /// another, for which the runtime does ask the hook.
    steering: VecDeque<JudgedPrompt>,
    /// An application has sent text that could pass for a notice of the runtime.
    pub(super) notices_may_be_forged: bool,
}

pub(super) struct JudgedPrompt {
    pub(super) prompt: String,
    pub(super) is_suppressed: bool,
}

impl SentPrompts {
    pub(super) fn add_masked(&mut self, masked: String, unmasked: String) {
        push_bounded(&mut self.unmasked, (masked, unmasked));
    }

    /// The prompt as the application wrote it.
    pub(super) fn unmasked(&self, prompt: &str) -> String {
        let known = self.unmasked.iter().rfind(|(masked, _)| masked == prompt);
        known.map_or(prompt, |(_, unmasked)| unmasked).to_owned()
    }

    pub(super) fn add_steering(&mut self, judged: JudgedPrompt) {
        push_bounded(&mut self.steering, judged);
    }

    pub(super) fn take_steering(&mut self, prompt: &str) -> Option<JudgedPrompt> {
        let at = self.steering.iter().position(|judged| judged.prompt == prompt)?;
        self.steering.remove(at)
    }

    /// Takes a `user.message`, and returns whether it joins a turn whose answer it suppresses.
    pub(super) fn joins_suppressed(&mut self, message: &Event) -> bool {
        if message.field("delivery") != "steering" {
            return false;
        }
        let sent =
            message.data()["transformedContent"].as_str().unwrap_or(message.field("content"));
        match self.take_steering(sent) {
            Some(judged) => judged.is_suppressed,
            None => self.steering.iter().any(|judged| judged.is_suppressed),
        }
    }

    /// Whether a prompt of the root agent is certainly the runtime's own.
    pub(super) fn is_notice(&self, prompt: &str) -> bool {
        let tag = prompt.strip_prefix('<').and_then(|rest| rest.split_once('>'));
        tag.is_some_and(|(tag, _)| tag == NOTICE_TAG) && !self.notices_may_be_forged
    }
}

fn push_bounded<T>(list: &mut VecDeque<T>, item: T) {
    if list.len() == MAX_REMEMBERED {
        list.pop_front();
    }
    list.push_back(item);
}
