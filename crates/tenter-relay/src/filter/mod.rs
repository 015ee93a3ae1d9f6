//! Decides what the application sees of a session's events.
//!
//! The runtime ignores `suppressOutput`, and repeats blocked prompts and replaced results in its
//! events. The filter takes them out, and masks what is left.
//!
//! Hook calls and events share a connection but not an order: a `hook.start` may arrive before or
//! after its call. So an event that may show what a hook is still judging waits for its `hook.end`.

mod answers;
mod blank;
mod calls;
mod history;
mod masking;
mod notes;
mod tasks;
#[cfg(test)]
mod tests;
mod unseen;
mod withhold;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;
use tenter_hooks::Redact;
use tenter_wire::{Event, text};

use self::answers::Answers;
pub(crate) use self::blank::{blank_event, blank_host_event};
use self::calls::Calls;
pub(crate) use self::calls::{CallKey, Visibility};
pub(crate) use self::history::StoredHistory;
use self::masking::EventMasker;
use self::notes::WithheldEvents;
pub(crate) use self::notes::{Note, PRIVATE_NOTE};
use self::unseen::Stretch;
pub(crate) use self::withhold::WITHHELD;
use self::withhold::Withheld;

/// The filter between one session's events and its application.
#[derive(Default)]
pub(crate) struct EventFilter {
    pub(crate) calls: Calls,
    pub(crate) answers: Answers,
    /// What may be shown of each agent's latest model error.
    errors: HashMap<String, ErrorVisibility>,
    held: Vec<Held>,
    /// How many prompts that were sent together are still to be judged. One block stops them all.
    prompts_in_batch: usize,
    first_prompt: FirstPrompt,
    /// The names that the application gave the session. They are not made of any prompt.
    given_names: HashSet<String>,
    withheld: WithheldEvents,
    /// See [`StoredHistory`].
    uncleared_hook_starts: HashSet<String>,
    masker: Option<EventMasker>,
    /// The verdicts on all events up to this time are known.
    newest_timestamp: String,
    /// The time of the last event in the stored history, until a later one has come.
    last_stored_at: Option<String>,
}

/// What the application may see of a failed model call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum ErrorVisibility {
    #[default]
    Shown,
    /// Only the `session.error`, which is discarded if the retry does take place.
    Retried,
    Hidden,
}

/// The runtime makes a title of the first prompt before it asks any hook.
#[derive(Default, PartialEq)]
enum FirstPrompt {
    #[default]
    NotSent,
    Sent,
    Judged,
}

/// What comes out of the filter.
#[derive(Debug, Default)]
pub(crate) struct Filtered {
    /// To send to the application, in order.
    pub(crate) events: Vec<Event>,
    /// To store in the session's history, so that later readers withhold the same.
    pub(crate) notes: Vec<Note>,
}

struct Held {
    event: Event,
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

impl EventFilter {
    pub(crate) fn new(
        redactor: Option<Arc<dyn Redact>>,
        mut history: StoredHistory,
        now: &str,
    ) -> Self {
        history.withheld.unseen.add_opening(now);
        // A history that was written under a faster clock says nothing about the order of events.
        let (newest_timestamp, last_stored_at) = match history.newest_timestamp {
            newest if newest.as_str() > now => (newest, None),
            newest => (history.read_at, Some(newest).filter(|newest| !newest.is_empty())),
        };
        // The runtime may still take a prompt that was not waited for, and make a title of it.
        let first_prompt = if history.withheld.unseen.is_empty() {
            FirstPrompt::NotSent
        } else {
            FirstPrompt::Sent
        };
        Self {
            first_prompt,
            masker: redactor.map(EventMasker::new),
            withheld: history.withheld,
            uncleared_hook_starts: history.uncleared_hook_starts.into_values().collect(),
            newest_timestamp,
            last_stored_at,
            ..Self::default()
        }
    }

    /// Whether the event was emitted before the session's last close, whose reply has overtaken it.
    pub(crate) fn is_from_before_opening(&mut self, event: &Event) -> bool {
        self.last_stored_at.take_if(|last| event.timestamp() > last.as_str());
        self.last_stored_at.is_some()
    }

    /// Takes the session's next event.
    pub(crate) fn admit(&mut self, event: Event, filtered: &mut Filtered) {
        self.advance_to(&event);
        if Note::is_private(&event) {
            return;
        }
        self.calls.before(&event);
        self.answers.before(&event);
        self.release_judged(&event, filtered);
        match self.awaited_verdict(&event) {
            Some(awaits) => self.held.push(Held { event, awaits }),
            None => self.pass(event, filtered),
        }
    }

    /// Keeps an event from the application altogether, now and in the history.
    pub(crate) fn discard(&mut self, event: &Event, filtered: &mut Filtered) {
        self.advance_to(event);
        filtered.notes.extend(self.withheld.add(event, Withheld::Event));
    }

