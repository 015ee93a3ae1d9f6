//! Connects the relay to its peers, and picks at random which of them moves next.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tenter_relay::{
    Address, ChainSettings, Completion, ConnectionId, Effect, HookInput, HookOutcome, Input, Relay,
    SessionKey, Ticket,
};
use tenter_wire::{Message, code};

use crate::application::Application;
use crate::chain::{Masker, Run};
use crate::checks::{Checks, Coverage};
use crate::random::Random;
use crate::runtime::Runtime;
use crate::shell::{Asker, PendingRequests};

/// The pause before a retry is shorter. A timer that ends the wait for a silent peer is longer.
const LONG: Duration = Duration::from_secs(9);
const MAX_MOVES: usize = 100_000;

pub(crate) struct World {
    seed: u64,
    prints: bool,
    random: Random,
    /// How likely each kind of move is. A low weight is a slow peer, or a slow connection.
    weights: [usize; Move::KINDS],
    applications_hang: bool,
    relay: Relay,
    inputs: VecDeque<Input>,
    requests: PendingRequests,
    applications: Vec<Application>,
    runtime: Runtime,
    gone: HashSet<Address>,
    released: HashSet<usize>,
    /// The `user.message` events that each application must get before its close is answered.
    due_events: Vec<Vec<String>>,
    loading: Vec<Ticket>,
    chains: HashSet<SessionKey>,
    runs: Vec<Run>,
    timers: Vec<(Ticket, Duration)>,
    /// When the relay last sent an abort of its own.
    aborted_at: u64,
    is_closed_for_all: bool,
    checks: Checks,
}

#[derive(Clone, Copy, Debug)]
enum Move {
    ApplicationActs(usize),
    ApplicationAnswers(usize),
    RelayReadsApplication(usize),
    RelayReadsRuntime(usize),
    RuntimeReads(usize),
    RuntimeWritesEvent(usize),
    RuntimeServes,
    RuntimeWorks,
    PolicyLoads(usize),
    ChainGoesOn(usize),
    TimerFires(usize),
}

impl Move {
    const KINDS: usize = 11;

    fn kind(self) -> usize {
        match self {
            Self::ApplicationActs(_) => 0,
            Self::TimerFires(_) => 1,
            Self::ApplicationAnswers(_) => 2,
            Self::RelayReadsApplication(_) => 3,
            Self::RelayReadsRuntime(_) => 4,
            Self::RuntimeReads(_) => 5,
            Self::RuntimeWritesEvent(_) => 6,
            Self::RuntimeServes => 7,
            Self::RuntimeWorks => 8,
            Self::PolicyLoads(_) => 9,
            Self::ChainGoesOn(_) => 10,
        }
    }
}

impl World {
    pub(crate) fn new(seed: u64, prints: bool) -> Self {
        let mut random = Random(seed);
        let mut weights = [(); Move::KINDS].map(|()| [10, 100, 100, 400][random.below(4)]);
        weights[..2].iter_mut().for_each(|weight| *weight = 1 + *weight / 40);
        let (count, applications_hang) = (1 + random.below(3), random.one_in(5));
        Self {
            seed,
            prints,
            weights,
            applications_hang,
            relay: Relay::new(seed.into()),
            inputs: VecDeque::new(),
            requests: PendingRequests::default(),
            applications: (0..count)
                .map(|_| Application::new(&mut random, applications_hang))
                .collect(),
            runtime: Runtime::new(seed, count),
            gone: HashSet::new(),
            released: HashSet::new(),
            due_events: vec![Vec::new(); count],
            loading: Vec::new(),
            chains: HashSet::new(),
            runs: Vec::new(),
            timers: Vec::new(),
            aborted_at: 0,
            is_closed_for_all: false,
            checks: Checks { has_early_timers: random.one_in(5), ..Checks::default() },
            random,
        }
    }

    pub(crate) fn run(mut self) -> Coverage {
        let dies_at = self.random.one_in(10).then(|| self.random.below(300));
        let expires_from = self.random.one_in(10).then(|| self.random.below(300));
        let mut has_expired = false;
        for count in 0..MAX_MOVES {
            if dies_at == Some(count) {
                self.kill_runtime();
            } else if !has_expired
                && expires_from.is_some_and(|from| count >= from)
                && self.runtime.can_expire()
            {
                self.checks.reach("expired session");
                has_expired = true;
                self.due_events.iter_mut().for_each(Vec::clear);
                self.runtime.shut_down();
            } else if let Some(next) = self.pick_move() {
                self.make(next, has_expired);
            } else if !self.end_a_hang() {
                self.assert_all_is_over();
                return self.checks.coverage;
            }
            while let Some(input) = self.inputs.pop_front() {
                self.runtime.now += 1;
                for effect in self.relay.handle(input, self.runtime.now) {
                    self.carry_out(effect);
                }
            }
        }
        panic!("the run does not end");
    }

