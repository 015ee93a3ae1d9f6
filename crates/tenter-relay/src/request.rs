//! The requests of an application that the relay does not simply pass on.

use serde_json::Value;
use tenter_wire::Message;

use crate::interface::ConnectionId;

pub(crate) struct Request {
    pub(crate) connection: ConnectionId,
    pub(crate) kind: RequestKind,
    pub(crate) message: Message,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RequestKind {
    Create,
    Resume,
    Close,
    /// It can begin a turn.
    Prompt,
    /// It changes the text of a prompt in the runtime's queue.
    EditPrompt,
    /// A question beside the conversation. The model reads it, but it is no turn and has no hook.
    Question,
    /// It would move queued text into a running turn. This field of its reply says whether it did.
    SteerFromQueue(&'static str),
    /// It ends a turn.
    Stop,
    SetName,
    /// The answer to a permission request.
    Approval,
    /// Its reply holds the session's events.
    History,
    /// Its reply quotes the session in another form, such as a task's output or a summary.
    Report,
}

/// Other replies are left alone: some carry credentials that the application has asked for.
const REPORTS: &[&str] =
    &["session.history.", "session.tasks.", "session.permissions.pendingRequests"];

impl RequestKind {
    pub(crate) fn of(method: &str) -> Option<Self> {
        Some(match method {
            "session.create" => Self::Create,
            "session.resume" => Self::Resume,
            "session.destroy" | "session.detach" | "session.shutdown" | "session.delete"
            | "sessions.close" | "sessions.delete" => Self::Close,
            "session.send"
            | "session.sendMessages"
            | "session.queue.insertAt"
            | "session.fleet.start" => Self::Prompt,
            "session.queue.updateText" => Self::EditPrompt,
            "session.ui.ephemeralQuery" => Self::Question,
            "session.queue.sendNow" => Self::SteerFromQueue("steered"),
            "session.queue.appendSteering" => Self::SteerFromQueue("updated"),
            "session.abort" | "session.interruptMainTurn" | "session.suspend" => Self::Stop,
            "session.name.set" => Self::SetName,
            "session.permissions.handlePendingPermissionRequest" => Self::Approval,
            "session.getMessages" | "session.eventLog.read" | "sessions.readPersistedEvents" => {
                Self::History
            }
            _ if REPORTS.iter().any(|prefix| method.starts_with(prefix)) => Self::Report,
            _ => return None,
        })
    }
}

impl Request {
    pub(crate) fn params(&self) -> Value {
        self.message.pruned("params")
    }

    /// Keeps what a reply needs, and takes the message to send on.
    pub(crate) fn take_message(&mut self) -> Message {
        let id_only = self.message.id_only();
        std::mem::replace(&mut self.message, id_only)
    }
}
