//! Prints what the log holds, none of which may steer the terminal.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;
use tenter_audit::{
    Agents, Entry, NoteKind, Reader, Record, Source, is_hidden, printable, thousands,
};
use tenter_hooks::{Decision, HookKind};

pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const BOLD: Style = Style::new().bold();
const RED: Style = AnsiColor::Red.on_default().bold();

/// How much of a result's excerpt a line shows.
const RESULT_CHARACTERS: usize = 80;

/// Standard output, in colour where that is a terminal.
pub(crate) fn stdout() -> impl Write {
    io::BufWriter::new(anstream::stdout().lock())
}

pub(crate) fn tell(message: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{message}");
}

/// A bar that counts records. It shows only on a terminal.
pub(super) fn progress_bar() -> ProgressBar {
    let style =
        ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} records, {eta} left");
    ProgressBar::no_length().with_style(style.expect("the template is valid"))
}

pub(super) fn mention_spool(source: &dyn Source) {
    if let waiting @ 1.. = source.waiting() {
        let waiting = counted(waiting as u64, "record");
        tell(format!("Not yet in the chain, and so left out: {waiting} in the spool."));
    }
}

pub(super) fn mention_unreadable(reader: &Reader) {
    if let unreadable @ 1.. = reader.unreadable() {
        let records = counted(unreadable, "record");
        tell(format!("Cannot be read, and so left out: {records}. `tenter verify` says more."));
    }
}

/// One object on one line. JSON escapes only some of the characters that a terminal obeys.
pub(crate) fn json_line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    for piece in serde_json::to_string(value)?.split_inclusive(is_hidden) {
        let plain = piece.trim_end_matches(is_hidden);
        out.write_all(plain.as_bytes())?;
        piece[plain.len()..].encode_utf16().try_for_each(|unit| write!(out, "\\u{unit:04x}"))?;
    }
    writeln!(out)
}

pub(crate) fn local_time(time: Timestamp, format: &str) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime(format).to_string()
}

/// `1 record`, `2 records`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", thousands(count), if count == 1 { "" } else { "s" })
}

pub(crate) fn short_id(id: &str) -> String {
    printable(tenter_audit::short_id(id))
}

pub(crate) fn shorten(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((cut, _)) => format!("{}…", printable(&text[..cut])),
        None => printable(text),
    }
}

pub(super) fn decision_style(decision: Decision) -> Style {
    match decision {
        Decision::Allow => AnsiColor::Green.on_default(),
        Decision::Ask => AnsiColor::Yellow.on_default().bold(),
        _ => RED,
    }
}

/// Prints rows with their columns aligned, under the first as a heading.
pub(super) fn table<const N: usize>(out: &mut impl Write, rows: &[[String; N]]) -> io::Result<()> {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
    for (index, row) in rows.iter().enumerate() {
        // The formatter takes no width beyond 65,535.
        let pad = |(cell, width): (&String, usize)| format!("{cell:0$}  ", width.min(80));
        let line: String = row.iter().zip(widths).map(pad).collect();
        let style = if index == 0 { DIM } else { Style::new() };
        writeln!(out, "{style}{}{style:#}", line.trim_end())?;
    }
    Ok(())
}

/// Prints hook calls one below the other, with a heading wherever the session or the day changes.
#[derive(Default)]
pub(super) struct Timeline {
    heading: Option<(String, String)>,
    agents: Agents,
    agent: Option<String>,
}

impl Timeline {
    /// `ran` says what came of a call that was asked about.
    pub(super) fn print(
        &mut self,
        out: &mut impl Write,
        entry: &Entry,
        ran: Option<bool>,
    ) -> io::Result<()> {
        let record = &entry.record;
        self.print_heading(out, entry)?;
        let bars = "│ ".repeat(self.agents.depth(record));
        let margin = format!("{DIM}{:10}{bars}{DIM:#}", "");
        if self.agent != record.agent_id
            && let Some(id) = &record.agent_id
        {
            let kind = printable(record.agent_type.as_deref().unwrap_or_default());
            writeln!(out, "{margin}{DIM}subagent {kind} {}{DIM:#}", short_id(id))?;
        }
        self.agent.clone_from(&record.agent_id);

        let (time, label) = (local_time(record.time, "%H:%M:%S"), printable(record.label()));
        let style = label_style(record.hook);
        writeln!(out, "{DIM}{time}  {bars}{DIM:#}{style}{label:8}{style:#} {}", subject(record))?;
        let answer = ran.map(|ran| if ran { "then it ran" } else { "it did not run" }.to_owned());
        remarks(record)
            .into_iter()
            .chain(answer)
            .try_for_each(|remark| writeln!(out, "{margin}{:9}{remark}", ""))
    }

    fn print_heading(&mut self, out: &mut impl Write, entry: &Entry) -> io::Result<()> {
        let Record { time, host, user, machine, folder, .. } = &entry.record;
        let day = local_time(*time, "%Y-%m-%d");
        let heading = Some((entry.session.clone(), day.clone()));
        if heading == self.heading {
            return Ok(());
        }
        let gap = if self.heading.is_some() { "\n" } else { "" };
        (self.heading, self.agent) = (heading, None);
        let place = printable(&format!("{day}  {host}  {user}@{machine}  {}", folder.display()));
        writeln!(out, "{gap}{BOLD}Session {}{BOLD:#}  {place}", printable(&entry.session))
    }
}

fn label_style(hook: HookKind) -> Style {
    match hook {
        HookKind::UserPromptSubmitted => AnsiColor::Blue.on_default().bold(),
        HookKind::PreToolUse => BOLD,
        HookKind::ErrorOccurred => RED,
        _ => DIM,
    }
}

fn subject(record: &Record) -> String {
    match record.result_bytes() {
        Some(bytes) => {
            let excerpt = shorten(record.subject().trim(), RESULT_CHARACTERS);
            format!("{DIM}{}: {excerpt}{DIM:#}", counted(bytes, "byte"))
        }
        None => printable(&record.subject()),
    }
}

fn remarks(record: &Record) -> Vec<String> {
    let decision = record.decision.map(|decision| {
        let style = decision_style(decision);
        let rule = record.rule.as_ref().map(|rule| format!(" by {}", printable(rule)));
        let reason = record.reason.as_ref().map(|reason| format!(": {}", printable(reason)));
        format!(
            "{style}{decision}{}{style:#}{}",
            rule.unwrap_or_default(),
            reason.unwrap_or_default()
        )
    });
    let notes = record.notes().into_iter().map(|note| {
        let style = match note.kind {
            NoteKind::Change => AnsiColor::Cyan.on_default(),
            NoteKind::Observed => AnsiColor::Magenta.on_default(),
            NoteKind::Failure => RED,
        };
        format!("{style}{}{style:#}", printable(&note.text))
    });
    decision.into_iter().chain(notes).collect()
}
