//! Applications on the SDKs, with and without tenter's package for their language.

mod laravel;
mod official;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

pub(crate) use official::link_node_sdk;
use tenter_testkit::cache_folder;

use crate::rig::{Rig, bash};

/// What each test application's failing callback throws.
const CAUSE: &str = "the callback broke";

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// Keeps other processes from installing the same thing, until the file is dropped.
fn lock(name: &str) -> File {
    fs::create_dir_all(cache_folder()).unwrap();
    let lock = File::create(cache_folder().join(format!("{name}.lock"))).unwrap();
    lock.lock().unwrap();
    lock
}

#[track_caller]
fn stdout_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// `run` runs one turn in which these hooks throw, and returns the warnings.
fn assert_a_callback_that_throws_says_no(run: impl Fn(&Rig, &[&str]) -> String, is_relayed: bool) {
    let turn = |hooks: &[&str], policy: &str| {
        let rig = Rig::new([bash("touch ran; cat notes.txt")]).with_policy(policy);
        fs::write(rig.file("notes.txt"), "the result").unwrap();
        let warnings = run(&rig, hooks);
        let is_told = warnings.contains("(the application's callback) failed");
        assert!(is_told || !is_relayed, "{hooks:?}: {warnings}");
        (rig.model.requests().len(), rig.file("ran").exists(), rig.model.saw("the result"))
    };
    assert_eq!(turn(&["UserPromptSubmitted"], ""), (0, false, false));
    assert_eq!(turn(&["PreToolUse"], ""), (2, false, false));
    assert_eq!(turn(&["PostToolUse"], ""), (2, true, false));
    // These gate nothing, and a session with no `preToolUse` owes no decision.
    let policy = "permissions.require_decision = true";
    assert_eq!(turn(&["SessionStart", "SessionEnd"], policy), (2, true, true));
}
