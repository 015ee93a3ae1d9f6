//! A model on loopback that answers from a script and remembers what it was sent.

mod github;
mod server;
mod step;
mod wire;

use std::collections::VecDeque;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fmt, io};

use serde_json::Value;
use tokio::sync::oneshot;

pub use step::{Gate, Step};

/// A model that answers each request with the next [`Step`], and with `done` once none is left.
///
/// It serves on a thread of its own until it is dropped, so plain and async tests use it alike.
pub struct ScriptedModel {
    address: SocketAddr,
    script: Arc<Script>,
    _stop: oneshot::Sender<()>,
}

impl ScriptedModel {
    /// Starts serving on a free port of the loopback interface.
    pub fn start(steps: impl IntoIterator<Item = Step>) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let address = listener.local_addr()?;
        let script = Arc::new(Script::default());
        let stop = server::spawn(listener, Arc::clone(&script))?;
        let model = Self { address, script, _stop: stop };
        model.extend(steps);
        Ok(model)
    }

    /// Adds steps to the end of the script.
    pub fn extend(&self, steps: impl IntoIterator<Item = Step>) {
        self.script.progress().steps.extend(steps);
    }

    /// The base URL of its OpenAI-compatible interface: `http://127.0.0.1:PORT/v1`.
    pub fn url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// The variables with which a Copilot runtime takes this for GitHub, and is signed in.
    #[doc(hidden)]
    pub fn login_env(&self) -> Vec<(&'static str, String)> {
        github::login_env(self.address)
    }

    /// The body of each request so far, in order.
    pub fn requests(&self) -> Vec<Value> {
        self.script.progress().requests.clone()
    }

    /// Whether any request held this text, outside the descriptions of the tools on offer.
    pub fn saw(&self, text: &str) -> bool {
        let progress = self.script.progress();
        let fields = progress.requests.iter().filter_map(Value::as_object).flatten();
        fields.filter(|(name, _)| *name != "tools").any(|(_, value)| holds(value, text))
    }

    /// Blocks until `count` requests have come. `false` if they have not within `deadline`.
    pub fn wait_for_requests(&self, count: usize, deadline: Duration) -> bool {
        let too_few = |progress: &mut Progress| progress.requests.len() < count;
        let waited =
            self.script.asked.wait_timeout_while(self.script.progress(), deadline, too_few);
        !waited.unwrap_or_else(PoisonError::into_inner).1.timed_out()
    }
}

impl fmt::Debug for ScriptedModel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ScriptedModel").field("url", &self.url()).finish_non_exhaustive()
    }
}

/// What the model and its server share.
#[derive(Default)]
struct Script {
    progress: Mutex<Progress>,
    asked: Condvar,
}

#[derive(Default)]
struct Progress {
    steps: VecDeque<Step>,
    requests: Vec<Value>,
}

impl Script {
    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Keeps a request, and returns its number and the step that answers it.
    fn advance(&self, request: Value) -> (usize, Step) {
        let mut progress = self.progress();
        progress.requests.push(request);
        self.asked.notify_all();
        (progress.requests.len(), progress.steps.pop_front().unwrap_or_else(|| Step::text("done")))
    }
}

fn holds(value: &Value, text: &str) -> bool {
    match value {
        Value::String(string) => string.contains(text),
        Value::Array(items) => items.iter().any(|item| holds(item, text)),
        Value::Object(fields) => fields.values().any(|field| holds(field, text)),
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}
