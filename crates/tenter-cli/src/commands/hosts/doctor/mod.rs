//! `tenter doctor`: proves that the hooks run, or says why they do not.

mod editor;
mod file_hooks;
mod log;
mod probe;
mod relay;
mod report;
mod undo;

use std::env;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use clap::Args;
use tenter::mask::Masker;
use tenter_home::Home;
use tenter_hosts::{ADAPTERS, Adapter, COPILOT, HostSettings, Scope};
use tenter_policy::{Policy, ProblemKind};

use report::{Report, Status};

#[derive(Args)]
pub(crate) struct Doctor {
    /// Probe this agent; give it again for another [default: each that has the hooks]
    #[arg(long = "host", value_name = "HOST", value_parser = super::host())]
    hosts: Vec<&'static Adapter>,
    /// Probe the relay, and print the variables that put an application behind it
    #[arg(long)]
    relay: bool,
    /// Print the findings as one JSON object
    #[arg(long)]
    json: bool,
}

impl Doctor {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let mut report = Report::default();
        let folder = env::current_dir().context("cannot tell the current folder")?;
        check_policy(&folder, &mut report);
        check_data_folder(&mut report);
        undo::check(&folder, &mut report);
        if self.relay {
            relay::check(&mut report)?;
        }
        for adapter in &self.hosts {
            file_hooks::check(&super::settings_here(adapter)?, Status::Problem, &mut report)?;
        }
        if !self.relay && self.hosts.is_empty() {
            check_every_host(&mut report)?;
        }
        report.print(self.json)?;
        Ok(if report.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

/// A team may install for hosts that this user does not have, but one at least must be probed.
fn check_every_host(report: &mut Report) -> anyhow::Result<()> {
    let hosts =
        ADAPTERS.into_iter().map(super::settings_here).collect::<anyhow::Result<Vec<_>>>()?;
    let (hosts, others): (Vec<_>, Vec<_>) = hosts.into_iter().partition(super::is_guarded);
    if hosts.is_empty() {
        let advice = "No host has tenter's hooks here. Run `tenter init`, or for an application on \
                      an SDK, `tenter doctor --relay`.";
        report.about("hooks").problem("installed", advice);
    }
    // VS Code gets hooks along with Copilot CLI, whether the user has it or not.
    let is_meant = |host: &HostSettings| host.adapter.cli.is_none() && super::is_in_use(host);
    let has_one =
        hosts.iter().any(|host| is_meant(host) || file_hooks::find_host(host.adapter).is_ok());
    for host in &hosts {
        let is_needed = if host.adapter.cli.is_some() { !has_one } else { is_meant(host) };
        file_hooks::check(host, if is_needed { Status::Problem } else { Status::Warning }, report)?;
    }
    for host in others.iter().filter(|host| super::is_in_use(host)) {
        let (title, init) = (host.adapter.title, super::init_command(host, Scope::Project));
        let note = format!("{title} has no hooks of its own here. To guard it, run `{init}`.");
        report.about(host.adapter.host.name).add(Status::Note, "installed", note);
    }
    Ok(())
}

fn check_policy(folder: &Path, report: &mut Report) {
    let mut about = report.about("policy");
    let layers = match Policy::discover().load(folder) {
        Ok(layers) => layers,
        Err(error) => return about.problem("loads", format!("Every call is denied: {error}")),
    };
    let files: Vec<_> =
        layers.iter().chain(layers.inherited()).map(|layer| layer.name.as_str()).collect();
    match &files[..] {
        [] => about.ok("loads", "There is no policy file, so the defaults apply."),
        files => about.ok("loads", format!("Read {}", files.join(", "))),
    }
    for problem in layers.check(COPILOT).problems {
        match problem.kind {
            ProblemKind::Error => about.problem("content", problem.note),
            ProblemKind::Untrusted => about.add(Status::Warning, "trust", problem.note),
            ProblemKind::Warning => about.add(Status::Warning, "content", problem.note),
        }
    }
}

fn check_data_folder(report: &mut Report) {
    match Home::discover() {
        Ok(home) => log::check(home.data(), report),
        Err(error) => return report.about("log").problem("writable", error),
    }
    if let Err(error) = Masker::new().check_key() {
        report.about("masking").problem("key", error);
    }
}
