//! Collects one session's effects, and hands out its tickets and ids.

use std::collections::VecDeque;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use tenter_wire::{Message, code};

use crate::ids::uuid_from;
use crate::interface::{Address, Completion, ConnectionId, Effect, Owner, SessionKey, Ticket};

/// How long the relay waits for a peer that gives no sign, where waiting blocks other work.
/// Going on after it never lets a tool run unjudged or a text out unfiltered.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) struct Outbox {
    pub(crate) key: SessionKey,
    /// The time of the current input, in Unix milliseconds.
    pub(crate) now: u64,
    pub(crate) effects: Vec<Effect>,
    /// Completions that the session has produced itself, and handles before the next input.
    pub(crate) completed: VecDeque<(Ticket, Completion)>,
    seed: u128,
    last_number: u64,
}

impl Outbox {
    pub(crate) fn new(key: SessionKey, seed: u128, now: u64) -> Self {
        Self { key, now, effects: Vec::new(), completed: VecDeque::new(), seed, last_number: 0 }
    }

    pub(crate) fn ticket(&mut self, owner: Owner) -> Ticket {
        self.last_number += 1;
        Ticket { session: self.key, owner, number: self.last_number, to: None }
    }

    pub(crate) fn uuid(&mut self) -> String {
        self.last_number += 1;
        uuid_from(&format!("{} {} {}", self.seed, self.key.0, self.last_number))
    }

    /// The time of the current input, as an event states it.
    pub(crate) fn timestamp(&self) -> String {
        let now =
            i64::try_from(self.now).ok().and_then(|now| Timestamp::from_millisecond(now).ok());
        format!("{:.3}", now.unwrap_or_default())
    }

    pub(crate) fn push(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    pub(crate) fn send_to_application(&mut self, connection: ConnectionId, message: Message) {
        self.push(Effect::Send { to: Address::Application(connection), message });
    }

    pub(crate) fn send_to_runtime(&mut self, connection: ConnectionId, message: Message) {
        self.push(Effect::Send { to: Address::Runtime(connection), message });
    }

    /// Answers an application's request with an error.
    pub(crate) fn refuse(&mut self, connection: ConnectionId, request: &Message, why: &str) {
        self.send_to_application(connection, request.refuse(code::INTERNAL, why));
    }

    /// Passes an application's request on to the runtime, with no interest in its reply.
    pub(crate) fn forward(&mut self, connection: ConnectionId, message: Message) {
        self.push(Effect::Forward { to: Address::Runtime(connection), message });
    }

    pub(crate) fn request(&mut self, owner: Owner, to: Address, message: Message) -> Ticket {
        let ticket = Ticket { to: Some(to), ..self.ticket(owner) };
        self.push(Effect::Request { to, message, ticket });
        ticket
    }

    /// Makes a request of the relay's own to the runtime.
    pub(crate) fn call(
        &mut self,
        owner: Owner,
        connection: ConnectionId,
        method: &str,
        params: &Value,
    ) -> Ticket {
        self.request(owner, Address::Runtime(connection), Message::call(method, params))
    }

    pub(crate) fn timer(&mut self, owner: Owner, time: Duration) -> Ticket {
        let ticket = self.ticket(owner);
        self.push(Effect::SetTimer(ticket, time));
        ticket
    }
}
