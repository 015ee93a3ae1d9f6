//! Applications on the official SDKs, whose handler approves everything.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tenter_testkit::{cache_folder, install};

use crate::rig::{Rig, TENTER, bash};

const NODE_SDK_VERSION: &str = "1.0.15";
const PYTHON_SDK_VERSION: &str = "1.0.27";

/// The guard asks about this, since what it runs is known only at run time.
const ASKED: &str = "$(cat step)";

pub(crate) fn link_node_sdk(rig: &Rig) {
    let sdk = install("@github/copilot-sdk", NODE_SDK_VERSION).unwrap();
    std::os::unix::fs::symlink(sdk.modules(), rig.file("node_modules")).unwrap();
}

/// Makes a folder in the cache once. Only a whole one gets the name that readers look for.
fn cached(name: &str, fill: impl FnOnce(&std::path::Path)) -> PathBuf {
    let (slot, ready) = (cache_folder().join(name), cache_folder().join(name).join("ready"));
    fs::create_dir_all(&slot).unwrap();
    let turn = fs::File::create(slot.join("lock")).unwrap();
    turn.lock().unwrap();
    if !ready.exists() {
        let staging = tempfile::tempdir_in(&slot).unwrap();
        fill(staging.path());
        fs::rename(staging.path(), &ready).unwrap();
    }
    ready
}

#[track_caller]
fn stdout_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn node(rig: &Rig) -> Command {
    link_node_sdk(rig);
    fs::write(rig.file("application.mjs"), include_str!("application.mjs")).unwrap();
    let mut node = rig.command("node");
    node.arg("application.mjs");
    node
}

fn python(rig: &Rig) -> Command {
    // A version manager's launcher needs the real home.
    let program =
        stdout_of(Command::new("python3").args(["-c", "import sys; print(sys.executable)"]));
    let sdk = format!("github-copilot-sdk=={PYTHON_SDK_VERSION}");
    let tag = &blake3::hash(program.as_bytes()).to_hex()[..8];
    let packages = cached(&format!("python/{sdk}-{tag}"), |folder| {
        let pip = ["-m", "pip", "install", "--quiet", &sdk, "--target"];
        stdout_of(Command::new(program.trim()).args(pip).arg(folder));
    });
    fs::write(rig.file("application.py"), include_str!("application.py")).unwrap();
    let mut python = rig.command(program.trim());
    python.env("PYTHONPATH", packages).arg("application.py");
    python
}

#[track_caller]
fn run(rig: &Rig, application: &mut Command) {
    let status = application.arg(rig.model.url()).status().unwrap();
    assert!(status.success(), "{}", rig.stderr());
}

fn assert_an_ask_needs_a_person(application: fn(&Rig) -> Command) {
    for (policy, runs) in [(None, false), (Some("permissions.unattended = false"), true)] {
        let rig =
            policy.into_iter().fold(Rig::new([bash("touch plain"), bash(ASKED)]), Rig::with_policy);
        fs::write(rig.file("step"), "touch asked").unwrap();
        run(&rig, application(&rig).env("COPILOT_CLI_PATH", TENTER));
        assert_eq!([rig.file("plain").exists(), rig.file("asked").exists()], [true, runs]);
        assert_eq!(rig.model.saw("`unattended = false`"), !runs);
    }
}

#[test]
fn on_node_an_ask_of_the_guard_needs_a_person() {
    assert_an_ask_needs_a_person(node);
}

#[test]
fn on_python_an_ask_of_the_guard_needs_a_person() {
    assert_an_ask_needs_a_person(python);
}
