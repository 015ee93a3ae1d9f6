//! Figures over hook calls. For one session they are those that its `sessionEnd` hook is given.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Serialize, Serializer};
use tenter_hooks::Metrics;

use crate::index::Tally;
use crate::{Context, Entry, Facts, Figure, Matches, Ranking, Usage};

/// What happened in any number of sessions. Its JSON is the output of `stats --json`.
#[derive(Clone, Debug, Default)]
pub struct Stats {
    /// Hook calls.
    pub records: u64,
    /// Hooks that failed. One call may have several.
    pub hook_failures: u64,
    masked_secrets: u64,
    usage: Usage,
    figures: [u64; Figure::ALL.len()],
    rankings: [BTreeMap<String, u64>; Ranking::ALL.len()],
    sessions: HashMap<Box<str>, Seen>,
}

#[derive(Clone, Debug)]
struct Seen {
    first: i64,
    last: i64,
    end_reason: Option<Box<str>>,
}

impl Stats {
    /// Counts one hook call.
    pub fn add(&mut self, entry: &Entry) {
        let tally = Tally::one(entry.record.time.as_millisecond());
        self.add_alike(&Context::of(entry), &Facts::of(&entry.record), tally);
    }

    /// Counts the calls that a filter took from one block of the index.
    pub fn add_matches(&mut self, matches: &Matches<'_>) {
        matches.tallies().for_each(|(context, facts, tally)| self.add_alike(context, facts, tally));
    }

    /// How many calls a figure counts.
    pub fn count(&self, figure: Figure) -> u64 {
        self.figures[figure as usize]
    }

    /// The counts of a ranking, by name.
    pub fn ranking(&self, ranking: Ranking) -> &BTreeMap<String, u64> {
        &self.rankings[ranking as usize]
    }

    /// How many root sessions there are.
    pub fn sessions(&self) -> u64 {
        self.sessions.len() as u64
    }

    /// Their ids, the one with the latest call first.
    pub fn latest_sessions(&self) -> Vec<&str> {
        let sessions = self.sessions.iter().map(|(id, seen)| (Reverse(seen.last), &**id));
        let mut sessions: Vec<_> = sessions.collect();
        sessions.sort_unstable();
        sessions.into_iter().map(|(_, id)| id).collect()
    }

    /// Sessions by the reason that they last ended with.
    pub fn end_reasons(&self) -> BTreeMap<String, u64> {
        let mut counts = BTreeMap::new();
        let reasons = self.sessions.values().filter_map(|seen| seen.end_reason.as_deref());
        reasons.for_each(|reason| add_count(&mut counts, reason, 1));
        counts
    }

    /// The figures that hooks know too. The duration is the sum over the sessions.
    pub fn metrics(&self) -> Metrics {
        let mut metrics = Metrics::default();
        metrics.duration_ms = self.sessions.values().map(|it| it.last.abs_diff(it.first)).sum();
        metrics.prompts = self.count(Figure::Prompts);
        metrics.tool_calls = self.ranking(Ranking::Tool).clone();
        metrics.denied = self.count(Figure::Denied);
        metrics.asked = self.count(Figure::Asked);
        metrics.decisions_by_rule = self.ranking(Ranking::Rule).clone();
        metrics.errors = self.count(Figure::Errors);
        metrics.retries = self.usage.retries;
        metrics.masked_secrets = self.masked_secrets;
        metrics.input_tokens = self.usage.input_tokens;
        metrics.output_tokens = self.usage.output_tokens;
        metrics
    }

