//! Takes the content out of an event, and leaves its shape.

use serde_json::Value;
use tenter_wire::Event;

/// Replaces the text of a field that an SDK requires.
pub(crate) const WITHHELD: &str = "(withheld by a hook)";

/// Fields that say what happened, and nothing of the content. Any other field goes, so that one
/// which a newer runtime adds cannot leak.
const KEPT: &[&str] = &[
    "agentDisplayName",
    "agentName",
    "agentType",
    "code",
    "cwd",
    "errorContext",
    "errorType",
    "hookType",
    "model",
    "phase",
    "reason",
    "resultType",
    "shellExecution",
    "source",
    "stopReason",
    "toolArgs",
    "toolName",
    "toolRequests",
    "transcriptPath",
];

/// How much of an event the application does not get.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Withheld {
    /// It learns that the event happened, without the content.
    Text,
    /// It gets nothing.
    Event,
}

impl Withheld {
    /// Applications wait for stored events. Transient ones are only chunks and diagnostics.
    pub(super) fn for_event(event: &Event) -> Self {
        if event.is_stored() { Self::Text } else { Self::Event }
    }

    pub(super) fn apply(self, mut event: Event) -> Option<Event> {
        (self == Self::Text).then(|| {
            event.edit(|data| {
                empty(data);
                true
            });
            event
        })
    }
}

fn empty(data: &mut Value) {
    let Some(fields) = data.as_object_mut() else { return *data = WITHHELD.into() };
    fields.retain(|name, value| {
        match name.as_str() {
            "content" | "textResultForLlm" => *value = "".into(),
            "input" | "result" | "toolResult" | "error" => empty(value),
            "message" | "prompt" | "title" => *value = WITHHELD.into(),
            name => {
                let is_plain = value.is_boolean() || value.is_number();
                return is_plain || name.ends_with("Id") || KEPT.contains(&name);
            }
        }
        true
    });
}
