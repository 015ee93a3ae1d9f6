//! `tenter undo`: takes back what an agent's calls did to files.

pub(super) mod changes;
mod diff;
mod list;
mod show;

use std::env;
use std::io::{self, IsTerminal, Write};
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use clap::{Args, Subcommand};
use tenter_home::{NoHome, Project, real_path};
use tenter_policy::{Layers, Policy};
use tenter_undo::{Because, Plan, Request, Store, Target};

use super::audit::output::{counted, stdout, tell};
use show::Shown;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Take back what an agent's calls did to files
    Undo(Undo),
}

#[derive(Args)]
pub(crate) struct Undo {
    /// Go back to before this checkpoint [default: take back the last call that changed files]
    #[arg(conflicts_with_all = ["session", "list"])]
    id: Option<String>,
    /// Restore only these, even if someone has changed them since
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Show the checkpoints after which files changed, and change nothing
    #[arg(long, conflicts_with_all = ["dry_run", "yes", "staged"])]
    list: bool,
    /// Print the list as one JSON object for each checkpoint
    #[arg(long, requires = "list")]
    json: bool,
    /// Take back a whole session: its id, the start of it, or `last`
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Give the paths what was staged for them in git at the checkpoint
    #[arg(long, requires = "paths", conflicts_with = "session")]
    staged: bool,
    /// Show the diff, with secrets masked, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        let Self::Undo(undo) = self;
        undo.run()
    }
}

impl Undo {
    fn run(self) -> anyhow::Result<ExitCode> {
        let folder = env::current_dir().context("cannot tell the current folder")?;
        let (here, layers) = (Project::find(&folder), policy(&folder)?);
        let store = layers.checkpoint_store().ok_or(NoHome)?;
        let shown = Shown::new(&layers, &here)?;
        let project = store.nearest_with_checkpoints(&here);
        let paths =
            self.paths.iter().map(|path| locate(path)).collect::<anyhow::Result<Vec<_>>>()?;
        let session = self.session.as_deref().map(|name| session_id(name, &store, &project));
        let session = session.transpose()?;
        if self.list {
            let filter = list::Filter { session: session.as_deref(), paths: &paths };
            list::print(&store.checkpoints(&project)?, &filter, &shown, self.json)?;
            return Ok(ExitCode::SUCCESS);
        }

        let target = (self.id.clone().map(Target::Before)).or(session.map(Target::Session));
        let request = Request { target: target.unwrap_or_default(), paths, staged: self.staged };
        let plans = store.plan(&project, &request)?;
        if plans.is_empty() {
            tell(if layers.makes_checkpoints() {
                "Nothing to undo. `tenter undo --list` shows every checkpoint."
            } else {
                "Nothing to undo. The policy switches checkpoints off."
            });
            return Ok(ExitCode::FAILURE);
        }
        let mut out = stdout();
        for plan in &plans {
            shown.plan(&mut out, plan, self.dry_run)?;
            if self.dry_run {
                diff::print(&mut out, plan, &shown, &layers)?;
            }
        }
        out.flush()?;
        if self.dry_run {
            return Ok(ExitCode::SUCCESS);
        }
        if !self.yes && !is_confirmed()? {
            return Ok(ExitCode::FAILURE);
        }
        let mut is_complete = true;
        for plan in &plans {
            is_complete &= restore(&store, plan, &shown, &mut out)?;
        }
        Ok(if is_complete { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

/// The store, with the settings of the current folder's policy.
pub(super) fn store() -> anyhow::Result<Store> {
    Ok(policy(".".as_ref())?.checkpoint_store().ok_or(NoHome)?)
}

/// The call that is to be undone may be the one that broke the policy.
fn policy(folder: &Path) -> anyhow::Result<Layers> {
    Policy::discover().load(folder).or_else(|_| {
        tell("The policy cannot be read, so the defaults apply. `tenter check` says why.");
        Ok(Policy::parse("")?.load(folder)?)
    })
}

/// A path as the store knows it: a link is itself meant, and not its target.
fn locate(path: &Path) -> anyhow::Result<PathBuf> {
    // After `--` this would be a path, while the guard would take it for the option.
    ensure!(
        !path.as_os_str().as_encoded_bytes().starts_with(b"-"),
        "options go before `--`; write a file of such a name as ./NAME"
    );
    let path = path::absolute(path)?;
    Ok(match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => real_path(folder).join(name),
        _ => real_path(&path),
    })
}

fn session_id(name: &str, store: &Store, project: &Project) -> anyhow::Result<String> {
    if name.trim() != "last" {
        return Ok(name.trim().to_owned());
    }
    let checkpoints = store.checkpoints(project)?;
    let mut changing = checkpoints.iter().rev().filter(|it| it.changes().next().is_some());
    let last = changing.find_map(|checkpoint| checkpoint.session());
    Ok(last.context("no session has changed files in this project")?.to_owned())
}

fn is_confirmed() -> io::Result<bool> {
    if !io::stdin().is_terminal() {
        tell("Nothing was changed. Run it in a terminal, or with --yes.");
        return Ok(false);
    }
    write!(io::stderr(), "Go ahead? [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    let is_yes = ["y", "yes"].contains(&answer.trim().to_lowercase().as_str());
    if !is_yes {
        tell("Nothing was changed.");
    }
    Ok(is_yes)
}

/// Returns whether everything that could be asked for is back.
fn restore(
    store: &Store,
    plan: &Plan,
    shown: &Shown<'_>,
    out: &mut impl Write,
) -> anyhow::Result<bool> {
    let summary = match &plan.checkpoints[..] {
        [only] => only.id.to_string(),
        all => format!("{} from {}", counted(all.len() as u64, "checkpoint"), all[0].id),
    };
    let restored = store.restore(plan, &summary)?;
    shown.result(out, plan, &restored)?;
    out.flush()?;
    let has_failed = |because: &Because| {
        because.is_failure() || (restored.changed == 0 && matches!(because, Because::NoCopy(_)))
    };
    Ok(!plan.left.iter().chain(&restored.left).any(|left| has_failed(&left.because)))
}
