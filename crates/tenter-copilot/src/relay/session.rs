//! An open session: its chain, its clients, and the state machines that its events drive.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tenter_home::Claim;
use tenter_hooks::{Chain, Origin, Redact, StartSource};
use tokio::sync::{Notify, oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::connection::Connection;
use super::first_prompt::Start;
use super::steering::Steering;
use crate::SessionEvent;
use crate::screen::{Ledger, Passed, Screen};
use crate::turn::{Step, Turns};
use crate::wire::{Message, Peer};

/// How long a hook call waits for the events that the runtime sent alongside it.
const CATCH_UP: Duration = Duration::from_secs(2);

pub(super) struct Session {
    pub(super) id: String,
    pub(super) chain: Chain,
    pub(super) start: Start,
    pub(super) state: Mutex<State>,
    /// Cancelled once the session is being closed.
    pub(super) closing: CancellationToken,
    /// Cancelled once the last client has left, after which the runtime gets no more of the close.
    pub(super) closed: CancellationToken,
    advanced: Notify,
    /// Has a receiver for each note that the runtime has yet to store.
    unstored_notes: watch::Sender<()>,
}

#[derive(Default)]
pub(super) struct State {
    /// In the order in which they attached. The first leads: its hook calls run the chain.
    pub(super) clients: Vec<Client>,
    pub(super) turns: Turns,
    pub(super) screen: Screen,
    pub(super) cwd: PathBuf,
    /// Prompts as they were sent to the runtime, each with its text before masking.
    pub(super) unmasked_prompts: Vec<(String, String)>,
    pub(super) steering: Steering,
    /// An application has sent text that could pass for a notice of the runtime.
    pub(super) notices_are_in_doubt: bool,
    /// The title is a stand-in for a blocked prompt.
    pub(super) needs_title: bool,
    /// The HTTP status of each agent's latest failed model call.
    pub(super) statuses: HashMap<String, u16>,
    /// The permission requests that the relay itself has made, by request id.
    pub(super) approvals: HashMap<String, oneshot::Sender<bool>>,
    claims: HashMap<String, Claim>,
}

/// An application that has created or resumed the session.
#[derive(Clone)]
pub(super) struct Client {
    pub(super) application: Peer,
    pub(super) runtime: Peer,
    pub(super) wants_hooks: bool,
    pub(super) grants_permissions: bool,
    /// Its `sessionEnd` has been raised.
    pub(super) has_ended: bool,
}

impl Session {
    pub(super) fn new(
        id: String,
        chain: Chain,
        cwd: PathBuf,
        ledger: Ledger,
        source: StartSource,
    ) -> Self {
        let screen = Screen::new(chain.policy().redactor.clone(), ledger);
        let state = Mutex::new(State { screen, cwd, ..State::default() });
        Self {
            id,
            chain,
            start: Start::new(source),
            state,
            closing: CancellationToken::new(),
            closed: CancellationToken::new(),
            advanced: Notify::new(),
            unstored_notes: watch::Sender::new(()),
        }
    }

    pub(super) fn redactor(&self) -> Option<&Arc<dyn Redact>> {
        self.chain.policy().redactor.as_ref()
    }

    /// No tool runs after this, and no waiting prompt is sent.
    pub(super) fn begin_closing(&self) {
        self.closing.cancel();
        self.start.withdraw_prompts();
    }

    /// The origin of a hook call that the relay itself raises.
    pub(super) fn origin_now(&self) -> Origin {
        let mut origin = Origin::default();
        origin.session_id.clone_from(&self.id);
        origin.timestamp = jiff::Timestamp::now().as_millisecond().unsigned_abs();
        origin.cwd.clone_from(&self.state.lock().cwd);
        origin
    }

    /// Masks a JSON value, and says whether that changed it.
    pub(super) fn mask(&self, value: &mut Value) -> bool {
        self.redactor().is_some_and(|redactor| redactor.redact_json(value) > 0)
    }

    pub(super) fn client_on(&self, connection: &Connection) -> Option<Client> {
        self.state.lock().clients.iter().find(|client| client.is_on(connection)).cloned()
    }

    pub(super) fn is_led_by(&self, connection: &Connection) -> bool {
        self.state.lock().clients.first().is_some_and(|client| client.is_on(connection))
    }

    /// Makes the file hook stand down for the session or one of its subagents.
    ///
    /// If that fails, both apply the policy, which is safe.
    pub(super) fn claim(&self, id: &str) {
        let data = self.chain.policy().shared_with_file_hooks.as_ref();
        let does_the_same = self.chain.is_recorded() || self.chain.policy().audit.disabled;
        let mut state = self.state.lock();
        if let Some(data) = data.filter(|_| does_the_same && !state.claims.contains_key(id)) {
            state.claims.extend(Claim::take(data, id).map(|claim| (id.to_owned(), claim)));
        }
    }

    /// Takes the session's next event. `message` is the notification that brought it.
    pub(super) fn admit(self: &Arc<Self>, event: SessionEvent, message: Message) {
        let mut state = self.state.lock();
        self.observe(&mut state, &event);
        let arrival = (event.id().to_owned(), message);
        let steps = state.turns.admit(event);
        self.carry_out(&mut state, steps, Some(arrival));
    }

    /// Takes an event that comes after the close, when no hook will give a verdict any more.
    pub(super) fn admit_late(&self, event: SessionEvent, application: &Peer) {
        let (screen, mut passed) = (&mut self.state.lock().screen, Passed::default());
        screen.admit(event, &mut passed);
        screen.release_unjudged(&mut passed);
        passed.events.into_iter().for_each(|event| application.send(self.notification(event)));
    }

    /// Tells the turn's state machine something, and does what it says.
    pub(super) fn advance(self: &Arc<Self>, change: impl FnOnce(&mut Turns) -> Vec<Step>) {
        let mut state = self.state.lock();
        let steps = change(&mut state.turns);
        self.carry_out(&mut state, steps, None);
    }

    /// Waits until the events have made `is_done` true.
    pub(super) async fn until(&self, is_done: impl Fn(&State) -> bool) {
        loop {
            let next_change = self.advanced.notified();
            if is_done(&self.state.lock()) {
                return;
            }
            next_change.await;
        }
    }

    /// Waits briefly for events that should have been sent already.
    pub(super) async fn catch_up(&self, is_done: impl Fn(&State) -> bool) {
        let _ = tokio::time::timeout(CATCH_UP, self.until(is_done)).await;
    }

    /// Waits briefly until the history says all that is withheld. A close could overtake a note.
    pub(super) async fn store_notes(&self) {
        self.catch_up(|state| !state.screen.is_holding()).await;
        let _ = tokio::time::timeout(CATCH_UP, self.unstored_notes.closed()).await;
    }

    /// Shows the clients an event of the relay's own.
    pub(super) fn announce(&self, kind: &str, mut data: Value) {
        self.mask(&mut data);
        let message = self.notification(SessionEvent::transient(kind, data));
        self.state.lock().broadcast(message);
    }

    pub(super) fn warn(&self, kind: &str, message: &str) {
        self.announce("session.warning", json!({"warningType": kind, "message": message}));
    }

    /// Keeps the figures and facts that only events carry.
    fn observe(&self, state: &mut State, event: &SessionEvent) {
        let number = |name: &str| event.data()[name].as_u64();
        match event.kind() {
            "assistant.usage" => self.chain.measure(|metrics| {
                add_tokens(&mut metrics.input_tokens, number("inputTokens"));
                add_tokens(&mut metrics.output_tokens, number("outputTokens"));
            }),
            "model.call_failure" => {
                let status = number("statusCode").and_then(|status| status.try_into().ok());
                state.statuses.extend(status.map(|status| (event.agent().to_owned(), status)));
            }
            "subagent.completed" | "subagent.failed" => drop(state.claims.remove(event.agent())),
            "user.message" if event.is_root() => state.steering.arrived(event),
            "session.idle" if event.is_root() => state.approvals.clear(),
            _ => {}
        }
    }

    /// `arrival` lets the event that has just come go out with the bytes that it came with.
    fn carry_out(
        self: &Arc<Self>,
        state: &mut State,
        steps: Vec<Step>,
        mut arrival: Option<(String, Message)>,
    ) {
        let mut passed = Passed::default();
        for step in steps {
            match step {
                Step::Show(event) => state.screen.admit(event, &mut passed),
                Step::Discard(event) => state.screen.discard(&event, &mut passed),
                Step::Remind(text) => {
                    let reminder = json!({"sessionId": self.id, "message": text, "options": {"passive": true}});
                    state.tell_runtime("session.sendSystemNotification", &reminder);
                }
                Step::Pause { time, ticket } => {
                    drop(tokio::spawn(self.clone().retry(time, ticket)))
                }
            }
        }
        for note in passed.notes {
            let Some(leader) = state.clients.first() else { break };
            let request = Message::call("session.log", &note.log_params(&self.id));
            let until_stored = self.unstored_notes.subscribe();
            leader.runtime.request(request, |_| drop(until_stored));
        }
        for event in passed.events {
            let untouched = arrival.take_if(|(id, _)| id == event.id() && !event.is_edited());
            state.broadcast(
                untouched.map_or_else(|| self.notification(event), |(_, message)| message),
            );
        }
        self.advanced.notify_waiters();
    }

    fn notification(&self, event: SessionEvent) -> Message {
        Message::call("session.event", &json!({"sessionId": self.id, "event": event.into_json()}))
    }

    /// An empty list of messages runs a turn over the history as it is: no prompt and no tool is repeated.
    async fn retry(self: Arc<Self>, pause: Duration, ticket: u64) {
        if self.closing.run_until_cancelled(tokio::time::sleep(pause)).await.is_none() {
            return;
        }
        let restart = {
            let mut state = self.state.lock();
            if !state.turns.resume(ticket) {
                return;
            }
            let reminder = Vec::from_iter(state.turns.contexts.resend().map(Step::Remind));
            self.carry_out(&mut state, reminder, None);
            let Some(leader) = state.clients.first() else { return };
            leader
                .runtime
                .call("session.sendMessages", &json!({"sessionId": self.id, "messages": []}))
        };
        self.chain.measure(|metrics| metrics.retries += 1);
        if restart.await.is_err() {
            self.advance(Turns::retry_refused);
        }
    }
}

impl State {
    fn tell_runtime(&self, method: &str, params: &Value) {
        if let Some(leader) = self.clients.first() {
            leader.runtime.tell(method, params);
        }
    }

    fn broadcast(&self, message: Message) {
        let copies = std::iter::repeat_n(message, self.clients.len());
        self.clients.iter().zip(copies).for_each(|(client, copy)| client.application.send(copy));
    }

    /// Lets go of what the session holds, although a hook that hangs may keep the session itself.
    pub(super) fn release(&mut self) {
        self.claims.clear();
        self.approvals.clear();
        self.unmasked_prompts.clear();
    }
}

impl Client {
    pub(super) fn is_on(&self, connection: &Connection) -> bool {
        self.application.is(&connection.application)
    }
}

fn add_tokens(sum: &mut Option<u64>, reported: Option<u64>) {
    if let Some(reported) = reported {
        *sum = Some(sum.unwrap_or(0).saturating_add(reported));
    }
}
