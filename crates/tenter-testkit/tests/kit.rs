//! The test kit against the real runtime and the real npm.

use std::process::Command;
use std::time::Duration;
use std::{env, fs, thread};

use serde_json::json;
use tenter_testkit::{Gate, InstallError, Sandbox, ScriptedModel, Step};
use tenter_testkit::{install_copilot, install_in};

fn shell(command: &str) -> (&'static str, serde_json::Value) {
    ("bash", json!({"command": command, "description": "step"}))
}

#[test]
fn the_real_runtime_follows_a_script() {
    let gate = Gate::new();
    let model = ScriptedModel::start([
        Step::http_error(500),
        Step::tools([shell("echo $((6 * 7))-a"), shell("touch made")]).held(&gate),
        Step::from_request(|request| {
            Step::chunks(["model ", request["model"].as_str().unwrap()])
                .after(Duration::from_millis(1))
        }),
    ])
    .unwrap();
    let sandbox = Sandbox::new().unwrap();
    let mut copilot = sandbox.command(install_copilot().unwrap());
    copilot.envs(sandbox.env(&model)).args(["--allow-all-tools", "-p", "go"]);
    let run = thread::spawn(move || copilot.output().unwrap());

    assert!(model.wait_for_requests(2, Duration::from_secs(120)));
    assert!(!sandbox.project().join("made").exists());
    gate.open();
    let output = run.join().unwrap();

    assert!(String::from_utf8_lossy(&output.stdout).contains("model gpt-4.1"), "{output:?}");
    assert!(sandbox.project().join("made").exists());
    assert!(model.saw("42-a") && !model.saw("43-a"));
    assert!(!sandbox.home().join(".cache/copilot/pkg").exists(), "it unpacked itself again");
}

#[test]
fn installers_share_a_cache_that_a_killed_one_left_half_filled() {
    let cache = tempfile::tempdir().unwrap();
    let leftover = cache.path().join("detect-libc@2.1.2/staging/killed/node_modules/detect-libc");
    fs::create_dir_all(&leftover).unwrap();
    thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| {
                let package = install_in(cache.path(), "detect-libc", "2.1.2").unwrap();
                let manifest = fs::read_to_string(package.folder().join("package.json")).unwrap();
                assert!(manifest.contains(r#""version": "2.1.2""#));
            });
        }
    });
    assert!(!leftover.exists());
}

#[test]
fn a_failed_installation_is_not_taken_for_a_finished_one() {
    let cache = tempfile::tempdir().unwrap();
    for _ in 0..2 {
        let error = install_in(cache.path(), "detect-libc", "not a version").unwrap_err();
        assert!(matches!(error, InstallError::Npm { .. }), "{error}");
    }
}

#[test]
fn without_npm_the_error_says_what_to_install() {
    let empty = tempfile::tempdir().unwrap();
    if which::which("npm").is_ok() {
        // `PATH` is the whole process's, so this test runs again in one of its own.
        let mut again = Command::new(env::current_exe().unwrap());
        let output = again.arg("without_npm").env("PATH", empty.path()).output().unwrap();
        return assert!(
            String::from_utf8_lossy(&output.stdout).contains(" 1 passed"),
            "{output:?}"
        );
    }
    let error = install_in(empty.path(), "detect-libc", "2.1.2").unwrap_err();
    assert!(error.to_string().contains("install Node.js"), "{error}");
}
