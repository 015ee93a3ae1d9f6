//! Masks what tools and people supplied in a model request, in any of the providers' formats.

use serde_json::{Map, Value};
use tenter_hooks::Redact;

/// Where Chat Completions, Responses and Anthropic Messages keep the conversation.
const CONVERSATION: &[&str] = &["messages", "input", "system", "instructions"];

/// Returns the masked body: the very same bytes where there is no secret.
pub(super) fn mask(body: Vec<u8>, redactor: &dyn Redact) -> Result<Vec<u8>, String> {
    if body.is_empty() {
        return Ok(body);
    }
    let mut request: Map<String, Value> = serde_json::from_slice(&body)
        .map_err(|error| format!("its body is not a JSON object: {error}"))?;
    let is_known = CONVERSATION.iter().any(|field| request.contains_key(*field));
    let supplied =
        request.iter_mut().filter(|(field, _)| !is_known || CONVERSATION.contains(&field.as_str()));
    let secrets: usize = supplied.map(|(_, value)| mask_supplied(value, redactor)).sum();
    Ok(if secrets == 0 { body } else { Value::Object(request).to_string().into_bytes() })
}

fn mask_supplied(value: &mut Value, redactor: &dyn Redact) -> usize {
    match value {
        Value::String(text) => redactor.redact_in_place(text),
        Value::Array(items) => items.iter_mut().map(|item| mask_supplied(item, redactor)).sum(),
        Value::Object(fields) if !is_the_models_own(fields) && !is_binary(fields) => {
            let texts =
                fields.iter_mut().filter(|(name, _)| *name != "id" && !name.ends_with("_id"));
            texts.map(|(_, field)| mask_supplied(field, redactor)).sum()
        }
        _ => 0,
    }
}

/// Providers sign or encrypt some of what the model said, and reject it once it is changed.
fn is_the_models_own(item: &Map<String, Value>) -> bool {
    let kind = field(item, "type");
    field(item, "role") == "assistant" || kind == "reasoning" || kind.ends_with("_call")
}

fn is_binary(part: &Map<String, Value>) -> bool {
    matches!(field(part, "type"), "base64" | "image_url" | "input_image" | "input_audio")
}

fn field<'i>(item: &'i Map<String, Value>, name: &str) -> &'i str {
    item.get(name).and_then(Value::as_str).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tenter_mask::Masker;

    use super::*;

    fn masked(request: &Value) -> String {
        let folder = tempfile::tempdir().unwrap();
        let masker = Masker::new().key_folder(folder.path()).pattern("word", "private").unwrap();
        String::from_utf8(mask(request.to_string().into_bytes(), &masker).unwrap()).unwrap()
    }

    #[test]
    fn in_each_format_only_what_was_supplied_changes() {
        let (supplied, own) = ("private, supplied", "private, its own");
        let requests = [
            json!({"messages": [
                {"role": "assistant", "content": own},
                {"role": "tool", "tool_call_id": own, "content": supplied},
                {"role": "user", "content": [{"type": "image_url", "image_url": {"url": own}}]},
            ], "tools": [own]}),
            json!({"instructions": supplied, "input": [
                {"type": "function_call", "arguments": own},
                {"type": "reasoning", "encrypted_content": own},
                {"type": "function_call_output", "call_id": own, "output": supplied},
            ]}),
            json!({"system": [{"type": "text", "text": supplied}], "messages": [
                {"role": "user", "content": [{"type": "tool_result", "content": [{"text": supplied}]}]},
            ]}),
            json!({"format": {"unknown": supplied}}),
        ];
        for request in requests {
            let masked = masked(&request);
            assert!(!masked.contains(supplied), "{masked}");
            assert_eq!(masked.matches(own).count(), request.to_string().matches(own).count());
        }
    }

    #[test]
    fn a_body_that_is_not_json_is_refused() {
        assert!(mask(vec![0x1f, 0x8b, 8], &Masker::new()).is_err());
    }
}
