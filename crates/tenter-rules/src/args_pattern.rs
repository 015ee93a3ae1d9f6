//! Matches one field of a tool's arguments.

use serde_json::Value;
use tenter_hooks::Action;

use crate::{AnalyzedCall, wildcard};

/// How a pattern is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Strictness {
    /// For stopping a call: letter case does not count, and one item of a list is enough.
    Loose,
    /// For allowing it: every item must match, exactly.
    Strict,
}

/// A dotted key, and patterns for its value. Numbers and booleans are compared as text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ArgsPattern {
    key: String,
    patterns: Vec<String>,
}

impl ArgsPattern {
    pub(crate) fn new(key: &str, patterns: Vec<String>) -> Self {
        Self { key: key.to_owned(), patterns }
    }

    pub(crate) fn matches(&self, args: &Value, strictness: Strictness) -> bool {
        let mut values = Vec::new();
        collect(args, &self.key, &mut values);
        let fits = |value: &Option<&Value>| {
            value.is_some_and(|value| self.patterns.iter().any(|it| fits(it, value, strictness)))
        };
        match strictness {
            Strictness::Loose => values.iter().any(fits),
            Strictness::Strict => values.iter().all(fits),
        }
    }

    /// Whether the field is a command line that the call runs, and no pattern spells it out.
    pub(crate) fn has_wildcard_for_line(&self, call: &AnalyzedCall<'_>) -> bool {
        call.tool.actions.iter().any(|action| {
            matches!(action, Action::Run { command, .. }
                if call.args[&self.key] == **command && !self.patterns.contains(command))
        })
    }
}

/// Adds the values under `key`, and a `None` wherever there is none. `serde_json` limits how deep
/// this goes.
fn collect<'v>(value: &'v Value, key: &str, found: &mut Vec<Option<&'v Value>>) {
    let before = found.len();
    match value {
        Value::Array(items) => {
            let (first, rest) = key.split_once('.').unwrap_or((key, ""));
            match first.parse::<usize>() {
                Ok(index) => items.get(index).iter().for_each(|item| collect(item, rest, found)),
                Err(_) => items.iter().for_each(|item| collect(item, key, found)),
            }
        }
        Value::Null => {}
        _ if key.is_empty() => found.push(Some(value)),
        // A field's own name may hold dots.
        Value::Object(fields) => {
            for end in key.match_indices('.').map(|(at, _)| at).chain([key.len()]) {
                if let Some(field) = fields.get(&key[..end]) {
                    collect(field, key.get(end + 1..).unwrap_or_default(), found);
                }
            }
        }
        _ => {}
    }
    if found.len() == before {
        found.push(None);
    }
}

fn fits(pattern: &str, value: &Value, strictness: Strictness) -> bool {
    let is_loose = strictness == Strictness::Loose;
    match value {
        Value::String(text) if text == pattern => true,
        Value::String(text) if is_loose => wildcard::matches(pattern, text.trim(), true),
        // A wildcard must not match a path that leaves the folder that the pattern names.
        Value::String(text) => {
            (pattern == "*" || !text.split(['/', '\\']).any(|part| part == ".."))
                && wildcard::matches(pattern, text, false)
        }
        // `1.0` is `1`. Two whole numbers are compared as text, which loses no digit.
        Value::Number(number)
            if (number.is_f64() || pattern.contains('.'))
                && pattern.parse().ok() == number.as_f64() =>
        {
            true
        }
        Value::Number(_) | Value::Bool(_) => {
            wildcard::matches(pattern, &value.to_string(), is_loose)
        }
        _ => pattern == "*",
    }
}
