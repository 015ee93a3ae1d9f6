//! `tenter init`: installs the file hooks and a starter policy.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use clap::Args;
use tenter_home::{Home, Project};
use tenter_hosts::{
    ADAPTERS, Adapter, COPILOT, Change, HostSettings, Installation, SHARED_PROGRAM, Scope,
};
use tenter_policy::{FILE_NAME, PendingRemoval, STARTER};

use super::set_up_projects::SetUpProjects;
use super::{cloud_agent, uninstall};
use crate::installed::{self, INSTALL_ADVICE};

const SHARING: &str = "- Commit the repository's new files to guard your team too. Whoever lacks \
                       tenter is then refused every call, and told how to install it.";

#[derive(Args)]
pub(crate) struct Init {
    /// The agent to install for; give it again for another [default: copilot, which includes vscode; with --remove all]
    #[arg(long = "host", value_name = "HOST", value_parser = super::host())]
    hosts: Vec<&'static Adapter>,
    /// Install for every project of this user, and not in this repository
    #[arg(long)]
    user: bool,
    /// Add no step for the Copilot cloud agent to .github/workflows/copilot-setup-steps.yml
    #[arg(long, conflicts_with = "remove")]
    no_cloud_agent: bool,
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
        let is_chosen = |adapter: &&'static Adapter| match &self.hosts[..] {
            [] if !self.remove => adapter.host.name == COPILOT.name,
            [] => adapter.hook_owner().host.name == adapter.host.name,
            named => named.iter().any(|it| it.hook_owner().host.name == adapter.host.name),
        };
        let adapters = ADAPTERS.into_iter().filter(is_chosen);
        let home = Home::discover()?;
        let settings = |adapter| {
            Ok(super::settings_here(adapter)?
                .keeping_originals_in(home.data())
                .advising(INSTALL_ADVICE))
        };
        let hosts = adapters.map(settings).collect::<anyhow::Result<Vec<_>>>()?;
        // Nothing is printed until the work is done, so a closed pipe cannot cut it short.
        let mut lines = Vec::new();
        let outcome = if self.remove {
            uninstall::remove(&hosts, scope, &home, &mut lines)
        } else {
            self.install(&hosts, scope, &home, &mut lines)
        };
        let printed = lines.iter().try_for_each(|line| writeln!(io::stdout(), "{line}"));
        outcome?;
        printed?;
        if self.import {
            return crate::commands::import::run(&named, scope, &home);
        }
        Ok(ExitCode::SUCCESS)
    }

    fn install(
        &self,
        hosts: &[HostSettings],
        scope: Scope,
        home: &Home,
        lines: &mut Vec<String>,
    ) -> anyhow::Result<()> {
        let binary = installed::lasting_path(home)?;
        let binary =
            binary.to_str().with_context(|| format!("{} is not UTF-8", binary.display()))?;
        for host in hosts {
            install_host(host, scope, binary, home, lines)?;
            if host.adapter.host.name == COPILOT.name
                && scope == Scope::Project
                && !self.no_cloud_agent
            {
                lines.extend(cloud_agent::add_step(host.project.root()).unwrap_or_else(|error| {
                    Some(format!("Warning: the cloud agent will lack tenter: {error:#}"))
                }));
            }
        }
        let Some(first) = hosts.first() else { return Ok(()) };
        lines.push(start_policy(first.project.root(), scope, home)?);
        lines.push("\nNext:".to_owned());
        for host in hosts {
            let trust = host.trust_needed(scope).map(Into::into);
            let off_switches = readers(host).flat_map(|reader| reader.off_switches());
            let steps = off_switches.chain(host.doubled()).chain(trust);
            lines.extend(steps.map(|step| format!("- {step}.")));
        }
        if scope == Scope::Project {
            lines.push(SHARING.to_owned());
        }
        if self.hosts.is_empty() {
            lines.extend(other_agents(first, scope));
        }
        lines.push(
            "- Restart the agent, and run `tenter doctor` to prove that the hooks run.".to_owned(),
        );
        Ok(())
    }
}

/// A project's hooks may be committed, so only the user's name the path of `binary`.
fn install_host(
    host: &HostSettings,
    scope: Scope,
    binary: &str,
    home: &Home,
    lines: &mut Vec<String>,
) -> anyhow::Result<()> {
    let change = match scope {
        Scope::User => host.install(Installation::User, binary),
        Scope::Project => host.install(Installation::Project, SHARED_PROGRAM),
    };
    let titles: Vec<_> = readers(host).map(|reader| reader.adapter.title).collect();
    let (titles, file) = (titles.join(" and "), host.file(scope));
    lines.push(match change.context("nothing was changed in the file")? {
        Change::None => format!("The hooks for {titles} are already in {}", file.display()),
        _ => format!("Installed the hooks for {titles} in {}", file.display()),
    });
    lines.extend(install_shell_masking(host, scope));
    if scope == Scope::Project {
        lines.extend(install_conditional(host, binary, home).unwrap_or_else(|error| {
            Some(format!(
                "Warning: {} may run no hook when it starts in a subfolder or a worktree, since \
                 your own settings cannot be changed: {error:#}",
                host.adapter.title
            ))
        }));
    }
    Ok(())
}

/// The host, and the editors that have no hook files but this host's.
fn readers(host: &HostSettings) -> impl Iterator<Item = HostSettings> {
    let reads =
        |adapter: &&'static Adapter| adapter.hook_owner().host.name == host.adapter.host.name;
    ADAPTERS.into_iter().filter(reads).filter_map(|adapter| host.of_host(adapter))
}

/// A step for each agent that is in use here and has no hooks.
fn other_agents(here: &HostSettings, scope: Scope) -> impl Iterator<Item = String> {
    let hosts = ADAPTERS.into_iter().filter_map(|adapter| here.of_host(adapter));
    let unguarded = hosts.filter(|host| super::is_in_use(host) && !super::is_guarded(host));
    unguarded.map(move |host| {
        let init = super::init_command(&host, scope);
        format!("- Found {} too. To guard it, run `{init}`.", host.adapter.title)
    })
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
fn install_conditional(
    host: &HostSettings,
    binary: &str,
    home: &Home,
) -> anyhow::Result<Option<String>> {
    SetUpProjects::of(host.adapter, home).add(host.project.root())?;
    let present = host.installed(Scope::User)?;
    if present.is_some_and(|hooks| hooks.installation != Installation::Conditional) {
        return Ok(None);
    }
    let change = host.install(Installation::Conditional, binary)?;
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
