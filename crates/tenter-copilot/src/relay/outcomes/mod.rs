//! Makes each hook's reply take effect, where the runtime would ignore it.

mod errors;
mod start;
mod tools;

use std::sync::Arc;

use serde_json::Value;
use tenter_hooks::HookKind;

pub(super) use tools::withheld_result;

use super::connection::Connection;
use super::invocation::Call;
use super::session::{Client, Session};

impl Connection {
    /// Runs the chain on a hook call, and returns the output for the runtime.
    pub(super) async fn outcome(
        &self,
        session: &Arc<Session>,
        client: &Client,
        call: Call,
    ) -> Value {
        match call.kind() {
            Some(HookKind::SessionStart) => session.start(&call, &client.runtime).await,
            Some(HookKind::UserPromptSubmitted) => session.prompt(&call, &client.runtime).await,
            Some(HookKind::PreToolUse) => session.before_tool(&call).await,
            Some(HookKind::PostToolUse) => session.after_tool(&call).await,
            Some(HookKind::ErrorOccurred) => session.error(&call, &client.runtime).await,
            None => session.tool_failure(&call, &client.runtime).await,
            // The runtime closes the session by itself, as after its idle timeout.
            Some(HookKind::SessionEnd) => {
                self.end_unasked(session).await;
                Value::Null
            }
        }
    }
}
