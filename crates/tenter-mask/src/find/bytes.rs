//! Classes of bytes, and the small steps over them that the finders share.

use std::ops::Range;

/// A set of bytes, as one bit in a shared table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Class(u16);

macro_rules! classes {
    ($($name:ident = $bit:literal, $members:pat,)*) => {
        impl Class {
            $(pub(super) const $name: Self = Self(1 << $bit);)*
        }
        static MEMBERSHIP: [u16; 256] = {
            let mut table = [0; 256];
            let mut byte = 0;
            while byte < 256 {
                $(if matches!(byte as u8, $members) {
                    table[byte] |= 1 << $bit;
                })*
                byte += 1;
            }
            table
        };
    };
}

macro_rules! alnum {
    () => {
        b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z'
    };
}

classes! {
    DIGIT = 0, b'0'..=b'9',
    SMALL = 1, b'a'..=b'z',
    CAPITAL = 2, b'A'..=b'Z',
    HEX = 3, b'0'..=b'9' | b'a'..=b'f' | b'A'..=b'F',
    BLANK = 4, b' ' | b'\t',
    LINE_END = 5, b'\n' | b'\r',
    JOINER = 6, b'_' | b'-',
    BASE64 = 7, alnum!() | b'+' | b'/' | b'=',
    NAME = 8, alnum!() | b'_' | b'-' | b'.',
    TOKEN = 9, alnum!() | b'_' | b'-' | b'+' | b'/' | b'=' | b'.' | b'~' | b'%',
    ANY_BASE64 = 10, alnum!() | b'_' | b'-' | b'+' | b'/',
    CRYPT = 11, alnum!() | b'.' | b'/',
    HASH = 12, alnum!() | b'.' | b'/' | b'+' | b'=' | b'$' | b',' | b'-' | b'_' | b':' | b'*' | b'@',
    AZURE = 13, alnum!() | b'_' | b'-' | b'.' | b'~',
    ESCAPED = 14, alnum!() | b'%',
    QUOTE = 15, b'"' | b'\'' | b'`',
}

impl Class {
    pub(super) const LETTER: Self = Self::SMALL.or(Self::CAPITAL);
    pub(super) const ALNUM: Self = Self::LETTER.or(Self::DIGIT);
    pub(super) const WORD: Self = Self::ALNUM.or(Self::JOINER);

    pub(super) const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(super) fn has(self, byte: u8) -> bool {
        MEMBERSHIP[usize::from(byte)] & self.0 != 0
    }

    pub(super) fn is_at(self, text: &[u8], at: usize) -> bool {
        text.get(at).is_some_and(|&byte| self.has(byte))
    }

    pub(super) fn is_before(self, text: &[u8], at: usize) -> bool {
        at > 0 && self.has(text[at - 1])
    }

    pub(super) fn any(self, text: &[u8]) -> bool {
        text.iter().any(|&byte| self.has(byte))
    }

    pub(super) fn all(self, text: &[u8]) -> bool {
        text.iter().all(|&byte| self.has(byte))
    }

    /// The end of the run of this class that starts at `at`.
    pub(super) fn end(self, text: &[u8], at: usize) -> usize {
        // Such runs tend to be long, and eight bytes at a time need only one branch.
        let is_inside =
            |eight: &&[u8; 8]| eight.iter().fold(true, |all, &byte| all & self.has(byte));
        let eights = text[at..].as_chunks().0.iter().take_while(is_inside).count();
        self.end_within(text, at + 8 * eights, usize::MAX)
    }

    /// The same, going at most `limit` bytes.
    pub(super) fn end_within(self, text: &[u8], at: usize, limit: usize) -> usize {
        let rest = &text[at..text.len().min(at.saturating_add(limit))];
        at + rest.iter().position(|&byte| !self.has(byte)).unwrap_or(rest.len())
    }

    /// The start of the run of this class that ends at `at`, going at most `limit` bytes.
    pub(super) fn start_within(self, text: &[u8], at: usize, limit: usize) -> usize {
        let floor = at.saturating_sub(limit);
        floor + text[floor..at].iter().rposition(|&byte| !self.has(byte)).map_or(0, |last| last + 1)
    }

    /// Each run of this class in `text[within]`.
    pub(super) fn runs(
        self,
        text: &[u8],
        within: Range<usize>,
    ) -> impl Iterator<Item = Range<usize>> {
        let (text, mut end) = (&text[..within.end], within.start);
        std::iter::from_fn(move || {
            let start = (end..text.len()).find(|&at| self.has(text[at]))?;
            end = self.end(text, start);
            Some(start..end)
        })
    }
}

/// How many bytes a pass over the text judges at once, each as one bit.
pub(crate) const BLOCK: usize = u64::BITS as usize;

