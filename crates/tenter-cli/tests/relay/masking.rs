//! With no policy file, a secret is in no event, no result and no history.

use std::fs;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tenter_testkit::{Application, Step};

use crate::rig::{Rig, bash, fake_token, holds_piece_of_token};

fn rig_with_token(steps: impl IntoIterator<Item = Step>) -> Rig {
    let rig = Rig::new(steps);
    fs::write(rig.file("notes.txt"), format!("before {} after\n", fake_token())).unwrap();
    rig
}

fn joined(application: &Application, kind: &str, field: &str) -> String {
    application.seen("s").data(kind).iter().map(|data| data[field].as_str().unwrap()).collect()
}

#[track_caller]
fn assert_application_never_sees_it(rig: &Rig, application: &Application) {
    let session = json!({"sessionId": "s"});
    let mut replies = Vec::new();
    for _ in 0..2 {
        for method in [
            "session.getMessages",
            "session.eventLog.read",
            "session.list",
            "session.history.listRewindPoints",
        ] {
            replies.push(application.call(method, &session).unwrap());
        }
        application.call("session.destroy", &session).unwrap();
        replies.push(application.call("sessions.readPersistedEvents", &session).unwrap());
        application.call("session.resume", &rig.options("s")).unwrap();
    }
    for shown in application.seen("s").events.iter().chain(&replies) {
        assert!(!holds_piece_of_token(&shown.to_string()), "{shown}");
    }
}

fn model_saw_it(rig: &Rig) -> bool {
    holds_piece_of_token(&Value::from(rig.model.requests()).to_string())
}

#[test]
fn live_output_that_splits_a_secret_is_masked_and_otherwise_whole() {
    let rig = rig_with_token([bash(
        "head -c 25 notes.txt; sleep 0.5; tail -c +26 notes.txt; printf end",
    )]);
    rig.model.extend([Step::tool("view", json!({"path": rig.file("notes.txt")}))]);
    let (application, _relay) = rig.on_stdio();
    rig.create(&application);
    application.ask("s", "go").unwrap();
    let live = joined(&application, "tool.shell_output", "text");
    assert!(
        live.starts_with("before ") && live.ends_with(" after\nend") && live.contains("GITHUB"),
        "{live}"
    );
    let seen = application.seen("s");
    let holds_it =
        |call: usize| holds_piece_of_token(&seen.inputs("postToolUse")[call].to_string());
    assert!(!holds_it(0) && holds_it(1), "a callback sees only a command's output masked");
    assert!(!model_saw_it(&rig));
    assert_application_never_sees_it(&rig, &application);
}

#[test]
fn a_secret_at_the_edge_of_a_preview_or_in_the_saved_output_is_masked() {
    let long = bash("seq 1000 1094; cat notes.txt; seq 1 9000; cat notes.txt; seq 1000 1021");
    let read_back = Step::from_request(|request| {
        let result =
            request["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap();
        let file = result.split_once("Saved to: ").unwrap().1.lines().next().unwrap();
        bash(&format!("grep before {file} | cut -c 12-"))
    });
    let rig = rig_with_token([long, read_back]);
    let (application, _relay) = rig.on_stdio();
    rig.create(&application);
    application.ask("s", "go").unwrap();
    assert!(rig.model.saw(" after\n") && !model_saw_it(&rig));
    assert_application_never_sees_it(&rig, &application);
}

#[test]
fn a_prompt_and_its_attachments_are_masked_before_the_runtime_stores_them() {
    let rig = Rig::new([]);
    let (application, _relay) = rig.on_stdio();
    rig.create(&application);
    let (token, place) = (fake_token(), json!({"line": 0, "character": 0}));
    let prompt = format!("why is {token} refused?");
    let attachments = json!([
        {"type": "selection", "filePath": rig.file("a"), "displayName": "a", "text": format!("selected {token}"), "selection": {"start": place, "end": place}},
        {"type": "blob", "mimeType": "text/plain", "displayName": "b", "data": BASE64_STANDARD.encode(format!("pasted {token}"))},
    ]);
    application
        .turn("s", &json!({"sessionId": "s", "prompt": prompt, "attachments": attachments}))
        .unwrap();
    assert!(
        ["refused?", "selected ", "pasted "].iter().all(|text| rig.model.saw(text))
            && !model_saw_it(&rig)
    );
    assert_eq!(application.seen("s").inputs("userPromptSubmitted")[0]["prompt"], prompt.as_str());
    assert_application_never_sees_it(&rig, &application);
    let stored =
        fs::read_to_string(rig.sandbox.home().join(".copilot/session-state/s/events.jsonl"))
            .unwrap();
    assert!(!holds_piece_of_token(&stored));
}

#[test]
fn what_gets_past_the_hooks_is_still_in_no_event() {
    let token = fake_token();
    let answer = Step::chunks(["it is ", &token[..20], &token[20..], " indeed"]);
    let rig = rig_with_token([]);
    rig.model.extend(Step::in_background("cat notes.txt", rig.sandbox.project()));
    rig.model.extend([answer]);
    let (application, _relay) = rig.on_stdio();
    rig.create(&application);
    application.ask("s", "go").unwrap();
    assert!(rig.model.saw("before MASKED_") && !model_saw_it(&rig));
    assert_eq!(
        joined(&application, "assistant.message_delta", "deltaContent"),
        joined(&application, "assistant.message", "content")
    );
    assert_application_never_sees_it(&rig, &application);
}

/// The real runtime does this only now and then, so a script stands in.
#[test]
fn what_an_applications_hook_adds_is_masked_too() {
    let rig = Rig::new([bash("true")]);
    let (application, _relay) = rig.on_stdio();
    application.on_hook("s", |hook, _| {
        let text = format!("from {hook}: {}", fake_token());
        Ok(match hook {
            "postToolUse" => {
                json!({"additionalContext": text, "modifiedResult": {"textResultForLlm": text}})
            }
            "sessionStart" | "userPromptSubmitted" | "preToolUse" => {
                json!({"additionalContext": text})
            }
            _ => Value::Null,
        })
    });
    rig.create(&application);
    application.ask("s", "go").unwrap();
    assert!(
        rig.model.saw("from postToolUse")
            && rig.model.saw("from sessionStart")
            && !model_saw_it(&rig)
    );
}

#[test]
fn a_question_beside_the_conversation_is_masked() {
    let rig = Rig::new([]);
    let (application, _relay) = rig.on_stdio();
    rig.create(&application);
    application.ask("s", "go").unwrap();
    let question = json!({"sessionId": "s", "question": format!("whose is {}", fake_token())});
    application.call("session.ui.ephemeralQuery", &question).unwrap();
    assert!(rig.model.saw("whose is") && !rig.model.saw(&fake_token()));
}
