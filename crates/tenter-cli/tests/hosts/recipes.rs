//! The policies in `docs/recipes.md`, taken from that page and run on real hosts.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::{env, fs, thread};

use serde_json::json;
use tenter_testkit::{Application, ScriptedModel, Step, install_copilot};

use crate::rig::{Rig, TENTER, text};

const PAGE: &str = include_str!("../../../../docs/recipes.md");

/// Runs each test behind the relay on the Copilot runtime, and on Claude Code's file hooks.
macro_rules! on_each_way {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test] fn relay() { super::$test(&crate::recipes::Way::relay()) }
            #[test] fn claude() { super::$test(&crate::recipes::Way::file_hooks("claude")) }
        }
    )*};
}

on_each_way!(
    edited_files_are_formatted,
    the_agent_works_until_the_tests_pass,
    pnpm_runs_in_place_of_npm,
    main_gets_no_commit,
    only_listed_hosts_are_reached
);

/// The first policy under a heading of the page.
pub(crate) fn recipe(heading: &str) -> &'static str {
    let section = PAGE.split_once(&format!("# {heading}\n")).unwrap().1;
    let policy = section.split_once("```toml\n").unwrap().1.split_once("```").unwrap().0;
    assert!(policy.lines().count() < 10, "{policy}");
    policy
}

/// One way in which a policy reaches a session.
pub(crate) struct Way {
    pub(crate) rig: Rig,
    is_relay: bool,
}

impl Way {
    pub(crate) fn relay() -> Self {
        Self { rig: Rig::new("copilot"), is_relay: true }
    }

    pub(crate) fn file_hooks(host: &str) -> Self {
        Self { rig: Rig::installed(host), is_relay: false }
    }

    /// Makes a recipe the project's trusted policy.
    pub(crate) fn follow(&self, heading: &str) {
        self.rig.policy(recipe(heading));
        self.rig.succeed(&["check", "--strict"]);
    }

    /// Puts a shell script first on the session's `PATH`.
    pub(crate) fn program(&self, name: &str, script: &str) {
        let file = self.rig.sandbox.project().join("programs").join(name);
        self.rig.write(&file, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Runs one prompt, and returns the model with what it was sent.
    pub(crate) fn run(&self, steps: impl IntoIterator<Item = Step>) -> ScriptedModel {
        let (rig, path) = (&self.rig, env::var_os("PATH").unwrap());
        let programs = rig.sandbox.project().join("programs");
        let path = env::join_paths([programs].into_iter().chain(env::split_paths(&path))).unwrap();
        if !self.is_relay {
            return rig.run_with("go", steps, |host| _ = host.env("PATH", path));
        }
        let model = ScriptedModel::start(steps).unwrap();
        let mut relay = rig.command(TENTER);
        relay
            .envs(rig.sandbox.env(&model))
            .env("PATH", path)
            .env("TENTER_RUNTIME", install_copilot().unwrap());
        let (application, mut relay) = Application::on_stdio(&mut relay).unwrap();
        let session = json!({
            "sessionId": "s",
            "model": "gpt-4.1",
            "provider": {"type": "openai", "baseUrl": model.url()},
            "workingDirectory": rig.root,
            "requestPermission": true,
        });
        let turn =
            application.call("session.create", &session).and_then(|_| application.ask("s", "go"));
        application.hang_up();
        relay.wait().unwrap();
        turn.unwrap();
        model
    }
}

fn pnpm_runs_in_place_of_npm(way: &Way) {
    way.follow("Insist on pnpm");
    for program in ["npm", "pnpm"] {
        way.program(program, &format!("printf '[%s]' \"$@\" >> {program}.ran"));
    }
    way.run([way.rig.shell("true && npm install 'a b' && touch after")]);
    assert_eq!(way.rig.read("pnpm.ran"), "[install][a b]");
    assert!(way.rig.has("after") && !way.rig.has("npm.ran"));
    let records = way.rig.records_of(tenter_hooks::HookKind::PreToolUse);
    assert!(json!(records[0].tool_use).to_string().contains("&& pnpm install"));
}

fn main_gets_no_commit(way: &Way) {
    let rig = &way.rig;
    way.follow("Keep the agent off main");
    rig.git(&["symbolic-ref", "HEAD", "refs/heads/main"]);
    rig.git(&["config", "user.name", "test"]);
    rig.git(&["config", "user.email", "test@example.com"]);
    rig.git(&["commit", "-q", "--allow-empty", "-m", "start"]);
    rig.git(&["clone", "-q", "--bare", ".", "remote.git"]);
    let lines = [
        "git commit --allow-empty -m refused",
        "git switch -c work && git commit --allow-empty -m made",
        "git push remote.git HEAD:main",
        "git push remote.git work",
    ];
    let model = way.run(lines.map(|line| rig.shell(line)));
    let log = |folder, branch| {
        text(
            &rig.command("git")
                .args(["-C", folder, "log", "--format=%s", branch])
                .output()
                .unwrap()
                .stdout,
        )
    };
    assert_eq!([log(".", "main"), log("remote.git", "main")], ["start\n", "start\n"]);
    assert_eq!(log("remote.git", "work"), "made\nstart\n");
    assert!(model.saw("not-on-main"));
}

/// The recipe lists `localhost`, and not the same server's number.
fn only_listed_hosts_are_reached(way: &Way) {
    way.follow("Limit the web to some domains");
    let (port, requests) = serve();
    let fetch = |host: &str, path| format!("git ls-remote http://{host}:{port}/{path}");
    let lines = [
        fetch("localhost", "listed"),
        fetch("127.0.0.1", "unlisted"),
        fetch("localhost@127.0.0.1", "disguised"),
    ];
    let model = way.run(lines.map(|line| way.rig.shell(&line)));
    let requests: Vec<_> = requests.try_iter().collect();
    assert!(
        !requests.is_empty() && requests.iter().all(|line| line.starts_with("GET /listed/")),
        "{requests:?}"
    );
    assert!(model.saw("known-sites"));
}

/// A web server on loopback, and the first line of each request that it gets.
fn serve() -> (u16, Receiver<String>) {
    let (listener, (sender, requests)) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let _ = sender.send(head.into_iter().next().unwrap_or_default());
            let _ = stream.write_all(
                b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n",
            );
        }
    });
    (port, requests)
}

