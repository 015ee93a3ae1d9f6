//! Tokens that are recognised by their shape.

use std::ops::Range;

use super::bytes::{Class, line_end, starts_word};
use super::randomness::{irregularity, is_filler, is_random, is_wordy};
use super::shape::{self, SHAPES, Shape};
use super::{Continuation, Finding, Scan, private_key};

/// A prefix this short also starts ordinary names.
const SHORT_PREFIX: usize = 4;
/// After an attempt that read further than this, what it read is not tried again.
const LONG_ATTEMPT: usize = 128;
/// A token does not start after this much base64.
const BLOB: usize = 40;

/// The shapes with no anchor are the last in the table.
const FIRST_BARE: usize = {
    let mut first = shape::COUNT;
    while SHAPES[first - 1].anchor().is_none() {
        first -= 1;
    }
    first
};

const BARE_LENGTHS: [usize; shape::COUNT - FIRST_BARE] = {
    let mut lengths = [0; _];
    let mut index = 0;
    while index < lengths.len() {
        lengths[index] = SHAPES[FIRST_BARE + index].shortest();
        index += 1;
    }
    lengths
};

impl Scan<'_, '_, '_> {
    /// Tries the shape whose anchor is at `at`. Returns where the next attempt may start.
    pub(super) fn token(&mut self, shape: &Shape, at: usize) -> usize {
        let text = self.text;
        let start = shape.start(text, at);
        let is_glued = Class::ALNUM.is_at(text, start) && !starts_word(text, start);
        if is_glued && !may_be_glued(shape, text, start) {
            return at;
        }
        let is_token = |span: &Range<usize>| {
            is_real_token(shape, text, start, span) && (!is_glued || is_random(&text[span.clone()]))
        };
        let reached = match shape.read(text, start) {
            Ok(span) if is_token(&span) => {
                return self.accept(shape, span);
            }
            Ok(span) => span.end,
            Err(reached) => reached,
        };
        if reached == text.len() {
            let is_distinctive = shape.anchor().is_some_and(|anchor| anchor.len() >= SHORT_PREFIX);
            if is_distinctive {
                self.undecided.likely_from(start);
            }
        }
        if reached > at + LONG_ATTEMPT { reached } else { at }
    }

    /// Tries the shapes with no anchor on a long word.
    pub(super) fn bare_token(&mut self, word: Range<usize>) {
        let at = word.start;
        // One with no dot or colon in it is the whole word.
        let goes_on = matches!(self.text.get(word.end), Some(b'.' | b':'));
        for (shape, length) in SHAPES[FIRST_BARE..].iter().zip(BARE_LENGTHS) {
            if !goes_on && length != word.len() {
                continue;
            }
            if let Ok(span) = shape.read(self.text, at)
                && is_real_token(shape, self.text, at, &span)
            {
                self.accept(shape, span);
            }
        }
    }

    fn accept(&mut self, shape: &Shape, span: Range<usize>) -> usize {
        let end = span.end;
        self.found.push(Finding::of_kind(shape.kind(), span));
        if shape.kind() == private_key::KIND {
            self.open(end, Continuation::PrivateKey(private_key::Body::UNDER_WAY));
        } else {
            self.secret_after_id(end);
        }
        if shape.kind() == "aws-access-key" {
            self.aws_secret_in_row(end);
        }
        end
    }

    /// The secret of an AWS key, further on in the row that holds its id.
    fn aws_secret_in_row(&mut self, after: usize) {
        let text = self.text;
        for run in Class::ANY_BASE64.runs(text, after..line_end(text, after, 200)) {
            let word = &text[run.clone()];
            let is_whole = !Class::ANY_BASE64.is_at(text, run.end);
            if word.len() == 40
                && is_whole
                && Class::BASE64.all(word)
                && irregularity(word) >= 50
                && !Class::HEX.all(word)
            {
                self.secret(run);
            }
        }
    }

    /// The secret that follows a key's id, as in the CSV file that AWS hands out.
    pub(super) fn secret_after_id(&mut self, after: usize) {
        let gap = self.text[after..].iter().take(4).take_while(|byte| b",:; \t\"'".contains(byte));
        let start = after + gap.count();
        let end = Class::ANY_BASE64.end_within(self.text, start, BLOB * 2);
        let word = &self.text[start..end];
        let is_mixed = Class::CAPITAL.any(word) && Class::SMALL.any(word);
        // Hex of another length is more likely a commit or a checksum.
        let fits = is_mixed && (20..BLOB * 2).contains(&word.len())
            || word.len() == 32 && Class::HEX.all(word);
        if start > after && fits && is_random(word) {
            self.secret(start..end);
        }
    }
}

