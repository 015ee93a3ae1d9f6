//! `tenter log`: a list of sessions, or hook calls as a timeline.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::process::ExitCode;

use clap::Args;
use serde::Serialize;
use tenter_audit::{
    Entry, Figure, Filter, Position, Reader, Source, Summary, duration_text, printable,
    project_name, short_ids, thousands,
};
use tenter_hooks::Decision;

use super::POLL;
use super::empty::{NOTHING_YET, why_empty};
use super::output::{
    self, Timeline, json_line, local_time, mention_unreadable, shorten, table, tell,
};
use super::select::{Calls, Database, Sessions};

const LISTED_SESSIONS: usize = 20;
const SESSIONS_AT_ONCE: usize = 200;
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
        let Some((mut reader, filter)) = self.sessions.open_reader(&self.database)? else {
            if !self.json {
                tell(NOTHING_YET);
            }
            return Ok(ExitCode::SUCCESS);
        };
        let filter = self.calls.narrow(filter);
        let printed = if self.sessions.session.is_some() || self.calls.are_chosen() {
            self.print_calls(&mut reader, &filter, &mut out)?
        } else {
            self.print_sessions(&mut reader, &filter, &mut out)?
        };
        out.flush()?;
        mention_unreadable(&reader);
        if printed == 0 && !self.json && self.limit != Some(0) {
            tell(why_empty(&mut reader, &filter, &self.sessions)?);
        }
        Ok(ExitCode::SUCCESS)
    }

    fn print_sessions(
        &self,
        reader: &mut Reader,
        filter: &Filter,
        out: &mut impl Write,
    ) -> anyhow::Result<usize> {
        let limit = self.limit.unwrap_or(if self.json { usize::MAX } else { LISTED_SESSIONS });
        let stats = reader.stats(filter)?;
        let all = stats.latest_sessions();
        let sessions = &all[..all.len().min(limit)];
        let (mut rows, ids) =
            (vec![COLUMNS.map(str::to_owned)], short_ids(sessions.iter().copied()));
        for sessions in sessions.chunks(SESSIONS_AT_ONCE) {
            for summary in reader.summaries(sessions, &Filter::default())? {
                if self.json {
                    json_line(out, &summary)?;
                } else {
                    rows.push(session_row(ids[&*summary.session], &summary));
                }
            }
        }
        if rows.len() > 1 {
            table(out, &rows)?;
            out.flush()?;
            if self.limit.is_none() && all.len() > limit {
                tell("There are earlier sessions; --limit shows more.");
            }
        }
        Ok(sessions.len())
    }

    fn print_calls(
        &self,
        reader: &mut Reader,
        filter: &Filter,
        out: &mut impl Write,
    ) -> anyhow::Result<usize> {
        let (mut timeline, mut asks, mut printed) = (Timeline::default(), Asks::default(), 0);
        let mut print = |reader: &mut Reader, position: Position, entry: Entry| {
            let ran = asks.ran(reader, &position, &entry)?;
            printed += 1;
            anyhow::Ok(self.print(out, &mut timeline, &ShownCall { entry, ran })?)
        };
        match self.limit {
            None => reader.for_each(filter, print)?,
            Some(limit) => {
                let latest = reader.latest(filter, None, limit, usize::MAX)?.calls;
                for (position, entry) in latest.into_iter().rev() {
                    print(reader, position, entry)?;
                }
            }
        }
        Ok(printed)
    }

    /// Ends only with an error. A session or a `--since` is shown from its start, all else from now.
    fn follow(
        &self,
        mut source: &mut dyn Source,
        out: &mut impl Write,
    ) -> anyhow::Result<ExitCode> {
        let filter = loop {
            match self.sessions.filter_if_found(&mut source)? {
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

/// By session, the calls that were asked about and then ran.
#[derive(Default)]
struct Asks(HashMap<String, HashSet<Position>>);

impl Asks {
    /// `None` unless the call was asked about.
    fn ran(
        &mut self,
        reader: &mut Reader,
        position: &Position,
        entry: &Entry,
    ) -> anyhow::Result<Option<bool>> {
        if entry.record.decision != Some(Decision::Ask) {
            return Ok(None);
        }
        if !self.0.contains_key(&entry.session) {
            let steps = reader.timeline(&entry.session, None)?.into_iter();
            let ran = steps.filter(|step| step.ran && step.decision == Some(Decision::Ask));
            self.0.insert(entry.session.clone(), ran.map(|step| step.call).collect());
        }
        Ok(Some(self.0[&entry.session].contains(position)))
    }
}

const COLUMNS: [&str; 11] = [
    "SESSION",
    "STARTED",
    "TOOK",
    "HOST",
    "PROJECT",
    "TOOLS",
    "DENIED",
    "ASKED",
    "BLOCKED",
    "END",
    "FIRST PROMPT",
];

fn session_row(id: &str, summary: &Summary) -> [String; COLUMNS.len()] {
    let Summary { stats, project, .. } = summary;
    [
        printable(id),
        local_time(summary.start, "%Y-%m-%d %H:%M"),
        duration_text(stats.metrics().duration_ms),
        printable(&summary.host),
        printable(&project_name(project)),
        thousands(stats.count(Figure::ToolCalls)),
        thousands(stats.count(Figure::Denied)),
        thousands(stats.count(Figure::Asked)),
        thousands(stats.count(Figure::BlockedPrompts)),
        printable(summary.end_reason.as_deref().unwrap_or("-")),
        shorten(summary.first_prompt.as_deref().unwrap_or_default(), PROMPT_CHARACTERS),
    ]
}
