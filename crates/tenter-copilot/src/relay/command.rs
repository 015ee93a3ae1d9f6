//! What the tasks around the event loop send to it.

use serde_json::Value;
use tenter_hooks::HookError;
use tenter_relay::{Address, Completion, ConnectionId, Input, Ticket};
use tenter_wire::Message;
use tokio::sync::{mpsc, oneshot};

use crate::peer::{Peer, ReadPermit};

pub(super) enum Command {
    Input(Input, ReadPermit),
    /// The reply to a forwarded request. It takes this way so as not to overtake earlier messages.
    PassBack(Address, Message, ReadPermit),
    Connect(ConnectionId, Peers),
    /// The sender is dropped once all earlier commands have been carried out.
    Disconnect(ConnectionId, oneshot::Sender<()>),
    /// A chain has reached an application's callback, and waits for its output.
    CallbackReached {
        run: Ticket,
        index: usize,
        input: Value,
        output: CallbackOutput,
    },
}

pub(super) type CallbackOutput = oneshot::Sender<Result<Value, HookError>>;

/// The two sides of one connection.
pub(super) struct Peers {
    pub(super) application: Peer,
    pub(super) runtime: Peer,
    /// Dropped once no session uses the connection.
    pub(super) in_use: Option<oneshot::Sender<()>>,
}

/// The way to the event loop. Once that has ended, commands are dropped.
#[derive(Clone)]
pub(crate) struct Commands(mpsc::UnboundedSender<Command>);

impl Commands {
    pub(super) fn channel() -> (Self, mpsc::UnboundedReceiver<Command>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self(sender), receiver)
    }

    /// Says that a turn has outrun the client's deadline, which no message would tell.
    pub(crate) fn turn_timed_out(&self, session_id: &str) {
        self.input(Input::TurnTimedOut(session_id.to_owned()));
    }

    pub(super) fn send(&self, command: Command) {
        let _ = self.0.send(command);
    }

    pub(super) fn input(&self, input: Input) {
        self.send(Command::Input(input, ReadPermit::default()));
    }

    pub(super) fn complete(&self, ticket: Ticket, completion: Completion) {
        self.input(Input::Done(ticket, completion));
    }
}
