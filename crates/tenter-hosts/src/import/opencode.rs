//! OpenCode: `permission` in `opencode.json`, where the last entry that matches wins.

use serde_json::Value;
use tenter_hooks::Decision::{self, Allow, Deny};

use super::PermissionEntry;
use super::entry::{Area, ConditionKind, Meaning};
use super::patterns::{self, UNKNOWN_FORM};
use super::settings::{MAX_ENTRIES, Settings};
use crate::Scope;

const FILES: [&str; 4] =
    ["opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"];

pub(super) fn read(settings: &mut Settings) {
    // A project's entries come after the user's.
    let mut ranks = if settings.scope == Scope::Project { MAX_ENTRIES as i64 } else { 0 }..;
    settings.read_json(settings.paths(&FILES, &FILES[..2]), |json| {
        // The older form switches whole tools off.
        let off = fields(&json["tools"]).filter(|(_, is_on)| **is_on == false);
        let off =
            off.map(|(tool, _)| meaning(tool, "*", Deny).entry(format!("tools.{tool}"), Deny));
        let all = off.chain(entries(&json["permission"], None));
        let mut all: Vec<_> = all.zip(&mut ranks).map(|(it, rank)| it.ranked(rank)).collect();
        for (name, agent) in fields(&json["agent"]) {
            // What one agent may do is no exception for the others, and what it may not is a limit.
            let rank = |entry: PermissionEntry| {
                let rank = if entry.allows() { i64::MIN } else { i64::MAX };
                entry.ranked(rank)
            };
            all.extend(entries(&agent["permission"], Some(name)).into_iter().map(rank));
        }
        all
    });
}

fn fields(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    object.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}

/// A word in place of an object stands for `{"*": word}`.
fn by_pattern(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value.is_string().then_some(("*", value)).into_iter().chain(fields(value))
}

fn entries(permission: &Value, agent: Option<&str>) -> Vec<PermissionEntry> {
    let entry = |tool: &str, pattern: &str, word: &Value| {
        let decision = serde_json::from_value(word.clone()).ok();
        let meaning = meaning(tool, pattern, decision.unwrap_or(Deny));
        let (meaning, place) = match (agent, decision) {
            (Some(agent), _) => (meaning.left_out("it is for one agent"), format!("{agent}: ")),
            (None, None) => (meaning.left_out(UNKNOWN_FORM), String::new()),
            (None, Some(_)) => (meaning, String::new()),
        };
        meaning.entry(format!("{place}{tool}: {pattern}"), decision.unwrap_or(Deny))
    };
    let of_tool = |(tool, value)| by_pattern(value).map(move |(it, word)| entry(tool, it, word));
    by_pattern(permission).flat_map(of_tool).collect()
}

fn meaning(tool: &str, pattern: &str, decision: Decision) -> Meaning {
    match (tool, pattern) {
        ("*", _) => {
            Meaning::none(Area::Anything, "for every call, set `default` under [permissions]")
        }
        ("bash", _) => patterns::command_glob(pattern, decision),
        ("read", _) => paths(ConditionKind::Read, pattern, decision),
        ("edit", _) => paths(ConditionKind::Write, pattern, decision),
        ("webfetch", "*") => patterns::fetch(""),
        ("webfetch", _) => Meaning::none(Area::Web, UNKNOWN_FORM),
        ("external_directory" | "doom_loop", _) => {
            Meaning::none(Area::Nothing, "it stays the host's own")
        }
        (_, "*") => patterns::other_tool(tool, decision),
        _ => Meaning::none(Area::Tools(tool.to_owned()), UNKNOWN_FORM),
    }
}

/// Its `*` spans folders.
fn paths(kind: ConditionKind, pattern: &str, decision: Decision) -> Meaning {
    let pattern = pattern.replace("**", "*");
    match (pattern.strip_suffix("/*"), pattern.starts_with('*')) {
        _ if pattern == "*" => patterns::paths(kind, "", decision),
        _ if decision != Allow => {
            let spanning = pattern.replace("/*", "/**/*").replace("*/", "**/").replace("***", "**");
            patterns::paths(kind, &spanning, decision)
        }
        (Some(folder), _) => patterns::paths(kind, &format!("{folder}/**"), decision),
        (None, true) => patterns::paths(kind, &pattern, decision),
        (None, false) => patterns::rooted_paths(kind, &pattern, decision),
    }
}
