//! Single hook calls that a scripted session cannot easily bring about.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tenter_home::Claim;
use tenter_hooks::HookKind;

use crate::rig::{Rig, TENTER, answer, secret};

const NO_COMMIT: &str = "[[rule]]\nname = 'no-commit'\ndecision = 'deny'\ncommand = 'git commit'";

fn commit(mut origin: Value) -> Value {
    origin["toolName"] = "bash".into();
    origin["toolArgs"] = json!({"command": "git commit"}).to_string().into();
    origin
}

fn is_denied(rig: &Rig, origin: Value) -> bool {
    rig.hook("preToolUse", &commit(origin))["permissionDecision"] == "deny"
}

#[test]
fn it_stands_down_only_for_a_session_that_a_live_relay_holds() {
    let rig = Rig::new("copilot");
    rig.policy(NO_COMMIT);
    let claim = Claim::take(&rig.sandbox.tenter_home(), "held").unwrap();
    assert!(!is_denied(&rig, json!({"sessionId": "held"})));
    assert!(!is_denied(&rig, json!({"sessionId": "child", "parentAgentId": "held"})));
    assert!(rig.records().is_empty());
    assert!(is_denied(&rig, json!({"sessionId": "other"})));
    drop(claim);
    assert!(is_denied(&rig, json!({"sessionId": "held"})));
}

