//! Decides what the application sees of a session's events. A state machine with no I/O.
//!
//! The runtime ignores `suppressOutput`, and repeats blocked prompts and replaced results in its
//! events. The screen takes them out, and masks what is left.
//!
//! Hook calls and events share a connection but not an order: a `hook.start` may arrive before or
//! after its call. So an event that may show what a hook is still judging waits for its `hook.end`.

mod answers;
mod calls;
mod ledger;
mod masking;
mod tasks;
#[cfg(test)]
mod tests;
mod withhold;

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;
use tenter_hooks::Redact;

use self::answers::Answers;
use self::calls::Calls;
pub(crate) use self::calls::{CallKey, Visibility};
pub(crate) use self::ledger::{Ledger, Note, PRIVATE_NOTE};
use self::masking::Masking;
pub(crate) use self::withhold::{WITHHELD, Withheld};
use crate::SessionEvent;
use crate::event::text;

/// The filter between one session's events and its application.
#[derive(Default)]
pub(crate) struct Screen {
    pub(crate) calls: Calls,
    pub(crate) answers: Answers,
    /// The agents whose latest model error must not be shown.
    hidden_errors: HashSet<String>,
    held: Vec<Held>,
    /// How many prompts that were sent together are still to be judged. They share a fate.
    prompts_in_batch: usize,
    /// The names that the application gave the session. They are not made of any prompt.
    given_names: HashSet<String>,
    ledger: Ledger,
    masking: Option<Masking>,
    newest_timestamp: String,
}

/// What the screen asks of the relay after some events.
#[derive(Debug, Default)]
pub(crate) struct Passed {
    /// To send to the application, in order.
    pub(crate) events: Vec<SessionEvent>,
    /// To store in the session's history, so that later readers withhold the same.
    pub(crate) notes: Vec<Note>,
}

struct Held {
    event: SessionEvent,
    awaits: Verdict,
}

/// The hook whose outcome decides whether a held event may be shown.
#[derive(PartialEq)]
enum Verdict {
    /// The `userPromptSubmitted` of this agent.
    Prompt(String),
    /// The `errorOccurred` of this agent.
    Error(String),
    /// The result hook with this invocation id.
    Result(String),
}

impl Screen {
    pub(crate) fn new(redactor: Option<Arc<dyn Redact>>, ledger: Ledger) -> Self {
        Self { masking: redactor.map(Masking::new), ledger, ..Self::default() }
    }

    /// Takes the session's next event.
    pub(crate) fn admit(&mut self, event: SessionEvent, passed: &mut Passed) {
        if Note::is_private(&event) {
            return;
        }
        event.timestamp().clone_into(&mut self.newest_timestamp);
        self.calls.before(&event);
        self.answers.before(&event);
        self.release_settled(&event, passed);
        match self.awaited_verdict(&event) {
            Some(awaits) => self.held.push(Held { event, awaits }),
            None => self.pass(event, passed),
        }
    }

    /// Keeps an event from the application altogether, now and in the history.
    pub(crate) fn discard(&mut self, event: &SessionEvent, passed: &mut Passed) {
        passed.notes.extend(self.ledger.enter(event, Withheld::Event));
    }

    /// Says whether the text of an agent's latest model error may be shown.
    pub(crate) fn set_error_hidden(&mut self, agent: &str, hidden: bool) {
        if hidden {
            self.hidden_errors.insert(agent.to_owned());
        } else {
            self.hidden_errors.remove(agent);
        }
    }

    /// Says how many prompts the next turn begins with.
    pub(crate) fn expect_prompts(&mut self, count: usize) {
        self.prompts_in_batch = count;
    }

    pub(crate) fn expect_name(&mut self, name: &str) {
        self.given_names.insert(name.trim().to_owned());
    }

    /// Whether the events have caught up with the call of this hook.
    pub(crate) fn has_seen_start(&self, hook: &str, agent: &str) -> bool {
        self.held.iter().any(|Held { event, .. }| {
            event.kind() == "hook.start"
                && event.field("hookType") == hook
                && event.agent() == agent
        })
    }

    /// Whether some event still waits for a hook's verdict.
    pub(crate) fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    /// Whether the prompt being judged has become the session's title.
    pub(crate) fn holds_title(&self) -> bool {
        self.held.iter().any(|held| held.event.kind() == "session.title_changed")
    }

