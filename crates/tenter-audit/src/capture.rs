//! Turns a report, in which nothing is masked, into a record that is safe to keep.

use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::{Map, Value, json};
use tenter_home::Project;
use tenter_hooks::{
    Action, CheckpointReport, Decision, Finding, HookKind, Metrics, Redact, Report, ToolUse,
};

use crate::row::{CONVERSATION, hash_text, random_id};
use crate::shorten::{SUBJECT_BYTES, ends, shorten};
use crate::{Record, Usage};

/// How much of a result or a file's contents is kept.
pub(crate) const EXCERPT_BYTES: usize = 240;
/// The longest prompt that is kept whole.
const PROMPT_BYTES: usize = 256 * 1024;
/// The longest other argument that is kept whole. Commands and paths have their own limit.
const ARGUMENT_BYTES: usize = 4 * 1024;
/// The longest id. PostgreSQL refuses to index a text of a few KiB.
const ID_BYTES: usize = 512;
/// JSON that nests deeper is kept as a digest, so that every record can be parsed again.
const DEPTH: usize = 32;

/// The fields of every input, which a record has under names of its own.
const ORIGIN: [&str; 7] =
    ["sessionId", "timestamp", "cwd", "agentId", "agentType", "parentAgentId", "toolName"];

/// The account and the computer that this process runs on.
#[derive(Debug)]
pub(crate) struct Identity {
    user: String,
    machine: String,
}

impl Identity {
    pub(crate) fn discover() -> Self {
        // Asking the system can mean asking a directory server, so the environment comes first.
        let user = env::var("USER").ok().filter(|user| !user.is_empty());
        Self {
            user: user.or_else(|| whoami::username().ok()).unwrap_or_default(),
            machine: whoami::hostname().unwrap_or_default(),
        }
    }
}

/// The session that the report's chain was opened for, and its record.
pub(crate) fn capture(report: Report, redactor: &dyn Redact, who: &Identity) -> (String, Record) {
    let Report { origin, kind, mut tool_use, mut findings, mut failures, .. } = report;
    let (mut input, mut changes) = (into_fields(report.input), into_fields(report.reply));
    let masker = RecordMasker::new(redactor, tool_use.as_ref().map_or(&[], |tool| &tool.actions));

    let tool = input.get("toolName").and_then(Value::as_str).map(|name| masker.text(name));
    input.retain(|name, _| !ORIGIN.contains(&name.as_str()));
    let (decision, reason) = take_decision(kind, &mut changes);
    let (input, changes) = (masker.message(input), masker.message(changes));
    let masker = RecordMasker::new(redactor, &[]);
    let shortened = tool_use.as_mut().is_some_and(|tool_use| masker.mask_tool_use(tool_use));
    findings.iter_mut().for_each(|finding| masker.mask_finding(finding));
    for failure in &mut failures {
        masker.mask_all([&mut failure.hook, &mut failure.cause]);
    }

    let session = masker.id(&report.session_id).unwrap_or_else(|| "unknown".to_owned());
    let optional_id = |id: Option<String>| masker.id(&id?);
    let project = Project::find(&report.folder);
    let record = Record {
        id: random_id(),
        time: time(origin.timestamp),
        hook: kind,
        session_id: masker.id(&origin.session_id).unwrap_or_else(|| session.clone()),
        agent_id: optional_id(origin.agent_id),
        agent_type: optional_id(origin.agent_type),
        parent_agent_id: optional_id(origin.parent_agent_id),
        host: report.host.to_owned(),
        user: who.user.clone(),
        machine: who.machine.clone(),
        folder: masker.path(&report.folder),
        project: (project.id() != report.folder).then(|| masker.path(project.id())),
        cwd: masker.path(&origin.cwd),
        tool,
        decision,
        rule: deciding_rule(&findings, decision),
        reason: reason.map(|reason| masker.text(&reason)),
        input,
        changes,
        tool_use,
        shortened,
        checkpoint: report.checkpoint.map(|it| masker.checkpoint(it)),
        findings,
        rewritten_by: report.rewritten_by.iter().map(|rule| masker.text(rule)).collect(),
        failures,
        masked_secrets: report.masked_secrets as u64,
        usage: report.metrics.map(usage).filter(|usage| *usage != Usage::default()),
        policy: report.fingerprint,
    };
    (session, record)
}

