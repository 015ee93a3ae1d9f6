//! Random-looking words, which are secrets when what leads up to them says so.

use std::ops::Range;

use super::Scan;
use super::bytes::{Class, contains, line_before, skip, skip_any, starts_word};
use super::name::{self, Cue};
use super::texture::{is_filler, is_number, is_random, is_uuid, is_wordy};
use crate::marker;

const SHORTEST: usize = 16;
/// A random word has this many letters and digits in a row somewhere.
const STRETCH: usize = 8;
/// How far back the words that lead up to a value are read.
const LEAD: usize = 64;

/// What tokens have between a provider's prefix and their random part.
const TOKEN_TAGS: &[&str] = &[
    "live", "test", "prod", "sandbox", "sk", "pat", "api", "apikey", "key", "secret", "token",
    "tok",
];
const FILE_ENDINGS: &[&str] = &[
    ".js", ".css", ".png", ".jpg", ".svg", ".htm", ".txt", ".log", ".pem", ".rs", ".py", ".ts",
    ".md", ".so", ".tmp", ".tar", ".zip", ".com", ".rlib", ".rmeta",
];

impl Scan<'_, '_, '_> {
    /// Visits every long word, reading little of the text between them.
    pub(super) fn random_words(&mut self) {
        let text = self.text;
        let mut from = 0;
        while let Some(probe) = text.get(from..from + SHORTEST) {
            if let Some(gap) = probe.iter().rposition(|&byte| !Class::ANY_BASE64.has(byte)) {
                from += gap + 1;
                continue;
            }
            let end = Class::ANY_BASE64.end(text, from + SHORTEST);
            from = self.long_word(from..end).max(end);
        }
    }

    /// Returns the end of what was read.
    fn long_word(&mut self, mut span: Range<usize>) -> usize {
        let text = self.text;
        if !may_be_random(&text[span.clone()]) {
            return span.end;
        }
        // The word may have begun inside an escape such as `\n`.
        if Class::ALNUM.is_at(text, span.start)
            && matches!(text[..span.start], [.., b'\\' | b'%' | b'[' | b';'])
        {
            span.start = (span.start + 1..span.start + 6)
                .find(|&at| Class::ALNUM.is_before(text, at) && starts_word(text, at))
                .unwrap_or(span.start);
        }
        let word = &text[span.clone()];
        self.bare_token(span.clone());
        if is_tagged(word) && !is_filler(word) {
            self.secret(span.clone());
        }
        let start = value_start(text, span.start);
        let Some(cue) = name::cue(lead(text, start)) else { return span.end };
        let end = value_end(text, span.end);
        if is_cued(text, start..end, word, cue) {
            self.secret(start..end);
        }
        end
    }
}

/// Whether a field's name says that its random-looking value is a secret.
pub(super) fn is_cued_field(name: &[u8], value: &[u8]) -> bool {
    value.len() >= SHORTEST
        && Class::TOKEN.all(value)
        && name::cue(name) == Some(Cue::Direct)
        && is_random(value)
        && !is_path(value)
}

/// A quick test that most names fail.
fn may_be_random(word: &[u8]) -> bool {
    let mut from = 0;
    while let Some(offset) = word[from..].iter().position(u8::is_ascii_digit) {
        let start = Class::ALNUM.start_within(word, from + offset, STRETCH);
        from = Class::ALNUM.end_within(word, from + offset, STRETCH);
        if from - start >= STRETCH {
            return true;
        }
    }
    word.len() >= 20 && Class::LETTER.all(word) && !is_wordy(word)
}