    /// Filters one event of a history as it was, or will be, filtered live.
    pub(crate) fn recall(&self, mut event: SessionEvent) -> Option<SessionEvent> {
        if Note::is_private(&event) {
            return None;
        }
        let is_held = self.held.iter().any(|held| held.event.id() == event.id());
        // A reply can overtake the notifications of the events that it holds.
        let is_unseen =
            !self.newest_timestamp.is_empty() && event.timestamp() > self.newest_timestamp.as_str();
        let withheld = if is_held || is_unseen && self.awaited_verdict(&event).is_some() {
            Some(Withheld::Text)
        } else if is_unseen {
            self.judge(&event)
        } else {
            self.ledger.get(event.id())
        };
        if let Some(withheld) = withheld {
            event = withheld.apply(event)?;
        }
        match &self.masking {
            Some(masking) => masking.recall(event),
            None => Some(event),
        }
    }

    /// Reads the notes in a stretch of history, which must come before [`Screen::recall`].
    pub(crate) fn learn(&mut self, events: &[Value]) {
        self.ledger.read(events);
    }

    fn awaited_verdict(&self, event: &SessionEvent) -> Option<Verdict> {
        let agent = || event.agent().to_owned();
        let first_prompt_is_open = || self.has_seen_start("sessionStart", "");
        match (event.kind(), event.field("hookType")) {
            ("hook.start", "sessionStart" | "userPromptSubmitted") => {
                Some(Verdict::Prompt(agent()))
            }
            ("hook.end", "sessionStart") => {
                first_prompt_is_open().then(|| Verdict::Prompt(agent()))
            }
            // The title that is made of a prompt may come before any `hook.start`.
            ("session.title_changed", _) => {
                let is_given = self.given_names.contains(event.field("title"));
                let prompt_is_open = self.prompts_in_batch > 0 || first_prompt_is_open();
                (prompt_is_open && !is_given).then(|| Verdict::Prompt(agent()))
            }
            ("hook.start", "errorOccurred")
            | ("model.call_failure" | "model.model_call_failure", _) => {
                Some(Verdict::Error(agent()))
            }
            ("hook.start", "postToolUse" | "postToolUseFailure") => {
                Some(Verdict::Result(event.field("hookInvocationId").to_owned()))
            }
            _ => None,
        }
    }

    /// Lets out the held events whose verdict `event` shows to be in.
    fn release_settled(&mut self, event: &SessionEvent, passed: &mut Passed) {
        let agent = event.agent().to_owned();
        let (verdict, is_blocked) = match (event.kind(), event.field("hookType")) {
            ("hook.end", "userPromptSubmitted") => {
                let is_blocked = event.data()["output"]["decision"] == "block";
                if event.is_root() && !self.ends_batch(is_blocked) {
                    return;
                }
                (Verdict::Prompt(agent), is_blocked)
            }
            ("hook.end", "errorOccurred") | ("session.error" | "assistant.turn_end", _) => {
                (Verdict::Error(agent), false)
            }
            ("hook.end", _) => (Verdict::Result(event.field("hookInvocationId").to_owned()), false),
            ("session.idle" | "session.shutdown", _) if event.is_root() => {
                return self.release_unjudged(passed);
            }
            _ => return,
        };
        let settled: Vec<Held> = self.held.extract_if(.., |held| held.awaits == verdict).collect();
        for Held { event, .. } in settled {
            let withheld = if is_blocked { Some(Withheld::Text) } else { self.judge(&event) };
            self.emit(event, withheld, passed);
        }
    }

    /// Counts the verdict on one prompt, and says whether it decides for all that came with it.
    fn ends_batch(&mut self, is_blocked: bool) -> bool {
        self.prompts_in_batch =
            if is_blocked { 0 } else { self.prompts_in_batch.saturating_sub(1) };
        self.prompts_in_batch == 0
    }

    /// The turn is over, and no hook has cleared what is still held.
    pub(crate) fn release_unjudged(&mut self, passed: &mut Passed) {
        self.prompts_in_batch = 0;
        for Held { event, .. } in std::mem::take(&mut self.held) {
            self.emit(event, Some(Withheld::Text), passed);
        }
    }

