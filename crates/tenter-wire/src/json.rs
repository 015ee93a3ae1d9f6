//! Parses the JSON that JavaScript writes and `serde_json` rejects.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

/// Leaves room below `serde_json`'s limit of 128 for the envelope around a value.
const MAX_DEPTH: usize = 100;

/// As much of a JSON text as could be parsed.
#[derive(Debug)]
pub struct Parsed {
    /// The value.
    pub value: Value,
    /// How far it differs from the text.
    pub fidelity: Fidelity,
}

/// How far a parsed value differs from its text.
///
/// Unless it is exact, the text holds something that no filter has seen, and must not be passed on.
#[derive(Debug, PartialEq, Eq)]
pub enum Fidelity {
    /// Not at all.
    Exact,
    /// Lone surrogates became U+FFFD. JavaScript writes one when it cuts a text inside an emoji.
    Repaired,
    /// `null` stands for what is nested too deeply or out of range. This is the parser's error.
    Pruned(String),
}

/// The text in a JSON value; empty if it is no string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Parses `json`, with U+FFFD in place of each lone surrogate.
pub(crate) fn read<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    serde_json::from_str(json).or_else(|_| serde_json::from_str(&replace_lone_surrogates(json)))
}

/// Tool arguments come from a model, and must not make the rest of their message unreadable.
pub(crate) fn parse(json: &str) -> Parsed {
    if let Ok(value) = serde_json::from_str(json) {
        return Parsed { value, fidelity: Fidelity::Exact };
    }
    let json = replace_lone_surrogates(json);
    match serde_json::from_str(&json) {
        Ok(value) => Parsed { value, fidelity: Fidelity::Repaired },
        Err(error) => {
            Parsed { value: prune(&json, MAX_DEPTH), fidelity: Fidelity::Pruned(error.to_string()) }
        }
    }
}

fn prune(json: &str, depth: usize) -> Value {
    let Some(depth) = depth.checked_sub(1) else { return Value::Null };
    if let Ok(fields) = serde_json::from_str::<BTreeMap<String, &RawValue>>(json) {
        fields.into_iter().map(|(name, field)| (name, prune(field.get(), depth))).collect()
    } else if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(json) {
        items.into_iter().map(|item| prune(item.get(), depth)).collect()
    } else {
        serde_json::from_str(json).unwrap_or_default()
    }
}

fn replace_lone_surrogates(json: &str) -> String {
    let code_unit =
        |escape: &str| u16::from_str_radix(escape.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut repaired, mut rest) = (String::with_capacity(json.len()), json);
    while let Some(at) = rest.find('\\') {
        repaired.push_str(&rest[..at]);
        rest = &rest[at..];
        let (length, replacement) = match (code_unit(rest), rest.get(6..).and_then(code_unit)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (12, None),
            (Some(0xD800..=0xDFFF), _) => (6, Some("\\ufffd")),
            _ => (rest.ceil_char_boundary(2), None),
        };
        repaired.push_str(replacement.unwrap_or(&rest[..length]));
        rest = &rest[length..];
    }
    repaired + rest
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_lone_surrogate_spoils_one_character() {
        let parsed = parse(r#"{"\udc00": ["a\ud83d", "\ud83d\ud83d\ude00\ude00", "\\ud83d\n"]}"#);
        assert_eq!(
            parsed.value,
            json!({"\u{fffd}": ["a\u{fffd}", "\u{fffd}😀\u{fffd}", "\\ud83d\n"]})
        );
        assert_eq!(parsed.fidelity, Fidelity::Repaired);
    }

    #[test]
    fn deep_nesting_and_a_huge_number_spoil_only_themselves() {
        for bad in [format!("{}{}", "[".repeat(5000), "]".repeat(5000)), "1e999".to_owned()] {
            let parsed = parse(&format!(r#"{{"tool":"bash","args":{bad}}}"#));
            assert_eq!(parsed.value["tool"], "bash");
            assert!(matches!(parsed.fidelity, Fidelity::Pruned(_)));
        }
    }
}
