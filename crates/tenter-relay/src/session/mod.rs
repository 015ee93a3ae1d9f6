//! One session, from the moment that its policy is known.
//!
//! Each part keeps its own state and waits for its own tickets. [`Session::handle`] gives an input
//! to the part that it concerns, and then lets every part do what has become possible.

mod approval;
mod callbacks;
mod clients;
mod departure;
mod errors;
mod hook_call;
mod hook_calls;
mod membership;
mod open_hooks;
mod prompt;
mod prompt_queue;
mod reads;
mod results;
mod sent_prompts;
mod shared;
mod start;
mod streams;

use serde_json::{Value, json};
use tenter_hooks::StartSource;
use tenter_wire::{Event, Message, text};

use self::callbacks::CLOSED;
pub(crate) use self::departure::LeaveCause;
pub(crate) use self::hook_call::HookCall;
use self::hook_calls::HookCalls;
use self::membership::Membership;
use self::prompt::Prompt;
use self::prompt_queue::PromptQueue;
use self::reads::Reads;
pub(crate) use self::sent_prompts::NOTICE_TAG;
use self::shared::{Phase, Shared};
use self::start::Start;
use crate::filter::StoredHistory;
use crate::interface::{ChainSettings, Completion, ConnectionId, Effect, Owner, Ticket};
use crate::outbox::Outbox;
use crate::request::{Request, RequestKind};

pub(crate) struct Session {
    shared: Shared,
    membership: Membership,
    start: Start,
    prompts: PromptQueue,
    hook_calls: HookCalls,
    reads: Reads,
}

pub(crate) enum SessionInput {
    Request(Request),
    /// An application has sent text with [`NOTICE_TAG`], which may end up in a prompt.
    NoticeTagSent,
    TurnTimedOut,
    HookCall(HookCall),
    Event(ConnectionId, Event),
    /// It describes a background task, with its command and its latest output.
    HostEvent(ConnectionId, Message),
    CallbackReached {
        run: Ticket,
        index: usize,
        input: Value,
    },
    Done(Ticket, Completion),
    Leave(ConnectionId, LeaveCause),
}

impl Session {
    /// Its first input must be the request that it was opened for, whose kind is `first`.
    pub(crate) fn new(
        id: String,
        first: RequestKind,
        settings: ChainSettings,
        history: StoredHistory,
        out: Outbox,
    ) -> Self {
        let source =
            if first == RequestKind::Create { StartSource::New } else { StartSource::Resume };
        Self {
            membership: Membership::default(),
            shared: Shared::new(id, settings, history, out),
            start: Start::new(source),
            prompts: PromptQueue::default(),
            hook_calls: HookCalls::default(),
            reads: Reads::default(),
        }
    }

    pub(crate) fn handle(&mut self, input: SessionInput, now: u64) -> Vec<Effect> {
        let shared = &mut self.shared;
        shared.out.now = now;
        match input {
            SessionInput::Request(request) => self.on_request(request),
            SessionInput::NoticeTagSent => shared.sent_prompts.notices_may_be_forged = true,
            SessionInput::TurnTimedOut => shared.turns.set_timed_out(true),
            SessionInput::HookCall(call) => self.on_hook_call(call),
            SessionInput::Event(connection, event) => {
                if let Some(event) = shared.streams.admit(connection, event) {
                    self.on_event(event);
                }
            }
            SessionInput::HostEvent(connection, mut message) => {
                message.edit("params", |params| {
                    shared.filter.filter_host_event(params) | shared.mask(params)
                });
                shared.out.send_to_application(connection, message);
            }
            SessionInput::CallbackReached { run, index, input } => {
                shared.callbacks.reached(&mut shared.out, run, index, input);
            }
            SessionInput::Done(ticket, completion) => self.complete(ticket, completion),
            SessionInput::Leave(connection, cause) => self.on_disconnect(connection, cause),
        }
        self.advance();
        while let Some((ticket, completion)) = self.shared.out.completed.pop_front() {
            self.complete(ticket, completion);
            self.advance();
        }
        std::mem::take(&mut self.shared.out.effects)
    }

