//! `tenter mask`: masks standard input.

use std::any::Any;
use std::process::ExitCode;
use std::{env, io};

use anyhow::Context;
use clap::Subcommand;
use tenter_hooks::PolicySource;
use tenter_mask::Masker;
use tenter_policy::Policy;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Copy standard input to standard output, with a marker in place of each secret
    ///
    /// It applies the patterns and exceptions of the policy for the current folder. Each line is
    /// passed on as it ends, and every byte that is not part of a secret stays as it is.
    Mask,
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        discovered_masker()?.copy(io::stdin().lock(), io::stdout().lock())?;
        Ok(ExitCode::SUCCESS)
    }
}

/// The policy's masker. Asking for `tenter mask` masks even where the policy turns masking off.
fn discovered_masker() -> anyhow::Result<Masker> {
    let folder = env::current_dir().context("cannot tell the current folder")?;
    let policy = Policy::discover().open(&folder).map_err(anyhow::Error::msg)?;
    let masker =
        policy.redactor.as_deref().and_then(|redactor| (redactor as &dyn Any).downcast_ref());
    Ok(masker.cloned().unwrap_or_default())
}
