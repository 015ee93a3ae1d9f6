//! A command whose output is masked at its source behaves as it does without that.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::sync::Arc;
use std::thread;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use rustix::process::{Pid, Signal, kill_process};
use tenter::mask::Masker;
use tenter_hooks::{Redact, RedactStream, Redacted};
use tenter_output::{Registration, ShellServer};
use tenter_testkit::Sandbox;

use crate::zsh::zsh;

const SECRET: &str = "DB_PASSWORD=plum-tree-4711";

/// Commands that print no secret. Some move one between files.
const STEPS: [&str; 22] = [
    "echo one",
    "echo two >&2",
    "printf 'Continue? [y/N] '",
    r"printf '\377\000\200\r\033[1m'",
    "seq 1 30000",
    "seq 1 20000 >&2",
    "cat",
    "head -c 3",
    "cat secret > copy",
    "cat secret | tee piped | wc -c",
    "bash -c 'cat secret' >> nested 2>&1",
    "value=$(cat secret); echo ${#value}",
    "mkdir -p sub && cp secret sub && cd sub",
    "basename \"$PWD\"",
    "export NAME=value; sh -c 'echo $NAME'",
    "(sleep 0.02; echo job > job) & wait",
    "trap 'echo leaving' EXIT",
    "false",
    "set -e",
    "exit 7",
    "exec sh -c 'echo replaced; exit 3'",
    "echo reopened >> /dev/stderr",
];

/// How a shell is started.
enum Route {
    /// It first reads this file, as Claude Code's does.
    Script(PathBuf, PathBuf),
    /// This program stands in for bash, as behind the relay.
    Server(ShellServer, Arc<Registration>),
}

struct Shell {
    sandbox: Sandbox,
    route: Route,
}

impl Shell {
    fn bare(program: PathBuf) -> Self {
        let sandbox = Sandbox::new().unwrap();
        let script = sandbox.home().join("script");
        fs::write(&script, "").unwrap();
        Self { sandbox, route: Route::Script(program, script) }
    }

    fn restarting(program: PathBuf) -> Self {
        let shell = Self::bare(program);
        fs::create_dir(shell.sandbox.home().join(".claude")).unwrap();
        let mut hook = shell.sandbox.command(env!("CARGO_BIN_EXE_tenter"));
        hook.args(["hook", "claude", "SessionStart"]);
        hook.env("CLAUDE_ENV_FILE", shell.sandbox.home().join("script"));
        assert_eq!(
            output(&mut hook, br#"{"session_id": "s", "source": "startup"}"#).stdout,
            b"{}\n"
        );
        shell
    }

    fn served(masker: impl Redact) -> Self {
        let sandbox = Sandbox::new().unwrap();
        let server = ShellServer::start(sandbox.home(), &bash(), "SESSION", "OWN").unwrap();
        let registration = server.register("s", Arc::new(masker));
        Self { sandbox, route: Route::Server(server, registration) }
    }

    fn masked() -> [Self; 3] {
        [Self::restarting(bash()), Self::restarting(zsh()), Self::served(masker())]
    }

    /// Starts from a project that holds only the secret.
    fn command(&self, line: &str) -> Command {
        fs::remove_dir_all(self.sandbox.project()).unwrap();
        fs::create_dir(self.sandbox.project()).unwrap();
        fs::write(self.sandbox.project().join("secret"), format!("{SECRET}\n")).unwrap();
        let (program, line) = match &self.route {
            Route::Script(program, script) => (program, format!(". {}; {line}", script.display())),
            Route::Server(server, _) => (&server.program(), line.to_owned()),
        };
        // Through `env`, since a script cannot be run while another test's fork holds it open.
        let mut command = self.sandbox.command("env");
        command.arg(program).args(["-c", &line]).env("SESSION", "s");
        command
    }

    fn start(&self, line: &str) -> Child {
        self.command(line).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
    }

    fn effects(&self, line: &str, input: &[u8]) -> (Output, BTreeMap<PathBuf, Vec<u8>>) {
        let output = output(&mut self.command(line), input);
        let (mut files, mut folders) = (BTreeMap::new(), vec![self.sandbox.project().to_owned()]);
        while let Some(folder) = folders.pop() {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                let name = path.strip_prefix(self.sandbox.project()).unwrap().to_owned();
                match fs::read(&path) {
                    Ok(content) => drop(files.insert(name, content)),
                    Err(_) => folders.push(path),
                }
            }
        }
        (output, files)
    }
}

/// Its key cannot be stored, and so ends with this process.
fn masker() -> Masker {
    Masker::new().key_folder("/dev/null")
}

fn bash() -> PathBuf {
    which::which("bash").unwrap()
}

fn output(command: &mut Command, input: &[u8]) -> Output {
    let command = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // Many of the commands end without reading it.
    let _ = child.stdin.take().unwrap().write_all(input);
    child.wait_with_output().unwrap()
}

