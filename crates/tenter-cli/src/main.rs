//! The `tenter` binary: picks the way in, and turns the outcome into an exit code.

mod commands;
mod diagnostics;
mod installed;
mod relay;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

/// Something kept the command from doing its job. 1 is left for a command that ran and says no.
const TROUBLE: u8 = 2;

fn main() -> ExitCode {
    #[cfg(unix)]
    survive_file_size_limit();
    commands::serve_file_hook_if_asked();
    diagnostics::to_stderr();
    installed::upgrade_copy();
    let args: Vec<OsString> = std::env::args_os().skip(1).collect();
    let outcome =
        if relay::is_asked_for(&args) { relay::run(args) } else { commands::Cli::parse().run() };
    outcome.unwrap_or_else(report)
}

/// Makes a write past `ulimit -f` an error. The signal would end a hook before it has answered.
///
/// Unlike ignoring the signal, a handler is not passed on to the programs that tenter starts.
#[cfg(unix)]
fn survive_file_size_limit() {
    let unread = std::sync::Arc::new(std::sync::atomic::AtomicBool::new(false));
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, unread);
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
