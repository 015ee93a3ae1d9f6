//! `tenter ui`: serves the audit log to the user's browser.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use clap::Args;
use tenter_policy::{Approvals, AskedCall};
use tenter_ui::{CallChanges, Server, WaitingCall, Workspace};

use super::output::tell;
use super::select::{Database, data_folder, reader};
use crate::commands::undo::changes;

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
        // A wrong password is better said here than on the first page, and so is a wait for the index.
        let reader = reader(self.database.open_or_create()?)?;
        let port = self.port.unwrap_or(0);
        let server = Server::bind(port).with_context(|| format!("cannot listen on port {port}"))?;
        // Starting a browser would put the token on a command line, where other users can read it.
        writeln!(io::stdout(), "{}", server.url())?;
        tell("Open this address in a browser, and keep it to yourself. Ctrl-C stops the server.");
        server.serve(reader, Box::new(ThisMachine))?;
        Ok(ExitCode::SUCCESS)
    }
}

struct ThisMachine;

impl Workspace for ThisMachine {
    fn changes(&self, folder: &Path, ids: &[&str]) -> Result<HashMap<String, CallChanges>, String> {
        changes::of_calls(folder, ids).map_err(|error| format!("{error:#}"))
    }

    fn waiting_calls(&self) -> Result<Vec<WaitingCall>, String> {
        let data = data_folder().map_err(|error| error.to_string())?;
        let calls = Approvals::in_data(&data).list().map_err(|error| error.to_string())?;
        Ok(calls.into_iter().filter(|call| call.approved_at.is_none()).map(waiting_call).collect())
    }
}

fn waiting_call(AskedCall { id, session_id, tool, args, reason, .. }: AskedCall) -> WaitingCall {
    let arguments = Vec::from_iter(args.iter().map(|(name, value)| format!("{name}: {value}")));
    WaitingCall { id, session: session_id, tool, arguments: arguments.join(", "), reason }
}
