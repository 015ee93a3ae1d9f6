//! A runtime in a sandbox, set up as a user's own test would.

use std::time::Duration;

use serde_json::json;
use tenter::testing::{Sandbox, ScriptedModel, Step, install_copilot};
use tenter::{Copilot, Endpoint, Events, Hooks, Runtime, Session, SessionEvent, SessionOptions};

/// Only a hang takes this long.
pub(crate) const DEADLINE: Duration = Duration::from_secs(120);

pub(crate) struct Rig {
    pub(crate) copilot: Copilot,
    pub(crate) model: ScriptedModel,
    pub(crate) sandbox: Sandbox,
}

impl Rig {
    pub(crate) async fn start(hooks: Hooks, steps: impl IntoIterator<Item = Step>) -> Self {
        let (sandbox, model) = (Sandbox::new().unwrap(), ScriptedModel::start(steps).unwrap());
        let copilot = Copilot::start_with(runtime(&sandbox, &model), hooks).await.unwrap();
        Self { copilot, model, sandbox }
    }

    pub(crate) fn options(&self) -> SessionOptions {
        let options = SessionOptions::new().working_directory(self.sandbox.project());
        options.model("gpt-4.1").endpoint(Endpoint::openai(self.model.url()))
    }

    /// A session whose permission handler approves everything.
    pub(crate) async fn session(&self) -> Session {
        self.copilot.create(self.options().on_permission(async |_| true)).await.unwrap()
    }

    pub(crate) fn made(&self, file: &str) -> bool {
        self.sandbox.project().join(file).exists()
    }
}

pub(crate) fn runtime(sandbox: &Sandbox, model: &ScriptedModel) -> Runtime {
    Runtime::at(install_copilot().unwrap()).isolated().envs(sandbox.env(model))
}

pub(crate) fn bash(command: &str) -> Step {
    Step::tool("bash", json!({"command": command, "description": "step"}))
}

pub(crate) async fn next_of(events: &mut Events, kind: &str) -> SessionEvent {
    let find = async {
        loop {
            let event = events.next().await.expect("the session ended first");
            if event.kind() == kind {
                return event;
            }
        }
    };
    tokio::time::timeout(DEADLINE, find).await.unwrap()
}
