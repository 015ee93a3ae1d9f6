//! A secret's place in a text, and what to do when several overlap.

use std::cmp::Reverse;
use std::ops::Range;

use super::bytes::{char_start, is_continuation};
use super::distinctive::{is_chosen_password, looks_generated, may_be_an_id};
use super::randomness::is_wordy;
use crate::marker;

/// One secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Finding<'k> {
    pub(crate) span: Range<usize>,
    kind: Option<&'k str>,
    /// Nothing names it as a secret: there is only a hint nearby.
    is_guess: bool,
}

impl<'k> Finding<'k> {
    /// A secret that is recognised by its shape.
    pub(crate) fn of_kind(kind: &'k str, span: Range<usize>) -> Self {
        Self { span, kind: Some(kind), is_guess: false }
    }

    /// A secret known only by what surrounds it. All such are of one kind, so that a password has
    /// the same marker in a URL as in an assignment.
    pub(crate) fn by_context(span: Range<usize>) -> Self {
        Self { span, kind: None, is_guess: false }
    }

    /// A random value that is probably a secret, though nothing names it as one.
    pub(super) fn by_hint(span: Range<usize>) -> Self {
        Self { span, kind: None, is_guess: true }
    }

    pub(super) fn is_guess(&self) -> bool {
        self.is_guess
    }

    /// Whether the value is safe to mask wherever else it appears.
    pub(crate) fn is_worth_learning(&self, text: &[u8]) -> bool {
        let value = &text[self.span.clone()];
        match self.is_guess {
            true => looks_generated(value) && !may_be_an_id(value),
            false if self.kind.is_some() && value.len() >= 16 && !is_wordy(value) => true,
            false => looks_generated(value) || is_chosen_password(value),
        }
    }

    pub(crate) fn kind(&self) -> &'k str {
        self.kind.unwrap_or("secret")
    }
}

/// Sorts findings, joins those that overlap, and drops those that reach into a marker.
pub(crate) fn sort_and_merge<'k>(text: &[u8], mut found: Vec<Finding<'k>>) -> Vec<Finding<'k>> {
    found.retain(|finding| !finding.span.is_empty());
    if found.is_empty() {
        return found;
    }
    found.iter_mut().for_each(|finding| widen_to_characters(text, &mut finding.span));
    found.sort_by_key(|Finding { span, kind, .. }| (span.start, Reverse(span.end), kind.is_none()));
    let mut markers = marker::shapes(text).peekable();
    found.retain(|Finding { span, .. }| {
        while markers.next_if(|marker| marker.end <= span.start).is_some() {}
        markers.peek().is_none_or(|marker| marker.start >= span.end)
    });
    found.dedup_by(|next, kept| {
        let overlaps = next.span.start < kept.span.end;
        // A guess that is only a short word and then a token gives way to the token.
        let is_word_and_token = kept.is_guess
            && next.kind.is_some()
            && next.span.start <= kept.span.start + 12
            && next.span.end >= kept.span.end;
        if overlaps && is_word_and_token {
            *kept = next.clone();
        } else if overlaps {
            kept.span.end = kept.span.end.max(next.span.end);
            kept.kind = kept.kind.or(next.kind);
            kept.is_guess &= next.is_guess;
        }
        overlaps
    });
    found
}

fn widen_to_characters(text: &[u8], span: &mut Range<usize>) {
    // Stray bytes that are not UTF-8 may look like the rest of a character, and must stay.
    if !text[span.end - 1].is_ascii() {
        span.end +=
            text[span.end..].iter().take(3).take_while(|&&byte| is_continuation(byte)).count();
    }
    span.start = char_start(text, span.start);
}
