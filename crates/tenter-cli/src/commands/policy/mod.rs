//! The commands that check, explain and trust a policy.

mod approve;
mod check;
mod explain;
mod started_by;
mod trust;

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::Subcommand;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tenter_hosts::{ADAPTERS, Adapter};
use tenter_policy::{Layers, Policy, PolicyError};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Validate the policy, run its examples, and warn of what can have no effect
    Check(check::Check),
    /// Show how the policy decides a call or a prompt, and why. Nothing is run
    Explain(Box<explain::Explain>),
    /// Let this project's tenter.toml count in full, as it is now
    Trust(trust::Trust),
    /// Let one call run that was refused because nobody could be asked
    Approve(approve::Approve),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Check(command) => command.run(),
            Self::Explain(command) => command.run(),
            Self::Trust(command) => command.run(),
            Self::Approve(command) => command.run(),
        }
    }
}

/// The policy of a session that starts in `folder`, with `candidate` for the project's file.
fn load(candidate: Option<&Path>, folder: &Path) -> Result<Layers, PolicyError> {
    candidate.map_or_else(|| Ok(Policy::discover()), Policy::candidate)?.load(folder)
}

/// What to tell someone who may count on a setting that is not yet in force.
pub(super) fn distrust_note(layers: &Layers) -> Option<String> {
    Some(printable(format_args!("note: {}", layers.waiting_for_trust()?)))
}

fn host_parser() -> impl TypedValueParser<Value = &'static Adapter> {
    PossibleValuesParser::new(ADAPTERS.iter().map(|adapter| adapter.host.name))
        .map(|name| Adapter::named(&name).expect("the name comes from the same list"))
}

/// Prints a line. A stranger's policy or a model's command must not steer the terminal.
fn say(line: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{}", printable(line))
}

fn printable(text: impl Display) -> String {
    let lines: Vec<_> = text.to_string().split('\n').map(tenter_audit::printable).collect();
    lines.join("\n")
}

/// `1 rule`, `2 rules`
fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