    fn pass(&mut self, event: SessionEvent, passed: &mut Passed) {
        let withheld = self.judge(&event);
        for tail in
            self.masking.iter_mut().flat_map(|masking| masking.ended_by(&event)).collect::<Vec<_>>()
        {
            passed.events.extend(self.judge(&tail).is_none().then_some(tail));
        }
        self.calls.after(&event, withheld.is_some());
        self.answers.after(&event, withheld.is_some());
        if event.kind() == "user.message" {
            self.hidden_errors.remove(event.agent());
        }
        self.emit(event, withheld, passed);
    }

    fn emit(&mut self, event: SessionEvent, withheld: Option<Withheld>, passed: &mut Passed) {
        let mut event = match withheld {
            Some(withheld) => {
                passed.notes.extend(self.ledger.enter(&event, withheld));
                let Some(event) = withheld.apply(event) else { return };
                event
            }
            None => event,
        };
        if let Some(masking) = &mut self.masking {
            masking.mask(&mut event);
        }
        passed.events.push(event);
    }

    /// What the hooks' replies so far keep of this event from the application.
    fn judge(&self, event: &SessionEvent) -> Option<Withheld> {
        let data = event.data();
        let agent = event.agent();
        let error_is_hidden = || self.hidden_errors.contains(agent);
        let answer_is_hidden = || self.answer_is_hidden(agent);
        let call = || self.call_visibility(event.field("toolCallId"));
        let is_withheld = match event.kind() {
            // Every message of the session so far, whatever was withheld of them before.
            "model.messages_snapshot" => !self.ledger.is_empty() || answer_is_hidden(),
            "model.tool_execution" => call() == Visibility::Hidden,
            "model.message" if data["message"]["role"] == "tool" => {
                self.call_visibility(text(&data["message"]["tool_call_id"])) == Visibility::Hidden
            }
            kind if kind.starts_with("model.") => answer_is_hidden() || error_is_hidden(),

            "tool.execution_complete" => {
                call() == Visibility::Hidden || self.calls.reads_hidden_shell(event)
            }
            "tool.shell_output" | "tool.execution_partial_result" | "tool.execution_progress" => {
                call() != Visibility::Shown
            }

            "assistant.message"
            | "assistant.message_delta"
            | "assistant.reasoning"
            | "assistant.reasoning_delta"
            | "session.task_complete" => answer_is_hidden(),

            "session.error" | "assistant.turn_retry" => error_is_hidden(),
            "subagent.failed" => error_is_hidden() || call() == Visibility::Hidden,

            "hook.start" => match event.field("hookType") {
                "postToolUse" | "postToolUseFailure" => {
                    // Unlike the hook's own input, this one does not name the subagent.
                    let input = &data["input"];
                    let key = CallKey::new(agent, text(&input["toolName"]), &input["toolArgs"]);
                    self.calls.visibility_by_key(&key) != Visibility::Shown
                        || self.calls.ids(&key).any(|id| self.quotes_hidden_agent(id))
                }
                "errorOccurred" => error_is_hidden(),
                "agentStop" => answer_is_hidden(),
                "subagentStop" => self.answer_is_hidden(text(&data["input"]["agentId"])),
                // A file hook's input repeats the last answer and the last error.
                "sessionEnd" => !self.ledger.is_empty(),
                _ => false,
            },
            _ => false,
        };
        is_withheld.then(|| Withheld::suiting(event))
    }

    /// A subagent's answer is the output of the call that started it.
    fn answer_is_hidden(&self, agent: &str) -> bool {
        self.answers.is_hidden(agent)
            || self
                .answers
                .call_of(agent)
                .is_some_and(|id| self.calls.visibility(id) == Visibility::Hidden)
    }

    /// Whether a report on a subagent would show what its own events do not.
    fn agent_is_hidden(&self, agent: &str) -> bool {
        self.answer_is_hidden(agent)
            || self.answers.was_withheld(agent)
            || self.hidden_errors.contains(agent)
    }

    fn call_visibility(&self, id: &str) -> Visibility {
        if self.quotes_hidden_agent(id) { Visibility::Hidden } else { self.calls.visibility(id) }
    }

    fn quotes_hidden_agent(&self, call: &str) -> bool {
        let starts = self.answers.agent_of(call).is_some_and(|agent| {
            self.answers.is_hidden_alone(agent) || self.hidden_errors.contains(agent)
        });
        starts || self.answers.agent_read_by(call).is_some_and(|agent| self.agent_is_hidden(agent))
    }
}
