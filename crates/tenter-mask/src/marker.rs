//! What replaces a secret: `MASKED_`, its kind, `_` and sixteen hex digits.
//!
//! Eight digits are a keyed hash of the secret. The other eight are a keyed hash of those, which
//! tells an issued marker from a look-alike with no stored list. Letters, digits and `_` need no
//! escaping in any format, quoted or not.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::key::{Key, Purpose};

pub(crate) const PREFIX: &str = "MASKED_";
const HALF: usize = 8;
const DIGITS: usize = 2 * HALF;
const LONGEST_KIND: usize = 40;
pub(crate) const LONGEST: usize = PREFIX.len() + LONGEST_KIND + 1 + DIGITS;

/// Appends the marker for `secret`.
pub(crate) fn write(out: &mut Vec<u8>, key: &Key, kind: &str, secret: &[u8]) {
    let name = key.hash(Purpose::MarkerId, secret).to_hex();
    let name = &name.as_bytes()[..HALF];
    out.extend_from_slice(PREFIX.as_bytes());
    out.extend(kind.bytes().take(LONGEST_KIND).map(|byte| match byte {
        byte if byte.is_ascii_alphanumeric() => byte.to_ascii_uppercase(),
        _ => b'_',
    }));
    out.push(b'_');
    out.extend_from_slice(name);
    out.extend_from_slice(&check_digits(key, name));
}

/// Everything in `text` that has a marker's shape, in order.
pub(crate) fn shapes(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    static FINDER: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(PREFIX));
    FINDER.find_iter(text).filter_map(|start| {
        let kind = start + PREFIX.len();
        let digits = (kind..text.len())
            .take(LONGEST_KIND + 1)
            .take_while(|&at| matches!(text[at], b'A'..=b'Z' | b'0'..=b'9' | b'_'))
            .find(|&at| text[at] == b'_' && starts_with_digits(&text[at + 1..]))?;
        Some(start..digits + 1 + DIGITS)
    })
}

/// Whether `text` holds anything with a marker's shape.
pub(crate) fn is_in(text: &[u8]) -> bool {
    text.len() > PREFIX.len() + DIGITS && shapes(text).next().is_some()
}

/// Whether one of [`shapes`] was written under `key`.
pub(crate) fn is_issued(key: &Key, marker: &[u8]) -> bool {
    let (name, claimed) = marker[marker.len() - DIGITS..].split_at(HALF);
    claimed == check_digits(key, name)
}

fn check_digits(key: &Key, name: &[u8]) -> [u8; HALF] {
    let hash = key.hash(Purpose::MarkerCheck, name).to_hex();
    std::array::from_fn(|index| hash.as_bytes()[index])
}

fn starts_with_digits(text: &[u8]) -> bool {
    text.get(..DIGITS)
        .is_some_and(|digits| digits.iter().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f')))
}
