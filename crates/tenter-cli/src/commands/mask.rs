//! `tenter mask`: masks standard input.

use std::io::Write;
use std::process::ExitCode;
use std::{env, io};

use anyhow::Context;
use clap::Subcommand;
use tenter_policy::{Policy, PolicyError};

use super::policy::distrust_note;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Copy standard input to standard output, with a marker in place of each secret
    ///
    /// It applies the patterns and exceptions of the policy for the current folder. Text is
    /// passed on as it arrives, and every byte that is not part of a secret stays as it is.
    Mask,
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        let folder = env::current_dir().context("cannot tell the current folder")?;
        let layers = Policy::discover().load(&folder)?;
        if let Some(note) = distrust_note(&layers) {
            writeln!(io::stderr(), "{note}")?;
        }
        let masker = layers.masker().map_err(PolicyError::from)?;
        masker.copy(io::stdin().lock(), io::stdout().lock())?;
        Ok(ExitCode::SUCCESS)
    }
}
