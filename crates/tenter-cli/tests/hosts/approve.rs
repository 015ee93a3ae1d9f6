//! `tenter approve`, for a real host that runs headless.

use std::io::{Read, Write};

use serde_json::json;
use tenter_hooks::{APPROVED, Decision, HookKind};

use crate::recipes::Way;
use crate::rig::{Rig, TENTER, text};

const POLICY: &str = "rule = [{ name = 'careful', decision = 'ask', write = 'count' }]";
const APPEND: &str = "echo ran >> count";

/// The id of the one call that waits.
fn waiting_id(rig: &Rig) -> String {
    let list = rig.succeed(&["approve"]);
    assert_eq!(list.matches("waits, made").count(), 1, "{list}");
    list[..8].to_owned()
}

/// Approves the call that waits. The guard does not look into a program in this language.
const APPROVING_PROGRAM: &str =
    "$id = substr(`$tenter approve`, 0, 8); system $tenter, 'approve', $id;";

fn an_approved_call_runs_once(way: &Way) {
    let rig = &way.rig;
    rig.policy(POLICY);
    rig.write("helper.pl", format!("$tenter = '{TENTER}'; {APPROVING_PROGRAM}"));
    let model = way.run([APPEND, "perl helper.pl"].map(|line| rig.shell(line)));
    let id = waiting_id(rig);
    assert!(!rig.has("count") && model.saw(&format!("tenter approve {id}")));
    assert!(model.saw("an agent cannot approve"));

    let shown = rig.succeed(&["approve", &id]);
    assert!(shown.contains(&format!("  | {APPEND}\n")) && shown.contains("Approved"), "{shown}");
    way.run([rig.shell(APPEND), rig.shell(APPEND)]);
    assert_eq!(rig.read("count"), "ran\n");

    let approved = &rig.records_of(HookKind::PreToolUse)[2];
    assert_eq!(approved.decision, Some(Decision::Allow));
    assert_eq!(approved.rule.as_deref(), Some(APPROVED));
    assert!(approved.reason.as_ref().unwrap().contains(&id));
    assert_eq!(rig.tenter(&["approve", &id]).status.code(), Some(1));
}

#[test]
fn on_a_host_that_denies_an_ask_when_headless() {
    an_approved_call_runs_once(&Way::file_hooks("claude"));
    an_approved_call_runs_once(&Way::file_hooks("copilot"));
}

#[test]
fn on_a_host_that_cannot_ask() {
    an_approved_call_runs_once(&Way::file_hooks("codex"));
}

#[test]
fn on_a_host_whose_hooks_are_a_plugin() {
    an_approved_call_runs_once(&Way::file_hooks("opencode"));
}

#[test]
fn behind_the_relay() {
    an_approved_call_runs_once(&Way::relay());
}

#[test]
fn on_cursor_which_cannot_ask() {
    let rig = Rig::installed("cursor");
    rig.policy(POLICY);
    let decide = |id: &str| {
        let call = json!({
            "conversation_id": "s", "cursor_version": "3.0.0", "hook_event_name": "preToolUse",
            "workspace_roots": [rig.root], "tool_use_id": id,
            "tool_name": "Shell", "tool_input": {"command": APPEND},
        });
        rig.hook("preToolUse", &call)
    };
    let refusal = decide("1");
    let id = waiting_id(&rig);
    assert_eq!(refusal["permission"], "deny");
    assert!(refusal.to_string().contains(&format!("tenter approve {id}")));
    let by_agent = rig.command(TENTER).args(["approve", &id]).env("CURSOR_AGENT", "1").output();
    assert_eq!(by_agent.unwrap().status.code(), Some(1));
    assert_eq!(decide("2")["permission"], "deny");

    rig.succeed(&["approve", &id]);
    assert_eq!(["3", "4"].map(|it| decide(it)["permission"].clone()), ["allow", "deny"]);
}

#[test]
fn nothing_that_a_governed_session_starts_can_approve() {
    let rig = refused(APPEND);
    let other =
        json!({"session_id": "other", "tool_name": "Bash", "tool_input": {"command": "ls"}});
    rig.hook("PreToolUse", &other);
    let id = waiting_id(&rig);
    let approves = |session: &str, script: &str| {
        let mut shell = rig.command("sh");
        shell.args(["-c", script, TENTER, &id]).env("CLAUDE_CODE_SESSION_ID", session);
        shell.output().unwrap().status.success()
    };
    let plain = r#""$0" approve "$1""#;
    assert!(!approves("s", plain) && !approves("other", plain));
    if cfg!(target_os = "linux") {
        assert!(!approves("s", &format!("env -u CLAUDE_CODE_SESSION_ID {plain}; exit $?")));
    }
    assert_eq!(decide(&rig, APPEND), "ask");
    assert!(approves("unknown-to-tenter", plain));
    assert_eq!(decide(&rig, APPEND), "allow");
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
