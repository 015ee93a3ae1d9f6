//! Hands each input to the session that it concerns.

use std::collections::{BTreeMap, HashMap};

use tenter_hooks::HookError;
use tenter_wire::{Event, Message, code, text};

use crate::closing::Closing;
use crate::filter::{blank_event, blank_host_event};
use crate::ids::uuid_from;
use crate::interface::{
    Address, Completion, ConnectionId, Effect, Input, Owner, SessionKey, Ticket,
};
use crate::opening::{Opening, check_options};
use crate::outbox::Outbox;
use crate::request::{Request, RequestKind};
use crate::session::{HookCall, LeaveCause, NOTICE_TAG, Session, SessionInput};

/// The state of all sessions on one runtime.
pub struct Relay {
    seed: u128,
    last_number: u64,
    now: u64,
    effects: Vec<Effect>,
    opening: BTreeMap<SessionKey, Opening>,
    closing: BTreeMap<SessionKey, Closing>,
    /// A closed session stays here until the runtime has answered the requests that it passed on.
    sessions: BTreeMap<SessionKey, Session>,
    /// The sessions that are opening, open or closing.
    keys: HashMap<String, SessionKey>,
    /// The effects that wait until no session uses their connection.
    when_unused: Vec<(ConnectionId, Effect)>,
}

impl Relay {
    /// A relay with no sessions. The ids that it makes up follow from `seed`, so make that random.
    pub fn new(seed: u128) -> Self {
        Self {
            seed,
            last_number: 0,
            now: 0,
            effects: Vec::new(),
            opening: BTreeMap::new(),
            closing: BTreeMap::new(),
            sessions: BTreeMap::new(),
            keys: HashMap::new(),
            when_unused: Vec::new(),
        }
    }

    /// Takes the next input, which came at `now` in Unix milliseconds.
    pub fn handle(&mut self, input: Input, now: u64) -> Vec<Effect> {
        self.now = now;
        match input {
            Input::Message { from: Address::Application(connection), message } => {
                self.on_application_message(connection, message);
            }
            Input::Message { from: Address::Runtime(connection), message } => {
                self.on_runtime_message(connection, message);
            }
            Input::Done(ticket, completion) => self.complete(ticket, completion),
            Input::CallbackReached { run, index, input } => {
                if self.sessions.contains_key(&run.session) {
                    self.deliver(run.session, SessionInput::CallbackReached { run, index, input });
                } else {
                    let output = Err(HookError::new("the session was closed"));
                    self.effects.push(Effect::ResumeChain { run, output });
                }
            }
            Input::TurnTimedOut(id) => {
                if let Some(key) = self.open_session(&id) {
                    self.deliver(key, SessionInput::TurnTimedOut);
                }
            }
            Input::ApplicationGone(connection) => {
                self.leave_all(connection, || LeaveCause::ApplicationGone);
                self.when_unused.push((connection, Effect::Release(connection)));
            }
            Input::RuntimeGone(connection, why) => {
                self.leave_all(connection, || LeaveCause::RuntimeGone(why.clone()));
                self.when_unused.push((connection, Effect::Release(connection)));
            }
        }
        let is_unused = |(connection, _): &mut (ConnectionId, Effect)| {
            !self.sessions.values().any(|session| session.uses(*connection))
                && !self.closing.values().any(|closing| closing.request.connection == *connection)
        };
        self.effects.extend(self.when_unused.extract_if(.., is_unused).map(|(_, effect)| effect));
        std::mem::take(&mut self.effects)
    }

    /// Whether it keeps nothing about any session or connection.
    pub fn is_empty(&self) -> bool {
        self.opening.is_empty()
            && self.closing.is_empty()
            && self.sessions.is_empty()
            && self.keys.is_empty()
            && self.when_unused.is_empty()
    }

