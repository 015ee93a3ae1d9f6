//! Masks what tools and people supplied in a model request, in any of the providers' formats.
//!
//! Only strings that hold a secret are replaced. Every other byte stays, and what the model wrote
//! is not even parsed, so that nothing in it can keep a session from going on.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Deserializer;
use serde::de::Visitor;
use serde_json::Value;
use serde_json::value::RawValue;
use tenter_hooks::Redact;

/// Where Chat Completions, Responses and Anthropic Messages keep the conversation.
const CONVERSATION: &[&str] = &["messages", "input", "system", "instructions"];
/// The way to the description of a tool, which may quote a skill or an MCP server.
const TO_DESCRIPTIONS: &[&str] = &["tools", "function", "description"];
/// Providers' formats nest about six deep.
const MAX_DEPTH: usize = 64;

type Object<'j> = BTreeMap<String, &'j RawValue>;

/// Returns the masked body: the very same bytes where there is no secret.
pub(super) fn mask(body: Vec<u8>, redactor: &dyn Redact) -> Result<Vec<u8>, String> {
    let unreadable = |error| format!("its body cannot be read as a JSON object: {error}");
    let mut supplied = supplied_strings(&body).map_err(unreadable)?;
    supplied.sort_unstable_by_key(|literal| literal.get().as_ptr());
    let (mut masked, mut copied) = (Vec::new(), 0);
    for literal in supplied {
        let mut text = decode(literal).map_err(unreadable)?;
        if !is_data_url(&text) && redactor.redact_in_place(&mut text) > 0 {
            let place = place_in(&body, literal);
            masked.extend_from_slice(&body[copied..place.start]);
            masked.extend_from_slice(Value::String(text).to_string().as_bytes());
            copied = place.end;
        }
    }
    if copied == 0 {
        return Ok(body);
    }
    masked.extend_from_slice(&body[copied..]);
    Ok(masked)
}

fn supplied_strings(body: &[u8]) -> serde_json::Result<Vec<&RawValue>> {
    let request: Object<'_> = serde_json::from_slice(body)?;
    let is_known = CONVERSATION.iter().any(|field| request.contains_key(*field));
    let mut found = Vec::new();
    for (name, value) in request {
        if !is_known || CONVERSATION.contains(&name.as_str()) {
            collect(value, &|name| name != "id" && !name.ends_with("_id"), MAX_DEPTH, &mut found)?;
        } else if name == "tools" {
            collect(value, &|name| TO_DESCRIPTIONS.contains(&name), MAX_DEPTH, &mut found)?;
        }
    }
    Ok(found)
}

/// Adds the strings in `value` to `found`, going only into the fields that are `wanted`.
fn collect<'j>(
    value: &'j RawValue,
    wanted: &dyn Fn(&str) -> bool,
    depth: usize,
    found: &mut Vec<&'j RawValue>,
) -> serde_json::Result<()> {
    let too_deep = || serde::de::Error::custom(format!("it is nested over {MAX_DEPTH} deep"));
    let depth = depth.checked_sub(1).ok_or_else(too_deep)?;
    let json = value.get();
    let parts: Vec<&RawValue> = match json.as_bytes().first() {
        Some(b'[') => serde_json::from_str(json)?,
        Some(b'{') => {
            let fields: Object<'_> = serde_json::from_str(json)?;
            let is_kept = is_the_models_own(&fields) || is_binary(&fields);
            let supplied = fields.into_iter().filter(|(name, _)| !is_kept && wanted(name));
            supplied.map(|(_, field)| field).collect()
        }
        Some(b'"') => {
            found.push(value);
            Vec::new()
        }
        _ => Vec::new(),
    };
    parts.into_iter().try_for_each(|part| collect(part, wanted, depth, found))
}

/// Providers sign or encrypt some of what the model said, and reject it once it is changed.
fn is_the_models_own(item: &Object<'_>) -> bool {
    let kind = field(item, "type");
    field(item, "role") == "assistant"
        || kind.ends_with("_call")
        || matches!(kind, "reasoning" | "compaction")
}

