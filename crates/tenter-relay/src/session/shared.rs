//! What all parts of a session use: its clients, its events, and its way out.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};
use tenter_hooks::{HookError, HookKind, Origin, Redact};
use tenter_wire::{Event, Message, code};

use super::callbacks::{CLOSED, Callbacks};
use super::clients::{Client, Clients};
use super::open_hooks::OpenHooks;
use super::sent_prompts::SentPrompts;
use super::streams::EventStreams;
use crate::filter::{EventFilter, Filtered, PRIVATE_NOTE, StoredHistory, blank_event};
use crate::interface::{
    Address, ChainSettings, Completion, ConnectionId, Effect, HookInput, HookOutcome, Measurement,
    Owner, Ticket,
};
use crate::outbox::Outbox;
use crate::turn::{Step, Turns};

/// The phases of a session that follow [`Opening`](crate::opening::Opening).
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// A client stays. [`Turns`] knows whether the agent is idle, in a turn or retrying.
    Open,
    /// The last client is leaving. No prompt is sent, and no tool runs.
    Closing,
    /// It has no client.
    Closed,
}

pub(super) struct Shared {
    pub(super) id: String,
    pub(super) phase: Phase,
    pub(super) out: Outbox,
    pub(super) cwd: PathBuf,
    pub(super) redactor: Option<Arc<dyn Redact>>,
    pub(super) clients: Clients,
    pub(super) streams: EventStreams,
    pub(super) callbacks: Callbacks,
    pub(super) sent_prompts: SentPrompts,
    pub(super) turns: Turns,
    pub(super) filter: EventFilter,
    /// The HTTP status of each agent's latest failed model call.
    pub(super) statuses: HashMap<String, u16>,
    /// The timer of the pause before a retry.
    pub(super) pause: Option<Ticket>,
    /// A wait for the runtime has timed out or its connection is lost, so events may go unseen.
    pub(super) has_stopped_waiting: bool,
    /// The source of events has changed, and neither may have delivered some of them.
    may_skip_events: bool,
    open_hooks: OpenHooks,
    /// The lines that the runtime has been asked to log, and has not confirmed.
    unlogged: Vec<(Ticket, Value)>,
    /// Who waits for the event of each marker, by its text.
    markers: Vec<(String, Ticket)>,
}

impl Shared {
    pub(super) fn new(
        id: String,
        settings: ChainSettings,
        history: StoredHistory,
        out: Outbox,
    ) -> Self {
        let filter = EventFilter::new(settings.redactor.clone(), history, &out.timestamp());
        Self {
            id,
            phase: Phase::Open,
            out,
            cwd: settings.folder,
            filter,
            redactor: settings.redactor,
            clients: Clients::default(),
            streams: EventStreams::default(),
            callbacks: Callbacks::default(),
            sent_prompts: SentPrompts::default(),
            turns: Turns::default(),
            statuses: HashMap::new(),
            pause: None,
            open_hooks: OpenHooks::default(),
            may_skip_events: false,
            has_stopped_waiting: false,
            markers: Vec::new(),
            unlogged: Vec::new(),
        }
    }

    /// Masks a JSON value, and says whether that changed it.
    pub(super) fn mask(&self, value: &mut Value) -> bool {
        self.redactor.as_ref().is_some_and(|redactor| redactor.redact_json(value) > 0)
    }

    /// Calls a method of this session on the runtime. `params` is an object.
    pub(super) fn call(&mut self, owner: Owner, method: &str, mut params: Value) -> Ticket {
        params["sessionId"] = self.id.as_str().into();
        if let Some(connection) = self.connection() {
            return self.out.call(owner, connection, method, &params);
        }
        let ticket = self.out.ticket(owner);
        let failure = Message::error(code::DISCONNECTED, CLOSED);
        self.out.completed.push_back((ticket, Completion::Reply(failure)));
        ticket
    }

    /// The origin of a hook call that the relay itself raises.
    pub(super) fn origin(&self) -> Origin {
        let mut origin = Origin::default();
        origin.session_id.clone_from(&self.id);
        origin.timestamp = self.out.now;
        origin.cwd.clone_from(&self.cwd);
        origin
    }

    /// Runs the chain on a hook call of the runtime, whose parameters are `params`.
    pub(super) fn run_chain(
        &mut self,
        owner: Owner,
        input: (HookInput, Option<HookError>),
        params: &Value,
    ) -> Ticket {
        let applications = self.clients.with_callbacks();
        self.callbacks.run_chain(&mut self.out, owner, input, applications, params)
    }

