//! Gemini CLI: the lists under `tools` in its settings, and the rules of its policy engine.

use serde_json::Value;
use tenter_hooks::Decision::{self, Allow, Ask, Deny};

use super::PermissionEntry;
use super::entry::{Area, ConditionKind, Meaning};
use super::patterns::{self, UNKNOWN_FORM};
use super::settings::{Settings, items, left_out, list};
use crate::Scope;

const SHELL: &str = "run_shell_command";
/// A policy's priorities run from 0 to 999. The settings' restrictions are taken to rank above
/// them, and what the settings allow below them.
const ABOVE_POLICIES: i64 = 1000;
/// The keys of a policy's rule that do not narrow it in a way that tenter cannot follow.
const UNDERSTOOD: [&str; 9] = [
    "toolName",
    "mcpName",
    "commandPrefix",
    "decision",
    "priority",
    "denyMessage",
    "deny_message",
    "allowRedirection",
    "allowCommandSubstitution",
];

pub(super) fn read(settings: &mut Settings) {
    settings.read_json(settings.paths(&[".gemini/settings.json"], &["settings.json"]), |json| {
        let rank = |entry: PermissionEntry| {
            let rank = if entry.allows() { -1 } else { ABOVE_POLICIES };
            entry.ranked(rank)
        };
        tool_lists(json).into_iter().map(rank).collect()
    });
    let scope = settings.scope;
    settings.read_text(settings.paths_in(".gemini/policies", "policies", "toml"), |text| {
        let policy: Value = toml::from_str(text).map_err(|error| error.message().to_owned())?;
        Ok(items(&policy["rule"]).iter().flat_map(|rule| policy_rule(rule, scope)).collect())
    });
}

/// The lists under `tools`, and under their older names.
pub(super) fn tool_lists(json: &Value) -> Vec<PermissionEntry> {
    let tools = &json["tools"];
    let lists = [
        (&tools["allowed"], Allow),
        (&json["allowedTools"], Allow),
        (&tools["confirmationRequired"], Ask),
        (&tools["exclude"], Deny),
        (&json["excludeTools"], Deny),
    ];
    let entries = lists.into_iter().flat_map(|(it, decision)| list(it, decision, listed_tool));
    entries.chain(left_out(tools, "core", "which tools exist stays the host's own")).collect()
}

fn listed_tool(text: &str, decision: Decision) -> Meaning {
    match patterns::tool_and_specifier(text) {
        // `*` is no wildcard here, so it must not come to stand for every command.
        (_, "") if decision == Allow && text.ends_with(')') => {
            Meaning::none(Area::Nothing, UNKNOWN_FORM)
        }
        (SHELL | "ShellTool", prefix) => patterns::command_prefix(prefix, decision),
        (name, "") => tool(name, decision),
        (name, _) => tool(name, decision).left_out(UNKNOWN_FORM),
    }
}

fn tool(name: &str, decision: Decision) -> Meaning {
    let file_tool = |area, kind| match decision {
        Allow => patterns::paths(kind, "", decision),
        _ => Meaning(area, patterns::other_tool(name, decision).1),
    };
    match name {
        "*" => Meaning::none(Area::Anything, "for every call, set `default` under [permissions]"),
        SHELL => patterns::command_prefix("", decision),
        "read_file" | "read_many_files" => file_tool(Area::Reading, ConditionKind::Read),
        "write_file" | "replace" => file_tool(Area::Writing, ConditionKind::Write),
        "web_fetch" => patterns::fetch(""),
        _ if name.contains("__") => {
            patterns::joined_mcp_tool(name.trim_start_matches("mcp__"), decision)
        }
        _ => patterns::other_tool(name, decision),
    }
}

fn policy_rule(rule: &Value, scope: Scope) -> Vec<PermissionEntry> {
    let decision = match rule["decision"].as_str() {
        Some("allow") => Allow,
        Some("ask_user") => Ask,
        _ => Deny,
    };
    let texts = |key: &str| items(&rule[key]).iter().filter_map(Value::as_str).collect::<Vec<_>>();
    let (prefixes, server) = (texts("commandPrefix"), rule["mcpName"].as_str());
    let mut names = texts("toolName");
    if names.is_empty() {
        names.push(if rule.get("commandRegex").is_some() { SHELL } else { "*" });
    }
    let of_tool = |name: &str| match server {
        Some(server) => (format!("{server}: {name}"), patterns::mcp_tool(server, name, decision)),
        None => (name.to_owned(), tool(name, decision)),
    };
    let of_prefix = |it: &str| (format!("{SHELL}({it})"), patterns::command_prefix(it, decision));
    let meanings: Vec<_> = match rule.get("commandPrefix") {
        Some(_) => prefixes.into_iter().map(of_prefix).collect(),
        None => names.into_iter().map(of_tool).collect(),
    };
    let mut keys = rule.as_object().into_iter().flat_map(|fields| fields.keys());
    let narrowing = keys.find(|key| !UNDERSTOOD.contains(&key.as_str()));
    let entry = |(text, meaning): (String, Meaning)| match narrowing {
        Some(key) => meaning
            .left_out("a rule has no such condition")
            .entry(format!("{text} with {key} = {}", rule[key]), decision),
        None if decision == Allow && scope == Scope::Project => {
            Meaning::none(Area::Nothing, "Gemini CLI reads no policy of a project")
                .entry(text, Allow)
        }
        None => meaning.entry(text, decision),
    };
    let priority = rule["priority"].as_i64().unwrap_or_default();
    meanings.into_iter().map(|it| entry(it).ranked(priority)).collect()
}
