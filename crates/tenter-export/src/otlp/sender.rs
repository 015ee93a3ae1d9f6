//! Posts spans, in requests as small as the way to the collector demands.

use std::collections::VecDeque;
use std::thread;
use std::time::{Duration, Instant};

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::InstrumentationScope;
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans, Span};
use prost::Message;
use reqwest::blocking::Client;
use reqwest::header::CONTENT_TYPE;
use reqwest::redirect;
use tenter_audit::printable;

use super::reply::{Outcome, Reply};
use super::settings::Settings;
use super::{shorten, trace};
use crate::{Error, with_causes, with_jitter};

/// The spans of one request. This leaves room below 1 MiB, which is the usual limit of a proxy.
const REQUEST_BYTES: usize = 1_000_000;
/// A request this small is not interrupted because of its size.
const SMALL_REQUEST_BYTES: usize = 64 * 1024;
const RETRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// A collector that asks for a longer pause is reported as unavailable first.
const LONGEST_RETRY_PAUSE: Duration = Duration::from_secs(60);
const LONGEST_ASKED_PAUSE: Duration = Duration::from_secs(60 * 60);
const MESSAGE_BYTES: usize = 500;

pub(super) struct Sender {
    client: Client,
    settings: Settings,
    /// It shrinks when a request proves too large.
    request_bytes: usize,
    /// The collector has asked for no request before this.
    not_before: Instant,
}

impl Sender {
    pub(super) fn new(settings: Settings) -> Result<Self, Error> {
        let client = Client::builder()
            .tls_backend_preconfigured(settings.tls.config()?)
            .timeout(Some(settings.timeout).filter(|timeout| !timeout.is_zero()))
            // A redirect would carry the headers, and any key in them, to another server.
            .redirect(redirect::Policy::none())
            .user_agent(concat!("tenter/", env!("CARGO_PKG_VERSION")))
            .build()
            .map_err(|error| Error::Setting(with_causes(&error)))?;
        Ok(Self { client, settings, request_bytes: REQUEST_BYTES, not_before: Instant::now() })
    }

    /// Sends from the front of `spans` for as long as they fill a request.
    pub(super) fn send_full(&mut self, spans: &mut VecDeque<Span>) -> Result<(), Error> {
        while self.fitting(spans) < spans.len() {
            self.send_first(spans)?;
        }
        Ok(())
    }

    pub(super) fn send_all(&mut self, mut spans: VecDeque<Span>) -> Result<(), Error> {
        while !spans.is_empty() {
            self.send_first(&mut spans)?;
        }
        Ok(())
    }

    /// How many of `spans` go into the next request. The first always does.
    fn fitting(&self, spans: &VecDeque<Span>) -> usize {
        let mut bytes = 0;
        let fits = |(index, span): &(usize, &Span)| {
            bytes += framed_len(span);
            *index == 0 || bytes <= self.request_bytes
        };
        spans.iter().enumerate().take_while(fits).count()
    }

    /// Gets one request accepted, and takes its spans off `spans`.
    fn send_first(&mut self, spans: &mut VecDeque<Span>) -> Result<(), Error> {
        let mut tries = 0;
        loop {
            let count = self.fitting(spans);
            let bytes: usize = spans.range(..count).map(framed_len).sum();
            let reply = self.post(spans.range(..count).cloned().collect());
            let message = self.fit_to_show(&reply.message);
            match reply.outcome {
                Outcome::Accepted => {
                    if !message.is_empty() {
                        tracing::warn!("{message}");
                    }
                    spans.drain(..count);
                    return Ok(());
                }
                Outcome::TooLarge if count > 1 => self.request_bytes = bytes / 2,
                Outcome::TooLarge if shorten::halve(&mut spans[0]) => {
                    tracing::warn!("{message}, so a span of {bytes} bytes is shortened");
                }
                Outcome::TooLarge | Outcome::Refused => return Err(Error::Refused(message)),
                Outcome::Failing => return Err(Error::Unavailable(message)),
                Outcome::Busy | Outcome::Interrupted => {
                    if reply.outcome == Outcome::Interrupted && bytes > SMALL_REQUEST_BYTES {
                        self.request_bytes = bytes / 2;
                    }
                    if let Some(pause) = reply.retry_after.filter(|it| *it > LONGEST_RETRY_PAUSE) {
                        let message = format!("{message}, and asks for a pause of {pause:.0?}");
                        return Err(Error::Unavailable(message));
                    } else if tries == RETRIES {
                        return Err(Error::Unavailable(message));
                    }
                    let pause = with_jitter(FIRST_PAUSE * 2_u32.pow(tries));
                    self.not_before = self.not_before.max(Instant::now()) + pause;
                    tries += 1;
                }
            }
        }
    }

    fn post(&mut self, spans: Vec<Span>) -> Reply {
        thread::sleep(self.not_before.saturating_duration_since(Instant::now()));
        let request = (self.client.post(self.settings.endpoint.clone()))
            .headers(self.settings.headers.clone())
            .header(CONTENT_TYPE, "application/x-protobuf")
            .body(self.request(spans).encode_to_vec());
        let reply = Reply::read(request.send());
        if let Some(pause) = reply.retry_after {
            self.not_before = Instant::now() + pause.min(LONGEST_ASKED_PAUSE);
        }
        reply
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

    /// A server may repeat the key that it refuses.
    fn fit_to_show(&self, message: &str) -> String {
        let keys = self.settings.possible_keys();
        let message = keys.iter().fold(message.to_owned(), |text, key| text.replace(key, "…"));
        printable(&message[..message.floor_char_boundary(MESSAGE_BYTES)])
    }
}

/// A span's size within a request, with its tag and its length.
fn framed_len(span: &Span) -> usize {
    let bytes = span.encoded_len();
    1 + prost::length_delimiter_len(bytes) + bytes
}
