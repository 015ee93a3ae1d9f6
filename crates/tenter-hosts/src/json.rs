//! Reads a host's JSON in bounded time and memory.

use std::borrow::Cow;

use serde_json::Value;

use crate::adapter::Payload;

/// The largest payload. After a write of 10 MB a host may send the file three times over.
pub const MAX_PAYLOAD_BYTES: usize = 48 * 1024 * 1024;

/// The most keys and values in a payload. Each takes a hundred times its text in memory.
pub const MAX_PAYLOAD_PARTS: usize = 500_000;

/// Why a payload cannot be judged. It never quotes the payload, which may hold a secret.
#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    /// There is none.
    #[error("the payload is empty")]
    Empty,
    /// It is past [`MAX_PAYLOAD_BYTES`].
    #[error("the payload is larger than the limit of {} MiB", MAX_PAYLOAD_BYTES >> 20)]
    TooLarge,
    /// It is past [`MAX_PAYLOAD_PARTS`].
    #[error("the payload holds more than the limit of {MAX_PAYLOAD_PARTS} keys and values")]
    TooManyParts,
    /// It is cut off, malformed or nested more than 128 deep.
    #[error("the payload cannot be read as JSON: {0}")]
    Syntax(#[from] serde_json::Error),
    /// It is JSON of another shape.
    #[error("the payload is not that of this event: {0}")]
    Shape(String),
}

pub(crate) fn payload(bytes: &[u8]) -> Result<Payload, Unreadable> {
    if bytes.len() > MAX_PAYLOAD_BYTES {
        return Err(Unreadable::TooLarge);
    }
    let text = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed);
    // PowerShell puts a byte order mark before what it pipes.
    match text.trim_start_matches('\u{feff}').trim() {
        "" => Err(Unreadable::Empty),
        text => match parse(text)? {
            Value::Object(payload) => Ok(payload),
            _ => Err(Unreadable::Shape("it is no JSON object".to_owned())),
        },
    }
}

pub(crate) fn parse(text: &str) -> Result<Value, Unreadable> {
    if text.len() > MAX_PAYLOAD_PARTS && count_parts(text) > MAX_PAYLOAD_PARTS {
        return Err(Unreadable::TooManyParts);
    }
    serde_json::from_str(text).or_else(|error| match without_lone_surrogates(text) {
        Some(mended) => Ok(serde_json::from_str(&mended)?),
        None => Err(error.into()),
    })
}

/// Counts the punctuation outside strings that a key or a value follows, up to the limit.
fn count_parts(mut text: &str) -> usize {
    let mut parts = 0;
    while parts <= MAX_PAYLOAD_PARTS
        && let Some(at) =
            text.bytes().position(|byte| matches!(byte, b'"' | b'{' | b'[' | b',' | b':'))
    {
        let (mark, rest) = text[at..].split_at(1);
        parts += usize::from(mark != "\"");
        text = if mark == "\"" { after_string(rest) } else { rest };
    }
    parts
}

fn after_string(mut text: &str) -> &str {
    while let Some((inside, rest)) = text.split_once('"') {
        text = rest;
        if (inside.len() - inside.trim_end_matches('\\').len()).is_multiple_of(2) {
            return rest;
        }
    }
    ""
}

/// A host written in JavaScript may cut a text between the halves of a surrogate pair.
fn without_lone_surrogates(text: &str) -> Option<String> {
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let (mut mended, mut at) = (None, 0);
    while let Some(escape) = text.get(at..).and_then(|rest| rest.find('\\')) {
        at += escape;
        at += match (unit(at), unit(at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 12,
            (Some(0xD800..=0xDFFF), _) => {
                mended.get_or_insert_with(|| text.to_owned()).replace_range(at..at + 6, "\\ufffd");
                6
            }
            _ => 2,
        };
    }
    mended
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_surrogate_pair_is_replaced_and_nothing_else() {
        let parsed = parse(r#""\ud83d\ude00 \\ud83d \ude00 \ud83d""#).unwrap();
        assert_eq!(parsed, "😀 \\ud83d \u{fffd} \u{fffd}");
    }

    #[test]
    fn punctuation_inside_strings_is_no_part() {
        assert_eq!(count_parts(r#"{"a,[": ["\",{", "\\", 1]}"#), 5);
    }
}
