//! VS Code: the `autoApprove` settings of its chat, where `false` means that a person is asked.

use std::env;
use std::path::PathBuf;

use serde_json::Value;
use tenter_hooks::Decision::{self, Allow, Ask};

use super::PermissionEntry;
use super::entry::{Area, ConditionKind, Meaning};
use super::patterns;
use super::settings::{Settings, left_out};
use crate::Scope;

const REGULAR_EXPRESSION: &str = "a rule takes no regular expression for a command";

pub(super) fn read(settings: &mut Settings) {
    let files = match settings.scope {
        Scope::Project => settings.paths(&[".vscode/settings.json"], &[]),
        Scope::User => Vec::from_iter(user_settings()),
    };
    settings.read_json(files, |json| {
        let mut all = entries(&json["chat.tools.terminal.autoApprove"], command);
        all.extend(entries(&json["chat.tools.edits.autoApprove"], edit));
        all.extend(entries(&json["chat.tools.urls.autoApprove"], url));
        all.extend(left_out(json, "chat.tools.global.autoApprove", "a mode stays the host's own"));
        all
    });
}

fn user_settings() -> Option<PathBuf> {
    let folder: PathBuf = match env::consts::OS {
        "windows" => env::var_os("APPDATA")?.into(),
        "macos" => env::home_dir()?.join("Library/Application Support"),
        _ => match env::var_os("XDG_CONFIG_HOME") {
            Some(folder) if !folder.is_empty() => folder.into(),
            _ => env::home_dir()?.join(".config"),
        },
    };
    Some(folder.join("Code/User/settings.json"))
}

/// A value is a boolean, or an object that holds one. `null` only takes back a default.
fn entries(setting: &Value, meaning: fn(&str, Decision) -> Meaning) -> Vec<PermissionEntry> {
    let entry = |(key, value): (&String, &Value)| {
        let approves = [value, &value["approve"], &value["approveRequest"]];
        let decision = if approves.into_iter().find_map(Value::as_bool)? { Allow } else { Ask };
        Some(meaning(key, decision).entry(key, decision)).filter(|_| !key.trim().is_empty())
    };
    setting.as_object().into_iter().flatten().filter_map(entry).collect()
}

fn command(key: &str, decision: Decision) -> Meaning {
    let between_slashes = key.strip_prefix('/').and_then(|rest| rest.rsplit_once('/'));
    match between_slashes.filter(|(_, flags)| flags.chars().all(|c| "dgimsuvy".contains(c))) {
        None => patterns::command_prefix(key, decision),
        Some((expression, _)) => match literal_line(expression) {
            Some(line) if decision == Allow => patterns::exact_line(&line),
            Some(line) => patterns::command_prefix(&line, decision),
            None => Meaning::none(Area::Commands(String::new()), REGULAR_EXPRESSION),
        },
    }
}

/// The one line that an expression matches, in the form that VS Code saves for "Always allow".
fn literal_line(expression: &str) -> Option<String> {
    let (mut rest, mut line) =
        (expression.strip_prefix('^')?.strip_suffix('$')?.chars(), String::new());
    while let Some(c) = rest.next() {
        line.push(match c {
            '\\' => rest.next().filter(|escaped| !escaped.is_alphanumeric())?,
            _ if ".*+?()[]{}|^$".contains(c) => return None,
            _ => c,
        });
    }
    Some(line).filter(|line| !line.trim().is_empty())
}

fn edit(glob: &str, decision: Decision) -> Meaning {
    match decision {
        Allow => Meaning::none(Area::Nothing, "VS Code's built-in exceptions to it would be lost"),
        _ => patterns::paths(ConditionKind::Write, glob, decision),
    }
}

fn url(pattern: &str, _: Decision) -> Meaning {
    patterns::fetch(&pattern.strip_suffix("/*").map_or(pattern.into(), |it| format!("{it}/**")))
}
