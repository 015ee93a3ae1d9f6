//! Tables that are drawn with bars, as command lines print them.

use std::ops::Range;

use super::bytes::{Class, line_before, skip_any};
use super::{Continuation, Scan};

const BARS: &[&str] = &["│", "┃", "║", "|"];
/// The widest padding of a cell.
const PADDING: usize = 160;

impl Scan<'_, '_, '_> {
    /// Expects more of each secret that reaches its cell's edge, from the `first` finding on.
    pub(super) fn expect_wrapped_cells(&mut self, first: usize) {
        let text = self.text;
        for index in first..self.found.len() {
            let span = self.found[index].span.clone();
            if fills_cell(text, &span) {
                self.open(span.end, Continuation::Cell);
            }
        }
    }

    /// Masks the rest of a wrapped value: a word in a row whose other cells are empty.
    pub(super) fn wrapped_cell(&mut self, line: Range<usize>) {
        let text = &self.text[..line.end];
        let (mut at, mut bars) = (Class::BLANK.end(text, line.start), 0);
        while let Some(next) = cell_after(text, at) {
            (at, bars) = (next, bars + 1);
        }
        let length = text[at..].iter().take_while(|byte| byte.is_ascii_graphic()).count();
        let word = at..at + length;
        if bars >= 2 && length > 0 {
            self.undecided.possible_from(if line.end == self.text.len() { at } else { usize::MAX });
            if cell_after(text, Class::BLANK.end(text, word.end)).is_some() {
                if fills_cell(text, &word) {
                    self.open(word.end, Continuation::Cell);
                }
                self.secret(word);
            }
        }
    }
}

/// The start of the text in the next cell, if a bar is at `at`.
pub(super) fn cell_after(text: &[u8], at: usize) -> Option<usize> {
    skip_any(text, at, BARS).map(|end| Class::BLANK.end_within(text, end, PADDING))
}

/// Whether only padding is left of the cell at `at`.
pub(super) fn ends_cell(text: &[u8], at: usize) -> bool {
    cell_after(text, Class::BLANK.end_within(text, at, PADDING)).is_some()
}

/// The end of the text in the cell before, if a cell's text starts at `at`.
pub(super) fn cell_before(text: &[u8], at: usize) -> Option<usize> {
    let bar_end = Class::BLANK.start_within(text, at, PADDING);
    let bar = BARS.iter().find(|bar| text[..bar_end].ends_with(bar.as_bytes()))?;
    Some(Class::BLANK.start_within(text, bar_end - bar.len(), PADDING))
}

/// Whether `name` is in a table's row. In code, a bar after a name is an operator.
pub(super) fn is_in_row(text: &[u8], name: &Range<usize>) -> bool {
    cell_after(line_before(text, name.start, PADDING).trim_ascii_start(), 0).is_some()
}

fn fills_cell(text: &[u8], span: &Range<usize>) -> bool {
    text.get(span.end) == Some(&b' ') && cell_after(text, span.end + 1).is_some()
}
