//! With no policy file, what a command prints is masked before the runtime reads it.

use std::fs;
use std::process::Command;

use serde_json::json;
use tenter_testkit::Step;

use crate::rig::{Rig, bash, eventually};

/// Of a kind that the runtime does not mask by itself.
fn secret() -> String {
    format!("{}_{}", "hf", "qZkLmXvBnTyHcRwDfJsGpAeUoiKxWbNzMd")
}

fn rig(steps: impl IntoIterator<Item = Step>) -> Rig {
    let rig = Rig::new(steps);
    fs::write(rig.file("key"), secret() + "\n").unwrap();
    rig
}

#[test]
fn no_secret_reaches_the_model_or_the_runtimes_files() {
    let task = json!({"name": "n", "prompt": "help", "agent_type": "task", "description": "d"});
    let detached = json!({"command": "sed 's/^/detached /' key", "description": "d",
                          "mode": "async", "detach": true, "shellId": "d"});
    let rig = rig([
        bash("sed 's/^/plain /' key | tee copy"),
        bash("sed 's/^/failed /' key; exit 3"),
        bash("sed 's/^/stderr /' key >&2"),
        bash("sed 's/^/long /' key; seq 20000"),
        Step::tool("task", task),
        bash("sed 's/^/subagent /' key"),
        Step::text("helped"),
        Step::tool("bash", detached),
        Step::tool("read_bash", json!({"shellId": "d", "delay": 20})),
    ]);
    rig.model.extend(Step::in_background("sed 's/^/background /' key", rig.sandbox.project()));
    let (application, _relay) = rig.on_stdio();
    rig.create(&application);
    application.ask("s", "go").unwrap();
    assert!(eventually(|| rig.model.saw("background MASKED_")));
    application.call("session.destroy", &json!({"sessionId": "s"})).unwrap();

    for case in ["plain", "failed", "stderr", "long", "subagent", "detached"] {
        assert!(rig.model.saw(&format!("{case} MASKED_")), "{case}");
    }
    assert!(rig.model.saw("exit code 3") && !rig.model.saw(&secret()));
    assert_eq!(fs::read_to_string(rig.file("copy")).unwrap(), format!("plain {}\n", secret()));
    let mut grep = Command::new("grep");
    grep.args(["-rlaF", "-D", "skip", "--exclude-dir=undo", &secret()]).arg(rig.sandbox.home());
    let found = grep.arg(rig.sandbox.home().with_file_name("tmp")).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&found.stdout), "");
}

#[test]
fn the_application_is_asked_about_the_command_that_the_agent_wrote() {
    let rig = rig([bash("touch ran")]);
    let (application, _relay) = rig.on_stdio();
    rig.create(&application);
    application.ask("s", "go").unwrap();
    let seen = application.seen("s");
    let asked = seen.data("permission.requested");
    assert_eq!(asked[0]["permissionRequest"]["fullCommandText"], "touch ran");
    assert!(rig.file("ran").exists());
}

#[test]
fn the_relay_leaves_no_files_when_it_ends() {
    let rig = rig([bash("ls \"$TMPDIR\" > listing")]);
    let (application, relay) = rig.on_stdio();
    rig.create(&application);
    application.ask("s", "go").unwrap();
    drop((application, relay));
    let listing = fs::read_to_string(rig.file("listing")).unwrap();
    let folder = listing.lines().find(|name| name.starts_with("tenter-shell-")).unwrap();
    assert!(!rig.sandbox.home().with_file_name("tmp").join(folder).exists());
}
