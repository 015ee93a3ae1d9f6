//! What the page shows of a checkpoint: the files that its call changed, and how to undo that.

use std::collections::HashMap;
use std::path::Path;

use tenter_home::{NoHome, Project};
use tenter_policy::{Layers, Policy};
use tenter_ui::{CallChanges, FileChange, FileDiff};
use tenter_undo::{ChangeKind, Checkpoint, Contents};

use super::diff;
use super::show::Shown;

/// The most files of one call that are named.
const LISTED_FILES: usize = 200;
/// What all diffs on one page may come to, in files and in bytes of text that is compared.
const PAGE_FILES: usize = 200;
const PAGE_BYTES: u64 = 4 << 20;

/// The changes after the checkpoints `ids` of a session that started in `folder`, as far as this
/// machine has them. Earlier ids are the first to get diffs.
pub(crate) fn of_calls(
    folder: &Path,
    ids: &[&str],
) -> anyhow::Result<HashMap<String, CallChanges>> {
    let (project, layers) = (Project::find(folder), Policy::discover().load(folder)?);
    let store = layers.checkpoint_store().ok_or(NoHome)?;
    let mut changes = HashMap::new();
    for checkout in store.recorded(&project)? {
        let mut describer = Describer {
            contents: checkout.contents(),
            shown: &Shown::new(&layers, &project)?,
            layers: &layers,
            files: 0,
            bytes: 0,
        };
        let by_id: HashMap<_, _> =
            checkout.checkpoints.iter().map(|it| (it.id.to_string(), it)).collect();
        for (id, checkpoint) in ids.iter().filter_map(|&id| by_id.get_key_value(id)) {
            changes.entry(id.clone()).or_insert_with(|| describer.describe(checkpoint));
        }
    }
    Ok(changes)
}

struct Describer<'a> {
    contents: Contents<'a>,
    shown: &'a Shown<'a>,
    layers: &'a Layers,
    /// What has been compared so far.
    files: usize,
    bytes: u64,
}

impl Describer<'_> {
    fn describe(&mut self, checkpoint: &Checkpoint) -> CallChanges {
        let changed = checkpoint.changes().filter(|change| !change.is_folder());
        let count = changed.clone().count();
        let root = self.shown.mask(&checkpoint.root.to_string_lossy());
        let files = changed.take(LISTED_FILES).map(|change| {
            let diff = if self.files < PAGE_FILES && self.bytes < PAGE_BYTES {
                self.files += 1;
                self.bytes += change.bytes().min(diff::LARGEST_FILE);
                let hunks = diff::masked(
                    &mut self.contents,
                    &checkpoint.root,
                    change,
                    self.shown,
                    self.layers,
                );
                hunks.map_or_else(FileDiff::Withheld, FileDiff::Hunks)
            } else {
                FileDiff::NoRoom
            };
            let kind = match change.kind() {
                ChangeKind::Created => "created",
                ChangeKind::Modified => "modified",
                ChangeKind::Deleted => "deleted",
            };
            FileChange { path: self.shown.path(change.path()), kind, diff }
        });
        CallChanges {
            files: files.collect(),
            count,
            undo_command: format!(
                "cd {} && tenter undo {}",
                shlex::try_quote(&root).unwrap_or_default(),
                checkpoint.id
            ),
            is_undone: checkpoint.is_undone,
            is_shared: checkpoint.is_shared,
        }
    }
}
