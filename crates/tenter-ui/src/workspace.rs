//! What the pages show that is on this machine and not in the log.

use std::collections::HashMap;
use std::path::Path;

/// Reads checkpoints and approvals. All that it returns is masked, and it changes nothing.
pub trait Workspace: Send {
    /// What calls changed, by the ids of their checkpoints, in a session that started in `folder`.
    /// An id of which this machine has no checkpoint is left out. Earlier ids get diffs first.
    fn changes(&self, folder: &Path, ids: &[&str]) -> Result<HashMap<String, CallChanges>, String>;

    /// The calls that wait for `tenter approve`, the oldest first.
    fn waiting_calls(&self) -> Result<Vec<WaitingCall>, String>;
}

/// The files that one call changed.
#[derive(Clone, Debug)]
pub struct CallChanges {
    /// The first of them.
    pub files: Vec<FileChange>,
    /// How many there are.
    pub count: usize,
    /// A shell command that takes back this call and those after it.
    pub undo_command: String,
    /// An undo has taken it back.
    pub is_undone: bool,
    /// Another call ran at the same time, and may have made some of the changes.
    pub is_shared: bool,
}

/// One changed file.
#[derive(Clone, Debug)]
pub struct FileChange {
    /// Its path.
    pub path: String,
    /// `created`, `modified` or `deleted`.
    pub kind: &'static str,
    /// How it changed.
    pub diff: FileDiff,
}

/// How a file changed, as far as that is shown.
#[derive(Clone, Debug)]
pub enum FileDiff {
    /// The hunks of a unified diff.
    Hunks(String),
    /// Why it cannot be shown.
    Withheld(String),
    /// Other diffs have filled the page.
    NoRoom,
}

/// A call that a person may approve.
#[derive(Clone, Debug)]
pub struct WaitingCall {
    /// What to give to `tenter approve`.
    pub id: String,
    /// The session that made it.
    pub session: String,
    /// The tool's name.
    pub tool: String,
    /// Its arguments, on one line.
    pub arguments: String,
    /// Why a person must decide.
    pub reason: String,
}
