//! Parses a policy's text, and rewords the parser's errors for the file's author.

use super::{File, Locator, VERSION};
use crate::{Note, Position};

/// Below this similarity, no name is suggested.
const SIMILARITY_TO_SUGGEST: f64 = 0.8;

/// The decoder's words, and the author's.
const WORDING: [(&str, &str); 10] = [
    ("wanted string or table", "expected one of this key's words, in quotes"),
    ("unknown field", "unknown key"),
    ("missing field", "missing key"),
    ("unknown variant", "unknown value"),
    ("a nonzero u32", "a whole number above 0"),
    ("a nonzero usize", "a whole number above 0"),
    ("expected u32", "expected a whole number"),
    ("invalid type: sequence", "invalid type: list"),
    ("invalid type: map", "invalid type: table"),
    ("expected a map", "expected a table"),
];

pub(crate) fn parse(name: &str, text: &str) -> Result<File, Note> {
    match toml::from_str::<File>(text) {
        Ok(file) if file.version.is_none_or(|version| version == VERSION) => Ok(file),
        Ok(_) => Err(other_version(name, &Locator::new(text))),
        Err(error) => Err(diagnose(name, text, &error)),
    }
}

/// The candidate that `word` is most likely a misspelling of.
pub(crate) fn nearest<'c>(
    word: &str,
    candidates: impl IntoIterator<Item = &'c str>,
) -> Option<&'c str> {
    // The comparison takes quadratic time, and no key or name is this long.
    let word: String = word.chars().take(100).flat_map(char::to_lowercase).collect();
    let rated = candidates.into_iter().map(|other| (strsim::jaro_winkler(&word, other), other));
    let (similarity, best) = rated.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (similarity >= SIMILARITY_TO_SUGGEST).then_some(best)
}

fn other_version(name: &str, locator: &Locator<'_>) -> Note {
    Note::new(name, format!("this tenter reads only version {VERSION} of the policy format"))
        .at(locator.find(&["version"]))
        .help("upgrade tenter, or remove `version`")
}

fn diagnose(name: &str, text: &str, error: &toml::de::Error) -> Note {
    let locator = Locator::new(text);
    // A newer format's keys are unknown here, which is not the author's fault.
    if locator.version().is_some_and(|version| version != VERSION) {
        return other_version(name, &locator);
    }
    let reword = |message: String, (from, to): &(&str, &str)| message.replace(from, to);
    let (mut message, help) = advise(WORDING.iter().fold(error.message().to_owned(), reword));
    let offset = error.span().map(|span| span.start);
    if let Some(rule) = offset.and_then(|offset| locator.rule_around(offset)) {
        message = format!("rule `{rule}`: {message}");
    }
    let position = offset.map(|offset| Position::of(offset, text));
    Note { help, ..Note::new(name, message).at(position) }
}

/// Splits a message into the fault and the advice that follows from it.
fn advise(message: String) -> (String, Option<String>) {
    if let Some((fault, choices)) = message.rsplit_once(", expected ")
        && fault.starts_with("unknown ")
    {
        let word = quoted(fault).next().unwrap_or_default();
        let table = fault.starts_with("unknown key").then(|| table_of(word)).flatten();
        let help = match (table, nearest(word, quoted(choices))) {
            _ if word == "include" => "put it at the top of the file, before any table".to_owned(),
            (_, Some(choice)) => format!("did you mean `{choice}`?"),
            (Some(table), _) => format!("it belongs under [{table}]"),
            _ if fault.starts_with("unknown key") && is_table(word) => {
                format!("put its keys under a line [{word}]")
            }
            _ => format!("write {choices}"),
        };
        return (fault.to_owned(), Some(help));
    }
    let help = if message.ends_with("table, expected a sequence") {
        "each entry of a list of tables has double brackets, as in `[[rule]]`"
    } else if message.starts_with("duplicate key") {
        "the file has this table or key already. Put the settings under the first one"
    } else if message.contains("escape") {
        "put a value with backslashes in single quotes, as in '\\d+'"
    } else if message.starts_with("string values must be quoted") {
        "put text between straight quotes, as in \"ask\""
    } else if message.ends_with("expected a boolean") {
        "write `true` or `false`, without quotes"
    } else {
        return (message, None);
    };
    (message.replace("a sequence", "a list"), Some(help.to_owned()))
}

/// The one table of settings that has this key, for a key that stands in the wrong place.
fn table_of(key: &str) -> Option<String> {
    let schema: serde_json::Value = super::schema().parse().ok()?;
    let tables = schema["definitions"].as_object()?.iter();
    let mut having = tables.filter(|(_, table)| table["properties"].get(key).is_some());
    let table = having.next()?.0.to_lowercase();
    (is_table(&table) && having.next().is_none()).then_some(table)
}

/// Whether this names a table of settings, as in a `masking.strict` below another table's heading.
fn is_table(name: &str) -> bool {
    let schema: serde_json::Value = super::schema().parse().unwrap_or_default();
    schema["properties"][name].get("$ref").is_some()
}

fn quoted(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}
