//! The command line: one module for each group of commands.

mod audit;
mod hosts;
mod import;
mod manual;
mod mask;
#[cfg(unix)]
mod mask_output;
#[cfg(unix)]
mod mask_pipe;
mod policy;
mod rule_text;
mod session;
mod undo;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

pub(crate) use hosts::serve_file_hook_if_asked;

/// Hooks for coding agents that fail closed: permissions, masking, recovery and audit.
#[derive(Parser)]
#[command(name = "tenter", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Session(session::Command),
    #[command(flatten)]
    Hosts(hosts::Command),
    #[command(flatten)]
    Policy(policy::Command),
    #[command(flatten)]
    Mask(mask::Command),
    /// Mask a shell's output for a host
    #[cfg(unix)]
    #[command(hide = true)]
    MaskOutput(mask_output::MaskOutput),
    /// Mask a command's output in an editor's shell
    #[cfg(unix)]
    #[command(hide = true, subcommand)]
    MaskPipe(mask_pipe::MaskPipe),
    #[command(flatten)]
    Undo(undo::Command),
    #[command(flatten)]
    Audit(audit::Command),
    #[command(flatten)]
    Manual(manual::Command),
}

impl Cli {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        match self.command {
            Command::Session(command) => command.run(),
            Command::Hosts(command) => command.run(),
            Command::Policy(command) => command.run(),
            Command::Mask(command) => command.run(),
            #[cfg(unix)]
            Command::MaskOutput(command) => command.run(),
            #[cfg(unix)]
            Command::MaskPipe(command) => command.run(),
            Command::Undo(command) => command.run(),
            Command::Audit(command) => command.run(),
            Command::Manual(command) => command.run(),
        }
    }
}
