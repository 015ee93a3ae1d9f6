//! A session's figures.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::Finding;

/// What happened in a session, its subagents included.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Metrics {
    /// Milliseconds from the first hook call to the last.
    pub duration_ms: u64,
    /// Prompts to the root agent, blocked ones included.
    pub prompts: u64,
    /// Calls that the model asked for, by tool, denied ones included.
    pub tool_calls: BTreeMap<String, u64>,
    /// Calls that were denied.
    pub denied: u64,
    /// Calls that were sent for approval.
    pub asked: u64,
    /// How often each rule of the policy made a decision that was enforced.
    pub decisions_by_rule: BTreeMap<String, u64>,
    /// Failed tools and failed model calls, each of the runtime's own tries included.
    pub errors: u64,
    /// Model calls made again because a hook said so.
    pub retries: u64,
    /// Secrets replaced by markers.
    pub masked_secrets: u64,
    /// Tokens that the model read, where the host reports them.
    pub input_tokens: Option<u64>,
    /// Tokens that the model wrote, where the host reports them.
    pub output_tokens: Option<u64>,
}

impl Metrics {
    pub(crate) fn count_findings(&mut self, findings: &[Finding]) {
        let enforced = findings.iter().filter(|finding| !finding.observed);
        for rule in BTreeSet::from_iter(enforced.map(|finding| &finding.rule)) {
            *self.decisions_by_rule.entry(rule.clone()).or_default() += 1;
        }
    }
}