#[test]
fn the_same_rules_apply_wherever_the_call_is_made() {
    let rig = Rig::new("copilot");
    rig.policy(NO_COMMIT);
    rig.git(&["init", "-q", "inner"]);
    for cwd in [rig.root.join("inner"), rig.root.join("deleted"), "/".into()] {
        assert!(is_denied(&rig, json!({"cwd": cwd})), "{cwd:?}");
    }

    fs::create_dir(rig.root.join("doomed")).unwrap();
    let mut hook = rig.command("sh");
    hook.args(["-c", r#"cd doomed; rmdir ../doomed; exec "$0" hook copilot preToolUse"#, TENTER]);
    let reply = answer(&mut hook, commit(json!({"cwd": rig.root.join("doomed")})).to_string());
    assert!(reply.to_string().contains("no-commit"), "{reply}");

    let mut hook = rig.command(TENTER);
    hook.args(["hook", "copilot", "preToolUse"]).current_dir(rig.root.join("inner"));
    let reply = answer(hook.env("COPILOT_PROJECT_DIR", &rig.root), commit(json!({})).to_string());
    assert!(reply.to_string().contains("no-commit"), "{reply}");
}

#[test]
fn a_rule_for_one_hosts_tool_holds_on_all() {
    for (host, event, tool) in [
        ("claude", "PreToolUse", "mcp__tracker__close_issue"),
        ("codex", "PreToolUse", "mcp__tracker__close_issue"),
        ("gemini", "BeforeTool", "mcp_tracker_close_issue"),
    ] {
        let rig = Rig::new(host);
        rig.policy("[[rule]]\nname = 'keep-open'\ndecision = 'deny'\ntool = 'tracker-close_issue'");
        let reply = |tool: &str| rig.hook(event, &json!({"tool_name": tool, "tool_input": {}}));
        assert!(reply(tool).to_string().contains("keep-open"), "{host}");
        assert_eq!(reply(&tool.replace("close", "read")), json!({}), "{host}");
    }
}

#[test]
fn an_allow_that_a_host_cannot_use_is_no_opinion() {
    for (host, event, tool) in
        [("codex", "PreToolUse", "Bash"), ("gemini", "BeforeTool", "run_shell_command")]
    {
        let rig = Rig::new(host);
        rig.policy("[[rule]]\nname = 'tests'\ndecision = 'allow'\ncommand = 'make test'");
        let call = json!({"tool_name": tool, "tool_input": {"command": "make test"}});
        assert_eq!(rig.hook(event, &call), json!({}));
    }
}

#[test]
fn every_part_of_an_mcp_result_is_masked() {
    let part = |seed| json!({"type": "text", "text": format!("part {}", secret(seed))});
    let resource = json!({"type": "resource", "resource": {"uri": "a", "text": secret("C")}});
    let image = json!({"type": "image", "mimeType": "image/png", "data": "AAAA"});
    let parts = json!([part("A"), image, part("B"), resource]);
    for (host, event, response) in [
        ("claude", "PostToolUse", parts.clone()),
        (
            "codex",
            "PostToolUse",
            json!({"content": parts, "structuredContent": {"a": secret("D")}}),
        ),
        ("gemini", "AfterTool", json!({"llmContent": parts})),
        ("gemini", "AfterTool", json!({"llmContent": "", "error": {"message": part("A")["text"]}})),
    ] {
        let call = json!({"tool_name": "mcp__a__b", "tool_input": {}, "tool_response": response});
        let reply = Rig::new(host).hook(event, &call);
        let text = reply.to_string();
        assert!(text.contains("part "), "{reply}");
        assert!(["A", "B", "C", "D"].iter().all(|seed| !text.contains(&secret(seed))), "{reply}");
        if host == "claude" {
            assert_eq!(reply["hookSpecificOutput"]["updatedToolOutput"][1], image);
        }
    }
}

#[test]
fn the_guides_example_works() {
    let guide =
        fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/file-hooks.md"));
    let guide = guide.unwrap();
    let example = guide.split_once("```console\n$ ").unwrap().1.split_once("```").unwrap().0;
    let rig = Rig::new("copilot");
    let (command, printed) = example.split_once('\n').unwrap();
    let mut shell = rig.command("/bin/sh");
    shell.env("PATH", Path::new(TENTER).parent().unwrap()).args(["-c", command]);
    assert_eq!(shell.output().unwrap().stdout, printed.as_bytes());
}

#[test]
fn a_wake_up_is_withheld_and_not_blocked() {
    let rig = Rig::new("copilot");
    rig.policy("prompt.block = [{ name = 'no-herons', pattern = 'heron' }]");
    let prompt = json!({"prompt": "<system_notification>heron</system_notification>"});
    let reply = rig.hook("userPromptSubmitted", &prompt);
    assert_eq!(reply.get("decision"), None);
    assert!(reply["modifiedPrompt"].as_str().unwrap().contains("withheld"));
}

#[test]
fn a_command_cannot_have_another_file_masked_by_naming_it() {
    let rig = Rig::new("copilot");
    rig.write("copilot-tool-output.env", secret("A"));
    let file = rig.root.join("copilot-tool-output.env");
    let notice = format!("Output too large to read at once (1 KB). Saved to: {}", file.display());
    let call = json!({"toolName": "bash", "toolArgs": {"command": "./say"},
                      "toolResult": {"textResultForLlm": notice}});
    assert_eq!(rig.hook("postToolUse", &call), json!({}));
    assert_eq!(rig.read(file), secret("A"));
    assert_eq!(rig.records_of(HookKind::PostToolUse).len(), 1);
}

#[test]
fn a_log_that_cannot_be_written_warns_and_voids_no_denial() {
    for host in ["claude", "codex", "gemini"] {
        let rig = Rig::installed(host);
        rig.write("tenter.toml", "[[rule]]\nname = 'no'\ndecision = 'deny'\ncommand = 'touch b'");
        rig.write("a-file", "");
        let nowhere = rig.root.join("a-file/home");
        rig.run_with("go", [rig.shell("touch a"), rig.shell("touch b")], |host| {
            // The project's hooks would look for the binary in that folder too.
            let path = std::env::var("PATH").unwrap();
            let binaries = Path::new(TENTER).parent().unwrap().display();
            host.env("TENTER_HOME", &nowhere).env("PATH", format!("{binaries}:{path}"));
        });
        assert!(rig.has("a") && !rig.has("b"), "{host}");

        let mut hook = rig.command(TENTER);
        hook.args(["hook", host, "SessionStart"]).env("TENTER_HOME", &nowhere);
        assert!(answer(&mut hook, "{}")["systemMessage"].as_str().unwrap().contains("audit log"));
    }
}
