//! `tenter approve`, for a real host that runs headless.

use std::io::{Read, Write};

use serde_json::json;
use tenter_hooks::{APPROVED, Decision, HookKind};

use crate::rig::{Rig, TENTER, text};

const POLICY: &str = "rule = [{ name = 'careful', decision = 'ask', write = 'count' }]";
const APPEND: &str = "echo ran >> count";

/// The id of the one call that waits.
fn waiting_id(rig: &Rig) -> String {
    let list = rig.succeed(&["approve"]);
    assert_eq!(list.matches("waits, made").count(), 1, "{list}");
    list[..8].to_owned()
}

fn an_approved_call_runs_once(host: &str) {
    let rig = Rig::installed(host);
    rig.policy(POLICY);
    let model = rig.run("go", [rig.shell(APPEND)]);
    let id = waiting_id(&rig);
    assert!(!rig.has("count") && model.saw(&format!("tenter approve {id}")));

    let shown = rig.succeed(&["approve", &id]);
    assert!(shown.contains(&format!("  | {APPEND}\n")) && shown.contains("Approved"), "{shown}");
    rig.run("go", [rig.shell(APPEND), rig.shell(APPEND)]);
    assert_eq!(rig.read("count"), "ran\n");

    let approved = &rig.records_of(HookKind::PreToolUse)[1];
    assert_eq!(approved.decision, Some(Decision::Allow));
    assert_eq!(approved.rule.as_deref(), Some(APPROVED));
    assert!(approved.reason.as_ref().unwrap().contains(&id));
    assert_eq!(rig.tenter(&["approve", &id]).status.code(), Some(1));
}

#[test]
fn on_a_host_that_denies_an_ask_when_headless() {
    an_approved_call_runs_once("claude");
    an_approved_call_runs_once("copilot");
}

#[test]
fn on_a_host_that_cannot_ask() {
    an_approved_call_runs_once("codex");
}

#[test]
fn the_agent_cannot_approve() {
    let rig = refused(APPEND);
    let approve = format!("'{TENTER}' approve {}", waiting_id(&rig));
    let model = rig.run("go", [rig.shell(&approve), rig.shell(APPEND)]);
    assert!(model.saw("tenter.commands") && !rig.has("count"));
}

/// A project in which this command was asked about.
fn refused(command: &str) -> Rig {
    let rig = Rig::installed("claude");
    rig.policy(POLICY);
    assert_eq!(decide(&rig, command), "ask");
    rig
}

fn decide(rig: &Rig, command: &str) -> String {
    let call = json!({"session_id": "s", "tool_name": "Bash", "tool_input": {"command": command}});
    let reply = rig.hook("PreToolUse", &call);
    reply["hookSpecificOutput"]["permissionDecision"].as_str().unwrap().to_owned()
}

#[test]
fn the_call_is_shown_as_text() {
    let rig = refused("echo '\x1b[2K\r\u{202e}\nApproved' >> count");
    let shown = rig.succeed(&["approve", &waiting_id(&rig).to_uppercase(), "--dry-run"]);
    assert!(
        shown.contains("  | echo '\\u{1b}[2K\\r\\u{202e}\n  | Approved' >> count\n"),
        "{shown}"
    );
    let all = shown + &rig.succeed(&["approve"]);
    assert!(!all.contains(['\x1b', '\r', '\u{202e}']) && !all.contains("\nApproved"), "{all}");
}

#[test]
fn only_a_yes_at_the_terminal_approves_and_it_can_be_revoked() {
    let rig = refused(APPEND);
    let answer = |answer: &str| {
        let (mut terminal, device) = pty_process::blocking::open().unwrap();
        let approve = pty_process::blocking::Command::new(TENTER)
            .args(["approve", &waiting_id(&rig)])
            .env("TENTER_HOME", rig.sandbox.tenter_home());
        let mut child = approve.spawn(device).unwrap();
        terminal.write_all(answer.as_bytes()).unwrap();
        let mut shown = Vec::new();
        // Reading ends with an error once the command has closed the terminal.
        let _ = terminal.read_to_end(&mut shown);
        assert!(text(&shown).contains("[y/N]"));
        child.wait().unwrap().success()
    };
    assert!(!answer("\n"));
    assert_eq!(decide(&rig, APPEND), "ask");
    assert!(answer("y\n"));
    assert_eq!(decide(&rig, APPEND), "allow");

    assert_eq!(decide(&rig, APPEND), "ask");
    let id = waiting_id(&rig);
    rig.succeed(&["approve", &id]);
    rig.succeed(&["approve", &id, "--revoke"]);
    assert_eq!(decide(&rig, APPEND), "ask");
}
