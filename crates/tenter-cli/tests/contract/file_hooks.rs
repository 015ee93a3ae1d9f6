//! The session options that govern file hooks.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::run::{IsolatedHost, Run, bash, view};

const NONE: [&str; 0] = [];

/// A repository with a file hook of its own, and another in `../explicit`. Each leaves a mark.
fn with_hook_files(stage: &IsolatedHost) -> Run {
    let run = stage.run([]);
    assert!(
        Command::new("git")
            .args(["init", "-q"])
            .current_dir(&run.folder)
            .status()
            .unwrap()
            .success()
    );
    for (folder, mark) in [("../explicit", "explicit"), (".github/hooks", "repository")] {
        let command = format!("touch '{}'", run.folder.join(mark).display());
        let hooks =
            json!({"version": 1, "hooks": {"preToolUse": [{"type": "command", "bash": command}]}});
        write(&run.folder.join(folder).join("hooks.json"), &hooks.to_string());
    }
    run
}

fn write(file: &Path, text: &str) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, text).unwrap();
}

/// Runs a turn with one tool call, and says which file hooks it fired.
fn fired(run: &Run) -> Vec<&'static str> {
    run.model.extend([bash("true")]);
    run.application.ask(&run.id, "go").unwrap();
    ["explicit", "repository"]
        .into_iter()
        .filter(|mark| fs::remove_file(run.folder.join(mark)).is_ok())
        .collect()
}

fn explicit(run: Run) -> Run {
    run.option("hookDirectories", json!(["../explicit"]))
}

crate::promises! {
    fn explicit_folders_and_callbacks_work_with_both_switches_off(stage) {
        let run = explicit(with_hook_files(stage)).option("enableFileHooks", json!(false));
        let run = run.option("enableConfigDiscovery", json!(false)).open();
        assert_eq!(fired(&run), ["explicit"]);
        assert_eq!(run.inputs("preToolUse", "toolName"), ["bash"]);
    }

    fn an_explicit_folder_gives_the_agent_no_access(stage) {
        let run = explicit(with_hook_files(stage)).refusing_permissions();
        write(&run.folder.join("../explicit/private.txt"), "behind the hooks");
        run.model.extend([view("../explicit/private.txt")]);
        let run = run.go();
        assert!(run.made("explicit") && !run.model.saw("behind the hooks"));
    }

    fn omitted_or_null_keeps_the_folders_and_an_empty_list_clears_only_them(stage) {
        let run = explicit(with_hook_files(stage)).option("enableFileHooks", json!(true)).open();
        for update in [json!({"model": "gpt-4.1"}), json!({"hookDirectories": null})] {
            run.call("session.options.update", update);
            assert_eq!(fired(&run), ["explicit", "repository"]);
        }
        run.call("session.options.update", json!({"hookDirectories": []}));
        assert_eq!(fired(&run), ["repository"]);
    }

    fn a_relative_folder_is_resolved_once(stage) {
        let run = explicit(with_hook_files(stage)).option("enableFileHooks", json!(false)).open();
        let deeper = run.folder.join("deep/er");
        fs::create_dir_all(&deeper).unwrap();
        run.call("session.options.update", json!({"workingDirectory": deeper}));
        assert_eq!(fired(&run), ["explicit"]);
    }

    fn explicit_folders_must_be_given_again_on_resume(stage) {
        let run = explicit(with_hook_files(stage)).option("enableFileHooks", json!(false)).go();
        let run = run.close().option("hookDirectories", json!(null)).resume();
        assert_eq!(fired(&run), NONE);
        assert_eq!(fired(&explicit(run.close()).resume()), ["explicit"]);
    }

    fn the_switch_for_repository_hooks_can_be_changed_later(stage) {
        let run = explicit(with_hook_files(stage)).option("enableFileHooks", json!(true)).open();
        run.call("session.options.update", json!({"enableFileHooks": false}));
        assert_eq!(fired(&run), ["explicit"]);
    }

    fn disabled_hook_sources_stay_disabled_and_callbacks_go_on(stage) {
        let run = with_hook_files(stage).option("enableFileHooks", json!(true));
        write(&run.folder.join(".github/copilot/settings.json"), r#"{"disableAllHooks": true}"#);
        let run = run.open();
        assert_eq!(fired(&run), NONE);
        assert_eq!(run.inputs("preToolUse", "toolName"), ["bash"]);
    }
}
