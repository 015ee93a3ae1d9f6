//! Random-looking words, which are secrets when a keyword (a cue) comes before them.

use std::ops::Range;

use wide::u8x16;

use super::bytes::{
    BLOCK, Class, block_at, contains, ends_with, is_line_end, line_before, skip, skip_any,
    starts_word,
};
use super::name::{self, Cue};
use super::randomness::{irregularity, is_filler, is_number, is_random, is_uuid, is_wordy};
use super::value::follows_a_type;
use super::{Continuation, Finding, LineState, Scan, table, unnamed};
use crate::marker;

const SHORTEST: usize = 16;
/// A word this short counts only if it is very irregular and its cue is direct.
const SHORTEST_IRREGULAR: usize = 12;
/// How far back the words that lead up to a value are read.
const LEAD: usize = 64;
/// How far into its line a value may start and still belong to the line above.
const LONGEST_MARGIN: usize = 40;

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
    /// Visits every long word that may be random.
    pub(super) fn random_words(&mut self, state: &LineState) {
        let text = self.text;
        let mut from = 0;
        while let Some((at, has_digit)) = next_alphanumeric_run(text, from) {
            let start = Class::ANY_BASE64.start_within(text, at, at - from);
            from = Class::ANY_BASE64.end(text, at);
            let word = &text[start..from];
            let is_candidate = match word.len() {
                ..SHORTEST_IRREGULAR => false,
                SHORTEST_IRREGULAR..SHORTEST => {
                    has_digit && !Class::HEX.all(word) && irregularity(word) >= 70
                }
                _ => has_digit || may_be_random(word),
            };
            if is_candidate {
                from = self.long_word(start..from, state).max(from);
            }
        }
    }

    /// Returns the end of what was read.
    fn long_word(&mut self, mut span: Range<usize>, state: &LineState) -> usize {
        let text = self.text;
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
        // Logs are full of hashes and UUIDs, which only a cue can make secrets.
        let is_id = Class::HEX.or(Class::JOINER).all(word) && word.len() != 32;
        if !is_id {
            self.encoded_text(span.clone());
        }
        if is_tagged(word) && !is_filler(word) {
            self.secret(span.clone());
        }
        let start = value_start(text, span.start);
        if start < span.start {
            self.bare_token(start..span.end);
        }
        let cue = cue_for(text, start, state.cue);
        if (is_id || state.is_id) && cue.is_none() {
            return span.end;
        }
        // With no cue the next part of a joined value is visited too, so this must not read far.
        let end = value_end(
            if cue.is_some() { text } else { &text[..text.len().min(span.end + 200)] },
            span.end,
        );
        if let Some(cue) = cue
            && is_cued(text, start..end, word, cue)
            && !marker::is_in(&text[start..end])
        {
            let finding = if cue == Cue::Direct { Finding::by_context } else { Finding::by_hint };
            self.found.push(finding(start..end));
            self.next_argument(end);
            if cue == Cue::Above {
                self.open(start, Continuation::List);
            }
        } else if unnamed::is_assigned_key(text, start..end) {
            self.found.push(Finding::by_hint(start..end));
        } else if start == span.start
            && unnamed::is_prefixed_token(text, span.clone())
            && !is_path(&text[start..end])
        {
            self.found.push(Finding::by_hint(span.clone()));
        }
        if cue.is_some() { end } else { span.end }
    }

    /// The secret that follows an id in a call: `Client("id", "secret")`.
    fn next_argument(&mut self, after: usize) {
        if matches!(self.text[after..], [b'"' | b'\'', b',', ..]) {
            self.secret_after_id(after);
        }
    }
}

/// The next place in eight letters and digits with a digit among them, or in sixteen letters, and
/// whether it is the former. Every random word has one, and little else does.
fn next_alphanumeric_run(text: &[u8], from: usize) -> Option<(usize, bool)> {
    // The blocks overlap, so that each stretch is wholly in one.
    (from..text.len()).step_by(BLOCK - 15).find_map(|start| {
        let (letters, digits) = letters_and_digits(block_at(text, start));
        let eight_letters = eight_in_a_row(letters);
        let with_digit = eight_in_a_row(letters | digits) & !eight_letters;
        let stretches = with_digit | eight_letters & eight_letters >> 8;
        let first = stretches.trailing_zeros();
        (stretches != 0).then(|| (start + first as usize, with_digit >> first & 1 == 1))
    })
}

