//! `tenter prune`: removes sessions from the log on this machine, and old checkpoints.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::ensure;
use clap::{ArgGroup, Args};
use jiff::Timestamp;
use tenter_audit::{
    Filter, ProjectFilter, Pruned, Scope, Selection, SessionRef, Source, Store, printable,
};

use super::output::{counted, local_time};
use super::select::{data_folder, find_session, no_session};
use super::time::parse_cutoff;
use crate::commands::undo;

#[derive(Args)]
#[command(group(ArgGroup::new("which").required(true).multiple(true)))]
pub(crate) struct Prune {
    /// The sessions with no call since then: a date, a date and time, or an age such as 90d or 6mo
    #[arg(long, value_name = "TIME", value_parser = parse_cutoff, group = "which")]
    before: Option<Timestamp>,
    /// One session: its id, the start of it, or `last`
    #[arg(long, value_name = "ID", group = "which", conflicts_with = "before")]
    session: Option<String>,
    /// The sessions and checkpoints of the project that the log shows by this name, or started in this folder or below it
    #[arg(long, value_name = "NAME|FOLDER", group = "which")]
    project: Option<PathBuf>,
    /// Only the checkpoints, and nothing from the log
    #[arg(long, requires = "which", conflicts_with = "session")]
    checkpoints: bool,
    /// Do not ask. Without a terminal, nothing is pruned unless this is given
    #[arg(short, long)]
    yes: bool,
    /// Say what would be pruned, and prune nothing
    #[arg(long)]
    dry_run: bool,
}

impl Prune {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let project = self.project.as_deref().map(ProjectFilter::new);
        // The projects that `--project` fits, first among the checkpoints and then in the log.
        let mut roots = BTreeSet::new();
        if let Some(project) = project.as_ref().filter(|_| self.session.is_none()) {
            roots = undo::store()?.project_ids();
            roots.retain(|root| project.takes_project(root));
            require_one(project, &roots)?;
        }
        let status = if self.checkpoints { ExitCode::SUCCESS } else { self.prune_log(&mut roots)? };
        if self.session.is_some() || status != ExitCode::SUCCESS {
            return Ok(status);
        }
        // A subfolder picks sessions, but checkpoints are of a whole project.
        let roots = project.map(|it| roots.into_iter().filter(|id| it.takes_project(id)).collect());
        self.prune_checkpoints(self.before.unwrap_or_else(Timestamp::now).try_into()?, roots)
    }

    /// Of the projects with these roots, or else of all.
    fn prune_checkpoints(
        &self,
        before: SystemTime,
        roots: Option<Vec<PathBuf>>,
    ) -> anyhow::Result<ExitCode> {
        let store = undo::store()?;
        let count = match &roots {
            Some(roots) => roots.iter().map(|root| store.count_in_project(root, before)).sum(),
            None => store.count_before(before),
        }?;
        let plan = counted(count as u64, "checkpoint");
        if count == 0 && !self.checkpoints {
            return Ok(ExitCode::SUCCESS);
        } else if self.dry_run {
            writeln!(io::stdout(), "Would prune {plan}.")?;
        } else if self.yes || confirm(&plan)? {
            let freed = match &roots {
                Some(roots) => roots.iter().map(|root| store.prune_project(root, before)).sum(),
                None => store.prune(before),
            };
            let freed = counted(freed?, "byte");
            writeln!(io::stdout(), "Pruned {plan}, which freed {freed}.")?;
        } else {
            writeln!(io::stdout(), "No checkpoint was pruned.")?;
            return Ok(ExitCode::FAILURE);
        }
        Ok(ExitCode::SUCCESS)
    }

    fn prune_log(&self, roots: &mut BTreeSet<PathBuf>) -> anyhow::Result<ExitCode> {
        let mut store = Store::create(&data_folder()?)?;
        let sessions = self.select(&mut store, roots)?;
        let Some(latest) = sessions.first() else {
            writeln!(io::stdout(), "There is nothing to prune in the log.")?;
            return Ok(ExitCode::SUCCESS);
        };
        let mut records = 0;
        for session in &sessions {
            let mut rows = Scope::session(&session.id).rows(&mut store, &session.log);
            records += rows.try_fold(0, |count, row| row.map(|_| count + 1))?;
        }
        let until = local_time(Timestamp::from_millisecond(latest.last_time)?, "%Y-%m-%d %H:%M");
        let amount = |sessions: usize, records: usize| {
            let [sessions, records] = [sessions, records].map(|count| count as u64);
            format!("{} with {}", counted(sessions, "session"), counted(records, "record"))
        };
        let plan = format!("{}, up to {until}", amount(sessions.len(), records));
        if self.dry_run {
            writeln!(io::stdout(), "Would prune {plan}.")?;
            return Ok(ExitCode::SUCCESS);
        }
        if !self.yes && !confirm(&plan)? {
            writeln!(io::stdout(), "Nothing was pruned.")?;
            return Ok(ExitCode::FAILURE);
        }
        let Pruned { sessions, records } = store.prune(&Selection::Listed(sessions))?;
        writeln!(io::stdout(), "Pruned {}, up to {until}.", amount(sessions, records))?;
        Ok(ExitCode::SUCCESS)
    }

    /// The latest comes first. With `--project`, their projects are added to `roots`.
    fn select(
        &self,
        store: &mut Store,
        roots: &mut BTreeSet<PathBuf>,
    ) -> anyhow::Result<Vec<SessionRef>> {
        let project = self.project.as_deref().map(ProjectFilter::new);
        let mut filter = Filter { project, ..Filter::default() };
        if let Some(name) = &self.session {
            let id = find_session(&mut (store as &mut dyn Source), name.trim(), &filter)?;
            filter.session = Some(id.ok_or_else(|| no_session(name))?);
        }
        let mut sessions = filter.sessions(store)?;
        sessions.retain(|it| self.before.is_none_or(|time| it.last_time < time.as_millisecond()));
        let Some(project) = &filter.project else { return Ok(sessions) };

        let mut chosen = Vec::new();
        for session in sessions {
            let first = Scope::session(&session.id).entries(store, &session.log).next();
            if let Some(first) = first.transpose()?.filter(|first| filter.matches(first)) {
                roots.insert(first.record.project().to_owned());
                chosen.push(session);
            }
        }
        require_one(project, roots)?;
        Ok(chosen)
    }
}

fn require_one(project: &ProjectFilter, roots: &BTreeSet<PathBuf>) -> anyhow::Result<()> {
    ensure!(
        !project.is_name() || roots.len() <= 1,
        "that name fits several projects; give one of these folders: {}",
        Vec::from_iter(roots.iter().map(|root| printable(&root.to_string_lossy()))).join(", ")
    );
    Ok(())
}

fn confirm(plan: &str) -> anyhow::Result<bool> {
    ensure!(
        io::stdin().is_terminal(),
        "this would prune {plan}, and there is no terminal to ask on; add --yes to go ahead"
    );
    write!(io::stderr(), "Prune {plan}? This cannot be undone. [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