    pub(crate) fn add_alike(&mut self, context: &Context, facts: &Facts, tally: Tally) {
        let calls = tally.calls;
        self.records += calls;
        for (figure, count) in Figure::ALL.into_iter().zip(&mut self.figures) {
            *count += if figure.counts(context, facts) { calls } else { 0 };
        }
        for (ranking, counts) in Ranking::ALL.into_iter().zip(&mut self.rankings) {
            ranking.names(context, facts).for_each(|name| add_count(counts, name, calls));
        }
        let add = |total: u64, each: u64| total.saturating_add(each.saturating_mul(calls));
        let add_known = |total: Option<u64>, each: Option<u64>| {
            each.map(|each| add(total.unwrap_or(0), each)).or(total)
        };
        self.hook_failures = add(self.hook_failures, facts.failures);
        self.masked_secrets = add(self.masked_secrets, facts.masked_secrets);
        // Each end reports what was used since the session was created or resumed.
        if let Some(used) = &facts.usage {
            self.usage = Usage {
                retries: add(self.usage.retries, used.retries),
                input_tokens: add_known(self.usage.input_tokens, used.input_tokens),
                output_tokens: add_known(self.usage.output_tokens, used.output_tokens),
            };
        }
        self.follow_session(&context.session, tally, facts.end_reason.as_deref());
    }

    fn follow_session(&mut self, session: &str, tally: Tally, end_reason: Option<&str>) {
        let (first, last, end_reason) = (tally.earliest, tally.latest, end_reason.map(Box::from));
        match self.sessions.get_mut(session) {
            Some(seen) => {
                (seen.first, seen.last) = (seen.first.min(first), seen.last.max(last));
                seen.end_reason = end_reason.or(seen.end_reason.take());
            }
            None => _ = self.sessions.insert(session.into(), Seen { first, last, end_reason }),
        }
    }
}

impl Serialize for Stats {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Fields<'s> {
            sessions: u64,
            records: u64,
            #[serde(flatten)]
            metrics: Metrics,
            blocked_prompts: u64,
            observed_by_rule: &'s BTreeMap<String, u64>,
            hook_failures: u64,
            end_reasons: BTreeMap<String, u64>,
        }
        let fields = Fields {
            sessions: self.sessions(),
            records: self.records,
            metrics: self.metrics(),
            blocked_prompts: self.count(Figure::BlockedPrompts),
            observed_by_rule: self.ranking(Ranking::ObservedRule),
            hook_failures: self.hook_failures,
            end_reasons: self.end_reasons(),
        };
        fields.serialize(serializer)
    }
}

/// One session at a glance.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// Its id.
    pub session: String,
    /// The time of its first hook call.
    pub start: Timestamp,
    /// The agent program.
    pub host: String,
    /// The account.
    pub user: String,
    /// The computer.
    pub machine: String,
    /// The folder in which it started.
    pub folder: PathBuf,
    /// The root of its project.
    pub project: PathBuf,
    /// Its first prompt that is on record.
    pub first_prompt: Option<String>,
    /// The reason that it last ended with.
    pub end_reason: Option<String>,
    /// The ids of its subagents.
    pub subagents: BTreeSet<String>,
    /// The figures of those of its calls that were asked for.
    pub stats: Stats,
}

impl Summary {
    /// An empty summary of the session whose first hook call has this context.
    pub(crate) fn new(first: &Context) -> Self {
        let Context { session, host, user, machine, folder, project, .. } = first.clone();
        Self {
            session,
            start: Timestamp::MAX,
            host,
            user,
            machine,
            folder,
            project,
            first_prompt: None,
            end_reason: None,
            subagents: BTreeSet::new(),
            stats: Stats::default(),
        }
    }

    /// Takes in more of the session, apart from its figures and its prompt.
    pub(crate) fn add_alike(&mut self, context: &Context, facts: &Facts, tally: Tally) {
        self.start =
            self.start.min(Timestamp::from_millisecond(tally.earliest).unwrap_or_default());
        self.subagents.extend(context.agent.clone());
        self.end_reason = facts.end_reason.clone().or(self.end_reason.take());
    }
}

fn add_count(counts: &mut BTreeMap<String, u64>, name: &str, more: u64) {
    match counts.get_mut(name) {
        Some(count) => *count += more,
        None => _ = counts.insert(name.to_owned(), more),
    }
}
