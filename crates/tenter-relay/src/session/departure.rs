//! How one client leaves a session. Every way takes the same steps.
//!
//! The relay raises `sessionEnd` itself, before the runtime hears of the close: the runtime would
//! not raise it for every way, and could no longer record a summary.

use std::fmt;

use serde_json::{Value, json};
use tenter_hooks::{EndReason, SessionEnd, SessionEndReply};
use tenter_wire::Message;

use super::callbacks::CLOSED;
use super::hook_call::HookCall;
use super::shared::{Phase, Shared};
use crate::filter::PRIVATE_NOTE;
use crate::interface::{Address, Completion, ConnectionId, HookInput, HookReply, Owner, Ticket};
use crate::outbox::PATIENCE;

const SUMMARY: &str = "tenter_session_summary";

pub(crate) enum LeaveCause {
    /// The application closes or deletes the session with this request.
    Request(Message),
    /// The runtime closes the session by itself, as after its idle timeout, and makes this call.
    Expired(Box<HookCall>),
    /// The application has told the runtime to exit.
    RuntimeShutdown,
    /// Another connection closes or deletes the session for everyone.
    ClosedByAnother,
    ApplicationGone,
    RuntimeGone(String),
}

pub(super) struct Departure {
    pub(super) connection: ConnectionId,
    cause: LeaveCause,
    step: Step,
    /// Ends the wait for a peer that gives no sign.
    timer: Option<Ticket>,
    /// The timer has fired after `sessionEnd`.
    is_late: bool,
    /// The runtime's `sessionEnd` call, if it has begun to close the session meanwhile.
    held_end: Option<Box<HookCall>>,
}

enum Step {
    /// `sessionEnd` is running, or its summary is being stored. A summary is kept to be shown if that fails.
    Ending(Vec<(Ticket, Option<String>)>),
    /// The last client waits until the turn has been aborted and its hook calls are answered.
    Stopping,
    /// What the hooks withheld must be noted in the history while that is open.
    CatchingUp {
        ticket: Ticket,
        is_last: bool,
    },
    StoringNotes,
    /// The last client has stopped waiting for events, and notes that. The runtime answers a note as
    /// soon as it would the close, so this wait has no limit.
    NotingUnseen,
    /// The runtime has been told.
    Detaching(Ticket),
    Done,
}

impl Departure {
    /// Raises the client's `sessionEnd`, once for each time that it has opened the session.
    pub(super) fn begin(connection: ConnectionId, cause: LeaveCause, shared: &mut Shared) -> Self {
        let mut ending = shared.turns.ending();
        if let LeaveCause::RuntimeGone(why) = &cause {
            (ending.reason, ending.error) = (EndReason::Error, Some(why.clone()));
            // The error comes first for applications that wait for it or for idleness.
            let error = json!({"errorType": "runtime", "message": why});
            for (kind, data) in [("session.error", error), ("session.idle", json!({}))] {
                let event = shared.own_event(kind, data);
                shared.out.send_to_application(connection, event);
            }
        }
        let mut end = SessionEnd::default();
        end.origin = shared.origin();
        (end.reason, end.final_message, end.error) =
            (ending.reason, ending.final_message, ending.error);

        shared.clients.mark_leaving(connection);
        shared.callbacks.cancel(&mut shared.out, connection);
        let client = shared.clients.get(connection);
        let (opens, wants_hooks) =
            client.map_or((0, false), |client| (client.opens, client.wants_hooks));
        let params = json!({"sessionId": shared.id});
        let raise = |end| {
            let (input, asked) =
                (HookInput::SessionEnd(end), Vec::from_iter(wants_hooks.then_some(connection)));
            (
                shared.callbacks.run_chain(
                    &mut shared.out,
                    Owner::Membership,
                    (input, None),
                    asked,
                    &params,
                ),
                None,
            )
        };
        let step = Step::Ending(std::iter::repeat_n(end, opens).map(raise).collect());
        let mut departure =
            Self { connection, cause, step, timer: None, is_late: false, held_end: None };
        if matches!(departure.cause, LeaveCause::ApplicationGone | LeaveCause::RuntimeGone(_)) {
            departure.limit_wait(shared);
        }
        departure
    }

    pub(super) fn is_done(&self) -> bool {
        matches!(self.step, Step::Done)
    }

    /// Whether the runtime is closing the session, and waits for the end of this departure.
    pub(super) fn is_expiry(&self) -> bool {
        matches!(self.cause, LeaveCause::Expired(_))
    }

    /// Answers the runtime's `sessionEnd` call once the notes are stored: it takes none after that.
    pub(super) fn answer_when_stored(&mut self, call: HookCall, shared: &mut Shared) {
        if matches!(self.step, Step::Detaching(_) | Step::Done) || self.held_end.is_some() {
            shared.out.push(call.answer(Value::Null));
        } else {
            self.held_end = Some(Box::new(call));
        }
    }

    /// A `sessionEnd` callback has no deadline, until something else waits for it.
    pub(super) fn limit_wait(&mut self, shared: &mut Shared) {
        self.timer.get_or_insert_with(|| shared.out.timer(Owner::Membership, PATIENCE));
    }

    /// Another turn is being aborted, so there are more events to catch up with after that.
    pub(super) fn wait_for_abort(&mut self) {
        if matches!(self.step, Step::CatchingUp { .. } | Step::StoringNotes) {
            self.step = Step::Stopping;
        }
    }

