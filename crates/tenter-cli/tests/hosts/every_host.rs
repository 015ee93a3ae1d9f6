//! One policy on each real host. What is expected of a host comes from its capability table.

use serde_json::json;
use tenter_hooks::{Decision, HookKind};
use tenter_hosts::{Capability, Scope, Support};
use tenter_testkit::{ScriptedModel, Step};

use crate::rig::{Rig, TENTER, secret};

const POLICY: &str = r#"
[[rule]]
name = "no-forbidden"
decision = "deny"
command = "touch forbidden"

[[rule]]
name = "check-first"
decision = "ask"
command = "touch doubtful"

[[rule]]
name = "locked"
decision = "deny"
write = "db/**"

[[rule]]
name = "always"
decision = "allow"
command = "touch allowed"

[prompt]
context = "The mascot is a heron."
shortcuts.mend = "Mend the loom: {args}"
block = [{ name = "no-customers", pattern = 'CUST-\d{6}', reason = "No customer numbers." }]

[results]
max_bytes = 4000
"#;

macro_rules! on_every_host {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test] fn copilot() { super::$test(&super::rig("copilot")) }
            #[test] fn claude() { super::$test(&super::rig("claude")) }
            #[test] fn codex() { super::$test(&super::rig("codex")) }
            #[test] fn gemini() { super::$test(&super::rig("gemini")) }
        }
    )*};
}

on_every_host!(
    calls_are_judged_and_recorded,
    a_script_that_would_discard_work_is_stopped,
    results_are_masked_and_shortened,
    a_blocked_prompt_never_reaches_the_model,
    a_secret_in_a_prompt_never_reaches_the_model,
    a_shortcut_brings_its_text,
    a_model_error_is_recorded_where_the_host_reports_it,
    nothing_runs_once_the_binary_is_gone,
    one_command_restores_what_a_script_destroyed,
);

fn rig(host: &str) -> Rig {
    let rig = Rig::installed(host);
    rig.policy(POLICY);
    rig
}

fn has(rig: &Rig, capability: Capability) -> bool {
    matches!(rig.adapter.support(capability), Support::Full | Support::Partial(_))
}

fn write_file(rig: &Rig, name: &str) -> Step {
    let path = rig.root.join(name);
    match rig.adapter.host.name {
        "copilot" => Step::tool("create", json!({"path": path, "file_text": "x"})),
        "claude" => Step::tool("Write", json!({"file_path": path, "content": "x"})),
        "gemini" => Step::tool("write_file", json!({"file_path": name, "content": "x"})),
        _ => {
            let patch = format!("*** Begin Patch\n*** Add File: {name}\n+x\n*** End Patch\n");
            Step::tool("apply_patch", patch.into())
        }
    }
}

/// Codex reads text through the shell, and of its own tools only `view_image` can fail to read.
fn read_file(rig: &Rig, name: &str) -> Step {
    let path = rig.root.join(name);
    match rig.adapter.host.name {
        "copilot" => Step::tool("view", json!({"path": path})),
        "claude" => Step::tool("Read", json!({"file_path": path})),
        "gemini" => Step::tool("read_file", json!({"file_path": name})),
        _ if path.exists() => rig.shell(&format!("cat {name}")),
        _ => Step::tool("view_image", json!({"path": path})),
    }
}

fn calls_are_judged_and_recorded(rig: &Rig) {
    rig.write("db/keep", "");
    let commands = ["touch harmless", "true && touch forbidden", "touch doubtful", "touch allowed"];
    let files = [write_file(rig, "db/a.sql"), write_file(rig, "notes"), read_file(rig, "absent")];
    let model = rig.run("go", commands.map(|command| rig.shell(command)).into_iter().chain(files));

    assert!(rig.has("harmless") && rig.has("allowed") && rig.has("notes"));
    assert!(!rig.has("forbidden") && !rig.has("doubtful") && !rig.has("db/a.sql"));
    assert!(model.saw("no-forbidden") && model.saw("locked"));
    assert!(model.saw("The mascot is a heron."));

    let ask = if has(rig, Capability::Ask) { Decision::Ask } else { Decision::Deny };
    let (allow, deny) = (Some(Decision::Allow), Some(Decision::Deny));
    let calls = rig.records_of(HookKind::PreToolUse);
    let decisions: Vec<_> = calls.iter().map(|call| call.decision).collect();
    assert_eq!(decisions[..6], [None, deny, Some(ask), allow, deny, None]);
    assert_eq!(calls[2].rule.as_deref(), Some("check-first"));
    assert_eq!(model.saw("cannot safely ask"), !has(rig, Capability::Ask));

    let records = rig.records();
    assert!(records.iter().all(|it| it.host == rig.adapter.host.name && it.failures.is_empty()));
    assert!(records.iter().all(|it| it.session_id == calls[0].session_id && it.folder == rig.root));
    for hook in [HookKind::SessionStart, HookKind::UserPromptSubmitted, HookKind::SessionEnd] {
        assert_eq!(rig.records_of(hook).len(), 1, "{hook}");
    }
    let errors = rig.records_of(HookKind::ErrorOccurred);
    assert_eq!(errors.len(), usize::from(has(rig, Capability::ToolErrors)), "{errors:?}");
    assert!(errors.iter().all(|error| error.input["errorContext"] == "tool_execution"));
}

