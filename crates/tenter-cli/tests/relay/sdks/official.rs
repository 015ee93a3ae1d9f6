//! The official SDKs for Node and Python, with a handler that approves everything.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tenter_testkit::{cache_folder, install, install_copilot};

use super::{assert_a_callback_that_throws_says_no, lock, repository, stdout_of};
use crate::rig::{Rig, TENTER, bash, start};

const NODE_SDK_VERSION: &str = "1.0.15";
const PYTHON_SDK_VERSION: &str = "1.0.27";

/// Gives the command that runs the test application, with or without the package's line.
type Language = fn(&Rig, bool) -> Command;

pub(crate) fn link_node_sdk(rig: &Rig) {
    let sdk = install("@github/copilot-sdk", NODE_SDK_VERSION).unwrap();
    fs::create_dir_all(rig.file("node_modules")).unwrap();
    symlink(sdk.modules().join("@github"), rig.file("node_modules/@github")).unwrap();
}

fn node(rig: &Rig, has_package: bool) -> Command {
    link_node_sdk(rig);
    let copy = [repository("packages/node"), rig.file("node_modules/tenter")];
    stdout_of(Command::new("cp").arg("-R").args(copy));
    let line = if has_package { r#"import "tenter/register";"# } else { "" };
    fs::write(rig.file("main.mjs"), [line, include_str!("application.mjs")].join("\n")).unwrap();
    let mut node = rig.command("node");
    node.args(["main.mjs", &rig.model.url()]);
    node
}

fn python(rig: &Rig, has_package: bool) -> Command {
    // A version manager's launcher needs the real home.
    let ask = "import sys; print(sys.executable, sys.implementation.cache_tag, sep='\\n')";
    let found = stdout_of(Command::new("python3").args(["-c", ask]));
    let (program, version) = found.trim().split_once('\n').unwrap();
    let sdk = format!("github-copilot-sdk=={PYTHON_SDK_VERSION}");
    let (_lock, packages) = (lock("pip"), cache_folder().join(format!("{sdk}-{version}")));
    if !packages.exists() {
        let staging = tempfile::tempdir_in(cache_folder()).unwrap();
        let pip = ["-m", "pip", "install", "--quiet", &sdk, "--target"];
        stdout_of(Command::new(program).args(pip).arg(staging.path()));
        fs::rename(staging.path(), &packages).unwrap();
    }
    let line = if has_package { "import tenter.register" } else { "" };
    fs::write(rig.file("main.py"), [line, include_str!("application.py")].join("\n")).unwrap();
    let mut python = rig.command(program);
    python.env(
        "PYTHONPATH",
        std::env::join_paths([packages, repository("packages/python")]).unwrap(),
    );
    python.args(["-B", "main.py", &rig.model.url()]);
    python
}

fn assert_an_ask_needs_a_person(language: Language) {
    for (policy, runs) in [(None, false), (Some("permissions.unattended = false"), true)] {
        // The guard asks about the second, since what it runs is known only at run time.
        let rig = Rig::new([bash("touch plain"), bash("$(cat step)")]);
        let rig = policy.into_iter().fold(rig, Rig::with_policy);
        fs::write(rig.file("step"), "touch asked").unwrap();
        stdout_of(language(&rig, false).env("COPILOT_CLI_PATH", TENTER));
        assert_eq!([rig.file("plain").exists(), rig.file("asked").exists()], [true, runs]);
        assert_eq!(rig.model.saw("`unattended = false`"), !runs);
    }
}

/// The package finds tenter on `PATH`, and puts the runtime that the application names behind it.
fn assert_the_package_works(language: Language) {
    let path = std::env::var("PATH").unwrap();
    let path = format!("{}:{path}", Path::new(TENTER).parent().unwrap().display());
    let run = |rig: &Rig, hooks: &[&str]| {
        let mut application = language(rig, true);
        application
            .env_remove("TENTER_RUNTIME")
            .env("COPILOT_CLI_PATH", install_copilot().unwrap());
        stdout_of(application.env("PATH", &path).args(hooks))
    };
    assert_a_callback_that_throws_says_no(run, true);

    let rig = Rig::new([]);
    let missing = language(&rig, true).env("TENTER_BINARY", rig.file("none")).status().unwrap();
    assert!(!missing.success() && rig.stderr().contains("cargo install"), "{}", rig.stderr());
}

#[test]
fn on_node_an_ask_of_the_guard_needs_a_person() {
    assert_an_ask_needs_a_person(node);
}

#[test]
fn on_python_an_ask_of_the_guard_needs_a_person() {
    assert_an_ask_needs_a_person(python);
}

#[test]
fn on_node_one_line_makes_a_callback_that_throws_say_no() {
    assert_the_package_works(node);
}

#[test]
fn on_python_one_line_makes_a_callback_that_raises_say_no() {
    assert_the_package_works(python);
}

#[test]
fn on_node_the_line_works_with_require_too() {
    let rig = Rig::new([bash("touch ran")]);
    let mut application = node(&rig, false);
    let script = include_str!("application.mjs").replace(
        r#"import { CopilotClient, approveAll } from "@github/copilot-sdk";"#,
        r#"const require = (await import("node:module")).createRequire(import.meta.url);
           require("tenter/register");
           const { CopilotClient, approveAll } = require("@github/copilot-sdk");"#,
    );
    fs::write(rig.file("main.mjs"), script).unwrap();
    let warnings = stdout_of(application.env("TENTER_BINARY", TENTER).arg("PreToolUse"));
    assert!(warnings.contains(super::CAUSE) && !rig.file("ran").exists());
}

#[test]
fn the_manuals_reply_for_a_failure_is_safe_on_a_bare_runtime() {
    let manual = fs::read_to_string(repository("docs/relay.md")).unwrap();
    let blocks = manual.split("```json").skip(1).filter_map(|rest| rest.split("```").next());
    let mut replies = blocks.filter_map(|block| serde_json::from_str::<Value>(block).ok());
    let reply = replies.find(|reply| reply["hookFailed"].is_string()).unwrap();
    let run = |rig: &Rig, hooks: &[&str]| {
        let mut runtime = rig.command(install_copilot().unwrap().to_str().unwrap());
        let (application, _runtime) = start(runtime.stderr(Stdio::null()));
        let (failing, reply) = (hooks.join(" ").to_lowercase(), reply.clone());
        application.on_hook("s", move |hook, _| {
            let fails = failing.split(' ').any(|name| name == hook.to_lowercase());
            Ok(if fails { reply.clone() } else { Value::Null })
        });
        rig.create(&application);
        application.ask("s", "go").unwrap();
        application.call("session.destroy", &json!({"sessionId": "s"})).unwrap();
        String::new()
    };
    assert_a_callback_that_throws_says_no(run, false);
}
