//! The forms of pattern that several hosts share, as tenter's patterns.
//!
//! A pattern that allows comes out the same or narrower. One that restricts may come out wider.

use serde_json::json;
use tenter_hooks::Decision::{self, Allow};

use super::entry::{Area, Condition, ConditionKind, Meaning};
use crate::ADAPTERS;

pub(super) const UNKNOWN_FORM: &str = "tenter does not know this form";
const WOULD_WIDEN: &str = "as a rule, its wildcard would allow more";
const SHELL_SYNTAX: &str = "a rule describes one command, without shell syntax";

/// Whether the specifier is there and names nothing, as in `Bash()`, `Bash(:*)` or
/// `WebFetch(domain:)`. A slip of that kind must not come to allow the whole tool.
pub(super) fn has_blank_specifier(text: &str) -> bool {
    let split = text.strip_suffix(')').and_then(|rest| rest.split_once('('));
    split.is_some_and(|(_, it)| matches!(&*it.replace(' ', ""), "" | ":*" | ":" | "domain:"))
}

/// `Tool(specifier)` or `Tool`. The specifier is empty if it is missing or `*`.
pub(super) fn tool_and_specifier(text: &str) -> (&str, &str) {
    let split = text.trim().strip_suffix(')').and_then(|rest| rest.split_once('('));
    let (tool, specifier) = split.unwrap_or((text, ""));
    (tool.trim(), Some(specifier.trim()).filter(|it| *it != "*").unwrap_or_default())
}

/// A pattern for a whole command, in which `*` is any text. A last ` *` also matches no arguments.
pub(super) fn command_glob(glob: &str, decision: Decision) -> Meaning {
    let start = glob.trim_end_matches('*');
    if decision != Allow {
        let area = Area::Commands(glob.split('*').next().unwrap_or_default().trim().to_owned());
        return Meaning(area, command_prefix(glob.trim_end_matches(" *"), decision).1);
    }
    match (start.contains('*'), start == glob) {
        (true, _) => Meaning::none(Area::Commands(String::new()), WOULD_WIDEN),
        (false, true) => exact_line(glob),
        (false, false) => command_prefix(start, decision),
    }
}

/// A command and nothing after it. A `command` pattern would let any arguments follow.
pub(super) fn exact_line(line: &str) -> Meaning {
    let escape = |c: char| if "*?[".contains(c) { format!("[{c}]") } else { c.to_string() };
    let pattern = line.chars().map(escape).collect();
    Meaning::of(Area::Commands(line.to_owned()), ConditionKind::Line, Ok(pattern))
}

/// The words that a command starts with, as a shell would quote them. No words are all commands.
pub(super) fn command_prefix(prefix: &str, decision: Decision) -> Meaning {
    let (prefix, is_syntax) = (prefix.trim(), |c| ";&|<>$`()\\#\n".contains(c));
    let area = Area::Commands(prefix.to_owned());
    match shlex::split(prefix).filter(|_| !prefix.contains(is_syntax)) {
        Some(words) if words.is_empty() || words == ["*"] && decision != Allow => {
            Meaning::of(Area::Commands(String::new()), ConditionKind::Tool, Ok("bash".into()))
        }
        Some(words) => {
            let words: Vec<_> = words.into_iter().map(|word| vec![word]).collect();
            Meaning(area, command_words(&words, decision).1)
        }
        None => Meaning::none(area, SHELL_SYNTAX),
    }
}

/// The words that a command starts with, each as its alternatives.
pub(super) fn command_words(words: &[Vec<String>], decision: Decision) -> Meaning {
    let fixed = words.iter().map_while(|choices| choices.first().filter(|_| choices.len() == 1));
    let area = Area::Commands(fixed.cloned().collect::<Vec<_>>().join(" "));
    let is_special = |c| "|'\"\\\n".contains(c) || decision == Allow && "*?[".contains(c);
    let word = |choices: &Vec<String>| {
        let is_plain = !choices.iter().any(|it| it.is_empty() || it.contains(is_special));
        let word = Some(choices.join("|")).filter(|word| is_plain && !word.is_empty())?;
        Some(if word.contains(char::is_whitespace) { format!("'{word}'") } else { word })
    };
    let words = words.iter().map(word).collect::<Option<Vec<_>>>();
    let pattern = words.map(|words| words.join(" ")).filter(|pattern| !pattern.is_empty());
    let why = "it holds a sign that means something else in a rule";
    Meaning::of(area, ConditionKind::Command, pattern.ok_or(why))
}