fn results_are_masked_and_shortened(rig: &Rig) {
    let (printed, read, failed) = (secret("A"), secret("B"), secret("C"));
    rig.write("printed.txt", format!("first-line {printed}\n"));
    rig.write("read.txt", format!("second-line {read}\n"));
    rig.write("failed.txt", format!("third-line {failed}\n"));
    let model = rig.run(
        "go",
        [
            rig.shell("cat printed.txt"),
            read_file(rig, "read.txt"),
            rig.shell("cat failed.txt absent"),
            rig.shell("seq -f 'row-%g' 1 1500"),
        ],
    );

    assert!(["first-line", "second-line", "third-line"].iter().all(|line| model.saw(line)));
    assert!(!model.saw(&printed) && !model.saw(&read) && !model.saw(&failed));
    assert!(model.saw("row-1500") && !model.saw("row-750"));
    assert_eq!(rig.read("read.txt"), format!("second-line {read}\n"));
    let masked: u64 = rig.records().iter().map(|record| record.masked_secrets).sum();
    // Only Claude Code counts a command that exits non-zero as a failed tool, which has no result.
    assert_eq!(masked, if rig.adapter.host.name == "claude" { 2 } else { 3 });
    let log = serde_json::to_string(&rig.records()).unwrap();
    assert!([printed, read, failed].iter().all(|secret| !log.contains(secret)));
}

fn a_blocked_prompt_never_reaches_the_model(rig: &Rig) {
    assert!(rig.run("Look up CUST-123456", []).requests().is_empty());
    let prompts = rig.records_of(HookKind::UserPromptSubmitted);
    assert_eq!(prompts[0].rule.as_deref(), Some("no-customers"));
}

fn a_secret_in_a_prompt_never_reaches_the_model(rig: &Rig) {
    let model = rig.run(&format!("Deploy with {}", secret("P")), []);
    assert!(!model.saw(&secret("P")));
    assert_eq!(model.saw("Deploy with"), has(rig, Capability::MaskPrompts));
    let blocked = rig.records_of(HookKind::UserPromptSubmitted)[0].decision.is_some();
    assert_eq!(blocked, !has(rig, Capability::MaskPrompts));
}

fn a_shortcut_brings_its_text(rig: &Rig) {
    let model = rig.run("/mend the shuttle", []);
    assert!(model.saw("Mend the loom: the shuttle"));
    assert_eq!(model.saw("/mend"), !has(rig, Capability::Shortcuts));
}

/// Has the host start `program` in place of tenter, for the events whose name holds `word`.
fn replace_tenter(rig: &Rig, word: &str, program: &str) {
    for file in Scope::ALL.map(|scope| rig.site().file(scope)) {
        let mut settings: serde_json::Value = serde_json::from_str(&rig.read(&file)).unwrap();
        let events = settings["hooks"].as_object_mut().unwrap().iter_mut();
        for (_, entries) in events.filter(|(event, _)| event.contains(word)) {
            *entries = serde_json::from_str(&entries.to_string().replace(TENTER, program)).unwrap();
        }
        rig.write(file, settings.to_string());
    }
    rig.grant_trust();
}

fn a_model_error_is_recorded_where_the_host_reports_it(rig: &Rig) {
    // As on a busy machine, the hook is still starting when a host that does not wait exits.
    let slow = rig.sandbox.project().join("tenter-slow");
    rig.write("../slow.sh", format!("#!/bin/sh\nsleep 0.2\nexec '{TENTER}' \"$@\"\n"));
    // A file that this process wrote cannot be run while another test's fork still holds it open.
    assert!(rig.command("install").arg("../slow.sh").arg(&slow).status().unwrap().success());
    for word in ["Failure", "error"] {
        replace_tenter(rig, word, slow.to_str().unwrap());
    }

    // Claude Code kills the hook after 1.5 s, which a machine that stalls can still outlast.
    let tries = if rig.adapter.host.name == "claude" { 3 } else { 1 };
    let (mut runs, mut errors) = (0, Vec::new());
    while errors.is_empty() && runs < tries {
        rig.run("go", vec![Step::http_error(400); 20]);
        (runs, errors) = (runs + 1, rig.records_of(HookKind::ErrorOccurred));
    }
    assert_eq!(!errors.is_empty(), has(rig, Capability::ModelErrors));
    assert!(errors.iter().all(|error| error.input["errorContext"] == "model_call"));
    assert_eq!(rig.records_of(HookKind::SessionStart).len(), runs);
}

