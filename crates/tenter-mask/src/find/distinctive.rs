//! Whether a secret is unlike ordinary text, so that it can be masked wherever it appears.
//!
//! A false alarm on a word or an identifier costs one marker. Masked everywhere, the same word
//! would make a project unreadable.

use super::bytes::Class;
use super::randomness::{irregularity, is_number, is_random, is_uuid, is_wordy, words_backward};
use super::value::is_identifier;

/// Whether `value` was made by a generator, or by a person who followed password rules.
pub(crate) fn looks_generated(value: &[u8]) -> bool {
    let is_code = value.iter().any(|byte| b"()[]{}<>\\,;".contains(byte));
    let has_symbol = value.iter().skip(1).any(|byte| b"!@#$%^&*".contains(byte));
    let by_symbol = has_symbol && Class::DIGIT.any(value) && Class::LETTER.any(value) && !is_code;
    let is_joined = Class::JOINER.any(value) || value.contains(&b'.');
    let is_mixed = Class::DIGIT.any(value) || Class::SMALL.any(value) && Class::CAPITAL.any(value);
    // Each pronounceable word makes a name more likely.
    let in_words = words_backward(value).filter(|word| word.len() >= 4 && is_wordy(word)).count();
    let by_letters = is_mixed && !is_joined && !is_code && irregularity(value) > 45 + 10 * in_words;
    let is_hex = Class::HEX.all(value) && Class::DIGIT.any(value) && Class::LETTER.any(value);
    value.len() >= 8
        && (value.len() >= 16 && is_random(value) || by_symbol || by_letters || is_hex)
        && !is_identifier(value)
        && !is_number(value)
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
