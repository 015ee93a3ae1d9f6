//! A hook call in words, for the terminal and the page alike.

use std::borrow::Cow;

use serde_json::{Map, Value};
use tenter_hooks::{Action, CheckpointReport, HookKind, ListedPath, PathList};

use crate::Record;
use crate::capture::subject;

/// Something that happened to a call besides its decision.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// What it is about.
    pub kind: NoteKind,
    /// What happened.
    pub text: String,
}

/// What a [`Note`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoteKind {
    /// A hook changed or added something.
    Change,
    /// An observed rule would have decided.
    Observed,
    /// A hook failed.
    Failure,
}

impl Record {
    /// One word for the kind of call: the tool's name, `prompt`, `result` and so on.
    pub fn label(&self) -> &str {
        match self.hook {
            HookKind::SessionStart => "start",
            HookKind::UserPromptSubmitted => "prompt",
            HookKind::PreToolUse => self.tool.as_deref().unwrap_or("tool"),
            HookKind::PostToolUse => "result",
            HookKind::ErrorOccurred => "error",
            HookKind::SessionEnd => "end",
            HookKind::UserPromptTransformed => "transformed",
            HookKind::PreMcpToolCall => "mcp",
            HookKind::PostToolUseFailure => "failure",
            HookKind::AgentStop => "stop",
        }
    }

    /// Whether it says nothing that the records around it do not.
    pub fn is_routine(&self) -> bool {
        use HookKind::{AgentStop, PostToolUseFailure, PreMcpToolCall, UserPromptTransformed};
        matches!(self.hook, UserPromptTransformed | PreMcpToolCall | PostToolUseFailure | AgentStop)
            && self.changes.is_empty()
            && self.failures.is_empty()
    }

    /// What the call is about: the prompt, the command or paths, the result's excerpt, the error.
    pub fn subject(&self) -> Cow<'_, str> {
        let field = |name| text(&self.input, name).unwrap_or_default().into();
        match self.hook {
            HookKind::SessionStart => field("source"),
            HookKind::UserPromptSubmitted => self.prompt().unwrap_or("(not exported)").into(),
            HookKind::PreToolUse => self.call(),
            HookKind::PostToolUse => self.result().and_then(excerpt).unwrap_or_default().into(),
            HookKind::ErrorOccurred | HookKind::PostToolUseFailure => field("error"),
            HookKind::UserPromptTransformed => field("prompt"),
            HookKind::PreMcpToolCall => field("serverName"),
            HookKind::AgentStop => text(&self.changes, "reason").unwrap_or_default().into(),
            HookKind::SessionEnd => match text(&self.input, "error") {
                Some(error) => format!("{}: {error}", field("reason")).into(),
                None => field("reason"),
            },
        }
    }

    /// The prompt, unless this is another hook or an export left it out.
    pub fn prompt(&self) -> Option<&str> {
        text(&self.input, "prompt").filter(|_| self.hook == HookKind::UserPromptSubmitted)
    }

    /// The reason, if this is a session's end.
    pub fn end_reason(&self) -> Option<&str> {
        text(&self.input, "reason").filter(|_| self.hook == HookKind::SessionEnd)
    }

    /// The size of a tool's text result, as the tool gave it.
    pub fn result_bytes(&self) -> Option<u64> {
        self.result()?["bytes"].as_u64()
    }

    /// A tool's arguments after every hook's changes.
    pub fn final_args(&self) -> Option<&Value> {
        self.changes.get("modifiedArgs").or(self.input.get("toolArgs"))
    }

    /// What the hooks changed, what was only observed, and failures that the reason leaves out.
    pub fn notes(&self) -> Vec<Note> {
        let note = |kind| move |text| Note { kind, text };
        let changes = self.changes.iter().filter_map(|(name, value)| self.change(name, value));
        let masked = match self.masked_secrets {
            0 => None,
            1 => Some("1 secret masked".to_owned()),
            secrets => Some(format!("{secrets} secrets masked")),
        };
        let observed = self.findings.iter().filter(|finding| finding.observed).map(|finding| {
            let reason = finding.reason.as_ref().map(|reason| format!(": {reason}"));
            format!("would {} by {}{}", finding.decision, finding.rule, reason.unwrap_or_default())
        });
        let reason = self.reason.as_deref().unwrap_or_default();
        let failures = self.failures.iter().map(ToString::to_string);
        (masked.into_iter().chain(changes).map(note(NoteKind::Change)))
            .chain(self.checkpoint.iter().flat_map(checkpoint_notes))
            .chain(observed.map(note(NoteKind::Observed)))
            .chain(
                failures.filter(|failure| !reason.contains(failure)).map(note(NoteKind::Failure)),
            )
            .collect()
    }

    fn change(&self, name: &str, value: &Value) -> Option<String> {
        let said = || plain(value);
        Some(match name {
            "modifiedPrompt" | "modifiedTransformedPrompt" => "prompt changed".to_owned(),
            "metaToUse" => "metadata changed".to_owned(),
            "decision" if self.hook == HookKind::AgentStop => "sent back to work".to_owned(),
            "modifiedArgs" if !self.rewritten_by.is_empty() => {
                format!("rewritten by {}", self.rewritten_by.join(", "))
            }
            "modifiedArgs" => "arguments changed".to_owned(),
            "modifiedResult" => "result changed".to_owned(),
            "modifiedConfig" => format!("configuration changed: {value}"),
            "additionalContext" => "context added".to_owned(),
            "suppressOutput" => "hidden from the application".to_owned(),
            "errorHandling" => match self.changes.get("retryCount") {
                Some(times) if value == "retry" => format!("handling: retry, at most {times}"),
                _ => format!("handling: {}", said()),
            },
            "userNotification" => format!("notice: {}", said()),
            "sessionSummary" if !value.is_null() => format!("summary: {}", said()),
            "cleanupActions" => format!("cleaned up: {value}"),
            _ => return None,
        })
    }

    fn call(&self) -> Cow<'_, str> {
        let actions = self.tool_use.iter().flat_map(|tool_use| &tool_use.actions);
        let mut subjects: Vec<_> = actions.clone().filter_map(subject).collect();
        subjects.dedup();
        let args = self.final_args().unwrap_or(&Value::Null);
        let searches =
            |action: &Action| matches!(action, Action::Search { .. } | Action::List { .. });
        let pattern = args["pattern"].as_str().filter(|_| actions.clone().any(searches));
        match (&subjects[..], pattern) {
            ([], _) => arguments(args).into(),
            ([one], None) => (*one).into(),
            (several, None) => several.join(", ").into(),
            (places, Some(pattern)) => format!("{pattern} in {}", places.join(", ")).into(),
        }
    }

    fn result(&self) -> Option<&Value> {
        let result = self.input.get("toolResult")?;
        result.get("textResultForLlm").or(result.get("resultForAssistant"))
    }
}

