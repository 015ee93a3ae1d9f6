//! The commands that serve, install and probe file hooks.

mod doctor;
mod hook;
mod init;

use std::env;
use std::process::ExitCode;

use anyhow::Context;
use clap::Subcommand;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tenter_hosts::{ADAPTERS, Adapter, Site};

pub(crate) use hook::serve_file_hook_if_asked;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Install the file hooks and a starter policy
    Init(init::Init),
    /// Prove that the hooks run, with a probe through the real host
    ///
    /// The host runs offline, in a throwaway home, against a scripted model. It needs no account,
    /// and your settings and your log stay as they are. Exits 1 if there is a problem.
    Doctor(doctor::Doctor),
    /// Answer one file hook call; a host runs this
    ///
    /// It reads the host's JSON on stdin, prints one JSON object and always exits 0. What it
    /// cannot judge it refuses.
    Hook {
        /// The agent that runs the hook
        #[arg(value_parser = host())]
        host: &'static Adapter,
        /// The host's own name for the event, such as preToolUse
        event: String,
    },
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Init(init) => init.run(),
            Self::Doctor(doctor) => doctor.run(),
            Self::Hook { host, event } => hook::serve(host.host.name, &event),
        }
    }
}

fn host() -> impl TypedValueParser<Value = &'static Adapter> {
    PossibleValuesParser::new(ADAPTERS.map(|adapter| adapter.host.name))
        .try_map(|name| Adapter::named(&name).ok_or("no such host"))
}

/// A host's settings for this user, and for the project around the current folder.
fn site_here(adapter: &'static Adapter) -> anyhow::Result<Site> {
    let here = env::current_dir().context("cannot tell the current folder")?;
    Site::discover(adapter, tenter_home::Project::find(&here).root())
        .context("this user has no home folder; set HOME")
}
