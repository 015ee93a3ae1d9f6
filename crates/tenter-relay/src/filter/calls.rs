//! Ties hook calls, which carry no call id, to the tool events that do.
//!
//! A verdict holds for every call of the agent's current batch that has the same tool and
//! arguments. One that matches no call, as when a file hook has rewritten the arguments, holds
//! for the whole batch. In both cases the stricter outcome applies.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use tenter_wire::{Event, text};

/// What the application may see of a call's output, from the most to the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Visibility {
    #[default]
    Shown,
    /// Only the replacement.
    Replaced,
    Hidden,
}

/// All that a hook call says about which tool call it concerns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct CallKey {
    agent: String,
    tool_and_args: blake3::Hash,
}

impl CallKey {
    pub(crate) fn of_hook(input: &Value) -> Self {
        Self::new(text(&input["agentId"]), text(&input["toolName"]), &input["toolArgs"])
    }

    pub(crate) fn new(agent: &str, tool: &str, args: &Value) -> Self {
        // Older runtimes give a hook its arguments as a string of JSON.
        let decoded = args.as_str().and_then(|json| serde_json::from_str(json).ok());
        let mut args: Value = decoded.unwrap_or_else(|| args.clone());
        args.sort_all_objects();
        let tool_and_args = blake3::hash(format!("{tool} {args}").as_bytes());
        Self { agent: agent.to_owned(), tool_and_args }
    }
}

#[derive(Default)]
pub(crate) struct Calls {
    batches: HashMap<String, Batch>,
    /// Finished calls that are not shown. A background shell's output outlasts its call.
    finished: HashMap<String, Visibility>,
    hidden_shells: HashSet<String>,
}

/// The calls that one agent has in flight together.
#[derive(Default)]
struct Batch {
    calls: Vec<(String, CallKey)>,
    verdicts: Vec<(CallKey, Visibility)>,
    /// From the arguments that a call ran with to those that its events show.
    rewrites: Vec<(CallKey, CallKey)>,
    judged: usize,
    completed: usize,
}

impl Calls {
    /// Notes the outcome of `preToolUse`.
    pub(crate) fn judged(&mut self, key: CallKey, rewritten: Option<CallKey>, seen: Visibility) {
        let batch = self.batches.entry(key.agent.clone()).or_default();
        batch.judged += 1;
        batch.rewrites.extend(rewritten.map(|rewritten| (rewritten, key.clone())));
        batch.verdicts.push((key, seen));
    }

    /// Notes the outcome of a hook that runs after the tool.
    pub(crate) fn restrict(&mut self, key: &CallKey, seen: Visibility) {
        let batch = self.batches.entry(key.agent.clone()).or_default();
        let verdicts: Vec<_> = batch.event_keys(key).map(|key| (key.clone(), seen)).collect();
        batch.verdicts.extend(verdicts);
    }

    /// The ids of the calls that a hook call may concern.
    pub(crate) fn ids<'s>(&'s self, key: &'s CallKey) -> impl Iterator<Item = &'s str> {
        self.batches
            .get(&key.agent)
            .into_iter()
            .flat_map(move |batch| {
                let calls = batch.calls.iter();
                calls.filter(move |(_, call)| batch.event_keys(key).any(|key| key == call))
            })
            .map(|(id, _)| id.as_str())
    }

    pub(super) fn visibility(&self, id: &str) -> Visibility {
        let in_flight = self.batches.values().flat_map(|batch| {
            let calls = batch.calls.iter().filter(|(call, _)| call == id);
            calls.map(|(_, key)| batch.visibility(key))
        });
        in_flight.chain(self.finished.get(id).copied()).max().unwrap_or_default()
    }

    pub(super) fn visibility_by_key(&self, key: &CallKey) -> Visibility {
        let Some(batch) = self.batches.get(&key.agent) else { return Visibility::Shown };
        batch.event_keys(key).map(|key| batch.visibility(key)).max().unwrap_or_default()
    }

    /// The runtime hands over a background shell's output in a later call of its own.
    pub(super) fn reads_hidden_shell(&self, completion: &Event) -> bool {
        shell_id(completion).is_some_and(|shell| self.hidden_shells.contains(shell))
    }

    /// Which shell a call has started is known only from its result.
    pub(super) fn may_hide_shell(&self, shell: &str) -> bool {
        let mut verdicts = self.batches.values().flat_map(|batch| &batch.verdicts);
        self.hidden_shells.contains(shell) || verdicts.any(|(_, seen)| *seen == Visibility::Hidden)
    }

    /// Updates the state before the event is filtered.
    pub(super) fn before(&mut self, event: &Event) {
        if event.kind() == "tool.execution_start" {
            let id = event.field("toolCallId");
            let key =
                CallKey::new(event.agent(), event.field("toolName"), &event.data()["arguments"]);
            // Some models use the same ids in every turn.
            self.finished.remove(id);
            self.batches.entry(key.agent.clone()).or_default().calls.push((id.to_owned(), key));
        }
    }

    /// Updates the state after the event is filtered.
    pub(super) fn after(&mut self, event: &Event, was_withheld: bool) {
        match event.kind() {
            "tool.execution_complete" => self.complete(event, was_withheld),
            "session.idle" if event.is_root() => self.batches.clear(),
            _ => {}
        }
    }

    fn complete(&mut self, event: &Event, was_withheld: bool) {
        let id = event.field("toolCallId");
        let seen = if was_withheld { Visibility::Hidden } else { self.visibility(id) };
        if seen != Visibility::Shown {
            self.finished.insert(id.to_owned(), seen);
        }
        if was_withheld && event.data()["shellExecution"].is_null() {
            self.hidden_shells.extend(shell_id(event).map(str::to_owned));
        }
        let Some(batch) = self.batches.get_mut(event.agent()) else { return };
        batch.completed += usize::from(batch.calls.iter().any(|(call, _)| call == id));
        // `judged` runs ahead when the next batch's hook overtakes this event.
        if batch.completed >= batch.calls.len().max(batch.judged) {
            self.batches.remove(event.agent());
        }
    }
}

impl Batch {
    /// The keys under which the events may know the call that ran as `key`.
    fn event_keys<'s>(&'s self, key: &'s CallKey) -> impl Iterator<Item = &'s CallKey> {
        let rewrites = self.rewrites.iter().filter(move |(rewritten, _)| rewritten == key);
        let is_own_key = rewrites.clone().next().is_none() || self.has_call(key);
        rewrites.map(|(_, original)| original).chain(is_own_key.then_some(key))
    }

    fn has_call(&self, key: &CallKey) -> bool {
        self.calls.iter().any(|(_, call)| call == key)
    }

    fn visibility(&self, key: &CallKey) -> Visibility {
        let restrictions = self.verdicts.iter().filter(|(_, seen)| *seen != Visibility::Shown);
        let applying = restrictions.filter(|(judged, _)| judged == key || !self.has_call(judged));
        applying.map(|(_, seen)| *seen).max().unwrap_or_default()
    }
}

/// A shell's result ends in `<shellId: 4 completed …>` or `<command started … shellId: 4>`.
fn shell_id(completion: &Event) -> Option<&str> {
    let (_, rest) = text(&completion.data()["result"]["content"]).rsplit_once("shellId: ")?;
    rest.split([' ', '>']).next()
}
