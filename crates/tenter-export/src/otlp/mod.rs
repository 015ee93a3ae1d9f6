//! Sends sessions to an OpenTelemetry collector, as traces over OTLP/HTTP.
//!
//! A span can be sent only once it has ended, so a session's records gather in a stretch until the
//! session ends, falls silent or grows large. Each stretch becomes one trace.

mod bookmark;
mod settings;
mod trace;

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTraceServiceRequest, ExportTraceServiceResponse,
};
use opentelemetry_proto::tonic::common::v1::InstrumentationScope;
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans, Span};
use prost::Message;
use reqwest::blocking::{Client, Response};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::redirect;
use tenter_audit::{Log, Row, Scope, Source, Store};
use tenter_hooks::HookKind;

use crate::{Destination, Error, Progress, Prompts, check_continues, variable, with_causes};
use bookmark::{Bookmark, BookmarkFile, Stretch};
use settings::Settings;

/// A session that has been silent for this long is sent as it stands.
const SILENCE_MS: i64 = 10 * 60 * 1000;
const TRACE_RECORDS: usize = 2000;
const TRACE_BYTES: usize = 4 * 1024 * 1024;
/// A request is sent once it is this large, which is well below what collectors take.
const REQUEST_BYTES: usize = 1024 * 1024;
const RETRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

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
    client: Client,
    settings: Settings,
    file: BookmarkFile,
    open_sessions: OpenSessions,
}

impl Collector {
    /// Reads the variables. The data folder `data` keeps how far the export has come.
    pub fn from_environment(data: &Path, open_sessions: OpenSessions) -> Result<Self, Error> {
        let settings = Settings::read(variable)?;
        let client = Client::builder()
            .tls_backend_preconfigured(settings.tls.config()?)
            .timeout(Some(settings.timeout).filter(|timeout| !timeout.is_zero()))
            // A redirect would carry the headers, and any key in them, to another server.
            .redirect(redirect::Policy::none())
            .user_agent(concat!("tenter/", env!("CARGO_PKG_VERSION")))
            .build()
            .map_err(|error| Error::Setting(with_causes(&error)))?;
        let file = BookmarkFile::take(data, settings.endpoint.as_str())?;
        Ok(Self { client, settings, file, open_sessions })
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

    fn post(&self, spans: Vec<Span>) -> Result<(), Error> {
        if spans.is_empty() {
            return Ok(());
        }
        let body = self.request(spans).encode_to_vec();
        let mut tries = 0;
        loop {
            let response = (self.client.post(self.settings.endpoint.clone()))
                .headers(self.settings.headers.clone())
                .header(CONTENT_TYPE, "application/x-protobuf")
                .body(body.clone())
                .send();
            let asked_pause = response.as_ref().ok().and_then(retry_after);
            match response.map_err(unreachable).and_then(judge) {
                Err(Error::Unavailable(_)) if tries < RETRIES => {
                    std::thread::sleep(asked_pause.unwrap_or(FIRST_PAUSE * 2_u32.pow(tries)));
                    tries += 1;
                }
                outcome => return outcome,
            }
        }
    }

    fn request(&self, spans: Vec<Span>) -> ExportTraceServiceRequest {
        let resource = self.settings.resource.iter();
        let attributes = resource.map(|(name, value)| trace::text(name, value)).collect();
        let scope = InstrumentationScope {
            name: "tenter".to_owned(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            ..Default::default()
        };
        let spans = ResourceSpans {
            resource: Some(Resource { attributes, ..Default::default() }),
            scope_spans: vec![ScopeSpans { scope: Some(scope), spans, ..Default::default() }],
            ..Default::default()
        };
        ExportTraceServiceRequest { resource_spans: vec![spans] }
    }
}

impl Destination for Collector {
    fn send(&mut self, store: &mut Store, log: &Log, prompts: Prompts) -> Result<Progress, Error> {
        let before = self.file.load(&log.id)?;
        check_continues(store, log, before.position, &before.head)?;
        let rows = store.page(&log.id, &Scope::seqs(before.position + 1..=i64::MAX))?;
        let is_complete = rows.last().is_none_or(|row| row.seq >= log.last);
        let mut bookmark = before.clone();

        let (mut spans, mut bytes, mut records) = (Vec::new(), 0, 0);
        for (session, Stretch { first, last, .. }) in
            self.advance(&mut bookmark, rows, is_complete)?
        {
            let scope = Scope { seqs: first..=last, ..Scope::session(&session) };
            let entries = scope.rows(store, &log.id).map(|row| prompts.apply(row?).into_entry());
            let entries = entries.collect::<Result<Vec<_>, _>>()?;
            records += entries.len() as u64;
            for span in trace::spans(entries) {
                bytes += span.encoded_len();
                spans.push(span);
                if bytes >= REQUEST_BYTES {
                    self.post(std::mem::take(&mut spans))?;
                    bytes = 0;
                }
            }
        }
        self.post(spans)?;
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

fn judge(response: Response) -> Result<(), Error> {
    let status = response.status();
    let answered = format!("the collector answered {status}");
    match status.as_u16() {
        200..300 => {}
        429 | 502 | 503 | 504 => return Err(Error::Unavailable(answered)),
        _ => return Err(Error::Refused(answered)),
    }
    // OTLP forbids sending a request again that was accepted in part.
    let reply =
        response.bytes().ok().and_then(|body| ExportTraceServiceResponse::decode(body).ok());
    if let Some(part) = reply.and_then(|reply| reply.partial_success)
        && part.rejected_spans > 0
    {
        let cause = tenter_audit::printable(&part.error_message);
        tracing::warn!("the collector rejected {} spans: {cause}", part.rejected_spans);
    }
    Ok(())
}

fn retry_after(response: &Response) -> Option<Duration> {
    let seconds = response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    Some(Duration::from_secs(seconds).min(LONGEST_PAUSE))
}

fn unreachable(error: reqwest::Error) -> Error {
    // The URL may hold a key.
    let cause = with_causes(&error.without_url());
    Error::Unavailable(format!("the collector cannot be reached: {cause}"))
}
