//! What is particular to Qwen Code: the output that its hooks cannot replace.

use std::sync::Mutex;

use serde_json::{Value, json};
use tenter_hooks::{Decision, HookKind};
use tenter_testkit::Step;

use crate::rig::{Rig, TENTER, answer, secret};

const SESSION: &str = "0b1c2d3e-4f50-4a61-8b72-c3d4e5f60718";

/// A call that failed, as `PostToolBatch` lists it.
fn failed_call(command: &str, output: &str) -> Value {
    let error = format!("Command: {command}\nOutput: {output}");
    let parts = json!([{"functionResponse": {"response": {"error": error}}}]);
    json!({"status": "error", "tool_input": {"command": command},
           "tool_response": {"response_parts": parts}})
}

/// Before `next`, reports a batch whose first call failed with a secret. Qwen Code sends a batch
/// of several calls only in a terminal.
fn after_a_batch_with_a_secret(rig: &Rig, next: Step) -> Step {
    let calls = [failed_call("cat a b", &secret("first")), failed_call("false", "")];
    let batch = json!({"session_id": SESSION, "tool_calls": calls}).to_string();
    let hook = Mutex::new(rig.command(TENTER));
    Step::from_request(move |_| {
        answer(hook.lock().unwrap().args(["hook", "qwen", "PostToolBatch"]), batch.clone());
        next.clone()
    })
}

/// Makes the call again with the command that the denial gave.
fn with_advised_command() -> Step {
    Step::from_request(|request| {
        let denial = request["messages"].as_array().unwrap().last().unwrap()["content"].clone();
        let denial = denial.as_str().or(denial[0]["text"].as_str()).unwrap().to_owned();
        let command = denial.split_once("this command:\n").unwrap().1.lines().next().unwrap();
        Step::tool("run_shell_command", json!({"command": command, "is_background": true}))
    })
}

#[test]
fn the_advised_command_passes_whichever_path_the_hook_is_run_by() {
    let rig = Rig::installed("qwen");
    let reason = |program: &std::path::Path, command: &str| {
        let call = json!({"session_id": SESSION, "tool_name": "run_shell_command",
                          "tool_input": {"command": command, "is_background": true}});
        let mut hook = rig.command(program);
        let reply = answer(hook.args(["hook", "qwen", "PreToolUse"]), call.to_string());
        reply["hookSpecificOutput"]["permissionDecisionReason"].as_str().map(str::to_owned)
    };
    let denial = reason(TENTER.as_ref(), "ls").unwrap();
    let advised = denial.split_once("this command:\n").unwrap().1;
    assert_eq!(reason(&rig.sandbox.tenter_home().join("bin/tenter"), advised), None);
}

#[test]
fn no_secret_passes_in_a_background_command_or_beside_a_parallel_call() {
    let rig = Rig::installed("qwen");
    for name in ["background", "parallel"] {
        rig.write(format!("{name}.txt"), format!("{name}-line {}\n", secret(name)));
    }
    let monitor = json!({"name": "monitor", "arguments": {"command": "touch monitored"}});
    let background = json!({"command": "cat background.txt; sleep 10", "is_background": true});
    let log = "cat $(grep -rl 'background-lin[e]' ~/.qwen/tmp)";
    // On a busy machine Qwen Code loses what a command prints just before it exits.
    let steps = [
        Step::tool("tool_call", monitor),
        Step::tool("run_shell_command", background),
        with_advised_command(),
        rig.shell(&format!(
            "for _ in $(seq 100); do {log} | grep . && break; sleep 0.2; done; sleep 1"
        )),
        Step::tools(
            ["cat parallel.txt; sleep 1; false", "touch second"].map(|it| rig.shell_call(it)),
        ),
        after_a_batch_with_a_secret(&rig, rig.shell("touch last")),
    ];
    let model = rig.run_with("go", steps, |qwen| {
        qwen.args(["--session-id", SESSION]);
    });

    assert!(!rig.has("monitored") && rig.has("second") && rig.has("last"));
    assert!(!model.saw(&secret("background")));
    assert!(model.saw("background-line MASKED_"));
    assert!(model.saw("parallel-line MASKED_") && !model.saw(&secret("parallel")));
    assert!(!model.saw("touch last"), "the turn went on");
    let prompts = rig.records_of(HookKind::UserPromptSubmitted);
    assert_eq!(prompts[1].rule.as_deref(), Some("unmasked-output"));

    // The secret is in the session's history, so the session cannot be resumed.
    let prompt = |session: &str| {
        rig.hook("UserPromptSubmit", &json!({"session_id": session, "prompt": "go on"}))
    };
    assert_eq!(prompt(SESSION)["decision"], "block");
    assert_eq!(prompt("another")["decision"], Value::Null);
}

#[test]
fn a_secret_in_a_prompt_never_reaches_the_model() {
    let rig = Rig::installed("qwen");
    assert!(rig.run(&format!("Deploy with {}", secret("P")), []).requests().is_empty());
    assert_eq!(rig.records_of(HookKind::UserPromptSubmitted)[0].decision, Some(Decision::Deny));
}

#[test]
fn a_secret_that_the_model_wrote_into_its_own_command_blocks_no_session() {
    let rig = Rig::new("qwen");
    let call = failed_call(&format!("deploy --token {}", secret("own")), "not found");
    let batch = json!({"session_id": "s", "tool_calls": [call, call]});
    assert_eq!(rig.hook("PostToolBatch", &batch), json!({}));
    assert_eq!(rig.hook("UserPromptSubmit", &json!({"session_id": "s", "prompt": ""})), json!({}));
    assert!(rig.records().is_empty());
}

#[test]
fn a_masked_result_that_is_too_long_for_a_reply_is_withheld() {
    let rig = Rig::new("qwen");
    rig.policy("results.max_bytes = 5_000_000");
    let text = format!("{}\n{}", secret("long"), "a line\n".repeat(160_000));
    let call = json!({"tool_name": "web_fetch", "tool_response": {"llmContent": text}});
    let mut hook = rig.command(TENTER);
    hook.env("TENTER_HOOK_DEADLINE_SECONDS", "20").args(["hook", "qwen", "PostToolUse"]);
    let reply = answer(&mut hook, call.to_string());
    assert!(reply["continue"] == false && reply.to_string().contains("too long"));
}