/// Masks the parts of one call, and shortens those that are not kept whole.
struct RecordMasker<'a> {
    redactor: &'a dyn Redact,
    /// The call's commands, paths and addresses.
    subjects: HashSet<&'a str>,
    /// The texts that it puts into files.
    written: HashSet<&'a str>,
}

impl<'a> RecordMasker<'a> {
    fn new(redactor: &'a dyn Redact, actions: &'a [Action]) -> Self {
        let written = actions.iter().filter_map(|action| match action {
            Action::Write { text, .. } => Some(text.as_str()),
            _ => None,
        });
        Self {
            redactor,
            subjects: actions.iter().filter_map(subject).collect(),
            written: written.collect(),
        }
    }

    fn text(&self, text: &str) -> String {
        let mut masked = self.redactor.redact(text).text.into_owned();
        shorten(&mut masked);
        masked
    }

    /// An id goes into a column of its own, where PostgreSQL takes no NUL.
    fn id(&self, id: &str) -> Option<String> {
        let id = (!id.is_empty()).then(|| self.text(id).replace('\0', "\u{fffd}"))?;
        Some(if id.len() > ID_BYTES { ends(&id, EXCERPT_BYTES, 0) } else { id })
    }

    fn path(&self, path: &Path) -> PathBuf {
        self.text(&path.to_string_lossy()).into()
    }

    /// Returns whether a text was shortened too.
    fn mask_all<'t>(&self, texts: impl IntoIterator<Item = &'t mut String>) -> bool {
        let mut shortened = false;
        for text in texts {
            self.redactor.redact_in_place(text);
            shortened |= shorten(text);
        }
        shortened
    }

    fn mask_finding(&self, Finding { rule, source, reason, .. }: &mut Finding) {
        self.mask_all([rule, source].into_iter().chain(reason));
    }

    fn checkpoint(&self, mut report: CheckpointReport) -> CheckpointReport {
        for listed in report.not_kept.paths.iter_mut().chain(&mut report.changed.paths) {
            listed.path = self.path(&listed.path);
            self.mask_all([&mut listed.note]);
        }
        report
    }

    /// Returns whether a text was shortened too.
    fn mask_tool_use(&self, tool_use: &mut ToolUse) -> bool {
        let mut shortened = self.mask_all(&mut tool_use.names);
        for action in &mut tool_use.actions {
            let (text, path) = match action {
                Action::Run { command, cwd, .. } => (Some(command), cwd.as_mut()),
                Action::Search { path, glob } => (glob.as_mut(), Some(path)),
                Action::Fetch { url: text } | Action::Unreadable { cause: text } => {
                    (Some(text), None)
                }
                Action::Argument { text, .. } => {
                    // It is masked before it is cut, since half a secret would not be recognised.
                    shortened |= self.mask_all([&mut *text]) || text.len() > self.argument_limit();
                    text.truncate(text.floor_char_boundary(self.argument_limit()));
                    (None, None)
                }
                Action::Read { path } | Action::List { path } | Action::Delete { path } => {
                    (None, Some(path))
                }
                Action::Write { path, text, replaced } => {
                    replaced.clear();
                    *text = String::new();
                    (None, Some(path))
                }
            };
            shortened |= self.mask_all(text);
            if let Some(path) = path {
                shortened |= path.as_os_str().len() > SUBJECT_BYTES;
                *path = self.path(path);
            }
        }
        shortened
    }

    /// A hook's input or reply.
    fn message(&self, fields: Map<String, Value>) -> Map<String, Value> {
        self.fields(fields, |name, value| match (name, value) {
            ("toolResult" | "modifiedResult", Value::Object(result)) => self.result(result),
            ("toolArgs" | "modifiedArgs" | "arguments", args) => {
                self.value("", args, self.argument_limit(), 0)
            }
            (_, value) => self.value(name, value, ARGUMENT_BYTES, 0),
        })
    }

    fn fields(
        &self,
        fields: Map<String, Value>,
        keep: impl Fn(&str, Value) -> Value,
    ) -> Map<String, Value> {
        fields.into_iter().map(|(name, value)| (self.text(&name), keep(&name, value))).collect()
    }

    fn result(&self, result: Map<String, Value>) -> Value {
        Value::Object(self.fields(result, |name, value| match value {
            Value::String(text) if name == "resultType" => self.text(&text).into(),
            Value::String(text) => self.digest_text(name, &text),
            Value::Array(_) | Value::Object(_) => self.digest_json(value),
            scalar => scalar,
        }))
    }

    /// Keeps the shape of `value`, with a digest for each text that is longer than `limit`.
    fn value(&self, name: &str, value: Value, limit: usize, depth: usize) -> Value {
        let inner = |name: &str, value| self.value(name, value, limit, depth + 1);
        match value {
            Value::String(text) if self.keeps_whole(name, &text, limit) => {
                self.redactor.redact_field(name, &text).text.into()
            }
            Value::String(text) => self.digest_text(name, &text),
            Value::Array(_) | Value::Object(_) if depth == DEPTH => self.digest_json(value),
            Value::Array(items) => items.into_iter().map(|item| inner(name, item)).collect(),
            Value::Object(fields) => self.fields(fields, inner).into(),
            scalar => scalar,
        }
    }

    fn keeps_whole(&self, name: &str, text: &str, limit: usize) -> bool {
        // The command that a hook rewrote is not among the subjects, and one host calls a patch its command.
        let is_command = name == "command" && self.written.is_empty();
        let limit = if CONVERSATION.contains(&name) { PROMPT_BYTES } else { limit };
        (text.len() <= SUBJECT_BYTES && (is_command || self.subjects.contains(text)))
            || (text.len() <= limit && !self.written.contains(text))
    }

    /// In a call that writes, any longer argument is taken for a file's contents.
    fn argument_limit(&self) -> usize {
        if self.written.is_empty() { ARGUMENT_BYTES } else { EXCERPT_BYTES }
    }

    fn digest_text(&self, name: &str, text: &str) -> Value {
        digest(text.len(), &self.redactor.redact_field(name, text).text)
    }

    fn digest_json(&self, mut value: Value) -> Value {
        self.redactor.redact_json(&mut value);
        // A second pass, over the whole, reaches the names of its fields.
        self.digest_text("", &value.to_string())
    }
}

