//! What is found and what is left, line by line and field by field.

use serde_json::json;
use tenter_hooks::Redact;

use crate::fake::{assert_masks, masker, text};

pub(crate) fn secrets() -> Vec<String> {
    read(include_str!("secrets.txt"))
}

pub(crate) fn harmless() -> Vec<String> {
    read(include_str!("harmless.txt"))
}

fn read(table: &str) -> Vec<String> {
    let cases = table.lines().filter(|line| !line.is_empty() && !line.starts_with("# "));
    cases.map(|case| case.replace('⏎', "\n").replace('␛', "\x1b")).collect()
}

#[test]
fn only_the_secret_is_masked() {
    assert_masks(&masker(), secrets().iter().map(String::as_str));
}

#[test]
fn look_alikes_are_left() {
    assert_masks(&masker(), harmless().iter().map(String::as_str));
}

#[test]
fn windows_line_ends_change_nothing() {
    let cases = [secrets(), harmless()].concat();
    let cases: Vec<_> =
        cases.iter().map(|case| format!("{case}\n").replace('\n', "\r\n")).collect();
    assert_masks(&masker(), cases.iter().map(String::as_str));
}

#[test]
fn a_field_is_masked_for_its_name() {
    let mut fields = json!({
        "password": "swordfish",
        "apiKey": text("‹a12›"),
        "mapsKey": text("‹a32›"),
        "headers": { "Authorization": text("Bearer ‹a20›") },
        "command": text("echo ghp_‹a36›"),
    });
    assert_eq!(masker().redact_json(&mut fields), 5, "{fields}");
    let header = fields["headers"]["Authorization"].as_str().unwrap();
    assert!(header.starts_with("Bearer MASKED_SECRET_"), "{header}");
    assert_eq!(masker().redact_json(&mut fields), 0);
}

#[test]
fn an_id_with_an_unknown_prefix_is_left_in_a_field_for_ids() {
    let id = text("zorp_‹a36›");
    assert_eq!(masker().redact_field("toolCallId", &id).secrets, 0);
    assert_eq!(masker().redact_field("content", &id).secrets, 1);
}

#[test]
fn the_protocols_ids_are_left() {
    let names = "id toolCallId requestId sessionId parentId apiCallId key tokenLimit progressToken \
        cacheKey idempotencyKey authType author signature reasoningOpaque";
    let values =
        ["‹x8›-‹x4›-‹x4›-‹x4›-‹x12›", "call_‹a24›", "toolu_01‹a22›", "‹x40›", "‹b400›", "128000"];
    for name in names.split(' ') {
        for value in values.map(text) {
            assert_eq!(masker().redact_field(name, &value).text, value, "{name}");
        }
    }
}