    /// Says that events may be missing before `next`, or until the session is next opened.
    pub(crate) fn note_unseen(&mut self, next: Option<&Event>, now: &str) -> Note {
        let until = next.map(|event| event.timestamp().to_owned());
        let stretch = Stretch { from: self.newest_timestamp.clone(), until };
        self.withheld.unseen.add(&stretch, now);
        Note::Unseen(stretch)
    }

    /// Says how much of an agent's latest model error may be shown.
    pub(crate) fn set_error_visibility(&mut self, agent: &str, visibility: ErrorVisibility) {
        self.errors.insert(agent.to_owned(), visibility);
    }

    /// Says how many prompts the next turn begins with.
    pub(crate) fn expect_prompts(&mut self, count: usize) {
        self.prompts_in_batch = count;
    }

    /// Says that a prompt has gone to the runtime, which may make a title of it.
    pub(crate) fn expect_title(&mut self) {
        if self.first_prompt == FirstPrompt::NotSent {
            self.first_prompt = FirstPrompt::Sent;
        }
    }

    pub(crate) fn expect_name(&mut self, name: &str) {
        self.given_names.insert(name.trim().to_owned());
    }

    /// Whether the prompt being judged has become the session's title.
    pub(crate) fn holds_title(&self) -> bool {
        self.held.iter().any(|held| held.event.kind() == "session.title_changed")
    }

    /// Whether an event of this time, or a later one, has come.
    pub(crate) fn has_reached(&self, time: &str) -> bool {
        self.newest_timestamp.as_str() >= time
    }

    /// Whether a history holds events that may not have reached the filter yet.
    pub(crate) fn is_behind(&self, history: &[Value]) -> bool {
        let is_shown = |event: &&Value| event["data"]["infoType"] != PRIVATE_NOTE;
        history
            .iter()
            .filter(is_shown)
            .any(|event| text(&event["timestamp"]) >= &*self.newest_timestamp)
    }

    /// Filters the events of a history as they were filtered live.
    pub(crate) fn filter_history(&mut self, history: &mut Vec<Value>) {
        self.withheld.read(history);
        let shown = history.drain(..).filter_map(|event| self.filter_stored(Event::new(event)));
        *history = shown.map(Event::into_json).collect();
    }

    /// Empties the output of each task in a result whose events do not show it either. A report of
    /// progress does not name its task, which is then `asked_about`. Returns whether any was emptied.
    pub(crate) fn filter_tasks(&self, result: &mut Value, asked_about: &str) -> bool {
        let emptied = tasks::reports_in(result).map(|report| self.filter_task(report, asked_about));
        emptied.filter(|is_emptied| *is_emptied).count() > 0
    }

    /// The same for the parameters of a `host.event`.
    pub(crate) fn filter_host_event(&self, params: &mut Value) -> bool {
        tasks::edit_encoded_report(params, |report| self.filter_task(report, ""))
    }

    fn filter_task(&self, report: &mut Value, asked_about: &str) -> bool {
        let id = report["id"].as_str().unwrap_or(asked_about);
        let is_withheld = if report["type"] == "shell" {
            self.calls.may_hide_shell(id)
        } else {
            self.agent_is_hidden(id)
                || self.calls.visibility(text(&report["toolCallId"])) != Visibility::Shown
        };
        if is_withheld {
            tasks::empty_output(report);
        }
        is_withheld
    }

    fn filter_stored(&self, mut event: Event) -> Option<Event> {
        // No verdict is known for an event that has not come live.
        let is_unseen = event.timestamp() > self.newest_timestamp.as_str()
            || self.withheld.unseen.contains(event.timestamp());
        if is_unseen || Note::is_private(&event) {
            return blank_event(event);
        }
        let is_uncleared = self.uncleared_hook_starts.contains(event.id())
            || self.held.iter().any(|held| held.event.id() == event.id());
        if let Some(withheld) =
            self.withheld.get(event.id()).or(is_uncleared.then_some(Withheld::Text))
        {
            event = withheld.apply(event)?;
        }
        match &self.masker {
            Some(masker) => masker.mask_stored(event),
            None => Some(event),
        }
    }

    fn advance_to(&mut self, event: &Event) {
        if event.timestamp() > self.newest_timestamp.as_str() {
            event.timestamp().clone_into(&mut self.newest_timestamp);
        }
    }

    fn awaited_verdict(&self, event: &Event) -> Option<Verdict> {
        let agent = || event.agent().to_owned();
        let first_prompt_is_open =
            || self.held.iter().any(|held| held.event.field("hookType") == "sessionStart");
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
                let prompt_is_open = self.prompts_in_batch > 0
                    || self.first_prompt == FirstPrompt::Sent
                    || first_prompt_is_open();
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

    /// Releases the held events whose hook has ended, as `event` shows.
    fn release_judged(&mut self, event: &Event, filtered: &mut Filtered) {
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
            ("session.idle", _) if event.is_root() => return self.release_unjudged(filtered),
            // If the session goes on, the runtime makes a title of its next prompt.
            ("session.shutdown", _) if event.is_root() => {
                self.first_prompt = FirstPrompt::Sent;
                return self.release_unjudged(filtered);
            }
            _ => return,
        };
        let judged: Vec<Held> = self.held.extract_if(.., |held| held.awaits == verdict).collect();
        for Held { event, .. } in judged {
            let withheld =
                if is_blocked { Some(Withheld::Text) } else { self.withheld_part(&event) };
            self.emit(event, withheld, filtered);
        }
    }

