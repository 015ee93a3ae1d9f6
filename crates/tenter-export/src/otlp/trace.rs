//! Turns a stretch of a session into spans, under OpenTelemetry's GenAI conventions.
//!
//! Ids are derived from the records, so a trace that is sent again after a crash has the same.

use std::collections::HashMap;

use jiff::Timestamp;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue, any_value};
use opentelemetry_proto::tonic::trace::v1::span::{Event, SpanKind};
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use opentelemetry_proto::tonic::trace::v1::{Span, Status};
use serde_json::{Value, json};
use tenter_audit::{Entry, Record, Step, steps};
use tenter_hooks::{Decision, HookKind};

/// The longest text in an attribute.
const ATTRIBUTE_BYTES: usize = 32 * 1024;
const SESSION: usize = 0;

/// The session's span, one for each turn and subagent below it, and their tool calls.
pub(super) fn spans(entries: Vec<Entry>) -> Vec<Span> {
    let Some(first) = entries.first() else { return Vec::new() };
    let mut trace = Trace::start(first);
    steps(entries).iter().for_each(|step| trace.add(step));
    trace.nodes.into_iter().map(|node| node.span).collect()
}

struct Trace {
    id: Vec<u8>,
    session: String,
    nodes: Vec<Node>,
    turn: Option<usize>,
    subagents: HashMap<String, usize>,
}

struct Node {
    span: Span,
    parent: Option<usize>,
}

impl Trace {
    fn start(Entry { session, record, .. }: &Entry) -> Self {
        let mut trace = Self {
            id: derive_id(record, "trace", 16),
            session: session.clone(),
            nodes: Vec::new(),
            turn: None,
            subagents: HashMap::new(),
        };
        trace.open(None, "session".to_owned(), record);
        trace.describe(
            SESSION,
            [
                text("gen_ai.agent.name", &record.host),
                text("user.name", &record.user),
                text("host.name", &record.machine),
                text("tenter.folder", &record.folder.to_string_lossy()),
            ],
        );
        trace.describe(SESSION, record.policy.iter().map(|policy| text("tenter.policy", policy)));
        trace
    }

    fn add(&mut self, step: &Step) {
        let record = &step.entry.record;
        let node = match record.hook {
            HookKind::SessionStart => SESSION,
            HookKind::SessionEnd => self.end(record),
            HookKind::UserPromptSubmitted => self.prompt(record),
            HookKind::PreToolUse => self.tool_call(step),
            _ => self.agent(record),
        };
        for record in [Some(&step.entry), step.ending.as_ref()].into_iter().flatten() {
            self.nodes[node].span.events.extend(events(&record.record));
            self.cover(node, record.record.time);
        }
    }

    fn end(&mut self, record: &Record) -> usize {
        let reason = record.end_reason().unwrap_or_default();
        self.describe(SESSION, [text("tenter.end_reason", reason)]);
        if let Some(usage) = &record.usage {
            let counts = [
                ("gen_ai.usage.input_tokens", usage.input_tokens),
                ("gen_ai.usage.output_tokens", usage.output_tokens),
                ("tenter.retries", Some(usage.retries)),
            ];
            let known = counts.into_iter().filter_map(|(name, count)| Some(number(name, count?)));
            self.describe(SESSION, known);
        }
        if matches!(reason, "error" | "timeout") {
            self.fail(SESSION, reason, &record.subject());
        }
        SESSION
    }

    fn prompt(&mut self, record: &Record) -> usize {
        match &record.agent_id {
            Some(agent) => drop(self.subagents.remove(agent)),
            None => self.turn = None,
        }
        let node = self.agent(record);
        if let Some(prompt) = record.prompt() {
            let parts = [json!({"type": "text", "content": shorten(prompt, ATTRIBUTE_BYTES / 8)})];
            let messages = json!([{"role": "user", "parts": parts}]).to_string();
            self.describe(node, [text("gen_ai.input.messages", &messages)]);
        }
        self.decide(node, record);
        node
    }

    fn tool_call(&mut self, Step { entry: Entry { record, .. }, ending }: &Step) -> usize {
        let tool = record.tool.as_deref().unwrap_or_default();
        let agent = self.agent(record);
        let node = self.open(Some(agent), format!("execute_tool {tool}"), record);
        self.describe(
            node,
            [text("gen_ai.operation.name", "execute_tool"), text("gen_ai.tool.name", tool)],
        );
        if let Some(args) = record.final_args() {
            self.describe(node, [text("gen_ai.tool.call.arguments", &args.to_string())]);
        }
        self.decide(node, record);
        let ending = ending.as_ref().map(|ending| &ending.record);
        if let Some(error) = ending.filter(|ending| ending.hook == HookKind::ErrorOccurred) {
            self.fail(node, "tool_execution", &error.subject());
        }
        node
    }

    /// The span of the turn or subagent that `record` belongs to, opened if there is none.
    fn agent(&mut self, record: &Record) -> usize {
        let Some(id) = &record.agent_id else { return self.turn(record) };
        if let Some(&node) = self.subagents.get(id) {
            return node;
        }
        let parent = record.parent_agent_id.as_ref().and_then(|id| self.subagents.get(id)).copied();
        let parent = parent.unwrap_or_else(|| self.turn(record));
        let node = self.invoke(parent, record.agent_type.as_deref().unwrap_or("subagent"), record);
        self.describe(node, [text("gen_ai.agent.id", id)]);
        self.subagents.insert(id.clone(), node);
        node
    }

