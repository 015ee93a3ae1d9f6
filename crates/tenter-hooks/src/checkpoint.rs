//! Checkpoints as the chain sees them: one before each call that is about to run, and a look at
//! what it changed afterwards.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Action, Origin, ToolUse};

/// The longest that a [`Checkpointer`] may work on one hook call, apart from writing its notes.
pub const CHECKPOINT_TIME: Duration = Duration::from_secs(5);

/// Keeps copies of the files that a call could destroy.
pub trait Checkpointer: Send + Sync + 'static {
    /// Acts on one step of the session that started in `folder`. It may block.
    fn step(&self, session_id: &str, folder: &Path, step: &SessionStep) -> CheckpointOutcome;
}

/// A moment at which files may be about to change, or may have changed.
#[derive(Clone, Debug)]
pub enum SessionStep {
    /// No hook has denied this call, and these are its final arguments.
    BeforeCall(ToolCall),
    /// This call has run or failed.
    AfterCall(ToolCall),
    /// There is a new prompt, or the session is over.
    TurnEnded,
}

/// A tool call, as far as checkpoints look at it.
#[derive(Clone, Debug)]
pub struct ToolCall {
    /// Who makes it, and where.
    pub origin: Origin,
    /// The host's name for the tool.
    pub name: String,
    /// Its arguments.
    pub args: Value,
    /// What it does.
    pub tool_use: ToolUse,
    /// Before the call: a person is to be asked about it.
    pub is_asked: bool,
}

/// What came of a step.
#[derive(Clone, Debug, Default)]
pub struct CheckpointOutcome {
    /// For the call's record.
    pub report: Option<CheckpointReport>,
    /// The call would destroy something of which there is no copy, so a person should decide.
    pub objection: Option<String>,
}

/// What the log keeps of a checkpoint: names, and no contents.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckpointReport {
    /// What `tenter undo` calls it. `None` if none could be made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// Before a call: what the checkpoint does not cover, and why.
    #[serde(skip_serializing_if = "PathList::is_empty")]
    pub not_kept: PathList,
    /// After a call: the files that it `created`, `modified` or `deleted`.
    #[serde(skip_serializing_if = "PathList::is_empty")]
    pub changed: PathList,
}

/// The first of some paths, and how many there are.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PathList {
    /// How many there are in all.
    pub count: usize,
    /// The first of them.
    pub paths: Vec<ListedPath>,
}

/// A path with a word or two on it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListedPath {
    /// Relative to the project's root if it lies below it.
    pub path: PathBuf,
    /// What happened to it, or why it was not kept.
    pub note: String,
}

impl PathList {
    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }
}

impl ToolCall {
    /// `None` for a tool that by its nature writes no file, so that it costs nothing.
    pub(crate) fn unless_reading(origin: &Origin, name: &str, args: &Value) -> Option<Self> {
        /// Copilot's names, to which the same tools of every host answer. A subagent's own calls
        /// get checkpoints of their own.
        const WRITE_NO_FILES: [&str; 5] = ["ask_user", "skill", "stop_bash", "task", "web_search"];
        let tool_use = (origin.state.host().describe)(name, args);
        let reads = |action: &Action| {
            use Action::{Fetch, List, Read, Search};
            matches!(action, Read { .. } | Search { .. } | List { .. } | Fetch { .. })
        };
        let only_reads = match &tool_use.actions[..] {
            [] if tool_use.stays_in_session => true,
            [] => tool_use.names.iter().any(|name| WRITE_NO_FILES.contains(&name.as_str())),
            actions => actions.iter().all(reads),
        };
        let name = name.to_owned();
        (!only_reads).then(|| Self {
            origin: origin.clone(),
            name,
            args: args.clone(),
            tool_use,
            is_asked: false,
        })
    }
}
