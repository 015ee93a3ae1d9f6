//! Sends sessions to an OpenTelemetry collector, as traces over OTLP/HTTP.
//!
//! A span can be sent only once it has ended, so a session's records gather in a stretch until the
//! session ends, falls silent or grows large. Each stretch becomes one trace.

mod bookmark;
mod reply;
mod sender;
mod settings;
mod shorten;
mod trace;

use std::collections::VecDeque;
use std::path::Path;

use jiff::Timestamp;
use tenter_audit::{Log, Row, Scope, Source, Store};
use tenter_hooks::HookKind;

use crate::{Destination, Error, Progress, Prompts, check_continues, variable};
use bookmark::{Bookmark, BookmarkFile, Stretch};
use sender::Sender;
use settings::Settings;

/// A session that has been silent for this long is sent as it stands.
const SILENCE_MS: i64 = 10 * 60 * 1000;
const TRACE_RECORDS: usize = 2000;
const TRACE_BYTES: usize = 4 * 1024 * 1024;

/// What becomes of sessions that have not ended when the log has been read to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpenSessions {
    /// They are sent as they stand, and whatever follows makes another trace.
    Send,
    /// They wait for a later call.
    Wait,
}

/// An OpenTelemetry collector, as the `OTEL_*` variables describe it.
pub struct Collector {
    sender: Sender,
    file: BookmarkFile,
    open_sessions: OpenSessions,
}

impl Collector {
    /// Reads the variables. The data folder `data` keeps how far the export has come.
    pub fn from_environment(data: &Path, open_sessions: OpenSessions) -> Result<Self, Error> {
        let settings = Settings::read(variable)?;
        let file = BookmarkFile::take(data, settings.endpoint.as_str())?;
        Ok(Self { sender: Sender::new(settings)?, file, open_sessions })
    }

    /// Adds `rows` to the open stretches, and takes out those that are ready to be sent.
    fn advance(
        &self,
        bookmark: &mut Bookmark,
        rows: Vec<Row>,
        is_complete: bool,
    ) -> Result<Vec<(String, Stretch)>, Error> {
        let (mut ready, mut now) = (Vec::new(), 0);
        for row in rows {
            (bookmark.position, bookmark.head, now) = (row.seq, row.hash.clone(), row.time);
            if row.is_call() {
                ready.extend(extend_stretch(bookmark, row)?);
            }
        }
        if is_complete {
            now = match self.open_sessions {
                OpenSessions::Send => i64::MAX,
                OpenSessions::Wait => Timestamp::now().as_millisecond(),
            };
        }
        let silent = |stretch: &Stretch| stretch.last_time < now.saturating_sub(SILENCE_MS);
        ready.extend(bookmark.open.extract_if(.., |_, stretch| silent(stretch)));
        Ok(ready)
    }
}

impl Destination for Collector {
    fn send(&mut self, store: &mut Store, log: &Log, prompts: Prompts) -> Result<Progress, Error> {
        let before = self.file.load(&log.id)?;
        check_continues(store, log, before.position, &before.head)?;
        let rows = store.page(&log.id, &Scope::seqs(before.position + 1..=i64::MAX))?;
        let is_complete = rows.last().is_none_or(|row| row.seq >= log.last);
        let mut bookmark = before.clone();

        let (mut spans, mut records) = (VecDeque::new(), 0);
        for (session, Stretch { first, last, .. }) in
            self.advance(&mut bookmark, rows, is_complete)?
        {
            let scope = Scope { seqs: first..=last, ..Scope::session(&session) };
            let entries = scope.rows(store, &log.id).map(|row| prompts.apply(row?).into_entry());
            let entries = entries.collect::<Result<Vec<_>, _>>()?;
            records += entries.len() as u64;
            spans.extend(trace::spans(entries));
            self.sender.send_full(&mut spans)?;
        }
        self.sender.send_all(spans)?;
        if bookmark != before {
            self.file.save(&bookmark)?;
        }
        Ok(Progress { position: bookmark.position, records, is_complete })
    }
}

/// Adds a row to its session's stretch, and takes the stretch out if that completes it.
fn extend_stretch(bookmark: &mut Bookmark, row: Row) -> Result<Option<(String, Stretch)>, Error> {
    let (seq, time, bytes) = (row.seq, row.time, row.bytes());
    let entry = row.into_entry()?;
    let fresh = Stretch { first: seq, last: seq, last_time: time, records: 0, bytes: 0 };
    let stretch = bookmark.open.entry(entry.session.clone()).or_insert(fresh);
    (stretch.last, stretch.last_time) = (seq, time);
    stretch.records += 1;
    stretch.bytes += bytes;
    let complete = entry.record.hook == HookKind::SessionEnd
        || stretch.records >= TRACE_RECORDS
        || stretch.bytes >= TRACE_BYTES;
    Ok(if complete { bookmark.open.remove_entry(&entry.session) } else { None })
}
