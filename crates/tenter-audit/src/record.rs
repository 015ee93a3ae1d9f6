//! One hook call as the log keeps it.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tenter_hooks::{CheckpointReport, Decision, Failure, Finding, HookKind, ToolUse};

/// One hook call, masked. Its JSON is both the stored format and the output of `log --json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// Tells two identical calls apart.
    pub id: String,
    /// When the host raised the hook.
    pub time: Timestamp,
    /// Which hook it was.
    pub hook: HookKind,
    /// The session that the host named. A subagent may have one of its own.
    pub session_id: String,
    /// The subagent that acted. `None` for the root agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
    /// The kind of that subagent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent_type: Option<String>,
    /// The agent that started it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent_agent_id: Option<String>,
    /// The agent program.
    pub host: String,
    /// The account under which the hook ran.
    pub user: String,
    /// The computer on which it ran.
    pub machine: String,
    /// The folder in which the session started, which chose its policy.
    pub folder: PathBuf,
    /// The root of the project's main worktree, where that is not `folder`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<PathBuf>,
    /// The working directory of this call.
    pub cwd: PathBuf,
    /// The host's name for the tool.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// What was decided. A blocked prompt counts as a denial.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
    /// The rule that decided. `None` where a hook of the application did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// The reason given with the decision.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The rest of the hook's input, by its names on the wire.
    pub input: Map<String, Value>,
    /// The rest of the reply, by its names on the wire: what the hooks changed or added.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub changes: Map<String, Value>,
    /// What the call does with its final arguments, so that it can be judged again with no host.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool_use: Option<ToolUse>,
    /// A text in `tool_use` was too long to keep whole, so the call cannot be judged again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shortened: bool,
    /// The call's checkpoint with what it does not cover or, after the call, the files it changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checkpoint: Option<CheckpointReport>,
    /// Every rule that matched, those that were only observed included.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// The rules that rewrote the call's command.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rewritten_by: Vec<String>,
    /// The hooks that failed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<Failure>,
    /// How many secrets the hooks kept from the model.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub masked_secrets: u64,
    /// At a session's end, what no hook call shows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// The fingerprint of the policy in force.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,
}

impl Record {
    /// What identifies the project. A record of version 0.1.0 has only the session's folder.
    pub fn project(&self) -> &Path {
        self.project.as_ref().unwrap_or(&self.folder)
    }
}

/// What the log calls the project with this root.
pub fn project_name(root: &Path) -> String {
    let name = root.file_name().unwrap_or(root.as_os_str()).to_string_lossy();
    // A bare repository is `shop.git`.
    name.strip_suffix(".git").filter(|name| !name.is_empty()).unwrap_or(&name).to_owned()
}

/// What a session used since it was created or resumed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Model calls made again because a hook said so.
    pub retries: u64,
    /// Tokens that the model read, where the host reports them.
    pub input_tokens: Option<u64>,
    /// Tokens that the model wrote, where the host reports them.
    pub output_tokens: Option<u64>,
}

/// A record with its place in a log.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Entry {
    /// Its place in the chain, from 1.
    pub seq: i64,
    /// The root session: for a subagent, the one in whose timeline it shows.
    pub session: String,
    /// The call.
    #[serde(flatten)]
    pub record: Record,
    /// The chain's hash up to and including this record. Empty while it is in the spool.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub hash: String,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}
