//! Codex: the `prefix_rule` calls in its `.rules` files, which are Starlark.

use serde_json::Value;
use tenter_hooks::Decision::{Allow, Ask, Deny};

use super::PermissionEntry;
use super::entry::{Area, Meaning};
use super::patterns;
use super::settings::{Settings, items};

pub(super) fn read(settings: &mut Settings) {
    settings.read_text(settings.paths_in(".codex/rules", "rules", "rules"), |text| {
        Ok(statements(text).into_iter().map(entry).collect())
    });
}

fn entry(statement: &str) -> PermissionEntry {
    prefix_rule(statement).unwrap_or_else(|| {
        let text = statement.lines().next().unwrap_or_default();
        match ["host_executable(", "network_rule("].iter().any(|it| text.starts_with(it)) {
            true => Meaning::none(Area::Nothing, "it stays the host's own").entry(text, Allow),
            // Other code may forbid any command.
            false => Meaning::none(Area::Commands(String::new()), "it is no plain `prefix_rule`")
                .entry(text, Deny),
        }
    })
}

/// Named arguments with literal values are also the fields of an inline table in TOML.
fn prefix_rule(statement: &str) -> Option<PermissionEntry> {
    let call = statement.strip_prefix("prefix_rule")?.trim_start();
    let arguments = call.strip_prefix('(')?.strip_suffix(')')?;
    let call: Value = toml::from_str(&format!("call = {{{arguments}\n}}")).ok()?;
    let decision = match call["call"].get("decision").map_or(Some("allow"), Value::as_str)? {
        "allow" => Allow,
        "prompt" => Ask,
        "forbidden" => Deny,
        _ => return None,
    };
    let pattern = &call["call"]["pattern"];
    let choices = |word: &Value| items(word).iter().map(|it| Some(it.as_str()?.into())).collect();
    let words: Vec<Vec<String>> = pattern.as_array()?.iter().map(choices).collect::<Option<_>>()?;
    Some(
        patterns::command_words(&words, decision)
            .entry(format!("prefix_rule({pattern})"), decision),
    )
}

/// The statements, each with its indentation and without a comment after it.
fn statements(text: &str) -> Vec<&str> {
    let (mut found, mut start, mut end) = (Vec::new(), 0, 0);
    let (mut depth, mut quote, mut is_escaped, mut in_comment) = (0_usize, None, false, false);
    for (at, c) in text.char_indices() {
        in_comment = c != '\n' && (in_comment || quote.is_none() && c == '#');
        match (quote, c) {
            _ if in_comment => continue,
            (Some(open), _) if c == open && !is_escaped => quote = None,
            (Some(_), _) => {}
            (None, '"' | '\'') => quote = Some(c),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth = depth.saturating_sub(1),
            (None, '\n') if depth == 0 => {
                found.push(&text[start..end]);
                start = at + 1;
            }
            (None, _) => {}
        }
        is_escaped = c == '\\' && !is_escaped;
        end = at + c.len_utf8();
    }
    found.push(&text[start..end]);
    found.into_iter().map(str::trim_end).filter(|statement| !statement.is_empty()).collect()
}
