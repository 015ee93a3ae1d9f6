//! What a stored session says about itself, read before the session is opened.

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::Value;
use tenter_wire::text;

use super::notes::WithheldEvents;

#[derive(Default)]
pub(crate) struct StoredHistory {
    /// Where the session started.
    pub(crate) folder: Option<PathBuf>,
    pub(super) withheld: WithheldEvents,
    /// The ids of `hook.start` events with a prompt or a result that no hook let pass unchanged, by
    /// invocation id. They have no note if the session was closed, or the relay killed, too early.
    pub(super) uncleared_hook_starts: HashMap<String, String>,
    pub(super) newest_timestamp: String,
    /// When the reading began. A later event may still lack its note.
    pub(super) read_at: String,
}

impl StoredHistory {
    pub(crate) fn new(read_at: String) -> Self {
        Self { read_at, ..Self::default() }
    }

    /// Takes the next page of events.
    pub(crate) fn read(&mut self, events: &[Value]) {
        self.withheld.read(events);
        for event in events {
            let data = &event["data"];
            let invocation = text(&data["hookInvocationId"]);
            match (text(&event["type"]), text(&data["hookType"])) {
                ("session.start", _) if self.folder.is_none() => {
                    self.folder = data["context"]["cwd"].as_str().map(PathBuf::from);
                }
                ("hook.start", "userPromptSubmitted" | "postToolUse") => {
                    let id = text(&event["id"]).to_owned();
                    self.uncleared_hook_starts.insert(invocation.to_owned(), id);
                }
                ("hook.end", _) if is_cleared(data) => {
                    self.uncleared_hook_starts.remove(invocation);
                }
                _ => {}
            }
            if text(&event["timestamp"]) > self.newest_timestamp.as_str() {
                text(&event["timestamp"]).clone_into(&mut self.newest_timestamp);
            }
        }
    }

    /// The rest cannot be read, as when the application stores the history itself.
    pub(crate) fn mark_incomplete(&mut self) {
        self.withheld.mark_incomplete();
    }
}

fn is_cleared(hook_end: &Value) -> bool {
    let output = &hook_end["output"];
    hook_end["success"] != false
        && output["decision"] != "block"
        && output["modifiedResult"].is_null()
}
