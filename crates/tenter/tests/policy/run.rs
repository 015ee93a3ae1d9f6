//! One runtime in a sandbox, under a policy.

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};
use tenter::policy::Policy;
use tenter::testing::{Sandbox, ScriptedModel, Step, install_copilot};
use tenter::{Copilot, Error, Events, Hooks, Runtime, Session, SessionEvent, SessionOptions};

const DEADLINE: Duration = Duration::from_secs(120);

pub(crate) struct Run {
    pub(crate) model: ScriptedModel,
    pub(crate) sandbox: Sandbox,
    pub(crate) session: Session,
    copilot: Copilot,
    events: Events,
}

/// What is left of a run once its session is closed.
pub(crate) struct Ended {
    pub(crate) model: ScriptedModel,
    pub(crate) sandbox: Sandbox,
    pub(crate) events: Vec<SessionEvent>,
}

impl Run {
    pub(crate) async fn start(policy: &str, steps: impl IntoIterator<Item = Step>) -> Self {
        let sandbox = Sandbox::new().unwrap();
        let policy = Policy::parse(policy).unwrap().home(sandbox.tenter_home());
        Self::with(Hooks::new().policy(policy), sandbox, steps).await
    }

    pub(crate) async fn with(
        hooks: Hooks,
        sandbox: Sandbox,
        steps: impl IntoIterator<Item = Step>,
    ) -> Self {
        let model = ScriptedModel::start(steps).unwrap();
        let runtime = Runtime::at(install_copilot().unwrap()).isolated().envs(sandbox.env(&model));
        let copilot = Copilot::start_with(runtime, hooks).await.unwrap();
        let session = copilot.create(options(&sandbox, &model)).await.unwrap();
        Self { events: session.events(), model, sandbox, session, copilot }
    }

    pub(crate) async fn resumed(self) -> Self {
        let id = self.session.id().to_owned();
        self.session.close().await.unwrap();
        let session = self.copilot.resume(&id, options(&self.sandbox, &self.model)).await.unwrap();
        Self { events: session.events(), session, ..self }
    }

    pub(crate) fn write(&self, name: &str, content: &str) {
        fs::write(self.sandbox.project().join(name), content).unwrap();
    }

    pub(crate) async fn send(&self, prompt: &str) -> Result<Option<String>, Error> {
        self.session.send_and_wait(prompt, DEADLINE).await
    }

    pub(crate) async fn end(mut self) -> Ended {
        self.session.close().await.unwrap();
        let mut events = Vec::new();
        while let Some(event) = self.events.next().await {
            events.push(event);
        }
        self.copilot.stop().await.unwrap();
        Ended { model: self.model, sandbox: self.sandbox, events }
    }

    /// Runs one turn that must succeed, and ends.
    pub(crate) async fn go(self) -> Ended {
        self.send("go").await.unwrap();
        self.end().await
    }
}

/// The application approves whatever it is asked, as many do.
fn options(sandbox: &Sandbox, model: &ScriptedModel) -> SessionOptions {
    SessionOptions::new()
        .model("gpt-4.1")
        .endpoint(tenter::Endpoint::openai(model.url()))
        .working_directory(sandbox.project())
        .on_permission(|_| async { true })
}

impl Ended {
    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.sandbox.project().join(name)).unwrap()
    }

    pub(crate) fn application_saw(&self, text: &str) -> bool {
        self.events.iter().any(|event| event.json().to_string().contains(text))
    }

    /// The data of the events of one kind, as text.
    pub(crate) fn all(&self, kind: &str) -> Vec<String> {
        let events = self.events.iter().filter(|event| event.kind() == kind);
        events.map(|event| event.data().to_string()).collect()
    }

    /// The tool results in the model's last request.
    pub(crate) fn results(&self) -> Vec<String> {
        results_in(self.model.requests().last().unwrap())
    }
}

pub(crate) fn results_in(request: &Value) -> Vec<String> {
    let messages = request["messages"].as_array().unwrap().iter();
    let results = messages.filter(|message| message["role"] == "tool");
    results.map(|message| message["content"].as_str().unwrap().to_owned()).collect()
}

pub(crate) fn bash(command: &str) -> Step {
    Step::tool("bash", json!({"command": command, "description": "a step"}))
}

pub(crate) fn subagent(prompt: &str) -> Step {
    let args =
        json!({"agent_type": "general-purpose", "name": "n", "description": "d", "prompt": prompt});
    Step::tool("task", args)
}

pub(crate) fn done() -> Step {
    Step::text("done")
}

/// Has the shape of a GitHub token.
pub(crate) fn fake_token() -> String {
    format!("ghp_{}", "k3Vq9ZxT1mB7".repeat(3))
}

#[track_caller]
pub(crate) fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
