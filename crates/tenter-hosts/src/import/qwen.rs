//! Qwen Code: `permissions` in Claude Code's syntax, and the older lists that it has from Gemini CLI.

use tenter_hooks::Decision::{self, Allow};

use super::entry::{Area, Condition, ConditionKind, Meaning};
use super::patterns::{self, UNKNOWN_FORM};
use super::settings::{Settings, three_lists};
use super::{claude, gemini};
use crate::Scope;

pub(super) fn read(settings: &mut Settings) {
    let scope = settings.scope;
    settings.read_json(settings.paths(&[".qwen/settings.json"], &["settings.json"]), |json| {
        let mut entries = three_lists(&json["permissions"], |text, it| meaning(text, it, scope));
        entries.extend(gemini::tool_lists(json));
        entries
    });
}

fn meaning(text: &str, decision: Decision, scope: Scope) -> Meaning {
    // Unlike in Claude Code, a name without a folder is not sought at every depth.
    let paths = |kind, pattern: &str| match pattern.contains('/') {
        true => claude::paths(kind, pattern, decision, scope),
        false => patterns::rooted_paths(kind, pattern, decision),
    };
    match patterns::tool_and_specifier(text) {
        ("Bash" | "Shell" | "ShellTool" | "run_shell_command", command) => {
            let command = command.strip_suffix(":*").unwrap_or(command);
            // Without a wildcard it is a prefix.
            match command.contains('*') {
                true => patterns::command_glob(command, decision),
                false => patterns::command_prefix(command, decision),
            }
        }
        ("Read" | "ReadFile" | "ReadFileTool" | "read_file", it) => paths(ConditionKind::Read, it),
        ("Write" | "WriteFile" | "WriteFileTool" | "write_file", "") if decision != Allow => {
            Meaning(Area::Writing, patterns::other_tool("create", decision).1)
        }
        ("Edit" | "EditTool" | "edit" | "replace", it)
        | ("Write" | "WriteFile" | "WriteFileTool" | "write_file", it) => {
            paths(ConditionKind::Write, it)
        }
        ("WebFetch" | "WebFetchTool" | "web_fetch", domain) => {
            with_subdomains(domain.trim_start_matches("domain:"))
        }
        (name, "") => match name.strip_prefix("mcp__") {
            Some(name) => patterns::joined_mcp_tool(name, decision),
            None => patterns::other_tool(name, decision),
        },
        (name, _) => Meaning::none(Area::Tools(name.to_owned()), UNKNOWN_FORM),
    }
}

fn with_subdomains(domain: &str) -> Meaning {
    if domain.is_empty() || domain.contains('*') {
        return patterns::fetch(domain);
    }
    let patterns = vec![domain.to_owned(), format!("*.{domain}")];
    Meaning(Area::Web, Ok(Condition { kind: ConditionKind::Fetch, patterns }))
}
