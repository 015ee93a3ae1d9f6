//! `tenter repair`: saves what can be read of a damaged log, and goes on from there.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Context;
use clap::Args;
use tenter_audit::{Source, Store, printable, repair, verify};

use super::output::{counted, mention_spool};
use super::select::data_folder;
use super::verify::losses;

#[derive(Args)]
pub(crate) struct Repair {}

impl Repair {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let (data, mut out) = (data_folder()?, io::stdout());
        let kept = repair(&data).context("the log was not repaired")?;
        let Some(kept) = kept else {
            writeln!(out, "The log is not damaged. Nothing was changed.")?;
            return Ok(ExitCode::SUCCESS);
        };
        let mut store = Store::create(&data)?;
        let log = store.logs()?.remove(0);
        let verdict = verify(&mut store, &log, None)?;
        if let Some(fault) = verdict.fault {
            anyhow::bail!("the repaired log does not verify: {fault}");
        }
        if let Some(repair) = verdict.repairs.last() {
            writeln!(out, "Repaired: {}.", printable(&repair.cause))?;
            writeln!(out, "Lost: {}.", losses(repair))?;
        }
        writeln!(out, "On record, with the spool: {}.", counted(verdict.records, "record"))?;
        writeln!(out, "What was left of the damaged files is in {}", kept.display())?;
        mention_spool(&store);
        Ok(ExitCode::SUCCESS)
    }
}
