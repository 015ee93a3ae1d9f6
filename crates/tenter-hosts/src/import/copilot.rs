//! Copilot CLI: the approvals that it has saved for a project, and its lists of URLs.

use std::path::Path;

use serde_json::Value;
use tenter_home::real_path;
use tenter_hooks::Decision::{self, Allow, Deny};

use super::PermissionEntry;
use super::entry::{Area, ConditionKind, Meaning};
use super::patterns;
use super::settings::{Settings, items, left_out, list};
use crate::Scope;

pub(super) fn read(settings: &mut Settings) {
    let in_project = [".github/copilot/settings.json", ".github/copilot/settings.local.json"];
    let scope = settings.scope;
    settings.read_json(settings.paths(&in_project, &["settings.json", "config.json"]), |json| {
        let allowed = list(&json["allowedUrls"], Allow, |text, decision| match scope {
            Scope::User => url(text, decision),
            Scope::Project => Meaning::none(Area::Nothing, "Copilot lets no project allow a URL"),
        });
        [allowed, list(&json["deniedUrls"], Deny, url)].concat()
    });
    if scope == Scope::Project {
        let saved = settings.user_folder.iter().map(|it| it.join("permissions-config.json"));
        let project = settings.project.id().to_owned();
        settings.read_json(saved.collect(), |json| {
            let locations = json["locations"].as_object().into_iter().flatten();
            let here = locations.filter(|(folder, _)| real_path(Path::new(folder)) == project);
            here.flat_map(|(_, saved)| saved_entries(saved)).collect()
        });
    }
}

/// A pattern with no scheme is for HTTPS alone. A denied URL is denied to commands too.
fn url(text: &str, decision: Decision) -> Meaning {
    match decision {
        Allow if text.contains("://") => patterns::fetch(text),
        Allow => patterns::fetch(&format!("https://{text}")),
        _ => Meaning::of(Area::Web, ConditionKind::Address, Ok(text.to_owned())),
    }
}

fn saved_entries(saved: &Value) -> Vec<PermissionEntry> {
    let approvals = items(&saved["tool_approvals"]).iter().flat_map(approval);
    approvals.chain(left_out(saved, "allowed_directories", "it stays the host's own")).collect()
}

fn approval(approval: &Value) -> Vec<PermissionEntry> {
    let (server, tool) = (approval["serverName"].as_str(), approval["toolName"].as_str());
    let meaning = match (approval["kind"].as_str().unwrap_or_default(), server, tool) {
        ("commands", ..) => return list(&approval["commandIdentifiers"], Allow, command),
        ("read", ..) => patterns::paths(ConditionKind::Read, "", Allow),
        ("write", ..) => patterns::paths(ConditionKind::Write, "", Allow),
        ("mcp", Some(server), tool) => patterns::mcp_tool(server, tool.unwrap_or("*"), Allow),
        ("custom-tool", _, Some(tool)) => patterns::other_tool(tool, Allow),
        _ => Meaning::none(Area::Nothing, "it is no approval of a tool call"),
    };
    vec![meaning.entry(approval.to_string(), Allow)]
}

fn command(identifier: &str, decision: Decision) -> Meaning {
    match identifier.strip_suffix(":*").filter(|stem| !stem.trim().is_empty()) {
        Some(stem) => patterns::command_prefix(stem, decision),
        None => patterns::exact_line(identifier),
    }
}
