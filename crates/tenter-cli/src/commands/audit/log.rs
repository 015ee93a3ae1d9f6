//! `tenter log`: a list of sessions, or hook calls as a timeline.

use std::collections::{HashMap, VecDeque};
use std::io::{self, Write};
use std::process::ExitCode;

use clap::Args;
use tenter_audit::{
    Entry, Filter, Source, Summary, duration_text, printable, summaries, thousands,
};

use super::POLL;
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
        let printed = if self.follow {
            self.follow(&mut *self.database.open_or_create()?, &mut out)?
        } else if let Some((mut source, filter)) = self.sessions.open(&self.database)? {
            if self.sessions.session.is_some() || self.calls.are_chosen() {
                self.print_calls(&mut *source, &self.calls.narrow(filter), &mut out)?
            } else {
                self.print_sessions(&mut *source, &filter, &mut out)?
            }
        } else {
            0
        };
        out.flush()?;
        if printed == 0 && !self.json {
            tell("Nothing is on record that matches.");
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
        filter.for_each(source, |entry| {
            found += 1;
            let Some(limit) = self.limit else {
                return Ok(self.print(out, &mut timeline, &entry)?);
            };
            // A team's logs are read one after the other, so a later call may come first.
            let place =
                latest.partition_point(|kept: &Entry| kept.record.time <= entry.record.time);
            latest.insert(place, entry);
            latest.drain(..latest.len().saturating_sub(limit));
            anyhow::Ok(())
        })?;
        latest.iter().try_for_each(|entry| self.print(out, &mut timeline, entry))?;
        Ok(found)
    }

    /// Ends only with an error. A session or a `--since` is shown from its start, all else from now.
    fn follow(&self, source: &mut dyn Source, out: &mut impl Write) -> anyhow::Result<usize> {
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
                        self.print(out, &mut timeline, &entry?)?;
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
        entry: &Entry,
    ) -> io::Result<()> {
        if self.json { json_line(out, entry) } else { timeline.print(out, entry) }
    }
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
    let Summary { stats, folder, .. } = summary;
    [
        short_id(&summary.session),
        local_time(summary.start, "%Y-%m-%d %H:%M"),
        duration_text(stats.metrics.duration_ms),
        printable(&summary.host),
        printable(&folder.file_name().unwrap_or(folder.as_os_str()).to_string_lossy()),
        thousands(stats.tool_calls()),
        thousands(stats.stopped()),
        thousands(stats.metrics.asked),
        printable(summary.end_reason.as_deref().unwrap_or("-")),
        shorten(summary.first_prompt.as_deref().unwrap_or_default(), PROMPT_CHARACTERS),
    ]
}
