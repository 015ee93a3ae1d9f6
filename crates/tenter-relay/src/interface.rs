//! What goes into the state machine, and what comes out of it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tenter_hooks::{Failure, HookError, Redact};
pub use tenter_hooks::{HookInput, HookReply};
use tenter_wire::Message;

/// Something that has happened.
pub enum Input {
    /// A peer has sent a request or a notification. Replies come as [`Input::Done`].
    Message {
        /// The peer.
        from: Address,
        /// What it sent.
        message: Message,
    },
    /// The work that an effect started under this ticket is over.
    Done(Ticket, Completion),
    /// A running chain has reached an application's callback, and waits for
    /// [`Effect::ResumeChain`].
    CallbackReached {
        /// The ticket of the [`Effect::RunChain`].
        run: Ticket,
        /// Which of its callbacks, counted from 0.
        index: usize,
        /// The hook's input, as earlier hooks have left it.
        input: Value,
    },
    /// A turn of the session with this id has outrun the Rust client's deadline.
    TurnTimedOut(String),
    /// The application will send no more. [`Effect::Release`] follows.
    ApplicationGone(ConnectionId),
    /// The runtime will send no more on this connection, for this reason. [`Effect::Release`]
    /// follows.
    RuntimeGone(ConnectionId, String),
}

/// Something to do. Messages to one peer must be written in the order of their effects.
pub enum Effect {
    /// Write a reply or a notification.
    Send {
        /// The peer.
        to: Address,
        /// What to write.
        message: Message,
    },
    /// Pass a message on, and its reply back to the other side of the same connection.
    Forward {
        /// The peer.
        to: Address,
        /// A request or a notification.
        message: Message,
    },
    /// Write a request under a fresh id. Complete it with exactly one [`Completion::Reply`], which
    /// is an error if the peer is gone.
    Request {
        /// The peer.
        to: Address,
        /// What to write.
        message: Message,
        /// Names the completion.
        ticket: Ticket,
    },
    /// Load the policy of the ticket's session. Complete it with [`Completion::ChainOpened`].
    OpenChain {
        /// The session's id.
        session_id: String,
        /// Where the session works, if that is known. It may be relative.
        folder: Option<PathBuf>,
        /// The connection that opens the session. `None` if only its history is read.
        opened_on: Option<ConnectionId>,
        /// Names the completion.
        ticket: Ticket,
    },
    /// Run the chain of the ticket's session. Complete it with [`Completion::ChainRan`].
    RunChain {
        /// The hook's input.
        input: Box<HookInput>,
        /// Why the input could not be read. The chain then only records its refusal.
        unreadable: Option<HookError>,
        /// How many applications have a callback in the chain.
        callbacks: usize,
        /// Names the completion.
        ticket: Ticket,
    },
    /// Give a waiting chain the callback's output.
    ResumeChain {
        /// The ticket of the [`Effect::RunChain`].
        run: Ticket,
        /// The output, `null` for none.
        output: Result<Value, HookError>,
    },
    /// Cut short the session's runs of the chain for `agentStop`. They still complete.
    CancelStopHooks(SessionKey),
    /// Drop a session's chain, with the state that its hooks keep and its claims.
    DropChain(SessionKey),
    /// Complete the ticket with [`Completion::Timer`] after this time.
    SetTimer(Ticket, Duration),
    /// Add to a session's metrics.
    Measure(SessionKey, Measurement),
    /// Tell file hooks that the relay applies the policy to the session or subagent with this id.
    Claim(SessionKey, String),
    /// Undo an [`Effect::Claim`].
    Unclaim(SessionKey, String),
    /// No session uses this connection any more, and every hook call on it has been answered.
    Release(ConnectionId),
    /// Write a warning to the diagnostics.
    Log(String),
}

/// How the work under a ticket has ended.
pub enum Completion {
    /// The reply to an [`Effect::Request`].
    Reply(Message),
    /// The session's settings, or why it cannot be opened.
    ChainOpened(Result<ChainSettings, String>),
    /// What came of an [`Effect::RunChain`].
    ChainRan(Box<HookOutcome>),
    /// The time of an [`Effect::SetTimer`] has passed.
    Timer,
    /// The session has seen every event that the runtime had emitted. Only the machine says this.
    CaughtUp,
}

/// One application together with its own connection to the runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConnectionId(pub u64);

/// One side of a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    /// The application.
    Application(ConnectionId),
    /// The runtime.
    Runtime(ConnectionId),
}

impl Address {
    /// The other side of the same connection.
    pub fn opposite(self) -> Self {
        match self {
            Self::Application(connection) => Self::Runtime(connection),
            Self::Runtime(connection) => Self::Application(connection),
        }
    }
}

/// A session from its opening to its close. A later resume of the same id gets a new key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SessionKey(pub(crate) u64);

/// Ties a completion to the effect that asked for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ticket {
    pub(crate) session: SessionKey,
    pub(crate) owner: Owner,
    pub(crate) number: u64,
    /// Where the request went, if the ticket is that of a request.
    pub(crate) to: Option<Address>,
}

impl Ticket {
    /// The session that waits for it.
    pub fn session(self) -> SessionKey {
        self.session
    }
}

/// The part of a session that gets a ticket's completion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Owner {
    Opening,
    Membership,
    Start,
    Prompts,
    HookCalls,
    Callbacks,
    Reads,
    Events,
}

/// What the machine needs to know of a session's policy.
#[derive(Clone, Default)]
pub struct ChainSettings {
    /// The absolute folder that chose the policy.
    pub folder: PathBuf,
    /// Masks prompts and events.
    pub redactor: Option<Arc<dyn Redact>>,
}

/// What no hook call shows of a session.
#[derive(Clone, Copy, Debug)]
pub enum Measurement {
    /// A model call has used these tokens.
    Tokens {
        /// Read by the model.
        input: Option<u64>,
        /// Written by the model.
        output: Option<u64>,
    },
    /// The relay has retried a model call.
    Retry,
}

/// What came of one run of the chain.
#[derive(Debug)]
pub struct HookOutcome {
    /// All hooks' replies combined, with the failure rules applied.
    pub reply: HookReply,
    /// The hooks that failed.
    pub failures: Vec<Failure>,
    /// What the policy has to tell the person, such as that part of it waits for trust.
    pub notice: Option<String>,
}
