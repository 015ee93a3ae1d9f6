//! Reads a value, and judges whether it is a secret, a reference or a placeholder.

use std::ops::Range;

use super::bytes::{
    Class, contains, is_line_end, is_listed, line_before, skip, skip_any, skip_blanks, skip_quote,
};
use super::name::Confidence;
use super::randomness::{
    irregularity, is_filler, is_random, is_scrambled, is_wordy, words_backward,
};
use super::vocabulary::{Role, role};

/// The longest value that is read.
pub(super) const LONGEST: usize = 16 * 1024;

/// Words that placeholders are made of, and the types and constants of programming languages.
const PLACEHOLDER_WORDS: &str = "password passwd pass pwd passphrase secret token key apikey value example \
    sample test testing demo dummy fake mock foo bar baz foobar changeme change changeit me replace \
    placeholder redacted hidden masked removed todo tbd your my the here api access auth client user \
    username name none null nil undefined true false yes no on off empty unset unknown default \
    required optional enabled disabled string str text bytes bool boolean int integer number object \
    any varchar char include omit same origin bearer basic digest read write inherit prompt ask some \
    new old invalid wrong bad private id goes insert enter authorization abc xyz a";
/// One of these words makes a whole value a placeholder.
const PLACEHOLDER_ONLY_WORDS: &str =
    "your example placeholder redacted changeme replace insert here xxx xxxx";
/// Passwords that development tools and container images come with.
const DEVELOPMENT_DEFAULTS: &str = "postgres postgresql mysql mariadb mongo mongodb redis rabbitmq \
    guest root admin minio minioadmin elastic neo4j keycloak grafana airflow wordpress laravel sail \
    homestead docker vagrant localhost local dev development";
/// How a reference to a value kept elsewhere starts.
const REFERENCES: &[&str] = &[
    "./",
    "../",
    "~/",
    "c:\\",
    "env:",
    "file:",
    "vault:",
    "arn:",
    "ref+",
    "enc[",
    "enc(",
    "!vault",
    "process.env",
    "os.environ",
    "-----",
    "\\(",
    "@{",
    "#{",
    "%(",
    "%{",
    "((",
    "(?",
    "%s:",
    "&lt;",
    "&#",
    "\\[",
];
const SCHEMES: &[&str] = &[
    "bearer ",
    "basic ",
    "token ",
    "bot ",
    "apikey ",
    "api-key ",
    "key ",
    "ssws ",
    "oauth ",
    "jwt ",
    "ntlm ",
    "negotiate ",
    "splunk ",
    "geniekey ",
    "sharedkey ",
    "dpop ",
];

/// A value as it is written.
pub(super) struct Value {
    /// Without its quotes.
    pub(super) span: Range<usize>,
    pub(super) quoted: bool,
}

impl Value {
    /// Reads the value at `at`, in quotes or up to what ends a bare one.
    pub(super) fn read(text: &[u8], at: usize) -> Self {
        let text = &text[..text.len().min(at + LONGEST)];
        let Some((start, closer)) = opening_quote(text, at) else {
            let start = skip_scheme(text, at);
            return Self { span: start..bare_end(text, start), quoted: false };
        };
        let start = skip_scheme(text, start);
        let mut end = start;
        while !is_line_end(text, end) && !text[end..].starts_with(closer) {
            let escapes = text[end] == b'\\' && closer.len() == 1 && !is_line_end(text, end + 1);
            end += 1 + usize::from(escapes);
        }
        // With no closing quote the text was cut off, or this quote closed a string.
        let quoted = !is_line_end(text, end) || bare_end(text, start) == end;
        Self { span: start..end, quoted }
    }

    /// Whether nothing but a comment follows it in its line.
    pub(super) fn ends_line(&self, text: &[u8]) -> bool {
        let next = skip_blanks(text, self.span.end);
        is_line_end(text, next) || skip_any(text, next, &["#", "\\n", "\\r"]).is_some()
    }
}

pub(super) fn is_quoted(text: &[u8], at: usize) -> bool {
    opening_quote(text, at).is_some()
}

/// Where a quoted value starts, and what will close it.
fn opening_quote(text: &[u8], at: usize) -> Option<(usize, &[u8])> {
    let quote = match text[at..] {
        [b'r', b'#', b'"', ..] => at + 2,
        [b'b' | b'r' | b'u' | b'f' | b'L' | b'N' | b'@', b'"' | b'\'', ..] => at + 1,
        _ => at,
    };
    let start = skip_any(text, quote, &["\"\"\"", "'''", "&quot;"])
        .unwrap_or_else(|| skip_quote(text, quote));
    (start > quote).then(|| (start, &text[quote..start]))
}

