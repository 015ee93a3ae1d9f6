//! The relay: stands between an application and the runtime, and keeps the hook contract.
//!
//! A `Connection` routes one application's messages. Each open `Session` has a chain, and two
//! state machines that do the deciding: `Turns` and `Screen`. The rest here is the I/O around them.

mod access;
mod approval;
mod closing;
mod connection;
mod first_prompt;
mod history;
mod invocation;
mod model;
mod opening;
mod outcomes;
mod prompts;
mod reports;
mod serve;
mod session;
mod stdio;
mod steering;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use tenter_hooks::Hooks;

pub(crate) use serve::in_process;
pub use serve::{relay, serve};

use self::model::{ModelRequests, RuntimeAddress};
use self::session::Session;
use crate::Runtime;

const TIME_TO_LINGER: Duration = Duration::from_secs(10);

/// What all connections to one runtime share.
pub(crate) struct Relay {
    hooks: Hooks,
    sessions: Mutex<HashMap<String, Arc<Session>>>,
    /// Sessions that have just been closed, oldest first.
    lingering: Mutex<Vec<Arc<Session>>>,
    model_requests: Arc<ModelRequests>,
    /// Why the runtime cannot be used, once a handshake has shown that.
    incompatibility: OnceLock<String>,
}

impl Relay {
    fn new(hooks: Hooks, runtime: &Runtime, address: Option<RuntimeAddress>) -> Arc<Self> {
        Arc::new(Self {
            model_requests: ModelRequests::new(runtime, address, hooks.may_mask()),
            hooks,
            sessions: Mutex::default(),
            lingering: Mutex::default(),
            incompatibility: OnceLock::new(),
        })
    }

    /// Notes that a turn outran the client's deadline, which no message would tell.
    pub(crate) fn time_out(&self, session_id: &str) {
        if let Some(session) = self.session(session_id) {
            session.state.lock().turns.time_out();
        }
    }

    fn session(&self, id: &str) -> Option<Arc<Session>> {
        self.sessions.lock().get(id).cloned()
    }

    fn closed_session(&self, id: &str) -> Option<Arc<Session>> {
        self.lingering.lock().iter().rfind(|session| session.id == id).cloned()
    }

    /// The runtime's reply to a close can overtake the session's last events, which need its screen.
    fn linger(self: &Arc<Self>, session: Arc<Session>) {
        self.lingering.lock().push(session);
        let relay = Arc::downgrade(self);
        tokio::spawn(async move {
            tokio::time::sleep(TIME_TO_LINGER).await;
            relay.upgrade().map(|relay| relay.lingering.lock().remove(0))
        });
    }
}
