//! `tenter stats`: the figures of one session, or of many.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::Args;
use tenter_audit::{duration_text, printable, ranked, thousands};

use super::empty::why_empty;
use super::output::{self, BOLD, json_line, tell};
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
        if let Some((mut source, filter)) = self.sessions.open(&self.database)? {
            filter.for_each(&mut *source, |entry| {
                stats.add(&entry);
                anyhow::Ok(())
            })?;
            if stats.records == 0 && !self.json {
                tell(why_empty(&mut *source, &filter, &self.sessions)?);
            }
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
    let metrics = &stats.metrics;
    let tokens = |count: Option<u64>| count.map_or_else(|| "not reported".to_owned(), thousands);
    let figures = [
        ("Sessions", thousands(stats.sessions)),
        ("Duration", duration_text(metrics.duration_ms)),
        ("Prompts", thousands(metrics.prompts)),
        ("  blocked", thousands(stats.blocked_prompts)),
        ("Tool calls", thousands(stats.tool_calls())),
        ("  denied", thousands(metrics.denied)),
        ("  asked", thousands(metrics.asked)),
        ("Errors", thousands(metrics.errors)),
        ("Retries", thousands(metrics.retries)),
        ("Failed hooks", thousands(stats.hook_failures)),
        ("Masked secrets", thousands(metrics.masked_secrets)),
        ("Input tokens", tokens(metrics.input_tokens)),
        ("Output tokens", tokens(metrics.output_tokens)),
    ];
    figures.iter().try_for_each(|(name, value)| writeln!(out, "{name:16}{value:>12}"))?;
    print_counts(out, "Calls by tool", &metrics.tool_calls)?;
    print_counts(out, "Decisions by rule", &metrics.decisions_by_rule)?;
    print_counts(out, "Observed decisions by rule", &stats.observed_by_rule)?;
    print_counts(out, "Sessions by end reason", &stats.end_reasons)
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
