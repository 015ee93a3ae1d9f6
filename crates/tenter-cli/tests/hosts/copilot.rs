//! What only Copilot has: a relay beside its hooks, Claude Code's settings, and saved output.

use std::time::Duration;

use serde_json::json;
use tenter_hooks::{Decision, HookKind};
use tenter_testkit::{ScriptedModel, Step};

use crate::rig::{Rig, secret};

const SUBAGENT: &str = "task";

fn with_uncommitted_work(rig: Rig) -> Rig {
    rig.write("work.txt", "committed");
    rig.git(&["add", "work.txt"]);
    rig.git(&["commit", "-qm", "Start"]);
    rig.write("work.txt", "uncommitted");
    rig
}

fn subagent(mode: &str) -> Step {
    let args = json!({"name": "helper", "prompt": "help", "agent_type": SUBAGENT,
                      "description": "help", "mode": mode});
    Step::tool("task", args)
}

fn script(rig: &Rig) -> [Step; 6] {
    let (harmless, reset) = (|| rig.shell("touch harmless"), || rig.shell("git reset --hard"));
    [harmless(), harmless(), reset(), subagent("sync"), reset(), Step::text("helped")]
}

fn assert_judged_and_recorded_once(rig: &Rig) {
    assert_eq!(rig.read("work.txt"), "uncommitted");
    assert!(rig.has("harmless"));
    let calls = rig.records_of(HookKind::PreToolUse);
    let calls: Vec<_> = calls.iter().map(|it| (it.decision, it.agent_type.as_deref())).collect();
    let (passed, deny) = ((None, None), Some(Decision::Deny));
    assert_eq!(calls, [passed, passed, (deny, None), passed, (deny, Some(SUBAGENT))]);
    assert_eq!(rig.records_of(HookKind::PostToolUse).len(), 3);
    assert_eq!(rig.records_of(HookKind::UserPromptSubmitted).len(), 2);
    assert_eq!(rig.records_of(HookKind::SessionStart).len(), 1);
    assert_eq!(rig.records_of(HookKind::SessionEnd).len(), 1);
    assert!(rig.records().iter().all(|record| record.host == "copilot"));
}

#[test]
fn uncommitted_work_survives_a_hard_reset() {
    let rig = with_uncommitted_work(Rig::installed("copilot"));
    rig.write("deep/down/keep", "");
    rig.run("go", script(&rig));
    assert_judged_and_recorded_once(&rig);

    rig.run_with("go", [rig.shell("touch here"), rig.shell("git reset --hard")], |copilot| {
        copilot.current_dir(rig.root.join("deep/down"));
    });
    assert!(rig.has("deep/down/here"));
    assert_eq!(rig.read("work.txt"), "uncommitted");
}

#[test]
fn a_call_is_judged_once_however_often_the_hooks_are_installed() {
    let rig = with_uncommitted_work(Rig::installed("copilot"));
    rig.succeed(&["init", "--host", "claude"]);
    rig.succeed(&["init", "--user"]);
    rig.run("go", script(&rig));
    assert_judged_and_recorded_once(&rig);
}

#[test]
fn claudes_hooks_alone_guard_copilot() {
    let rig = with_uncommitted_work(Rig::new("copilot"));
    rig.succeed(&["init", "--host", "claude"]);
    rig.grant_trust();
    rig.run("go", script(&rig));
    assert_judged_and_recorded_once(&rig);

    rig.policy("[[rule]]\nname = 'locked'\ndecision = 'deny'\nwrite = 'db/**'");
    rig.write("db/key.txt", format!("first-line {}", secret("A")));
    let create = |name| Step::tool("create", json!({"path": rig.root.join(name), "file_text": ""}));
    let view = Step::tool("view", json!({"path": rig.root.join("db/key.txt")}));
    let model = rig.run("go", [create("db/a.sql"), create("notes"), view]);
    assert!(!rig.has("db/a.sql") && rig.has("notes"));
    assert!(model.saw("first-line") && !model.saw(&secret("A")));
}

