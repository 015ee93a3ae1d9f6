//! Cursor: its CLI's `permissions`, and the editor's allowlists.

use tenter_hooks::Decision::{self, Allow};

use super::entry::{Area, ConditionKind, Meaning};
use super::patterns::{self, UNKNOWN_FORM};
use super::settings::{Settings, list, three_lists};

pub(super) fn read(settings: &mut Settings) {
    settings.read_json(settings.paths(&[".cursor/cli.json"], &["cli-config.json"]), |json| {
        three_lists(&json["permissions"], token)
    });
    let files = settings.paths(&[".cursor/permissions.json"], &["permissions.json"]);
    settings.read_json(files, |json| {
        let commands = list(&json["terminalAllowlist"], Allow, patterns::command_prefix);
        [commands, list(&json["mcpAllowlist"], Allow, mcp_tool)].concat()
    });
}

fn token(text: &str, decision: Decision) -> Meaning {
    match patterns::tool_and_specifier(text) {
        (_, "") if !text.ends_with("*)") => Meaning::none(Area::Nothing, UNKNOWN_FORM),
        ("Shell", command) => shell(command, decision),
        ("Read", glob) => patterns::rooted_paths(ConditionKind::Read, glob, decision),
        ("Write", glob) => patterns::rooted_paths(ConditionKind::Write, glob, decision),
        ("WebFetch", domain) => patterns::fetch(domain),
        ("Mcp", tool) => mcp_tool(tool, decision),
        _ => Meaning::none(Area::Nothing, UNKNOWN_FORM),
    }
}

/// A program with any arguments, or `PROGRAM:ARGUMENTS` with a glob for them.
fn shell(command: &str, decision: Decision) -> Meaning {
    match command.split_once(':') {
        Some((program, glob)) if !program.contains(' ') => {
            patterns::command_glob(&format!("{program} {glob}"), decision)
        }
        _ if command.contains(' ') => patterns::command_glob(command, decision),
        _ => patterns::command_prefix(command, decision),
    }
}

fn mcp_tool(name: &str, decision: Decision) -> Meaning {
    let (server, tool) = name.split_once(':').unwrap_or(("*", "*"));
    patterns::mcp_tool(server, tool, decision)
}