/// Takes masked text only: a cut could hide a secret from masking, and a hash could confirm one.
fn digest(bytes: usize, masked: &str) -> Value {
    let excerpt = &masked[..masked.floor_char_boundary(EXCERPT_BYTES)];
    json!({"bytes": bytes, "blake3": hash_text(masked), "excerpt": excerpt})
}

/// The command, path or address that an action is about.
pub(crate) fn subject(action: &Action) -> Option<&str> {
    match action {
        Action::Run { command: text, .. } | Action::Fetch { url: text } => Some(text),
        Action::Read { path }
        | Action::Search { path, .. }
        | Action::List { path }
        | Action::Write { path, .. }
        | Action::Delete { path } => path.to_str(),
        Action::Unreadable { .. } | Action::Argument { .. } => None,
    }
}

fn into_fields(message: Value) -> Map<String, Value> {
    match message {
        Value::Object(fields) => fields,
        _ => Map::new(),
    }
}

fn take_decision(
    kind: HookKind,
    reply: &mut Map<String, Value>,
) -> (Option<Decision>, Option<String>) {
    let mut take = |name| reply.shift_remove(name);
    let (decision, reason) = match kind {
        HookKind::PreToolUse => {
            let decision = take("permissionDecision");
            let decision = decision.and_then(|word| serde_json::from_value(word).ok());
            (decision, take("permissionDecisionReason"))
        }
        HookKind::UserPromptSubmitted => (take("decision").map(|_| Decision::Deny), take("reason")),
        _ => (None, None),
    };
    (decision, reason.as_ref().and_then(Value::as_str).map(str::to_owned))
}

fn deciding_rule(findings: &[Finding], decision: Option<Decision>) -> Option<String> {
    let decided = |finding: &&Finding| !finding.observed && Some(finding.decision) == decision;
    findings.iter().find(decided).map(|finding| finding.rule.clone())
}

/// The host's time, or the clock's where the host gave none that makes sense.
fn time(milliseconds: u64) -> Timestamp {
    let given = i64::try_from(milliseconds).ok().filter(|&milliseconds| milliseconds > 0);
    let milliseconds = given.filter(|&given| given <= Timestamp::MAX.as_millisecond());
    let milliseconds = milliseconds.unwrap_or_else(|| Timestamp::now().as_millisecond());
    Timestamp::from_millisecond(milliseconds).unwrap_or_default()
}

fn usage(Metrics { retries, input_tokens, output_tokens, .. }: Metrics) -> Usage {
    Usage { retries, input_tokens, output_tokens }
}
