//! One runtime for all promises, and one session in a fresh folder for each.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use tenter_testkit::{Application, Sandbox, ScriptedModel, Seen, Step, install_copilot};

/// What `note.txt` holds in each folder. No masking rule knows it.
pub(crate) const NOTE: &str = "the quick okapi";

/// The runtime, bare or behind the relay.
pub(crate) struct IsolatedHost {
    application: Application,
    process: Child,
    sandbox: Sandbox,
    sessions: AtomicUsize,
}

/// One session, which is opened by [`Run::open`] or [`Run::go`].
pub(crate) struct Run {
    pub(crate) id: String,
    pub(crate) model: ScriptedModel,
    pub(crate) folder: PathBuf,
    pub(crate) application: Application,
    options: Value,
}

impl IsolatedHost {
    pub(crate) fn relay() -> Self {
        Self::start(env!("CARGO_BIN_EXE_tenter").as_ref())
    }

    pub(crate) fn bare() -> Self {
        Self::start(install_copilot().unwrap().as_ref())
    }

    pub(crate) fn run(&self, steps: impl IntoIterator<Item = Step>) -> Run {
        let id = format!("session-{}", self.sessions.fetch_add(1, Ordering::Relaxed));
        let folder = self.sandbox.project().join(&id).join("project");
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("note.txt"), format!("{NOTE}\n")).unwrap();
        let model = ScriptedModel::start(steps).unwrap();
        let options = json!({
            "sessionId": id,
            "model": "gpt-4.1",
            "provider": {"type": "openai", "baseUrl": model.url()},
            "workingDirectory": folder,
            "hooks": true,
            "requestPermission": true,
            "streaming": true,
        });
        Run { id, model, folder, application: self.application.clone(), options }
    }

    fn start(program: &OsStr) -> Self {
        let sandbox = Sandbox::new().unwrap();
        let mut command = sandbox.command(program);
        command.envs(sandbox.env(&ScriptedModel::start([]).unwrap()));
        command.env("TENTER_RUNTIME", install_copilot().unwrap()).stderr(Stdio::null());
        let (application, process) = Application::on_stdio(&mut command).unwrap();
        application.call("connect", &json!({})).unwrap();
        Self { application, process, sandbox, sessions: AtomicUsize::new(0) }
    }
}

impl Drop for IsolatedHost {
    fn drop(&mut self) {
        self.application.hang_up();
        self.process.wait().unwrap();
    }
}

impl Run {
    /// Gives every call of `hook` this output.
    pub(crate) fn replying(self, hook: &'static str, output: Value) -> Self {
        self.answering(hook, move |_| output.clone())
    }

    /// Answers `hook` from its input.
    pub(crate) fn answering(
        self,
        hook: &'static str,
        answer: impl Fn(&Value) -> Value + Send + Sync + 'static,
    ) -> Self {
        let callback = move |asked: &str, input: &Value| {
            Ok(if asked == hook { answer(input) } else { Value::Null })
        };
        self.application.on_hook(&self.id, callback);
        self
    }

    /// Answers `hook` with a JSON-RPC error.
    pub(crate) fn failing(self, hook: &'static str) -> Self {
        let callback = move |asked: &str, _: &Value| {
            if asked == hook { Err("it broke".into()) } else { Ok(Value::Null) }
        };
        self.application.on_hook(&self.id, callback);
        self
    }

    pub(crate) fn refusing_permissions(self) -> Self {
        self.application.refuse_permissions(&self.id);
        self
    }

    pub(crate) fn option(mut self, name: &str, value: Value) -> Self {
        self.options[name] = value;
        self
    }

    pub(crate) fn open(self) -> Self {
        self.application.call("session.create", &self.options).unwrap();
        self
    }

    /// Opens the session and runs one turn.
    pub(crate) fn go(self) -> Self {
        self.open().ask("go")
    }

    pub(crate) fn ask(self, prompt: &str) -> Self {
        self.application.ask(&self.id, prompt).unwrap();
        self
    }

    /// Sends a prompt, and waits until its tool has made the file `ran`.
    pub(crate) fn begin(self) -> Self {
        self.call("session.send", json!({"prompt": "go"}));
        self.wait_for("tool.shell_output");
        self
    }

    /// Waits for the session's first event of this type.
    #[track_caller]
    pub(crate) fn wait_for(&self, kind: &str) {
        assert!(
            self.application.wait_for(&self.id, |seen| !seen.data(kind).is_empty()),
            "no {kind}"
        );
    }

    pub(crate) fn close(self) -> Self {
        self.call("session.destroy", json!({}));
        self
    }

    pub(crate) fn resume(self) -> Self {
        self.application.call("session.resume", &self.options).unwrap();
        self
    }

    pub(crate) fn call(&self, method: &str, mut params: Value) -> Value {
        params["sessionId"] = self.id.as_str().into();
        self.application.call(method, &params).unwrap()
    }

    /// Like [`Run::call`], but returns the request's id without waiting for the reply.
    pub(crate) fn request(&self, method: &str, mut params: Value) -> Value {
        params["sessionId"] = self.id.as_str().into();
        let id = json!(format!("{method} {params}"));
        self.application
            .send(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        id
    }

    pub(crate) fn seen(&self) -> Seen {
        self.application.seen(&self.id)
    }

    pub(crate) fn model_calls(&self) -> usize {
        self.model.requests().len()
    }

    pub(crate) fn made(&self, file: impl AsRef<Path>) -> bool {
        self.folder.join(file).exists()
    }

    #[track_caller]
    pub(crate) fn assert_no_event_shows(&self, text: &str) {
        assert_eq!(self.seen().carrying(text), [""; 0], "these events show {text:?}");
    }

    #[track_caller]
    pub(crate) fn assert_shown_in(&self, kind: &str, text: &str) {
        assert!(self.seen().carrying(text).contains(&kind), "no {kind} shows {text:?}");
    }

    /// One field of each call's input.
    pub(crate) fn inputs(&self, hook: &str, field: &str) -> Vec<Value> {
        self.seen().inputs(hook).into_iter().map(|input| input[field].clone()).collect()
    }

    /// The data of each event of one type.
    pub(crate) fn events(&self, kind: &str) -> Vec<Value> {
        self.seen().data(kind).into_iter().cloned().collect()
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        let _ = self.application.call("session.destroy", &json!({"sessionId": self.id}));
    }
}

pub(crate) fn shell(command: &str) -> (&'static str, Value) {
    ("bash", json!({"command": command, "description": "step"}))
}

pub(crate) fn bash(command: &str) -> Step {
    Step::tools([shell(command)])
}

pub(crate) fn in_background(command: &str) -> Step {
    Step::tool("bash", json!({"command": command, "description": "step", "mode": "async"}))
}

/// Makes the file `ran`, and prints the note.
pub(crate) fn touch() -> Step {
    bash("touch ran; cat note.txt")
}

/// Makes the file `ran`, and then takes longer than any test.
pub(crate) fn linger() -> Step {
    bash("touch ran; echo begun; sleep 25")
}

pub(crate) fn view(file: &str) -> Step {
    Step::tool("view", json!({"path": file}))
}

pub(crate) fn delegate(prompt: &str) -> Step {
    Step::tool(
        "task",
        json!({"agent_type": "general-purpose", "name": "n", "description": "d", "prompt": prompt}),
    )
}

pub(crate) fn replacement(text: &str) -> Value {
    json!({"modifiedResult": {"textResultForLlm": text, "resultType": "success"}})
}
