//! Follows which agents' answers a prompt hook has suppressed.

use std::collections::{HashMap, HashSet};

use tenter_wire::{Event, text};

/// Agents are named by their id, and the root agent by `""`.
#[derive(Default)]
pub(crate) struct Answers {
    hidden: HashMap<String, Hidden>,
    /// The tool call that started each subagent.
    started_by: HashMap<String, String>,
    /// The background subagent whose answers each `read_agent` call fetches.
    reads: HashMap<String, String>,
    /// Subagents with an answer that was withheld. It can be fetched in any later turn.
    withheld: HashSet<String>,
    /// The root agent's last prompt was suppressed. A turn with no prompt, as a retry is, answers it too.
    is_idle_after_hidden: bool,
}

#[derive(Default)]
struct Hidden {
    /// Suppressed prompts whose `user.message` has not come yet.
    prompts_ahead: usize,
    /// The suppressed turn has had its answer, so the next prompt begins a turn of its own.
    answered: bool,
}

impl Answers {
    /// Hides the answer to the prompt that `agent` is about to read.
    pub(crate) fn hide(&mut self, agent: &str) {
        self.hidden.entry(agent.to_owned()).or_default().prompts_ahead += 1;
    }

    /// A stop hook has sent `agent` back, so its next prompt belongs to the same turn.
    pub(crate) fn continue_turn(&mut self, agent: &str) {
        if self.has_own_prompt_suppressed(agent) {
            self.hide(agent);
        }
    }

    /// A suppressed turn of the root agent covers the subagents that work for it.
    pub(super) fn is_hidden(&self, agent: &str) -> bool {
        self.has_own_prompt_suppressed(agent) || self.has_own_prompt_suppressed("")
    }

    pub(super) fn has_own_prompt_suppressed(&self, agent: &str) -> bool {
        self.hidden.contains_key(agent)
    }

    pub(super) fn call_of(&self, agent: &str) -> Option<&str> {
        self.started_by.get(agent).map(String::as_str)
    }

    pub(super) fn agent_of(&self, call: &str) -> Option<&str> {
        self.started_by.iter().find(|(_, id)| *id == call).map(|(agent, _)| agent.as_str())
    }

    pub(super) fn agent_read_by(&self, call: &str) -> Option<&str> {
        self.reads.get(call).map(String::as_str)
    }

    pub(super) fn was_withheld(&self, agent: &str) -> bool {
        self.withheld.contains(agent)
    }

    /// Updates the state before the event is filtered.
    pub(super) fn before(&mut self, event: &Event) {
        let agent = event.agent();
        if event.is_root()
            && matches!(event.kind(), "user.message" | "assistant.turn_start")
            && std::mem::take(&mut self.is_idle_after_hidden)
            && event.kind() == "assistant.turn_start"
        {
            self.hidden.entry(String::new()).or_default();
        }
        match (event.kind(), self.hidden.get_mut(agent)) {
            ("subagent.started", _) => {
                self.started_by.insert(agent.to_owned(), event.field("toolCallId").to_owned());
            }
            ("tool.execution_start", _) if event.field("toolName") == "read_agent" => {
                let read = text(&event.data()["arguments"]["agent_id"]);
                self.reads.insert(event.field("toolCallId").to_owned(), read.to_owned());
            }
            ("user.message", Some(hidden)) if hidden.prompts_ahead > 0 => {
                *hidden = Hidden { prompts_ahead: hidden.prompts_ahead - 1, answered: false };
            }
            // Queued prompts follow one another with no idle event between them.
            ("user.message", Some(Hidden { answered: true, .. })) => {
                self.hidden.remove(agent);
            }
            ("assistant.message", Some(hidden)) => {
                hidden.answered = event.data()["toolRequests"].get(0).is_none();
            }
            _ => {}
        }
    }

    /// Updates the state after the event is filtered.
    pub(super) fn after(&mut self, event: &Event, was_withheld: bool) {
        match event.kind() {
            "session.idle" if event.is_root() => {
                *self = Self {
                    is_idle_after_hidden: self.is_idle_after_hidden || self.is_hidden(""),
                    withheld: std::mem::take(&mut self.withheld),
                    ..Self::default()
                };
            }
            "assistant.message" if was_withheld && !event.is_root() => {
                self.withheld.insert(event.agent().to_owned());
            }
            _ => {}
        }
    }
}