    /// Runs the chain on a hook call of the relay's own.
    pub(super) fn raise(&mut self, owner: Owner, input: HookInput) -> Ticket {
        self.run_chain(owner, (input, None), &json!({"sessionId": self.id}))
    }

    /// Warns the clients of what a run of the chain has brought up.
    pub(super) fn report(&mut self, outcome: &HookOutcome) {
        if let Some(notice) = &outcome.notice {
            self.warn("policy_notice", notice);
        }
        for failure in &outcome.failures {
            let (kind, hook) = (failure.kind, &failure.hook);
            match kind {
                // The one warning of a blocked prompt says it already.
                HookKind::UserPromptSubmitted if failure.is_enforced => {}
                _ if failure.is_enforced && kind.withholds_input_on_failure() => {
                    self.warn("hook_failed", &format!("the {kind} hook ({hook}) failed"));
                }
                _ => self.warn("hook_failed", &failure.to_string()),
            }
        }
    }

    /// The notification of an event of the relay's own.
    pub(super) fn own_event(&mut self, kind: &str, mut data: Value) -> Message {
        self.mask(&mut data);
        Event::transient(kind, data, &self.out.uuid(), &self.out.timestamp())
            .into_notification(&self.id)
    }

    /// Shows the clients an event of the relay's own.
    pub(super) fn announce(&mut self, kind: &str, data: Value) {
        let notification = self.own_event(kind, data);
        self.broadcast(notification);
    }

    pub(super) fn warn(&mut self, kind: &str, message: &str) {
        self.announce("session.warning", json!({"warningType": kind, "message": message}));
    }

    /// Returns a ticket that completes once every event emitted so far has been seen.
    ///
    /// Hook calls and replies can overtake events. So the relay logs a transient line, and waits for
    /// its event, which overtakes none.
    pub(super) fn catch_up(&mut self, owner: Owner) -> Ticket {
        let (waiter, text) = (self.out.ticket(owner), self.out.uuid());
        self.log_marker(&text);
        self.markers.push((text, waiter));
        waiter
    }

    /// Takes the reply to a marker or a note.
    pub(super) fn logged(&mut self, done: Ticket, reply: &Message) {
        let Some((_, line)) = self.unlogged.extract_if(.., |(ticket, _)| *ticket == done).next()
        else {
            return;
        };
        let has_other_connection =
            self.connection().is_some_and(|other| done.to != Some(Address::Runtime(other)));
        match reply.result() {
            Ok(result) if result["eventId"].is_string() => {}
            Err(error) if error.code == code::DISCONNECTED && has_other_connection => {
                self.log(line)
            }
            _ => self.release_markers(|text| line["message"] == text),
        }
    }

    /// Whether every hook is still judged once this client has detached. `has_caught_up` says that
    /// the events up to the last create or resume have been seen.
    pub(super) fn can_do_without(&self, connection: ConnectionId, has_caught_up: bool) -> bool {
        let (mut earlier, mut later) = self.clients.around(connection);
        let is_in_every_hook = |client: &Client| {
            client.is_asked()
                && (has_caught_up || self.filter.has_reached(&client.attached_at))
                && !self.open_hooks.any_began_by(&client.attached_at)
        };
        // The runtime ends the session with its last client.
        self.clients.iter().count() <= 1
            || !self.clients.get(connection).is_some_and(Client::is_asked)
            || earlier.any(Client::is_asked)
            || later.any(is_in_every_hook)
    }

    pub(super) fn has_unstored_notes(&self) -> bool {
        !self.unlogged.is_empty()
    }

    /// Takes the session's next event.
    pub(super) fn admit(&mut self, event: Event) {
        if self.filter.is_from_before_opening(&event) {
            let events = Vec::from_iter(blank_event(event));
            return self.publish(Filtered { events, notes: Vec::new() });
        }
        if std::mem::take(&mut self.may_skip_events) {
            self.skip_to(&event);
        }
        self.open_hooks.follow(&event);
        self.observe(&event);
        let steps = self.turns.admit(event);
        self.carry_out(steps);
    }

    /// Finds out whether events may be lost with this connection's stream.
    pub(super) fn before_stream_removed(&mut self, connection: ConnectionId) {
        let attached_later = |client: &Client| {
            client.connection != connection
                && (client.opens == 0 || !self.filter.has_reached(&client.attached_at))
        };
        self.may_skip_events |= self.streams.source() == Some(connection)
            && (self.has_stopped_waiting || self.clients.iter().any(attached_later));
    }

