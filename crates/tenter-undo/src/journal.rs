//! A checkout's history, as a file of events that only grows until it is pruned.
//!
//! These types are stored by position: add variants at the end, and never reorder anything.

use std::ffi::OsString;
use std::fmt;
use std::hash::{BuildHasher, RandomState};

use serde::{Deserialize, Serialize};

use crate::node::Change;
use crate::objects::{ObjectId, encode};
use crate::status::{Time, now};

/// Names a checkpoint. It displays as eight hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Id(u32);

impl Id {
    pub(crate) fn random() -> Self {
        Self(RandomState::new().hash_one(now()) as u32)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:08x}", self.0)
    }
}

/// Who made the changes after a checkpoint.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Author {
    /// An agent's tool call.
    Call {
        /// The session that made it.
        session: String,
        /// The tool's name.
        tool: String,
        /// Its command or paths, in short.
        summary: String,
    },
    /// An undo.
    Undo {
        /// What was asked of it.
        summary: String,
    },
    /// A person, or a program in the background: no call was running.
    Other,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) time: Time,
    pub(crate) event: Event,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Event {
    Began {
        id: Id,
        author: Author,
    },
    /// With `is_shared`, another call that was running may have made some of the changes.
    Changed {
        id: Id,
        changes: Vec<Change>,
        is_shared: bool,
    },
    Ended {
        id: Id,
    },
    /// The undo `id` took these checkpoints back.
    Undid {
        id: Id,
        undone: Vec<Id>,
    },
    /// From here on, this is all that is staged and not committed.
    Staged(Vec<(OsString, ObjectId)>),
}

impl Event {
    pub(crate) fn id(&self) -> Option<Id> {
        match self {
            Self::Began { id, .. }
            | Self::Changed { id, .. }
            | Self::Ended { id }
            | Self::Undid { id, .. } => Some(*id),
            Self::Staged(_) => None,
        }
    }
}

pub(crate) fn write(records: &[Record]) -> Vec<u8> {
    records.iter().flat_map(encode).collect()
}

/// The records up to the first that cannot be read, and how many bytes they take.
pub(crate) fn read(journal: &[u8]) -> (Vec<Record>, usize) {
    let (mut records, mut rest) = (Vec::new(), journal);
    while let Ok((record, after)) = postcard::take_from_bytes(rest) {
        records.push(record);
        rest = after;
    }
    (records, journal.len() - rest.len())
}
