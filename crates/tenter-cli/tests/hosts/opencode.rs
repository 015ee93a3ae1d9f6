//! What is particular to OpenCode: its plugin, its prompts and its shells.

use std::fs;

use serde_json::json;
use tenter_hooks::HookKind;

use crate::doctor::{doctor_in, with_status};
use crate::rig::{Rig, secret};
use crate::shell_output::assert_masked;
use crate::zsh::zsh;

const PLUGIN: &str = ".opencode/plugins/tenter.js";

#[test]
fn prompts_attachments_and_shell_output_are_masked_before_opencode_stores_them() {
    let rig = Rig::installed("opencode");
    rig.policy("prompt.shortcuts.mend = 'Mend the loom: {args}'");
    for name in ["plain", "failed", "attached"] {
        rig.write(format!("{name}.txt"), format!("{name}-line {}\n", secret(name)));
    }
    // OpenCode stores the changes to every file that git does not ignore.
    rig.write(".gitignore", "copy.txt");
    let steps = ["bash -c 'cat plain.txt' | tee copy.txt", "cat failed.txt absent >&2"];
    let prompt = format!("/mend typed-line {}", secret("typed"));
    let model = rig.run_with(&prompt, steps.map(|command| rig.shell(command)), |host| {
        host.env("SHELL", zsh()).args(["--file", "attached.txt"]);
    });

    assert_masked(&rig, &model, &["typed", "attached", "plain", "failed"]);
    assert!(model.saw("Mend the loom: typed-line") && !model.saw("/mend"));
    assert_eq!(rig.read("copy.txt"), rig.read("plain.txt"));
}

#[test]
fn a_blocked_prompt_never_reaches_the_model() {
    let rig = Rig::installed("opencode");
    rig.policy(
        "prompt.block = [{ name = 'no-customers', pattern = 'CUST-', reason = 'Not that.' }]",
    );
    assert!(rig.run("Look up CUST-123456", []).requests().is_empty());
    let prompts = rig.records_of(HookKind::UserPromptSubmitted);
    assert_eq!(prompts[0].rule.as_deref(), Some("no-customers"));
}

#[test]
fn init_mends_the_plugin_and_removal_leaves_the_users_own() {
    let rig = Rig::new("opencode");
    rig.write(".opencode/plugins/own.js", "");
    rig.succeed(&["init", "--host", "opencode"]);
    let plugin = rig.read(PLUGIN);

    fs::remove_file(rig.root.join(PLUGIN)).unwrap();
    let problems = with_status(&doctor_in(&rig, &rig.root, &[]), "problem");
    assert!(problems.contains("tenter.js is missing"), "{problems}");
    assert!(rig.succeed(&["init", "--host", "opencode"]).contains("Installed"));
    assert_eq!(rig.read(PLUGIN), plugin);

    rig.succeed(&["init", "--remove"]);
    assert!(rig.has(".opencode/plugins/own.js") && !rig.has(PLUGIN));
    assert!(!rig.site().user_folder().exists());
}

#[test]
fn text_that_cannot_be_masked_is_refused() {
    let rig = Rig::new("opencode");
    rig.write(rig.sandbox.tenter_home().join("tenter.toml"), "not a policy");
    let reply = rig.hook("mask", &json!({"session_id": "s", "texts": [secret("A")]}));
    assert_eq!(reply["decision"], "block", "{reply}");
}
