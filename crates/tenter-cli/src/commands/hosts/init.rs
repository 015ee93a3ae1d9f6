//! `tenter init`: installs the file hooks and a starter policy.

use std::env;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap::Args;
use tenter_home::Home;
use tenter_hosts::{Adapter, Change, Scope, Site};
use tenter_policy::{FILE_NAME, STARTER};

#[derive(Args)]
pub(crate) struct Init {
    /// The agent to install for; give it again for another
    #[arg(long = "host", value_name = "HOST", value_parser = super::host(), default_value = "copilot")]
    hosts: Vec<&'static Adapter>,
    /// Install for every project of this user, and not in this repository
    #[arg(long)]
    user: bool,
    /// Take tenter's hooks out. The policy and the log stay
    #[arg(long)]
    remove: bool,
}

impl Init {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let scope = if self.user { Scope::User } else { Scope::Project };
        let sites = self.hosts.into_iter().map(super::site_here);
        let sites = sites.collect::<anyhow::Result<Vec<_>>>()?;
        // The work is finished before any of it is told, so a closed pipe cannot cut it short.
        let mut told = Vec::new();
        let outcome = if self.remove {
            sites.iter().try_for_each(|site| remove(site, scope, &mut told))
        } else {
            install(&sites, scope, &mut told)
        };
        let printed = told.iter().try_for_each(|line| writeln!(io::stdout(), "{line}"));
        outcome?;
        printed?;
        Ok(ExitCode::SUCCESS)
    }
}

fn install(sites: &[Site], scope: Scope, told: &mut Vec<String>) -> anyhow::Result<()> {
    let (home, program) = (Home::discover()?, program(scope)?);
    for site in sites {
        let (title, file) = (site.adapter.title, site.file(scope));
        told.push(
            match site.install(scope, &program).context("nothing was changed in the file")? {
                Change::None => format!("The hooks for {title} are already in {}", file.display()),
                _ => format!("Installed the hooks for {title} in {}", file.display()),
            },
        );
    }
    if let Some(site) = sites.first() {
        told.push(start_policy(&site.root, scope, &home)?);
    }
    if scope == Scope::Project && Path::new(&program).is_absolute() {
        told.push(format!(
            "The hooks run {program}. Before you commit them, put tenter on PATH and run this again."
        ));
    }
    told.push("\nNext:".to_owned());
    for site in sites {
        let steps = site
            .off_switches()
            .into_iter()
            .chain(site.doubled())
            .chain(site.trust_needed(scope).map(Into::into));
        told.extend(steps.map(|step| format!("- {step}.")));
    }
    told.push(
        "- Restart the agent, and run `tenter doctor` to prove that the hooks run.".to_owned(),
    );
    Ok(())
}

fn remove(site: &Site, scope: Scope, told: &mut Vec<String>) -> anyhow::Result<()> {
    let (title, file) = (site.adapter.title, site.file(scope));
    told.push(match site.remove(scope).context("nothing was changed in the file")? {
        Change::None => format!("There are no hooks of tenter's in {}", file.display()),
        Change::Written => format!("Took the hooks for {title} out of {}", file.display()),
        Change::Deleted => format!("Removed {}", file.display()),
    });
    Ok(())
}

/// Only a policy that is created here is trusted: the user has not said so of any other.
fn start_policy(root: &Path, scope: Scope, home: &Home) -> anyhow::Result<String> {
    let file = if scope == Scope::User { home.policy_file() } else { root.join(FILE_NAME) };
    if file.symlink_metadata().is_ok() {
        return Ok(format!("Kept the policy in {}; `tenter check` reviews it", file.display()));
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
