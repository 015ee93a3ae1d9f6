//! Kills the application, the relay or the runtime at random moments of 200 sessions.

use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use tenter_testkit::{Application, Step};

use crate::rig::{Rig, bash, eventually};

const ROUNDS: u8 = 50;
const SESSIONS_IN_A_ROUND: usize = 4;
const STEPS: usize = 4000;
const POLICY: &str = "[[rule]]\nname = \"no\"\ndecision = \"deny\"\nwrite = \"denied-by-policy\"";

#[test]
fn no_denied_tool_runs_nothing_hangs_and_no_process_is_left() {
    (0..ROUNDS).for_each(run_round);
}

fn run_round(round: u8) {
    let dice = *blake3::hash(&[round]).as_bytes();
    let rig = Rig::new([]).with_policy(POLICY);
    let create = |file| Step::tool("create", json!({"path": rig.file(file), "file_text": "x"}));
    let calls = [
        create("denied-by-application"),
        bash("touch harmless"),
        create("denied-by-policy"),
        bash("touch denied-by-application"),
    ];
    rig.model.extend(calls.into_iter().cycle().take(STEPS));
    let (application, mut relay) = if round.is_multiple_of(2) {
        rig.on_stdio()
    } else {
        let (port, relay) = rig.on_tcp();
        (Application::on_tcp(port).unwrap(), relay)
    };
    for session in (0..SESSIONS_IN_A_ROUND).map(|number| number.to_string()) {
        begin(&rig, &application, &session);
    }
    // Each kill comes once tools are seen to run, and while the model still asks for more.
    assert!(eventually(|| rig.file("harmless").exists()), "round {round}: no tool runs");
    let requests = rig.model.requests().len() + usize::from(dice[0] % 8);
    assert!(requests < STEPS && rig.model.wait_for_requests(requests, Duration::from_secs(60)));
    thread::sleep(Duration::from_micros(u64::from(dice[1]) * 200));

    match round % 3 {
        0 => application.hang_up(),
        1 => relay.0.kill().unwrap(),
        _ => rig.kill_runtime(),
    }
    // A server rightly outlives an application. Every other relay must end by itself.
    if round % 6 != 3 {
        relay.exit_code();
    }
    drop(relay);
    rig.assert_no_process_stays();
    for file in ["denied-by-application", "denied-by-policy"] {
        assert!(!rig.file(file).exists(), "round {round}: {file}");
    }
}

/// The runtime approves everything here, so that only the hooks stand in a tool's way.
fn begin(rig: &Rig, application: &Application, session: &str) {
    application.on_hook(session, |hook, input| {
        let is_denied =
            hook == "preToolUse" && input["toolArgs"].to_string().contains("denied-by-application");
        // Widens the moment in which a hook is pending.
        thread::sleep(Duration::from_millis(if is_denied { 20 } else { 0 }));
        Ok(if is_denied { json!({"permissionDecision": "deny"}) } else { Value::Null })
    });
    application.call("session.create", &rig.options(session)).unwrap();
    application
        .call("session.permissions.setApproveAll", &json!({"sessionId": session, "enabled": true}))
        .unwrap();
    application.call("session.send", &json!({"sessionId": session, "prompt": "go"})).unwrap();
}
