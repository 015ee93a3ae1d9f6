//! Makes one stream of the copies of a session's events that come on each client's connection.
//!
//! The first client's connection is the source. The others may be ahead of it or behind it, so the
//! difference is tracked: when the source goes, no event is lost and none comes twice.

use std::collections::VecDeque;

use tenter_wire::Event;

use crate::interface::ConnectionId;

/// Past this, the oldest copies are dropped. The source still delivers them unless it goes first.
const MAX_AHEAD_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(super) struct EventStreams(Vec<Stream>);

struct Stream {
    connection: ConnectionId,
    /// Set until a later event has come. Earlier ones are left over from the last time that this
    /// connection was attached.
    added_at: Option<String>,
    /// The events that the source has not delivered yet.
    ahead: VecDeque<Event>,
    ahead_bytes: usize,
    /// The ids of delivered events that have not come on this connection yet.
    behind: VecDeque<String>,
}

impl EventStreams {
    pub(super) fn source(&self) -> Option<ConnectionId> {
        self.0.first().map(|stream| stream.connection)
    }

    /// `now` is the time, as an event states it.
    pub(super) fn add(&mut self, connection: ConnectionId, now: String) {
        let (ahead, behind) = (VecDeque::new(), VecDeque::new());
        let added_at = self.source().map(|_| now);
        self.0.push(Stream { connection, added_at, ahead, ahead_bytes: 0, behind });
    }

    /// Returns the events that the new source has had already.
    pub(super) fn remove(&mut self, connection: ConnectionId) -> VecDeque<Event> {
        self.0.retain(|stream| stream.connection != connection);
        let Some((source, others)) = self.0.split_first_mut() else { return VecDeque::new() };
        for event in &source.ahead {
            others.iter_mut().for_each(|other| other.note_delivered(event));
        }
        source.ahead_bytes = 0;
        std::mem::take(&mut source.ahead)
    }

    /// Returns the event if it is the session's next.
    pub(super) fn admit(&mut self, connection: ConnectionId, event: Event) -> Option<Event> {
        let at = self.0.iter().position(|stream| stream.connection == connection)?;
        let stream = &mut self.0[at];
        stream.added_at.take_if(|added_at| event.timestamp() >= added_at.as_str());
        if stream.added_at.is_some() {
            return None;
        }
        if let Some(known) = stream.behind.iter().position(|id| id == event.id()) {
            stream.behind.drain(..=known);
            return None;
        }
        // What is left was emitted before this connection was attached.
        stream.behind.clear();
        if at > 0 {
            stream.keep(event);
            return None;
        }
        self.0[1..].iter_mut().for_each(|other| other.note_delivered(&event));
        Some(event)
    }
}

impl Stream {
    fn keep(&mut self, event: Event) {
        self.ahead_bytes += event.size();
        self.ahead.push_back(event);
        while self.ahead_bytes > MAX_AHEAD_BYTES {
            self.drop_oldest(1);
        }
    }

    fn note_delivered(&mut self, event: &Event) {
        match self.ahead.iter().position(|copy| copy.id() == event.id()) {
            Some(at) => self.drop_oldest(at + 1),
            None => self.behind.push_back(event.id().to_owned()),
        }
    }

    fn drop_oldest(&mut self, count: usize) {
        self.ahead_bytes -= self.ahead.drain(..count).map(|event| event.size()).sum::<usize>();
    }
}
