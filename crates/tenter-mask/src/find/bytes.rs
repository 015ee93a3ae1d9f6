//! Small steps over bytes that the finders share.

use std::ops::Range;

/// The lines of `text` that are not empty, without their ends.
pub(crate) fn lines(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    memchr::memchr2_iter(b'\n', b'\r', text)
        .chain([text.len()])
        .map(move |end| std::mem::replace(&mut start, end + 1)..end)
        .filter(|line| !line.is_empty())
}

/// The start of the UTF-8 character that holds the byte at `at`.
pub(crate) fn char_start(text: &[u8], at: usize) -> usize {
    let starts = (at.saturating_sub(3)..=at).rev().find(|&start| !is_continuation(text[start]));
    starts.filter(|&start| !text[start].is_ascii()).unwrap_or(at)
}

pub(super) fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}