/// The offset after `Bearer ` or the like, or else `at`.
pub(super) fn skip_scheme(text: &[u8], at: usize) -> usize {
    let is_spaced = text.get(Class::WORD.end_within(text, at, 10)) == Some(&b' ');
    is_spaced.then(|| skip_any(text, at, SCHEMES)).flatten().unwrap_or(at)
}

fn bare_end(text: &[u8], start: usize) -> usize {
    let mut depth = 0usize;
    let ends_here = |&at: &usize| match text[at] {
        b'(' | b'[' | b'{' => {
            depth += 1;
            false
        }
        b')' | b']' | b'}' if depth > 0 => {
            depth -= 1;
            false
        }
        b')' | b']' | b'}' => !Class::ALNUM.is_at(text, at + 1),
        b'&' | b';' | b',' => starts_next_setting(text, at + 1),
        b'<' => at > start && (text.get(at + 1) == Some(&b'/') || skip(text, at, "<br").is_some()),
        // Scripts that are written without spaces start at 0xE0.
        byte => matches!(byte, 0..=b' ' | b'"' | b'\'' | b'`' | b'\\' | 0xE0..),
    };
    (start..text.len()).find(ends_here).unwrap_or(text.len())
}

/// Whether the `&`, `;` or `,` before `at` separates two settings, and so is not in a password.
fn starts_next_setting(text: &[u8], at: usize) -> bool {
    let name_end = Class::NAME.end_within(text, at, 40);
    match text.get(name_end) {
        Some(b'=' | b':') => true,
        Some(b';') => &text[at..name_end] == b"amp",
        Some(b' ')
            if skip_any(text, name_end + 1, &["id=", "source=", "catalog=", "security="])
                .is_some() =>
        {
            true
        }
        next => name_end == at && next.is_none_or(|next| !b"!@#$%^*".contains(next)),
    }
}

/// Whether `value` is a secret, given the confidence that its name gives.
///
/// A `literal` cannot be code or prose, so plain words count as well.
pub(super) fn is_secret(value: &[u8], confidence: Confidence, literal: bool) -> bool {
    let shortest = match confidence {
        Confidence::Password => 4,
        Confidence::High => 6,
        Confidence::Medium => 8,
        Confidence::Low => {
            return is_scrambled(value)
                || is_generated_password(value)
                    && !Class::WORD.all(value)
                    && irregularity(value) >= 40
                    && !Class::BASE64.all(value);
        }
    };
    if value.len() < shortest || !Class::ALNUM.any(value) || is_reference(value) {
        return false;
    }
    let secret = if Class::BLANK.any(value) {
        literal
            && is_passphrase(value)
            && (confidence != Confidence::Medium || is_seed_phrase(value))
    } else if confidence == Confidence::Medium {
        (is_random(value)
            || is_scrambled(value)
            || is_code_word(value)
            || is_generated_password(value))
            && !is_identifier(value)
    } else if is_plain(value) {
        literal && !is_label(value)
    } else {
        literal
            || Class::LETTER.any(value)
            || value.len() >= if confidence == Confidence::Password { 6 } else { 12 }
    };
    secret && !is_placeholder(value)
}

/// Whether `value` has nothing but words and what joins them.
pub(super) fn is_plain(value: &[u8]) -> bool {
    let has_symbol = value.iter().skip(1).any(|byte| b"!@#$%^*+~".contains(byte));
    !(Class::DIGIT.any(value) || has_symbol || is_random(value))
}

/// A short token: letters with several digits, and none of the punctuation of code.
fn is_code_word(value: &[u8]) -> bool {
    let digits = value.iter().filter(|byte| byte.is_ascii_digit()).count();
    let is_dotted_name = value.contains(&b'.') && is_wordy(value);
    digits >= 3
        && Class::LETTER.any(value)
        && !is_dotted_name
        && value.iter().all(|byte| Class::TOKEN.has(*byte) || b"!@#$^*:".contains(byte))
}

/// A name in code whose abbreviations make it look random: `HybridIDToken`.
pub(super) fn is_identifier(value: &[u8]) -> bool {
    Class::ALNUM.all(value)
        && value.len() < 32
        && value.iter().filter(|byte| byte.is_ascii_digit()).count() <= 1
        && words_backward(value).any(|word| word.len() >= 4 && names_a_secret(word))
}

/// The twelve or twenty-four short words from which a wallet's keys are made.
fn is_seed_phrase(value: &[u8]) -> bool {
    let mut words = value.split(|&byte| byte == b' ');
    matches!(words.clone().count(), 12 | 24)
        && words.all(|word| (3..=8).contains(&word.len()) && Class::SMALL.all(word))
}

/// Letters of both cases, digits and symbols, as a password manager makes them.
fn is_generated_password(value: &[u8]) -> bool {
    value.len() >= 16
        && [Class::SMALL, Class::CAPITAL, Class::DIGIT].iter().all(|class| class.any(value))
        && value.iter().all(|byte| Class::WORD.has(*byte) || b"!@#$%^&*+=?~.".contains(byte))
        && !is_wordy(value)
}

