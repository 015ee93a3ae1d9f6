//! Checks one host's file hooks: first in its settings, then on the host itself.

use std::path::{Path, PathBuf};

use anyhow::Context;
use tenter_hosts::{Adapter, COPILOT, Capability, Installed, Scope, Site, Stage};

use super::probe::{self, Outcome, Probe};
use super::report::{About, Report, Status};

/// A settings file that cannot be read may hold the hooks too.
pub(super) fn may_be_installed(site: &Site) -> bool {
    let names_tenter =
        |scope| std::fs::read_to_string(site.file(scope)).is_ok_and(|text| text.contains("tenter"));
    Scope::ALL.into_iter().any(|scope| match site.installed(scope) {
        Ok(installed) => installed.is_some(),
        Err(_) => site.file(scope).is_file() && names_tenter(scope),
    })
}

pub(super) fn find_host(adapter: &Adapter) -> anyhow::Result<PathBuf> {
    let Adapter { host, package, .. } = adapter;
    if host.name == COPILOT.name {
        return Ok(std::path::absolute(tenter_copilot::find_runtime()?)?);
    }
    let advice = || format!("`{}` is not on PATH; `npm install -g {package}` brings it", host.name);
    which::which(host.name).ok().with_context(advice)
}

/// `if_absent` is how bad it is that the user does not have this host.
pub(super) fn check(site: &Site, if_absent: Status, report: &mut Report) -> anyhow::Result<()> {
    let mut about = report.about(site.adapter.host.name);
    let Some(scope) = check_settings(site, &mut about) else { return Ok(()) };
    match find_host(site.adapter) {
        Ok(program) => match run_probe(site, &program) {
            Ok(outcome) => judge(site, scope, &program, outcome, &mut about),
            Err(error) => about.problem("probe", format!("The probe cannot run: {error:#}")),
        },
        Err(error) => about.add(if_absent, "host", format!("There is no host to probe: {error}")),
    }
    for capability in Capability::ALL {
        let support = site.adapter.support(capability);
        if let Some(note) = support.note() {
            let (label, word) = (capability.label(), support.word());
            about.add(Status::Note, "capability", format!("{label} ({word}): {note}"));
        }
    }
    Ok(())
}

/// The widest scope that has the hooks, unless something in the settings keeps them from running.
fn check_settings(site: &Site, about: &mut About) -> Option<Scope> {
    let (mut scopes, mut faults) = (Vec::new(), site.off_switches());
    for scope in Scope::ALL {
        match site.installed(scope) {
            Ok(None) => {}
            Ok(Some(installed)) => {
                about.ok("installed", format!("The hooks are in {}", site.file(scope).display()));
                faults.extend(faults_of(site, scope, &installed));
                scopes.push(scope);
            }
            Err(error) => faults.push(error.to_string()),
        }
    }
    if scopes.is_empty() && faults.is_empty() {
        let advice = init_command(site, Scope::Project);
        about.problem("installed", format!("The hooks are not installed. Run `{advice}`."));
    }
    if let Some(warning) = site.doubled() {
        about.add(Status::Warning, "installed", warning);
    }
    faults.iter().for_each(|fault| about.problem("settings", fault));
    scopes.first().copied().filter(|_| faults.is_empty())
}

fn faults_of(site: &Site, scope: Scope, installed: &Installed) -> Vec<String> {
    let init = init_command(site, scope);
    let is_missing =
        |program: &&String| which::which_in(program, std::env::var_os("PATH"), &site.root).is_err();
    let missing = installed.programs.iter().filter(is_missing).map(|program| {
        format!("The hooks run `{program}`, and that binary is missing. Run `{init}` again.")
    });
    let events = Some(installed.missing_events.join(", ")).filter(|events| !events.is_empty());
    let events = events.map(|events| format!("There is no hook for {events}. Run `{init}` again."));
    missing.chain(events).collect()
}

fn init_command(site: &Site, scope: Scope) -> String {
    let user = if scope == Scope::User { " --user" } else { "" };
    format!("tenter init --host {}{user}", site.adapter.host.name)
}

fn run_probe(site: &Site, program: &Path) -> anyhow::Result<Outcome> {
    let probe = Probe::new()?;
    let stage = Stage::mirroring(site, probe.sandbox.home())?;
    probe.script(&stage)?;
    let mut host = probe.command(program)?;
    stage.prepare(&mut host, &probe.model.url(), probe::PROMPT)?;
    probe::wait_for(host.spawn().with_context(|| format!("cannot start {}", program.display()))?)?;
    Ok(probe.outcome())
}

fn judge(site: &Site, scope: Scope, program: &Path, outcome: Outcome, about: &mut About) {
    let (title, program) = (site.adapter.title, program.display());
    let what = match outcome {
        Outcome::Denied => {
            let proof = format!("{title} ({program}) ran the hook, and the probe was denied.");
            return about.ok("probe", proof);
        }
        Outcome::Missed => format!("{title} went past the hook, so its calls are not judged."),
        Outcome::Stalled(said) => format!("{title} stopped before the probe. It said:\n{said}"),
    };
    let cause = match site.trust_needed(scope) {
        Some(trust) => format!("The usual cause: {trust}."),
        None => format!(
            "Look for managed settings that limit hooks. The version tested is {}.",
            site.adapter.tested_version
        ),
    };
    about.problem("probe", format!("{what}\n{cause}"));
}
