//! What a page gathers beside [`Stats`](crate::Stats), in the same pass over the index.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::{Figure, Matches};

/// How many different values of one kind are kept.
const MOST_VALUES: usize = 200;

/// Each figure in each of some consecutive slots of time.
#[derive(Debug)]
pub struct FiguresOverTime {
    bounds: Vec<i64>,
    counts: Vec<[u64; Figure::ALL.len()]>,
}

impl FiguresOverTime {
    /// `bounds` are the times between the slots, in Unix milliseconds and in order. The first slot
    /// has no start, and the last no end.
    pub fn new(bounds: Vec<i64>) -> Self {
        Self { counts: vec![Default::default(); bounds.len() + 1], bounds }
    }

    /// Counts the calls that a filter took from one block of the index.
    pub fn add(&mut self, matches: &Matches<'_>) {
        let slot_of = |time: i64| self.bounds.partition_point(|&bound| bound <= time);
        for slot in slot_of(matches.info.earliest)..=slot_of(matches.info.latest) {
            let start = slot.checked_sub(1).map_or(i64::MIN, |before| self.bounds[before]);
            let end = self.bounds.get(slot).copied().unwrap_or(i64::MAX);
            for (context, facts, tally) in matches.tallies_within(start..end) {
                for figure in Figure::ALL.into_iter().filter(|it| it.counts(context, facts)) {
                    self.counts[slot][figure as usize] += tally.calls;
                }
            }
        }
    }

    /// How many calls the figure counts in a slot.
    pub fn count(&self, slot: usize, figure: Figure) -> u64 {
        self.counts[slot][figure as usize]
    }
}

/// Values that occur in a log, which one might filter by.
#[derive(Debug, Default)]
#[expect(missing_docs, reason = "each is named as the condition of `Filter` that takes it")]
pub struct SeenValues {
    pub projects: BTreeSet<PathBuf>,
    pub hosts: BTreeSet<String>,
    pub machines: BTreeSet<String>,
    pub users: BTreeSet<String>,
    pub tools: BTreeSet<String>,
    pub rules: BTreeSet<String>,
}

impl SeenValues {
    /// Takes in a whole block, so that a filter in force hides no other choice.
    pub fn add(&mut self, matches: &Matches<'_>) {
        let (contexts, facts) = matches.vocabulary();
        for context in contexts.iter().filter(|context| context.agent.is_none()) {
            keep(&mut self.projects, &context.project);
            keep(&mut self.hosts, &context.host);
            keep(&mut self.machines, &context.machine);
            keep(&mut self.users, &context.user);
        }
        for facts in facts {
            facts.tool.iter().for_each(|tool| keep(&mut self.tools, tool));
            facts
                .rules
                .iter()
                .chain(&facts.observed_rules)
                .for_each(|rule| keep(&mut self.rules, rule));
        }
    }
}

fn keep<T: Ord + Clone>(values: &mut BTreeSet<T>, value: &T) {
    if values.len() < MOST_VALUES && !values.contains(value) {
        values.insert(value.clone());
    }
}
