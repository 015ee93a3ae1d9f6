//! The one task that owns the state machine, and carries out its effects.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use tenter_home::Claim;
use tenter_hooks::{AgentStopReply, Chain, HookKind, Hooks, Metrics};
use tenter_relay::{
    Address, ChainSettings, Completion, ConnectionId, Effect, HookInput, HookOutcome, HookReply,
    Input, Measurement, Relay, SessionKey, Ticket,
};
use tenter_wire::{Message, code};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use super::chain::{self, Run};
use super::command::{CallbackOutput, Command, Commands, Peers};
use super::model::ModelRequests;
use crate::peer::{Peer, ReadPermit};

pub(super) struct EventLoop {
    machine: Relay,
    hooks: Hooks,
    /// A session whose policy cannot be read is not opened. Otherwise its prompts are blocked.
    pub(super) requires_policy: bool,
    model_requests: Arc<ModelRequests>,
    commands: Commands,
    received: mpsc::UnboundedReceiver<Command>,
    connections: HashMap<ConnectionId, Peers>,
    opening: JoinSet<(Ticket, Opened)>,
    sessions: HashMap<SessionKey, Session>,
}

/// A session with the folder that chose its policy, or why it cannot be opened.
type Opened = Result<(Session, PathBuf), String>;

/// What a session has outside the machine.
struct Session {
    id: String,
    /// False if only its history is read.
    is_open: bool,
    chain: Arc<Chain>,
    claims: HashMap<String, Claim>,
    /// The runs of the chain that wait for an application.
    waiting_runs: HashMap<Ticket, CallbackOutput>,
    /// Sending on this, or dropping it, cancels the runs for `agentStop`.
    cancel_stop_hooks: watch::Sender<()>,
}

impl EventLoop {
    pub(super) fn new(hooks: Hooks, model_requests: Arc<ModelRequests>) -> Self {
        let (commands, received) = Commands::channel();
        Self {
            machine: Relay::new(uuid::Uuid::new_v4().as_u128()),
            hooks,
            requires_policy: false,
            model_requests,
            commands,
            received,
            connections: HashMap::new(),
            opening: JoinSet::new(),
            sessions: HashMap::new(),
        }
    }

    pub(super) fn commands(&self) -> Commands {
        self.commands.clone()
    }

    /// Runs until `work` is done. They share a task, so that a panic here also drops the runtime's
    /// process, which then runs no pending tool.
    pub(super) async fn run_during<T>(mut self, work: impl Future<Output = T>) -> T {
        let run = async {
            loop {
                tokio::select! {
                    Some(command) = self.received.recv() => self.on_command(command),
                    Some(opened) = self.opening.join_next() => {
                        let (ticket, opened) = opened.expect("opening a chain isolates its hooks");
                        self.on_chain_opened(ticket, opened);
                    }
                }
            }
        };
        tokio::select! {
            biased;
            result = work => result,
            never = run => never,
        }
    }

    fn on_command(&mut self, command: Command) {
        match command {
            Command::Input(input, permit) => self.handle(input, &permit),
            Command::PassBack(to, message, permit) => {
                self.carry_out(Effect::Send { to, message }, &permit)
            }
            Command::Connect(connection, peers) => drop(self.connections.insert(connection, peers)),
            Command::Disconnect(connection, _done) => drop(self.connections.remove(&connection)),
            Command::CallbackReached { run, index, input, output } => {
                if let Some(session) = self.sessions.get_mut(&run.session()) {
                    session.waiting_runs.insert(run, output);
                    self.handle(
                        Input::CallbackReached { run, index, input },
                        &ReadPermit::default(),
                    );
                }
            }
        }
    }

    fn handle(&mut self, input: Input, permit: &ReadPermit) {
        let now = jiff::Timestamp::now().as_millisecond().unsigned_abs();
        for effect in self.machine.handle(input, now) {
            self.carry_out(effect, permit);
        }
    }

    /// `permit` is that of the message which has caused the effect.
    fn carry_out(&mut self, effect: Effect, permit: &ReadPermit) {
        let commands = self.commands();
        match effect {
            Effect::Send { to, message } => self.write(to, permit, |peer| peer.send(message)),
            Effect::Forward { to, message } if !message.has_id() => {
                self.write(to, permit, |peer| peer.notify(message));
            }
            Effect::Forward { to, message } => {
                let request_id = message.id_only();
                self.request(to, message, permit, move |reply, permit| {
                    commands.send(Command::PassBack(
                        to.opposite(),
                        reply.addressed_to(&request_id),
                        permit,
                    ));
                });
            }
            Effect::Request { to, message, ticket } => {
                self.request(to, message, permit, move |reply, permit| {
                    commands.send(Command::Input(
                        Input::Done(ticket, Completion::Reply(reply)),
                        permit,
                    ));
                });
            }
            Effect::SetTimer(ticket, time) => {
                tokio::spawn(async move {
                    tokio::time::sleep(time).await;
                    commands.complete(ticket, Completion::Timer);
                });
            }
            Effect::OpenChain { session_id, folder, opened_on, ticket } => {
                self.open_chain(session_id, folder, opened_on, ticket);
            }
            Effect::RunChain { input, unreadable, callbacks, ticket } => {
                if let Some(session) = self.sessions.get(&ticket.session()) {
                    let chain = session.chain.clone();
                    session.start(Run { chain, ticket, unreadable, callbacks, commands }, *input);
                }
            }
            Effect::CancelStopHooks(key) => {
                if let Some(session) = self.sessions.get(&key) {
                    session.cancel_stop_hooks.send_replace(());
                }
            }
            Effect::ResumeChain { run, output } => {
                let session = self.sessions.get_mut(&run.session());
                if let Some(waiting) = session.and_then(|session| session.waiting_runs.remove(&run))
                {
                    let _ = waiting.send(output);
                }
            }
            Effect::DropChain(key) => self.drop_chain(key),
            Effect::Measure(key, measurement) => {
                if let Some(session) = self.sessions.get(&key) {
                    session.chain.measure(|metrics| add(metrics, measurement));
                }
            }
            Effect::Claim(key, id) => {
                self.sessions.get_mut(&key).into_iter().for_each(|session| session.claim(&id))
            }
            Effect::Unclaim(key, id) => {
                drop(self.sessions.get_mut(&key).map(|session| session.claims.remove(&id)))
            }
            Effect::Release(connection) => {
                drop(self.connections.get_mut(&connection).map(|peers| peers.in_use.take()))
            }
            Effect::Log(warning) => tracing::warn!("{warning}"),
        }
    }