/// The hosts differ most in how they take new arguments and added text.
#[test]
fn the_other_hosts_rewrite_and_tell_context_once() {
    const POLICY: &str = "rule = [
        { name = 'folders', command = 'touch', rewrite = 'mkdir' },
        { name = 'advice', write = 'db*', context = 'Mind the heron.' },
    ]";
    for host in ["copilot", "codex", "gemini"] {
        let way = Way::file_hooks(host);
        way.rig.policy(POLICY);
        let model = way.run(["touch db1", "touch db2"].map(|line| way.rig.shell(line)));
        assert!(way.rig.root.join("db1").is_dir() && way.rig.root.join("db2").is_dir(), "{host}");
        let told = model
            .requests()
            .iter()
            .map(|it| it.to_string().matches("Mind the heron.").count())
            .max();
        assert_eq!(told, Some(1), "{host}");
        let log = way.rig.succeed(&["log", "--rule", "folders"]);
        assert_eq!(log.matches("rewritten by folders").count(), 2, "{host}: {log}");
    }
}

#[test]
fn a_host_that_cannot_rewrite_runs_nothing_and_tells_the_model_what_to_use() {
    let way = Way::file_hooks("qwen");
    way.rig.policy("rule = [{ name = 'folders', command = 'touch', rewrite = 'mkdir' }]");
    let model = way.run([way.rig.shell("touch heron")]);
    assert!(!way.rig.has("heron") && model.saw("mkdir heron"));
    assert!(way.rig.succeed(&["replay"]).contains("0 of"));
}

fn edited_files_are_formatted(way: &Way) {
    let rig = &way.rig;
    way.follow("Format a file after an edit");
    // rustup's proxy would find no toolchain in a throwaway home.
    let rustfmt = Path::new(env!("CARGO")).with_file_name("rustfmt");
    way.program("rustfmt", &format!("exec '{}' \"$@\"", rustfmt.display()));
    let file = rig.root.join("$(touch x).rs");
    let create = match way.is_relay {
        true => Step::tool("create", json!({"path": file, "file_text": "fn a( ){ }"})),
        false => Step::tool("Write", json!({"file_path": file, "content": "fn a( ){ }"})),
    };
    let commands = ["echo 'fn broken(' > broken.rs", "echo 'fn b( ){ }' > ./-rf.rs"];
    let model = way.run([create].into_iter().chain(commands.map(|line| rig.shell(line))));
    assert_eq!([rig.read(&file), rig.read("-rf.rs")], ["fn a() {}\n", "fn b() {}\n"]);
    assert!(!rig.has("x") && model.saw("unclosed delimiter"));
    rig.succeed(&["undo", "--yes"]);
    assert!(!rig.has("-rf.rs") && rig.has("broken.rs"));
}

fn the_agent_works_until_the_tests_pass(way: &Way) {
    let rig = &way.rig;
    way.follow("Keep the agent working until the tests pass");
    let test = "test -e mended || { echo $((1 + 1)) tests fail; exit 1; }";
    rig.write("package.json", json!({"scripts": {"test": test}}).to_string());
    rig.write(".npmrc", "update-notifier=false");
    let model = way.run([Step::text("too early"), rig.shell("touch mended"), Step::text("done")]);
    assert!(rig.has("mended") && model.saw("2 tests fail") && !model.saw("try 2"));
}
