//! The Copilot cloud agent, which cannot run here: its set-up step, and the hook that it reads.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;
use yaml_rust2::{Yaml, YamlLoader};

use crate::rig::{Rig, TENTER, answer};

const WORKFLOW: &str = ".github/workflows/copilot-setup-steps.yml";

const THEIRS: &str = "\
# Ours
on: workflow_dispatch
jobs:
  other:
    steps:
      - run: make
  copilot-setup-steps: # the name matters
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
# - run: an old step
      - run: |
          npm ci

          # a line of the script

    # Half an hour
    timeout-minutes: 30
";

fn steps(workflow: &str) -> Vec<Yaml> {
    let documents = YamlLoader::load_from_str(workflow.trim_start_matches('\u{feff}')).unwrap();
    documents[0]["jobs"]["copilot-setup-steps"]["steps"].as_vec().unwrap().clone()
}

#[test]
fn the_step_puts_a_binary_where_the_committed_hook_finds_it() {
    let rig = Rig::installed("copilot");
    let [step] = &steps(&rig.read(WORKFLOW))[..] else { panic!("not one step") };
    // Another machine: `bin` stands for /usr/local/bin, and `built` for what the installer makes.
    let runner = Rig::new("copilot");
    let [built, bin] = ["built", "bin"].map(|name| runner.sandbox.project().join(name));
    [&built, &bin].iter().for_each(|folder| fs::create_dir(folder).unwrap());
    symlink(TENTER, built.join("tenter")).unwrap();
    symlink("/usr/bin/env", built.join("sudo")).unwrap();
    let (install, rest) = step["run"].as_str().unwrap().split_once('\n').unwrap();
    assert!(install.contains(" install "), "{install}");
    let script = rest.replace("/usr/local/bin", bin.to_str().unwrap());
    let mut shell = runner.command("bash");
    shell.args(["-ec", &script]).env("PATH", format!("{}:/usr/bin:/bin", built.display()));
    assert!(shell.status().unwrap().success());

    let hooks: serde_json::Value = rig.read(".github/hooks/tenter.json").parse().unwrap();
    let mut hook = runner.command("bash");
    hook.args(["-c", hooks["hooks"]["preToolUse"][0]["bash"].as_str().unwrap()]);
    hook.env("PATH", format!("{}:/usr/bin:/bin", bin.display()));
    let call = json!({"sessionId": "s", "toolName": "bash", "toolArgs": {"command": "rm -rf ~"}});
    assert_eq!(answer(&mut hook, call.to_string())["permissionDecision"], "deny");
}

#[test]
fn an_ask_denies_and_a_prompt_with_a_secret_is_blocked() {
    let rig = Rig::new("copilot");
    let hook = |event, payload: serde_json::Value| {
        let mut hook = rig.command(TENTER);
        hook.args(["hook", "copilot", event]).env("COPILOT_AGENT_PROMPT", "go");
        answer(&mut hook, payload.to_string())
    };
    let read = json!({"toolName": "bash", "toolArgs": {"command": "cat .env"}});
    assert_eq!(hook("preToolUse", read)["permissionDecision"], "deny");
    let reply = hook("userPromptSubmitted", json!({"prompt": crate::rig::secret("A")}));
    assert_eq!(reply["decision"], "block");
}

#[test]
fn a_users_workflow_gains_one_last_step_and_comes_back_byte_for_byte() {
    let flush = "jobs:\n  'copilot-setup-steps':\n    steps:\n    - run: make\n    runs-on: x\n";
    let unended =
        "\u{feff}jobs:\n    copilot-setup-steps:\n        steps:\n            -   run: make";
    let commented = flush.replace("make", "make # tenter needs it");
    for theirs in [THEIRS, &THEIRS.replace('\n', "\r\n"), flush, unended, &commented] {
        let rig = Rig::new("copilot");
        rig.write(WORKFLOW, theirs);
        rig.succeed(&["init"]);
        rig.succeed(&["init"]);
        let mut now = steps(&rig.read(WORKFLOW));
        assert_eq!(now.pop().unwrap()["name"].as_str(), Some("Install tenter"));
        assert_eq!(now, steps(theirs));
        rig.succeed(&["init", "--remove"]);
        assert_eq!(rig.read(WORKFLOW), theirs);
    }
}

#[test]
fn a_workflow_of_another_shape_is_left_alone_and_the_step_is_shown() {
    for theirs in [
        "jobs:\n  copilot-setup-steps:\n    steps: [{run: make}]\n",
        "jobs:\n  copilot-setup-steps:\n    steps:\n      [{run: make}]\n",
        "jobs:\n  copilot-setup-steps:\n    steps: &shared\n      - run: make\n",
        "jobs:\n  copilot-setup-steps:\n    uses: ./other.yml\n  next:\n    steps:\n      - run: make\n",
        "jobs:\n  build:\n    steps:\n      - run: make\n",
    ] {
        let rig = Rig::new("copilot");
        rig.write(WORKFLOW, theirs);
        assert!(rig.succeed(&["init"]).contains("- name: Install tenter"));
        assert_eq!(rig.read(WORKFLOW), theirs);
    }
}

#[test]
fn no_workflow_is_written_where_none_is_wanted() {
    let rig = Rig::new("copilot");
    for flags in [&["--no-cloud-agent"][..], &["--user"], &["--host", "claude"]] {
        rig.succeed(&[&["init"], flags].concat());
    }
    assert!(!rig.has(".github/workflows"));
}
