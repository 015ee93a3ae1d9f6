//! Text without its terminal colour codes, which may stand even inside a name or a token.

use std::ops::Range;

use crate::marker;

pub(super) const ESCAPE: u8 = 0x1B;

/// A text with its codes taken out, and the way back to offsets in the original.
pub(super) struct Uncoloured {
    pub(super) text: Vec<u8>,
    /// For each code: its offset in `text`, and the length of all codes up to its end.
    removed: Vec<(usize, usize)>,
}

impl Uncoloured {
    /// `None` if `coloured` has no codes.
    pub(super) fn of(coloured: &[u8]) -> Option<Self> {
        let (mut text, mut removed, mut copied) = (Vec::new(), Vec::new(), 0);
        for start in memchr::memchr_iter(ESCAPE, coloured) {
            if let Some(length) = code_length(&coloured[start..]) {
                text.extend_from_slice(&coloured[copied..start]);
                copied = start + length;
                removed.push((text.len(), copied - text.len()));
            }
        }
        (copied > 0).then(|| {
            text.extend_from_slice(&coloured[copied..]);
            Self { text, removed }
        })
    }

    /// Where `span` is in the original. Codes at its edges stay outside it.
    pub(super) fn original(&self, span: &Range<usize>) -> Range<usize> {
        self.original_offset(span.start)..self.original_offset(span.end - 1) + 1
    }

    pub(super) fn original_offset(&self, at: usize) -> usize {
        let codes = self.removed.partition_point(|&(place, _)| place <= at);
        at.saturating_add(self.removed[..codes].last().map_or(0, |&(_, length)| length))
    }
}

fn code_length(code: &[u8]) -> Option<usize> {
    match code {
        [_, b'[', rest @ ..] => {
            let parameters = rest.iter().take_while(|byte| matches!(byte, b'0'..=b'?')).count();
            // A marker after a cut-off code keeps its first letter, or its words would be cues.
            let is_marker = rest[parameters..].starts_with(marker::PREFIX.as_bytes());
            let last = rest.get(parameters).filter(|last| last.is_ascii_alphabetic() && !is_marker);
            last.map(|_| parameters + 3)
        }
        [_, b'(', b'B', ..] => Some(3),
        _ => None,
    }
}
