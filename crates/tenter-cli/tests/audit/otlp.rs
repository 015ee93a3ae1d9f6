//! Traces, as OpenTelemetry's own protobuf types decode them.

use std::collections::{HashSet, VecDeque};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{KeyValue, any_value};
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;
use serde_json::json;
use tenter_audit::{Record, Store};
use tokio::runtime::Runtime;

use crate::support::otel_tui::OtelTui;
use crate::support::{Machine, POLICY, Running, printed, wait_until};

#[derive(Default)]
struct Inbox {
    /// The answers to the next requests. After these it is 200.
    answers: VecDeque<Response>,
    /// A larger request is answered with 413.
    limit: Option<usize>,
    arrivals: Vec<Instant>,
    accepted: Vec<(HeaderMap, ExportTraceServiceRequest)>,
}

struct Collector {
    url: String,
    inbox: Arc<Mutex<Inbox>>,
    _runtime: Runtime,
}

impl Collector {
    fn answering(answers: &[u16]) -> Self {
        let answers = answers.iter().map(|&status| StatusCode::from_u16(status).unwrap());
        Self::with(Inbox {
            answers: answers.map(IntoResponse::into_response).collect(),
            ..Inbox::default()
        })
    }

    fn answering_first(status: u16, headers: &[(&'static str, &str)], body: &[u8]) -> Self {
        let mut answer = Response::builder().status(status);
        for &(name, value) in headers {
            answer = answer.header(name, value);
        }
        let answers = [answer.body(body.to_vec().into()).unwrap()].into();
        Self::with(Inbox { answers, ..Inbox::default() })
    }

    fn with(inbox: Inbox) -> Self {
        let (inbox, runtime) = (Arc::new(Mutex::new(inbox)), Runtime::new().unwrap());
        let router = axum::Router::new().route("/v1/traces", axum::routing::post(receive));
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(axum::serve(listener, router.with_state(inbox.clone())).into_future());
        Self { url, inbox, _runtime: runtime }
    }

    fn export(&self, machine: &Machine) -> Command {
        let mut export = machine.command(&["export", "--otlp"]);
        export.env("OTEL_EXPORTER_OTLP_ENDPOINT", &self.url);
        export
    }

    fn spans(&self) -> Vec<Span> {
        let requests = self.inbox.lock().unwrap().accepted.clone().into_iter();
        let scopes =
            requests.flat_map(|(_, request)| request.resource_spans).flat_map(|of| of.scope_spans);
        scopes.flat_map(|scope| scope.spans).collect()
    }
}

async fn receive(
    State(inbox): State<Arc<Mutex<Inbox>>>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let mut inbox = inbox.lock().unwrap();
    inbox.arrivals.push(Instant::now());
    if inbox.limit.is_some_and(|limit| body.len() > limit) {
        return StatusCode::PAYLOAD_TOO_LARGE.into_response();
    }
    let answer = inbox.answers.pop_front().unwrap_or_default();
    // An answer with a type of its own comes from a proxy.
    if answer.status() == 200 && !answer.headers().contains_key("content-type") {
        inbox.accepted.push((headers, ExportTraceServiceRequest::decode(body).unwrap()));
    }
    answer
}

fn attribute<'a>(attributes: &'a [KeyValue], name: &str) -> &'a str {
    let value = attributes.iter().find(|attribute| attribute.key == name).map(|found| &found.value);
    match value.and_then(|value| value.as_ref()?.value.as_ref()) {
        Some(any_value::Value::StringValue(text)) => text,
        _ => "",
    }
}

fn recorded() -> Machine {
    let machine = Machine::with_policy(POLICY);
    machine.record_session("s");
    machine
}

#[test]
fn the_collectors_own_receiver_takes_the_trace() {
    let (collector, machine) = (OtelTui::start(), recorded());
    let mut export = machine.command(&["export", "--otlp"]);
    export.env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url).env("OTEL_SERVICE_NAME", "agents");
    assert_eq!(printed(export.output().unwrap(), 0), "Sent 10 records, without prompts.\n");
    collector.wait_to_show(&["service.name: agents", "span count: 9"]);
    collector.press_enter();
    collector.wait_to_show(&["invoke_agent copilot", "execute_tool", "gen_ai.conversation.id: s"]);
}

