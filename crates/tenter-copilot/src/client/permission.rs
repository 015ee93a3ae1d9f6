//! Asks the application's permission handler, and tells the runtime its answer.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use tenter_wire::text;

use crate::SessionEvent;
use crate::peer::Peer;

/// A call that needs a person's approval.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PermissionRequest {
    /// `hook` when a hook said `ask`; else what the runtime wants approved: `shell`, `read`, `write`…
    pub kind: String,
    /// The hook's reason, or the runtime's description of the call.
    pub reason: String,
    /// The whole request: `toolName` and `toolArgs` for a hook, `fullCommandText` for a shell.
    pub details: Value,
}

#[derive(Clone)]
pub(super) struct Handler(Arc<dyn Fn(PermissionRequest) -> BoxFuture<'static, bool> + Send + Sync>);

impl Handler {
    pub(super) fn new<F>(handler: impl Fn(PermissionRequest) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = bool> + Send + 'static,
    {
        Self(Arc::new(move |request| handler(request).boxed()))
    }
}

/// Answers a `permission.requested` event.
pub(super) async fn answer(
    handler: Option<Handler>,
    session_id: String,
    event: SessionEvent,
    peer: Peer,
) {
    let details = event.data()["permissionRequest"].clone();
    let reason = details["hookMessage"].as_str().unwrap_or(text(&details["intention"])).to_owned();
    let request = PermissionRequest { kind: text(&details["kind"]).to_owned(), reason, details };
    let verdict = match handler {
        Some(Handler(decide)) => match tokio::spawn(async move { decide(request).await }).await {
            Ok(true) => json!({"kind": "approve-once"}),
            // Without feedback the runtime ends the turn, and the model cannot try another way.
            Ok(false) | Err(_) => json!({"kind": "reject", "feedback": "Not approved."}),
        },
        None => json!({"kind": "user-not-available"}),
    };
    let result =
        json!({"sessionId": session_id, "requestId": event.field("requestId"), "result": verdict});
    peer.tell("session.permissions.handlePendingPermissionRequest", &result);
}
