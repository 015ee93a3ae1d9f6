//! After a plain `init`, each real host is guarded wherever in the repository it starts.

use std::path::{Path, PathBuf};

use serde_json::json;
use tenter_hooks::{Decision, HookKind};
use tenter_hosts::{Adapter, Installation, Scope};

use crate::doctor::{doctor_in, with_status};
use crate::rig::{Rig, TENTER, answer};

const POLICY: &str = "[[rule]]\nname = 'lock'\ndecision = 'deny'\nwrite = 'composer.lock'";

/// A committed set-up, and its root, a subfolder and a worktree.
fn repository(host: &str) -> (Rig, [PathBuf; 3]) {
    let rig = Rig::installed(host);
    rig.policy(POLICY);
    rig.write("apps/api/keep", "");
    rig.git(&["add", "."]);
    rig.git(&["commit", "-qm", "Start"]);
    rig.git(&["worktree", "add", "-q", "../beside"]);
    let folders = [rig.root.clone(), rig.root.join("apps/api"), rig.root.with_file_name("beside")];
    (rig, folders)
}

fn run_in(rig: &Rig, folder: &Path) {
    rig.run_with("go", [rig.shell("touch composer.lock")], |host| {
        host.current_dir(folder);
    });
}

fn a_denied_write_does_not_happen_and_is_on_record_once(host: &str) {
    let (rig, folders) = repository(host);
    rig.git(&["init", "-q", "nested"]);
    for (runs, folder) in (1..).zip(&[&folders[..], &[rig.root.join("nested")]].concat()) {
        rig.grant_trust_in(tenter_home::Project::find(folder).root());
        run_in(&rig, folder);
        assert!(!folder.join("composer.lock").exists(), "{folder:?}");
        let calls = rig.records_of(HookKind::PreToolUse);
        let decisions: Vec<_> = calls.iter().map(|call| call.decision).collect();
        assert_eq!(decisions, vec![Some(Decision::Deny); runs], "{folder:?}");
        for hook in [HookKind::SessionStart, HookKind::UserPromptSubmitted, HookKind::SessionEnd] {
            assert_eq!(rig.records_of(hook).len(), runs, "{hook} in {folder:?}");
        }
    }
    rig.grant_trust();
    assert_eq!(with_status(&doctor_in(&rig, &folders[1], &[]), "problem"), "");
    assert!(rig.succeed(&["init", "--remove"]).contains(folders[2].to_str().unwrap()));
}

#[test]
fn copilot() {
    a_denied_write_does_not_happen_and_is_on_record_once("copilot");
}

#[test]
fn claude() {
    a_denied_write_does_not_happen_and_is_on_record_once("claude");
}

#[test]
fn codex() {
    a_denied_write_does_not_happen_and_is_on_record_once("codex");
}

#[test]
fn gemini() {
    a_denied_write_does_not_happen_and_is_on_record_once("gemini");
}

#[test]
fn doctor_fails_in_a_folder_from_which_the_host_would_run_no_hook() {
    let (rig, [root, subfolder, _]) = repository("claude");
    assert_eq!(with_status(&doctor_in(&rig, &subfolder, &[]), "problem"), "");

    rig.succeed(&["init", "--user", "--remove"]);
    let problems = with_status(&doctor_in(&rig, &subfolder, &[]), "problem");
    assert!(problems.contains("from this folder. Run `tenter init --host claude`"), "{problems}");
    run_in(&rig, &subfolder);
    assert!(subfolder.join("composer.lock").exists(), "the host did run a hook");
    let at_root = doctor_in(&rig, &root, &[]);
    assert!(at_root["ok"] == true && with_status(&at_root, "warning").contains("subfolder"));
}

#[test]
fn conditional_hooks_act_only_in_a_repository_that_has_the_hooks() {
    let rig = Rig::installed("claude");
    rig.git(&["commit", "--allow-empty", "-qm", "Start"]);
    rig.git(&["worktree", "add", "-q", "../without-the-files"]);
    rig.git(&["init", "-q", "nested"]);
    rig.git(&["init", "-q", "../other"]);
    let payload = json!({"tool_name": "Bash", "tool_input": {"command": "tenter trust"}});
    for (folder, acts) in [("../without-the-files", true), ("nested", true), ("../other", false)] {
        let mut hook = rig.command(TENTER);
        hook.current_dir(rig.root.join(folder));
        let reply =
            answer(hook.args(["hook", "claude", "PreToolUse", "--if-set-up"]), payload.to_string());
        assert_eq!(reply != json!({}), acts, "{folder}: {reply}");
    }
    assert_eq!(rig.records().len(), 2);
}

#[test]
fn a_missing_binary_stops_only_the_repositories_that_have_the_hooks() {
    for adapter in Adapter::clis() {
        let rig = Rig::installed(adapter.host.name);
        rig.write("sub/keep", "");
        rig.git(&["init", "-q", "../other"]);
        rig.site().install(Installation::Conditional, "/nowhere/tenter").unwrap();
        let settings: serde_json::Value = rig.read(rig.site().file(Scope::User)).parse().unwrap();
        let entry = &settings["hooks"][adapter.events().nth(2).unwrap().name][0];
        let lines = [&entry["bash"], &entry["command"], &entry["hooks"][0]["command"]];
        let line = lines.into_iter().find_map(|line| line.as_str()).unwrap();
        let passes = |folder| {
            // Qwen Code always uses bash, and is stopped by a reply.
            let mut shell = rig.command(if adapter.host.name == "qwen" { "bash" } else { "sh" });
            let ended =
                shell.current_dir(rig.root.join(folder)).args(["-c", line]).output().unwrap();
            ended.status.success() && !crate::rig::text(&ended.stdout).contains("stopReason")
        };
        assert_eq!(["sub", "../other"].map(passes), [false, true], "{line}");
    }
}

#[test]
fn a_repeated_payload_is_judged_each_time_and_by_one_of_two_hooks() {
    let rig = Rig::installed("codex");
    let payload =
        json!({"session_id": "s", "tool_name": "Bash", "tool_input": {"command": "tenter trust"}});
    let judges = |flag: Option<&str>| {
        let mut hook = rig.command(TENTER);
        answer(hook.args(["hook", "codex", "PreToolUse"]).args(flag), payload.to_string())
            != json!({})
    };
    let conditional = Some("--if-set-up");
    assert_eq!([None, conditional, conditional, None].map(judges), [true, false, true, false]);
    assert_eq!([None, None].map(judges), [true, true]);
}

#[test]
fn an_edit_in_a_worktree_beside_the_project_is_inside_it() {
    let (rig, _) = repository("copilot");
    // In the home folder, since the guard passes any edit in a temporary one.
    let [worktree, other] = ["wt", "other"].map(|name| rig.sandbox.home().join(name));
    rig.git(&["worktree", "add", "-q", worktree.to_str().unwrap()]);
    rig.write(other.join("apps/api/keep"), "");
    let asks = |call: &[&str]| rig.succeed(&[&["explain"], call].concat()).contains("outside");
    let edit = |root: &Path| asks(&["--write", root.join("apps/api/keep").to_str().unwrap()]);
    assert_eq!([edit(&worktree), edit(&other), asks(&["rm -rf ~/wt"])], [false, true, true]);
}
