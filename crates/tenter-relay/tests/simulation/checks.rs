//! What has happened in one run, and the promises that must hold of it.
//!
//! Each prompt, output, answer and error has a text of its own, such as `<output 7>`.

use std::collections::{BTreeMap, HashSet};

/// What the simulated masker replaces.
pub(crate) const SECRET: &str = "hunter2";

/// Situations that the seeds must reach together, or the checks would pass for want of a case.
const SITUATIONS: &[&str] = &[
    "abort",
    "blocked prompt",
    "close for every client",
    "context sent again",
    "denied tool",
    "expired session",
    "client leaves during a turn",
    "lone surrogate",
    "resume of an open session",
    "retry",
    "runtime died",
    "steering",
    "tool ran",
    "withheld text",
];

#[derive(Default)]
pub(crate) struct Checks {
    /// The tool calls that the chain has let pass.
    pub(crate) cleared_tools: HashSet<String>,
    /// The texts that no application may see.
    pub(crate) withheld: HashSet<String>,
    /// The events that applications were sent, and the histories.
    pub(crate) shown_live: String,
    pub(crate) shown_in_history: String,
    pub(crate) opens: usize,
    pub(crate) session_ends: usize,
    /// Whether timers may fire while the peers are still at work. Order is promised only if not.
    pub(crate) has_early_timers: bool,
    pub(crate) coverage: Coverage,
}

#[derive(Debug, Default)]
pub(crate) struct Coverage(BTreeMap<&'static str, u64>);

impl Checks {
    pub(crate) fn reach(&mut self, situation: &'static str) {
        *self.coverage.0.entry(situation).or_default() += 1;
    }

    pub(crate) fn withhold(&mut self, text: &str) {
        self.reach("withheld text");
        self.withheld.insert(text.to_owned());
    }

    pub(crate) fn tool_runs(&mut self, tool: &str) {
        self.reach("tool ran");
        assert!(self.cleared_tools.contains(tool), "{tool} ran unjudged");
    }

    pub(crate) fn assert_at_end(&self) {
        assert_eq!(self.session_ends, self.opens, "each create or resume gets one sessionEnd");
        assert!(!self.shown_live.contains(SECRET), "an event shows the secret");
        assert!(!self.shown_in_history.contains(SECRET), "a history shows the secret");
        for text in &self.withheld {
            assert!(!self.shown_live.contains(text), "an event shows {text}");
            assert!(!self.shown_in_history.contains(text), "a history shows {text}");
        }
    }
}

impl Coverage {
    pub(crate) fn add(&mut self, other: Self) {
        for (situation, count) in other.0 {
            *self.0.entry(situation).or_default() += count;
        }
    }

    pub(crate) fn assert_complete(&self) {
        for situation in SITUATIONS {
            assert!(self.0.contains_key(situation), "no seed reaches: {situation}");
        }
    }
}