    fn peer(&self, address: Address) -> Option<&Peer> {
        match address {
            Address::Application(id) => self.connections.get(&id).map(|peers| &peers.application),
            Address::Runtime(id) => self.connections.get(&id).map(|peers| &peers.runtime),
        }
    }

    fn write(&self, to: Address, permit: &ReadPermit, write: impl FnOnce(&Peer)) {
        if let Some(peer) = self.peer(to) {
            write(peer);
            peer.hold_until_written(permit);
        }
    }

    fn request(
        &self,
        to: Address,
        request: Message,
        permit: &ReadPermit,
        on_reply: impl FnOnce(Message, ReadPermit) + Send + 'static,
    ) {
        if self.peer(to).is_none() {
            return on_reply(
                Message::error(code::DISCONNECTED, "the connection was closed"),
                permit.clone(),
            );
        }
        self.write(to, permit, |peer| peer.request(request, on_reply));
    }

    fn open_chain(
        &mut self,
        id: String,
        folder: Option<PathBuf>,
        opened_on: Option<ConnectionId>,
        ticket: Ticket,
    ) {
        let (hooks, model_requests) = (self.hooks.clone(), self.model_requests.clone());
        let runtime =
            opened_on.and_then(|connection| self.peer(Address::Runtime(connection)).cloned());
        let requires_policy = self.requires_policy;
        let open = async move {
            let (chain, folder) = chain::open(&hooks, &id, folder).await;
            if let Some(runtime) = &runtime {
                if let Some(error) = chain.policy_error().filter(|_| requires_policy) {
                    return Err(format!("tenter cannot read its policy: {error}"));
                }
                model_requests
                    .open_session(&id, chain.policy().model_request_redactor(), runtime)
                    .await?;
            }
            let (claims, waiting_runs) = (HashMap::new(), HashMap::new());
            Ok((
                Session {
                    id,
                    is_open: runtime.is_some(),
                    chain: Arc::new(chain),
                    claims,
                    waiting_runs,
                    cancel_stop_hooks: watch::Sender::new(()),
                },
                folder,
            ))
        };
        self.opening.spawn(async move { (ticket, open.await) });
    }

    fn on_chain_opened(&mut self, ticket: Ticket, opened: Opened) {
        let settings = opened.map(|(session, folder)| {
            let redactor = session.chain.policy().redactor.clone();
            self.sessions.insert(ticket.session(), session);
            ChainSettings { folder, redactor }
        });
        self.handle(Input::Done(ticket, Completion::ChainOpened(settings)), &ReadPermit::default());
    }

    fn drop_chain(&mut self, key: SessionKey) {
        let Some(session) = self.sessions.remove(&key) else { return };
        // A hook that hangs may keep the chain itself.
        session.chain.drop_state();
        let is_reopened =
            || self.sessions.values().any(|other| other.is_open && other.id == session.id);
        if session.is_open && !is_reopened() {
            self.model_requests.close_session(&session.id);
        }
    }
}

impl Session {
    fn start(&self, run: Run, input: HookInput) {
        let (id, mut cancelled) = (self.id.clone(), self.cancel_stop_hooks.subscribe());
        let is_stop = input.kind() == HookKind::AgentStop;
        tokio::spawn(async move {
            let outcome = tokio::select! {
                outcome = run.outcome(input) => outcome,
                _ = cancelled.changed(), if is_stop => {
                    let reply = HookReply::AgentStop(AgentStopReply::new());
                    HookOutcome { reply, failures: Vec::new(), notice: None }
                }
            };
            outcome.failures.iter().for_each(|failure| tracing::warn!("session {id}: {failure}"));
            run.commands.complete(run.ticket, Completion::ChainRan(Box::new(outcome)));
        });
    }

    /// If this fails, file hooks apply the policy as well, which is safe.
    fn claim(&mut self, id: &str) {
        let policy = self.chain.policy();
        let does_the_same = self.chain.is_recorded() || policy.audit.disabled;
        if let Some(data) = &policy.shared_with_file_hooks
            && does_the_same
            && !self.claims.contains_key(id)
        {
            self.claims.extend(Claim::take(data, id).map(|claim| (id.to_owned(), claim)));
        }
    }
}

fn add(metrics: &mut Metrics, measurement: Measurement) {
    let add_tokens = |sum: &mut Option<u64>, reported: Option<u64>| {
        *sum = reported.map(|reported| sum.unwrap_or(0).saturating_add(reported)).or(*sum);
    };
    match measurement {
        Measurement::Tokens { input, output } => {
            add_tokens(&mut metrics.input_tokens, input);
            add_tokens(&mut metrics.output_tokens, output);
        }
        Measurement::Retry => metrics.retries += 1,
    }
}