    fn on_application_message(&mut self, connection: ConnectionId, message: Message) {
        if message.raw("params").get().contains(NOTICE_TAG)
            && let Some(key) = message.session_id().and_then(|id| self.open_session(&id))
        {
            self.deliver(key, SessionInput::NoticeTagSent);
        }
        let method = message.method().unwrap_or_default();
        if let Some(kind) = RequestKind::of(method) {
            return self.route(Request { connection, kind, message });
        }
        let shuts_down = method == "runtime.shutdown";
        let forward = Effect::Forward { to: Address::Runtime(connection), message };
        if shuts_down {
            self.leave_all(connection, || LeaveCause::RuntimeShutdown);
            self.when_unused.push((connection, forward));
        } else {
            self.effects.push(forward);
        }
    }

    fn route(&mut self, mut request: Request) {
        let id = match request.kind {
            RequestKind::Create | RequestKind::Resume => {
                let new_id = (request.kind == RequestKind::Create).then(|| self.uuid());
                match check_options(&mut request.message, new_id) {
                    Ok(id) => id,
                    Err(why) => return self.refuse(&request, &why),
                }
            }
            _ => request.message.session_id().unwrap_or_default(),
        };
        match self.keys.get(&id).copied() {
            Some(key) => match (self.opening.get_mut(&key), self.closing.get_mut(&key)) {
                (Some(Opening { waiting, .. }), _) | (_, Some(Closing { waiting, .. })) => {
                    waiting.push(request)
                }
                (None, None) => self.deliver(key, SessionInput::Request(request)),
            },
            None => self.route_to_unknown_session(id, request),
        }
    }

    fn route_to_unknown_session(&mut self, id: String, mut request: Request) {
        use RequestKind::*;
        match request.kind {
            Create | Resume | History => {
                self.last_number += 1;
                let key = SessionKey(self.last_number);
                if request.kind != History {
                    self.keys.insert(id.clone(), key);
                }
                let mut opening = Opening::new(id, request, Outbox::new(key, self.seed, self.now));
                self.effects.append(&mut opening.out.effects);
                self.opening.insert(key, opening);
            }
            // Such a session would have no hooks. The first words are the runtime's own.
            Prompt | EditPrompt | Question | SteerFromQueue(_) => {
                let advice = "open it with session.create or session.resume";
                self.refuse(&request, &format!("Session not found: {id} ({advice})"));
            }
            Close | Stop => {
                self.last_number += 1;
                let key = SessionKey(self.last_number);
                let mut out = Outbox::new(key, self.seed, self.now);
                let to = Address::Runtime(request.connection);
                out.request(Owner::Membership, to, request.take_message());
                self.effects.append(&mut out.effects);
                self.keys.insert(id.clone(), key);
                self.closing.insert(key, Closing { id, request, waiting: Vec::new() });
            }
            SetName | Approval | Report => {
                let to = Address::Runtime(request.connection);
                self.effects.push(Effect::Forward { to, message: request.message });
            }
        }
    }

    fn on_runtime_message(&mut self, connection: ConnectionId, mut message: Message) {
        let to = Address::Application(connection);
        match message.method() {
            Some("session.event") => {
                let (id, event) = Event::from_notification(message);
                match self.open_session(&id) {
                    Some(key) => self.deliver(key, SessionInput::Event(connection, event)),
                    None => {
                        self.effects.extend(blank_event(event).map(|event| Effect::Send {
                            to,
                            message: event.into_notification(&id),
                        }))
                    }
                }
            }
            Some("hooks.invoke") => {
                let call = HookCall::new(connection, message);
                match self.open_session(call.session_id()) {
                    Some(key) => self.deliver(key, SessionInput::HookCall(call)),
                    None => self.effects.push(call.refusal("the session is not open")),
                }
            }
            Some("host.event") => {
                let params = message.pruned("params");
                let id = text(&params["scope"]["sessionId"]);
                if let Some(key) = self.open_session(id) {
                    return self.deliver(key, SessionInput::HostEvent(connection, message));
                }
                if !id.is_empty() {
                    message.edit("params", blank_host_event);
                }
                self.effects.push(Effect::Send { to, message });
            }
            _ => self.effects.push(Effect::Forward { to, message }),
        }
    }

