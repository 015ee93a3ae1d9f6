//! The examples, run as programs. `cargo test` builds them beside the tests.

use std::fs;

use serde_json::json;
use tenter::testing::{Sandbox, ScriptedModel, Step, install_copilot};

use crate::rig::bash;

/// Runs an example with a scripted model, and returns what it printed.
fn run(example: &str, sandbox: &Sandbox, model: &ScriptedModel) -> String {
    let tests = std::env::current_exe().unwrap();
    let program = tests.ancestors().nth(2).unwrap().join("examples").join(example);
    let mut command = sandbox.command(&program);
    let output =
        command.envs(sandbox.env(model)).env("TENTER_RUNTIME", install_copilot().unwrap()).output();
    let output = output
        .unwrap_or_else(|error| panic!("{}: {error}; build with --examples", program.display()));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn all_hooks() {
    let sandbox = Sandbox::new().unwrap();
    fs::write(sandbox.project().join("README.md"), "teh end").unwrap();
    let read = Step::tool("view", json!({"path": "README.md"}));
    let model = ScriptedModel::start([
        bash("touch ran"),
        read,
        Step::http_error(400),
        Step::text("mended"),
    ])
    .unwrap();
    assert_eq!(run("all_hooks", &sandbox, &model), "mended\n");
    assert!(!sandbox.project().join("ran").exists());
    for text in
        ["The project's root is", "Find and mend this", "has no shell", "teh end", "Name the file"]
    {
        assert!(model.saw(text), "{text}");
    }
}

#[test]
fn block_prompt() {
    let model = ScriptedModel::start([Step::text("a table")]).unwrap();
    let printed = run("block_prompt", &Sandbox::new().unwrap(), &model);
    assert_eq!(printed, "Blocked: Pay is not discussed with a model.\na table\n");
    assert!(!model.saw("salary"));
}

#[test]
fn subagents() {
    let task =
        json!({"agent_type": "general-purpose", "name": "n", "description": "d", "prompt": "look"});
    let steps =
        [Step::tool("task", task), bash("touch ran"), Step::text("looked"), Step::text("found")];
    let (sandbox, model) = (Sandbox::new().unwrap(), ScriptedModel::start(steps).unwrap());
    assert_eq!(run("subagents", &sandbox, &model), "found\nTool calls by subagents: 1\n");
    assert!(!sandbox.project().join("ran").exists());
}

#[test]
fn hook_directories() {
    let (sandbox, model) = (Sandbox::new().unwrap(), ScriptedModel::start([]).unwrap());
    let marks = sandbox.project().join("marks");
    for (folder, mark) in [("../team-hooks", "team"), (".github/hooks", "repository")] {
        let hook = json!({"bash": format!("echo {mark} >> '{}'", marks.display())});
        let folder = sandbox.project().join(folder);
        fs::create_dir_all(&folder).unwrap();
        fs::write(
            folder.join("hooks.json"),
            json!({"hooks": {"userPromptSubmitted": [hook]}}).to_string(),
        )
        .unwrap();
    }
    run("hook_directories", &sandbox, &model);
    assert_eq!(
        (model.requests().len(), fs::read_to_string(marks).unwrap().as_str()),
        (2, "team\n")
    );
}
