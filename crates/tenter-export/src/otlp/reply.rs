//! What an answer to a request means. It may come from a proxy, and not from the collector.

use std::io::Read;
use std::time::{Duration, SystemTime};

use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTracePartialSuccess, ExportTraceServiceResponse,
};
use prost::Message;
use reqwest::blocking::Response;
use reqwest::header::{CONTENT_TYPE, DATE, HeaderMap, RETRY_AFTER};
use serde::Deserialize;
use serde_json::Value;

use crate::with_causes;

/// No more of an answer is read.
const BODY_BYTES: u64 = 4 * 1024 * 1024;

pub(super) struct Reply {
    pub(super) outcome: Outcome,
    /// What happened, for a person. Empty when all went well.
    pub(super) message: String,
    pub(super) retry_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    /// OTLP forbids sending such a request again, even if some of its spans were rejected.
    Accepted,
    TooLarge,
    /// The request may be repeated after a pause.
    Busy,
    /// It broke off, as a large one does on a slow line or at a proxy with a limit.
    Interrupted,
    /// Something is out of order that a quick repetition will not mend.
    Failing,
    Refused,
}

/// `google.rpc.Status`, in which a collector explains a refusal.
#[derive(Message, Deserialize)]
struct Status {
    #[prost(string, tag = "2")]
    message: String,
}

/// Some services answer in JSON whatever they were sent.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct JsonResponse {
    #[serde(default, alias = "partial_success")]
    partial_success: Value,
}

impl Reply {
    pub(super) fn read(sent: reqwest::Result<Response>) -> Self {
        let response = match sent {
            Ok(response) => response,
            Err(error) => {
                let outcome = if error.is_connect() { Outcome::Busy } else { Outcome::Interrupted };
                // The URL may hold a key.
                let cause = with_causes(&error.without_url());
                let message = format!("the collector cannot be reached: {cause}");
                return Self { outcome, message, retry_after: None };
            }
        };
        let (status, retry_after) = (response.status(), retry_after(response.headers()));
        let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        let (kind, mut body) = (kind.unwrap_or_default().to_lowercase(), Vec::new());
        let is_whole = response.take(BODY_BYTES).read_to_end(&mut body).is_ok();

        let answered = format!("the collector answered {status}");
        let (outcome, message) = if status.is_success() && !is_whole {
            (Outcome::Busy, format!("{answered}, and broke off"))
        } else if status.is_success() {
            match partial_success(&kind, &body) {
                Some(part) => (Outcome::Accepted, warning(&part)),
                None => (Outcome::Failing, format!("{answered}, but not in OTLP: a sign-in page?")),
            }
        } else {
            let cause = explanation(&kind, &body).filter(|cause| !cause.is_empty());
            let cause = cause.map(|cause| format!(": {cause}")).unwrap_or_default();
            (outcome_of_failure(status.as_u16(), &cause), answered + &cause)
        };
        Self { outcome, message, retry_after }
    }
}

fn outcome_of_failure(status: u16, cause: &str) -> Outcome {
    match status {
        413 => Outcome::TooLarge,
        // This is how a server written in Go words its limit.
        400 if cause.contains("request body too large") => Outcome::TooLarge,
        408 => Outcome::Interrupted,
        429 | 502 | 503 | 504 => Outcome::Busy,
        // A network's sign-in page redirects for the time being.
        302 | 303 | 307 | 500.. => Outcome::Failing,
        _ => Outcome::Refused,
    }
}

/// `None` if this is not how a collector confirms a request.
fn partial_success(kind: &str, body: &[u8]) -> Option<ExportTracePartialSuccess> {
    if body.is_empty() {
        // That is a whole protobuf message, and some services name no type for it.
        (!kind.contains("html")).then(Default::default)
    } else if kind.contains("protobuf") {
        Some(ExportTraceServiceResponse::decode(body).ok()?.partial_success.unwrap_or_default())
    } else {
        let part = serde_json::from_slice::<JsonResponse>(body).ok()?.partial_success;
        let rejected = &part["rejectedSpans"];
        let rejected = rejected.as_i64().or_else(|| rejected.as_str()?.parse().ok());
        Some(ExportTracePartialSuccess {
            rejected_spans: rejected.unwrap_or_default(),
            error_message: part["errorMessage"].as_str().unwrap_or_default().to_owned(),
        })
    }
}

fn warning(part: &ExportTracePartialSuccess) -> String {
    match (part.rejected_spans, &*part.error_message) {
        (0, "") => String::new(),
        (0, warning) => format!("the collector warns: {warning}"),
        (spans, cause) => format!("the collector rejected {spans} spans: {cause}"),
    }
}

fn explanation(kind: &str, body: &[u8]) -> Option<String> {
    if kind.contains("protobuf") {
        Some(Status::decode(body).ok()?.message)
    } else if kind.contains("json") {
        Some(serde_json::from_slice::<Status>(body).ok()?.message)
    } else {
        kind.starts_with("text/plain").then(|| String::from_utf8_lossy(body).trim().to_owned())
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok();
    let date = |name| httpdate::parse_http_date(text(name)?).ok();
    let seconds = text(RETRY_AFTER)?.parse().ok().map(Duration::from_secs);
    // The server's own clock is the one that its date is true by.
    seconds
        .or_else(|| date(RETRY_AFTER)?.duration_since(date(DATE).unwrap_or(SystemTime::now())).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_is_seconds_or_a_date_by_the_servers_clock() {
        let cases = [
            ("7", Some(7)),
            ("Sun, 06 Nov 1994 08:49:37 GMT", Some(37)),
            ("Sunday, 06-Nov-94 08:49:37 GMT", Some(37)),
            ("Sun Nov  6 08:49:37 1994", Some(37)),
            ("Sat, 05 Nov 1994 08:49:37 GMT", None),
            ("soon", None),
        ];
        for (asked, seconds) in cases {
            let headers = [(RETRY_AFTER, asked), (DATE, "Sun, 06 Nov 1994 08:49:00 GMT")];
            let headers = headers.map(|(name, value)| (name, value.parse().unwrap()));
            let pause = retry_after(&HeaderMap::from_iter(headers));
            assert_eq!(pause, seconds.map(Duration::from_secs), "{asked}");
        }
    }
}
