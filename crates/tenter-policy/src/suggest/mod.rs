//! Finds the `allow` rules that would have saved the most questions, in memory of a fixed size.

mod allowance;
mod commands;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use tenter_hooks::Decision;
use tenter_rules::{AnalyzedCall, Coverage, PathContext};

use crate::format::Ruling;
use crate::{Call, Layers, RuleMatch};
pub use allowance::Allowance;

/// Past this many kinds of call, the rarer half is forgotten.
const MAX_KINDS: usize = 5000;
/// A call that needs more rules than this is not worth them.
const MAX_RULES_FOR_A_CALL: usize = 8;
/// A rule for a call that was made once saves nothing.
const MIN_CALLS: u64 = 2;
const EXAMPLES: usize = 3;
const EXAMPLE_BYTES: usize = 500;

/// A rule to suggest.
#[derive(Clone, Debug)]
pub struct Suggestion {
    /// What it allows.
    pub allowance: Allowance,
    /// How many calls it would have allowed, alone or with the other suggestions.
    pub calls: u64,
    /// Some of those calls.
    pub examples: Vec<String>,
}

/// The calls that were left to a person, by the rules that they need.
#[derive(Debug, Default)]
pub struct Questions {
    count: u64,
    kinds: BTreeMap<BTreeSet<Allowance>, Kind>,
    /// The rules that are worth suggesting and not yet ruled out. Made for the first stopped call.
    open: Option<Vec<Allowance>>,
    ruled_out: BTreeSet<Allowance>,
}

#[derive(Debug, Default)]
struct Kind {
    calls: u64,
    examples: Vec<String>,
}

impl Questions {
    /// Counts a call, if `layers` would still leave it to a person and no rule asks about it.
    pub fn add(&mut self, layers: &Layers, call: &Call<'_>, example: &str) {
        let Ok(found) = layers.analyze(call) else { return };
        let verdict = layers.verdict(call, Ok(&found), None);
        let asks_by_default = |matched: &RuleMatch| {
            matched.rule == RuleMatch::DEFAULT && matched.decision == Decision::Ask
        };
        let is_undecided = verdict.decision().is_none();
        if !verdict.deciding().all(asks_by_default) || is_undecided && !allowance::hosts_ask(call) {
            return;
        }
        self.count += 1;
        let Some(needed) = needed(layers, call, &found) else { return };
        let kind = self.kinds.entry(needed).or_default();
        kind.calls += 1;
        add_example(&mut kind.examples, &example[..example.floor_char_boundary(EXAMPLE_BYTES)]);
        if self.kinds.len() > MAX_KINDS {
            let mut kinds = Vec::from_iter(std::mem::take(&mut self.kinds));
            kinds.sort_by_key(|(_, kind)| Reverse(kind.calls));
            self.kinds = kinds.into_iter().take(MAX_KINDS / 2).collect();
        }
    }

    /// Rules out whatever covers any part of a call that was stopped in the project at `root`.
    ///
    /// Call it after the last [`add`](Self::add).
    pub fn rule_out(&mut self, call: &Call<'_>, root: &Path) {
        let context =
            PathContext::discover(if call.cwd.starts_with(root) { root } else { call.cwd });
        let Ok(found) = AnalyzedCall::analyze(call.tool, call.agent_type, call.cwd, &context)
        else {
            return;
        };
        let mut open = self.open.take().unwrap_or_else(|| self.worthwhile());
        self.ruled_out.extend(open.extract_if(.., |allowance| allowance.touches(&found)));
        self.open = Some(open);
    }

    /// How many calls were counted.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// How many rules would be worth suggesting, had they not been ruled out.
    pub fn ruled_out(&self) -> usize {
        self.ruled_out.len()
    }

