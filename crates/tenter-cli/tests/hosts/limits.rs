//! Whatever comes in, `tenter hook` exits 0 with a refusal, under a memory cap of 1 GiB.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tenter_hooks::{Decision, HookKind};
use tenter_hosts::{MAX_PAYLOAD_BYTES, MAX_PAYLOAD_PARTS};

use crate::rig::{Rig, TENTER, answer, only_object, secret};

const DEADLINE: &str = "TENTER_HOOK_DEADLINE_SECONDS";

fn capped(rig: &Rig, args: &[&str]) -> Command {
    let mut command = rig.command("sh");
    command.args(["-c", r#"ulimit -v 1048576; exec "$0" hook "$@""#, TENTER]).args(args);
    // These tests are about size. The load on the machine must not decide them.
    command.env(DEADLINE, "20");
    command
}

fn before_tool(rig: &Rig, payload: impl Into<Vec<u8>>) -> Value {
    answer(&mut capped(rig, &["copilot", "preToolUse"]), payload)
}

#[track_caller]
fn assert_denied(reply: &Value, cause: &str) {
    assert_eq!(reply["permissionDecision"], "deny", "{reply}");
    assert!(reply["permissionDecisionReason"].as_str().unwrap().contains(cause), "{reply}");
}

fn call(tool: &str, args: &str) -> String {
    format!(r#"{{"sessionId": "one", "toolName": "{tool}", "toolArgs": {args}}}"#)
}

#[test]
fn a_payload_that_cannot_be_read_is_denied_with_its_cause_and_recorded() {
    let rig = Rig::new("copilot");
    let many = format!("[{}0]", "0,".repeat(MAX_PAYLOAD_PARTS));
    let cases = [
        (String::new(), "empty"),
        (call("bash", r#"{"command": "ls"#), "JSON"),
        (call("bash", "{}") + "{}", "JSON"),
        ("[]".to_owned(), "no JSON object"),
        (r#"{"sessionId": "one"}"#.to_owned(), "toolName"),
        (r#"{"sessionId": 1, "toolName": 2}"#.to_owned(), "wrong type"),
        (call("bash", &"[".repeat(100_000)), "recursion limit"),
        (call("bash", &many), "keys and values"),
        (call("bash", &Value::from(format!(r#"{{"a": {many}}}"#)).to_string()), "arguments"),
    ];
    for (payload, cause) in &cases {
        assert_denied(&before_tool(&rig, payload.as_str()), cause);
    }
    let records = rig.records_of(HookKind::PreToolUse);
    assert_eq!(records.len(), cases.len());
    assert!(records.iter().all(|record| record.decision == Some(Decision::Deny)));
}

#[test]
fn a_payload_of_200_mb_is_denied() {
    let payload = call("bash", &format!(r#"{{"command": "{}"}}"#, "x".repeat(200_000_000)));
    assert!(payload.len() > MAX_PAYLOAD_BYTES);
    assert_denied(&before_tool(&Rig::new("copilot"), payload), "larger than the limit");
}

#[test]
fn a_command_that_nests_or_multiplies_without_end_is_denied() {
    let rig = Rig::new("copilot");
    let nested = |open: &str, close: &str| open.repeat(20_000) + "x" + &close.repeat(20_000);
    let commands = [
        nested("echo $(", ")"),
        nested("${a:-", "}"),
        nested("eval ", ""),
        format!("echo {}", "{a,b}".repeat(60)),
        format!("a=xxxx; {}echo $a", "a=$a$a$a$a; ".repeat(40)),
    ];
    for command in commands {
        let reply = before_tool(&rig, call("bash", &json!({"command": command}).to_string()));
        assert_eq!(reply["permissionDecision"], "deny", "{}", &command[..20]);
    }
}

#[test]
fn a_long_here_document_is_judged_normally() {
    let rig = Rig::new("copilot");
    let notes = format!("cat > notes.md <<'END'\n{}END\n", "it's only prose\n".repeat(30_000));
    let judge =
        |command: String| before_tool(&rig, call("bash", &json!({"command": command}).to_string()));
    assert_denied(&judge(format!("{notes}git reset --hard")), "git.reset-hard");
    assert_eq!(judge(notes), json!({}));
}

#[test]
fn a_write_of_10_mb_is_judged_normally() {
    let rig = Rig::new("copilot");
    rig.policy("[[rule]]\nname = 'locked'\ndecision = 'deny'\nwrite = 'db/**'");
    let text = r#"a line of a \"long\" file, with [some] {punctuation}: in it\n"#.repeat(170_000);
    let write = |path| call("create", &format!(r#"{{"path": "{path}", "file_text": "{text}"}}"#));
    assert_eq!(before_tool(&rig, write("big.txt")), json!({}));
    assert_denied(&before_tool(&rig, write("db/big.txt")), "locked");
}

#[test]
fn the_most_parts_that_a_payload_may_have_fit_in_memory() {
    let args = format!("[{}0]", r#"{"a":0},"#.repeat(MAX_PAYLOAD_PARTS / 3 - 10));
    let reply = before_tool(&Rig::new("copilot"), call("server-tool", &args));
    assert_eq!(reply, json!({}));
}

#[test]
fn text_as_hosts_really_send_it_is_read() {
    let rig = Rig::new("copilot");
    let payload = call("bash", r#"{"command": "echo \ud83d"}"#);
    assert_eq!(before_tool(&rig, format!("\u{feff}{payload}\r\n")), json!({}));
    let mut payload = call("bash", r#"{"command": "echo ?"}"#).into_bytes();
    *payload.iter_mut().find(|byte| **byte == b'?').unwrap() = 0xE9;
    assert_eq!(before_tool(&rig, payload), json!({}));
}

#[test]
fn it_answers_when_its_input_never_ends() {
    let rig = Rig::new("copilot");
    let mut hook = capped(&rig, &["copilot", "preToolUse"]);
    hook.env_remove(DEADLINE);
    let mut hook = hook.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut stdin = hook.stdin.take().unwrap();
    stdin.write_all(b"{").unwrap();
    assert_denied(&only_object(&hook.wait_with_output().unwrap()), "no payload after 2.5s");
    assert_eq!(rig.records_of(HookKind::PreToolUse).len(), 1);
}

#[test]
fn a_policy_that_is_a_pipe_or_is_broken_denies() {
    let rig = Rig::new("copilot");
    let harmless = call("bash", r#"{"command": "ls"}"#);
    rig.write("tenter.toml", "\n[[rule]");
    assert_denied(&before_tool(&rig, harmless.as_str()), "tenter.toml:2");
    std::fs::remove_file(rig.root.join("tenter.toml")).unwrap();
    assert!(rig.command("mkfifo").arg("tenter.toml").status().unwrap().success());
    assert_denied(&before_tool(&rig, harmless), "tenter.toml");
}

#[test]
fn a_wrong_host_or_event_refuses_a_call_and_lets_other_events_be() {
    let rig = Rig::new("copilot");
    let hook = |args: &[&str], payload: &str| answer(&mut capped(&rig, args), payload);
    let harmless = call("bash", r#"{"command": "ls"}"#);
    for args in
        [&["copliot", "preToolUse"][..], &["copilot", "preTool"], &["copilot"], &[], &["-x"]]
    {
        assert_denied(&hook(args, &harmless), "serves no");
        assert_eq!(hook(args, r#"{"stopReason": "end_turn"}"#), json!({}));
        assert_eq!(hook(args, ""), json!({}));
    }
    assert_eq!(rig.records_of(HookKind::PreToolUse).len(), 5);
    assert_eq!(hook(&["Copilot", "PreToolUse"], &harmless), json!({}));
    let reply = hook(&["vim", "PreToolUse"], r#"{"tool_name": "Bash", "tool_input": {}}"#);
    assert_eq!(reply["decision"], "block");
}

#[test]
fn a_result_or_prompt_that_cannot_be_read_is_withheld_on_every_host() {
    let rig = Rig::new("copilot");
    let cut_off = format!(r#"{{"toolResult": "{}"#, secret("A"));
    for (host, event, pointer, expected) in [
        ("copilot", "postToolUse", "/modifiedResult/resultType", json!("success")),
        ("claude", "PostToolUse", "/continue", json!(false)),
        ("codex", "PostToolUse", "/decision", json!("block")),
        ("gemini", "AfterTool", "/decision", json!("block")),
        ("copilot", "userPromptSubmitted", "/decision", json!("block")),
        ("claude", "UserPromptSubmit", "/decision", json!("block")),
        ("codex", "UserPromptSubmit", "/decision", json!("block")),
        ("gemini", "BeforeAgent", "/decision", json!("block")),
    ] {
        let reply = answer(&mut capped(&rig, &[host, event]), cut_off.as_str());
        assert_eq!(reply.pointer(pointer), Some(&expected), "{host} {event}: {reply}");
        assert!(!reply.to_string().contains(&secret("A")));
    }
}

#[test]
fn a_masked_result_that_the_host_would_cut_off_is_withheld() {
    let rig = Rig::new("copilot");
    let text = format!("{} {}", secret("A"), "\u{1}".repeat(tenter_hosts::MAX_REPLY_BYTES / 5));
    let payload = json!({"toolName": "view", "toolArgs": {"path": "a"},
                         "toolResult": {"resultType": "success", "textResultForLlm": text}});
    let reply = rig.hook("postToolUse", &payload);
    assert!(reply["modifiedResult"]["textResultForLlm"].as_str().unwrap().contains("withheld"));
}