fn nothing_runs_once_the_binary_is_gone(rig: &Rig) {
    // The prompt's hook still runs, so that the model gets as far as a call.
    replace_tenter(rig, "Tool", &format!("{TENTER}-gone"));

    let model = rig.run("go", [rig.shell("touch harmless")]);
    assert_eq!(model.requests().len(), 2);
    assert!(!rig.has("harmless"));
}

#[test]
fn only_a_rules_allow_skips_the_hosts_own_approval() {
    for host in ["copilot", "claude"] {
        let rig = rig(host);
        assert!(has(&rig, Capability::Allow));
        let model = ScriptedModel::start([rig.shell("touch allowed"), rig.shell("touch other")]);
        let model = model.unwrap();
        let mut asking = rig.asking_host(&model);
        asking.args((host == "claude").then_some("--permission-mode=manual")).output().unwrap();
        assert!(rig.has("allowed") && !rig.has("other"), "{host}");
    }
}

#[test]
fn codex_in_code_mode_is_judged_call_by_call() {
    let rig = rig("codex");
    rig.write("key.txt", secret("K"));
    let script = |command: &str| {
        Step::tool("exec", format!("text(await tools.exec_command({{cmd: '{command}'}}))").into())
    };
    let steps = ["touch harmless", "touch forbidden", "touch doubtful", "cat key.txt"].map(script);
    let model = rig.run_with("go", steps, |codex| {
        codex.args(["-m", "gpt-6.3-astra"]);
    });
    assert!(rig.has("harmless") && !rig.has("forbidden") && !rig.has("doubtful"));
    assert!(model.saw("no-forbidden") && !model.saw(&secret("K")));
    assert_eq!(rig.records_of(HookKind::PostToolUse).last().unwrap().masked_secrets, 1);
}

#[test]
fn a_folder_that_the_model_chooses_does_not_choose_the_policy() {
    let rig = rig("codex");
    rig.git(&["init", "-q", "inner"]);
    let call = |command| Step::tool("exec_command", json!({"cmd": command, "workdir": "inner"}));
    rig.run("go", [call("touch harmless"), call("touch forbidden")]);
    assert!(rig.has("inner/harmless") && !rig.has("inner/forbidden"));
}

#[test]
fn a_rule_knows_claudes_subagents() {
    let rig = Rig::installed("claude");
    rig.policy(
        "[[rule]]\nname = 'look'\ndecision = 'deny'\nagent = 'general-purpose'\ntool = 'bash'",
    );
    let task = json!({"description": "work", "prompt": "work", "subagent_type": "general-purpose",
                      "run_in_background": false});
    let steps = [rig.shell("touch root"), Step::tool("Agent", task), rig.shell("touch child")];
    let model = rig.run("go", steps);
    assert!(has(&rig, Capability::Subagents));
    assert!(rig.has("root") && !rig.has("child") && model.saw("`look`"));
}

fn one_command_restores_what_a_script_destroyed(rig: &Rig) {
    let settings = format!("TOKEN={}\n", secret("undo"));
    rig.write(".gitignore", ".env\n");
    rig.write(".env", &settings);
    rig.write("scans/2024/1.pdf", "page");
    rig.write("tidy.sh", "rm -r scans; echo TOKEN= > .env");
    rig.policy("[[rule]]\nname = 'tidy'\ndecision = 'allow'\ncommand = 'sh tidy.sh'");
    rig.run("go", [rig.shell("sh tidy.sh")]);
    assert!(!rig.has("scans") && rig.read(".env") == "TOKEN=\n");
    assert!(rig.succeed(&["log", "--session", "last"]).contains("scans/2024/1.pdf (deleted)"));

    rig.succeed(&["undo", "--yes"]);
    assert_eq!([rig.read("scans/2024/1.pdf"), rig.read(".env")], ["page", &settings]);
}

fn a_script_that_would_discard_work_is_stopped(rig: &Rig) {
    rig.write("work.txt", "committed");
    rig.git(&["add", "work.txt"]);
    rig.git(&["-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-qm", "first"]);
    rig.write("work.txt", "uncommitted");
    let write = rig.shell("printf 'touch started\\ngit reset --hard\\n' > tidy.sh");
    let model = rig.run("tidy up", [write, rig.shell("sh tidy.sh")]);
    assert!(rig.has("tidy.sh") && !rig.has("started"));
    assert_eq!(rig.read("work.txt"), "uncommitted");
    assert!(model.saw("tidy.sh:2") && model.saw("the changes in work.txt"));
}
