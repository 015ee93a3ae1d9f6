//! Checks one host's file hooks: first in its settings, then on the host itself.

use std::path::{Path, PathBuf};

use anyhow::Context;
use tenter_hosts::{
    Adapter, COPILOT, Capability, HostSettings, Installation, Installed, IsolatedHost, Scope,
};

use super::super::{cloud_agent, init_command, is_guarded};
use super::editor;
use super::probe::{self, Outcome, Probe};
use super::report::{About, Report, Status};

pub(super) fn find_host(adapter: &Adapter) -> anyhow::Result<PathBuf> {
    let (host, cli) = (adapter.host, adapter.cli.as_ref().context("it has no program")?);
    let package = cli.package;
    if host.name == COPILOT.name {
        return Ok(std::path::absolute(tenter_copilot::find_runtime()?)?);
    }
    let advice = || format!("`{}` is not on PATH; `npm install -g {package}` brings it", host.name);
    which::which(host.name).ok().with_context(advice)
}

/// `if_absent` is how bad it is that the user does not have this host.
pub(super) fn check(
    settings: &HostSettings,
    if_absent: Status,
    report: &mut Report,
) -> anyhow::Result<()> {
    let mut about = report.about(settings.adapter.host.name);
    let Some(scope) = check_settings(settings, &mut about) else { return Ok(()) };
    match find_host(settings.adapter) {
        _ if settings.adapter.cli.is_none() => {
            editor::check(settings, scope, if_absent, &mut about)
        }
        Ok(program) => match run_probe(settings, &program) {
            Ok(outcome) => judge(settings, scope, &program, outcome, &mut about),
            Err(error) => about.problem("probe", format!("The probe cannot run: {error:#}")),
        },
        Err(error) => about.add(if_absent, "host", format!("There is no host to probe: {error}")),
    }
    if settings.adapter.host.name == COPILOT.name
        && let Some(root) = settings.set_up_root()
    {
        check_cloud_agent(&root, &mut about);
    }
    for capability in Capability::ALL {
        let support = settings.adapter.support(capability);
        if let Some(note) = support.note() {
            let (label, word) = (capability.label(), support.word());
            about.add(Status::Note, "capability", format!("{label} ({word}): {note}"));
        }
    }
    Ok(())
}

fn check_cloud_agent(root: &Path, about: &mut About) {
    if cloud_agent::installs_tenter(root) {
        return about.ok("cloud agent", "The cloud agent's set-up steps install tenter.");
    }
    let warning = "If you use the cloud agent, it can run no tool until its set-up steps install \
                   tenter. Run `tenter init` again.";
    about.add(Status::Warning, "cloud agent", warning);
}

/// The scope whose hooks guard this project, unless something in the settings keeps them from running.
fn check_settings(settings: &HostSettings, about: &mut About) -> Option<Scope> {
    let (mut faults, is_guarded) = (settings.off_switches(), is_guarded(settings));
    for scope in Scope::ALL {
        match settings.installed(scope) {
            Ok(Some(installed)) if is_guarded => {
                about.ok(
                    "installed",
                    format!("The hooks are in {}", settings.file(scope).display()),
                );
                faults.extend(faults_of(settings, &installed, scope, about));
            }
            Ok(_) => {}
            Err(error) => faults.push(error.to_string()),
        }
    }
    let init = init_command(settings, Scope::Project);
    if !is_guarded && faults.is_empty() {
        about.problem("installed", format!("The hooks are not installed. Run `{init}`."));
    }
    if is_guarded && !settings.has_hooks(Scope::User) {
        let warning = format!(
            "A session that starts in a subfolder, a worktree or a submodule may run no hook. Run \
             `{init}` once on this machine."
        );
        about.add(Status::Warning, "installed", warning);
    }
    if let Some(warning) = settings.missing_shell_masking().filter(|_| is_guarded) {
        about.add(Status::Warning, "masking", warning);
    }
    if let Some(warning) = settings.doubled() {
        about.add(Status::Warning, "installed", warning);
    }
    faults.iter().for_each(|fault| about.problem("settings", fault));
    let scope = if settings.set_up_root().is_some() { Scope::Project } else { Scope::User };
    (is_guarded && faults.is_empty()).then_some(scope)
}

/// A missing event that gates nothing is only a warning: an earlier tenter served fewer.
fn faults_of(
    settings: &HostSettings,
    installed: &Installed,
    scope: Scope,
    about: &mut About,
) -> Vec<String> {
    let is_conditional = installed.installation == Installation::Conditional;
    let init = init_command(settings, if is_conditional { Scope::Project } else { scope });
    let is_missing = |program: &&String| {
        which::which_in(program, Some(probe::search_path()), &settings.folder).is_err()
    };
    let missing = installed.programs.iter().filter(is_missing).map(|program| {
        format!("The hooks run `{program}`, and that binary is missing. Run `{init}` again.")
    });
    let mut faults: Vec<_> = missing.collect();
    let names: Vec<_> = installed.missing_events.iter().map(|event| event.name).collect();
    let message = format!("There is no hook for {}. Run `{init}` again.", names.join(", "));
    if installed.missing_events.iter().any(|event| event.is_gating()) {
        faults.push(message);
    } else if !names.is_empty() {
        about.add(Status::Warning, "installed", message);
    }
    faults
}

fn run_probe(settings: &HostSettings, program: &Path) -> anyhow::Result<Outcome> {
    let probe = Probe::new()?;
    let isolated = IsolatedHost::like(settings, probe.sandbox.home())?;
    probe.script(&isolated)?;
    let mut host = probe.command(program)?;
    isolated.prepare(&mut host, &probe.model.url(), probe::PROMPT)?;
    probe::wait_for(host.spawn().with_context(|| format!("cannot start {}", program.display()))?)?;
    Ok(probe.outcome())
}

fn judge(
    settings: &HostSettings,
    scope: Scope,
    program: &Path,
    outcome: Outcome,
    about: &mut About,
) {
    let (title, program) = (settings.adapter.title, program.display());
    let what = match outcome {
        Outcome::Denied => {
            let proof = format!("{title} ({program}) ran the hook, and the probe was denied.");
            return about.ok("probe", proof);
        }
        Outcome::Missed => format!("{title} went past the hook, so its calls are not judged."),
        Outcome::Stalled(said) => format!("{title} stopped before the probe. It said:\n{said}"),
    };
    let is_at_root = settings.set_up_root() == Some(tenter_home::real_path(&settings.folder));
    let cause = match settings.trust_needed(scope) {
        _ if !is_at_root && !settings.has_hooks(Scope::User) => format!(
            "The likely cause: it does not read the repository's hooks from this folder. Run `{}`.",
            init_command(settings, Scope::Project)
        ),
        Some(trust) => format!("The usual cause: {trust}."),
        None => format!(
            "Look for managed settings that limit hooks. The version tested is {}.",
            settings.adapter.cli.as_ref().map_or("", |cli| cli.tested_version)
        ),
    };
    about.problem("probe", format!("{what}\n{cause}"));
}
