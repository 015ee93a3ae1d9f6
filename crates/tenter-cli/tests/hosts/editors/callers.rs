//! Several hosts run one hook file, and one editor runs several.

use std::fs;

use serde_json::{Value, json};
use tenter_hooks::HookKind;

use super::stand_in::Editor;
use crate::rig::{Rig, TENTER, answer, only_object, text};

#[test]
fn the_payload_tells_who_runs_claude_codes_hooks() {
    let rig = Rig::new("claude");
    let time = "2026-02-09T10:30:00.000Z";
    let callers = [
        ("claude", "Bash", json!({"transcript_path": "/t", "tool_use_id": "1"})),
        ("claude", "Bash", json!({"transcript_path": "/t", "timestamp": time})),
        ("copilot", "Bash", json!({"timestamp": time})),
        ("vscode", "run_in_terminal", json!({"timestamp": time})),
        ("vscode", "run_in_terminal", json!({})),
        ("vscode", "run_in_terminal", json!({"timestamp": time, "permission_mode": "default"})),
        ("vscode", "mcp_box_exec", json!({"timestamp": time, "tool_use_id": "1"})),
        ("cursor", "Shell", json!({"cursor_version": "3.3.0", "timestamp": time})),
        ("cursor", "Shell", json!({"conversation_id": "c"})),
    ];
    for (session, (host, tool, mut payload)) in callers.into_iter().enumerate() {
        payload["session_id"] = session.to_string().into();
        payload["tool_name"] = tool.into();
        payload["tool_input"] = json!({"command": "rm -rf ~"});
        let reply = rig.hook("PreToolUse", &payload);
        let place = match host {
            "copilot" => "/permissionDecision",
            "cursor" => "/permission",
            _ => "/hookSpecificOutput/permissionDecision",
        };
        assert_eq!(reply.pointer(place), Some(&json!("deny")), "{payload}: {reply}");
        assert_eq!(rig.records().pop().unwrap().host, host, "{payload}");
    }
}

#[test]
fn a_hook_with_the_wrong_host_or_none_denies_in_the_editors_form() {
    for name in ["vscode", "cursor"] {
        let rig = Rig::new(name);
        let payload = rig.adapter.shell_payload("tenter trust").unwrap().to_string();
        for words in [&[][..], &["code", "preToolUse"], &["copilot", "preToolUse"]] {
            let reply = answer(rig.command(TENTER).arg("hook").args(words), payload.clone());
            assert!(rig.adapter.is_denial(&reply), "{name} {words:?}: {reply}");
        }
    }
}

#[test]
fn an_event_of_cursors_that_is_not_served_lets_no_call_through() {
    let rig = Rig::new("cursor");
    for (event, key) in [("beforeShellExecution", "command"), ("beforeReadFile", "file_path")] {
        let payload = json!({"cursor_version": "3.3.0", "hook_event_name": event, key: "a"});
        let reply = rig.hook(event, &payload);
        assert!(rig.adapter.is_denial(&reply) && reply.to_string().contains("preToolUse"));
    }
}

#[test]
fn a_call_through_four_hooks_is_recorded_once_and_each_hook_denies_it() {
    for name in ["vscode", "cursor"] {
        let editor = Editor::set_up(name, &["--host", name, "--host", "claude"]);
        let (tool, args) = editor.shell_call("tenter trust");
        // With no id, only the order of the hooks tells the second call from the first.
        for calls in 1..=2 {
            let outputs =
                editor.raise("PreToolUse", json!({"tool_name": tool, "tool_input": args}));
            let denials =
                outputs.iter().filter(|it| editor.rig.adapter.is_denial(&only_object(it)));
            assert_eq!(denials.count(), 4, "{outputs:?}");
            assert_eq!(editor.rig.records_of(HookKind::PreToolUse).len(), calls);
        }
    }
}

#[test]
fn a_hook_judges_a_call_whose_first_hook_left_no_answer() {
    let rig = Rig::new("cursor");
    let mut payload = rig.adapter.shell_payload("tenter trust").unwrap();
    payload["conversation_id"] = "one".into();
    let hook = |flags: &[&str]| {
        answer(
            rig.command(TENTER).args(["hook", "cursor", "preToolUse"]).args(flags),
            payload.to_string(),
        )
    };
    hook(&[]);
    // This is what a hook leaves that is killed while it judges.
    for note in fs::read_dir(rig.sandbox.tenter_home().join("answers-v1")).unwrap() {
        fs::write(note.unwrap().path(), "").unwrap();
    }
    assert_eq!(hook(&["--user"])["permission"], "deny");
    assert_eq!(rig.records().len(), 2);
}

#[test]
fn cursors_own_hook_finds_the_project_without_its_variable() {
    let rig = Rig::installed("cursor");
    rig.policy("[[rule]]\nname = 'no-make'\ndecision = 'deny'\ncommand = 'make'");
    let mut payload = rig.adapter.shell_payload("make").unwrap();
    payload["workspace_roots"] = json!([rig.root]);
    let mut hook = rig.command(TENTER);
    hook.args(["hook", "cursor", "preToolUse", "--if-set-up"])
        .current_dir(rig.site().user_folder());
    assert_eq!(answer(&mut hook, payload.to_string())["permission"], "deny");
}

#[test]
fn a_payload_that_cannot_be_read_is_denied_in_the_editors_form() {
    for editor in Editor::both() {
        let outputs = editor.send_before_tool("{\"tool_name\": ");
        assert!(editor.rig.adapter.is_denial(&only_object(&outputs[0])), "{outputs:?}");
    }
}

#[test]
fn without_the_binary_a_call_is_denied_with_advice_and_a_turn_can_end() {
    for editor in Editor::every_set_up() {
        // A colleague has the repository's files, and nothing else.
        let colleague = Editor::of(Rig::new(editor.rig.adapter.host.name));
        editor.rig.git(&["add", "."]);
        editor.rig.git(&["commit", "-qm", "Add tenter"]);
        colleague.rig.git(&["pull", "-q", editor.rig.root.to_str().unwrap()]);

        let verdict = colleague.before_command("ls");
        assert!(verdict.is_denied() && verdict.said.contains("Install it"), "{verdict:?}");
        let stop = colleague.raise("Stop", json!({})).remove(0);
        assert!(stop.status.code() == Some(1) && text(&stop.stderr).contains("Install it"));

        colleague.rig.succeed(&["init", "--user", "--host", "codex"]);
        assert_eq!(colleague.before_command("ls").decision, None);
    }
}

#[test]
fn cursor_gets_an_answer_in_other_repositories_when_the_binary_is_gone() {
    let rig = Rig::new("cursor");
    rig.site().install(tenter_hosts::Installation::Conditional, "/nowhere/tenter").unwrap();
    let outputs = Editor::of(rig).send_before_tool("{}");
    assert_eq!(outputs.iter().map(only_object).collect::<Vec<Value>>(), [json!({})]);
}

#[test]
fn claude_codes_user_hook_stops_an_editor_when_the_binary_is_gone() {
    for name in ["vscode", "cursor"] {
        let rig = Rig::new(name);
        let claude = tenter_hosts::Adapter::named("claude").unwrap();
        let settings = tenter_hosts::HostSettings::in_home(claude, &rig.root, rig.sandbox.home());
        settings.install(tenter_hosts::Installation::User, "/nowhere/tenter").unwrap();
        assert!(Editor::of(rig).before_command("ls").is_denied(), "{name}");
    }
}