    fn complete(&mut self, ticket: Ticket, completion: Completion) {
        let key = ticket.session;
        if let Some(Closing { id, request, waiting }) = self.closing.remove(&key) {
            if let Completion::Reply(reply) = completion {
                let to = Address::Application(request.connection);
                self.effects
                    .push(Effect::Send { to, message: reply.addressed_to(&request.message) });
            }
            self.forget_id(&id, key);
            return waiting.into_iter().for_each(|request| self.route(request));
        }
        let Some(opening) = self.opening.get_mut(&key) else {
            // The application went while its session was opening.
            if matches!(completion, Completion::ChainOpened(_)) {
                return self.effects.push(Effect::DropChain(key));
            }
            return self.deliver(key, SessionInput::Done(ticket, completion));
        };
        opening.out.now = self.now;
        let outcome = opening.complete(completion);
        self.effects.append(&mut opening.out.effects);
        let Some(outcome) = outcome else { return };
        let Some(Opening { id, out, first, waiting, history }) = self.opening.remove(&key) else {
            return;
        };
        match outcome {
            Ok(settings) => {
                self.sessions.insert(key, Session::new(id, first.kind, settings, history, out));
                self.deliver(key, SessionInput::Request(first));
            }
            Err(why) => {
                self.forget_id(&id, key);
                self.refuse(&first, &why);
            }
        }
        waiting.into_iter().for_each(|request| self.route(request));
    }

    /// Takes a connection's client off each session, and drops its requests that have not begun.
    fn leave_all(&mut self, connection: ConnectionId, cause: impl Fn() -> LeaveCause) {
        let mut dropped = Vec::new();
        let opening = self.opening.values_mut().map(|opening| &mut opening.waiting);
        for waiting in opening.chain(self.closing.values_mut().map(|closing| &mut closing.waiting))
        {
            dropped.extend(waiting.extract_if(.., |request| request.connection == connection));
        }
        let abandoned: Vec<_> = self
            .opening
            .extract_if(.., |_, opening| opening.first.connection == connection)
            .collect();
        let mut others = Vec::new();
        for (key, mut opening) in abandoned {
            self.forget_id(&opening.id, key);
            dropped.push(opening.first);
            others.append(&mut opening.waiting);
        }
        dropped.iter().for_each(|request| self.refuse(request, &cause().to_string()));
        for key in Vec::from_iter(self.sessions.keys().copied()) {
            self.deliver(key, SessionInput::Leave(connection, cause()));
        }
        others.into_iter().for_each(|request| self.route(request));
    }

    fn deliver(&mut self, key: SessionKey, input: SessionInput) {
        let Some(session) = self.sessions.get_mut(&key) else { return };
        self.effects.append(&mut session.handle(input, self.now));
        if !session.is_closed() {
            return;
        }
        let (id, waiting) = (session.id().to_owned(), session.take_waiting_requests());
        if !session.owes_replies() {
            self.sessions.remove(&key);
        }
        self.forget_id(&id, key);
        waiting.into_iter().for_each(|request| self.route(request));
    }

    fn open_session(&self, id: &str) -> Option<SessionKey> {
        self.keys.get(id).copied().filter(|key| self.sessions.contains_key(key))
    }

    /// The id may already belong to a later session.
    fn forget_id(&mut self, id: &str, key: SessionKey) {
        if self.keys.get(id) == Some(&key) {
            self.keys.remove(id);
        }
    }

    fn refuse(&mut self, request: &Request, why: &str) {
        let message = request.message.refuse(code::INTERNAL, why);
        self.effects.push(Effect::Send { to: Address::Application(request.connection), message });
    }

    fn uuid(&mut self) -> String {
        self.last_number += 1;
        uuid_from(&format!("{} {}", self.seed, self.last_number))
    }
}