#[test]
fn hooks_installed_during_a_session_do_not_silence_those_that_it_loaded() {
    let rig = with_uncommitted_work(Rig::new("copilot"));
    rig.succeed(&["init", "--host", "claude"]);
    rig.grant_trust();
    let (site, reset) = (rig.site(), rig.shell("git reset --hard"));
    let install_then_reset = Step::from_request(move |_| {
        site.install(tenter_hosts::Installation::Project, crate::rig::TENTER).unwrap();
        reset.clone()
    });
    rig.run("go", [install_then_reset]);
    assert_eq!(rig.read("work.txt"), "uncommitted");
    assert_eq!(rig.records_of(HookKind::PreToolUse)[0].decision, Some(Decision::Deny));
}

#[test]
fn a_patch_is_judged_by_the_files_that_it_touches() {
    let rig = Rig::installed("copilot");
    rig.policy("[[rule]]\nname = 'locked'\ndecision = 'deny'\nwrite = 'db/**'");
    rig.write("a.sql", "old\n");
    let patch = |body: &str| {
        Step::tool(
            "apply_patch",
            json!({"input": format!("*** Begin Patch\n{body}*** End Patch\n")}),
        )
    };
    let moved = patch("*** Update File: a.sql\n*** Move to: db/a.sql\n@@\n-old\n+new\n");
    rig.run_with("go", [moved, patch("*** Add File: notes\n+hi\n")], |copilot| {
        copilot.env("COPILOT_MODEL", "gpt-5.4");
    });
    assert!(rig.has("a.sql") && !rig.has("db/a.sql") && rig.has("notes"));
}

#[tokio::test(flavor = "multi_thread")]
async fn behind_a_relay_the_file_hook_stands_down() {
    use tenter_copilot::{Copilot, Endpoint, Runtime, SessionOptions};

    let rig = with_uncommitted_work(Rig::installed("copilot"));
    let model = ScriptedModel::start(script(&rig)).unwrap();
    let home = tenter_home::Home::at(rig.sandbox.tenter_home());
    let places = tenter_policy::Places { home: Some(home), ..Default::default() };
    let hooks = tenter_hooks::Hooks::new()
        .policy(tenter_policy::Policy::discover().in_places(places))
        .audit(tenter_audit::AuditLog::at(rig.sandbox.tenter_home()));
    let runtime = Runtime::at(rig.host_program()).isolated().envs(rig.sandbox.env(&model));
    let copilot = Copilot::start_with(runtime, hooks).await.unwrap();
    let options = SessionOptions::new()
        .model("gpt-4.1")
        .endpoint(Endpoint::openai(model.url()))
        .working_directory(&rig.root)
        .on_permission(|_| async { true });
    let session = copilot.create(options).await.unwrap();
    session.send_and_wait("go", Duration::from_secs(120)).await.unwrap();
    copilot.stop().await.unwrap();
    assert_judged_and_recorded_once(&rig);
}

#[test]
fn a_subagents_answer_and_the_saved_output_are_masked() {
    let rig = Rig::installed("copilot");
    rig.write("key.txt", format!("{}\n", secret("A")));
    // The parent and the subagent ask in either order.
    let either = Step::from_request(|request| {
        let is_parent = request["messages"].to_string().contains("agent_type");
        Step::text(if is_parent { "waiting".to_owned() } else { format!("found {}", secret("B")) })
    });
    let model = rig.run(
        "go",
        [
            rig.shell("seq 1 9000; cat key.txt"),
            rig.shell("cat \"$TMPDIR\"/*copilot-tool-output* | tail -n 2 | tee tail.txt"),
            subagent("background"),
            either.clone(),
            either,
        ],
    );
    let saved = rig.read("tail.txt");
    assert!(saved.contains("9000") && !saved.contains(&secret("A")), "{saved}");
    assert!(model.saw("found ") && !model.saw(&secret("B")));
}
