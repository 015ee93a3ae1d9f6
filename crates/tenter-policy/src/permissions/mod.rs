//! Judging a tool call by every layer.

mod verdict;

use std::path::Path;

use tenter_hooks::{Decision, ToolUse};

use crate::{Layer, Layers};
pub use verdict::{Ground, Verdict};

/// A tool call, as far as a policy looks at it.
#[derive(Clone, Copy, Debug)]
pub struct Call<'c> {
    /// What it does.
    pub tool: &'c ToolUse,
    /// The type of the subagent that makes it. `None` for the root agent.
    pub agent_type: Option<&'c str>,
    /// Where relative paths start.
    pub cwd: &'c Path,
}

impl Layers {
    /// Judges a call. This runs nothing and changes nothing, so limits on calls play no part.
    pub fn judge(&self, _call: &Call<'_>) -> Verdict {
        Verdict::new(self.iter().filter_map(ground).collect(), self.unattended())
    }
}

/// Rules cannot be matched yet, so a file that has any refuses every call.
fn ground(layer: &Layer) -> Option<Ground> {
    let (decision, why) = match layer.file.rule.len() {
        0 => (layer.default_decision()?, "No rule covers this call."),
        _ => (Decision::Deny, "This build cannot match rules yet."),
    };
    Some(Ground {
        decision,
        observed: layer.observes(None),
        rule: "default".to_owned(),
        source: layer.name.clone(),
        reason: format!("{}: {why}", layer.name),
    })
}