    /// With the last stream of events gone, no marker will come.
    pub(super) fn stream_removed(&mut self) {
        if self.streams.source().is_none() {
            self.release_markers(|_| true);
        }
    }

    /// The runtime forgets a tool hook's context if the next model call fails. Only the root agent
    /// goes on after that.
    pub(super) fn keep_tool_context(&mut self, agent: &str, context: Option<&str>) {
        if let Some(context) = context.filter(|_| agent.is_empty()) {
            self.turns.contexts.add_for_tool(context.to_owned());
        }
    }

    /// Does what [`Turns`] has decided.
    pub(super) fn carry_out(&mut self, steps: Vec<Step>) {
        let mut filtered = Filtered::default();
        for step in steps {
            match step {
                Step::Show(event) => self.filter.admit(event, &mut filtered),
                Step::Discard(event) => self.filter.discard(&event, &mut filtered),
                Step::Pause(time) => self.pause = Some(self.out.timer(Owner::Prompts, time)),
            }
        }
        self.publish(filtered);
    }

    /// Sends the events that still wait for a verdict, without their text.
    pub(super) fn release_unjudged(&mut self) {
        let mut filtered = Filtered::default();
        self.filter.release_unjudged(&mut filtered);
        self.publish(filtered);
    }

    /// Notes in the history all that the session's last events leave to be withheld.
    pub(super) fn note_last_events(&mut self) {
        self.release_unjudged();
        if self.has_stopped_waiting {
            self.note_unseen(None);
        }
    }

    /// Gives up on the events before `next`: whatever waited for one of them would wait for ever.
    fn skip_to(&mut self, next: &Event) {
        self.release_unjudged();
        self.note_unseen(Some(next));
        self.open_hooks.clear();
        for text in Vec::from_iter(self.markers.iter().map(|(text, _)| text.clone())) {
            self.log_marker(&text);
        }
    }

    fn log_marker(&mut self, text: &str) {
        self.log(json!({"type": PRIVATE_NOTE, "message": text, "ephemeral": true}));
    }

    fn note_unseen(&mut self, next: Option<&Event>) {
        let note = self.filter.note_unseen(next, &self.out.timestamp());
        self.log(note.log_params());
    }

    fn publish(&mut self, filtered: Filtered) {
        for note in filtered.notes {
            self.log(note.log_params());
        }
        for event in filtered.events {
            self.broadcast(event.into_notification(&self.id));
        }
    }

    fn broadcast(&mut self, message: Message) {
        let copies = std::iter::repeat_n(message, self.clients.iter().count());
        for (client, copy) in self.clients.iter().zip(copies) {
            self.out.send_to_application(client.connection, copy);
        }
    }

    /// The connection for the relay's own requests: if possible, one that stays.
    fn connection(&self) -> Option<ConnectionId> {
        let staying = self.clients.staying().find(|client| client.opens > 0 && client.is_asked());
        staying.map(|client| client.connection).or(self.streams.source())
    }

    fn log(&mut self, line: Value) {
        let ticket = self.call(Owner::Events, "session.log", line.clone());
        self.unlogged.push((ticket, line));
    }

    fn release_markers(&mut self, is_due: impl Fn(&str) -> bool) {
        let due = self.markers.extract_if(.., |(text, _)| is_due(text));
        self.out.completed.extend(due.map(|(_, waiter)| (waiter, Completion::CaughtUp)));
    }

    /// Keeps the figures and facts that only events carry.
    fn observe(&mut self, event: &Event) {
        let number = |name: &str| event.data()[name].as_u64();
        match event.kind() {
            "assistant.usage" => {
                let (input, output) = (number("inputTokens"), number("outputTokens"));
                self.out.push(Effect::Measure(self.out.key, Measurement::Tokens { input, output }));
            }
            "model.call_failure" => {
                let status = number("statusCode").and_then(|status| status.try_into().ok());
                self.statuses.extend(status.map(|status| (event.agent().to_owned(), status)));
            }
            "subagent.completed" | "subagent.failed" => {
                self.out.push(Effect::Unclaim(self.out.key, event.agent().to_owned()));
            }
            "user.message" if event.is_root() && self.sent_prompts.joins_suppressed(event) => {
                self.filter.answers.hide("");
            }
            "session.info" => self.release_markers(|text| text == event.field("message")),
            _ => {}
        }
    }
}