fn is_cued(text: &[u8], value: Range<usize>, word: &[u8], cue: Cue) -> bool {
    let before = line_before(text, value.start, LEAD);
    let link = before.trim_ascii_end().last().copied().unwrap_or(b' ');
    let is_assigned = b"=:\"'`>".contains(&link);
    let is_apart = is_assigned
        || matches!(before.last(), Some(b' ' | b'\t' | b'(' | b',' | b'{' | b'[' | b'm' | 0x80..));
    let is_digest = matches!(word.len(), 40 | 64) && Class::HEX.all(word);
    let fits = match cue {
        Cue::Direct => is_apart,
        // What follows `h1:` or a number and a colon is part of something larger.
        Cue::Distant if matches!(before, [.., b'0'..=b'9', b':']) => false,
        Cue::Distant => is_assigned || is_apart && !is_digest && !is_uuid(word),
        // Lists and maps have UUIDs for keys: `<li key="…">`, `"key": "…"`.
        Cue::BareKey if is_uuid(word) => before.ends_with(b"=") || contains(before, "key = "),
        Cue::BareKey => is_apart,
    };
    let is_called =
        matches!(text.get(value.end), Some(b'(' | b'<')) && skip(text, value.end, "</").is_none();
    let value = &text[value];
    fits && !is_called
        && !is_number(word)
        && is_random(word)
        && !is_filler(word)
        && !is_path(value)
        && !is_public(value)
}

/// A token of a provider that is not listed: `acme_live_` and a random part.
fn is_tagged(word: &[u8]) -> bool {
    let mut rest = word;
    let mut tagged = false;
    for position in 0..4 {
        let length = Class::SMALL.end_within(rest, 0, 16);
        if length == 0 || !Class::JOINER.is_at(rest, length) {
            break;
        }
        let tag = &rest[..length];
        // Alone, `test_` or `key_` starts many a name.
        tagged |= position > 0 && TOKEN_TAGS.iter().any(|known| known.as_bytes() == tag);
        rest = &rest[length + 1..];
    }
    tagged && rest.len() >= 24 && Class::ALNUM.all(&rest[..20]) && is_random(rest) && !is_path(rest)
}

/// The text before a value, back to the last marker, whose own words are no cue.
fn lead(text: &[u8], start: usize) -> &[u8] {
    let lead = line_before(text, start, LEAD + marker::LONGEST);
    let after_marker =
        marker::shapes(lead).last().map_or(0, |marker| Class::NAME.end(lead, marker.end));
    &lead[after_marker.max(lead.len().saturating_sub(LEAD))..]
}

/// Takes in the short parts that a dot or the like joins to the front of a word.
fn value_start(text: &[u8], mut start: usize) -> usize {
    for _ in 0..3 {
        let [.., last, b'.' | b'~' | b'|' | b'%'] = text[..start] else { break };
        if !Class::ANY_BASE64.has(last) {
            break;
        }
        start = Class::ANY_BASE64.start_within(text, start - 1, LEAD);
    }
    start
}

/// Takes in the padding, and further parts that are joined to a word.
fn value_end(text: &[u8], mut end: usize) -> usize {
    loop {
        end += text[end..].iter().take(2).take_while(|&&byte| byte == b'=').count();
        match text[end..] {
            [b'.' | b'~' | b':' | b'|' | b'%' | b'!' | b'$' | b'*', next, ..]
                if Class::ANY_BASE64.has(next) =>
            {
                end = Class::ANY_BASE64.end(text, end + 1);
            }
            _ => return end,
        }
    }
}

fn is_path(value: &[u8]) -> bool {
    let ending = value.iter().rposition(|&byte| byte == b'.').filter(|dot| value.len() - dot <= 6);
    let is_base64 =
        || Class::CAPITAL.any(value) && Class::SMALL.any(value) && !value.starts_with(b"//");
    let has_folder = || {
        value
            .split(|&byte| byte == b'/')
            .any(|part| part.len() >= 3 && Class::SMALL.all(part) && is_wordy(part))
    };
    ending.is_some_and(|dot| skip_any(value, dot, FILE_ENDINGS).is_some())
        || value.contains(&b'/')
            && (!is_base64()
                || Class::JOINER.any(value) && has_folder()
                || value[0] == b'/' && has_folder())
}

/// A lockfile's hash, or an elliptic-curve or RSA public key.
fn is_public(value: &[u8]) -> bool {
    skip_any(value, 0, &["sha1-", "sha256-", "sha384-", "sha512-", "MFkwEwYH", "MIIBIjANBg"])
        .is_some()
}
