//! `tenter verify`: follows the hash chain of each log.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::bail;
use clap::Args;
use serde::Serialize;
use serde_json::json;
use tenter_audit::{Error, Head, Log, Source, Verdict, printable, verify};

use super::output::{self, counted, json_line, local_time, mention_spool, tell};
use super::select::Database;

#[derive(Args)]
pub(crate) struct Verify {
    /// A head that an earlier run printed. The chain must still pass through it
    #[arg(long)]
    head: Option<Head>,
    /// In a team's database, only the log whose id starts with this
    #[arg(long, value_name = "ID")]
    log: Option<String>,
    /// Print one JSON object for each log
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    database: Database,
}

#[derive(Serialize)]
struct Line<'l> {
    intact: bool,
    log: &'l str,
    #[serde(skip_serializing_if = "Option::is_none")]
    machine: Option<&'l str>,
    #[serde(flatten)]
    verdict: Verdict,
}

impl Verify {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let mut out = output::stdout();
        let checked = self.database.open().and_then(|source| match source {
            Some(mut source) => self.check(&mut *source, &mut out),
            None if self.head.is_some() => {
                self.refute(&mut out, "missing", "there is no audit log")
            }
            None => {
                tell("Nothing is on record yet.");
                Ok(true)
            }
        });
        let intact = checked.or_else(|error| match error.downcast_ref() {
            Some(damage @ Error::Damaged(_)) => {
                self.refute(&mut out, "damaged", &damage.to_string())
            }
            _ => Err(error),
        })?;
        out.flush()?;
        Ok(if intact { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn check(&self, source: &mut dyn Source, out: &mut impl Write) -> anyhow::Result<bool> {
        let mut logs = source.logs()?;
        logs.retain(|log| self.log.as_ref().is_none_or(|start| log.id.starts_with(start.trim())));
        match logs.len() {
            0 => bail!("there is no such log"),
            2.. if self.head.is_some() => bail!("a head belongs to one log; choose it with --log"),
            _ => {}
        }
        let mut verdicts = Vec::new();
        for log in &logs {
            verdicts.push(verify(source, log, self.head.as_ref())?);
        }
        let intact = verdicts.iter().all(|verdict| verdict.fault.is_none());
        if intact {
            source.check_structure()?;
        }
        for (log, verdict) in logs.iter().zip(verdicts) {
            if self.json {
                let (intact, machine) = (verdict.fault.is_none(), log.machine.as_deref());
                let line = Line { intact, log: &log.id, machine, verdict };
                json_line(out, &line)?;
            } else {
                print(out, log, &verdict)?;
            }
        }
        mention_spool(source);
        Ok(intact)
    }

    /// Reports a fault that lies in no one record.
    fn refute(&self, out: &mut impl Write, kind: &str, cause: &str) -> anyhow::Result<bool> {
        if self.json {
            json_line(out, &json!({"intact": false, "fault": {"kind": kind, "cause": cause}}))?;
        } else {
            writeln!(out, "BROKEN: {}", printable(cause))?;
        }
        Ok(false)
    }
}

fn print(out: &mut impl Write, log: &Log, verdict: &Verdict) -> io::Result<()> {
    if let Some(machine) = &log.machine {
        writeln!(out, "Log {} from {}", printable(&log.id), printable(machine))?;
    }
    let records = counted(verdict.records, "record");
    if let Some(fault) = &verdict.fault {
        return writeln!(out, "BROKEN: {fault}. Intact before it: {records}.");
    }
    writeln!(out, "Intact: {records}.")?;
    if verdict.pruned > 0 {
        let when = verdict.pruned_at.map(|time| local_time(time, ", last on %Y-%m-%d %H:%M"));
        let pruned = counted(verdict.pruned.unsigned_abs(), "record");
        writeln!(out, "Pruned: {pruned}{}.", when.unwrap_or_default())?;
    }
    if verdict.without_prompts > 0 {
        writeln!(out, "Exported without prompts: {}.", counted(verdict.without_prompts, "record"))?;
    }
    if verdict.head.seq > 0 {
        writeln!(out, "Head: {}", printable(&verdict.head.to_string()))?;
    }
    Ok(())
}
