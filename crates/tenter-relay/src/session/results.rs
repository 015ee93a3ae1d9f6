//! Makes a replaced tool result replace every copy of the original.

use serde_json::{Value, json};
use tenter_hooks::ToolResult;

/// The runtime merges a replacement into the original, whose other fields repeat its text and are
/// shown in events. So each of them is replaced too, unless a hook has set it on purpose.
pub(super) fn replace_copies(result: &mut ToolResult, original: &Value) {
    let mut text = result.text().to_owned();
    if let Some(data) = result.result_for_assistant.take() {
        text = format!("{text}\n\n{data}").trim_start().to_owned();
    }
    let is_unknown = original.is_null();
    let copies = [
        ("sessionLog", json!(text), true),
        ("contents", contents(&text, &original["contents"]), true),
        ("error", json!(text), false),
        ("structuredContent", json!({}), false),
        ("toolTelemetry", metrics(&original["toolTelemetry"]), false),
    ];
    for (field, replacement, is_usual) in copies {
        let is_stale = result.extra.get(field).is_none_or(|value| *value == original[field]);
        if is_stale && (original.get(field).is_some() || is_unknown && is_usual) {
            result.extra.insert(field.to_owned(), replacement);
        }
    }
    // A hook that kept the images has kept them on purpose.
    if original.get("binaryResultsForLlm").is_some() {
        result.extra.entry("binaryResultsForLlm").or_insert(json!([]));
    }
    result.text_result_for_llm = Some(text);
}

/// A tool may put any text in its telemetry. Its figures stay.
fn metrics(telemetry: &Value) -> Value {
    telemetry.get("metrics").map_or(json!({}), |metrics| json!({"metrics": metrics}))
}

/// A shell's exit code is read from its entry, so that stays.
fn contents(text: &str, original: &Value) -> Value {
    let exit =
        original.as_array().into_iter().flatten().find(|entry| entry["type"] == "shell_exit");
    let Some(mut exit) = exit.cloned() else { return json!([{"type": "text", "text": text}]) };
    exit["outputPreview"] = text.into();
    json!([exit])
}