#[track_caller]
fn assert_masked(text: &[u8]) {
    let text = String::from_utf8_lossy(text);
    assert!(text.contains("DB_PASSWORD=MASKED_") && !text.contains("plum-tree"), "{text}");
}

#[test]
fn a_masked_command_has_the_exit_code_files_and_output_of_the_bare_one() {
    let bare = [Shell::bare(bash()), Shell::bare(zsh()), Shell::bare(bash())];
    let masked = Shell::masked();
    let config = Config { cases: 60, rng_seed: RngSeed::Fixed(10), ..Config::default() };
    let cases = (vec(select(&STEPS[..]), 1..7), vec(any::<u8>(), 0..12));
    let alike = |(steps, input): (Vec<&str>, Vec<u8>)| {
        let line = steps.join("\n");
        for (bare, masked) in bare.iter().zip(&masked) {
            prop_assert!(bare.effects(&line, &input) == masked.effects(&line, &input));
        }
        Ok(())
    };
    TestRunner::new(Config { failure_persistence: None, ..config }).run(&cases, alike).unwrap();
}

#[test]
fn both_streams_are_masked_however_the_shell_ends() {
    for shell in Shell::masked() {
        for end in ["exit 3", "exec false", "kill -9 $$"] {
            let (output, _) = shell.effects(&format!("cat secret; cat secret >&2; {end}"), b"");
            assert!(!output.status.success());
            assert_masked(&output.stdout);
            assert_masked(&output.stderr);
        }
    }
}

/// Claude Code gives a shell one file for both streams, and reads it when the shell has ended.
#[test]
fn a_file_has_all_output_in_order_by_the_time_the_shell_ends() {
    for shell in Shell::masked() {
        let path = shell.sandbox.home().join("output");
        let file = File::create(&path).unwrap();
        let mut command = shell.command("for n in $(seq 300); do echo o$n; echo e$n >&2; done");
        assert!(command.stdout(file.try_clone().unwrap()).stderr(file).status().unwrap().success());
        let expected: String = (1..=300).map(|n| format!("o{n}\ne{n}\n")).collect();
        assert_eq!(fs::read_to_string(path).unwrap(), expected);
    }
}

#[test]
fn a_prompt_shows_before_it_is_answered() {
    for shell in Shell::masked() {
        let mut child = shell.start("printf 'Password: '; read answer; printf \"\\n${#answer}\"");
        let mut prompt = [0; 10];
        child.stdout.as_mut().unwrap().read_exact(&mut prompt).unwrap();
        assert_eq!(&prompt, b"Password: ");
        child.stdin.take().unwrap().write_all(b"four\n").unwrap();
        assert_eq!(child.wait_with_output().unwrap().stdout, b"\n4");
    }
}

#[test]
fn a_background_job_does_not_hold_up_its_shell() {
    for shell in Shell::masked() {
        let mut child = shell.start("mkfifo go; (cat go; touch ran) & echo started");
        assert!(child.wait().unwrap().success());
        fs::write(shell.sandbox.project().join("go"), "").unwrap();
        assert_eq!(child.wait_with_output().unwrap().stdout, b"started\n");
    }
}

#[test]
fn what_a_background_job_prints_after_its_shell_has_ended_is_masked() {
    for shell in [Shell::restarting(bash()), Shell::restarting(zsh())] {
        let mut child = shell.start("mkfifo go; (cat go secret) &");
        assert!(child.wait().unwrap().success());
        fs::write(shell.sandbox.project().join("go"), "").unwrap();
        assert_masked(&child.wait_with_output().unwrap().stdout);
    }
}

#[test]
fn a_request_to_stop_reaches_the_command() {
    let shell = Shell::restarting(bash());
    let line =
        "trap 'cat secret; trap - TERM; kill $$' TERM; echo ready; while :; do sleep 0.02; done";
    let mut child = shell.start(line);
    child.stdout.as_mut().unwrap().read_exact(&mut [0; 6]).unwrap();
    // The filter starts to forward signals before it copies any output.
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.signal(), Some(Signal::TERM.as_raw()));
    assert_masked(&output.stdout);
}

#[test]
fn nothing_gets_through_once_the_filter_is_dead() {
    let shell = Shell::restarting(bash());
    let mut child = shell.start("echo ready; read line; cat secret");
    child.stdout.as_mut().unwrap().read_exact(&mut [0; 6]).unwrap();
    let (mut input, mut rest) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    child.kill().unwrap();
    child.wait().unwrap();
    writeln!(input).unwrap();
    assert_eq!(rest.read(&mut [0; 64]).unwrap(), 0);
}