    pub(crate) fn id(&self) -> &str {
        &self.shared.id
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.shared.phase == Phase::Closed
    }

    /// Whether a peer still waits for a reply that passes through this session.
    pub(crate) fn owes_replies(&self) -> bool {
        self.membership.owes_replies()
            || self.prompts.owes_replies()
            || !self.hook_calls.is_empty()
            || !self.reads.is_empty()
    }

    /// Whether closing this connection to the runtime now would lose a client, a hook call or a prompt.
    pub(crate) fn uses(&self, connection: ConnectionId) -> bool {
        self.shared.clients.get(connection).is_some()
            || self.hook_calls.has_call_on(connection)
            || self.prompts.has_request_on(connection)
    }

    /// Once the session is closed: the requests that waited for that, and concern a later session.
    pub(crate) fn take_waiting_requests(&mut self) -> Vec<Request> {
        self.membership.take_waiting()
    }

    fn on_request(&mut self, request: Request) {
        let (shared, connection) = (&mut self.shared, request.connection);
        match request.kind {
            RequestKind::Create | RequestKind::Resume => self.membership.join(request),
            RequestKind::Close => self.membership.close(request),
            RequestKind::Prompt => self.prompts.push_prompt(request, shared),
            RequestKind::Stop => self.prompts.push_stop(request, shared),
            RequestKind::History | RequestKind::Report => self.reads.pass_on(request, shared),
            RequestKind::EditPrompt | RequestKind::Question => {
                if let Some(mut prompt) = Prompt::read(request, shared) {
                    let masked = prompt.masked_request(shared);
                    shared.out.forward(connection, masked);
                }
            }
            // The text would join the turn unjudged. The runtime gives the same reply when it is too
            // late for that, and the text is then judged with its own turn.
            RequestKind::SteerFromQueue(outcome) => {
                shared.out.send_to_application(
                    connection,
                    request.message.reply(&json!({outcome: false})),
                );
            }
            // The event that reports the name must not wait for a prompt, which may never be run.
            RequestKind::SetName => {
                shared.filter.expect_name(text(&request.params()["name"]));
                shared.out.forward(connection, request.message);
            }
            RequestKind::Approval => {
                let params = request.params();
                let is_approved = text(&params["result"]["kind"]).starts_with("approve");
                if self.hook_calls.approve(text(&params["requestId"]), is_approved, shared) {
                    shared.out.send_to_application(
                        connection,
                        request.message.reply(&json!({"success": true})),
                    );
                } else {
                    shared.out.forward(connection, request.message);
                }
            }
        }
    }

    fn on_hook_call(&mut self, call: HookCall) {
        let shared = &mut self.shared;
        if call.hook() == "userPromptSubmitted" && call.agent().is_empty() {
            self.prompts.prompt_hook_called(text(&call.input()["prompt"]));
        }
        shared.clients.note_hook_call(call.connection);
        if call.hook() == "sessionEnd" {
            return self.membership.runtime_ends_session(call, shared);
        }
        let client = shared.clients.get(call.connection).filter(|_| shared.phase == Phase::Open);
        let Some(client) = client else { return self.hook_calls.refuse(call, CLOSED, shared) };
        let is_listening = client.wants_hooks && !client.is_leaving;
        // The first call has run the chain with every client's callback.
        let is_repeat = shared.clients.is_asked_after_another(call.connection);
        if call.hook() == "subagentStart" {
            shared.out.push(Effect::Claim(shared.out.key, call.agent().to_owned()));
        }
        match call.hook() {
            "sessionStart" if !is_repeat => self.start.asked(call, shared),
            hook if HookCalls::judges(hook) && !is_repeat => self.hook_calls.judge(call, shared),
            hook if hook != "sessionStart" && !HookCalls::judges(hook) && is_listening => {
                self.hook_calls.forward(call, shared);
            }
            _ => shared.out.push(call.answer(Value::Null)),
        }
    }

