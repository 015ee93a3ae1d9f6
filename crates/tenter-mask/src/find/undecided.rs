//! Which part of an unfinished line may still become a secret.
//!
//! A stream passes on what comes before that part. Most secrets lie within one word, so the last
//! word is always undecided. Finders that read across blanks report their own spans.

use std::ops::Range;

use memchr::{memchr, memmem};

use super::bytes::{Class, is_continuation};
use super::colour::ESCAPE;
use super::record::VALUE_FIELD;

/// No finder reads further than this past a value.
pub(super) const LOOKAHEAD: usize = 256;
/// A secret may turn out to be a type or another setting's name until this much text follows it.
pub(crate) const AFTER_A_SECRET: usize = 40;
/// The longest `user:password` in a URL.
const LONGEST_LOGIN: usize = 1024;

/// Two offsets in a line. Each is `usize::MAX` where there is no such text.
#[derive(Clone, Copy)]
pub(crate) struct Undecided {
    /// From here on, text may become a secret or stop being one.
    pub(crate) possible: usize,
    /// From here to the end, the text is probably the first part of a secret.
    pub(crate) likely: usize,
}

impl Undecided {
    pub(super) const NOTHING: Self = Self { possible: usize::MAX, likely: usize::MAX };

    pub(crate) fn possible_from(&mut self, at: usize) {
        self.possible = self.possible.min(at);
    }

    pub(crate) fn likely_from(&mut self, at: usize) {
        self.possible_from(at);
        self.likely = self.likely.min(at);
    }

    /// Notes a value whose meaning depends on the word after it.
    pub(super) fn value(&mut self, text: &[u8], span: &Range<usize>) {
        let rest = &text[span.end..];
        if rest.len() < LOOKAHEAD {
            let mut gaps = Class::BLANK.runs(rest, 0..rest.len());
            if gaps.nth(1).is_none() {
                self.possible_from(span.start);
            }
        }
    }

    /// Notes a secret that was found.
    pub(crate) fn secret(&mut self, text: &[u8], span: &Range<usize>) {
        let rest = &text[span.end..];
        let visible = || rest.iter().filter(|&&byte| !Class::BLANK.has(byte)).count();
        if rest.is_empty() {
            self.likely_from(span.start);
        } else if rest.len() < LOOKAHEAD && visible() < AFTER_A_SECRET {
            self.possible_from(span.start);
        }
    }

    /// Notes the text after `echo`, which a pipe to `sudo -S` would make a password, and a record's
    /// value, whose name may follow.
    pub(super) fn named_later(&mut self, text: &[u8]) {
        let nearby = text.len().saturating_sub(LOOKAHEAD);
        for lead in ["echo ", VALUE_FIELD] {
            if let Some(at) = memmem::find(&text[nearby..], lead.as_bytes()) {
                self.possible_from(nearby + at + lead.len());
            }
        }
    }

    /// Where a stream stops in `line`. After a pause it keeps back only a secret's first part.
    pub(crate) fn start(self, line: &[u8], is_paused: bool) -> usize {
        let ends_inside_a_secret = match line {
            [.., b'.', b'.'] | [] => false,
            [.., last] => Class::TOKEN.has(*last),
        };
        match is_paused {
            true if ends_inside_a_secret => self.likely.min(line.len()),
            true => line.len(),
            false => self.possible.min(last_word_start(line)),
        }
    }
}

/// The start of the word at the end of `line`, which is empty after a blank.
///
/// Progress dots and scripts that are written without spaces also end a word, except after a
/// colon, where they may be part of a password.
pub(crate) fn last_word_start(line: &[u8]) -> usize {
    let is_gap = |&byte: &u8| byte <= b' ' && byte != ESCAPE;
    let word = line.iter().rposition(is_gap).map_or(0, |gap| gap + 1);
    let mut start = word;
    if let Some(lead) = line[word..].iter().rposition(|&byte| byte >= 0xE0) {
        start += lead + 1;
        start += line[start..].iter().take_while(|&&byte| is_continuation(byte)).count();
    }
    start += memmem::rfind(&line[start..], b"...").map_or(0, |dots| dots + 3);
    let login = word.max(start.saturating_sub(LONGEST_LOGIN));
    memchr(b':', &line[login..start]).map_or(start, |_| super::char_start(line, login))
}
