//! The strictest filter, for a session whose policy and verdicts are not known.
//!
//! The runtime's reply to a close can overtake the session's last events. They keep their shape, so
//! that an SDK can still parse them, and lose every text.

use serde_json::{Value, json};
use tenter_wire::Event;

use super::notes::Note;
use super::tasks::edit_encoded_report;

/// Fields whose value is one of the runtime's own words. Ids are kept too.
const LABELS: &[&str] = &[
    "currentModel",
    "errorType",
    "hookType",
    "id",
    "infoType",
    "kind",
    "model",
    "resultType",
    "shutdownType",
    "status",
    "stream",
    "toolName",
    "type",
    "warningType",
];

/// Fields in which a model or a tool chooses the keys.
const FREE_FORM: &[&str] =
    &["arguments", "input", "output", "structuredContent", "toolArgs", "toolTelemetry"];

pub(crate) fn blank_event(mut event: Event) -> Option<Event> {
    if Note::is_private(&event) {
        return None;
    }
    event.edit(blank);
    Some(event)
}

pub(crate) fn blank_host_event(params: &mut Value) -> bool {
    edit_encoded_report(params, blank);
    let payload = params.get_mut("payload").and_then(Value::as_object_mut);
    for (name, value) in payload.into_iter().flatten().filter(|(name, _)| *name != "taskJson") {
        if name.ends_with("Json") {
            *value = Value::Null;
        } else {
            blank_field(name, value);
        }
    }
    true
}

fn blank(value: &mut Value) -> bool {
    match value {
        Value::String(text) => text.clear(),
        Value::Array(items) => items.iter_mut().for_each(|item| _ = blank(item)),
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(name, field)| blank_field(name, field))
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
    true
}

fn blank_field(name: &str, value: &mut Value) {
    if FREE_FORM.contains(&name) && value.is_object() {
        *value = json!({});
    } else if !(value.is_string() && (LABELS.contains(&name) || name.ends_with("Id"))) {
        blank(value);
    }
}
