//! The structure of a session: which result belongs to which call, and which agent to which.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};

use tenter_hooks::{Decision, HookKind};

use crate::facts::arguments_hash;
use crate::{Entry, Facts, Record};

/// How many calls may wait for their results at once. One that a person refused waits for ever.
const CALLS_IN_FLIGHT: usize = 256;

/// A hook call, and for a tool call the result or error that ended it.
#[derive(Clone, Debug)]
pub struct Step {
    /// The call.
    pub entry: Entry,
    /// The tool's `postToolUse` or `errorOccurred`.
    pub ending: Option<Entry>,
}

impl Step {
    /// Whether the tool ran, as far as the log shows. A host may report a refusal as a result.
    pub fn ran(&self) -> bool {
        self.ending.as_ref().is_some_and(|ending| !Facts::of(&ending.record).is_refusal)
    }

    /// Milliseconds from a tool call to its ending.
    pub fn duration_ms(&self) -> Option<u64> {
        let took = self.ending.as_ref()?.record.time.duration_since(self.entry.record.time);
        u64::try_from(took.as_millis()).ok()
    }
}

/// Joins each tool call of one session with its ending.
pub fn steps(entries: impl IntoIterator<Item = Entry>) -> Vec<Step> {
    let (mut steps, mut in_flight) = (Vec::<Step>::new(), InFlight::<usize>::default());
    for entry in entries {
        let record = &entry.record;
        let (agent, arguments) = (record.agent_id.as_deref(), arguments_hash(record));
        match in_flight.follow(agent, &Facts::of(record), arguments, || steps.len()) {
            Some(call) => steps[call].ending = Some(entry),
            None => steps.push(Step { entry, ending: None }),
        }
    }
    steps
}

/// The tool calls of one session that have not ended, each known to the caller by a `T`.
///
/// Not every host gives calls an id, so they are matched by agent, tool and arguments.
pub(crate) struct InFlight<T> {
    calls: VecDeque<StartedCall<T>>,
    hasher: RandomState,
}

struct StartedCall<T> {
    agent_and_tool: u64,
    arguments: u32,
    is_asked: bool,
    /// No later call of this tool has begun.
    is_latest: bool,
    name: T,
}

impl<T> Default for InFlight<T> {
    fn default() -> Self {
        Self { calls: VecDeque::new(), hasher: RandomState::new() }
    }
}

impl<T> InFlight<T> {
    /// Takes in the session's next record, and returns the call that it ends: the latest with its
    /// arguments or, as another program's hook may have changed those, the latest with its tool.
    ///
    /// A person may have declined a call that was asked about. With other arguments, only a result
    /// that follows it at once shows that it ran.
    pub(crate) fn follow(
        &mut self,
        agent: Option<&str>,
        facts: &Facts,
        arguments: u32,
        name: impl FnOnce() -> T,
    ) -> Option<T> {
        let agent_and_tool = self.hasher.hash_one((agent, &facts.tool));
        if matches!(facts.hook, HookKind::PostToolUse | HookKind::ErrorOccurred) {
            let calls = self.calls.iter().enumerate();
            let is_result = facts.hook == HookKind::PostToolUse;
            let alike = calls.filter(|(_, call)| {
                call.agent_and_tool == agent_and_tool
                    && (call.arguments == arguments
                        || !call.is_asked
                        || call.is_latest && is_result)
            });
            let (place, _) = alike.max_by_key(|(_, call)| call.arguments == arguments)?;
            return self.calls.remove(place).map(|call| call.name);
        }
        if facts.hook == HookKind::PreToolUse && facts.decision != Some(Decision::Deny) {
            let alike = self.calls.iter_mut().filter(|call| call.agent_and_tool == agent_and_tool);
            alike.for_each(|call| call.is_latest = false);
            self.calls.push_back(StartedCall {
                agent_and_tool,
                arguments,
                is_asked: facts.decision == Some(Decision::Ask),
                is_latest: true,
                name: name(),
            });
            self.calls.drain(..self.calls.len().saturating_sub(CALLS_IN_FLIGHT));
        }
        None
    }
}

/// The subagents of a session, as far as its records have shown them.
#[derive(Debug, Default)]
pub struct Agents {
    depths: HashMap<String, usize>,
}

impl Agents {
    /// How far below the root agent the one of this record is.
    pub fn depth(&mut self, record: &Record) -> usize {
        self.depth_of(record.agent_id.as_deref(), record.parent_agent_id.as_deref())
    }

    pub(crate) fn depth_of(&mut self, agent: Option<&str>, parent: Option<&str>) -> usize {
        let Some(agent) = agent else { return 0 };
        if let Some(&depth) = self.depths.get(agent) {
            return depth;
        }
        let parent = parent.and_then(|parent| self.depths.get(parent));
        let depth = parent.map_or(1, |depth| depth + 1);
        self.depths.insert(agent.to_owned(), depth);
        depth
    }
}
