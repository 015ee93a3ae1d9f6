//! The Composer package, with real PHP and Laravel. docs/laravel.md says how to use the real SDK.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use tenter_testkit::{Application, Step};

use super::{CAUSE, assert_a_callback_that_throws_says_no, lock, repository, stdout_of};
use crate::rig::{Rig, Running, TENTER, bash};

const DEBIAN_PACKAGES: [&str; 2] = ["php-cli", "php-laravel-framework"];

fn install_php() {
    let _lock = lock("system-packages");
    if Path::new("/usr/share/php/Illuminate/Foundation").exists() && which::which("php").is_ok() {
        return;
    }
    assert!(rustix::process::geteuid().is_root(), "install {DEBIAN_PACKAGES:?}, as root");
    let apt = || {
        let mut apt = Command::new("apt-get");
        apt.args(["-qq", "-o", "DPkg::Lock::Timeout=600"]).env("DEBIAN_FRONTEND", "noninteractive");
        apt
    };
    // One source that cannot be reached need not matter.
    apt().arg("update").status().unwrap();
    stdout_of(apt().args(["install", "-y", "--no-install-recommends"]).args(DEBIAN_PACKAGES));
}

/// A command that signs in to Copilot with a token, as a server's account does.
fn signed_in(rig: &Rig, program: &str) -> Command {
    let mut command = rig.command(program);
    command.envs(rig.model.login_env()).env_remove("COPILOT_PROVIDER_BASE_URL");
    command.env("COPILOT_MODEL", "gpt-5-mini");
    command
}

fn php(rig: &Rig, script: &str) -> Command {
    let autoloader = env::var_os("TENTER_TEST_AUTOLOAD").unwrap_or_else(|| {
        install_php();
        repository("packages/laravel/tests/stand-in.php").into()
    });
    let facade = r"use Revolution\Copilot\Facades\Copilot;";
    let script = format!("<?php {facade} {}", script.replace(facade, ""));
    fs::write(rig.file("script.php"), script).unwrap();
    let mut php = signed_in(rig, &env::var("TENTER_TEST_PHP").unwrap_or("php".to_owned()));
    php.arg(repository("packages/laravel/tests/run.php")).arg(autoloader).arg("script.php");
    php.env("TENTER_BINARY", TENTER).env("COPILOT_PERMISSION_APPROVE", "approve-all");
    php
}

#[test]
fn the_manuals_example_gets_typed_inputs_denies_and_retries() {
    let manual = fs::read_to_string(repository("docs/laravel.md")).unwrap();
    let example = manual.split("```php\n").nth(1).unwrap().split("```").next().unwrap();
    let rig = Rig::new([Step::http_error(400), bash("touch ran")]);
    fs::write(rig.file("notes.txt"), "the notes").unwrap();
    rig.model.extend([Step::tool("view", json!({"path": rig.file("notes.txt")}))]);
    let printed = stdout_of(&mut php(&rig, &format!("{example} echo (new Reader)->ask('go');")));
    assert!(printed.ends_with("done") && !printed.contains("reported:"), "{printed}");
    assert!(rig.model.saw("This agent only reads.") && rig.model.saw("the notes"));
    assert!(!rig.file("ran").exists());
}

#[test]
fn a_callback_that_throws_is_reported_logged_and_says_no() {
    let run = |rig: &Rig, hooks: &[&str]| {
        let hook = |name| format!("'on{name}' => fn (array $input) => throw new Error('{CAUSE}'),");
        let hooks: String = hooks.iter().map(hook).collect();
        let script = format!("Copilot::run('go', config: ['hooks' => [{hooks}]]);");
        let printed = stdout_of(&mut php(rig, &script));
        assert!(printed.contains(&format!("reported: {CAUSE}")), "{printed}");
        printed.lines().filter(|line| line.starts_with("logged: ")).collect()
    };
    assert_a_callback_that_throws_says_no(run, true);
}

#[test]
fn a_reply_that_is_not_utf8_withholds_the_result_even_where_reporting_fails() {
    let rig = Rig::new([bash("echo the re''sult")]);
    let script = r"app()->forgetInstance(Illuminate\Contracts\Debug\ExceptionHandler::class);
        $cut = fn ($call) => ['modifiedResult' => ['textResultForLlm' => substr('é', 0, 1)]];
        echo Copilot::run('go', config: ['hooks' => ['onPostToolUse' => $cut]])->content();";
    assert!(stdout_of(&mut php(&rig, script)).ends_with("done") && !rig.model.saw("the result"));
}

#[test]
fn a_missing_binary_is_explained() {
    let rig = Rig::new([]);
    let script =
        "try { Copilot::run('go'); } catch (Exception $error) { echo $error->getMessage(); }";
    let printed = stdout_of(php(&rig, script).env("TENTER_BINARY", rig.file("none")));
    assert!(printed.contains("cargo install") && rig.model.requests().is_empty(), "{printed}");
}

/// Runs one job, calls `between`, and runs another in the same process.
fn assert_a_worker_goes_on(worker: &mut Command, between: impl FnOnce()) {
    let mut worker = Running(worker.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
    let mut answers = BufReader::new(worker.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(answers.next().unwrap(), "done");
    between();
    writeln!(worker.0.stdin.take().unwrap()).unwrap();
    assert_eq!(answers.next().unwrap(), "done");
    assert_eq!(worker.exit_code(), Some(0));
}

const WORKER: &str = "do { echo Copilot::run('go')->content(), PHP_EOL; } while (fgets(STDIN));";

#[test]
fn a_worker_whose_runtime_has_died_starts_a_new_one() {
    let rig = Rig::new([]);
    assert_a_worker_goes_on(&mut php(&rig, WORKER), || {
        rig.kill_runtime();
        let is_relay = |(_, command): &(i32, String)| command.starts_with(TENTER);
        assert!(crate::rig::eventually(|| !rig.processes().iter().any(is_relay)));
    });
}

#[test]
fn a_worker_whose_relay_dies_as_the_job_begins_starts_a_new_one() {
    let rig = Rig::new([]);
    assert_a_worker_goes_on(&mut php(&rig, WORKER), || {
        let is_relay = |(_, command): &(i32, String)| command.starts_with(TENTER);
        let relay = Pid::from_raw(rig.processes().into_iter().find(is_relay).unwrap().0).unwrap();
        // A stopped process still counts as running, and leaves the job's request unread.
        kill_process(relay, Signal::STOP).unwrap();
        thread::spawn(move || {
            thread::sleep(Duration::from_secs(1));
            kill_process(relay, Signal::KILL)
        });
    });
}

#[test]
fn a_worker_shows_a_servers_token_and_connects_again_after_a_restart() {
    let rig = Rig::new([]);
    let serve = |port: u16| {
        let mut server = signed_in(&rig, TENTER);
        server.env("COPILOT_CONNECTION_TOKEN", "agreed").args(["--port", &port.to_string()]);
        Application::start_server(&mut server).map(|(port, child)| (port, Running(child))).unwrap()
    };
    let (port, first) = serve(0);
    let mut worker = php(&rig, WORKER);
    worker.env("COPILOT_URL", format!("tcp://127.0.0.1:{port}"));
    let mut second = None;
    assert_a_worker_goes_on(worker.env("COPILOT_CONNECTION_TOKEN", "agreed"), || {
        drop(first);
        second = Some(serve(port));
    });
}
