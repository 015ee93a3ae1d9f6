//! The real binary before the real runtime, in a sandbox.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tenter_testkit::{Application, Sandbox, ScriptedModel, Step, install_copilot};

pub(crate) const TENTER: &str = env!("CARGO_BIN_EXE_tenter");

pub(crate) struct Rig {
    pub(crate) sandbox: Sandbox,
    pub(crate) model: ScriptedModel,
}

/// A relay that is told to stop when this is dropped.
pub(crate) struct Running(pub(crate) Child);

impl Rig {
    pub(crate) fn new(steps: impl IntoIterator<Item = Step>) -> Self {
        Self { sandbox: Sandbox::new().unwrap(), model: ScriptedModel::start(steps).unwrap() }
    }

    /// Sets the user's policy.
    pub(crate) fn with_policy(self, policy: &str) -> Self {
        fs::create_dir_all(self.sandbox.tenter_home()).unwrap();
        fs::write(self.sandbox.tenter_home().join("tenter.toml"), policy).unwrap();
        self
    }

    /// `program`, with the environment in which tenter finds the runtime.
    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = self.sandbox.command(program);
        command
            .envs(self.sandbox.env(&self.model))
            .env("TENTER_RUNTIME", install_copilot().unwrap());
        command.stderr(File::create(self.sandbox.home().join("stderr")).unwrap());
        command
    }

    /// tenter before a shell script in the runtime's place, for faults that the real one never has.
    pub(crate) fn before_script(&self, script: &str) -> Command {
        let program = self.sandbox.home().join("runtime");
        // Another thread's fork could hold a file open that this process wrote, and keep it from running.
        let write = Command::new("sh")
            .args(["-c", r#"printf '#!/bin/sh\n%s\n' "$1" > "$0""#])
            .arg(&program)
            .arg(script)
            .status();
        assert!(write.unwrap().success());
        fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
        let mut command = self.command(TENTER);
        command.env("TENTER_RUNTIME", program);
        command
    }

    pub(crate) fn on_stdio(&self) -> (Application, Running) {
        start(&mut self.command(TENTER))
    }

    pub(crate) fn on_tcp(&self) -> (u16, Running) {
        let (port, child) = Application::start_server(&mut self.command(TENTER)).unwrap();
        (port, Running(child))
    }

    pub(crate) fn options(&self, session: &str) -> Value {
        json!({
            "sessionId": session,
            "model": "gpt-4.1",
            "provider": {"type": "openai", "baseUrl": self.model.url()},
            "workingDirectory": self.sandbox.project(),
            "hooks": true,
            "requestPermission": true,
            "streaming": true,
        })
    }

    /// Opens the session `s`.
    pub(crate) fn create(&self, application: &Application) {
        application.call("session.create", &self.options("s")).unwrap();
    }

    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.sandbox.project().join(name)
    }

    pub(crate) fn stderr(&self) -> String {
        fs::read_to_string(self.sandbox.home().join("stderr")).unwrap()
    }

    /// The id and command line of each live process that has this sandbox's home.
    pub(crate) fn processes(&self) -> Vec<(i32, String)> {
        let mark = format!("HOME={}\0", self.sandbox.home().display());
        let read = |id: i32, file| {
            fs::read(format!("/proc/{id}/{file}"))
                .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        };
        let ids = fs::read_dir("/proc")
            .unwrap()
            .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        let ours = ids
            .filter(|id| read(*id, "environ").is_ok_and(|environment| environment.contains(&mark)));
        ours.filter_map(|id| Some((id, read(id, "cmdline").ok()?))).collect()
    }

    pub(crate) fn kill_runtime(&self) {
        let runtime = install_copilot().unwrap();
        for (id, _) in self
            .processes()
            .iter()
            .filter(|(_, command)| command.starts_with(runtime.to_str().unwrap()))
        {
            let _ = kill_process(Pid::from_raw(*id).unwrap(), Signal::KILL);
        }
    }

    #[track_caller]
    pub(crate) fn assert_no_process_stays(&self) {
        assert!(eventually(|| self.processes().is_empty()), "{:?}", self.processes());
    }
}

impl Running {
    /// Waits for the relay to exit by itself, and returns its exit code.
    pub(crate) fn exit_code(&mut self) -> Option<i32> {
        assert!(eventually(|| self.0.try_wait().unwrap().is_some()), "the relay hangs");
        self.0.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.0.try_wait().unwrap().is_none() {
            kill_process(Pid::from_child(&self.0), Signal::TERM).unwrap();
            self.0.wait().unwrap();
        }
    }
}

pub(crate) fn start(command: &mut Command) -> (Application, Running) {
    let (application, child) = Application::on_stdio(command).unwrap();
    (application, Running(child))
}

pub(crate) fn eventually(mut holds: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !holds() {
        if start.elapsed() > Duration::from_secs(60) {
            return false;
        }
        thread::sleep(Duration::from_millis(20));
    }
    true
}

/// The shell command with which a script in the runtime's place sends a message.
pub(crate) fn print(message: Value) -> String {
    let body = message.to_string();
    format!("printf 'Content-Length: {}\\r\\n\\r\\n%s' '{body}'; ", body.len())
}

pub(crate) fn bash(command: &str) -> Step {
    Step::tool("bash", json!({"command": command, "description": "step"}))
}

/// Sends a prompt to `s`, and waits until its `preToolUse` is asked. That call is never answered.
pub(crate) fn reach_pending_hook(application: &Application) {
    application.on_hook("s", |hook, _| {
        if hook != "preToolUse" {
            return Ok(Value::Null);
        }
        loop {
            thread::park();
        }
    });
    application.call("session.send", &json!({"sessionId": "s", "prompt": "go"})).unwrap();
    assert!(application.wait_for("s", |seen| !seen.inputs("preToolUse").is_empty()));
}

/// A token in GitHub's format that is nobody's. Every eight characters of its body are unique.
pub(crate) fn fake_token() -> String {
    format!("{}_{}", "ghp", &blake3::hash(b"a fake token").to_hex()[..36])
}

/// Whether `text` holds even a piece of the fake token's body.
pub(crate) fn holds_piece_of_token(text: &str) -> bool {
    let token = fake_token();
    (4..=token.len() - 8).any(|start| text.contains(&token[start..start + 8]))
}
