//! `tenter init --remove`: takes the file hooks out, and says which are left.

use anyhow::Context;
use tenter_home::Home;
use tenter_hosts::{COPILOT, Change, HostSettings, Installation, Scope};

use super::cloud_agent;
use super::set_up_projects::SetUpProjects;

/// Goes on past a file that cannot be changed, and then returns the first such error.
pub(super) fn remove(
    hosts: &[HostSettings],
    scope: Scope,
    home: &Home,
    lines: &mut Vec<String>,
) -> anyhow::Result<()> {
    let outcomes: Vec<_> = hosts.iter().map(|host| remove_host(host, scope, home, lines)).collect();
    if lines.is_empty() && outcomes.iter().all(Result::is_ok) {
        lines.push(format!("There are no hooks of tenter's in the {scope}'s settings."));
    }
    let left: Vec<_> = hosts.iter().flat_map(|host| hooks_left(host, home)).collect();
    if !left.is_empty() {
        lines.push("\nThese hooks are left, and need the tenter binary:".to_owned());
        lines.extend(left);
    }
    outcomes.into_iter().collect()
}

fn remove_host(
    host: &HostSettings,
    scope: Scope,
    home: &Home,
    lines: &mut Vec<String>,
) -> anyhow::Result<()> {
    remove_from(host, scope, lines)?;
    let set_up = SetUpProjects::of(host.adapter, home);
    if scope == Scope::User {
        let mut gone = set_up.roots().into_iter().filter(|root| !root.exists());
        return Ok(gone.try_for_each(|root| set_up.remove(&root))?);
    }
    if host.adapter.host.name == COPILOT.name {
        lines.extend(cloud_agent::remove_step(host.project.root())?);
    }
    set_up.remove_project(&host.project)?;
    if is_conditional(host) && set_up.roots().is_empty() {
        remove_from(host, Scope::User, lines)?;
        lines.push(format!(
            "If another clone has hooks for {}, run `tenter init --host {}` there to guard its \
             subfolders and worktrees.",
            host.adapter.title, host.adapter.host.name
        ));
    }
    Ok(())
}

fn remove_from(host: &HostSettings, scope: Scope, lines: &mut Vec<String>) -> anyhow::Result<()> {
    let (title, file) = (host.adapter.title, host.file(scope));
    if host.has_hooks(scope) {
        host.remove_shell_masking(scope)?;
    }
    lines.extend(match host.remove(scope).context("nothing was changed in the file")? {
        Change::None => None,
        Change::Written => Some(format!("Took the hooks for {title} out of {}", file.display())),
        Change::Deleted => Some(format!("Removed the hooks for {title}: {}", file.display())),
    });
    Ok(())
}

fn is_conditional(host: &HostSettings) -> bool {
    let hooks = host.installed(Scope::User).ok().flatten();
    hooks.is_some_and(|hooks| hooks.installation == Installation::Conditional)
}

fn hooks_left(host: &HostSettings, home: &Home) -> Vec<String> {
    let title = host.adapter.title;
    let set_up = SetUpProjects::of(host.adapter, home).roots();
    let mut roots: Vec<_> = set_up.iter().filter(|root| root.exists()).cloned().collect();
    roots.extend(host.set_up_root().into_iter().chain(host.project.other_worktrees()));
    roots.sort();
    roots.dedup();
    let projects = roots.iter().filter_map(|root| HostSettings::discover(host.adapter, root));
    let mut left: Vec<_> = projects
        .filter(|project| project.has_hooks(Scope::Project))
        .map(|project| {
            let (file, root) = (project.file(Scope::Project), project.project.root().display());
            format!("- {title}: {}. Run `tenter init --remove` in {root}", file.display())
        })
        .collect();
    if host.has_hooks(Scope::User) {
        let file = host.file(Scope::User);
        left.push(format!("- {title}: {}. Run `tenter init --user --remove`", file.display()));
    }
    if is_conditional(host) {
        left.extend(set_up.iter().map(|root| {
            let doubt = if root.exists() { "" } else { ", which was moved or deleted" };
            format!("  They stay for {}{doubt}", root.display())
        }));
    }
    left
}
