//! Plans and their results in words. The store masks nothing, so everything is masked here.

use std::io::{self, Write};
use std::path::Path;

use jiff::Timestamp;
use tenter::mask::Masker;
use tenter_audit::printable;
use tenter_home::Project;
use tenter_hooks::Redact;
use tenter_policy::{Layers, PolicyError};
use tenter_undo::{Author, Because, Change, ChangeKind, Checkpoint, Left, Plan, Restored};

use crate::commands::audit::output::{BOLD, DIM, counted, local_time, shorten};

/// How many of a plan's checkpoints, and of its paths of each kind, are shown before it is run.
const SHOWN_CHECKPOINTS: usize = 10;
const SHOWN_PATHS: usize = 30;
const CALL_CHARACTERS: usize = 70;

pub(super) struct Shown<'a> {
    masker: Masker,
    project: &'a Project,
}

impl<'a> Shown<'a> {
    pub(super) fn new(layers: &Layers, project: &'a Project) -> Result<Self, PolicyError> {
        Ok(Self { masker: layers.masker()?, project })
    }

    pub(super) fn mask(&self, text: &str) -> String {
        self.masker.redact(text).text.into_owned()
    }

    pub(super) fn path(&self, path: &Path) -> String {
        printable(&self.mask(&path.to_string_lossy()))
    }

    pub(super) fn changed_path(&self, change: &Change) -> String {
        self.path(change.path()) + if change.is_folder() { "/" } else { "" }
    }

    /// The call, or who else made the changes.
    pub(super) fn author(&self, checkpoint: &Checkpoint) -> String {
        let text = match &checkpoint.author {
            Author::Call { tool, summary, .. } if summary.is_empty() => tool.clone(),
            Author::Call { tool, summary, .. } => format!("{tool}: {summary}"),
            Author::Undo { summary } => format!("undo of {summary}"),
            Author::Other => "(between calls)".to_owned(),
        };
        shorten(&self.mask(&text), CALL_CHARACTERS)
    }

    /// ` in FOLDER` for another worktree, and nothing for this one.
    pub(super) fn place(&self, root: &Path) -> String {
        if root == self.project.root() { String::new() } else { format!(" in {}", self.path(root)) }
    }

    pub(super) fn plan(&self, out: &mut impl Write, plan: &Plan, in_full: bool) -> io::Result<()> {
        writeln!(out, "{BOLD}To take back{}:{BOLD:#}", self.place(&plan.root))?;
        let changing = plan.checkpoints.iter().filter(|it| it.changes().next().is_some());
        let calls =
            changing.clone().map(|it| format!("{}  {}  {}", it.id, time(it), self.author(it)));
        some_lines(out, calls, if in_full { usize::MAX } else { SHOWN_CHECKPOINTS })?;
        if changing.clone().any(|checkpoint| !checkpoint.is_finished) {
            writeln!(out, "  A call's end was not reported, so later changes may be among these.")?;
        }
        if changing.clone().any(|checkpoint| checkpoint.is_shared) {
            writeln!(out, "  Another call ran at the same time, and may have made some of these.")?;
        }
        writeln!(out)?;
        let most = if in_full { usize::MAX } else { SHOWN_PATHS };
        for (kind, verb) in [
            (ChangeKind::Created, "bring back"),
            (ChangeKind::Modified, "restore"),
            (ChangeKind::Deleted, "delete"),
        ] {
            let steps = plan.steps.iter().filter(|change| change.kind() == kind);
            some_lines(out, steps.map(|it| format!("{verb:10}  {}", self.changed_path(it))), most)?;
        }
        if plan.steps.is_empty() && plan.left.is_empty() {
            writeln!(out, "  The files are already as they were.")?;
        }
        self.left(out, &plan.left)?;
        writeln!(out)
    }

    pub(super) fn result(
        &self,
        out: &mut impl Write,
        plan: &Plan,
        restored: &Restored,
    ) -> io::Result<()> {
        self.left(out, &restored.left)?;
        let changed = counted(restored.changed as u64, "path");
        match restored.changed {
            0 => writeln!(out, "No file was changed.")?,
            _ => {
                writeln!(out, "Changed {changed}. `tenter undo {}` takes this back.", restored.id)?
            }
        }
        let because = plan.left.iter().chain(&restored.left).map(|left| &left.because);
        if because.clone().any(|because| *because == Because::ChangedSince) {
            let id = plan.checkpoints[0].id;
            writeln!(out, "`tenter undo {id} -- PATH` restores a file that was changed since.")?;
        }
        if because.clone().any(|because| matches!(because, Because::Failed(_))) {
            writeln!(out, "The undo is not complete. Remove the cause, and run it again.")?;
        }
        Ok(())
    }

    /// Every one is named, however many there are.
    fn left(&self, out: &mut impl Write, left: &[Left]) -> io::Result<()> {
        left.iter().try_for_each(|Left { path, because }| {
            writeln!(out, "  {:10}  {}: {because}", "leave", self.path(path))
        })
    }
}

pub(super) fn timestamp(checkpoint: &Checkpoint) -> Timestamp {
    Timestamp::try_from(checkpoint.time).unwrap_or_default()
}

pub(super) fn time(checkpoint: &Checkpoint) -> String {
    local_time(timestamp(checkpoint), "%Y-%m-%d %H:%M:%S")
}

/// Prints the first `most` lines, and how many more there are.
pub(super) fn some_lines(
    out: &mut impl Write,
    mut lines: impl Iterator<Item = String>,
    most: usize,
) -> io::Result<()> {
    lines.by_ref().take(most).try_for_each(|line| writeln!(out, "  {line}"))?;
    match lines.count() {
        0 => Ok(()),
        more => writeln!(out, "  {DIM}and {more} more{DIM:#}"),
    }
}
