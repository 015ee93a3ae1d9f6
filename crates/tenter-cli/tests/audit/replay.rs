//! `replay` says what another policy would have decided.

use std::fs;

use serde_json::json;

use crate::support::{Machine, POLICY};

const CANDIDATE: &str = r#"
[[rule]]
name = "subagents-ask"
decision = "ask"
agent = "explore"
command = "ls src"

[[rule]]
name = "no-touch"
decision = "deny"
write = "marker"

[[prompt.block]]
name = "no-lighthouses"
pattern = "lighthouse"
reason = "Not those."
"#;

#[test]
fn replay_lists_the_decisions_that_would_change_and_runs_nothing() {
    let machine = Machine::new();
    let project = machine.sandbox.project();
    fs::write(project.join("tenter.toml"), POLICY).unwrap();
    machine.record_session("s");
    machine.shell("s", "touch marker");
    assert_eq!(machine.text(&["replay", "--exit-code"]), "0 of 7 decisions would change.\n");

    fs::write(project.join("candidate.toml"), CANDIDATE).unwrap();
    let changes = machine.json(&["replay", "candidate.toml"]).into_iter();
    let changes = changes.map(|change| {
        json!([change["subject"], change["before"]["decision"], change["after"]["rule"]])
    });
    let expected = [
        json!(["mend the lighthouse", null, "no-lighthouses"]),
        json!(["ls src", null, "subagents-ask"]),
        json!(["git commit -m done", "deny", null]),
        json!(["touch marker", null, "no-touch"]),
    ];
    assert_eq!(Vec::from_iter(changes), expected);
    let text = machine.complaint(&["replay", "candidate.toml", "--exit-code"], 1);
    assert!(text.contains("deny by no-commit → no decision") && text.contains("4 of 7"), "{text}");
    assert!(!project.join("marker").exists());
    assert_eq!(machine.json(&["verify"])[0]["records"], 11);
}

#[test]
fn the_policy_in_force_changes_nothing() {
    let machine = Machine::with_policy("recovery.max_calls_per_session = 3");
    let token = format!("ghp_{}", "Zq7Lm2Xv9Rt4Bn8Kc1Wd5Yh3Js6Pf0Ge4Ua2");
    assert_eq!(machine.shell("s", &format!("echo {token} > notes.txt")), json!({}));
    let stored = machine.json(&["log", "--session", "s"]).remove(0);
    let with_marker = stored["input"]["toolArgs"]["command"].as_str().unwrap();
    assert_eq!(machine.shell("s", with_marker)["permissionDecision"], "deny");
    machine.shell("s", "ls");
    assert_eq!(machine.shell("s", "ls")["permissionDecision"], "deny");
    assert_eq!(machine.text(&["replay"]), "0 of 4 decisions would change.\n");
}

#[test]
fn a_candidate_that_cannot_be_read_is_named() {
    let machine = Machine::new();
    fs::write(machine.sandbox.project().join("bad.toml"), "\n[permisions]").unwrap();
    assert!(machine.complaint(&["replay", "bad.toml"], 2).contains("bad.toml:2"));
}

#[test]
fn a_safe_neighbour_on_another_host_is_no_change() {
    let machine = Machine::with_policy("permissions.default = \"ask\"");
    let call = json!({"session_id": "s", "tool_name": "Bash", "tool_input": {"command": "ls"}});
    let prompt = json!({"session_id": "s", "prompt": "DB_PASSWORD=hunter2"});
    for (event, payload) in [("PreToolUse", call), ("UserPromptSubmit", prompt)] {
        let file = machine.sandbox.home().join("payload");
        fs::write(&file, payload.to_string()).unwrap();
        let mut hook = machine.sandbox.command(env!("CARGO_BIN_EXE_tenter"));
        hook.args(["hook", "codex", event]).stdin(fs::File::open(file).unwrap());
        assert_ne!(hook.output().unwrap().stdout, b"{}\n");
    }
    assert_eq!(machine.text(&["replay", "--exit-code"]), "0 of 2 decisions would change.\n");
}

#[test]
fn a_shortened_command_is_not_judged_as_if_it_were_whole() {
    let machine = Machine::with_policy(POLICY);
    let padding = "a".repeat(150_000);
    let reply = machine.shell("s", &format!(": {padding}; git commit; : {padding}"));
    assert_eq!(reply["permissionDecision"], "deny");
    let said = machine.complaint(&["replay", "--exit-code"], 0);
    assert!(said.contains("whole: 1 call.") && said.contains("0 of 0 decisions"), "{said}");
}
