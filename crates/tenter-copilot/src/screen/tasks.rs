//! Reports on background tasks, which repeat a subagent's answer and a shell's output.

use serde_json::Value;

use super::{Screen, Visibility};
use crate::event::text;

/// The fields of a task, or of its progress, that hold what it put out.
const OUTPUT: &[&str] = &[
    "error",
    "latestIntent",
    "latestResponse",
    "recentActivity",
    "recentOutput",
    "result",
    "turnHistory",
];

impl Screen {
    /// Empties the output in a report on the task `id` if its events do not show that either.
    /// Returns whether it did.
    pub(crate) fn screen_task(&self, id: &str, report: &mut Value) -> bool {
        let is_withheld = if report["type"] == "shell" {
            self.calls.may_hide_shell(id)
        } else {
            self.agent_is_hidden(id)
                || self.calls.visibility(text(&report["toolCallId"])) != Visibility::Shown
        };
        if is_withheld {
            empty_output(report);
        }
        is_withheld
    }
}

fn empty_output(report: &mut Value) {
    for (name, value) in report.as_object_mut().into_iter().flatten() {
        match value {
            Value::String(text) if OUTPUT.contains(&name.as_str()) => text.clear(),
            Value::Array(items) if OUTPUT.contains(&name.as_str()) => items.clear(),
            _ => empty_output(value),
        }
    }
}
