//! Remembers which events were withheld, so that reading the history shows no more than was live.
//!
//! The entries are stored as notes in the session's own history. They thus follow the session
//! through a resume, a fork or a move to another machine, and go when it is deleted.

use std::collections::HashMap;

use serde_json::{Value, json};
use tenter_wire::{Event, text};

use super::unseen::{Stretch, Unseen};
use super::withhold::Withheld;

/// The `infoType` of a note, version 1: its message is [`TEXT_OF`] or [`ALL_OF`] and an event id,
/// or [`UNSEEN_FROM`] and a [`Stretch`].
const NOTE: &str = "tenter_withheld_v1";
const TEXT_OF: &str = "A hook withheld the text of event ";
const ALL_OF: &str = "A hook withheld event ";
const UNSEEN_FROM: &str = "No hook saw the events from ";

/// The `infoType` of any other text that is recorded with a session and not shown.
pub(crate) const PRIVATE_NOTE: &str = "tenter_private_v1";

#[derive(Default)]
pub(super) struct WithheldEvents {
    entries: HashMap<String, Withheld>,
    pub(super) unseen: Unseen,
    /// The session has a history that could not be read, as when its application stores it.
    is_incomplete: bool,
}

/// One entry that is still to be stored in the history.
#[derive(Debug)]
pub(crate) enum Note {
    Withheld { event_id: String, withheld: Withheld },
    Unseen(Stretch),
}

impl WithheldEvents {
    pub(super) fn mark_incomplete(&mut self) {
        self.is_incomplete = true;
    }

    /// Takes in the notes among these events.
    pub(super) fn read(&mut self, events: &[Value]) {
        for event in events {
            let (data, time) = (&event["data"], text(&event["timestamp"]));
            let note = if data["infoType"] == NOTE { text(&data["message"]) } else { "" };
            if event["type"] == "session.resume" {
                self.unseen.add_opening(time);
            } else if let Some(id) = note.strip_prefix(TEXT_OF) {
                self.entries.insert(id.to_owned(), Withheld::Text);
            } else if let Some(id) = note.strip_prefix(ALL_OF) {
                self.entries.insert(id.to_owned(), Withheld::Event);
            } else if let Some(stretch) = note.strip_prefix(UNSEEN_FROM) {
                self.unseen.add(&Stretch::parse(stretch), time);
            }
        }
    }

    /// Adds an event, and returns the note for it if the runtime stores such events.
    pub(super) fn add(&mut self, event: &Event, withheld: Withheld) -> Option<Note> {
        self.entries.insert(event.id().to_owned(), withheld);
        event.is_stored().then(|| Note::Withheld { event_id: event.id().to_owned(), withheld })
    }

    pub(super) fn get(&self, event_id: &str) -> Option<Withheld> {
        self.entries.get(event_id).copied()
    }

    /// Whether it is certain that nothing was ever withheld.
    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.unseen.is_empty() && !self.is_incomplete
    }
}

impl Note {
    /// The parameters of the `session.log` call that stores it.
    pub(crate) fn log_params(&self) -> Value {
        let message = match self {
            Self::Withheld { event_id, withheld: Withheld::Text } => format!("{TEXT_OF}{event_id}"),
            Self::Withheld { event_id, withheld: Withheld::Event } => format!("{ALL_OF}{event_id}"),
            Self::Unseen(stretch) => format!("{UNSEEN_FROM}{stretch}"),
        };
        json!({"type": NOTE, "message": message})
    }

    /// Whether this event is one of the relay's own notes, which no application sees.
    pub(super) fn is_private(event: &Event) -> bool {
        [NOTE, PRIVATE_NOTE].contains(&event.field("infoType"))
    }
}