/// A long run of any printable characters, as WordPress and Django generate their keys.
pub(super) fn is_salt(value: &[u8]) -> bool {
    let count = |test: fn(&u8) -> bool| value.iter().filter(|byte| test(byte)).count();
    let symbols = value.iter().filter(|byte| byte.is_ascii_punctuation());
    matches!(value.len(), 50 | 64)
        && symbols.fold(0u128, |seen, byte| seen | 1 << byte).count_ones() >= 6
        && count(u8::is_ascii_whitespace) <= 4
        && Class::DIGIT.any(value)
        && !value.contains(&b'\\')
        && !is_wordy(value)
}

/// Tells `correct horse battery staple` from a message or a piece of code.
fn is_passphrase(value: &[u8]) -> bool {
    let is_sentence = !value[0].is_ascii_lowercase() && !Class::DIGIT.any(value);
    value.len() <= 200
        && value[0].is_ascii_alphanumeric()
        && value
            .iter()
            .all(|byte| Class::WORD.or(Class::BLANK).has(*byte) || b"!@#$".contains(byte))
        && !is_sentence
        && !words_backward(value).any(names_a_secret)
}

/// Whether plain words name a field, a header or a variable, as in `PASSWORD = "new_password"`.
fn is_label(value: &[u8]) -> bool {
    let is_variable = value.contains(&b'_') && !Class::SMALL.any(value);
    let has_intensifier = ["super", "very", "top"].iter().any(|word| contains(value, word));
    let is_compound = words_backward(value).nth(1).is_some();
    !value.is_ascii() && !value[0].is_ascii_lowercase()
        || is_variable
        || value.iter().any(|byte| b":/\\(<[{|".contains(byte))
        || is_compound && !has_intensifier && words_backward(value).any(names_a_secret)
}

fn names_a_secret(word: &[u8]) -> bool {
    matches!(role(word), Role::Password | Role::Secret | Role::Key | Role::Token | Role::Hint)
}

/// Whether `value` points at a secret that is kept elsewhere.
fn is_reference(value: &[u8]) -> bool {
    let is_name = |name: &[u8]| {
        name.iter().all(|byte| Class::NAME.has(*byte) || b":[]()/$".contains(byte))
            && (!Class::SMALL.any(name)
                || !Class::DIGIT.any(name)
                || is_wordy(name) && name[0].is_ascii_lowercase())
    };
    let by_ends = match value {
        [b'$', b'(', ..]
        | [b'<', .., b'>']
        | [b'%', .., b'%']
        | [b'+', .., b'+']
        | [b'@', .., b'@'] => true,
        [b'{' | b'[', inner @ ..] => !is_random(inner),
        [b'$' | b'%' | b':' | b'@' | b'*' | b'&', name @ ..] => is_name(name),
        [b' ' | b',' | b')' | b';' | b'<' | b'=', ..] | [b'-', b'-', ..] => true,
        [b'/', path @ ..] => {
            let folder = &path[..Class::NAME.end(path, 0)];
            Class::SMALL.all(folder) || is_wordy(folder)
        }
        _ => false,
    };
    by_ends
        || skip_any(value, 0, REFERENCES).is_some()
        || value.windows(2).any(|pair| matches!(pair, b"${" | b"{{" | b"{}" | b":/" | b"::"))
}

/// Whether the words before `at` say what sort of thing is named, and not what a value is: in an
/// ARN or a URN, or after a quoted type such as `"Cloud::Api::Key":`.
pub(super) fn follows_a_type(text: &[u8], at: usize) -> bool {
    fn last_part(text: &[u8]) -> &[u8] {
        text.rsplit(|byte| b" \t\"'`=,;&?".contains(byte)).next().unwrap_or(text)
    }
    let before = line_before(text, at, 120);
    skip_any(last_part(before), 0, &["arn:", "urn:"]).is_some()
        || before.strip_suffix(b"\": \"").is_some_and(|name| contains(last_part(name), "::"))
}

/// Whether `value` only shows where a secret would go.
pub(super) fn is_placeholder(value: &[u8]) -> bool {
    if is_filler(value)
        || is_reference(value)
        || value.ends_with(b"...")
        || is_listed(DEVELOPMENT_DEFAULTS, value)
    {
        return true;
    }
    !is_random(value) && {
        let mut words = words_backward(value);
        let only_words = value
            .iter()
            .all(|&byte| Class::NAME.or(Class::BLANK).has(byte) && !byte.is_ascii_digit());
        only_words && words.clone().all(|word| is_listed(PLACEHOLDER_WORDS, word))
            || words.any(|word| is_listed(PLACEHOLDER_ONLY_WORDS, word))
    }
}
