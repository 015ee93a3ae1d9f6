//! Large logs, made by repeating a session that real hooks recorded.

use jiff::SignedDuration;
use tenter_audit::{Record, Store};

use super::Machine;

const SESSIONS_AT_ONCE: usize = 4;

impl Machine {
    /// Fills the log with `sessions` sessions of `turns` turns, each turn eight records long and
    /// each session two more. Several run at once, so that their records interleave.
    pub(crate) fn fill(&self, sessions: usize, turns: usize) {
        let template = template();
        let (start, turn, end) = (&template[..1], &template[1..9], &template[9..]);
        let script = start.iter().chain(turn.iter().cycle().take(turn.len() * turns)).chain(end);
        let mut store = Store::create(&self.sandbox.tenter_home()).unwrap();
        let mut written = 0;
        for group in Vec::from_iter(0..sessions).chunks(SESSIONS_AT_ONCE) {
            let calls = script.clone().flat_map(|record| group.iter().map(move |&at| (record, at)));
            let records = calls.map(|(record, session)| {
                written += 1;
                copy(record, &session_id(session), written)
            });
            store.import(records).unwrap();
        }
    }
}

/// Spread over the index, as a host's random ids are.
pub(crate) fn session_id(number: usize) -> String {
    format!("{:08x}-0000-4000-8000-{number:012x}", (number as u32).wrapping_mul(0x9e37_79b9))
}

fn template() -> Vec<Record> {
    let machine = Machine::with_policy(super::POLICY);
    machine.record_session("s");
    let records = machine.json(&["log", "--session", "s"]).into_iter();
    records.map(|record| serde_json::from_value(record).unwrap()).collect()
}

fn copy(record: &Record, session: &str, number: i64) -> Record {
    let rename = |id: &String| id.replacen('s', session, 1);
    Record {
        id: format!("{number:032x}"),
        time: record.time + SignedDuration::from_secs(number),
        session_id: rename(&record.session_id),
        agent_id: record.agent_id.as_ref().map(rename),
        parent_agent_id: record.parent_agent_id.as_ref().map(rename),
        ..record.clone()
    }
}
