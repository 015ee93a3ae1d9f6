//! Whether a string is made of words or is random.

use super::bytes::Class;

pub(super) const UUID_LENGTH: usize = 36;

/// For each letter, those that commonly follow it in English and in names from source code.
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwxy",
    "aceijlorsuy",
    "acefhiklmorstu",
    "adeilorstuy",
    "abcdefgiklmnopqrstvwxy",
    "aefilorstu",
    "aeghilnorsu",
    "aeiortu",
    "abcdefglmnoprstvxz",
    "eos",
    "eils",
    "acdefilnopstuy",
    "abdeilmopstuy",
    "acdefgiklnopstuvy",
    "abcdfgiklmnoprstuvw",
    "adehiloprstuy",
    "u",
    "acdefgiklmnoprstuvy",
    "aceghiklmnoprstuwy",
    "acdefhilmoprstuwy",
    "abcdefgilmnoprst",
    "aeio",
    "aehinors",
    "aceipt",
    "einopst",
    "ei",
];

static FOLLOWS: [u32; 26] = {
    let mut sets = [0; 26];
    let mut letter = 0;
    while letter < 26 {
        let mut followers = FOLLOWERS[letter].as_bytes();
        while let [next, rest @ ..] = followers {
            sets[letter] |= 1 << (*next - b'a');
            followers = rest;
        }
        letter += 1;
    }
    sets
};

/// The start of a string is enough to judge it by.
const SAMPLE: usize = 128;

/// The words of a name or a phrase, last first. Case, digits and punctuation separate them.
pub(super) fn words_backward(mut text: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    std::iter::from_fn(move || {
        let end = text.iter().rposition(u8::is_ascii_alphabetic)? + 1;
        let small = Class::SMALL.start_within(text, end, usize::MAX);
        let start =
            Class::CAPITAL.start_within(text, small, if small < end { 1 } else { usize::MAX });
        let word = &text[start..end];
        text = &text[..start];
        Some(word)
    })
}

/// Whether `text` is mostly pronounceable words, as names and prose are.
pub(super) fn is_wordy(text: &[u8]) -> bool {
    let text = &text[..text.len().min(SAMPLE)];
    let (mut letters, mut in_words) = (0, 0);
    for word in words_backward(text) {
        letters += word.len();
        in_words += if is_pronounceable(word) { word.len() } else { 0 };
    }
    let digits = text.iter().filter(|byte| byte.is_ascii_digit()).count();
    // Names have a number or two. Random text has many.
    let has_few_numbers = || Class::DIGIT.runs(text, 0..text.len()).count() < 3.max(text.len() / 6);
    in_words * 100 >= (letters + digits / 2).max(1) * 55
        && !(digits > 0 && Class::HEX.all(text))
        && has_few_numbers()
}

/// Whether `text` looks generated: varied, not words, and not chopped into short parts.
pub(super) fn is_random(text: &[u8]) -> bool {
    let text = &text[..text.len().min(SAMPLE)];
    let seen = text.iter().fold(0u128, |seen, byte| seen | 1 << (byte & 127));
    let has_stretch = || {
        Class::ALNUM.runs(text, 0..text.len()).any(|run| run.len() >= 10 && !is_wordy(&text[run]))
    };
    seen.count_ones() >= 7
        && Class::LETTER.any(text)
        && (is_uuid(text)
            || has_stretch() && !is_wordy(text)
            || text.len() >= 12 && irregularity(text) >= 62 && !has_long_word(text))
}

/// Whether `text` is a code that is too short, or in groups too short, to be a long random word,
/// but that keeps changing between digits, small letters and capitals. Hex is more often an id.
pub(super) fn is_scrambled(text: &[u8]) -> bool {
    let is_code = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'-';
    if !(10..=SAMPLE).contains(&text.len()) || !text.iter().all(is_code) {
        return false;
    }
    let runs = |class: Class| class.runs(text, 0..text.len());
    let numbers = runs(Class::DIGIT).count();
    let changes = numbers + runs(Class::SMALL).count() + runs(Class::CAPITAL).count();
    (numbers >= 2 && changes * 3 > text.len() || changes * 2 > text.len())
        && runs(Class::ALNUM).all(|group| (4..16).contains(&group.len()))
        && !Class::HEX.or(Class::JOINER).all(text)
        && !is_wordy(text)
}

/// The percentage of neighbouring letters and digits that would be unusual in a name: a rare pair
/// of letters, or a change of case or between letter and digit. Random text of both cases has 80.
pub(super) fn irregularity(text: &[u8]) -> usize {
    let text = &text[..text.len().min(SAMPLE)];
    let has_small = Class::SMALL.any(text);
    let is_unusual = |&&[first, second]: &&[u8; 2]| match (first, second) {
        (b'0'..=b'9', _) | (_, b'0'..=b'9') => first.is_ascii_digit() != second.is_ascii_digit(),
        (_, b'A'..=b'Z') if has_small => true,
        _ => is_rare_pair(first, second),
    };
    let pairs = text.array_windows().filter(|pair| Class::ALNUM.all(*pair));
    100 * pairs.filter(is_unusual).count() / text.len().saturating_sub(1).max(1)
}

/// Whether `text` is mostly `x`, `*` or the like, put where a secret would go.
pub(super) fn is_filler(text: &[u8]) -> bool {
    let text = &text[..text.len().min(SAMPLE)];
    let fillers = text.iter().filter(|byte| b"xX*#.".contains(byte)).count();
    let zeros = || text.iter().all(|&byte| byte == b'0' || !byte.is_ascii_alphanumeric());
    fillers * 5 > text.len() * 3 || zeros()
}

/// Whether `text` is a number as source code writes one: `-12`, `0x1F`, `4096u32`.
pub(super) fn is_number(text: &[u8]) -> bool {
    let (class, digits) = match text {
        [b'0', b'x', digits @ ..] => (Class::HEX, digits),
        [b'-', digits @ ..] | digits => (Class::DIGIT, digits),
    };
    let (number, suffix) = digits.split_at(class.or(Class::JOINER).end_within(digits, 0, 20));
    Class::HEX.is_at(number, 0)
        && matches!(suffix, [] | [b'u' | b'i' | b'U' | b'L', ..])
        && suffix.len() <= 5
        && (class == Class::DIGIT || number.len() <= 16)
}

pub(super) fn is_uuid(text: &[u8]) -> bool {
    let fits = |(at, byte): (usize, &u8)| match at {
        8 | 13 | 18 | 23 => *byte == b'-',
        _ => byte.is_ascii_hexdigit(),
    };
    text.len() == UUID_LENGTH && text.iter().enumerate().all(fits)
}

fn has_long_word(text: &[u8]) -> bool {
    words_backward(text).any(|word| word.len() >= 6 && is_pronounceable(word))
}

fn is_pronounceable(word: &[u8]) -> bool {
    let is_rare = |pair: &&[u8]| is_rare_pair(pair[0], pair[1]);
    let allowed = if word.len() > 7 { word.len() / 4 } else { word.len() / 5 };
    word.len() >= 3 && word.windows(2).filter(is_rare).count() <= allowed
}

fn is_rare_pair(first: u8, second: u8) -> bool {
    let index = |letter: u8| (letter | 0x20) - b'a';
    FOLLOWS[usize::from(index(first))] >> index(second) & 1 == 0
}
