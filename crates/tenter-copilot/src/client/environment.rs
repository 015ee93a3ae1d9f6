//! The model and the endpoint that Copilot's own variables name.
//!
//! Its command line honours them, and its server does not. A user who has set them expects their
//! code to go to their own endpoint, so the client makes them each session's defaults.

use serde_json::{Map, Value, json};

use crate::Runtime;

/// What follows `COPILOT_PROVIDER_` in a variable's name, and the option that it sets.
const TEXTS: &[(&str, &str)] = &[
    ("BASE_URL", "baseUrl"),
    ("TYPE", "type"),
    ("API_KEY", "apiKey"),
    ("API_KEY_COMMAND", "apiKeyCommand"),
    ("BEARER_TOKEN", "bearerToken"),
    ("WIRE_API", "wireApi"),
    ("TRANSPORT", "transport"),
    ("MODEL_ID", "modelId"),
    ("WIRE_MODEL", "wireModel"),
];
const NUMBERS: &[(&str, &str)] =
    &[("MAX_PROMPT_TOKENS", "maxPromptTokens"), ("MAX_OUTPUT_TOKENS", "maxOutputTokens")];

pub(super) fn default_options(runtime: &Runtime) -> Map<String, Value> {
    let setting = |name: &str| runtime.variable(&format!("COPILOT_PROVIDER_{name}"));
    let mut options = Map::new();
    if let Some(model) = runtime.variable("COPILOT_MODEL").or_else(|| setting("MODEL_ID")) {
        options.insert("model".to_owned(), model.into());
    }
    if setting("BASE_URL").is_none() {
        return options;
    }
    let texts = TEXTS.iter().filter_map(|(name, option)| Some((*option, json!(setting(name)?))));
    let numbers = NUMBERS
        .iter()
        .filter_map(|(name, option)| Some((*option, json!(setting(name)?.parse::<u64>().ok()?))));
    let mut provider: Value = texts.chain(numbers).collect();
    if let Some(version) = setting("AZURE_API_VERSION") {
        provider["azure"] = json!({"apiVersion": version});
    }
    if let Some(lines) = setting("HEADERS") {
        let headers = lines.lines().filter_map(|line| line.split_once(':'));
        provider["headers"] = headers.map(|(name, value)| (name.trim(), value.trim())).collect();
    }
    options.insert("provider".to_owned(), provider);
    options
}
