//! The `tenter` binary: picks the way in, and turns the outcome into an exit code.

mod commands;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

/// Something kept the command from doing its job. 1 is left for a command that ran and says no.
const TROUBLE: u8 = 2;

fn main() -> ExitCode {
    commands::serve_file_hook_if_asked();
    commands::Cli::parse().run().unwrap_or_else(report)
}

fn report(error: anyhow::Error) -> ExitCode {
    let reader_left = error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe);
    if reader_left {
        return ExitCode::SUCCESS;
    }
    let _ = writeln!(io::stderr(), "tenter: {error:#}");
    ExitCode::from(TROUBLE)
}
