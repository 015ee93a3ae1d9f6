//! `before_stop`: a gate that sends the agent back with its failure, a bounded number of times.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use tenter_hooks::{AgentStopReply, HookError, Origin, SessionEnd, UserPromptSubmitted};

use super::entry::MOST_RETRIES;
use super::{Program, Runner};
use crate::format::RunEvent;
use crate::hooks::limits::{CountStore, SENT_BACK, is_from_user};
use crate::{Layers, Owner};

const DEFAULT_RETRIES: u32 = 3;

/// The rule of the policy that `tenter doctor` names for its probe, whose session starts no gate.
pub const PROBE_RULE: &str = "tenter-doctor-probe";

/// What a session's gates must remember between hook calls.
pub(super) struct StopGates(CountStore);

/// Each gate is named by [`key`].
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Counts {
    /// How often each has sent the agent back since the user's last prompt.
    retries: BTreeMap<String, u32>,
    /// Those with conditions that a call has met since they last passed.
    due: BTreeSet<String>,
}

// Counts that cannot be stored are reported at the stop, and hold up no prompt or result.
impl StopGates {
    pub(super) fn new(layers: &Layers, as_file_hook: bool) -> Self {
        Self(match as_file_hook {
            true => CountStore::on_disk(layers.places.data(), "before_stop"),
            false => CountStore::in_memory(),
        })
    }

    pub(super) fn note_prompt(&self, submitted: &UserPromptSubmitted) {
        if is_from_user(submitted) {
            let _ = self.0.update(&submitted.origin, |counts: &mut Counts| counts.retries.clear());
        }
    }

    pub(super) fn mark_due(&self, gate: Program<'_>, origin: &Origin) {
        let _ = self.0.update(origin, |counts: &mut Counts| counts.due.insert(key(gate)));
    }

    pub(super) fn close(&self, end: &SessionEnd) {
        self.0.close(end);
    }
}

impl Runner {
    /// The first gate that fails decides, and the later ones wait for the next stop.
    pub(super) fn before_stop(&self, origin: &Origin) -> Result<AgentStopReply, HookError> {
        if origin.is_subagent() || is_probe(&self.layers) {
            return Ok(AgentStopReply::new());
        }
        let store = &self.gates.0;
        for gate in self.layers.programs(RunEvent::BeforeStop) {
            let (key, mut counts) =
                (key(gate), store.update(origin, |it: &mut Counts| it.clone())?);
            let retry = counts.retries.remove(&key).unwrap_or(0) + 1;
            let left_by_others = MOST_RETRIES.saturating_sub(counts.retries.values().sum());
            let most = gate.run.max_retries.map_or(DEFAULT_RETRIES, NonZeroU32::get);
            let most = most.min(left_by_others);
            if retry > most || gate.has_conditions() && !counts.due.contains(&key) {
                continue;
            }
            let outcome = self.start(gate, &[&[]], &[], origin);
            // The counts now belong to the turn after the abort.
            if origin.state.is_call_cancelled() {
                break;
            }
            let Err(fault) = outcome else {
                store.update(origin, |counts: &mut Counts| counts.due.remove(&key))?;
                continue;
            };
            store.update(origin, |counts: &mut Counts| counts.retries.insert(key, retry))?;
            let advice = match retry < most {
                true => "Fix the cause, and do not weaken the check.",
                false => {
                    "It will not be run for you again. Fix the cause and run it yourself, or tell the user that it still fails."
                }
            };
            let (name, command) = (&gate.run.name, gate.run.program.join(" "));
            return Ok(AgentStopReply::block(format!(
                "{SENT_BACK} The check `{name}` (`{command}`) {fault}\n\nThis is try {retry} of {most}. {advice}"
            )));
        }
        Ok(AgentStopReply::new())
    }
}

/// Only whoever starts the host can name a policy, and they can as well interrupt a gate.
fn is_probe(layers: &Layers) -> bool {
    let named = layers.own_files().filter(|layer| layer.owner == Owner::Named);
    named.flat_map(|layer| &layer.file.rule).any(|rule| rule.name == PROBE_RULE)
}

fn key(gate: Program<'_>) -> String {
    format!("{}: {}", gate.layer.name, gate.run.summary())
}
