//! Cuts a text into the pieces that are searched, in a way that its chunks cannot change.
//!
//! Whole lines are searched together. A line longer than [`WINDOW`] is searched in windows that
//! overlap, at offsets counted from the line's start. A line that has not ended is searched again
//! as it grows, and what is decided of it is passed on.

use memchr::{memchr2, memrchr2};

use crate::Masker;
use crate::find::{Finding, LineState, char_start, last_word_start, possible_key_tail};

/// The most that is searched at once, and so the most that a stream holds back.
pub(crate) const WINDOW: usize = 64 * 1024;
/// How far a window of a long line reaches before and after the part that it decides.
const OVERLAP: usize = 16 * 1024;

/// A longer line waits for its end or for a full window, since each piece of it costs a search.
pub(crate) const LONGEST_EARLY_LINE: usize = 16 * 1024;

/// Whether more text is to come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Input {
    Flowing,
    /// More may come, but not soon.
    Paused,
    Ended,
}

/// Progress through one text.
#[derive(Default)]
pub(crate) struct Cursor {
    /// Where the next search starts. In a long or unfinished line that is before `settled`.
    start: usize,
    /// Every secret before this offset has been reported.
    settled: usize,
    state: LineState,
}

impl Cursor {
    /// Goes as far as `text` allows, and returns the new secrets in order.
    pub(crate) fn advance<'m>(
        &mut self,
        masker: &'m Masker,
        text: &[u8],
        input: Input,
    ) -> Vec<Finding<'m>> {
        let mut secrets = Vec::new();
        loop {
            let rest = &text[self.start..];
            let Some((searched, decided)) = next_piece(rest, input == Input::Ended) else {
                self.advance_in_line(masker, rest, input == Input::Paused, &mut secrets);
                return secrets;
            };
            let found = masker.find(&rest[..searched], &mut self.state, None);
            self.settle(found, decided, &mut secrets);
            if decided < searched {
                self.state = LineState::default();
                self.start += char_start(rest, decided - OVERLAP);
            } else {
                self.start += decided;
            }
        }
    }

    /// The length of the text that needs no further look.
    pub(crate) fn settled(&self) -> usize {
        self.settled
    }

    /// Returns how many leading bytes are no longer needed, and counts from there on.
    pub(crate) fn forget(&mut self) -> usize {
        self.settled -= self.start;
        std::mem::take(&mut self.start)
    }

    /// Goes on into `rest`, which is an unfinished line, or lines that may be the end of a key.
    fn advance_in_line<'m>(
        &mut self,
        masker: &'m Masker,
        rest: &[u8],
        is_paused: bool,
        out: &mut Vec<Finding<'m>>,
    ) {
        let passed_on = self.settled - self.start;
        let can_advance = if is_paused {
            rest.len() > passed_on
        } else {
            rest.len() <= LONGEST_EARLY_LINE
                && last_word_start(rest) > passed_on
                && memchr2(b'\n', b'\r', rest).is_none()
        };
        if can_advance {
            let (found, decided) =
                masker.find_in_unfinished(rest, &self.state, passed_on, is_paused);
            self.settle(found, decided, out);
        }
    }

    fn settle<'m>(&mut self, found: Vec<Finding<'m>>, decided: usize, out: &mut Vec<Finding<'m>>) {
        for mut finding in found.into_iter().take_while(|finding| finding.span.start < decided) {
            let (start, end) = (self.start + finding.span.start, self.start + finding.span.end);
            if end > self.settled {
                finding.span = start.max(self.settled)..end;
                self.settled = end;
                out.push(finding);
            }
        }
        self.settled = self.settled.max(self.start + decided);
    }
}

/// How much of `rest` to search now, and how much of it that search decides.
fn next_piece(rest: &[u8], ended: bool) -> Option<(usize, usize)> {
    let overflows = rest.len() > WINDOW;
    let length = match memrchr2(b'\n', b'\r', &rest[..rest.len().min(WINDOW)]) {
        _ if ended && !overflows => rest.len(),
        // Lines that may be the end of a key wait for the line that would say so.
        Some(end) => match possible_key_tail(&rest[..=end]) {
            0 if overflows => end + 1,
            tail => tail,
        },
        None if overflows => {
            return Some((char_start(rest, WINDOW), char_start(rest, WINDOW - OVERLAP)));
        }
        None => 0,
    };
    (length > 0).then_some((length, length))
}
