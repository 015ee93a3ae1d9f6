//! Clients joining and leaving a session.
//!
//! A create or resume overlaps with no other change, so the relay and the runtime always agree on
//! who is attached, and in which order.

use std::collections::VecDeque;

use serde_json::Value;

use super::clients::Client;
use super::departure::{Departure, LeaveCause};
use super::hook_call::HookCall;
use super::shared::Shared;
use crate::interface::{Address, Completion, ConnectionId, Effect, Owner, Ticket};
use crate::outbox::PATIENCE;
use crate::request::{Request, RequestKind};

#[derive(Default)]
pub(super) struct Membership {
    waiting: VecDeque<Change>,
    /// The create or resume that the runtime has yet to answer, or such a close from a connection
    /// that is no client. Its resume must not overtake that.
    unanswered: Option<(Ticket, Request)>,
    /// The connection of that request, and the cause, if it has gone since.
    lost: Option<(ConnectionId, String)>,
    departures: Vec<Departure>,
    /// The clients that the runtime has yet to tell of an expiry. A resume waits for that, or it
    /// would be taken for a part of the session that is ending.
    untold_of_expiry: Vec<ConnectionId>,
    /// Ends that wait.
    expiry_timer: Option<Ticket>,
}

enum Change {
    Join(Request),
    Leave(ConnectionId, LeaveCause),
}

impl Membership {
    pub(super) fn join(&mut self, request: Request) {
        self.waiting.push_back(Change::Join(request));
    }

    pub(super) fn close(&mut self, request: Request) {
        self.waiting
            .push_back(Change::Leave(request.connection, LeaveCause::Request(request.message)));
    }

    /// A peer has gone or is about to, so the connection's waiting requests are refused.
    pub(super) fn disconnect(
        &mut self,
        connection: ConnectionId,
        cause: LeaveCause,
        shared: &mut Shared,
    ) {
        for change in std::mem::take(&mut self.waiting) {
            match change {
                Change::Join(Request { connection: from, message, .. })
                | Change::Leave(from, LeaveCause::Request(message))
                    if from == connection =>
                {
                    shared.out.refuse(connection, &message, &cause.to_string());
                }
                change => self.waiting.push_back(change),
            }
        }
        if self.unanswered.as_ref().is_some_and(|(_, request)| request.connection == connection) {
            self.lost = Some((connection, cause.to_string()));
        }
        match self.departures.iter_mut().find(|departure| departure.connection == connection) {
            Some(departure) => departure.limit_wait(shared),
            None => self.waiting.push_front(Change::Leave(connection, cause)),
        }
    }

    /// The runtime has called `sessionEnd`. This does not wait its turn, since the runtime may be
    /// serving one of the changes before it.
    pub(super) fn runtime_ends_session(&mut self, call: HookCall, shared: &mut Shared) {
        let connection = call.connection;
        if shared
            .clients
            .staying()
            .any(|client| client.connection == connection && client.opens > 0)
        {
            self.departures.push(Departure::begin(
                connection,
                LeaveCause::Expired(Box::new(call)),
                shared,
            ));
            let others = shared.clients.staying().filter(|client| client.opens > 0);
            self.untold_of_expiry = others.map(|client| client.connection).collect();
        } else if let Some(departure) =
            self.departures.iter_mut().find(|departure| departure.connection == connection)
        {
            departure.answer_when_stored(call, shared);
        } else {
            shared.out.push(call.answer(Value::Null));
        }
    }

    /// Whether the runtime is closing the session by itself.
    pub(super) fn is_expiring(&self) -> bool {
        self.departures.iter().any(Departure::is_expiry)
    }

    pub(super) fn wait_for_abort(&mut self) {
        self.departures.iter_mut().for_each(Departure::wait_for_abort);
    }

    pub(super) fn owes_replies(&self) -> bool {
        self.unanswered.is_some()
    }

    /// Takes the requests that were waiting when the session closed.
    pub(super) fn take_waiting(&mut self) -> Vec<Request> {
        let request = |change| match change {
            Change::Join(request) => Some(request),
            Change::Leave(connection, LeaveCause::Request(message)) => {
                Some(Request { connection, kind: RequestKind::Close, message })
            }
            Change::Leave(..) => None,
        };
        self.waiting.drain(..).filter_map(request).collect()
    }