#[test]
fn a_session_is_a_trace_of_turns_subagents_and_tool_calls() {
    let (collector, machine) = (Collector::answering(&[]), recorded());
    let mut export = collector.export(&machine);
    export
        .env("OTEL_EXPORTER_OTLP_HEADERS", "x-team=blue%20sky")
        .env("OTEL_SERVICE_NAME", "agents");
    assert_eq!(printed(export.output().unwrap(), 0), "Sent 10 records, without prompts.\n");

    let spans = collector.spans();
    let outline = spans.iter().map(|span| {
        let parent = spans.iter().position(|other| other.span_id == span.parent_span_id);
        (&*span.name, parent, (span.end_time_unix_nano - span.start_time_unix_nano) / 1_000_000_000)
    });
    let expected = [
        ("session", None, 9),
        ("invoke_agent copilot", Some(0), 7),
        ("execute_tool bash", Some(1), 1),
        ("execute_tool task", Some(1), 0),
        ("invoke_agent explore", Some(1), 1),
        ("execute_tool bash", Some(4), 0),
        ("invoke_agent explore", Some(4), 0),
        ("execute_tool bash", Some(6), 0),
        ("execute_tool bash", Some(1), 0),
    ];
    assert_eq!(Vec::from_iter(outline), expected);
    assert!(
        spans.iter().all(|span| span.trace_id == spans[0].trace_id && span.trace_id.len() == 16)
    );
    let names = [
        "gen_ai.operation.name",
        "gen_ai.tool.name",
        "gen_ai.conversation.id",
        "tenter.rule",
        "error.type",
    ];
    let denial = names.map(|name| attribute(&spans[8].attributes, name));
    assert_eq!(denial, ["execute_tool", "bash", "s", "no-commit", "denied"]);
    assert_eq!(
        [&spans[1].events[0].name, &spans[2].events[0].name],
        ["exception", "tenter.observed"]
    );
    assert!(!format!("{spans:?}").contains("lighthouse"));

    let (headers, request) = collector.inbox.lock().unwrap().accepted.remove(0);
    assert_eq!(
        [&headers["x-team"], &headers["content-type"]],
        ["blue sky", "application/x-protobuf"]
    );
    let resource = request.resource_spans[0].resource.as_ref().unwrap();
    assert_eq!(attribute(&resource.attributes, "service.name"), "agents");
}

#[test]
fn prompts_go_only_on_request() {
    let collector = Collector::answering(&[]);
    printed(collector.export(&recorded()).arg("--with-prompts").output().unwrap(), 0);
    let expected =
        json!([{"role": "user", "parts": [{"type": "text", "content": "mend the lighthouse"}]}]);
    assert_eq!(
        attribute(&collector.spans()[1].attributes, "gen_ai.input.messages"),
        expected.to_string()
    );
}

#[test]
fn a_refused_export_resumes_and_a_busy_collector_is_tried_again() {
    let (collector, machine) = (Collector::answering(&[200, 401, 503]), Machine::new());
    machine.fill(250, 1);
    printed(collector.export(&machine).output().unwrap(), 2);
    assert!(!collector.spans().is_empty());
    for _ in 0..2 {
        printed(collector.export(&machine).output().unwrap(), 0);
        let ids: Vec<_> = collector.spans().into_iter().map(|span| span.span_id).collect();
        assert_eq!((ids.len(), HashSet::<_>::from_iter(ids).len()), (250 * 9, 250 * 9));
    }
}

#[test]
fn a_following_export_sends_a_session_when_it_ends() {
    let (collector, machine) = (Collector::answering(&[]), Machine::new());
    machine.shell("running", "ls");
    machine.hook("sessionEnd", "short", json!({"reason": "error"}));
    let _follower = Running::start(collector.export(&machine).arg("--follow"));
    wait_until("the ended session has arrived", || !collector.spans().is_empty());
    assert_eq!(collector.spans().len(), 1);

    machine.hook("sessionEnd", "running", json!({"reason": "complete"}));
    wait_until("the other has arrived too", || collector.spans().len() == 4);
}

