//! One answer of a scripted model.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, fs};

use serde_json::{Value, json};
use tokio::sync::watch;

/// How a [`ScriptedModel`](super::ScriptedModel) answers one request.
#[derive(Clone)]
pub struct Step(Plan);

#[derive(Clone)]
enum Plan {
    Answer(Answer, Option<Gate>),
    Compute(Arc<dyn Fn(&Value) -> Step + Send + Sync>),
    Pause(Duration, Box<Step>),
    Hold(Gate, Box<Step>),
}

#[derive(Clone)]
pub(super) enum Answer {
    Text(Vec<String>),
    Calls(Vec<(String, Value)>),
    HttpError(u16),
}

impl Step {
    /// Answers with text, which ends the turn.
    pub fn text(text: impl Into<String>) -> Self {
        Self::chunks([text])
    }

    /// Answers with text that is streamed in these pieces.
    pub fn chunks(chunks: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::answer(Answer::Text(chunks.into_iter().map(Into::into).collect()))
    }

    /// Streams `first` at once, and `rest` when the gate opens.
    #[doc(hidden)]
    pub fn interrupted(first: impl Into<String>, gate: &Gate, rest: impl Into<String>) -> Self {
        Self(Plan::Answer(Answer::Text(vec![first.into(), rest.into()]), Some(gate.clone())))
    }

    /// Calls one tool.
    pub fn tool(name: impl Into<String>, args: Value) -> Self {
        Self::tools([(name, args)])
    }

    /// Calls several tools in parallel.
    pub fn tools(calls: impl IntoIterator<Item = (impl Into<String>, Value)>) -> Self {
        let calls = calls.into_iter().map(|(name, args)| (name.into(), args));
        Self::answer(Answer::Calls(calls.collect()))
    }

    /// Fails with this HTTP status. A runtime that tries again takes a step for each try.
    pub fn http_error(status: u16) -> Self {
        Self::answer(Answer::HttpError(status))
    }

    /// Chooses the answer when the request comes, from its body. `choose` may block.
    pub fn from_request(choose: impl Fn(&Value) -> Step + Send + Sync + 'static) -> Self {
        Self(Plan::Compute(Arc::new(choose)))
    }

    /// Gives this answer after a pause.
    pub fn after(self, pause: Duration) -> Self {
        Self(Plan::Pause(pause, Box::new(self)))
    }

    /// Holds this answer back until the gate opens.
    #[doc(hidden)]
    pub fn held(self, gate: &Gate) -> Self {
        Self(Plan::Hold(gate.clone(), Box::new(self)))
    }

    /// Starts `command` in the background, and answers `waiting`. The command runs only after that,
    /// so its output is in no result. `folder` is the session's.
    #[doc(hidden)]
    pub fn in_background(command: &str, folder: &Path) -> [Self; 2] {
        let command = format!("until [ -e begin ]; do sleep 0.05; done; sleep 0.3; {command}");
        let call = json!({"command": command, "description": "step", "mode": "async"});
        let signal = folder.join("begin");
        let begin = move |_: &Value| {
            fs::write(&signal, "").map_or(Self::http_error(500), |()| Self::text("waiting"))
        };
        [Self::tool("bash", call), Self::from_request(begin)]
    }

    fn answer(answer: Answer) -> Self {
        Self(Plan::Answer(answer, None))
    }

    /// Waits as the step says. Returns the answer, and the gate that holds back its second chunk.
    pub(super) async fn resolve(mut self, request: &Value) -> (Answer, Option<Gate>) {
        loop {
            self = match self.0 {
                Plan::Answer(answer, gate) => return (answer, gate),
                Plan::Compute(choose) => {
                    let request = request.clone();
                    let chosen = tokio::task::spawn_blocking(move || choose(&request)).await;
                    chosen.unwrap_or_else(|_panic| Self::http_error(500))
                }
                Plan::Pause(pause, step) => {
                    tokio::time::sleep(pause).await;
                    *step
                }
                Plan::Hold(gate, step) => {
                    gate.opened().await;
                    *step
                }
            }
        }
    }
}

impl fmt::Debug for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Step").finish_non_exhaustive()
    }
}

/// Holds answers back until a test opens it. It starts closed.
#[derive(Clone, Debug, Default)]
pub struct Gate(watch::Sender<bool>);

impl Gate {
    /// A closed gate.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets every answer that waits here go, now and from now on.
    pub fn open(&self) {
        self.0.send_replace(true);
    }

    pub(super) async fn opened(&self) {
        // This holds a sender, so the channel cannot close.
        let _ = self.0.subscribe().wait_for(|open| *open).await;
    }
}
