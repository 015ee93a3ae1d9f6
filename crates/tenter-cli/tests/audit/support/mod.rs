//! A machine with its own log, and the servers that the log goes to.

pub(crate) mod browser;
#[path = "../../common/install.rs"]
mod install;
pub(crate) mod otel_tui;
pub(crate) mod page;
pub(crate) mod pgbouncer;
pub(crate) mod postgres;
pub(crate) mod sample;

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::{Value, json};
use tenter_testkit::Sandbox;

const DEADLINE: Duration = Duration::from_secs(120);

/// A rule of each kind that the log tells apart.
pub(crate) const POLICY: &str = r#"
[[rule]]
name = "no-commit"
decision = "deny"
reason = "Commits are made by people."
command = "git commit"

[[rule]]
name = "trial"
decision = "ask"
mode = "observe"
command = "make"
"#;

pub(crate) struct Machine {
    pub(crate) sandbox: Sandbox,
}

impl Machine {
    pub(crate) fn new() -> Self {
        Self { sandbox: Sandbox::new().unwrap() }
    }

    pub(crate) fn with_policy(policy: &str) -> Self {
        let machine = Self::new();
        fs::create_dir_all(machine.sandbox.tenter_home()).unwrap();
        fs::write(machine.sandbox.tenter_home().join("tenter.toml"), policy).unwrap();
        machine
    }

    pub(crate) fn database(&self) -> PathBuf {
        self.sandbox.tenter_home().join("audit/log.db")
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = self.sandbox.command(env!("CARGO_BIN_EXE_tenter"));
        command.args(args).env("TZ", "UTC").env("USER", "ci");
        // The load on the machine must not decide a test.
        command.env("TENTER_HOOK_DEADLINE_SECONDS", "20");
        command
    }

    /// What a command prints that is expected to succeed.
    pub(crate) fn text(&self, args: &[&str]) -> String {
        printed(self.command(args).output().unwrap(), 0)
    }

    /// What a command prints, on both streams, that is expected to exit with `code`.
    pub(crate) fn complaint(&self, args: &[&str], code: i32) -> String {
        let output = self.command(args).output().unwrap();
        String::from_utf8_lossy(&output.stderr).into_owned() + &printed(output, code)
    }

    pub(crate) fn json(&self, args: &[&str]) -> Vec<Value> {
        let lines = self.text(&[args, &["--json"]].concat());
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub(crate) fn start_hook(&self, event: &str, session: &str, payload: Value) -> Child {
        start_with_payload(&mut self.command(&["hook", "copilot", event]), session, payload)
    }

    pub(crate) fn hook(&self, event: &str, session: &str, payload: Value) -> Value {
        let output = self.start_hook(event, session, payload).wait_with_output().unwrap();
        serde_json::from_str(&printed(output, 0)).unwrap()
    }

    /// A call in a session that starts in `folder`, below the machine's project folder.
    pub(crate) fn hook_in(&self, folder: &str, event: &str, session: &str, mut payload: Value) {
        let folder = self.sandbox.project().join(folder);
        fs::create_dir_all(&folder).unwrap();
        payload["sessionId"] = session.into();
        let mut hook = self.command(&["hook", "copilot", event]);
        hook.current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::null());
        let mut hook = hook.spawn().unwrap();
        hook.stdin.take().unwrap().write_all(payload.to_string().as_bytes()).unwrap();
        assert!(hook.wait().unwrap().success());
    }

    pub(crate) fn shell(&self, session: &str, command: &str) -> Value {
        self.hook("preToolUse", session, shell(command))
    }

    /// Ten hook calls, a second apart: a denial, an observed rule, and subagents two deep.
    pub(crate) fn record_session(&self, session: &str) {
        let (outer, inner) = (format!("{session}-outer"), format!("{session}-inner"));
        let by = |agent: &str, parent: &str, mut payload: Value| {
            (payload["agentId"], payload["parentAgentId"]) = (agent.into(), parent.into());
            payload["agentType"] = "explore".into();
            payload
        };
        let mut built = shell("make test");
        built["toolResult"] = json!({"resultType": "success", "textResultForLlm": "12 passed"});
        let task = json!({"toolName": "task", "toolArgs": {"prompt": "look at the lighthouse"}});
        let calls = [
            (
                "sessionStart",
                session,
                json!({"source": "new", "initialPrompt": "mend the lighthouse"}),
            ),
            ("userPromptSubmitted", session, json!({"prompt": "mend the lighthouse"})),
            ("preToolUse", session, shell("make test")),
            ("postToolUse", session, built),
            ("preToolUse", session, task),
            ("preToolUse", &outer, by(&outer, session, shell("ls docs"))),
            ("preToolUse", &inner, by(&inner, &outer, shell("ls src"))),
            ("preToolUse", session, shell("git commit -m done")),
            ("errorOccurred", session, json!({"error": {"message": "overloaded"}})),
            ("sessionEnd", session, json!({"reason": "complete"})),
        ];
        for (second, (event, session, mut payload)) in (0_u64..).zip(calls) {
            payload["timestamp"] = (1_767_225_600_000 + second * 1000).into();
            self.hook(event, session, payload);
        }
    }
}

pub(crate) fn shell(command: &str) -> Value {
    json!({"toolName": "bash", "toolArgs": {"command": command}})
}

/// The blocks of code in `language` on a page of the manual.
pub(crate) fn examples(page: &str, language: &str) -> Vec<String> {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs");
    let text = fs::read_to_string(docs.join(page)).unwrap();
    let blocks = text.split("```").filter_map(|block| block.strip_prefix(language));
    blocks.map(str::to_owned).collect()
}

pub(crate) fn printed(output: Output, code: i32) -> String {
    assert_eq!(output.status.code(), Some(code), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

pub(crate) fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < DEADLINE, "waited in vain until {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

/// A command that goes on until this is dropped.
pub(crate) struct Running {
    child: Child,
    lines: Receiver<String>,
}

impl Running {
    pub(crate) fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let (stdout, (sender, lines)) = (child.stdout.take().unwrap(), mpsc::channel());
        let mut read = BufReader::new(stdout).lines().map_while(Result::ok);
        thread::spawn(move || read.try_for_each(|line| sender.send(line)));
        Self { child, lines }
    }

    pub(crate) fn line(&self) -> String {
        self.lines.recv_timeout(DEADLINE).unwrap()
    }

    pub(crate) fn exit_code(mut self) -> Option<i32> {
        wait_until("the command ends", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub(crate) fn start_with_payload(hook: &mut Command, session: &str, mut payload: Value) -> Child {
    payload["sessionId"] = session.into();
    hook.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut hook = hook.spawn().unwrap();
    // A hook that is already late has answered without it.
    let _ = hook.stdin.take().unwrap().write_all(payload.to_string().as_bytes());
    hook
}
