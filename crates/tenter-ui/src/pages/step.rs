//! One step of a session: its line in a list or a timeline, and the records behind it.

use jiff::Timestamp;
use maud::{Markup, html};
use tenter_audit::{Entry, NoteKind, Record, Step, duration_text, thousands};
use tenter_hooks::{Decision, HookKind};

use super::frame::{local_time, text, text_start};
use super::waiting;
use crate::WaitingCall;

/// How much of a command or prompt the closed line holds.
const LINE_CHARACTERS: usize = 600;
/// A larger record is shown only where the address names its step.
const RECORD_BYTES: usize = 8 << 10;

pub(super) fn classes(step: &Step) -> String {
    let Record { hook, decision, .. } = &step.entry.record;
    decision.map_or(hook.to_string(), |decision| format!("{hook} {decision}"))
}

/// `more` goes below what the step is about.
pub(super) fn line(step: &Step, time: Timestamp, waiting: &[WaitingCall], more: Markup) -> Markup {
    let record = &step.entry.record;
    let ending = step.ending.as_ref().map(|ending| &ending.record);
    html! {
        (local_time(time, "%H:%M:%S"))
        span.label { (text(record.label())) }
        span.what {
            span.subject { (text_start(&record.subject(), LINE_CHARACTERS)) }
            @if let Some(reason) = &record.reason { span.reason { (text(reason)) } }
            @if let Some(error) = ending.filter(|ending| ending.hook == HookKind::ErrorOccurred) {
                span.note.failure { "failed: " (text_start(&error.subject(), LINE_CHARACTERS)) }
            }
            @for record in std::iter::once(record).chain(ending) { (notes(record)) }
            (more)
        }
        span.verdict {
            @if let Some(decision) = record.decision {
                span.badge.(decision) { (decision) @if let Some(rule) = &record.rule { " · " (text(rule)) } }
            }
            @if !step.ran() && waiting::is_waiting(record, waiting) {
                span.badge.ask.answer { "waits for approval" }
            } @else if record.decision == Some(Decision::Ask) {
                span.answer { @if step.ran() { "then it ran" } @else { "it did not run" } }
            }
        }
        span.took { (step.duration_ms().map(duration_text).unwrap_or_default()) }
    }
}

/// What the line cuts short or leaves out.
pub(super) fn texts(step: &Step) -> Markup {
    let (subject, ending) =
        (step.entry.record.subject(), step.ending.as_ref().map(|ending| &ending.record));
    html! {
        @if subject.chars().nth(LINE_CHARACTERS).is_some() { h3 { "In full" } pre { (text(&subject)) } }
        @if let Some(bytes) = ending.and_then(Record::result_bytes) {
            h3 { "Start of the result, " (thousands(bytes)) " bytes in all" }
            pre.result { (text(&ending.map(Record::subject).unwrap_or_default())) }
        }
    }
}

/// `own_page` is where this step is shown in full, unless that is here.
pub(super) fn records(step: &Step, own_page: Option<&String>) -> Markup {
    let record = |entry: &Entry| {
        let json = serde_json::to_string_pretty(entry).unwrap_or_default();
        html! {
            details.raw {
                summary { "Record " (entry.seq) ", " (entry.record.hook) }
                @match own_page.filter(|_| json.len() > RECORD_BYTES) {
                    Some(href) => a.link href=(href) { "Show this long record" },
                    None => pre { (text(&json)) },
                }
            }
        }
    };
    html! { @for entry in std::iter::once(&step.entry).chain(&step.ending) { (record(entry)) } }
}

fn notes(record: &Record) -> Markup {
    let class = |tone| match tone {
        NoteKind::Change => "change",
        NoteKind::Observed => "observed",
        NoteKind::Failure => "failure",
    };
    html! { @for note in record.notes() { span.note.(class(note.kind)) { (text(&note.text)) } } }
}