#[test]
fn a_command_does_not_run_if_the_filter_cannot_start() {
    let no_program = |shell: &Shell| {
        let script = shell.sandbox.home().join(".claude/tenter/sessions/s.sh");
        let text = fs::read_to_string(&script).unwrap();
        fs::write(script, text.replace(env!("CARGO_BIN_EXE_tenter"), "/gone/tenter")).unwrap();
    };
    let broken_policy = |shell: &Shell| {
        fs::write(shell.sandbox.tenter_home().join("tenter.toml"), "[masking").unwrap();
    };
    for program in [bash(), zsh()] {
        for spoil in [no_program as fn(&Shell), broken_policy] {
            let shell = Shell::restarting(program.clone());
            spoil(&shell);
            let (output, files) = shell.effects("touch ran; cat secret", b"");
            assert!(!output.status.success() && output.stdout.is_empty() && files.len() == 1);
            assert!(String::from_utf8_lossy(&output.stderr).contains("tenter"));
        }
    }
}

#[test]
fn a_policy_that_turns_masking_off_turns_the_filter_off() {
    let shell = Shell::restarting(bash());
    fs::write(shell.sandbox.tenter_home().join("tenter.toml"), "masking.enabled = false").unwrap();
    assert_eq!(shell.effects("cat secret", b"").0.stdout, format!("{SECRET}\n").as_bytes());
}

#[test]
fn a_command_that_was_given_a_terminal_keeps_one() {
    let shell = Shell::restarting(bash());
    let line =
        "[ -t 0 -a -t 1 -a -t 2 ] && stty size; read answer; cat secret >/dev/tty; exit $answer";
    let command = shell.command(line);
    let (mut terminal, childs_side) = pty_process::blocking::open().unwrap();
    terminal.resize(pty_process::Size::new(17, 61)).unwrap();
    let variables = command.get_envs().filter_map(|(name, value)| Some((name, value?)));
    let on_terminal = pty_process::blocking::Command::new(command.get_program());
    let on_terminal = on_terminal.args(command.get_args()).env_clear().envs(variables);
    let mut child = on_terminal.current_dir(shell.sandbox.project()).spawn(childs_side).unwrap();

    let mut size = String::new();
    BufReader::new(&terminal).read_line(&mut size).unwrap();
    assert_eq!(size, "17 61\r\n");
    terminal.write_all(b"5\r").unwrap();
    let screen = thread::spawn(move || {
        let mut screen = Vec::new();
        // A terminal reports its end as an error.
        let _ = terminal.read_to_end(&mut screen);
        screen
    });
    assert_eq!(child.wait().unwrap().code(), Some(5));
    let screen = screen.join().unwrap();
    assert!(screen.starts_with(b"5\r\nDB_"));
    assert_masked(&screen);
}

#[test]
fn a_detached_command_outlives_the_server() {
    struct Dying;
    impl Redact for Dying {
        fn redact<'t>(&self, _: &'t str) -> Redacted<'t> {
            unreachable!()
        }
        fn redact_field<'t>(&self, _: &str, _: &'t str) -> Redacted<'t> {
            unreachable!()
        }
        fn stream(&self) -> Box<dyn RedactStream> {
            panic!("the masking ends, as with its process")
        }
        fn notice(&self) -> &str {
            ""
        }
    }
    let shell = Shell::served(Dying);
    let log = shell.sandbox.home().join("log");
    let mut command = shell.command("cat secret && seq 100000 && touch ran");
    assert!(command.stdout(File::create(&log).unwrap()).status().unwrap().success());
    assert!(shell.sandbox.project().join("ran").exists());
    assert_eq!(fs::read(log).unwrap(), b"");
}

#[test]
fn a_subagents_shell_gets_the_masker_of_each_session_that_it_may_belong_to() {
    let with_pattern = |kind: &str| masker().pattern(kind, &format!("{kind}-1")).unwrap();
    let shell = Shell::served(with_pattern("red"));
    let Route::Server(server, red) = &shell.route else { unreachable!() };
    let blue = server.register("other", Arc::new(with_pattern("blue")));
    red.expect_from_subagent("echo red-1 blue-1");
    blue.expect_from_subagent("echo something else");
    let raw_words = |line: &str| {
        let printed = shell.command(line).env("SESSION", "unknown").output().unwrap().stdout;
        ["red-1", "blue-1"].map(|word| String::from_utf8_lossy(&printed).contains(word))
    };
    assert_eq!(raw_words("echo red-1 blue-1"), [false, true]);
    assert_eq!(raw_words("echo red-1 blue-1 changed"), [false, false]);
}

#[test]
fn a_command_does_not_run_or_wait_once_the_server_is_dead() {
    let shell = Shell::served(masker());
    let Route::Server(server, _) = &shell.route else { unreachable!() };
    // Nobody reads the new pipe, as after a kill.
    let requests = server.program().with_file_name("requests");
    fs::remove_file(&requests).unwrap();
    assert!(Command::new("mkfifo").arg(requests).status().unwrap().success());
    let (output, files) = shell.effects("touch ran; cat secret", b"");
    assert!(!output.status.success() && output.stdout.is_empty() && files.len() == 1);
}
