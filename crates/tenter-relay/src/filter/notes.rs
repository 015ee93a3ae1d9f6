//! Remembers which events were withheld, so that reading the history shows no more than was live.
//!
//! The entries are stored as notes in the session's own history. They thus follow the session
//! through a resume, a fork or a move to another machine, and go when it is deleted.

use std::collections::HashMap;

use serde_json::{Value, json};
use tenter_wire::{Event, text};

use super::withhold::Withheld;

/// The `infoType` of a note, version 1: its message is [`TEXT_OF`] or [`ALL_OF`] and an event id.
const NOTE: &str = "tenter_withheld_v1";
const TEXT_OF: &str = "A hook withheld the text of event ";
const ALL_OF: &str = "A hook withheld event ";

/// The `infoType` of any other text that is recorded with a session and not shown.
pub(crate) const PRIVATE_NOTE: &str = "tenter_private_v1";

#[derive(Default)]
pub(super) struct WithheldEvents {
    entries: HashMap<String, Withheld>,
    /// The session has a history that could not be read, as when its application stores it.
    is_incomplete: bool,
}

/// One entry that is still to be stored in the history.
#[derive(Debug)]
pub(crate) struct Note {
    event_id: String,
    withheld: Withheld,
}

impl WithheldEvents {
    pub(super) fn mark_incomplete(&mut self) {
        self.is_incomplete = true;
    }

    /// Takes in the notes among these events.
    pub(super) fn read(&mut self, events: &[Value]) {
        let notes =
            events.iter().map(|event| &event["data"]).filter(|data| data["infoType"] == NOTE);
        for message in notes.map(|data| text(&data["message"])) {
            if let Some(id) = message.strip_prefix(TEXT_OF) {
                self.entries.insert(id.to_owned(), Withheld::Text);
            } else if let Some(id) = message.strip_prefix(ALL_OF) {
                self.entries.insert(id.to_owned(), Withheld::Event);
            }
        }
    }

    /// Adds an event, and returns the note for it if the runtime stores such events.
    pub(super) fn add(&mut self, event: &Event, withheld: Withheld) -> Option<Note> {
        self.entries.insert(event.id().to_owned(), withheld);
        event.is_stored().then(|| Note { event_id: event.id().to_owned(), withheld })
    }

    pub(super) fn get(&self, event_id: &str) -> Option<Withheld> {
        self.entries.get(event_id).copied()
    }

    /// Whether it is certain that nothing was ever withheld.
    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty() && !self.is_incomplete
    }
}

impl Note {
    /// The parameters of the `session.log` call that stores it.
    pub(crate) fn log_params(&self) -> Value {
        let lead = match self.withheld {
            Withheld::Text => TEXT_OF,
            Withheld::Event => ALL_OF,
        };
        json!({"type": NOTE, "message": format!("{lead}{}", self.event_id)})
    }

    /// Whether this event is one of the relay's own notes, which no application sees.
    pub(super) fn is_private(event: &Event) -> bool {
        [NOTE, PRIVATE_NOTE].contains(&event.field("infoType"))
    }
}
