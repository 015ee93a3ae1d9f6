//! `tenter verify`: follows the hash chain of each log.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::bail;
use clap::Args;
use serde::Serialize;
use serde_json::json;
use tenter_audit::{
    BlockInfo, Error, Head, Log, Repair, Scope, Source, Store, Verdict, check_index,
    first_difference, later_logs, note_damage, printable, verify,
};
use tenter_export::Team;

use super::output::{self, counted, json_line, local_time, mention_spool, tell};
use super::select::{Database, data_folder};

#[derive(Args)]
pub(crate) struct Verify {
    /// A head that an earlier run printed. The chain must still pass through it
    #[arg(long)]
    head: Option<Head>,
    /// In a team's database, only the log whose id starts with this
    #[arg(long, value_name = "ID")]
    log: Option<String>,
    /// Only logs with a call from this computer
    #[arg(long)]
    machine: Option<String>,
    /// Only logs with a call by this account
    #[arg(long)]
    user: Option<String>,
    /// Print one JSON object for each log
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    database: Database,
}

/// What was found out about one log.
#[derive(Serialize)]
struct Finding {
    intact: bool,
    log: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    machine: Option<String>,
    #[serde(flatten)]
    verdict: Verdict,
    /// Where the machine's own log differs from the team's copy.
    #[serde(skip_serializing_if = "Option::is_none")]
    diverged_at: Option<i64>,
    /// The same account on the same machine went on in this log.
    #[serde(skip_serializing_if = "Option::is_none")]
    later_log: Option<String>,
    /// This is a copy of the log on this machine, and the two were compared.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    compared: bool,
}

