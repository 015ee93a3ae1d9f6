//! `tenter prune`: removes sessions from the log on this machine.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{ArgGroup, Args};
use jiff::Timestamp;
use tenter_audit::{Filter, Pruned, Selection, Store};

use super::output::counted;
use super::select::{data_folder, find_session, no_session, parse_time};

#[derive(Args)]
#[command(group(ArgGroup::new("which").required(true)))]
pub(crate) struct Prune {
    /// The sessions with no call since then: a date, a date and time, or an age such as 90d
    #[arg(long, value_name = "TIME", value_parser = parse_time, group = "which")]
    before: Option<Timestamp>,
    /// One session: its id, the start of it, or `last`
    #[arg(long, value_name = "ID", group = "which")]
    session: Option<String>,
}

impl Prune {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let mut store = Store::create(&data_folder()?)?;
        let selection = match (self.before, self.session.unwrap_or_default()) {
            (Some(time), _) => Selection::Before(time),
            (None, name) => {
                let id = find_session(&mut store, name.trim(), &Filter::default())?;
                Selection::Session(id.ok_or_else(|| no_session(&name))?)
            }
        };
        let Pruned { sessions, records } = store.prune(&selection)?;
        let (sessions, records) =
            (counted(sessions as u64, "session"), counted(records as u64, "record"));
        writeln!(io::stdout(), "Pruned {sessions} with {records}.")?;
        Ok(ExitCode::SUCCESS)
    }
}