    /// Counts the verdict on one prompt, and says whether it decides for all that came with it.
    fn ends_batch(&mut self, is_blocked: bool) -> bool {
        self.first_prompt = FirstPrompt::Judged;
        self.prompts_in_batch =
            if is_blocked { 0 } else { self.prompts_in_batch.saturating_sub(1) };
        self.prompts_in_batch == 0
    }

    /// The turn is over, and no hook has cleared what is still held.
    pub(crate) fn release_unjudged(&mut self, filtered: &mut Filtered) {
        self.prompts_in_batch = 0;
        for Held { event, .. } in std::mem::take(&mut self.held) {
            self.emit(event, Some(Withheld::Text), filtered);
        }
    }

    fn pass(&mut self, event: Event, filtered: &mut Filtered) {
        let withheld = self.withheld_part(&event);
        for tail in
            self.masker.iter_mut().flat_map(|masker| masker.ended_by(&event)).collect::<Vec<_>>()
        {
            filtered.events.extend(self.withheld_part(&tail).is_none().then_some(tail));
        }
        self.calls.after(&event, withheld.is_some());
        self.answers.after(&event, withheld.is_some());
        let is_recovered = event.kind() == "assistant.message"
            && self.error_visibility(event.agent()) == ErrorVisibility::Retried;
        if event.kind() == "user.message" || is_recovered {
            self.errors.remove(event.agent());
        }
        self.emit(event, withheld, filtered);
    }

    fn emit(&mut self, event: Event, withheld: Option<Withheld>, filtered: &mut Filtered) {
        let mut event = match withheld {
            Some(withheld) => {
                filtered.notes.extend(self.withheld.add(&event, withheld));
                let Some(event) = withheld.apply(event) else { return };
                event
            }
            None => event,
        };
        if let Some(masker) = &mut self.masker {
            masker.mask(&mut event);
        }
        filtered.events.push(event);
    }

    /// What the hooks' replies so far keep of this event from the application.
    fn withheld_part(&self, event: &Event) -> Option<Withheld> {
        let data = event.data();
        let agent = event.agent();
        let error_is_hidden = || self.error_is_hidden(agent);
        let cause_is_hidden = || self.error_visibility(agent) != ErrorVisibility::Shown;
        let answer_is_hidden = || self.answer_is_hidden(agent);
        let call = || self.call_visibility(event.field("toolCallId"));
        let is_withheld = match event.kind() {
            // Every message of the session so far, whatever was withheld of them before.
            "model.messages_snapshot" => !self.withheld.is_empty() || answer_is_hidden(),
            "model.tool_execution" => call() == Visibility::Hidden,
            "model.message" if data["message"]["role"] == "tool" => {
                self.call_visibility(text(&data["message"]["tool_call_id"])) == Visibility::Hidden
            }
            kind if kind.starts_with("model.") => answer_is_hidden() || cause_is_hidden(),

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

            "session.error" => error_is_hidden(),
            "assistant.turn_retry" => cause_is_hidden(),
            "subagent.failed" => error_is_hidden() || call() == Visibility::Hidden,

            "hook.start" => match event.field("hookType") {
                "postToolUse" | "postToolUseFailure" => {
                    // Unlike the hook's own input, this one does not name the subagent.
                    let input = &data["input"];
                    let key = CallKey::new(agent, text(&input["toolName"]), &input["toolArgs"]);
                    self.calls.visibility_by_key(&key) != Visibility::Shown
                        || self.calls.ids(&key).any(|id| self.quotes_hidden_agent(id))
                }
                "errorOccurred" => cause_is_hidden(),
                "agentStop" => answer_is_hidden(),
                "subagentStop" => self.answer_is_hidden(text(&data["input"]["agentId"])),
                // A file hook's input repeats the last answer and the last error.
                "sessionEnd" => !self.withheld.is_empty(),
                _ => false,
            },
            _ => false,
        };
        is_withheld.then(|| Withheld::for_event(event))
    }

    fn error_visibility(&self, agent: &str) -> ErrorVisibility {
        self.errors.get(agent).copied().unwrap_or_default()
    }

    fn error_is_hidden(&self, agent: &str) -> bool {
        self.error_visibility(agent) == ErrorVisibility::Hidden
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
            || self.error_is_hidden(agent)
    }

    fn call_visibility(&self, id: &str) -> Visibility {
        if self.quotes_hidden_agent(id) { Visibility::Hidden } else { self.calls.visibility(id) }
    }

    fn quotes_hidden_agent(&self, call: &str) -> bool {
        let starts = self.answers.agent_of(call).is_some_and(|agent| {
            self.answers.has_own_prompt_suppressed(agent) || self.error_is_hidden(agent)
        });
        starts || self.answers.agent_read_by(call).is_some_and(|agent| self.agent_is_hidden(agent))
    }
}