    fn turn(&mut self, record: &Record) -> usize {
        let turn = self.turn.unwrap_or_else(|| self.invoke(SESSION, &record.host, record));
        *self.turn.insert(turn)
    }

    fn invoke(&mut self, parent: usize, agent: &str, record: &Record) -> usize {
        let node = self.open(Some(parent), format!("invoke_agent {agent}"), record);
        self.describe(
            node,
            [
                text("gen_ai.operation.name", "invoke_agent"),
                text("gen_ai.provider.name", provider(&record.host)),
                text("gen_ai.agent.name", agent),
            ],
        );
        node
    }

    fn open(&mut self, parent: Option<usize>, name: String, record: &Record) -> usize {
        let parent_span_id = parent.map(|parent| self.nodes[parent].span.span_id.clone());
        let span = Span {
            trace_id: self.id.clone(),
            span_id: derive_id(record, &self.nodes.len().to_string(), 8),
            parent_span_id: parent_span_id.unwrap_or_default(),
            name,
            kind: SpanKind::Internal.into(),
            start_time_unix_nano: nanoseconds(record.time),
            end_time_unix_nano: nanoseconds(record.time),
            attributes: vec![text("gen_ai.conversation.id", &self.session)],
            ..Span::default()
        };
        self.nodes.push(Node { span, parent });
        self.nodes.len() - 1
    }

    fn decide(&mut self, node: usize, record: &Record) {
        let Some(decision) = record.decision else { return };
        self.describe(node, [text("tenter.decision", &decision.to_string())]);
        self.describe(node, record.rule.iter().map(|rule| text("tenter.rule", rule)));
        self.describe(node, record.reason.iter().map(|reason| text("tenter.reason", reason)));
        if decision == Decision::Deny {
            self.fail(node, "denied", record.reason.as_deref().unwrap_or_default());
        }
    }

    fn fail(&mut self, node: usize, kind: &str, message: &str) {
        self.describe(node, [text("error.type", kind)]);
        let message = shorten(message, ATTRIBUTE_BYTES).to_owned();
        self.nodes[node].span.status = Some(Status { message, code: StatusCode::Error.into() });
    }

    fn describe(&mut self, node: usize, attributes: impl IntoIterator<Item = KeyValue>) {
        self.nodes[node].span.attributes.extend(attributes);
    }

    /// Widens a span, and those above it, to include `time`.
    fn cover(&mut self, node: usize, time: Timestamp) {
        let (mut next, time) = (Some(node), nanoseconds(time));
        while let Some(node) = next {
            let Node { span, parent } = &mut self.nodes[node];
            span.start_time_unix_nano = span.start_time_unix_nano.min(time);
            span.end_time_unix_nano = span.end_time_unix_nano.max(time);
            next = *parent;
        }
    }
}

/// What does not deserve a span: errors, observed decisions, masking and failed hooks.
fn events(record: &Record) -> Vec<Event> {
    let event = |name: &str, attributes| Event {
        time_unix_nano: nanoseconds(record.time),
        name: name.to_owned(),
        attributes,
        ..Event::default()
    };
    let mut events = Vec::new();
    if record.hook == HookKind::ErrorOccurred {
        let kind = record.input.get("errorContext").and_then(Value::as_str).unwrap_or_default();
        let details =
            vec![text("exception.type", kind), text("exception.message", &record.subject())];
        events.push(event("exception", details));
    }
    for finding in record.findings.iter().filter(|finding| finding.observed) {
        let decision = text("tenter.decision", &finding.decision.to_string());
        events.push(event("tenter.observed", vec![decision, text("tenter.rule", &finding.rule)]));
    }
    if record.masked_secrets > 0 {
        events.push(event("tenter.masked", vec![number("tenter.secrets", record.masked_secrets)]));
    }
    for failure in &record.failures {
        events.push(event("tenter.hook_failed", vec![text("tenter.reason", &failure.to_string())]));
    }
    events
}

/// The maker of the agent. The log does not know who serves the model.
fn provider(host: &str) -> &str {
    match host {
        "claude" => "anthropic",
        "codex" => "openai",
        "gemini" => "gcp.gemini",
        "copilot" => "github",
        other => other,
    }
}

fn derive_id(record: &Record, purpose: &str, bytes: usize) -> Vec<u8> {
    blake3::hash(format!("{purpose} {}", record.id).as_bytes()).as_bytes()[..bytes].to_vec()
}

fn nanoseconds(time: Timestamp) -> u64 {
    u64::try_from(time.as_nanosecond()).unwrap_or(u64::MAX)
}

fn shorten(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

pub(super) fn text(name: &str, value: &str) -> KeyValue {
    attribute(name, any_value::Value::StringValue(shorten(value, ATTRIBUTE_BYTES).to_owned()))
}

fn number(name: &str, value: u64) -> KeyValue {
    attribute(name, any_value::Value::IntValue(i64::try_from(value).unwrap_or(i64::MAX)))
}

fn attribute(name: &str, value: any_value::Value) -> KeyValue {
    let value = Some(AnyValue { value: Some(value) });
    KeyValue { key: name.to_owned(), value, ..KeyValue::default() }
}
