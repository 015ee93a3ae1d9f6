//! What a run of the chain tells the audit log.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    AuditTerms, CheckpointReport, Decision, Failure, HookError, HookKind, Metrics, Origin, Redact,
    ToolUse,
};

/// Keeps a record of each hook call.
pub trait Recorder: Send + Sync + 'static {
    /// Stores the report, and may block. The call is answered only once this has returned.
    fn record(&self, report: Report) -> Result<(), HookError>;
}

/// One hook call and its outcome. **Nothing in it is masked**: the recorder masks what it stores.
#[derive(Clone)]
pub struct Report {
    /// Which hook was called.
    pub kind: HookKind,
    /// The name of the host.
    pub host: &'static str,
    /// The session that the chain was opened for. A subagent's own id is in `origin`.
    pub session_id: String,
    /// The folder in which that session started, which chose its policy.
    pub folder: PathBuf,
    /// Who raised the hook, where and when.
    pub origin: Origin,
    /// The input as it arrived, in the wire's JSON.
    pub input: Value,
    /// The combined reply, in the wire's JSON.
    pub reply: Value,
    /// For a tool's hooks, what the call does with its final arguments.
    pub tool_use: Option<ToolUse>,
    /// For a tool's hooks, its checkpoint or the files that it changed.
    pub checkpoint: Option<CheckpointReport>,
    /// The rules behind the reply, and those that were only observed.
    pub findings: Vec<Finding>,
    /// The names of the rules that rewrote the call's command.
    pub rewritten_by: Vec<String>,
    /// The hooks that failed.
    pub failures: Vec<Failure>,
    /// How many secrets were masked in this call.
    pub masked_secrets: usize,
    /// At `sessionEnd`, what this process saw of the session. Only this holds retries and tokens.
    pub metrics: Option<Metrics>,
    /// Identifies the policy in force.
    pub fingerprint: Option<String>,
    /// What the policy asks of the log.
    pub terms: AuditTerms,
    /// The session's masking, the user's own patterns included. `None` where masking is off.
    pub redactor: Option<Arc<dyn Redact>>,
}

/// A rule that made a decision, or would have.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// The rule's name.
    pub rule: String,
    /// Where it is written.
    pub source: String,
    /// Its decision. A blocked prompt counts as a denial.
    pub decision: Decision,
    /// The rule is being tried out, so the decision was not enforced.
    pub observed: bool,
    /// The reason of an observed decision, which the reply does not carry.
    pub reason: Option<String>,
}

impl Finding {
    /// A decision that is enforced.
    pub fn new(rule: impl Into<String>, source: impl Into<String>, decision: Decision) -> Self {
        Self { rule: rule.into(), source: source.into(), decision, observed: false, reason: None }
    }
}