    /// Returns the connection of a client that the runtime has refused.
    pub(super) fn complete(
        &mut self,
        done: Ticket,
        completion: Completion,
        shared: &mut Shared,
    ) -> Option<ConnectionId> {
        if let Some(departure) = self.departures.iter_mut().find(|departure| departure.awaits(done))
        {
            departure.complete(done, completion, shared);
            return None;
        }
        if self.expiry_timer.take_if(|timer| *timer == done).is_some() {
            self.untold_of_expiry.clear();
        }
        let Completion::Reply(reply) = completion else { return None };
        let (_, request) = self.unanswered.take_if(|(ticket, _)| *ticket == done)?;
        let (connection, is_accepted) = (request.connection, !reply.is_error());
        let is_staying = shared.clients.staying().any(|client| client.connection == connection);
        // The session has expired meanwhile, and the relay's side of it must be opened again too.
        if is_accepted && !is_staying && request.kind != RequestKind::Close {
            match self.lost.take_if(|(lost, _)| *lost == connection) {
                Some((_, why)) => shared.out.refuse(connection, &request.message, &why),
                None => self.waiting.push_front(Change::Join(request)),
            }
            return None;
        }
        shared.out.send_to_application(connection, reply.addressed_to(&request.message));
        let client = shared.clients.get_mut(connection)?;
        if client.opens == 0 {
            client.attached_at = shared.out.timestamp();
        }
        client.opens += usize::from(is_accepted);
        (client.opens == 0).then_some(connection)
    }

    /// Begins the changes that need not wait any longer.
    pub(super) fn begin_changes(&mut self, shared: &mut Shared) {
        self.untold_of_expiry.retain(|connection| shared.clients.get(*connection).is_some());
        while self.unanswered.is_none()
            && let Some(change) = self.waiting.pop_front()
        {
            // The runtime tells no other client of such a close, so they leave before it.
            if let Change::Leave(asker, LeaveCause::Request(request)) = &change
                && !matches!(request.method(), Some("session.destroy" | "session.detach"))
                && shared.clients.iter().any(|client| client.connection != *asker)
            {
                let others = shared.clients.staying().map(|client| client.connection);
                for other in Vec::from_iter(others.filter(|other| other != asker)) {
                    self.departures.push(Departure::begin(
                        other,
                        LeaveCause::ClosedByAnother,
                        shared,
                    ));
                }
                self.departures.iter_mut().for_each(|departure| departure.limit_wait(shared));
                return self.waiting.push_front(change);
            }
            let is_leaving =
                |connection| shared.clients.get(connection).map(|client| client.is_leaving);
            match change {
                Change::Join(_)
                    if self.departures.is_empty() && !self.untold_of_expiry.is_empty() =>
                {
                    self.expiry_timer
                        .get_or_insert_with(|| shared.out.timer(Owner::Membership, PATIENCE));
                    return self.waiting.push_front(change);
                }
                Change::Join(request) if self.departures.is_empty() => {
                    self.begin_join(request, shared)
                }
                Change::Leave(connection, cause) if is_leaving(connection) == Some(false) => {
                    self.departures.push(Departure::begin(connection, cause, shared));
                }
                Change::Leave(connection, LeaveCause::Request(message))
                    if is_leaving(connection).is_none() && self.departures.is_empty() =>
                {
                    let mut request = Request { connection, kind: RequestKind::Close, message };
                    let to = Address::Runtime(connection);
                    let ticket = shared.out.request(Owner::Membership, to, request.take_message());
                    self.unanswered = Some((ticket, request));
                }
                Change::Join(_) | Change::Leave(_, LeaveCause::Request(_)) => {
                    self.departures.iter_mut().for_each(|departure| departure.limit_wait(shared));
                    return self.waiting.push_front(change);
                }
                Change::Leave(..) => {}
            }
        }
    }

    /// Advances the departures, and returns the connection of a client that has left.
    pub(super) fn advance(&mut self, is_quiet: bool, shared: &mut Shared) -> Option<ConnectionId> {
        self.departures.iter_mut().for_each(|departure| departure.advance(is_quiet, shared));
        let done = self.departures.extract_if(.., |departure| departure.is_done()).next();
        done.map(|departure| departure.connection)
    }

    /// The client is added at once, since events and hook calls may come before the reply.
    fn begin_join(&mut self, request: Request, shared: &mut Shared) {
        let (connection, mut params) = (request.connection, request.params());
        if shared.clients.get(connection).is_none() {
            shared.clients.add(Client::new(connection));
            shared.streams.add(connection, shared.out.timestamp());
            shared.out.push(Effect::Claim(shared.out.key, shared.id.clone()));
        }
        if let Some(client) = shared.clients.get_mut(connection) {
            client.follows_another = false;
            client.wants_hooks = params["hooks"] == true;
            client.grants_permissions = params["requestPermission"] == true;
        }
        params["hooks"] = true.into();
        let mut message = request.message.clone();
        message.set("params", &params);
        let ticket = shared.out.request(Owner::Membership, Address::Runtime(connection), message);
        self.unanswered = Some((ticket, request));
    }
}
