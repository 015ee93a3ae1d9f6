//! `tenter stats`: the figures of one session, or of many.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::Args;
use tenter_audit::{Figure, Ranking, duration_text, printable, ranked, thousands};

use super::empty::why_empty;
use super::output::{self, BOLD, json_line, mention_unreadable, tell};
use super::select::{Database, Sessions};

#[derive(Args)]
pub(crate) struct Stats {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    database: Database,
    #[command(flatten)]
    sessions: Sessions,
}

impl Stats {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let mut stats = tenter_audit::Stats::default();
        if let Some((mut reader, filter)) = self.sessions.open_reader(&self.database)? {
            stats = reader.stats(&filter)?;
            if stats.records == 0 && !self.json {
                tell(why_empty(&mut reader, &filter, &self.sessions)?);
            }
            mention_unreadable(&reader);
        }
        let mut out = output::stdout();
        if self.json {
            json_line(&mut out, &stats)?;
        } else {
            print(&mut out, &stats)?;
        }
        out.flush()?;
        Ok(ExitCode::SUCCESS)
    }
}

fn print(out: &mut impl Write, stats: &tenter_audit::Stats) -> io::Result<()> {
    let metrics = stats.metrics();
    let count = |figure| thousands(stats.count(figure));
    let tokens = |count: Option<u64>| count.map_or_else(|| "not reported".to_owned(), thousands);
    let figures = [
        ("Sessions", thousands(stats.sessions())),
        ("Duration", duration_text(metrics.duration_ms)),
        ("Prompts", count(Figure::Prompts)),
        ("  blocked", count(Figure::BlockedPrompts)),
        ("Tool calls", count(Figure::ToolCalls)),
        ("  denied", count(Figure::Denied)),
        ("  asked", count(Figure::Asked)),
        ("  changed files", count(Figure::ChangedFiles)),
        ("Errors", count(Figure::Errors)),
        ("Retries", thousands(metrics.retries)),
        ("Failed hooks", thousands(stats.hook_failures)),
        ("  in calls", count(Figure::FailedHooks)),
        ("Masked secrets", thousands(metrics.masked_secrets)),
        ("  in calls", count(Figure::Masked)),
        ("Input tokens", tokens(metrics.input_tokens)),
        ("Output tokens", tokens(metrics.output_tokens)),
    ];
    figures.iter().try_for_each(|(name, value)| writeln!(out, "{name:16}{value:>12}"))?;
    print_counts(out, "Calls by tool", stats.ranking(Ranking::Tool))?;
    print_counts(out, "Decisions by rule", stats.ranking(Ranking::Rule))?;
    print_counts(out, "Denied calls by project", stats.ranking(Ranking::Project))?;
    print_counts(out, "Observed decisions by rule", stats.ranking(Ranking::ObservedRule))?;
    print_counts(out, "Sessions by end reason", &stats.end_reasons())
}

fn print_counts(
    out: &mut impl Write,
    title: &str,
    counts: &BTreeMap<String, u64>,
) -> io::Result<()> {
    if !counts.is_empty() {
        writeln!(out, "\n{BOLD}{title}{BOLD:#}")?;
    }
    let mut lines = ranked(counts).into_iter();
    lines
        .try_for_each(|(name, count)| writeln!(out, "{:>9}  {}", thousands(count), printable(name)))
}
