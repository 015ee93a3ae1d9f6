//! A secret's place in a text, and what to do when several overlap.

use std::cmp::Reverse;
use std::ops::Range;

use super::bytes::{char_start, is_continuation};
use crate::marker;

/// One secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Finding<'k> {
    pub(crate) span: Range<usize>,
    kind: Option<&'k str>,
}

impl<'k> Finding<'k> {
    /// A secret that is recognised by its shape.
    pub(crate) fn of_kind(kind: &'k str, span: Range<usize>) -> Self {
        Self { span, kind: Some(kind) }
    }

    /// A secret known only by what surrounds it. All such are of one kind, so that a password has
    /// the same marker in a URL as in an assignment.
    pub(crate) fn by_context(span: Range<usize>) -> Self {
        Self { span, kind: None }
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
    found.sort_by_key(|Finding { span, kind }| (span.start, Reverse(span.end), kind.is_none()));
    let mut markers = marker::shapes(text).peekable();
    found.retain(|Finding { span, .. }| {
        while markers.next_if(|marker| marker.end <= span.start).is_some() {}
        markers.peek().is_none_or(|marker| marker.start >= span.end)
    });
    found.dedup_by(|next, kept| {
        let overlaps = next.span.start < kept.span.end;
        if overlaps {
            kept.span.end = kept.span.end.max(next.span.end);
            kept.kind = kept.kind.or(next.kind);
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