    /// At most `limit` rules, the most useful first.
    pub fn suggestions(&self, limit: usize) -> Vec<Suggestion> {
        let (worthwhile, mut chosen) = (BTreeSet::from_iter(self.worthwhile()), BTreeSet::new());
        let mut kinds: Vec<_> =
            self.kinds.iter().filter(|it| it.0.is_subset(&worthwhile)).collect();
        // Each round takes the rules that save the most calls for each rule added.
        loop {
            let mut gains: BTreeMap<Vec<&Allowance>, u64> = BTreeMap::new();
            for (needed, kind) in &kinds {
                let missing = needed.iter().filter(|it| !chosen.contains(it)).collect();
                *gains.entry(missing).or_default() += kind.calls;
            }
            gains.retain(|missing, _| !missing.is_empty() && chosen.len() + missing.len() <= limit);
            let best =
                gains.into_iter().min_by_key(|(it, calls)| Reverse(calls * 100 / it.len() as u64));
            let Some((missing, _)) = best else { break };
            chosen.extend(missing);
        }
        kinds.retain(|(needed, _)| needed.iter().all(|it| chosen.contains(it)));
        kinds.sort_by_key(|(needed, kind)| (needed.len(), Reverse(kind.calls)));
        let suggest = |allowance: &Allowance| {
            let mut suggestion =
                Suggestion { allowance: allowance.clone(), calls: 0, examples: Vec::new() };
            for (_, kind) in kinds.iter().filter(|(needed, _)| needed.contains(allowance)) {
                suggestion.calls += kind.calls;
                kind.examples.iter().for_each(|it| add_example(&mut suggestion.examples, it));
            }
            suggestion
        };
        let mut all: Vec<_> = chosen.into_iter().map(suggest).collect();
        all.sort_by_key(|suggestion| Reverse(suggestion.calls));
        all
    }

    /// How many of the calls these rules allow between them.
    pub fn saved_by(&self, rules: &[Suggestion]) -> u64 {
        let rules: BTreeSet<_> = rules.iter().map(|rule| rule.allowance.clone()).collect();
        self.kinds.iter().filter(|it| it.0.is_subset(&rules)).map(|it| it.1.calls).sum()
    }

    /// The rules that enough calls need, and that are not ruled out.
    fn worthwhile(&self) -> Vec<Allowance> {
        let mut calls: BTreeMap<&Allowance, u64> = BTreeMap::new();
        for (needed, kind) in &self.kinds {
            needed.iter().for_each(|allowance| *calls.entry(allowance).or_default() += kind.calls);
        }
        calls.retain(|allowance, calls| *calls >= MIN_CALLS && !self.ruled_out.contains(allowance));
        calls.into_keys().cloned().collect()
    }
}

fn add_example(examples: &mut Vec<String>, example: &str) {
    if examples.len() < EXAMPLES && !examples.iter().any(|known| known == example) {
        examples.push(example.to_owned());
    }
}

/// The fewest rules that allow the call together with the policy's own. `None` if no safe ones do.
fn needed(
    layers: &Layers,
    call: &Call<'_>,
    found: &AnalyzedCall<'_>,
) -> Option<BTreeSet<Allowance>> {
    let mut by_policy = Coverage::new(found);
    for layer in layers.trusted() {
        let rules = layer.file.rule.iter().zip(&layer.conditions);
        let allowing = rules
            .filter(|(rule, _)| rule.decision == Some(Ruling::Allow) && !layer.observes(rule.mode));
        for conditions in allowing.filter_map(|(_, conditions)| conditions.as_ref()) {
            by_policy.add(conditions);
        }
    }
    let suffice = |rules: &BTreeSet<Allowance>| {
        let mut coverage = by_policy.clone();
        for conditions in rules.iter().filter_map(Allowance::conditions) {
            coverage.add(&conditions);
        }
        coverage.uncovered().is_none()
    };
    let all = Allowance::candidates(call, found, layers.root());
    let mut needed =
        Some(all.clone()).filter(|it| it.len() <= MAX_RULES_FOR_A_CALL && suffice(it))?;
    for allowance in all {
        needed.remove(&allowance);
        if !suffice(&needed) {
            needed.insert(allowance);
        }
    }
    Some(needed).filter(|needed| !needed.is_empty())
}