impl Verify {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let mut out = output::stdout();
        let checked = match self.database.team()? {
            Some(mut team) => self.check_team(&mut team, &mut out),
            None => self.check_local(&mut out),
        };
        let intact = checked.or_else(|error| match error.downcast_ref() {
            Some(damage @ Error::Damaged(cause)) => {
                note_damage(&data_folder()?, Some(cause));
                self.refute(&mut out, "damaged", &damage.to_string())
            }
            _ => Err(error),
        })?;
        out.flush()?;
        Ok(if intact { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn check_local(&self, out: &mut impl Write) -> anyhow::Result<bool> {
        let Some(mut source) = self.database.open()? else {
            if self.head.is_some() {
                return self.refute(out, "missing", "there is no audit log");
            }
            tell("Nothing is on record yet.");
            return Ok(true);
        };
        let (logs, findings): (Vec<_>, Vec<_>) =
            self.follow_chains(&mut *source)?.into_iter().unzip();
        if findings.iter().all(|finding| finding.intact) {
            source.check_structure()?;
            self.check_index(&mut *source, &logs, out)?;
            note_damage(&data_folder()?, None);
        }
        mention_spool(&*source);
        self.report(out, &findings)
    }

    fn check_team(&self, team: &mut Team, out: &mut impl Write) -> anyhow::Result<bool> {
        let mut intact = true;
        let chains = self.follow_chains(team)?;
        if chains.iter().all(|(_, finding)| finding.intact) {
            team.check_structure()?;
            let logs = Vec::from_iter(chains.iter().map(|(log, _)| log.clone()));
            intact = self.check_index(team, &logs, out)?;
        }
        let mut later_logs = later_logs(team)?;
        // Damage on this machine must not hide what is known about the others.
        let mut local_error = None;
        for (log, mut finding) in chains {
            finding.diverged_at = team.divergence(&log.id)?;
            finding.later_log = later_logs.remove(&log.id);
            if let Err(error) = compare_with_local(team, &log, &mut finding) {
                local_error = Some(error);
            }
            finding.intact &= finding.diverged_at.is_none();
            intact &= self.report(out, &[finding])?;
        }
        local_error.map_or(Ok(intact), Err)
    }

    /// Returns whether the index can be relied on from now on.
    fn check_index(
        &self,
        source: &mut dyn Source,
        logs: &[Log],
        out: &mut impl Write,
    ) -> anyhow::Result<bool> {
        let faults = check_index(source, logs, &data_folder()?)?;
        if !faults.deleted.is_empty() {
            tell("The index on this machine did not match the records, and will be built again.");
        }
        let Some(BlockInfo { log, first, .. }) = faults.shared.first() else { return Ok(true) };
        let cause = format!(
            "the index of log {log} does not match its records, from record {first} on; \
             run `DELETE FROM tenter.index_blocks` in the database, which loses nothing"
        );
        self.refute(out, "index", &cause)
    }

    fn follow_chains(&self, source: &mut dyn Source) -> anyhow::Result<Vec<(Log, Finding)>> {
        let mut logs = source.logs()?;
        logs.retain(|log| self.log.as_ref().is_none_or(|start| log.id.starts_with(start.trim())));
        logs.retain(|log| self.may_be_wanted(source, log));
        match logs.len() {
            0 => bail!("there is no such log"),
            2.. if self.head.is_some() => bail!("a head belongs to one log; choose it with --log"),
            _ => {}
        }
        let follow = |log: Log| {
            let verdict = verify(source, &log, self.head.as_ref())?;
            let finding = Finding {
                intact: verdict.fault.is_none(),
                log: log.id.clone(),
                machine: log.machine.clone(),
                verdict,
                diverged_at: None,
                later_log: None,
                compared: false,
            };
            Ok((log, finding))
        };
        logs.into_iter().map(follow).collect()
    }

    /// Whether `--machine` and `--user` take `log`. One that cannot be read is not passed over.
    fn may_be_wanted(&self, source: &mut dyn Source, log: &Log) -> bool {
        let is = |wanted: &Option<String>, name: &str| {
            wanted.as_ref().is_none_or(|wanted| wanted.trim().to_lowercase() == name.to_lowercase())
        };
        let sent_by_machine = is(&self.machine, log.machine.as_deref().unwrap_or_default());
        (sent_by_machine && self.user.is_none())
            || Scope::seqs(1..=log.last).entries(source, &log.id).any(|entry| {
                let Ok(entry) = entry else { return true };
                (sent_by_machine || is(&self.machine, &entry.record.machine))
                    && is(&self.user, &entry.record.user)
            })
    }

    fn report(&self, out: &mut impl Write, findings: &[Finding]) -> anyhow::Result<bool> {
        for finding in findings {
            if self.json { json_line(out, finding)? } else { print(out, finding)? }
        }
        Ok(findings.iter().all(|finding| finding.intact))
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

fn compare_with_local(team: &mut Team, log: &Log, finding: &mut Finding) -> anyhow::Result<()> {
    let Some(mut store) = Store::open(&data_folder()?)? else { return Ok(()) };
    if store.logs()?.iter().any(|own| own.id == log.id) {
        finding.diverged_at = first_difference(&mut store, team, log)?.or(finding.diverged_at);
        finding.compared = true;
    }
    Ok(())
}

/// What a repair could not save.
pub(super) fn losses(repair: &Repair) -> String {
    let known = counted(repair.lost_records(), "record");
    match (repair.lost_records(), repair.is_end_lost) {
        (_, false) => known,
        (0, true) => "an unknown number of records at the end".to_owned(),
        (_, true) => format!("{known}, and an unknown number at the end"),
    }
}

fn print(out: &mut impl Write, finding: &Finding) -> io::Result<()> {
    let verdict = &finding.verdict;
    if let Some(machine) = &finding.machine {
        writeln!(out, "Log {} from {}", printable(&finding.log), printable(machine))?;
    }
    let records = counted(verdict.records, "record");
    if let Some(fault) = &verdict.fault {
        return writeln!(out, "BROKEN: {fault}. Intact before it: {records}.");
    }
    if let Some(seq) = finding.diverged_at {
        let fault = "the machine's log no longer matches what it exported";
        return writeln!(out, "BROKEN: {fault}, at record {seq}. This copy holds {records}.");
    }
    writeln!(out, "Intact: {records}.")?;
    if finding.compared {
        writeln!(out, "The log on this machine matches it.")?;
    }
    if let Some(later) = &finding.later_log {
        let meaning = "Unless both are in use, this one was deleted there";
        writeln!(
            out,
            "The same account on that machine has a later log, {}. {meaning}.",
            printable(later)
        )?;
    }
    for repair in &verdict.repairs {
        let (when, cause) = (local_time(repair.time, "%Y-%m-%d %H:%M"), printable(&repair.cause));
        writeln!(out, "Repaired on {when}: {cause}. Lost: {}.", losses(repair))?;
    }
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
