//! The stretches of a history that no filter has seen, because a wait for the runtime timed out.
//!
//! No verdict is known for their events, so a reader gets them without text.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// The times are as events state them, and sort as text.
#[derive(Debug)]
pub(crate) struct Stretch {
    pub(super) from: String,
    /// `None` if the session is being closed: the stretch then lasts until it is next opened.
    pub(super) until: Option<String>,
}

#[derive(Default)]
pub(super) struct Unseen {
    /// The start and the end of each stretch that has both.
    skipped: BTreeSet<(String, String)>,
    /// The start of each stretch that a close has left, by the time of its note.
    closed: BTreeMap<String, String>,
    openings: BTreeSet<String>,
}

impl Stretch {
    /// The reverse of `to_string`.
    pub(super) fn parse(text: &str) -> Self {
        let (from, until) = text.split_once(" until ").unzip();
        Self { from: from.unwrap_or(text).to_owned(), until: until.map(str::to_owned) }
    }
}

impl fmt::Display for Stretch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.until {
            Some(until) => write!(formatter, "{} until {until}", self.from),
            None => formatter.write_str(&self.from),
        }
    }
}

impl Unseen {
    pub(super) fn add(&mut self, stretch: &Stretch, noted_at: &str) {
        match &stretch.until {
            Some(until) => _ = self.skipped.insert((stretch.from.clone(), until.clone())),
            None => _ = self.closed.insert(noted_at.to_owned(), stretch.from.clone()),
        }
    }

    /// The session was opened again at this time.
    pub(super) fn add_opening(&mut self, time: &str) {
        self.openings.insert(time.to_owned());
    }

    pub(super) fn contains(&self, time: &str) -> bool {
        let skipped = self.skipped.iter().map(|(from, until)| (from, Some(until)));
        let next_opening = |after| self.openings.range::<String, _>(after..).next();
        let closed = self.closed.iter().map(|(noted_at, from)| (from, next_opening(noted_at)));
        skipped
            .chain(closed)
            .any(|(from, until)| **from <= *time && until.is_none_or(|until| *time < **until))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.skipped.is_empty() && self.closed.is_empty()
    }
}
