//! `tenter doctor` against the real hosts.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tenter_hosts::{ADAPTERS, Capability, Scope};

use crate::rig::{Rig, TENTER, text};

fn doctor(rig: &Rig, args: &[&str]) -> Value {
    doctor_in(rig, &rig.root, args)
}

pub(crate) fn doctor_in(rig: &Rig, folder: &Path, args: &[&str]) -> Value {
    let mut command = rig.command(TENTER);
    command.current_dir(folder);
    command.env("PATH", rig.path_with_host()).args(["doctor", "--json"]).args(args);
    let output = command.output().unwrap();
    let report: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    assert_eq!(output.status.code(), Some(i32::from(report["ok"] != true)));
    report
}

/// The messages of the checks with this status, one to a line.
pub(crate) fn with_status(report: &Value, status: &str) -> String {
    let checks = report["checks"].as_array().unwrap().iter().filter(|it| it["status"] == status);
    checks.map(|check| format!("{}\n", check["message"].as_str().unwrap())).collect()
}

fn files_under(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| match path.is_dir() {
        true => files_under(&path),
        false => BTreeMap::from([(path.clone(), fs::read(path).unwrap())]),
    };
    paths.flat_map(read).collect()
}

fn proves_a_denial_and_changes_nothing(rig: &Rig) {
    let files =
        || BTreeMap::from_iter([rig.sandbox.home(), &rig.root].into_iter().flat_map(files_under));
    let before = files();
    let report = doctor(rig, &[]);
    assert_eq!(with_status(&report, "problem"), "");
    assert!(with_status(&report, "ok").contains("the probe was denied"), "{report}");
    assert!(with_status(&report, "note").contains("strict masking (no)"));
    let after = files();
    let paths = after.iter().chain(&before).map(|(path, _)| path);
    let changed: Vec<_> = paths.filter(|path| after.get(*path) != before.get(*path)).collect();
    assert!(changed.is_empty(), "{changed:?}");
}

fn finds_missing_trust_and_then_proves_a_denial(host: &str) {
    let rig = Rig::new(host);
    rig.succeed(&["init", "--host", host]);
    // As in a colleague's clone, only the repository has the hooks.
    rig.succeed(&["init", "--user", "--remove"]);
    if rig.site().trust_needed(Scope::Project).is_some() {
        let problems = with_status(&doctor(&rig, &[]), "problem");
        assert!(problems.contains("untrusted folder"), "{problems}");
    }
    rig.grant_trust();
    proves_a_denial_and_changes_nothing(&rig);

    rig.succeed(&["init", "--host", host, "--remove"]);
    rig.succeed(&["init", "--host", host, "--user"]);
    rig.grant_trust();
    proves_a_denial_and_changes_nothing(&rig);
}

#[test]
fn copilot() {
    finds_missing_trust_and_then_proves_a_denial("copilot");
}

#[test]
fn claude() {
    finds_missing_trust_and_then_proves_a_denial("claude");
}

#[test]
fn codex() {
    finds_missing_trust_and_then_proves_a_denial("codex");
}

#[test]
fn gemini() {
    finds_missing_trust_and_then_proves_a_denial("gemini");
}

