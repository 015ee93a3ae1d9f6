//! Reports on background tasks, which repeat a subagent's answer and a shell's output.

use serde_json::Value;
use tenter_wire::text;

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

/// The reports in the result of a request.
pub(super) fn reports_in(result: &mut Value) -> impl Iterator<Item = &mut Value> {
    result.as_object_mut().into_iter().flatten().flat_map(|(name, value)| {
        match (name.as_str(), value) {
            ("tasks", Value::Array(tasks)) => tasks.as_mut_slice(),
            ("task" | "progress", report) => std::slice::from_mut(report),
            _ => &mut [],
        }
    })
}

/// Lets `change` edit the report that a `host.event` holds as a string of JSON. Returns whether it did.
pub(super) fn edit_encoded_report(
    params: &mut Value,
    change: impl FnOnce(&mut Value) -> bool,
) -> bool {
    let Some(encoded) = params.pointer_mut("/payload/taskJson").filter(|json| json.is_string())
    else {
        return false;
    };
    let Ok(mut report) = serde_json::from_str(text(encoded)) else {
        *encoded = Value::Null;
        return true;
    };
    let is_changed = change(&mut report);
    if is_changed {
        *encoded = report.to_string().into();
    }
    is_changed
}

pub(super) fn empty_output(report: &mut Value) {
    for (name, value) in report.as_object_mut().into_iter().flatten() {
        match value {
            Value::String(text) if OUTPUT.contains(&name.as_str()) => text.clear(),
            Value::Array(items) if OUTPUT.contains(&name.as_str()) => items.clear(),
            _ => empty_output(value),
        }
    }
}
