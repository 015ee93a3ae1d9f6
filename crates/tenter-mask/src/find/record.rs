//! JSON records in one line, in which what marks a value as secret comes after it.

use std::ops::Range;

use memchr::memmem;

use super::Scan;
use super::bytes::{Class, line_before, skip, skip_any, skip_blanks};
use super::encoded::is_certificate;
use super::name::Confidence;
use super::undecided::LOOKAHEAD;
use super::value::{self, Value};

pub(super) const VALUE_FIELD: &str = "\"value\":";
const KIND_FIELD: &str = "\"kind\":";
/// How far before its data a Kubernetes object may state its kind.
const KIND_BEFORE: usize = 2048;
/// How far after its data the kind has been read, past an `immutable` field.
const KIND_AFTER: usize = 48;

impl Scan<'_, '_, '_> {
    /// Masks the value in `{"value": "…", "key": "NAME"}`.
    pub(super) fn value_before_name(&mut self, name: Range<usize>, confidence: Confidence) {
        let text = self.text;
        if confidence == Confidence::Low || text.get(name.end) != Some(&b'"') {
            return;
        }
        let Some(lead) = text[..name.start].strip_suffix(b"\"") else { return };
        let lead = &lead[..Class::BLANK.start_within(lead, lead.len(), 1)];
        if !lead.ends_with(b"\"key\":") && !lead.ends_with(b"\"name\":") {
            return;
        }
        let before = line_before(text, name.end, LOOKAHEAD - 1);
        let Some(field) = memmem::rfind(before, VALUE_FIELD.as_bytes()) else { return };
        let Value { span, quoted } =
            Value::read(before, skip_blanks(before, field + VALUE_FIELD.len()));
        let is_same_record = !before[span.end..].iter().any(|byte| b"{}".contains(byte));
        if quoted && is_same_record && value::is_secret(&before[span.clone()], confidence, true) {
            let offset = name.end - before.len();
            self.secret(offset + span.start..offset + span.end);
        }
    }

    /// Masks the values in `"data": {…}`, if the object's kind is `Secret`.
    pub(super) fn data_object(&mut self, anchor: Range<usize>) {
        let text = self.text;
        let Some(mut at) = skip(text, skip_blanks(text, anchor.end), "{") else { return };
        let mut values = Vec::new();
        loop {
            let name = Value::read(text, skip_blanks(text, at));
            at = name.span.end;
            let Some(colon) = skip(text, at, "\":") else { break };
            let Some(start) = skip(text, skip_blanks(text, colon), "\"") else { break };
            at = Class::BASE64.or(Class::JOINER).end(text, start);
            values.push(start..at);
            let Some(next) = skip(text, at, "\",") else { break };
            at = next;
        }
        let Some(first) = values.first() else { return };
        if at + KIND_AFTER >= text.len() {
            self.undecided.possible_from(first.start);
        }
        let kind_after = || {
            let end = skip_blanks(text, skip(text, at, "\"},")?);
            let fields = ["\"immutable\":true,", "\"immutable\": true, "];
            skip(text, skip_any(text, end, &fields).unwrap_or(end), KIND_FIELD)
        };
        let kind_before = || {
            let before = line_before(text, anchor.start, KIND_BEFORE);
            let field = memmem::rfind(before, KIND_FIELD.as_bytes())?;
            Some(anchor.start - before.len() + field + KIND_FIELD.len())
        };
        let kind = kind_after().or_else(kind_before);
        if kind.is_some_and(|at| text[skip_blanks(text, at)..].starts_with(b"\"Secret\"")) {
            for span in values {
                let value = &text[span.clone()];
                if value.len() >= 8 && Class::BASE64.all(value) && !is_certificate(value) {
                    self.secret(span);
                }
            }
        }
    }
}
