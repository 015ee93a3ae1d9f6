//! `tenter mask-pipe`: what stands around a command in an editor's shell. Only tenter's hook writes it.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, ensure};
use clap::Subcommand;
use tenter_hosts::PipedCommand;
use tenter_output::MaskedPipe;
use tenter_policy::{Policy, PolicyError};

#[derive(Subcommand)]
pub(crate) enum MaskPipe {
    /// Start `serve`, and end once the pipe is there
    Open { folder: PathBuf },
    /// Mask the pipe into standard output
    Serve { folder: PathBuf },
    /// Wait until the command's output is out, and exit with its status
    Close { folder: PathBuf, status: u8 },
}

impl MaskPipe {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Open { folder } => open(&folder)?,
            Self::Serve { folder } => serve(&folder)?,
            Self::Close { folder, status } => {
                MaskedPipe::close(&folder)?;
                return Ok(status.into());
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn open(folder: &Path) -> anyhow::Result<()> {
    let piped = PipedCommand::read(folder)
        .context("this line can run only once; run the command between its braces")?;
    let mut server = Command::new(std::env::current_exe()?);
    server.args(["mask-pipe", "serve"]).arg(folder).envs(piped.variables);
    // Ctrl-C must end the command, and not what passes on its last words.
    let server = server.process_group(0).stdin(Stdio::null()).stderr(Stdio::piped());
    let (errors, mut first_line) = (server.spawn()?.stderr.context("no pipe")?, String::new());
    BufReader::new(errors).read_line(&mut first_line)?;
    ensure!(first_line == "\n", "the command did not run: {}", first_line.trim_end());
    Ok(())
}

/// An empty line on stderr says that the pipe is there.
fn serve(folder: &Path) -> anyhow::Result<()> {
    let piped = PipedCommand::read(folder)?;
    let layers = Policy::discover().load(&piped.project)?;
    let masker = layers.masker().map_err(PolicyError::from)?.output_of(&piped.command);
    let pipe = MaskedPipe::create(folder, PipedCommand::PIPE)?;
    writeln!(io::stderr())?;
    Ok(pipe.copy(&masker)?)
}
