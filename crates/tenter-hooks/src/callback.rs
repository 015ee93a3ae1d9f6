//! Reads what an application's callback replied, as SDKs in any language write it.

use serde_json::{Map, Value};

use crate::{Event, HookError, error_text};

/// Holds the cause if the callback failed. SDKs swallow exceptions, so a wrapper must send this.
const FAILED: &str = "hookFailed";
/// `true` if the application has no callback for this hook. An SDK's `null` does not tell.
const ABSENT: &str = "hookAbsent";

/// Each field of a reply that takes a map, and the field of the input that it replaces.
const MAPS: [(&str, &str); 4] = [
    ("modifiedArgs", "toolArgs"),
    ("modifiedResult", "toolResult"),
    ("modifiedConfig", ""),
    ("metaToUse", ""),
];

/// Returns `None` if there is no callback. `input` is what the callback was given.
pub(crate) fn read_reply<E: Event>(
    wire: Value,
    input: &Value,
) -> Result<Option<E::Reply>, HookError> {
    let mut fields = match wire {
        Value::Object(fields) => fields,
        wire if wire.is_null() || is_empty_list(&wire) => Map::new(),
        _ => return Err(HookError::new("its reply is not an object")),
    };
    if let Some(cause) = fields.get(FAILED) {
        return Err(HookError::new(error_text(cause)));
    }
    if fields.remove(ABSENT) == Some(Value::Bool(true)) && fields.is_empty() {
        return Ok(None);
    }
    for (name, replaces) in MAPS {
        if let Some(field) = fields.get_mut(name) {
            let a_map = Value::Object(Map::new());
            restore_empty_maps(field, input.get(replaces).unwrap_or(&a_map));
        }
    }
    serde_json::from_value(Value::Object(fields))
        .map(Some)
        .map_err(|error| HookError::new(format!("its reply cannot be read: {error}")))
}

/// PHP writes an empty map as `[]`. It was a map wherever `original` has one.
fn restore_empty_maps(value: &mut Value, original: &Value) {
    match value {
        _ if is_empty_list(value) && original.is_object() => *value = Value::Object(Map::new()),
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(name, field)| restore_empty_maps(field, &original[name]));
        }
        Value::Array(items) => {
            (0..).zip(items).for_each(|(index, item)| restore_empty_maps(item, &original[index]));
        }
        _ => {}
    }
}

fn is_empty_list(value: &Value) -> bool {
    value.as_array().is_some_and(Vec::is_empty)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{PostToolUse, PreToolUse, SessionStart};

    #[test]
    fn an_empty_list_is_a_map_only_where_one_belongs() {
        let input = json!({"toolArgs": {"env": {}, "paths": [], "steps": [{}]}});
        let echoed = json!({"modifiedArgs": {"env": [], "paths": [], "steps": [[]]}});
        let reply = read_reply::<PreToolUse>(echoed, &input).unwrap().unwrap();
        assert_eq!(reply.modified_args.unwrap(), input["toolArgs"]);

        let start = json!({"additionalContext": "kept", "modifiedConfig": []});
        let reply = read_reply::<SessionStart>(start, &json!({})).unwrap().unwrap();
        assert_eq!(reply.additional_context.unwrap(), "kept");
        let input = json!({"toolResult": {"textResultForLlm": "text"}});
        let reply = read_reply::<PostToolUse>(json!({"modifiedResult": []}), &input);
        assert!(reply.unwrap().unwrap().modified_result.is_some());
    }

    #[test]
    fn a_failure_outweighs_the_rest_and_an_absence_hides_nothing() {
        let read = |wire| read_reply::<PreToolUse>(wire, &Value::Null);
        let failed = read(json!({"hookFailed": "boom", "permissionDecision": "allow"}));
        assert_eq!(failed.unwrap_err().to_string(), "boom");
        assert!(read(json!({"hookAbsent": true})).unwrap().is_none());
        assert!(read(json!({"hookAbsent": true, "permissionDecision": "deny"})).unwrap().is_some());
    }
}