/// A pattern of paths in tenter's syntax. An empty one stands for all files, which for an entry that
/// allows are the project's: hosts still ask about others.
pub(super) fn paths(kind: ConditionKind, pattern: &str, decision: Decision) -> Meaning {
    let (area, tools) = match kind {
        ConditionKind::Read => (Area::Reading, &["view", "grep"]),
        _ => (Area::Writing, &["create", "edit"]),
    };
    let pattern = match pattern {
        "" if decision != Allow => {
            let patterns = tools.map(String::from).into();
            return Meaning(area, Ok(Condition { kind: ConditionKind::Tool, patterns }));
        }
        "" | "**" | "**/*" | "./**/*" => Ok("./**".to_owned()),
        _ if pattern.starts_with('!') || pattern.contains('\\') => Err(UNKNOWN_FORM),
        _ if decision != Allow => Ok(pattern.to_owned()),
        _ if pattern.contains(['{', '$']) => Err(WOULD_WIDEN),
        _ => match pattern.strip_suffix("/**/*") {
            Some(folder) => Ok(format!("{folder}/**")),
            // In a rule, `src/*` takes in the folders that it matches.
            None if pattern.ends_with('*') && !pattern.ends_with("/**") => Err(WOULD_WIDEN),
            None if pattern.ends_with('/') => Ok(format!("{pattern}**")),
            None => Ok(pattern.to_owned()),
        },
    };
    Meaning::of(area, kind, pattern)
}

/// A glob that starts at the project's root even if it has no `/`.
pub(super) fn rooted_paths(kind: ConditionKind, glob: &str, decision: Decision) -> Meaning {
    match decision == Allow && !glob.is_empty() && !glob.contains('/') {
        true => paths(kind, &format!("./{glob}"), decision),
        false => paths(kind, glob, decision),
    }
}

/// What a fetch tool may be given. An empty pattern stands for every address.
pub(super) fn fetch(pattern: &str) -> Meaning {
    match pattern {
        "" | "*" => Meaning::of(Area::Web, ConditionKind::Tool, Ok("web_fetch".to_owned())),
        _ => Meaning::of(Area::Web, ConditionKind::Fetch, Ok(pattern.to_owned())),
    }
}

/// One tool of an MCP server, or with `*` all of them.
pub(super) fn mcp_tool(server: &str, tool: &str, decision: Decision) -> Meaning {
    let name = format!("{server}-{tool}");
    let area = Area::Tools(name.split('*').next().unwrap_or_default().to_owned());
    let pattern = match decision == Allow && name.contains(['*', '?', '[']) {
        true => Err("a wildcard would also cover other servers' tools; name each tool"),
        false if server == "*" && tool == "*" => Ok("mcp__*".to_owned()),
        false => Ok(name),
    };
    Meaning::of(area, ConditionKind::Tool, pattern)
}

/// `mcp__SERVER__TOOL`, `mcp__SERVER__*` or `mcp__SERVER`, without its `mcp__`.
pub(super) fn joined_mcp_tool(name: &str, decision: Decision) -> Meaning {
    let (server, tool) = name.split_once("__").unwrap_or((name, "*"));
    mcp_tool(server, tool, decision)
}

/// A tool by its name alone.
pub(super) fn other_tool(name: &str, decision: Decision) -> Meaning {
    let is_plain =
        |c: char| c.is_alphanumeric() || "_-.".contains(c) || decision != Allow && c == '*';
    let has_effects = |name| {
        ADAPTERS.iter().any(|adapter| (adapter.host.describe)(name, &json!({})).has_known_effects())
    };
    if name.is_empty() || !name.chars().all(is_plain) {
        return Meaning::none(Area::Nothing, UNKNOWN_FORM);
    }
    let pattern = match decision == Allow && has_effects(name) {
        true => Err("a rule on this tool would cover all tools of its kind, in any folder"),
        false => Ok(name.to_owned()),
    };
    let start = name.split('*').next().unwrap_or_default();
    Meaning::of(Area::Tools(start.to_owned()), ConditionKind::Tool, pattern)
}