fn is_binary(part: &Object<'_>) -> bool {
    matches!(field(part, "type"), "base64" | "input_audio")
}

/// An image or a document, in whose base64 a token's shape may occur by chance.
fn is_data_url(text: &str) -> bool {
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte);
    let parts = text.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,"));
    parts.is_some_and(|(kind, data)| {
        !kind.contains(char::is_whitespace) && data.bytes().all(is_base64)
    })
}

fn field<'j>(item: &Object<'j>, name: &str) -> &'j str {
    item.get(name).and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
}

/// The text of a string literal. Read as bytes, it may hold half of a surrogate pair.
fn decode(literal: &RawValue) -> serde_json::Result<String> {
    struct Lossy;
    impl Visitor<'_> for Lossy {
        type Value = String;

        fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            formatter.write_str("a string")
        }

        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
            Ok(String::from_utf8_lossy(bytes).into_owned())
        }
    }
    serde_json::Deserializer::from_str(literal.get()).deserialize_bytes(Lossy)
}

/// `part` was borrowed from `body`.
fn place_in(body: &[u8], part: &RawValue) -> Range<usize> {
    let start = part.get().as_ptr().addr() - body.as_ptr().addr();
    start..start + part.get().len()
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tenter_mask::Masker;

    use super::*;

    fn masked(request: &str) -> Result<String, String> {
        let folder = tempfile::tempdir().unwrap();
        let masker = Masker::new().key_folder(folder.path()).pattern("word", "private").unwrap();
        mask(request.into(), &masker).map(|body| String::from_utf8(body).unwrap())
    }

    #[test]
    fn in_each_format_only_what_was_supplied_changes() {
        let (supplied, own) = ("private, supplied", "private, its own");
        let file = "data:application/pdf;base64,AAAA/private/AAAA";
        let requests = [
            json!({"messages": [
                {"role": "assistant", "content": own},
                {"role": "tool", "tool_call_id": own, "content": supplied},
                {"role": "user", "content": [{"type": "file", "file": {"file_data": file}}]},
                {"role": "tool", "content": format!("{file} {supplied}").replace("AAAA", "")},
            ], "tools": [{"function": {"description": supplied, "parameters": {"enum": [own]}}}]}),
            json!({"instructions": supplied, "input": [
                {"type": "function_call", "arguments": own},
                {"type": "reasoning", "encrypted_content": own},
                {"type": "function_call_output", "call_id": own, "output": supplied},
            ], "tools": [{"name": own, "description": supplied}]}),
            json!({"system": [{"type": "text", "text": supplied}], "messages": [
                {"role": "user", "content": [
                    {"type": "tool_result", "content": [{"text": supplied}]},
                    {"type": "image", "source": {"type": "base64", "data": own}},
                ]},
            ]}),
            json!({"format": {"unknown": supplied}}),
        ];
        for request in requests.map(|request| request.to_string()) {
            let masked = masked(&request).unwrap();
            assert!(!masked.contains(supplied), "{masked}");
            assert_eq!(masked.matches(", supplied").count(), request.matches(supplied).count());
            for kept in [own, file] {
                assert_eq!(masked.matches(kept).count(), request.matches(kept).count());
            }
            serde_json::from_str::<Value>(&masked).unwrap();
        }
    }

    #[test]
    fn nothing_that_a_model_or_a_cut_text_can_hold_stops_a_request() {
        let deep = format!("{}1e999{}", "[".repeat(5000), "]".repeat(5000));
        let own = format!(r#"{{ "role": "assistant", "input": {deep}, "text": "\ud83d" }}"#);
        let request = format!(r#"{{"messages": [{own}, {{"content": "private \ud83d"}}]}}"#);
        let masked = masked(&request).unwrap();
        assert!(masked.contains(&own) && !masked.contains("private"));
    }

    #[test]
    fn a_body_that_cannot_be_searched_is_refused() {
        assert!(mask(vec![0x1f, 0x8b, 8], &Masker::new()).is_err());
        let deep = format!(r#"{{"input": {}"private"{}}}"#, "[".repeat(99), "]".repeat(99));
        assert!(masked(&deep).unwrap_err().contains("nested"));
    }
}