/// One bit for each byte, the first one lowest.
fn letters_and_digits(block: [u8; BLOCK]) -> (u64, u64) {
    let between = |bytes: u8x16, first: u8, last: u8| {
        let offsets = bytes - u8x16::splat(first);
        u64::from(offsets.min(u8x16::splat(last - first)).simd_eq(offsets).to_bitmask())
    };
    let (mut letters, mut digits) = (0, 0);
    for &sixteen in block.as_chunks().0.iter().rev() {
        let bytes = u8x16::from_array(sixteen);
        letters = letters << 16 | between(bytes | u8x16::splat(0x20), b'a', b'z');
        digits = digits << 16 | between(bytes, b'0', b'9');
    }
    (letters, digits)
}

/// The bits at which eight set bits start.
fn eight_in_a_row(bits: u64) -> u64 {
    [1, 2, 4].into_iter().fold(bits, |bits, shift| bits & bits >> shift)
}

/// The cue for the value at `start`, in its own line or else in the one above.
fn cue_for(text: &[u8], start: usize, above: bool) -> Option<Cue> {
    let start = table::cell_before(text, start).unwrap_or(start);
    let before = line_before(text, start, LEAD);
    // A marker's own words are no cue, but looking for one costs more than reading the words.
    if name::cue(before).is_some() {
        return name::cue(lead(text, start));
    }
    let is_first = before.len() <= LONGEST_MARGIN
        && (name::has_no_name(before) || unnamed::is_unexplained_assignment(before));
    (is_first && ends_in_cue(&text[..start - before.len()]).unwrap_or(above)).then_some(Cue::Above)
}

/// Whether the last line of `text` ends by naming a secret or a provider, if there is a line.
pub(super) fn ends_in_cue(text: &[u8]) -> Option<bool> {
    let end = Class::LINE_END.start_within(text, text.len(), usize::MAX);
    let line = line_before(text, end, LEAD);
    // Random text may contain a short keyword.
    let is_data = || {
        marker::is_in(line_before(text, end, LEAD + marker::LONGEST))
            || Class::ANY_BASE64.runs(line, 0..line.len()).any(|run| is_random(&line[run]))
    };
    let is_cue = || name::cue(line) == Some(Cue::Direct) || ends_with(line, " key is:");
    let is_blob = line.len() >= 60 && Class::BASE64.all(line);
    (end > 0).then(|| !is_blob && is_cue() && !is_data())
}

/// Whether a field's name says that its random-looking value is a secret.
pub(super) fn is_cued_field(name: &[u8], value: &[u8]) -> bool {
    value.len() >= SHORTEST
        && Class::TOKEN.all(value)
        && name::cue(name) == Some(Cue::Direct)
        && is_random(value)
        && !is_path(value)
}

/// Whether a variable's value is random and its name does not say that it is public or an id.
pub(super) fn is_unexplained(name: &[u8], value: &[u8]) -> bool {
    value.len() >= SHORTEST
        && Class::ANY_BASE64.or(Class::BASE64).all(value)
        && is_random(value)
        && !is_uuid(value)
        && !is_path(value)
        && !is_public(value)
        && !name::describes_harmless(name)
}

/// A quick test that most names fail, for a word that has many letters in a row.
fn may_be_random(word: &[u8]) -> bool {
    if !Class::LETTER.all(word) {
        return Class::DIGIT.any(word);
    }
    // In random text half of the letters are capitals, or none. A name has one for each word.
    let capitals = word.iter().filter(|byte| byte.is_ascii_uppercase()).count();
    word.len() >= 20 && (capitals == 0 || capitals * 4 >= word.len()) && !is_wordy(word)
}

