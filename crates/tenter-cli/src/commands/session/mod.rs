//! The commands that run a Copilot session.

mod demo;
mod run;

use std::process::ExitCode;

use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Show each of the six hooks at work on the real runtime. Needs npm, and no account
    Demo,
    /// Run one prompt under the policy, and print the answer
    Run(run::Args),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Demo => crate::relay::block_on(demo::run())?,
            Self::Run(args) => crate::relay::block_on(run::run(args))?,
        }
    }
}
