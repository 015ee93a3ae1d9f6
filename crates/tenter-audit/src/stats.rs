//! Figures over hook calls. For one session they are those that its `sessionEnd` hook is given.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;
use tenter_hooks::{Decision, HookKind, Metrics};

use crate::{Entry, Error, Filter, Record, Scope, SessionRef, Source, Usage};

/// What happened in any number of sessions.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Stats {
    /// Root sessions.
    pub sessions: u64,
    /// Hook calls.
    pub records: u64,
    /// The figures that hooks know too. The duration is the sum over the sessions.
    #[serde(flatten)]
    pub metrics: Metrics,
    /// Prompts that were blocked.
    pub blocked_prompts: u64,
    /// How often each observed rule would have made a decision.
    pub observed_by_rule: BTreeMap<String, u64>,
    /// Hooks that failed.
    pub hook_failures: u64,
    /// Sessions by the reason that they last ended with.
    pub end_reasons: BTreeMap<String, u64>,
    #[serde(skip)]
    seen: HashMap<String, Seen>,
}

#[derive(Clone, Debug)]
struct Seen {
    first: i64,
    last: i64,
    end_reason: Option<String>,
}

impl Stats {
    /// Counts one hook call.
    pub fn add(&mut self, Entry { session, record, .. }: &Entry) {
        self.records += 1;
        self.follow_session(session, record);
        self.count_call(record);
        for finding in &record.findings {
            let (enforced, observed) =
                (&mut self.metrics.decisions_by_rule, &mut self.observed_by_rule);
            count(if finding.observed { observed } else { enforced }, &finding.rule);
        }
        self.hook_failures += record.failures.len() as u64;
        self.metrics.masked_secrets += record.masked_secrets;
        // Each end reports what was used since the session was created or resumed.
        if let Some(Usage { retries, input_tokens, output_tokens }) = record.usage {
            self.metrics.retries += retries;
            add_known(&mut self.metrics.input_tokens, input_tokens);
            add_known(&mut self.metrics.output_tokens, output_tokens);
        }
    }

    /// Calls that the model asked for, of all tools.
    pub fn tool_calls(&self) -> u64 {
        self.metrics.tool_calls.values().sum()
    }

    /// Tool calls that were denied and prompts that were blocked.
    pub fn stopped(&self) -> u64 {
        self.metrics.denied + self.blocked_prompts
    }

    fn count_call(&mut self, record: &Record) {
        let decided = |decision| u64::from(record.decision == Some(decision));
        match record.hook {
            HookKind::UserPromptSubmitted => {
                self.metrics.prompts += u64::from(record.agent_id.is_none());
                self.blocked_prompts += decided(Decision::Deny);
            }
            HookKind::PreToolUse => {
                count(&mut self.metrics.tool_calls, record.tool.as_deref().unwrap_or_default());
                self.metrics.denied += decided(Decision::Deny);
                self.metrics.asked += decided(Decision::Ask);
            }
            HookKind::ErrorOccurred => self.metrics.errors += 1,
            _ => {}
        }
    }

    fn follow_session(&mut self, session: &str, record: &Record) {
        let time = record.time.as_millisecond();
        let seen = self.seen.entry(session.to_owned()).or_insert_with(|| {
            self.sessions += 1;
            Seen { first: time, last: time, end_reason: None }
        });
        let before = seen.last.abs_diff(seen.first);
        (seen.first, seen.last) = (seen.first.min(time), seen.last.max(time));
        self.metrics.duration_ms += seen.last.abs_diff(seen.first) - before;

        let Some(reason) = record.end_reason() else { return };
        count(&mut self.end_reasons, reason);
        if let Some(earlier) = seen.end_reason.replace(reason.to_owned()) {
            self.end_reasons.entry(earlier).and_modify(|sessions| *sessions -= 1);
            self.end_reasons.retain(|_, sessions| *sessions > 0);
        }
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
    /// Its figures.
    pub stats: Stats,
}

impl Summary {
    /// An empty summary of the session whose first hook call this is.
    pub fn starting_with(first: &Entry) -> Self {
        let Record { time, host, user, machine, folder, .. } = first.record.clone();
        Self {
            session: first.session.clone(),
            start: time,
            host,
            user,
            machine,
            folder,
            project: first.record.project().to_owned(),
            first_prompt: None,
            end_reason: None,
            subagents: BTreeSet::new(),
            stats: Stats::default(),
        }
    }

    /// Takes in the session's next hook call.
    pub fn add(&mut self, entry: &Entry) {
        let record = &entry.record;
        self.stats.add(entry);
        self.start = self.start.min(record.time);
        self.subagents.extend(record.agent_id.clone());
        if self.first_prompt.is_none() && record.agent_id.is_none() {
            self.first_prompt = record.prompt().map(str::to_owned);
        }
        if let Some(reason) = record.end_reason() {
            self.end_reason = Some(reason.to_owned());
        }
    }
}

/// The sessions with a call that `filter` takes, the latest first. Each is read when it is reached.
pub fn summaries<'s>(
    source: &'s mut dyn Source,
    filter: &'s Filter,
) -> Result<impl Iterator<Item = Result<Summary, Error>> + 's, Error> {
    let sessions = filter.sessions(source)?.into_iter();
    Ok(sessions.filter_map(move |session| summarise(source, &session, filter).transpose()))
}

fn summarise(
    source: &mut dyn Source,
    session: &SessionRef,
    filter: &Filter,
) -> Result<Option<Summary>, Error> {
    let (mut summary, mut wanted) = (None::<Summary>, false);
    for entry in Scope::session(&session.id).entries(source, &session.log) {
        let entry = entry?;
        wanted = wanted || filter.matches(&entry);
        summary.get_or_insert_with(|| Summary::starting_with(&entry)).add(&entry);
    }
    Ok(summary.filter(|_| wanted))
}

fn count(counts: &mut BTreeMap<String, u64>, name: &str) {
    *counts.entry(name.to_owned()).or_default() += 1;
}

fn add_known(total: &mut Option<u64>, more: Option<u64>) {
    if let Some(more) = more {
        *total = Some(total.unwrap_or(0).saturating_add(more));
    }
}
