//! What a search looks at, and which texts count as the same.

use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use crate::Record;
use crate::capture::subject;

/// The text with no difference left of letter case or of how its characters are composed.
pub(crate) fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let lowercase = text.chars().flat_map(char::to_lowercase);
    // Sigma has a second lowercase form, for the end of a word.
    lowercase.map(|letter| if letter == 'ς' { 'σ' } else { letter }).nfc().collect()
}

pub(crate) fn same(one: &str, other: &str) -> bool {
    if one.is_ascii() && other.is_ascii() {
        return one.eq_ignore_ascii_case(other);
    }
    fold(one) == fold(other)
}

/// Whether the record holds a text that went through [`fold`].
pub(crate) fn mentions(record: &Record, folded: &str) -> bool {
    texts(record).into_iter().any(|text| fold(text).contains(folded))
}

impl Record {
    /// Where the record holds a searched text: what is shortly before, the text as it stands
    /// there, and what is shortly after.
    pub fn passage_with(&self, searched: &str) -> Option<[String; 3]> {
        const AROUND: usize = 60;
        let searched = fold(searched);
        texts(self).into_iter().find_map(|text| {
            let folded = fold(text);
            let start = folded[..folded.find(&searched)?].chars().count();
            let end = start + searched.chars().count();
            let mut shown = Vec::from_iter(text.nfc());
            // A few letters become two in lowercase, and then only the folded text has these places.
            if shown.len() != folded.chars().count() {
                shown = folded.chars().collect();
            }
            let after = end..shown.len().min(end + AROUND);
            Some(
                [start.saturating_sub(AROUND)..start, start..end, after]
                    .map(|part| shown[part].iter().collect()),
            )
        })
    }
}

/// All in a record that a search looks at.
pub(crate) fn texts(record: &Record) -> Vec<&str> {
    let findings = record.findings.iter();
    let labels = (record.tool.iter().chain(&record.reason))
        .chain(findings.flat_map(|finding| finding.reason.iter().chain([&finding.rule])))
        .chain(&record.rewritten_by)
        .chain(record.failures.iter().map(|failure| &failure.cause));
    let actions = record.tool_use.iter().flat_map(|tool_use| &tool_use.actions);
    let changed = record.checkpoint.iter().flat_map(|checkpoint| &checkpoint.changed.paths);
    let mut texts: Vec<_> = (labels.map(String::as_str))
        .chain(actions.filter_map(subject))
        .chain(changed.filter_map(|listed| listed.path.to_str()))
        .collect();
    for value in record.input.values().chain(record.changes.values()) {
        collect_texts(value, &mut texts);
    }
    texts
}

fn collect_texts<'v>(value: &'v Value, texts: &mut Vec<&'v str>) {
    match value {
        Value::String(text) => texts.push(text),
        Value::Array(items) => items.iter().for_each(|item| collect_texts(item, texts)),
        // A short search word would be found in many a hash.
        Value::Object(fields) => (fields.iter().filter(|(name, _)| *name != "blake3"))
            .for_each(|(_, value)| collect_texts(value, texts)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_composition_make_no_difference() {
        let pairs = [
            ("한글", "\u{1112}\u{1161}\u{11ab}\u{1100}\u{1173}\u{11af}"),
            ("\u{f900}", "\u{8c48}"),
            ("CAFÉ", "cafe\u{301}"),
            ("ΟΔΟΣ", "οδος"),
        ];
        for (one, other) in pairs {
            assert!(same(one, other), "{one}");
        }
        assert!(!fold("\u{1112}\u{1161}\u{11ab}").contains(&fold("하")));
    }
}