    fn on_event(&mut self, event: Event) {
        let is_abort = event.kind() == "abort" && event.is_root();
        self.shared.admit(event);
        if is_abort {
            self.hook_calls.turn_aborted(&mut self.shared);
        }
    }

    fn on_disconnect(&mut self, connection: ConnectionId, cause: LeaveCause) {
        if let LeaveCause::RuntimeGone(why) = &cause {
            self.shared.clients.mark_detaching(connection);
            self.shared.has_stopped_waiting = true;
            self.remove_stream(connection);
            // A runtime that sent a bad frame is still alive, and would take silence for consent.
            self.hook_calls.refuse_pending(Some(connection), why, &mut self.shared);
        }
        self.membership.disconnect(connection, cause, &mut self.shared);
    }

    fn complete(&mut self, ticket: Ticket, completion: Completion) {
        let shared = &mut self.shared;
        match &completion {
            Completion::Reply(reply) if ticket.owner == Owner::Events => {
                shared.logged(ticket, reply)
            }
            Completion::Reply(reply) => shared.callbacks.replied(&mut shared.out, ticket, reply),
            Completion::ChainRan(outcome) => {
                shared.callbacks.chain_ran(ticket);
                shared.report(outcome);
            }
            _ => {}
        }
        match ticket.owner {
            Owner::Start => self.start.complete(ticket, completion, shared),
            Owner::Prompts => self.prompts.complete(ticket, completion, shared),
            Owner::HookCalls => self.hook_calls.complete(ticket, completion, shared),
            Owner::Reads => self.reads.complete(ticket, completion, shared),
            Owner::Membership => {
                if let Some(refused) = self.membership.complete(ticket, completion, shared) {
                    self.remove_client(refused);
                }
            }
            Owner::Opening | Owner::Callbacks | Owner::Events => {}
        }
    }

    /// Lets each part do what has become possible.
    fn advance(&mut self) {
        loop {
            if self.shared.phase != Phase::Closed {
                self.membership.begin_changes(&mut self.shared);
                self.update_phase();
            }
            let shared = &mut self.shared;
            if !shared.clients.staying().any(|client| client.grants_permissions) {
                self.hook_calls.deny_approvals(shared);
            }
            if self.hook_calls.take_abort() {
                self.prompts.drop_prompts(shared);
            }
            if !self.membership.is_expiring() && self.prompts.abort_late_turn(shared) {
                self.membership.wait_for_abort();
            }
            self.start.advance(shared);
            self.prompts.advance(&mut self.start, shared);
            let is_quiet = self.prompts.is_drained() && self.hook_calls.is_empty();
            let Some(connection) = self.membership.advance(is_quiet, shared) else { return };
            self.remove_client(connection);
        }
    }

    fn remove_client(&mut self, connection: ConnectionId) {
        self.shared.clients.remove(connection);
        self.remove_stream(connection);
        self.shared.callbacks.cancel(&mut self.shared.out, connection);
        self.hook_calls.refuse_pending(Some(connection), CLOSED, &mut self.shared);
        self.update_phase();
    }

    fn remove_stream(&mut self, connection: ConnectionId) {
        self.shared.before_stream_removed(connection);
        for event in self.shared.streams.remove(connection) {
            self.on_event(event);
        }
        self.shared.stream_removed();
    }

    fn update_phase(&mut self) {
        let shared = &mut self.shared;
        if shared.phase == Phase::Open && shared.clients.staying().next().is_none() {
            shared.phase = Phase::Closing;
            self.hook_calls.refuse_pending(None, CLOSED, shared);
            self.prompts.close(!self.membership.is_expiring(), shared);
        }
        if shared.phase == Phase::Closing && shared.clients.iter().next().is_none() {
            shared.phase = Phase::Closed;
            shared.out.push(Effect::DropChain(shared.out.key));
        }
    }
}