    fn pick_move(&mut self) -> Option<Move> {
        let mut moves = Vec::new();
        let mut offer = |is_possible: bool, next| moves.extend(is_possible.then_some(next));
        for (at, application) in self.applications.iter().enumerate() {
            let connection = &self.runtime.connections[at];
            let is_read = !self.gone.contains(&Address::Application(id(at)));
            offer(is_read && application.can_act(), Move::ApplicationActs(at));
            offer(
                is_read && !application.has_hung_up && !application.unanswered.is_empty(),
                Move::ApplicationAnswers(at),
            );
            offer(
                is_read && (application.has_hung_up || !application.output.is_empty()),
                Move::RelayReadsApplication(at),
            );
            offer(!connection.output.is_empty(), Move::RelayReadsRuntime(at));
            offer(!connection.input.is_empty(), Move::RuntimeReads(at));
            offer(!connection.events.is_empty(), Move::RuntimeWritesEvent(at));
        }
        offer(!self.runtime.unserved.is_empty(), Move::RuntimeServes);
        offer(self.runtime.can_work(), Move::RuntimeWorks);
        (0..self.loading.len()).for_each(|at| offer(true, Move::PolicyLoads(at)));
        for (at, run) in self.runs.iter().enumerate() {
            offer(!run.is_waiting, Move::ChainGoesOn(at));
        }
        for (at, (_, time)) in self.timers.iter().enumerate() {
            offer(*time < LONG || self.checks.has_early_timers, Move::TimerFires(at));
        }
        let total = moves.iter().map(|next| self.weights[next.kind()]).sum();
        let mut left = (total > 0).then(|| self.random.below(total))?;
        moves.into_iter().find(|next| match left.checked_sub(self.weights[next.kind()]) {
            Some(rest) => {
                left = rest;
                false
            }
            None => true,
        })
    }

    fn make(&mut self, next: Move, has_expired: bool) {
        let (random, checks) = (&mut self.random, &mut self.checks);
        match next {
            Move::ApplicationActs(at) => {
                self.runtime.now += 1;
                self.applications[at].act(
                    self.runtime.now,
                    !self.runtime.history.is_empty(),
                    random,
                );
            }
            Move::ApplicationAnswers(at) => self.applications[at].answer(random),
            Move::RelayReadsApplication(at) => match self.applications[at].output.pop_front() {
                Some(mut message) => {
                    self.is_closed_for_all |= message.method() == Some("sessions.close");
                    if matches!(message.method(), Some("session.send" | "session.abort")) {
                        let mut params = message.pruned("params");
                        params["position"] = self.runtime.now.into();
                        message.set("params", &params);
                    }
                    self.receive(Address::Application(id(at)), message);
                }
                None => {
                    self.lose(Address::Application(id(at)));
                    self.inputs.push_back(Input::ApplicationGone(id(at)));
                }
            },
            Move::RelayReadsRuntime(at) => {
                let message =
                    self.runtime.connections[at].output.pop_front().expect("it was offered");
                self.receive(Address::Runtime(id(at)), message);
            }
            Move::RuntimeReads(at) => self.runtime.read(at),
            Move::RuntimeWritesEvent(at) => {
                let connection = &mut self.runtime.connections[at];
                connection.output.extend(connection.events.pop_front());
            }
            Move::RuntimeServes => self.runtime.serve(random, checks),
            Move::RuntimeWorks => {
                self.runtime.work(random, checks);
                let events = std::mem::take(&mut self.runtime.new_messages);
                for (application, due) in self.applications.iter().zip(&mut self.due_events) {
                    if application.is_attached
                        && !application.has_hung_up
                        && !has_expired
                        && !self.is_closed_for_all
                        && !checks.has_early_timers
                    {
                        due.extend(events.iter().cloned());
                    }
                }
            }
            Move::PolicyLoads(at) => {
                let ticket = self.loading.swap_remove(at);
                self.chains.insert(ticket.session());
                let settings =
                    ChainSettings { redactor: Some(Arc::new(Masker)), ..ChainSettings::default() };
                self.inputs.push_back(Input::Done(ticket, Completion::ChainOpened(Ok(settings))));
            }
            Move::ChainGoesOn(at) => self.advance_run(at),
            Move::TimerFires(at) => {
                self.inputs.push_back(Input::Done(self.timers.remove(at).0, Completion::Timer));
            }
        }
    }

    fn advance_run(&mut self, at: usize) {
        let run = &mut self.runs[at];
        if let Some(index) = run.callbacks.next() {
            run.is_waiting = true;
            return self.inputs.push_back(Input::CallbackReached {
                run: run.ticket,
                index,
                input: json!({}),
            });
        }
        let run = self.runs.swap_remove(at);
        let outcome = HookOutcome {
            reply: run.reply(self.seed, &mut self.checks),
            failures: Vec::new(),
            notice: None,
        };
        self.inputs.push_back(Input::Done(run.ticket, Completion::ChainRan(Box::new(outcome))));
    }

    /// Where an application never answers, a timer may be needed, or else an application gives up.
    /// Without such an application, nothing may wait for a long timer.
    fn end_a_hang(&mut self) -> bool {
        if !self.applications_hang {
            return false;
        }
        if !self.timers.is_empty() {
            self.make(Move::TimerFires(0), false);
            return true;
        }
        let waiting = self.applications.iter_mut().find(|application| !application.has_hung_up);
        waiting.map(|application| application.has_hung_up = true).is_some()
    }

