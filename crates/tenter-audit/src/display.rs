//! Text and numbers as they are shown to people.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use uuid::{Uuid, Version};

/// Whether a character steers the terminal or the direction of text, or cannot be seen.
pub fn is_hidden(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{61c}'
                | '\u{200b}'
                | '\u{200e}'
                | '\u{200f}'
                | '\u{2028}'..='\u{202e}'
                | '\u{2060}'..='\u{2069}'
                | '\u{feff}'
                | '\u{e0000}'..='\u{e007f}'
        )
}

/// The text on one line, with an escape such as `\n` or `\u{1b}` for each hidden character.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_hidden(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// A length of time in its two largest units.
pub fn duration_text(milliseconds: u64) -> String {
    let seconds = milliseconds / 1000;
    let (minutes, hours, days) = (seconds / 60, seconds / 3600, seconds / 86_400);
    match seconds {
        0 => format!("{milliseconds}ms"),
        1..60 => format!("{seconds}.{}s", milliseconds % 1000 / 100),
        60..3600 => format!("{minutes}m {:02}s", seconds % 60),
        3600..86_400 => format!("{hours}h {:02}m", minutes % 60),
        _ => format!("{days}d {}h", hours % 24),
    }
}

/// A count with commas between its thousands.
pub fn thousands(count: u64) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", thousands(count / 1000), count % 1000),
    }
}

/// The start of a random UUID, which tells it from others. Any other id stays whole, a UUID that
/// begins with a time included.
pub fn short_id(id: &str) -> &str {
    if uuid(id).and_then(|uuid| uuid.get_version()) == Some(Version::Random) {
        &id[..8]
    } else {
        id
    }
}

/// For each of the ids in one list, a start that none of the others has. Only UUIDs are cut.
pub fn short_ids<'i>(ids: impl IntoIterator<Item = &'i str>) -> HashMap<&'i str, &'i str> {
    let sorted = Vec::from_iter(BTreeSet::from_iter(ids));
    let shorten = |(place, &id): (usize, &&'i str)| {
        let shared =
            |other: &&str| id.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
        let neighbours = sorted[..place].last().into_iter().chain(sorted.get(place + 1));
        // Other sessions may have started at the same time, but hardly share the digits after it.
        let least = if short_id(id) == id { 18 } else { 8 };
        let needed = neighbours.map(|other| shared(other) + 1).fold(least, usize::max);
        let end =
            [8, 13, 18, 23].into_iter().find(|&end| end >= needed).filter(|_| uuid(id).is_some());
        (id, &id[..end.unwrap_or(id.len())])
    };
    sorted.iter().enumerate().map(shorten).collect()
}

fn uuid(id: &str) -> Option<Uuid> {
    Uuid::try_parse(id).ok().filter(|_| id.len() == 36)
}

/// Counts by name, the largest first.
pub fn ranked(counts: &BTreeMap<String, u64>) -> Vec<(&str, u64)> {
    let mut ranked: Vec<_> = counts.iter().map(|(name, &count)| (name.as_str(), count)).collect();
    ranked.sort_by_key(|&(_, count)| Reverse(count));
    ranked
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_characters_are_spelled_out_and_all_others_kept() {
        assert_eq!(
            printable("a\x1b[2J\r\n\u{9b}\u{202e} é \"日本\" C:\\x"),
            r#"a\u{1b}[2J\r\n\u{9b}\u{202e} é "日本" C:\x"#
        );
    }

    #[test]
    fn a_short_id_is_as_long_as_it_must_be_to_differ() {
        let random = "7c1e52d0-5b0e-4c4f-9a53-1f6d2b7e8a90";
        let timed = "019b76da-a800-7c4f-9a53-1f6d2b7e8a90";
        let twin = "019b76da-a800-7c4f-9a53-1f6d2b7e8a91";
        assert_eq!([random, timed, "ses_1"].map(short_id), ["7c1e52d0", timed, "ses_1"]);
        let short = short_ids([random, timed, timed, "a-name-that-is-longer-than-eighteen"]);
        assert_eq!([short[random], short[timed]], ["7c1e52d0", "019b76da-a800-7c4f"]);
        assert!(short.values().any(|id| id.ends_with("eighteen")));
        assert_eq!(short_ids([timed, twin])[timed], timed);
    }

    #[test]
    fn durations_show_their_two_largest_units() {
        let shown = [999, 1_250, 61_000, 3_660_000, 90_000_000].map(duration_text);
        assert_eq!(shown, ["999ms", "1.2s", "1m 01s", "1h 01m", "1d 1h"]);
    }
}
