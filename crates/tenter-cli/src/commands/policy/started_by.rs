//! Whether an agent's command started this process.
//!
//! The guard cannot see into every program, but what an agent starts inherits the variables that its
//! host sets. A program that hides from this on purpose could as well write tenter's files.

use std::collections::HashSet;
use std::path::Path;
use std::{env, fs, iter};

use tenter_audit::{Source, Store};
use tenter_hosts::{ADAPTERS, Adapter, AgentVariable};
use tenter_policy::AskedCall;

/// The host of that agent, if it may be the one that made `call` or is another that tenter governs.
///
/// Any other agent is a tool of the user's, as their own script is.
pub(super) fn agent(call: &AskedCall, data: &Path) -> Option<&'static Adapter> {
    let variables = inherited_variables();
    let values = |name: &'static str| {
        let values =
            variables.iter().filter_map(move |it| it.strip_prefix(name)?.strip_prefix('='));
        values.filter(|value| !value.is_empty())
    };
    ADAPTERS.iter().copied().find(|adapter| match adapter.agent_variable {
        AgentVariable::SessionId(name) => {
            values(name).any(|id| id == call.session_id || is_recorded(id, data))
        }
        AgentVariable::Flag(name) => {
            adapter.host.name == call.host && values(name).next().is_some()
        }
    })
}

/// A log that cannot be read must not keep a person from approving.
fn is_recorded(id: &str, data: &Path) -> bool {
    let Ok(Some(mut store)) = Store::open(data) else { return false };
    store.sessions(id).is_ok_and(|sessions| sessions.iter().any(|session| session.id == id))
}

/// Each `NAME=value` of this process and, on Linux, of its ancestors: one may have cleared them.
fn inherited_variables() -> HashSet<String> {
    let own = env::vars_os().map(|(name, value)| format!("{}={}", name.display(), value.display()));
    let mut variables: HashSet<_> = own.collect();
    for process in iter::successors(parent_of("self"), |process| parent_of(process)) {
        let bytes = fs::read(format!("/proc/{process}/environ")).unwrap_or_default();
        variables.extend(String::from_utf8_lossy(&bytes).split('\0').map(str::to_owned));
    }
    variables
}

fn parent_of(process: &str) -> Option<String> {
    let status = fs::read(format!("/proc/{process}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    Some(status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().to_owned())
}
