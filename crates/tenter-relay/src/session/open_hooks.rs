//! The hooks that the runtime has begun and not ended, as its events tell.
//!
//! It chooses the clients to ask as a hook begins. If they all leave before it asks them, the hook
//! passes unjudged, although a client that came later is still attached.

use std::collections::HashMap;

use tenter_wire::Event;

/// When each began, by its invocation id.
#[derive(Default)]
pub(super) struct OpenHooks(HashMap<String, String>);

impl OpenHooks {
    pub(super) fn follow(&mut self, event: &Event) {
        let id = || event.field("hookInvocationId");
        match event.kind() {
            // The relay raises this one itself, and holds the runtime's call until a client has left.
            "hook.start" if event.field("hookType") == "sessionEnd" => {}
            "hook.start" => _ = self.0.insert(id().to_owned(), event.timestamp().to_owned()),
            "hook.end" => _ = self.0.remove(id()),
            "session.idle" | "session.shutdown" if event.is_root() => self.clear(),
            _ => {}
        }
    }

    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    pub(super) fn any_began_by(&self, time: &str) -> bool {
        self.0.values().any(|began| began.as_str() <= time)
    }
}
