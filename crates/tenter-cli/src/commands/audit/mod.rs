//! The commands that read and ship the audit log.

mod empty;
mod export;
mod log;
mod lookup;
pub(super) mod output;
mod prune;
mod repair;
mod replay;
mod select;
mod stats;
mod suggest;
mod time;
mod ui;
mod verify;

use std::process::ExitCode;
use std::time::Duration;

use clap::Subcommand;

/// How often `--follow` looks for new records.
const POLL: Duration = Duration::from_millis(300);

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List sessions, or show what happened in one
    Log(Box<log::Log>),
    /// Count prompts, tool calls, decisions, errors and tokens
    Stats(Box<stats::Stats>),
    /// Check that no record was edited, removed or reordered
    Verify(verify::Verify),
    /// Save what can be read of a damaged audit log, and keep the damaged file
    Repair(repair::Repair),
    /// List the past decisions that a policy would change, running nothing
    Replay(Box<replay::Replay>),
    /// Print the `allow` rules that would have saved the most questions
    Suggest(Box<suggest::Suggest>),
    /// Browse the audit log in a web browser
    Ui(ui::Ui),
    /// Send the audit log to PostgreSQL or an OpenTelemetry collector
    Export(export::Export),
    /// Remove old sessions from the audit log, and old checkpoints
    Prune(prune::Prune),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Log(log) => log.run(),
            Self::Stats(stats) => stats.run(),
            Self::Verify(verify) => verify.run(),
            Self::Repair(repair) => repair.run(),
            Self::Replay(replay) => replay.run(),
            Self::Suggest(suggest) => suggest.run(),
            Self::Ui(ui) => ui.run(),
            Self::Export(export) => export.run(),
            Self::Prune(prune) => prune.run(),
        }
    }
}