fn is_cued(text: &[u8], value: Range<usize>, word: &[u8], cue: Cue) -> bool {
    let before = line_before(text, value.start, LEAD);
    let separator = before.trim_ascii_end().last().copied().unwrap_or(b' ');
    let is_assigned = b"=:\"'`>".contains(&separator);
    let is_apart = is_assigned
        || matches!(before.last(), Some(b' ' | b'\t' | b'(' | b',' | b'{' | b'[' | b'm' | 0x80..));
    let is_digest = matches!(word.len(), 40 | 64) && Class::HEX.all(word);
    let follows_flag = matches!(before, [.., b' ', b'-', b'a'..=b'z', b' ']);
    let is_short_hash = word.len() == SHORTEST && Class::HEX.all(word);
    let is_fingerprint =
        (is_short_hash || is_digest && word.len() == 40) && !Class::SMALL.any(word);
    // The last word of an element or of braces: `<secret>{AES 0f3a…}</secret>`.
    let is_enclosed = matches!(text.get(value.end), Some(b'}' | b'<'));
    let fits = match cue {
        _ if word.len() < SHORTEST && cue != Cue::Direct => false,
        Cue::Distant if is_enclosed && is_apart && !is_short_hash => true,
        Cue::Direct => is_apart || table::cell_before(text, value.start).is_some(),
        Cue::Above => {
            separator != b'}' && (is_assigned || !is_digest) && ends_line(text, value.end)
        }
        Cue::KeyPart => word.len() >= 43 && !Class::HEX.all(word),
        Cue::Distant if is_short_hash => false,
        // What follows `h1:` or a number and a colon is part of something larger.
        Cue::Distant if matches!(before, [.., b'0'..=b'9', b':']) => false,
        Cue::Distant => is_assigned || is_apart && !is_digest && (follows_flag || !is_uuid(word)),
        // Lists and maps have UUIDs for keys: `<li key="…">`, `"key": "…"`.
        Cue::BareKey if is_uuid(word) => before.ends_with(b"=") || contains(before, "key = "),
        Cue::BareKey => is_assigned || is_apart && !is_fingerprint,
    };
    let is_called =
        matches!(text.get(value.end), Some(b'(' | b'<')) && skip(text, value.end, "</").is_none();
    let (start, value) = (value.start, &text[value]);
    fits && !is_called
        && !is_number(word)
        && is_random(word)
        && !is_filler(word)
        && !is_path(value)
        && !is_public(value)
        && !follows_a_type(text, start)
}

/// Whether only quotes and punctuation follow `at` in its line.
fn ends_line(text: &[u8], at: usize) -> bool {
    let closers = text[at..].iter().take(8).take_while(|byte| b" \t\"'`,;)]/>".contains(byte));
    is_line_end(text, at + closers.count())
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

pub(super) fn is_path(value: &[u8]) -> bool {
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
                || ends_in_file_name(value)
                || Class::JOINER.any(value) && has_folder()
                || value[0] == b'/' && has_folder())
}

/// Whether the last part is a word and an extension, as in `/app.toml` or `/app.toml:3:1`.
fn ends_in_file_name(value: &[u8]) -> bool {
    let last = value.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    let (stem, rest) = last.split_at(Class::SMALL.or(Class::JOINER).end(last, 0));
    let [b'.', rest @ ..] = rest else { return false };
    let (extension, place) = rest.split_at(Class::SMALL.end(rest, 0));
    (1..=5).contains(&extension.len())
        && place.iter().all(|byte| matches!(byte, b':' | b'0'..=b'9'))
        && is_wordy(stem)
}

/// A lockfile's hash, a public key, an alphabet, or the counting bytes of a test vector.
pub(super) fn is_public(value: &[u8]) -> bool {
    const STARTS: &[&str] = &[
        "sha1-",
        "sha256-",
        "sha384-",
        "sha512-",
        "MFkwEwYH",
        "MIIBIjANBg",
        "abcdefghijklmnopqrstuvwxyzabc",
        "00010203",
        "01020304",
    ];
    skip_any(value, 0, STARTS).is_some()
}
