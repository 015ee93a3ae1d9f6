//! The relay: stands between an application and the runtime, and keeps the hook contract.
//!
//! A `Connection` routes one application's messages. Each open `Session` has a chain, and two
//! state machines that do the deciding: `Turns` and `Screen`. The rest here is the I/O around them.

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

use parking_lot::Mutex;
use tenter_hooks::Hooks;

pub(crate) use serve::in_process;
pub use serve::{relay, serve};

use self::model::ModelRequests;
use self::session::Session;

/// What all connections to one runtime share.
pub(crate) struct Relay {
    hooks: Hooks,
    sessions: Mutex<HashMap<String, Arc<Session>>>,
    model_requests: ModelRequests,
    /// Why the runtime cannot be used, once a handshake has shown that.
    incompatibility: OnceLock<String>,
}

impl Relay {
    fn new(hooks: Hooks) -> Arc<Self> {
        Arc::new(Self {
            hooks,
            sessions: Mutex::default(),
            model_requests: ModelRequests::default(),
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
}
