//! One step of a session, as a line that opens to show its records.

use maud::{Markup, html};
use tenter_audit::{Entry, NoteKind, Record, Step, duration_text, thousands};
use tenter_hooks::HookKind;

use super::{local_time, text};

/// How much of a command or prompt the closed line holds.
const LINE_CHARACTERS: usize = 600;

pub(super) fn line(step: &Step) -> Markup {
    let record = &step.entry.record;
    let ending = step.ending.as_ref().map(|ending| &ending.record);
    let subject = record.subject();
    let start: String = subject.chars().take(LINE_CHARACTERS).collect();
    let is_cut = start.len() < subject.len();
    let decision = record.decision.map(|decision| decision.to_string());
    let tone = decision.as_deref().unwrap_or_default();
    html! {
        details.call.(record.hook.name()).(tone) id={ "r" (step.entry.seq) } {
            summary {
                (local_time(record.time, "%H:%M:%S"))
                span.label { (text(record.label())) }
                span.what {
                    span.subject { (text(&start)) @if is_cut { "…" } }
                    @if let Some(reason) = &record.reason { span.reason { (text(reason)) } }
                    @if let Some(error) = ending.filter(|ending| ending.hook == HookKind::ErrorOccurred) {
                        span.note.failure { "failed: " (text(&error.subject())) }
                    }
                    @for record in std::iter::once(record).chain(ending) { (notes(record)) }
                }
                span.verdict {
                    @if let Some(decision) = &decision {
                        span.badge.(decision) {
                            (decision)
                            @if let Some(rule) = &record.rule { " · " (text(rule)) }
                        }
                    }
                }
                span.took { (step.duration_ms().map(duration_text).unwrap_or_default()) }
            }
            .records {
                @if is_cut { h3 { "In full" } pre { (text(&subject)) } }
                @if let Some(bytes) = ending.and_then(Record::result_bytes) {
                    h3 { "Start of the result, " (thousands(bytes)) " bytes in all" }
                    pre { (text(&ending.map(Record::subject).unwrap_or_default())) }
                }
                @for entry in std::iter::once(&step.entry).chain(&step.ending) { (raw(entry)) }
            }
        }
    }
}

fn notes(record: &Record) -> Markup {
    let class = |tone| match tone {
        NoteKind::Change => "change",
        NoteKind::Observed => "observed",
        NoteKind::Failure => "failure",
    };
    html! { @for note in record.notes() { span.note.(class(note.kind)) { (text(&note.text)) } } }
}

fn raw(entry: &Entry) -> Markup {
    html! {
        h3 { "Record " (entry.seq) ", " (entry.record.hook) }
        pre { (text(&serde_json::to_string_pretty(entry).unwrap_or_default())) }
    }
}
