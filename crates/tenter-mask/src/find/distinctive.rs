//! Whether a secret is unlike ordinary text, so that it can be masked wherever it appears.
//!
//! A false alarm on a word or an identifier costs one marker. Masked everywhere, the same word
//! would make a project unreadable.

use super::bytes::Class;
use super::randomness::{irregularity, is_number, is_random, is_uuid, is_wordy};
use super::value::is_identifier;

/// Whether `value` was made by a generator, or by a person who followed password rules.
pub(crate) fn looks_generated(value: &[u8]) -> bool {
    let is_code = value.iter().any(|byte| b"()[]{}<>\\,;".contains(byte));
    let has_symbol = value.iter().skip(1).any(|byte| b"!@#$%^&*".contains(byte));
    let by_symbol = has_symbol && Class::DIGIT.any(value) && Class::LETTER.any(value) && !is_code;
    let is_joined = Class::JOINER.any(value) || value.contains(&b'.');
    let is_mixed = Class::DIGIT.any(value) || Class::SMALL.any(value) && Class::CAPITAL.any(value);
    let by_letters = is_mixed && !is_joined && irregularity(value) > 45;
    value.len() >= 8
        && (value.len() >= 16 && is_random(value) || by_symbol || by_letters)
        && !is_identifier(value)
}

/// Whether `value` is a word with a number after it, as people choose them: `Swordfish2024`.
pub(super) fn is_chosen_password(value: &[u8]) -> bool {
    let (word, number) = value.split_at(Class::LETTER.end(value, 0));
    word.len() >= 6 && number.len() >= 4 && Class::DIGIT.all(number)
}

/// Whether `value` is a short number, or so few plain words that any text may have them.
pub(crate) fn is_common_text(value: &[u8]) -> bool {
    let is_words = Class::LETTER.or(Class::JOINER).or(Class::BLANK).all(value);
    is_number(value) && value.len() < 10 || is_words && value.len() < 14 && is_wordy(value)
}

/// Whether `value` has the form of a commit, a checksum or a record's id.
pub(super) fn may_be_an_id(value: &[u8]) -> bool {
    Class::HEX.all(value) || is_uuid(value)
}
