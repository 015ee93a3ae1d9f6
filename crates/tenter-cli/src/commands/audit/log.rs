//! `tenter log`: a list of sessions, or hook calls as a timeline.

use std::collections::{HashMap, HashSet, VecDeque};
use std::io::{self, Write};
use std::process::ExitCode;

use clap::Args;
use serde::Serialize;
use tenter_audit::{
    Entry, Filter, Source, Summary, asked_calls_that_ran, duration_text, printable, project_name,
    summaries, thousands,
};
use tenter_hooks::Decision;

use super::POLL;
use super::empty::{NOTHING_YET, why_empty};
use super::output::{self, Timeline, json_line, local_time, short_id, shorten, table, tell};
use super::select::{Calls, Database, Sessions};

const LISTED_SESSIONS: usize = 20;
const PROMPT_CHARACTERS: usize = 50;

#[derive(Args)]
pub(crate) struct Log {
    /// Print one JSON object for each session, or for each hook call
    #[arg(long)]
    json: bool,
    /// Go on to print hook calls as they are recorded
    #[arg(short, long)]
    follow: bool,
    /// Only the latest N [default: 20 sessions in a table, and otherwise all]
    #[arg(short = 'n', long, value_name = "N", conflicts_with = "follow")]
    limit: Option<usize>,
    #[command(flatten)]
    database: Database,
    #[command(flatten)]
    sessions: Sessions,
    #[command(flatten)]
    calls: Calls,
}

impl Log {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let mut out = output::stdout();
        if self.follow {
            return self.follow(&mut *self.database.open_or_create()?, &mut out);
        }
        let Some((mut source, filter)) = self.sessions.open(&self.database)? else {
            if !self.json {
                tell(NOTHING_YET);
            }
            return Ok(ExitCode::SUCCESS);
        };
        let (source, filter) = (&mut *source, self.calls.narrow(filter));
        let printed = if self.sessions.session.is_some() || self.calls.are_chosen() {
            self.print_calls(source, &filter, &mut out)?
        } else {
            self.print_sessions(source, &filter, &mut out)?
        };
        out.flush()?;
        if printed == 0 && !self.json {
            tell(why_empty(source, &filter, &self.sessions)?);
        }
        Ok(ExitCode::SUCCESS)
    }

    fn print_sessions(
        &self,
        source: &mut dyn Source,
        filter: &Filter,
        out: &mut impl Write,
    ) -> anyhow::Result<usize> {
        let limit = self.limit.unwrap_or(if self.json { usize::MAX } else { LISTED_SESSIONS });
        let mut sessions = summaries(source, filter)?;
        let (mut rows, mut printed) = (vec![COLUMNS.map(str::to_owned)], 0);
        for summary in sessions.by_ref().take(limit) {
            if self.json {
                json_line(out, &summary?)?;
            } else {
                rows.push(session_row(&summary?));
            }
            printed += 1;
        }
        if rows.len() > 1 {
            table(out, &rows)?;
            out.flush()?;
            if self.limit.is_none() && sessions.next().is_some() {
                tell("There are earlier sessions; --limit shows more.");
            }
        }
        Ok(printed)
    }

    fn print_calls(
        &self,
        source: &mut dyn Source,
        filter: &Filter,
        out: &mut impl Write,
    ) -> anyhow::Result<usize> {
        let (mut timeline, mut latest, mut found) = (Timeline::default(), VecDeque::new(), 0);
        for_each_call(source, filter, |call| {
            found += 1;
            let Some(limit) = self.limit else { return self.print(out, &mut timeline, &call) };
            // A team's logs are read one after the other, so a later call may come first.
            let time = call.entry.record.time;
            let place = latest.partition_point(|kept: &ShownCall| kept.entry.record.time <= time);
            latest.insert(place, call);
            latest.drain(..latest.len().saturating_sub(limit));
            Ok(())
        })?;
        latest.iter().try_for_each(|call| self.print(out, &mut timeline, call))?;
        Ok(found)
    }

    /// Ends only with an error. A session or a `--since` is shown from its start, all else from now.
    fn follow(&self, source: &mut dyn Source, out: &mut impl Write) -> anyhow::Result<ExitCode> {
        let filter = loop {
            match self.sessions.filter_if_found(source)? {
                Some(filter) => break self.calls.narrow(filter),
                None => std::thread::sleep(POLL),
            }
        };
        let mut positions = HashMap::new();
        if filter.session.is_none() && filter.since.is_none() {
            positions.extend(source.logs()?.into_iter().map(|log| (log.id, log.last)));
        }
        let mut timeline = Timeline::default();
        loop {
            for log in source.logs()? {
                let after = positions.insert(log.id.clone(), log.last).unwrap_or(0);
                if after < log.last {
                    for entry in filter.entries(source, &log, after) {
                        self.print(out, &mut timeline, &ShownCall { entry: entry?, ran: None })?;
                    }
                }
            }
            out.flush()?;
            std::thread::sleep(POLL);
        }
    }

    fn print(
        &self,
        out: &mut impl Write,
        timeline: &mut Timeline,
        call: &ShownCall,
    ) -> io::Result<()> {
        if self.json { json_line(out, call) } else { timeline.print(out, &call.entry, call.ran) }
    }
}

#[derive(Serialize)]
struct ShownCall {
    #[serde(flatten)]
    entry: Entry,
    /// For a call that was asked about, whether it then ran.
    #[serde(skip_serializing_if = "has_not_run")]
    ran: Option<bool>,
}

fn has_not_run(ran: &Option<bool>) -> bool {
    *ran != Some(true)
}

/// Reading pauses at the first ask of each session, to look up what came of that session's asks.
fn for_each_call(
    source: &mut dyn Source,
    filter: &Filter,
    mut visit: impl FnMut(ShownCall) -> io::Result<()>,
) -> anyhow::Result<()> {
    for log in source.logs()? {
        let (mut ran_by_session, mut after) = (HashMap::<String, HashSet<i64>>::new(), 0);
        loop {
            let mut unknown_session = None;
            for entry in filter.entries(source, &log, after) {
                let entry = entry?;
                let is_ask = entry.record.decision == Some(Decision::Ask);
                let ran = ran_by_session.get(&entry.session).filter(|_| is_ask);
                if is_ask && ran.is_none() {
                    (after, unknown_session) = (entry.seq - 1, Some(entry.session));
                    break;
                }
                visit(ShownCall { ran: ran.map(|ran| ran.contains(&entry.seq)), entry })?;
            }
            let Some(session) = unknown_session else { break };
            let ran = asked_calls_that_ran(source, &log.id, &session)?;
            ran_by_session.insert(session, ran);
        }
    }
    Ok(())
}

const COLUMNS: [&str; 10] = [
    "SESSION",
    "STARTED",
    "TOOK",
    "HOST",
    "PROJECT",
    "TOOLS",
    "DENIED",
    "ASKED",
    "END",
    "FIRST PROMPT",
];

fn session_row(summary: &Summary) -> [String; COLUMNS.len()] {
    let Summary { stats, project, .. } = summary;
    [
        short_id(&summary.session),
        local_time(summary.start, "%Y-%m-%d %H:%M"),
        duration_text(stats.metrics.duration_ms),
        printable(&summary.host),
        printable(&project_name(project)),
        thousands(stats.tool_calls()),
        thousands(stats.stopped()),
        thousands(stats.metrics.asked),
        printable(summary.end_reason.as_deref().unwrap_or("-")),
        shorten(summary.first_prompt.as_deref().unwrap_or_default(), PROMPT_CHARACTERS),
    ]
}
