//! The SQL, commands, paths and addresses among the arguments of a tool that no host's table has.

mod commands;
mod paths;
mod words;

use serde_json::Value;
use tenter_hooks::{Action, ArgumentKind};

use super::{Patch, file_at};
use paths::Neighbours;
use words::{Words, has, plain};

// Keys are compared in lower case, without `_` and `-`.
const SQL_KEYS: &str = "sql sqlquery sqlstatement sqlstatements sqltext statement statements stmt query queries cql ddl";
const PATCH_KEYS: [&str; 5] = ["input", "patch", "patchText", "patch_text", "diff"];
const URL_KEYS: &str = "url urls uri uris href endpoint baseurl";
/// A tool that passes a call on may have that call's arguments here, as a string of JSON.
const ARGUMENTS_KEYS: &str = "arguments args input params parameters payload toolargs toolinput";

/// With one of these words in a tool's name, a query is no SQL.
const SEARCHES: &str = "search docs documentation lookup resolve ask explain";

pub(super) fn suggested_actions(tool: &str, args: &Value) -> Vec<Action> {
    let name = Words::of(tool);
    let commands = commands::of_whole_call(&name, args).into_iter();
    let mut actions: Vec<_> = commands.map(|text| argument(ArgumentKind::Command, text)).collect();
    actions.extend(patched_files(args));
    collect(&name, args, true, &mut actions);
    actions
}

/// The files of a patch in `apply_patch`'s format, which many tools take under other names.
fn patched_files(args: &Value) -> impl Iterator<Item = Action> {
    let texts = PATCH_KEYS.iter().map(|key| &args[key]).chain([args]).filter_map(Value::as_str);
    let patches = texts.filter(|text| text.trim_start().starts_with("***"));
    patches.flat_map(|text| Patch(text).actions().unwrap_or_default()).filter_map(|action| {
        let (kind, path) = match action {
            Action::Write { path, .. } => (ArgumentKind::WritePath, path),
            Action::Delete { path } => (ArgumentKind::DeletePath, path),
            _ => return None,
        };
        Some(argument(kind, path.to_string_lossy()))
    })
}

/// `serde_json` limits how deep this goes, since JSON in a string is decoded only once.
fn collect(name: &Words, value: &Value, decodes: bool, actions: &mut Vec<Action>) {
    let fields = match value {
        Value::Array(items) => {
            return items.iter().for_each(|item| collect(name, item, decodes, actions));
        }
        Value::Object(fields) => fields,
        _ => return,
    };
    // Comparing keys takes time, and a large table has many objects with no text to judge.
    if !fields.values().any(|field| field.is_string() || field.is_array()) {
        return fields.values().for_each(|field| collect(name, field, decodes, actions));
    }
    let name = &*paths::with_operation(name, fields);
    let lines = commands::in_object(name, fields).into_iter();
    actions.extend(lines.map(|line| argument(ArgumentKind::Command, line)));
    let neighbours = Neighbours::of(fields);
    for (key, field) in fields {
        if texts(field).next().is_some() {
            add_texts(name, key, field, neighbours, actions);
        }
        let encoded = field.as_str().filter(|_| decodes && has(ARGUMENTS_KEYS, &plain(key)));
        match encoded.map(crate::json::parse) {
            Some(Ok(inner)) => collect(name, &inner, false, actions),
            _ => collect(name, field, decodes, actions),
        }
    }
}

fn add_texts(
    name: &Words,
    key: &str,
    field: &Value,
    neighbours: Neighbours,
    actions: &mut Vec<Action>,
) {
    let (plain, words) = (plain(key), Words::of(key));
    if has(SQL_KEYS, &plain) {
        let is_search = has("query queries", &plain) && name.include(SEARCHES);
        let statements = texts(field).filter(|_| !is_search);
        return actions.extend(statements.map(|text| argument(ArgumentKind::Sql, text)));
    }
    let (is_url, use_of_path) = (has(URL_KEYS, &plain), paths::kind(name, &words, neighbours));
    let use_of_file_address = use_of_path.or_else(|| paths::kind_of_address(name, &words));
    actions.extend(texts(field).filter_map(|text| match file_at(text) {
        Some(path) => Some(argument(use_of_file_address?, path.to_string_lossy())),
        None if is_url => could_be_address(text).then(|| argument(ArgumentKind::Url, text)),
        None => use_of_path.filter(|_| paths::could_be_path(text)).map(|it| argument(it, text)),
    }));
}

fn argument(kind: ArgumentKind, text: impl Into<String>) -> Action {
    Action::Argument { kind, text: text.into() }
}

/// A route such as `/v1/users` and a resource such as `note://7` name no host.
fn could_be_address(text: &str) -> bool {
    match text.trim().split_once(":/") {
        Some((scheme, _)) => has("http https ws wss ftp ssh git", &scheme.to_ascii_lowercase()),
        None => {
            text.split('/').next().is_some_and(|host| host.trim_matches('.').contains(['.', ':']))
        }
    }
}

/// The text of a value, or the texts in a list.
fn texts(value: &Value) -> impl Iterator<Item = &str> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(Value::as_str).filter(|text| !text.is_empty())
}
