//! Claude Code: `permissions` in its settings.

use tenter_hooks::Decision::{self, Allow};

use super::entry::{Area, ConditionKind, Meaning};
use super::patterns::{self, UNKNOWN_FORM};
use super::settings::{Settings, left_out, three_lists};
use crate::Scope;

pub(super) fn read(settings: &mut Settings) {
    let in_project = [".claude/settings.json", ".claude/settings.local.json"];
    let scope = settings.scope;
    settings.read_json(settings.paths(&in_project, &["settings.json"]), |json| {
        let lists = &json["permissions"];
        let mut entries = three_lists(lists, |text, decision| meaning(text, decision, scope));
        entries.extend(left_out(lists, "defaultMode", "a mode stays the host's own"));
        entries.extend(left_out(lists, "additionalDirectories", "it stays the host's own"));
        entries
    });
}

fn meaning(text: &str, decision: Decision, scope: Scope) -> Meaning {
    match patterns::tool_and_specifier(text) {
        ("Bash", "") => patterns::command_prefix("", decision),
        ("Bash" | "PowerShell", glob) if !glob.is_empty() => command(glob, decision),
        ("Read", pattern) => paths(ConditionKind::Read, pattern, decision, scope),
        ("Edit", pattern) => paths(ConditionKind::Write, pattern, decision, scope),
        ("Write", pattern) if decision == Allow && !pattern.is_empty() => {
            Meaning::none(Area::Nothing, "Claude Code ignores it too, and reads only `Edit(path)`")
        }
        ("Write", "") if decision != Allow => {
            Meaning(Area::Writing, patterns::other_tool("create", decision).1)
        }
        ("Write", pattern) => paths(ConditionKind::Write, pattern, decision, scope),
        ("WebFetch", "") => patterns::fetch(""),
        ("WebFetch", domain) => match domain.strip_prefix("domain:") {
            Some(domain) => patterns::fetch(domain.trim()),
            None => Meaning::none(Area::Web, UNKNOWN_FORM),
        },
        ("PowerShell" | "Monitor" | "MultiEdit" | "NotebookEdit", _) => {
            Meaning::none(Area::Nothing, "a rule on this tool would cover all tools of its kind")
        }
        (name, "") => match name.strip_prefix("mcp__") {
            Some(name) => patterns::joined_mcp_tool(name, decision),
            None => patterns::other_tool(name, decision),
        },
        (name, _) => Meaning::none(Area::Tools(name.to_owned()), UNKNOWN_FORM),
    }
}

/// A last `:*` is an older spelling of ` *`.
fn command(glob: &str, decision: Decision) -> Meaning {
    match glob.strip_suffix(":*") {
        Some(start) => patterns::command_glob(&format!("{start} *"), decision),
        None => patterns::command_glob(glob, decision),
    }
}

/// `//` starts at the file system's root, and `/` at the place that the settings are for.
pub(super) fn paths(
    kind: ConditionKind,
    pattern: &str,
    decision: Decision,
    scope: Scope,
) -> Meaning {
    match pattern.strip_prefix('/') {
        Some(absolute) if absolute.starts_with('/') => patterns::paths(kind, absolute, decision),
        Some(_) if scope == Scope::User && decision == Allow => {
            Meaning::none(Area::Nothing, "in a user's settings, `/` need not be a project's root")
        }
        Some(relative) => patterns::paths(kind, &format!("./{relative}"), decision),
        None => patterns::paths(kind, pattern, decision),
    }
}
