//! The structure of a session: which result belongs to which call, and which agent to which.

use std::collections::{HashMap, HashSet};

use tenter_hooks::{Decision, HookKind};

use crate::{Entry, Error, Record, Scope, Source};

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
        self.ending.as_ref().is_some_and(|ending| {
            let result = ending.record.input.get("toolResult");
            !matches!(result.and_then(|it| it["resultType"].as_str()), Some("rejected" | "denied"))
        })
    }

    /// Milliseconds from a tool call to its ending.
    pub fn duration_ms(&self) -> Option<u64> {
        let took = self.ending.as_ref()?.record.time.duration_since(self.entry.record.time);
        u64::try_from(took.as_millis()).ok()
    }
}

/// Joins each tool call of one session with its ending.
///
/// Not every host gives calls an id, so they are matched by agent, tool and arguments.
pub fn steps(entries: impl IntoIterator<Item = Entry>) -> Vec<Step> {
    let (mut steps, mut waiting) = (Vec::<Step>::new(), Vec::<usize>::new());
    for entry in entries {
        let record = &entry.record;
        let calls = waiting.iter().map(|&step| &steps[step].entry.record);
        if let Some(call) = call_ended_by(record, calls) {
            steps[waiting.remove(call)].ending = Some(entry);
            continue;
        }
        if record.hook == HookKind::PreToolUse && record.decision != Some(Decision::Deny) {
            waiting.push(steps.len());
            waiting.drain(..waiting.len().saturating_sub(CALLS_IN_FLIGHT));
        }
        steps.push(Step { entry, ending: None });
    }
    steps
}

/// The places in `log` of the calls of `session` that were asked about and then ran.
pub fn asked_calls_that_ran(
    source: &mut dyn Source,
    log: &str,
    session: &str,
) -> Result<HashSet<i64>, Error> {
    let entries = Scope::session(session).entries(source, log).collect::<Result<Vec<_>, _>>()?;
    let asked = |step: &Step| step.entry.record.decision == Some(Decision::Ask);
    Ok(steps(entries)
        .into_iter()
        .filter(asked)
        .filter(Step::ran)
        .map(|step| step.entry.seq)
        .collect())
}

/// The latest of `calls` with the ending's arguments or, as another program's hook may have
/// changed those, the latest with its tool.
fn call_ended_by<'r>(ending: &Record, calls: impl Iterator<Item = &'r Record>) -> Option<usize> {
    if !matches!(ending.hook, HookKind::PostToolUse | HookKind::ErrorOccurred) {
        return None;
    }
    let alike = |call: &Record| call.tool == ending.tool && call.agent_id == ending.agent_id;
    let candidates = calls.enumerate().filter(|(_, call)| alike(call));
    candidates.max_by_key(|(_, call)| call.final_args() == ending.final_args()).map(|(at, _)| at)
}

/// The subagents of a session, as far as its records have shown them.
#[derive(Debug, Default)]
pub struct Agents {
    depths: HashMap<String, usize>,
}

impl Agents {
    /// How far below the root agent the one of this record is.
    pub fn depth(&mut self, record: &Record) -> usize {
        let Some(agent) = &record.agent_id else { return 0 };
        if let Some(&depth) = self.depths.get(agent) {
            return depth;
        }
        let parent = record.parent_agent_id.as_ref().and_then(|parent| self.depths.get(parent));
        let depth = parent.map_or(1, |depth| depth + 1);
        self.depths.insert(agent.clone(), depth);
        depth
    }
}