#[test]
fn requests_shrink_to_what_a_proxy_lets_through() {
    let machine = Machine::new();
    machine.shell("long", &format!("echo {}", "a".repeat(30_000)));
    let call: Record =
        serde_json::from_value(machine.json(&["log", "--session", "long"]).remove(0)).unwrap();
    let mut store = Store::create(&machine.sandbox.tenter_home()).unwrap();
    store.import(vec![call; 39]).unwrap();
    let collectors = [1024 * 1024, 20_000]
        .map(|limit| (limit, Collector::with(Inbox { limit: Some(limit), ..Inbox::default() })));
    for (limit, collector) in collectors {
        printed(collector.export(&machine).output().unwrap(), 0);

        let spans = collector.spans();
        let ids = HashSet::<_>::from_iter(spans.iter().map(|span| &span.span_id));
        assert_eq!((spans.len(), ids.len()), (42, 42));
        let arguments = attribute(&spans[41].attributes, "gen_ai.tool.call.arguments");
        assert_eq!(arguments.len() > 30_000, limit > 30_000);
        let inbox = collector.inbox.lock().unwrap();
        assert_eq!(inbox.arrivals.len() == inbox.accepted.len(), limit > 30_000);
    }
}

#[test]
fn only_a_collectors_confirmation_counts_as_delivery() {
    let machine = recorded();
    let answers = [
        (200, "text/html", "<form>Sign in</form>"),
        (200, "text/html", ""),
        (200, "application/json", r#"{"error": "sign in"}"#),
        (200, "application/x-protobuf", "<html>"),
        (302, "text/html", "moved"),
    ];
    for (status, kind, body) in answers {
        let collector =
            Collector::answering_first(status, &[("content-type", kind)], body.as_bytes());
        // An earlier collector may have had this port.
        let _ = std::fs::remove_dir_all(machine.database().with_file_name("otlp"));
        assert_eq!(printed(collector.export(&machine).output().unwrap(), 2), "", "{body}");
        printed(collector.export(&machine).output().unwrap(), 0);
        assert_eq!(collector.spans().len(), 9);
    }
}

#[test]
fn a_refusal_is_explained_without_the_key() {
    let message = b"no tenant has the key open-sesame";
    let status = [&[0x08, 3, 0x12, message.len() as u8], &message[..]].concat();
    let kind = [("content-type", "application/x-protobuf")];
    let (collector, machine) = (Collector::answering_first(400, &kind, &status), recorded());
    let mut export = collector.export(&machine);
    export.env("OTEL_EXPORTER_OTLP_HEADERS", "authorization=Bearer%20open-sesame");
    let said = String::from_utf8(export.output().unwrap().stderr).unwrap();
    assert!(said.contains("400 Bad Request: no tenant has the key …"), "{said}");
}

#[test]
fn a_pause_that_is_asked_for_as_a_date_is_kept() {
    let dates = [
        ("date", "Sun, 06 Nov 1994 08:49:37 GMT"),
        ("retry-after", "Sun, 06 Nov 1994 08:49:39 GMT"),
    ];
    let (collector, machine) = (Collector::answering_first(429, &dates, b""), recorded());
    printed(collector.export(&machine).output().unwrap(), 0);
    let arrivals = &collector.inbox.lock().unwrap().arrivals;
    assert!(arrivals[1] - arrivals[0] >= Duration::from_secs(2));
}

#[test]
fn a_following_export_outlasts_a_failing_server() {
    let (collector, machine) = (Collector::answering(&[500, 302]), recorded());
    let mut export = collector.export(&machine);
    export.env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("{}?tenant=1", collector.url));
    let _follower = Running::start(export.arg("--follow"));
    wait_until("the session has arrived", || collector.spans().len() == 9);
}
