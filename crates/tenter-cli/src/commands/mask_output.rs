//! `tenter mask-output`: what a host's shell restarts itself under. Only tenter's scripts call it.

use std::ffi::OsString;
use std::fs::File;
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::{env, io};

use anyhow::Context;
use clap::Args;
use tenter_hooks::Redact;
use tenter_output::Channel;
use tenter_policy::{Policy, PolicyError};

#[derive(Args)]
pub(crate) struct MaskOutput {
    /// The folder that chooses the policy
    #[arg(long)]
    project: PathBuf,
    /// Standard input is a file that grows for as long as this process lives
    #[arg(long, value_name = "PID", conflicts_with = "shell")]
    follow: Option<i32>,
    /// The shell to run, with its arguments. Without it, standard input is masked
    #[arg(last = true)]
    shell: Vec<OsString>,
}

impl MaskOutput {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        let layers = Policy::discover().load(&self.project)?;
        let masker = layers.masker().map_err(PolicyError::from)?;
        let Some((shell, args)) = self.shell.split_first() else {
            let input = io::stdin().as_fd().try_clone_to_owned()?;
            let channel =
                Channel::new(input, io::stdout().as_fd().try_clone_to_owned()?, masker.stream());
            match self.follow {
                Some(process) => tenter_output::follow(channel, process)?,
                None => drop(tenter_output::copy(vec![channel], None)?),
            }
            return Ok(ExitCode::SUCCESS);
        };
        let ended = if layers.masks() {
            let line = args.iter().skip_while(|arg| *arg != "-c").nth(1);
            let line = line.map(|line| line.to_string_lossy()).unwrap_or_default();
            let masker = masker.output_of(tenter_hosts::agents_command(&line));
            tenter_output::run(shell, args, &masker, |input, output| self.start_copy(input, output))
        } else {
            Err(Command::new(shell).args(args).exec())
        };
        tenter_output::exit_like(ended.with_context(|| format!("cannot run {}", shell.display()))?)
    }

    /// Leaves a background job's stream to another process, so that this one can end with the shell.
    fn start_copy(&self, input: File, output: File) -> io::Result<()> {
        let mut copy = Command::new(env::current_exe()?);
        copy.args(["mask-output", "--project"]).arg(&self.project);
        copy.stdin(input).stdout(output).stderr(Stdio::null()).spawn().map(drop)
    }
}
