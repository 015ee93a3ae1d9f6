//! `tenter init`: installs the file hooks and a starter policy.

use std::env;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap::Args;
use tenter_home::{Home, Project};
use tenter_hosts::{ADAPTERS, Adapter, COPILOT, Change, HostSettings, Installation, Scope};
use tenter_policy::{FILE_NAME, PendingRemoval, STARTER};

use super::set_up_projects::SetUpProjects;
use super::uninstall;

#[derive(Args)]
pub(crate) struct Init {
    /// The agent to install for; give it again for another [default: copilot, and with --remove all]
    #[arg(long = "host", value_name = "HOST", value_parser = super::host())]
    hosts: Vec<&'static Adapter>,
    /// Install for every project of this user, and not in this repository
    #[arg(long)]
    user: bool,
    /// Take tenter's hooks out. The policy and the log stay
    #[arg(long)]
    remove: bool,
    /// Also turn the permission lists in the hosts' own settings into rules
    #[arg(long, conflicts_with = "remove")]
    import: bool,
}

impl Init {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let scope = if self.user { Scope::User } else { Scope::Project };
        let named: Vec<_> = self.hosts.iter().map(|adapter| adapter.host.name).collect();
        let is_default = |adapter: &&Adapter| self.remove || adapter.host.name == COPILOT.name;
        let adapters = if self.hosts.is_empty() {
            ADAPTERS.into_iter().filter(is_default).collect()
        } else {
            self.hosts
        };
        let home = Home::discover()?;
        let settings =
            |adapter| Ok(super::settings_here(adapter)?.keeping_originals_in(home.data()));
        let hosts = adapters.into_iter().map(settings).collect::<anyhow::Result<Vec<_>>>()?;
        // Nothing is printed until the work is done, so a closed pipe cannot cut it short.
        let mut lines = Vec::new();
        let outcome = if self.remove {
            uninstall::remove(&hosts, scope, &home, &mut lines)
        } else {
            install(&hosts, scope, &home, &mut lines)
        };
        let printed = lines.iter().try_for_each(|line| writeln!(io::stdout(), "{line}"));
        outcome?;
        printed?;
        if self.import {
            return crate::commands::import::run(&named, scope, &home);
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn install(
    hosts: &[HostSettings],
    scope: Scope,
    home: &Home,
    lines: &mut Vec<String>,
) -> anyhow::Result<()> {
    let program = program(scope)?;
    let installation =
        if scope == Scope::User { Installation::User } else { Installation::Project };
    for host in hosts {
        let (title, file) = (host.adapter.title, host.file(scope));
        let change =
            host.install(installation, &program).context("nothing was changed in the file")?;
        lines.push(match change {
            Change::None => format!("The hooks for {title} are already in {}", file.display()),
            _ => format!("Installed the hooks for {title} in {}", file.display()),
        });
        lines.extend(install_shell_masking(host, scope));
        if scope == Scope::Project {
            lines.extend(install_conditional(host, home).unwrap_or_else(|error| {
                Some(format!(
                    "Warning: {title} may run no hook when it starts in a subfolder or a worktree, \
                     since your own settings cannot be changed: {error:#}"
                ))
            }));
        }
    }
    if let Some(host) = hosts.first() {
        lines.push(start_policy(host.project.root(), scope, home)?);
    }
    if scope == Scope::Project && Path::new(&program).is_absolute() {
        lines.push(format!(
            "The hooks run {program}. Before you commit them, put tenter on PATH and run this again."
        ));
    }
    lines.push("\nNext:".to_owned());
    for host in hosts {
        let trust = host.trust_needed(scope).map(Into::into);
        let steps = host.off_switches().into_iter().chain(host.doubled()).chain(trust);
        lines.extend(steps.map(|step| format!("- {step}.")));
    }
    lines.push(
        "- Restart the agent, and run `tenter doctor` to prove that the hooks run.".to_owned(),
    );
    Ok(())
}

/// The hooks hold without this, so a failure is a warning.
fn install_shell_masking(host: &HostSettings, scope: Scope) -> Option<String> {
    match host.install_shell_masking(scope) {
        Ok(done) => host.missing_shell_masking().map(|lack| format!("Warning: {lack}.")).or(done),
        Err(error) => Some(format!(
            "Warning: {} will read commands' output unmasked: {error}",
            host.adapter.title
        )),
    }
}

/// Guards the project wherever in it the host starts, unless the user's hooks guard every project.
fn install_conditional(host: &HostSettings, home: &Home) -> anyhow::Result<Option<String>> {
    SetUpProjects::of(host.adapter, home).add(host.project.root())?;
    let present = host.installed(Scope::User)?;
    if present.is_some_and(|hooks| hooks.installation != Installation::Conditional) {
        return Ok(None);
    }
    let change = host.install(Installation::Conditional, &program(Scope::User)?)?;
    Ok((change != Change::None).then(|| {
        format!(
            "Added hooks to {} for sessions that start in a subfolder or a worktree. They act only \
             in repositories that have tenter's hooks.",
            host.file(Scope::User).display()
        )
    }))
}

/// Only a policy that is created here is trusted: the user has not said so of any other.
fn start_policy(root: &Path, scope: Scope, home: &Home) -> anyhow::Result<String> {
    let file = if scope == Scope::User { home.policy_file() } else { root.join(FILE_NAME) };
    if file.symlink_metadata().is_ok() {
        return Ok(format!("Kept the policy in {}; `tenter check` reviews it", file.display()));
    }
    // Trusting a starter would end the restrictions of the policy that is gone.
    if scope == Scope::Project && PendingRemoval::find(&Project::find(root), home).is_some() {
        return Ok(format!(
            "Wrote no policy: {} is gone, and `tenter trust` has not accepted that",
            file.display()
        ));
    }
    let create = || {
        tenter_home::create_private(home.config())?;
        File::create_new(&file)?.write_all(STARTER.as_bytes())
    };
    create().with_context(|| format!("cannot write {}", file.display()))?;
    if scope == Scope::Project {
        tenter_policy::trust(&file, home)?;
    }
    Ok(format!("Wrote a starter policy, and trusted it: {}", file.display()))
}

/// How the hooks name this program.
///
/// A project's are shared, so they use the bare name where that finds this very program. The
/// user's must also work for an agent that is started with another `PATH`.
fn program(scope: Scope) -> anyhow::Result<String> {
    let this = env::current_exe().context("cannot tell where this program is")?;
    let is_this = |found: &PathBuf| found.canonicalize().ok() == this.canonicalize().ok();
    let path = match which::which_global("tenter").ok().filter(is_this) {
        Some(_) if scope == Scope::Project => return Ok("tenter".to_owned()),
        // A package manager's link outlives the version that it points to.
        Some(link) => std::path::absolute(link)?,
        None => this,
    };
    path.to_str().map(str::to_owned).with_context(|| format!("{} is not UTF-8", path.display()))
}