    fn kill_runtime(&mut self) {
        self.checks.reach("runtime died");
        self.runtime.die();
        self.due_events.iter_mut().for_each(Vec::clear);
        for at in (0..self.applications.len())
            .filter(|at| !self.released.contains(at))
            .collect::<Vec<_>>()
        {
            self.inputs.push_back(Input::RuntimeGone(id(at), "it died".to_owned()));
            self.lose(Address::Runtime(id(at)));
        }
    }

    fn receive(&mut self, from: Address, message: Message) {
        self.print("from", from, &message);
        if message.method().is_some() {
            self.inputs.push_back(Input::Message { from, message });
        } else if let Some(asker) = self.requests.take(&message) {
            self.pass_reply(from, asker, message);
        }
    }

    fn pass_reply(&mut self, from: Address, asker: Asker, reply: Message) {
        match asker {
            Asker::Machine(ticket) => {
                self.inputs.push_back(Input::Done(ticket, Completion::Reply(reply)))
            }
            Asker::Peer(request) => self.send(from.opposite(), reply.addressed_to(&request)),
        }
    }

    fn lose(&mut self, peer: Address) {
        self.gone.insert(peer);
        for asker in self.requests.take_all(peer) {
            self.pass_reply(peer, asker, Message::error(code::DISCONNECTED, "it has gone"));
        }
    }

    fn carry_out(&mut self, effect: Effect) {
        match effect {
            Effect::Send { to, message } => self.send(to, message),
            Effect::Forward { to, message } => {
                self.request(to, Asker::Peer(message.id_only()), message)
            }
            Effect::Request { to, message, ticket } => {
                self.request(to, Asker::Machine(ticket), message)
            }
            Effect::OpenChain { ticket, .. } => self.loading.push(ticket),
            Effect::RunChain { input, unreadable, callbacks, ticket } => {
                assert!(self.chains.contains(&ticket.session()), "a dropped chain runs");
                self.checks.session_ends += usize::from(matches!(*input, HookInput::SessionEnd(_)));
                let has_failed = unreadable.is_some();
                self.runs.push(Run {
                    ticket,
                    input: *input,
                    callbacks: 0..callbacks,
                    is_waiting: false,
                    has_failed,
                });
            }
            Effect::ResumeChain { run, output } => {
                let run =
                    self.runs.iter_mut().find(|known| known.ticket == run && known.is_waiting);
                let run = run.expect("only a waiting chain is resumed");
                run.is_waiting = false;
                run.has_failed |= output.is_err();
            }
            Effect::DropChain(session) => assert!(self.chains.remove(&session)),
            Effect::SetTimer(ticket, time) => self.timers.push((ticket, time)),
            Effect::Release(connection) => {
                self.released.insert(index(connection));
                self.runtime.disconnect(index(connection));
                self.applications[index(connection)].has_hung_up = true;
                self.lose(Address::Application(connection));
                self.lose(Address::Runtime(connection));
            }
            Effect::CancelStopHooks(_)
            | Effect::Measure(..)
            | Effect::Claim(..)
            | Effect::Unclaim(..)
            | Effect::Log(_) => {}
        }
    }

    fn request(&mut self, to: Address, asker: Asker, mut request: Message) {
        if self.gone.contains(&to) {
            return self.pass_reply(to, asker, Message::error(code::DISCONNECTED, "it has gone"));
        }
        self.requests.add(to, &mut request, asker);
        self.send(to, request);
    }

    fn send(&mut self, to: Address, message: Message) {
        self.print("to", to, &message);
        let position = || message.pruned("params")["position"].as_u64();
        match message.method() {
            Some("session.abort") if position().is_none() => self.aborted_at = self.runtime.now,
            Some("session.send") => {
                assert!(position() >= Some(self.aborted_at), "a prompt starts after an abort")
            }
            _ => {}
        }
        match to {
            Address::Runtime(_) if self.gone.contains(&to) => {}
            Address::Runtime(connection) => {
                self.runtime.connections[index(connection)].input.push_back(message)
            }
            Address::Application(connection) => {
                self.applications[index(connection)].receive(message, &mut self.checks);
            }
        }
    }

    fn assert_all_is_over(&self) {
        for (at, application) in self.applications.iter().enumerate() {
            assert!(
                self.released.contains(&at),
                "connection {at} waits for {:?}",
                application.requests
            );
            for event in &self.due_events[at] {
                assert!(
                    application.seen_events.contains(event),
                    "connection {at} has lost {event}"
                );
            }
        }
        assert!(self.runs.is_empty(), "a chain waits for ever");
        assert!(self.relay.is_empty() && self.chains.is_empty(), "state is left");
        self.checks.assert_at_end();
    }

    fn print(&self, direction: &str, peer: Address, message: &Message) {
        if self.prints {
            println!(
                "{direction} {peer:?}: {}",
                serde_json::to_string(message).expect("it is JSON")
            );
        }
    }
}

fn id(index: usize) -> ConnectionId {
    ConnectionId(index as u64)
}

fn index(id: ConnectionId) -> usize {
    id.0 as usize
}
