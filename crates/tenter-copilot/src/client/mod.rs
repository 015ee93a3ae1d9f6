//! A small client for Rust programs. It sits on the relay, so it keeps the same contract.

mod environment;
mod event_queue;
mod options;
mod permission;
mod router;
mod session;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value, json};
use tenter_hooks::Hooks;
use tokio::task::JoinHandle;

pub use self::options::{Endpoint, SessionOptions};
pub use self::permission::PermissionRequest;
use self::router::Router;
pub use self::session::{Events, Session};
use crate::peer::Peer;
use crate::relay::{Commands, in_process};
use crate::{Error, Runtime};

/// The runtime unpacks itself on its first start.
const TIME_TO_ANSWER: Duration = Duration::from_secs(60);

/// A running Copilot runtime, with hooks on every session.
///
/// Dropping it ends its sessions and the runtime in the background; [`Copilot::stop`] waits for that.
pub struct Copilot {
    link: Arc<Link>,
    task: Option<JoinHandle<Result<(), Error>>>,
}

/// What a client and its sessions share.
struct Link {
    peer: Peer,
    relay: Commands,
    router: Arc<Router>,
    default_options: Map<String, Value>,
}

impl Copilot {
    /// Starts the runtime that [`Runtime::find`] finds.
    pub async fn start(hooks: Hooks) -> Result<Self, Error> {
        Self::start_with(Runtime::find()?, hooks).await
    }

    /// Starts this runtime.
    pub async fn start_with(runtime: Runtime, hooks: Hooks) -> Result<Self, Error> {
        let default_options = environment::default_options(&runtime);
        let started = in_process(runtime, hooks)?;
        let (peer, router) = (Peer::new(started.writer), Arc::new(Router::default()));
        tokio::spawn(router.clone().run(started.reader, peer.clone()));
        let link = Arc::new(Link { peer, relay: started.relay, router, default_options });
        let copilot = Self { link, task: Some(started.task) };

        let silent = |_| Error::Disconnected("the Copilot runtime does not answer".to_owned());
        let handshake = tokio::time::timeout(TIME_TO_ANSWER, copilot.call("connect", json!({})));
        match handshake.await.map_err(silent).flatten() {
            Ok(_) => Ok(copilot),
            // The relay's own account of the end says how the runtime exited.
            Err(error) => Err(copilot.stop().await.err().unwrap_or(error)),
        }
    }

    /// Opens a new session.
    pub async fn create(&self, options: SessionOptions) -> Result<Session, Error> {
        let named = options.params.get("sessionId").and_then(Value::as_str).map(str::to_owned);
        let id = named.unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
        Session::open(self.link.clone(), "session.create", id, options).await
    }

    /// Opens an earlier session again. The runtime keeps neither the endpoint nor the hook
    /// directories, so give them again.
    pub async fn resume(
        &self,
        session_id: &str,
        options: SessionOptions,
    ) -> Result<Session, Error> {
        Session::open(self.link.clone(), "session.resume", session_id.to_owned(), options).await
    }

    /// Makes any other JSON-RPC call, such as `session.list`.
    pub async fn call(&self, method: &str, params: Value) -> Result<Value, Error> {
        self.link.peer.call(method, &params).await
    }

    /// Ends the open sessions, which raises their `sessionEnd`, and waits for the runtime to exit.
    pub async fn stop(mut self) -> Result<(), Error> {
        let task = self.task.take().expect("only `stop` takes the task, and it takes `self`");
        drop(self);
        task.await.map_err(|error| Error::Disconnected(format!("the relay failed: {error}")))?
    }
}

impl Drop for Copilot {
    fn drop(&mut self) {
        drop(self.link.peer.close());
    }
}

impl fmt::Debug for Copilot {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Copilot").finish_non_exhaustive()
    }
}
