//! Keys of services that are not listed, which no keyword names either.

use std::ops::Range;

use super::bytes::{Class, is_listed, line_before, skip_any};
use super::name;
use super::random::{is_path, is_public};
use super::randomness::{irregularity, is_filler, is_random, is_wordy, words_backward};
use crate::marker;

/// Prefixes of the ids that models' and other services' APIs hand out.
const ID_PREFIXES: &str = "msg msgbatch req resp rs fc ws ctc cmpl chatcmpl call toolu tooluse srvtoolu \
    mcp mcpl mcpr cntr cfile vs asst thread run step batch evt txn tx cus acct usr org proj pk pkg \
    tmp src img lib vm pvc dpl prj cid did phc";
/// Prefixes after which even hex is a key.
const KEY_PREFIXES: &str = "token tok apikey pat secret live";
/// Names that test vectors and encoders give to random data.
const DATA_NAMES: &str = "data input output expected actual result encoded decoded content body \
    message msg payload bytes value text string str base alphabet chars charset characters letters \
    digits table mappings sample test random seed source modulus point class classname style href pattern";

/// Whether the word at `span` is a short prefix and a long random part, as in `acme_` and 32 characters.
pub(super) fn is_prefixed_token(text: &[u8], span: Range<usize>) -> bool {
    let word = &text[span.clone()];
    let length = Class::ALNUM.end_within(word, 0, 12);
    let (prefix, rest) = word.split_at(length);
    let [b'_' | b'-', body @ ..] = rest else { return false };
    let Some(last) =
        Class::ALNUM.runs(body, 0..body.len()).map(|run| &body[run]).max_by_key(|run| run.len())
    else {
        return false;
    };
    let is_prefix = || {
        length >= 2
            && Class::LETTER.is_at(prefix, 0)
            && (!Class::CAPITAL.any(prefix) || Class::CAPITAL.all(prefix) && length > 3)
            && !Class::HEX.all(prefix)
            && !is_listed(ID_PREFIXES, prefix)
            && !name::describes_harmless(&word[..word.len() - body.len()])
    };
    // Files and containers are named by a word and a hash. Providers abbreviate.
    let is_hex_token = || {
        last.len() >= 32
            && Class::HEX.all(last)
            && Class::SMALL.all(prefix)
            && irregularity(prefix) >= 50
            && length >= 3
    };
    let is_long = body.len() >= 30
        && (last.len() >= 24 && is_mixed_random(last)
            || last.len() >= 30 && is_one_case_random(last)
            || is_hex_token());
    let is_named = last.len() == body.len()
        && is_listed(KEY_PREFIXES, prefix)
        && is_random(body)
        && Class::DIGIT.any(body);
    (24..=200).contains(&body.len())
        && Class::WORD.all(body)
        && (is_long || is_named)
        && is_prefix()
        && !is_filler(body)
        && !assigned_name(line_before(text, span.start, 80)).is_some_and(names_other_data)
}

/// Whether `value` is random enough for a key, and is given to a name that does not explain it.
pub(super) fn is_assigned_key(text: &[u8], value: Range<usize>) -> bool {
    let written = &text[value.clone()];
    if !(20..=128).contains(&written.len()) || !Class::DIGIT.any(written) {
        return false;
    }
    let before = line_before(text, value.start, 80);
    // Laravel Sanctum puts the token's number and a bar first.
    let digits = Class::DIGIT.end(written, 0);
    if let [b'|', token @ ..] = &written[digits..] {
        return digits > 0 && token.len() >= 40 && is_mixed_random(token);
    }
    assigned_name(before).or_else(|| client_name(before)).is_some_and(|name| {
        let is_variable = !Class::SMALL.any(name) && before.ends_with(b"=");
        let is_hex_key =
            is_variable && written.len() == 32 && Class::HEX.all(written) && is_random(written);
        (is_mixed_random(written) || is_hex_key || is_one_case_random(written))
            && !marker::is_in(name)
            && !is_constant(written)
            && words_backward(name).any(|word| word.len() >= 4)
            && !names_other_data(name)
            && !is_random(name)
            && !is_path(written)
            && !is_public(written)
    })
}

/// Whether `before` assigns to a name that does not say what a random value would be.
pub(super) fn is_unexplained_assignment(before: &[u8]) -> bool {
    assigned_name(before).is_some_and(|name| {
        Class::LETTER.any(name) && !names_other_data(name) && !marker::is_in(name)
    })
}

fn names_other_data(name: &[u8]) -> bool {
    name::describes_harmless(name)
        || words_backward(name).next().is_some_and(|last| is_listed(DATA_NAMES, last))
}

/// A number, a mangled symbol, an alphabet, a name in many short parts, or a name and a hash.
fn is_constant(value: &[u8]) -> bool {
    let joiners = value.iter().filter(|&&byte| Class::JOINER.has(byte)).count();
    let last_part = &value[Class::ALNUM.start_within(value, value.len(), usize::MAX)..];
    skip_any(value, 0, &["0x", "_Z", "abcdef"]).is_some()
        || joiners * 10 > value.len()
        || joiners > 0 && last_part.len() >= 16 && Class::HEX.all(last_part)
}

/// The name in `name=`, `name: "` or `"name" => '` at the end of `before`.
fn assigned_name(before: &[u8]) -> Option<&[u8]> {
    fn unquoted(text: &[u8]) -> &[u8] {
        let end = Class::QUOTE.start_within(text, text.len(), 1);
        text[..end].trim_ascii_end()
    }
    let ([name @ .., b'=', b'>'] | [name @ .., b':', b'='] | [name @ .., b'=' | b':']) =
        unquoted(before)
    else {
        return None;
    };
    let name = unquoted(name.trim_ascii_end());
    Some(&name[Class::NAME.start_within(name, name.len(), 64)..])
}

/// The name in a call that sets up a service's client: `Acme("` or `acme.init("`.
fn client_name(before: &[u8]) -> Option<&[u8]> {
    let [call @ .., b'(', b'"' | b'\''] = before else { return None };
    let name = &call[Class::ALNUM.start_within(call, call.len(), 64)..];
    let is_setup = is_listed("init initialize configure client setup", name);
    (is_setup || Class::CAPITAL.is_at(name, 0)).then_some(name)
}

/// Digits and letters of one case, more than hex has, with no trace of words.
fn is_one_case_random(value: &[u8]) -> bool {
    value.len() >= 24
        && Class::ALNUM.all(value)
        && !Class::HEX.all(value)
        && Class::DIGIT.any(value)
        && irregularity(value) >= 55
        && !is_wordy(value)
}

/// Letters of both cases and digits, with no trace of words.
fn is_mixed_random(value: &[u8]) -> bool {
    [Class::SMALL, Class::CAPITAL, Class::DIGIT].iter().all(|class| class.any(value))
        && irregularity(value) >= 60
        && !is_wordy(value)
}