/// The bytes from `at` on, with zeros past the end of `text`.
pub(crate) fn block_at<const N: usize>(text: &[u8], at: usize) -> [u8; N] {
    let rest = &text[at..];
    rest.first_chunk().copied().unwrap_or_else(|| {
        let mut block = [0; N];
        block[..rest.len()].copy_from_slice(rest);
        block
    })
}

/// The lines of `text` that are not empty, without their ends.
pub(crate) fn lines(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    memchr::memchr2_iter(b'\n', b'\r', text)
        .chain([text.len()])
        .map(move |end| std::mem::replace(&mut start, end + 1)..end)
        .filter(|line| !line.is_empty())
}

/// The end of the line that holds `at`, going at most `limit` bytes.
pub(super) fn line_end(text: &[u8], at: usize, limit: usize) -> usize {
    let end = text.len().min(at.saturating_add(limit));
    memchr::memchr2(b'\n', b'\r', &text[at..end]).map_or(end, |length| at + length)
}

/// What precedes `at` in its line, up to `limit` bytes of it.
pub(super) fn line_before(text: &[u8], at: usize, limit: usize) -> &[u8] {
    let before = &text[at.saturating_sub(limit)..at];
    &before[memchr::memrchr2(b'\n', b'\r', before).map_or(0, |end| end + 1)..]
}

pub(super) fn is_line_end(text: &[u8], at: usize) -> bool {
    at >= text.len() || Class::LINE_END.has(text[at])
}

pub(super) fn skip_blanks(text: &[u8], at: usize) -> usize {
    Class::BLANK.end_within(text, at, 80)
}

/// The offset after `expected`, if that is at `at` in either letter case.
pub(super) fn skip(text: &[u8], at: usize, expected: &str) -> Option<usize> {
    let end = at + expected.len();
    text.get(at..end)?.eq_ignore_ascii_case(expected.as_bytes()).then_some(end)
}

/// The offset after the first of `choices` that is at `at`.
pub(super) fn skip_any(text: &[u8], at: usize, choices: &[&str]) -> Option<usize> {
    choices.iter().find_map(|choice| skip(text, at, choice))
}

/// The offset after the quote at `at` and the backslashes that escape it, or else `at`.
pub(super) fn skip_quote(text: &[u8], at: usize) -> usize {
    let quote = at + text[at..].iter().take(7).take_while(|&&byte| byte == b'\\').count();
    if Class::QUOTE.is_at(text, quote) { quote + 1 } else { at }
}

pub(super) fn ends_with(text: &[u8], tail: &str) -> bool {
    text.len().checked_sub(tail.len()).is_some_and(|at| skip(text, at, tail).is_some())
}

pub(super) fn contains(text: &[u8], part: &str) -> bool {
    text.windows(part.len()).any(|window| window.eq_ignore_ascii_case(part.as_bytes()))
}

/// Whether `word`, in either letter case, is one of the words of `list`.
pub(super) fn is_listed(list: &str, word: &[u8]) -> bool {
    list.split(' ').any(|entry| word.eq_ignore_ascii_case(entry.as_bytes()))
}

/// Whether a word may start at `at`: no letter or digit precedes it, except as the end of an
/// escape such as `\n`, `%3D`, `\u003d` or a colour code.
pub(super) fn starts_word(text: &[u8], at: usize) -> bool {
    match &text[..at] {
        [.., last] if !last.is_ascii_alphanumeric() => true,
        [] | [.., b'\\', b'n' | b'r' | b't'] | [.., b'\\', b'u', b'0', b'0', _, _] => true,
        [.., b'%', b'0' | b'2' | b'3', low] => low.is_ascii_hexdigit(),
        [code @ .., b'm' | b'K'] => {
            code.iter().rev().take(24).find(|byte| !matches!(byte, b'0'..=b'9' | b';'))
                == Some(&b'[')
        }
        _ => false,
    }
}

/// The start of the UTF-8 character that holds the byte at `at`.
pub(crate) fn char_start(text: &[u8], at: usize) -> usize {
    let start = (at.saturating_sub(3)..=at).rev().find(|&start| !is_continuation(text[start]));
    start.filter(|&start| !text[start].is_ascii()).unwrap_or(at)
}

pub(super) fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

/// The next word of a table at or after `at`, for tables that are read while compiling.
pub(super) const fn next_word(table: &[u8], mut at: usize) -> Option<(usize, usize)> {
    while at < table.len() && table[at] <= b' ' {
        at += 1;
    }
    let start = at;
    while at < table.len() && table[at] > b' ' {
        at += 1;
    }
    if at > start { Some((start, at)) } else { None }
}