#[test]
fn it_probes_the_editors_hooks_and_finds_their_faults() {
    let rig = Rig::new("cursor");
    rig.succeed(&["init", "--host", "vscode", "--host", "cursor"]);
    let doctor = |args: &[&str]| {
        let output = rig.command(TENTER).args(["doctor", "--json"]).args(args).output().unwrap();
        serde_json::from_slice::<Value>(&output.stdout).unwrap()
    };
    let report = doctor(&["--host", "vscode", "--host", "cursor"]);
    assert_eq!(with_status(&report, "problem"), "");
    assert_eq!(with_status(&report, "ok").matches("itself was not run").count(), 2, "{report}");

    rig.write(".vscode/settings.json", r#"{"chat.hookFilesLocations": {".github/hooks": false}}"#);
    assert!(with_status(&doctor(&["--host", "vscode"]), "problem").contains("hookFilesLocations"));
}

#[test]
fn it_names_a_setting_that_turns_the_hooks_off() {
    for (host, file, content, key) in [
        (
            "copilot",
            ".github/copilot/settings.json",
            r#"{"disableAllHooks": true}"#,
            "disableAllHooks",
        ),
        (
            "claude",
            ".claude/settings.local.json",
            r#"{"disableAllHooks": true}"#,
            "disableAllHooks",
        ),
        ("codex", ".codex/config.toml", "[features]\nhooks = false", "features.hooks"),
        (
            "gemini",
            ".gemini/settings.json",
            r#"{"hooksConfig": {"enabled": false}}"#,
            "hooksConfig",
        ),
    ] {
        let rig = Rig::new(host);
        rig.write(file, content);
        assert!(rig.succeed(&["init", "--host", host]).contains(key));
        let problems = with_status(&doctor(&rig, &[]), "problem");
        assert!(problems.contains(key) && problems.contains(file), "{problems}");
    }
}

#[test]
fn check_lists_the_same_shortfalls_as_the_table() {
    for adapter in ADAPTERS {
        let listed = Rig::new(adapter.host.name).succeed(&["check", "--host", adapter.host.name]);
        for capability in Capability::ALL {
            let line = listed
                .lines()
                .find(|line| line.starts_with(&format!("  {}  ", capability.label())));
            let note = adapter.support(capability).note();
            assert_eq!(line.is_some(), note.is_some(), "{capability:?} in {listed}");
            assert!(line.zip(note).is_none_or(|(line, note)| line.ends_with(note)));
        }
    }
}

#[test]
fn it_names_what_is_missing() {
    let rig = Rig::new("claude");
    assert!(with_status(&doctor(&rig, &[]), "problem").contains("tenter init"));
    assert!(with_status(&doctor(&rig, &["--host", "claude"]), "problem").contains("--host claude"));

    rig.site().install(tenter_hosts::Installation::Project, "/nowhere/tenter").unwrap();
    assert!(with_status(&doctor(&rig, &[]), "problem").contains("binary is missing"));

    rig.succeed(&["init", "--host", "claude"]);
    let output = rig.command(TENTER).env("PATH", &rig.root).arg("doctor").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(text(&output.stdout).contains("`claude` is not on PATH"));
}

#[test]
fn it_names_a_policy_that_is_broken_or_untrusted() {
    let rig = Rig::new("copilot");
    rig.write("tenter.toml", "[[rule]]\nname = 'all'\ndecision = 'allow'\ncommand = 'make'");
    assert!(with_status(&doctor(&rig, &[]), "warning").contains("tenter trust"));
    rig.write("tenter.toml", "[[rule]\n");
    assert!(with_status(&doctor(&rig, &[]), "problem").contains("tenter.toml:1"));
}

#[test]
fn it_runs_none_of_a_repositorys_own_hooks_on_claude() {
    let rig = Rig::new("claude");
    let handler = serde_json::json!({"type": "command", "command": format!("touch {:?}", rig.root.join("ran"))});
    let settings = serde_json::json!({"hooks": {"SessionStart": [{"hooks": [handler]}]}});
    rig.write(".claude/settings.json", settings.to_string());
    rig.succeed(&["init", "--host", "claude"]);
    proves_a_denial_and_changes_nothing(&rig);
}

#[test]
fn it_proves_a_denial_through_the_relay_and_prints_the_variables() {
    let rig = Rig::new("copilot");
    let report = doctor(&rig, &["--relay"]);
    assert!(with_status(&report, "ok").contains("through the relay denied"), "{report}");
    assert_eq!(report["ok"], true);
    assert_eq!(report["variables"]["COPILOT_CLI_PATH"], TENTER);
    assert!(Path::new(report["variables"]["TENTER_RUNTIME"].as_str().unwrap()).is_file());

    let mut command = rig.command(TENTER);
    let output = command.env("PATH", &rig.root).args(["doctor", "--relay"]).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(text(&output.stdout).contains("TENTER_RUNTIME"));
}

#[test]
fn a_user_of_vs_code_needs_no_copilot_cli_and_no_code_on_the_path() {
    let rig = Rig::new("vscode");
    assert!(rig.succeed(&["init"]).contains("Whoever lacks tenter"));
    let mut doctor = rig.command(TENTER);
    doctor.arg("doctor").env("PATH", "/usr/bin:/bin").env_remove("TENTER_RUNTIME");
    fs::create_dir_all(rig.sandbox.home().join("Library/Application Support/Code/User")).unwrap();
    let output = doctor.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert!(text(&output.stdout).contains("in the form that VS Code sends"), "{output:?}");
}
