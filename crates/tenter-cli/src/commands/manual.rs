//! The commands that describe the command line to shells and to `man`.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::{CommandFactory, Subcommand};
use clap_complete::Shell;

use super::Cli;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Print completions for a shell
    Completions {
        /// The shell
        shell: Shell,
    },
    /// Write the manual pages into a folder
    Man {
        /// The folder, such as ~/.local/share/man/man1
        folder: PathBuf,
    },
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Completions { shell } => {
                // The generator panics if its writer fails, as a closed pipe would.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "tenter", &mut script);
                io::stdout().write_all(&script)?;
            }
            Self::Man { folder } => fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
                .with_context(|| format!("cannot write to {}", folder.display()))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
