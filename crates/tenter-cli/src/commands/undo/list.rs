//! `tenter undo --list`

use std::io::{self, Write};
use std::path::PathBuf;

use serde_json::{Value, json};
use tenter_undo::{Author, Change, Checkpoint};

use super::show::{Shown, some_lines, time, timestamp};
use crate::commands::audit::output::{BOLD, DIM, json_line, short_id, stdout, tell};

const SHOWN_PATHS: usize = 5;

pub(super) struct Filter<'a> {
    /// The start of a session's id.
    pub(super) session: Option<&'a str>,
    pub(super) paths: &'a [PathBuf],
}

impl Filter<'_> {
    /// The changes to show. A folder is implied by the files in it.
    fn changes<'c>(&self, checkpoint: &'c Checkpoint) -> Vec<&'c Change> {
        let is_of_session = |start| checkpoint.session().is_some_and(|id| id.starts_with(start));
        let is_asked_for = |change: &&Change| {
            let path = checkpoint.root.join(change.path());
            self.paths.is_empty() || self.paths.iter().any(|asked| path.starts_with(asked))
        };
        let all = checkpoint.changes().filter(|_| self.session.is_none_or(is_of_session));
        let mut changes: Vec<_> = all.filter(is_asked_for).collect();
        if !changes.iter().all(|change| change.is_folder()) {
            changes.retain(|change| !change.is_folder());
        }
        changes.sort_by_key(|change| change.path());
        changes
    }
}

/// Oldest first, so that the latest is next to the prompt.
pub(super) fn print(
    checkpoints: &[Checkpoint],
    filter: &Filter<'_>,
    shown: &Shown<'_>,
    as_json: bool,
) -> io::Result<()> {
    let (mut out, mut is_empty) = (stdout(), true);
    for checkpoint in checkpoints {
        let changes = filter.changes(checkpoint);
        if changes.is_empty() {
            continue;
        }
        is_empty = false;
        if as_json {
            json_line(&mut out, &to_json(checkpoint, &changes, shown))?;
            continue;
        }
        let Checkpoint { id, root, is_undone, .. } = checkpoint;
        let session =
            checkpoint.session().map(|id| format!("  session {}", short_id(&shown.mask(id))));
        let undone = if *is_undone { "  (undone)" } else { "" };
        let details = format!("{}{}{undone}", session.unwrap_or_default(), shown.place(root));
        let (time, author) = (time(checkpoint), shown.author(checkpoint));
        writeln!(out, "{BOLD}{id}{BOLD:#}  {time}  {author}{DIM}{details}{DIM:#}")?;
        let lines = changes.iter().map(|it| format!("{:8}  {}", it.kind(), shown.changed_path(it)));
        some_lines(&mut out, lines, SHOWN_PATHS)?;
    }
    if is_empty && !as_json {
        tell("No checkpoint of this project has changes that match.");
    }
    out.flush()
}

fn to_json(checkpoint: &Checkpoint, changes: &[&Change], shown: &Shown<'_>) -> Value {
    let (by, tool, summary) = match &checkpoint.author {
        Author::Call { tool, summary, .. } => ("call", Some(tool), Some(summary)),
        Author::Undo { summary } => ("undo", None, Some(summary)),
        Author::Other => ("other", None, None),
    };
    let change = |change: &&Change| {
        let path = shown.mask(&change.path().to_string_lossy());
        json!({"path": path, "change": change.kind().to_string()})
    };
    json!({
        "id": checkpoint.id.to_string(),
        "time": timestamp(checkpoint).to_string(),
        "root": shown.mask(&checkpoint.root.to_string_lossy()),
        "by": by,
        "session": checkpoint.session().map(|id| shown.mask(id)),
        "tool": tool.map(|tool| shown.mask(tool)),
        "summary": summary.map(|summary| shown.mask(summary)),
        "undone": checkpoint.is_undone,
        "changes": changes.iter().map(change).collect::<Vec<_>>(),
    })
}
