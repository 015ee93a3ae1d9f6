//! An ordinary application on `@github/copilot-sdk`, which knows nothing of tenter.

use std::fs;

use serde_json::{Value, json};
use tenter_testkit::Step;

use crate::rig::{Rig, TENTER, bash, fake_token, holds_piece_of_token};
use crate::sdks::link_node_sdk;

const SESSIONS: [&str; 3] = ["ash", "birch", "cedar"];

/// The same script for each session, whose prompt is its name.
fn next_step(request: &Value) -> Step {
    let messages = request["messages"].as_array().unwrap();
    let prompt = messages.iter().rfind(|message| message["role"] == "user").unwrap().to_string();
    let name = SESSIONS.iter().find(|name| prompt.contains(&format!("I am {name}"))).unwrap();
    match messages.iter().filter(|message| message["role"] == "tool").count() {
        0 => bash(&format!("touch {name}-denied-by-application")),
        1 => bash(&format!("mkdir {name}-denied-by-policy")),
        2 => bash(&format!("touch {name}-ran; cat notes.txt")),
        3 => Step::tool("shout", json!({"text": name})),
        _ => Step::text(messages.last().unwrap()["content"].as_str().unwrap()),
    }
}

fn run_application(transport: &str) {
    let policy = "[[rule]]\nname = \"no\"\ndecision = \"deny\"\ncommand = \"mkdir\"";
    let rig = Rig::new(std::iter::repeat_n(Step::from_request(next_step), 15)).with_policy(policy);
    fs::write(rig.file("notes.txt"), fake_token()).unwrap();
    fs::write(rig.file("application.mjs"), include_str!("application.mjs")).unwrap();
    link_node_sdk(&rig);

    let mut node = rig.command("node");
    node.env("COPILOT_CLI_PATH", TENTER)
        .args(["application.mjs", transport, &rig.model.url()])
        .args(SESSIONS);
    let output = node.output().unwrap();
    assert!(output.status.success(), "{}", rig.stderr());
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    for name in SESSIONS {
        let expected = json!({"answer": name.to_uppercase(), "end": "complete", "finalMessage": name.to_uppercase()});
        assert_eq!(report["sessions"][name], expected);
        let made = ["ran", "denied-by-application", "denied-by-policy"]
            .map(|file| rig.file(&format!("{name}-{file}")).exists());
        assert_eq!(made, [true, false, false]);
    }
    assert_eq!(report["requestsCarried"], if transport == "carrier" { 15 } else { 0 });
    assert!(!holds_piece_of_token(&format!("{report} {:?}", rig.model.requests())));
    rig.assert_no_process_stays();
}

#[test]
fn concurrent_sessions_on_stdio() {
    run_application("stdio");
}

#[test]
fn concurrent_sessions_on_tcp() {
    run_application("tcp");
}

#[test]
fn an_application_that_carries_model_requests_still_does() {
    run_application("carrier");
}
