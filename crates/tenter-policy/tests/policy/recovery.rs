//! Which errors are retried.

use serde_json::{Value, json};
use tenter_hooks::{ErrorOccurred, ErrorOccurredReply};

use crate::world::{World, assert_holds};

fn reply(policy: &str, error: Value) -> ErrorOccurredReply {
    World::with(policy).session().raise::<ErrorOccurred>(error).reply
}

fn model_error(status: Option<u16>) -> Value {
    json!({"error": "the cause", "errorContext": "model_call", "recoverable": true, "statusCode": status})
}

#[test]
fn a_recoverable_model_error_is_retried_without_a_notice() {
    for status in [Some(429), Some(500), Some(503), None] {
        assert_eq!(
            reply("recovery.retries = 3", model_error(status)),
            ErrorOccurredReply::retry(3)
        );
    }
}

#[test]
fn the_rest_get_a_notice_and_no_retry() {
    let cases = [
        (model_error(Some(401)), "HTTP 401"),
        (model_error(Some(403)), "HTTP 403"),
        (model_error(Some(404)), "HTTP 404"),
        (json!({"errorContext": "model_call", "recoverable": false}), "The model call failed"),
        (
            json!({"errorContext": "tool_execution", "recoverable": true, "toolName": "view"}),
            "`view`",
        ),
        (json!({"errorContext": "system", "recoverable": true}), "runtime"),
    ];
    for (error, notice) in cases {
        let reply = reply("recovery.retries = 3", error);
        assert_eq!(reply.error_handling, None);
        assert_holds(&reply.user_notification.unwrap(), &[notice]);
    }
}

#[test]
fn nothing_happens_unless_it_is_asked_for() {
    assert_eq!(reply("", model_error(Some(500))), ErrorOccurredReply::new());
    let quiet = "recovery = { retries = 3, notify = false }";
    assert_eq!(reply(quiet, model_error(Some(401))), ErrorOccurredReply::new());
    assert!(reply("recovery.notify = true", model_error(Some(500))).user_notification.is_some());
}