    pub(super) fn awaits(&self, done: Ticket) -> bool {
        self.timer == Some(done)
            || match &self.step {
                Step::Ending(pending) => pending.iter().any(|(ticket, _)| *ticket == done),
                Step::CatchingUp { ticket, .. } | Step::Detaching(ticket) => *ticket == done,
                Step::Stopping | Step::StoringNotes | Step::NotingUnseen | Step::Done => false,
            }
    }

    pub(super) fn complete(&mut self, done: Ticket, completion: Completion, shared: &mut Shared) {
        match (&mut self.step, completion) {
            (Step::Ending(_), Completion::Timer) => {
                self.timer = None;
                // Without its callback the chain goes on to the log, which is worth another wait.
                if shared.callbacks.cancel(&mut shared.out, self.connection) {
                    self.limit_wait(shared);
                } else {
                    self.step = Step::Ending(Vec::new());
                }
            }
            (Step::Detaching(_), Completion::Timer) => {}
            (_, Completion::Timer) => (self.is_late, shared.has_stopped_waiting) = (true, true),
            (Step::Ending(pending), completion) => {
                let unstored = pending.extract_if(.., |(ticket, _)| *ticket == done).next();
                match (completion, unstored) {
                    (Completion::ChainRan(outcome), _) => {
                        if let HookReply::SessionEnd(reply) = outcome.reply {
                            pending.extend(store_summary(&reply, shared));
                        }
                    }
                    (Completion::Reply(reply), Some((_, Some(summary)))) if reply.is_error() => {
                        shared.announce(
                            "session.info",
                            json!({"infoType": SUMMARY, "message": summary}),
                        );
                    }
                    _ => {}
                }
            }
            (Step::CatchingUp { is_last, .. }, _) => {
                if *is_last {
                    shared.note_last_events();
                }
                self.step = Step::StoringNotes;
            }
            (Step::Detaching(_), Completion::Reply(reply)) => {
                self.finish(shared);
                if let LeaveCause::Request(request) = &self.cause {
                    shared.out.send_to_application(self.connection, reply.addressed_to(request));
                }
            }
            _ => {}
        }
    }

    /// `is_quiet` says that the session has no prompt, abort or hook call under way.
    pub(super) fn advance(&mut self, is_quiet: bool, shared: &mut Shared) {
        if matches!(&self.step, Step::Ending(pending) if pending.is_empty()) {
            (self.step, self.timer) = (Step::Stopping, None);
            self.limit_wait(shared);
        }
        let is_last = shared.phase != Phase::Open;
        if matches!(self.step, Step::Stopping) && (is_quiet || !is_last) {
            self.step = Step::CatchingUp { ticket: shared.catch_up(Owner::Membership), is_last };
        }
        let is_waiting =
            matches!(self.step, Step::Stopping | Step::CatchingUp { .. } | Step::StoringNotes);
        if is_waiting && self.is_late && is_last {
            shared.note_last_events();
            self.step = Step::NotingUnseen;
        }
        let is_due = match self.step {
            Step::CatchingUp { .. } | Step::StoringNotes if self.is_late => true,
            Step::StoringNotes | Step::NotingUnseen => !shared.has_unstored_notes(),
            _ => false,
        };
        let has_caught_up = matches!(self.step, Step::StoringNotes);
        if is_due
            && (!self.tells_runtime() || shared.can_do_without(self.connection, has_caught_up))
        {
            self.detach(shared);
        }
    }

    fn tells_runtime(&self) -> bool {
        use LeaveCause::{ApplicationGone, ClosedByAnother, Request};
        matches!(self.cause, Request(_) | ClosedByAnother | ApplicationGone)
    }

    fn detach(&mut self, shared: &mut Shared) {
        shared.clients.mark_detaching(self.connection);
        if let Some(call) = self.held_end.take() {
            shared.out.push(call.answer(Value::Null));
        }
        let request = match &self.cause {
            LeaveCause::Request(request) => request.clone(),
            LeaveCause::ClosedByAnother | LeaveCause::ApplicationGone => {
                Message::call("session.detach", &json!({"sessionId": shared.id}))
            }
            LeaveCause::Expired(call) => {
                shared.out.push(call.answer(Value::Null));
                return self.finish(shared);
            }
            LeaveCause::RuntimeShutdown | LeaveCause::RuntimeGone(_) => return self.finish(shared),
        };
        let ticket =
            shared.out.request(Owner::Membership, Address::Runtime(self.connection), request);
        self.step = Step::Detaching(ticket);
    }

    fn finish(&mut self, shared: &mut Shared) {
        if shared.clients.iter().count() == 1 {
            shared.release_unjudged();
        }
        self.step = Step::Done;
    }
}

impl fmt::Display for LeaveCause {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Request(_) | Self::Expired(_) | Self::ClosedByAnother => CLOSED,
            Self::RuntimeShutdown => "the runtime is shutting down",
            Self::ApplicationGone => "the application has gone",
            Self::RuntimeGone(why) => why,
        })
    }
}

fn store_summary(reply: &SessionEndReply, shared: &mut Shared) -> Option<(Ticket, Option<String>)> {
    let actions = reply.cleanup_actions.iter().map(|action| format!("Cleanup: {action}"));
    let lines: Vec<String> = reply.session_summary.iter().cloned().chain(actions).collect();
    if lines.is_empty() {
        return None;
    }
    let summary = lines.join("\n");
    let kind = if reply.suppress_output { PRIVATE_NOTE } else { SUMMARY };
    let ticket =
        shared.call(Owner::Membership, "session.log", json!({"type": kind, "message": summary}));
    Some((ticket, (!reply.suppress_output).then_some(summary)))
}