/// The files that a call changed, and what its checkpoint does not cover.
fn checkpoint_notes(report: &CheckpointReport) -> impl Iterator<Item = Note> {
    const SHOWN_PATHS: usize = 8;
    let list = |list: &PathList| {
        let show = |ListedPath { path, note }: &ListedPath| format!("{} ({note})", path.display());
        let mut shown: Vec<_> = list.paths.iter().take(SHOWN_PATHS).map(show).collect();
        let more = list.count.saturating_sub(shown.len());
        shown.extend((more > 0).then(|| format!("and {more} more")));
        (!list.is_empty()).then(|| shown.join(", "))
    };
    let id = report.id.as_deref().unwrap_or_default();
    let changed =
        list(&report.changed).map(|files| format!("changed since checkpoint {id}: {files}"));
    let not_kept = list(&report.not_kept).map(|files| format!("no copy kept of {files}"));
    let notes = [(NoteKind::Change, changed), (NoteKind::Failure, not_kept)];
    notes.into_iter().filter_map(|(kind, text)| Some(Note { kind, text: text? }))
}

/// The arguments of a tool whose effects are unknown, less those that an export left out.
fn arguments(args: &Value) -> String {
    match args {
        Value::Null => String::new(),
        Value::Object(fields) if excerpt(args).is_none() => {
            let given = fields.iter().filter(|(_, value)| !value.is_null());
            let pairs: Vec<_> =
                given.map(|(name, value)| format!("{name}: {}", plain(value))).collect();
            pairs.join(", ")
        }
        _ => plain(args),
    }
}

fn plain(value: &Value) -> String {
    excerpt(value).map_or_else(|| value.to_string(), str::to_owned)
}

fn text<'f>(fields: &'f Map<String, Value>, name: &str) -> Option<&'f str> {
    excerpt(fields.get(name)?)
}

/// A text, or what is left of one that was kept as a digest.
fn excerpt(value: &Value) -> Option<&str> {
    value.as_str().or_else(|| value.get("blake3").and(value["excerpt"].as_str()))
}