/// Tells a token from a placeholder, a name or a piece of a blob that has the same shape.
fn is_real_token(shape: &Shape, text: &[u8], start: usize, span: &Range<usize>) -> bool {
    let anchor = shape.anchor().unwrap_or_default();
    let token = &text[span.clone()];
    let body = token.strip_prefix(anchor.as_bytes()).unwrap_or(token);
    if is_filler(body) || is_inside_blob(text, start) {
        return false;
    }
    let named = Class::JOINER.any(body) || body.contains(&b'.');
    if anchor.len() <= SHORT_PREFIX && named {
        let is_in_groups =
            !Class::SMALL.any(body) && Class::CAPITAL.any(body) && Class::DIGIT.any(body);
        return is_random(body) || is_in_groups && !is_wordy(body);
    }
    let is_distinctive = anchor.len() > SHORT_PREFIX || anchor.len() == SHORT_PREFIX && !named;
    !is_wordy(body) || is_distinctive && Class::DIGIT.any(body)
}

/// Whether a token may start at `start`, inside a word: `yes` and then `sk-ant-…`.
fn may_be_glued(shape: &Shape, text: &[u8], start: usize) -> bool {
    let anchor = shape.anchor().unwrap_or_default().as_bytes();
    // `key-` ends `hotkey-`, and `sk-` ends `task-`.
    let is_distinctive = anchor.len() > SHORT_PREFIX
        || anchor.len() == SHORT_PREFIX && !(anchor[3] == b'-' && is_wordy(anchor))
        || matches!(anchor, b"eyJ" | b"hf_");
    is_distinctive && text[start..].starts_with(anchor) && {
        let word = &text[Class::ANY_BASE64.start_within(text, start, BLOB)..start];
        word.len() < BLOB && (word.len() <= 3 || Class::DIGIT.all(word) || is_wordy(word))
    }
}

fn is_inside_blob(text: &[u8], start: usize) -> bool {
    start >= BLOB && matches!(text[start - 1], b'+' | b'/') && {
        let before = &text[start - BLOB..start];
        Class::ANY_BASE64.all(before) && !Class::JOINER.any(before) && !is_wordy(before)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::find::{LineState, built_in, sort_and_merge};

    #[test]
    fn every_shape_is_masked_whole_with_no_word_to_help() {
        let mut random = blake3::Hasher::new().finalize_xof();
        let mut pick = |allowed: &[u8]| {
            let mut byte = [0];
            random.fill(&mut byte);
            allowed[usize::from(byte[0]) % allowed.len()]
        };
        let mut missed = Vec::new();
        for shape in &SHAPES {
            let (example, masked_from) = shape.example(&mut pick);
            let text = format!("see {example} now");
            let mut found = Vec::new();
            built_in(text.as_bytes(), &mut LineState::default(), &mut found);
            let whole = |finding: &Finding<'_>| {
                finding.span == (4 + masked_from..4 + example.len())
                    && finding.kind() == shape.kind()
            };
            if !sort_and_merge(text.as_bytes(), found).iter().any(whole) {
                missed.push(example);
            }
        }
        assert!(missed.is_empty(), "{missed:#?}");
    }
}
