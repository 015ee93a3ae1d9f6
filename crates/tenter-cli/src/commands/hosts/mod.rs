//! The commands that serve, install and probe file hooks.

mod checkpoint_time;
mod cloud_agent;
mod doctor;
mod hook;
mod init;
mod program_time;
mod set_up_projects;
mod uninstall;
mod watchdog;

use std::env;
use std::process::ExitCode;

use anyhow::Context;
use clap::Subcommand;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tenter_hosts::{ADAPTERS, Adapter, HostSettings, Installation, Installed, Scope};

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
        /// This hook is in the user's settings
        #[arg(long)]
        user: bool,
        /// Act only in a repository whose own settings have the hooks
        #[arg(long, conflicts_with = "user")]
        if_set_up: bool,
    },
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Init(init) => init.run(),
            Self::Doctor(doctor) => doctor.run(),
            Self::Hook { host, event, user, if_set_up } => {
                let installation = match (user, if_set_up) {
                    (true, _) => Installation::User,
                    (_, true) => Installation::Conditional,
                    _ => Installation::Project,
                };
                hook::serve(host.host.name, &event, installation)
            }
        }
    }
}

fn host() -> impl TypedValueParser<Value = &'static Adapter> {
    PossibleValuesParser::new(ADAPTERS.map(|adapter| adapter.host.name))
        .try_map(|name| Adapter::named(&name).ok_or("no such host"))
}

/// A host's settings for this user, and for the project around the current folder.
fn settings_here(adapter: &'static Adapter) -> anyhow::Result<HostSettings> {
    let here = env::current_dir().context("cannot tell the current folder")?;
    HostSettings::discover(adapter, &here).context("this user has no home folder; set HOME")
}

/// Whether this user seems to have the host, or this project to be used with it.
fn is_in_use(settings: &HostSettings) -> bool {
    settings.has_settings() || settings.adapter.programs().iter().any(|it| which::which(it).is_ok())
}

/// Conditional hooks alone say nothing about this project.
fn is_guarded(settings: &HostSettings) -> bool {
    let is_conditional = |hooks: Installed| hooks.installation == Installation::Conditional;
    let only_conditional =
        settings.installed(Scope::User).ok().flatten().is_some_and(is_conditional);
    settings.set_up_root().is_some() || settings.has_hooks(Scope::User) && !only_conditional
}

fn init_command(settings: &HostSettings, scope: Scope) -> String {
    let user = if scope == Scope::User { " --user" } else { "" };
    format!("tenter init --host {}{user}", settings.adapter.host.name)
}
