//! `tenter ui`: serves the audit log to the user's browser.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Context;
use clap::Args;
use tenter_ui::Server;

use super::output::tell;
use super::select::Database;

#[derive(Args)]
pub(crate) struct Ui {
    /// The port on 127.0.0.1 [default: a free one]
    #[arg(long)]
    port: Option<u16>,
    #[command(flatten)]
    database: Database,
}

impl Ui {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let mut source = self.database.open_or_create()?;
        // A wrong password is better said here than on the first page.
        source.logs()?;
        let port = self.port.unwrap_or(0);
        let server = Server::bind(port).with_context(|| format!("cannot listen on port {port}"))?;
        // Starting a browser would put the token on a command line, where other users can read it.
        writeln!(io::stdout(), "{}", server.url())?;
        tell("Open this address in a browser, and keep it to yourself. Ctrl-C stops the server.");
        server.serve(source)?;
        Ok(ExitCode::SUCCESS)
    }
}
