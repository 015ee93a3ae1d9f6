//! tenter's entries under the `hooks` key, among those of the user.
//!
//! Each event has a list. On Copilot and Cursor its items are handlers; on the other hosts they are groups,
//! each with a list of handlers under `hooks`.

use std::time::Duration;

use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject};
use serde_json::{Value, json};

use super::command::{HookCommand, has_users_addition, recognise, shell_line};
use super::{Installation, Installed};
use crate::{Adapter, HostEvent};

/// A group for a host that can be told to stop when a hook fails.
pub(crate) fn fail_closed_group(command: &str, event: HostEvent, timeout: Duration) -> Value {
    let mut handler = json!({"type": "command", "command": command, "timeout": timeout.as_secs()});
    if event.is_gating() {
        handler["onFailure"] = "block".into();
    }
    json!({"hooks": [handler]})
}

pub(super) fn install(
    settings: &CstObject,
    adapter: &'static Adapter,
    [program, advice]: [&str; 2],
    installation: Installation,
) -> Result<(), String> {
    require_unique_keys(settings)?;
    require_no_additions(settings, adapter)?;
    let hooks = settings.object_value_or_create("hooks").ok_or("`hooks` is not an object")?;
    require_unique_keys(&hooks)?;
    for event in adapter.events() {
        let list = hooks.array_value_or_create(event.name);
        let list = list.ok_or_else(|| format!("`hooks.{}` is not a list", event.name))?;
        let entry = (adapter.setup.entry)(HookCommand { program, advice, event, installation });
        let ours =
            |item: &CstNode| handlers(&value(item)).any(|it| recognise(it, adapter).is_some());
        let present: Vec<_> = list.elements().into_iter().filter(ours).collect();
        if matches!(&present[..], [only] if value(only) == entry) {
            continue;
        }
        // Codex ties its trust in the user's other hooks to their places in the list.
        let alone = |item: &&CstNode| handlers(&value(item)).count() == 1;
        let place = present.first().filter(alone).and_then(CstNode::element_index);
        take_out(&list, adapter);
        list.insert(place.unwrap_or(list.elements().len()), input(entry));
    }
    Ok(())
}

/// Returns whether there was anything to take out.
pub(super) fn remove(settings: &CstObject, adapter: &Adapter) -> bool {
    let Some(hooks) = settings.object_value("hooks") else { return false };
    let mut removed = false;
    for event in hooks.properties() {
        let Some(list) = event.array_value().filter(|list| take_out(list, adapter)) else {
            continue;
        };
        removed = true;
        if list.elements().is_empty() {
            event.remove();
        }
    }
    if let Some(key) = settings.get("hooks").filter(|_| removed && hooks.properties().is_empty()) {
        key.remove();
    }
    removed
}

pub(super) fn installed(settings: &Value, adapter: &'static Adapter) -> Option<Installed> {
    let (mut programs, mut missing_events, mut installation) = (Vec::new(), Vec::new(), None);
    for event in adapter.events() {
        let items = settings["hooks"][event.name].as_array().into_iter().flatten();
        match items.flat_map(handlers).find_map(|handler| recognise(handler, adapter)) {
            Some((program, of)) => {
                installation.get_or_insert(of);
                programs.extend((!programs.contains(&program)).then_some(program));
            }
            None => missing_events.push(event),
        }
    }
    Some(Installed { installation: installation?, programs, missing_events })
}

/// The shell line of tenter's handler for this event. `None` if that is started without a shell.
pub(super) fn line_for(settings: &Value, event: HostEvent) -> Option<String> {
    let items = settings["hooks"][event.name].as_array()?.iter();
    let ours = items.flat_map(handlers).find(|it| recognise(it, event.adapter).is_some())?;
    ours["powershell"].as_str().filter(|_| cfg!(windows)).or(shell_line(ours)).map(str::to_owned)
}

/// Leaves only tenter's handlers in the value of a `hooks` key.
pub(super) fn keep_ours(hooks: &mut Value, adapter: &Adapter) {
    let lists = hooks.as_object_mut().into_iter().flat_map(|events| events.values_mut());
    for list in lists.filter_map(Value::as_array_mut) {
        for group in list.iter_mut().filter_map(|item| item.get_mut("hooks")?.as_array_mut()) {
            group.retain(|handler| recognise(handler, adapter).is_some());
        }
        list.retain(|item| handlers(item).any(|handler| recognise(handler, adapter).is_some()));
    }
}

/// Removes tenter's handlers and the groups that this empties. Returns whether there were any.
fn take_out(list: &CstArray, adapter: &Adapter) -> bool {
    let mut removed = false;
    for item in list.elements() {
        let group = item.as_object().and_then(|group| group.array_value("hooks"));
        let had_ours = match &group {
            Some(group) => take_out(group, adapter),
            None => recognise(&value(&item), adapter).is_some(),
        };
        removed |= had_ours;
        if had_ours && group.is_none_or(|group| group.elements().is_empty()) {
            item.remove();
        }
    }
    removed
}

fn handlers(item: &Value) -> impl Iterator<Item = &Value> {
    item["hooks"].as_array().map_or(std::slice::from_ref(item), Vec::as_slice).iter()
}

/// Replacing or removing such a line would lose the user's part of it.
pub(super) fn require_no_additions(settings: &CstObject, adapter: &Adapter) -> Result<(), String> {
    let hooks = settings.object_value("hooks").and_then(|hooks| hooks.to_serde_value());
    let lists = hooks.iter().filter_map(Value::as_object).flat_map(|events| events.values());
    let items = lists.filter_map(Value::as_array).flatten();
    let ours = items.flat_map(handlers).filter(|it| recognise(it, adapter).is_some());
    match ours.filter_map(shell_line).find(|line| has_users_addition(line)) {
        Some(line) => Err(format!(
            "the hook {line:?} does more than run tenter. Give the rest an entry of its own"
        )),
        None => Ok(()),
    }
}

/// An edit would go to the first of two equal keys, and hosts read the last.
fn require_unique_keys(object: &CstObject) -> Result<(), String> {
    let mut seen = std::collections::HashSet::new();
    let mut keys = object.properties().into_iter().filter_map(|key| key.decoded_name());
    keys.find(|key| !seen.insert(key.clone()))
        .map_or(Ok(()), |key| Err(format!("the key `{key}` appears twice")))
}

fn value(node: &CstNode) -> Value {
    node.to_serde_value().unwrap_or_default()
}

fn input(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => flag.into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.into_iter().map(|(key, it)| (key, input(it))).collect())
        }
    }
}
