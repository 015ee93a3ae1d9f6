//! Follows a session's turns: when to retry, and how the session ended. A state machine with no I/O.
//!
//! The runtime ignores `retry` and `skip`, and always ends a session with `user_exit`.

mod contexts;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::time::Duration;

use tenter_hooks::{EndReason, ErrorHandling, ErrorOccurredReply};

use self::contexts::Contexts;
use crate::SessionEvent;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);

#[derive(Default)]
pub(crate) struct Turns {
    /// A prompt has been sent, and the agent is not yet idle.
    is_busy: bool,
    /// The agent or its background work has begun, and `session.idle` has not come since.
    is_active: bool,
    /// The turn under way. A blocked prompt never begins one.
    current: Option<Turn>,
    finished: Option<Turn>,
    timed_out: bool,
    final_message: Option<String>,
    retry: Retry,
    /// Tells a pause that has been overtaken from the one that is running.
    pauses: u64,
    pub(crate) contexts: Contexts,
}

#[derive(Default)]
struct Turn {
    error: Option<String>,
    aborted: bool,
    /// The hooks' reply to the latest failed model call.
    remedy: ErrorOccurredReply,
    retries: u32,
    notices: HashSet<String>,
}

#[derive(Default)]
enum Retry {
    #[default]
    None,
    /// The runtime has given up with this error, and is winding the turn down.
    Due(SessionEvent),
    /// It is idle, which the application must not learn.
    Pausing { error: SessionEvent, idle: Vec<SessionEvent> },
    /// It has been told to go on, and may still report the idleness before.
    Starting { error: SessionEvent, idle: Vec<SessionEvent> },
}

/// What to do with the session's events.
#[derive(Debug, PartialEq)]
pub(crate) enum Step {
    Show(SessionEvent),
    /// The application never sees this, nor finds it in the history.
    Discard(SessionEvent),
    /// Give the model this text again with its next call.
    Remind(String),
    /// Wait, then call [`Turns::resume`] with the ticket.
    Pause {
        time: Duration,
        ticket: u64,
    },
}

/// How a session ended.
#[derive(Debug, PartialEq)]
pub(crate) struct Ending {
    pub(crate) reason: EndReason,
    pub(crate) final_message: Option<String>,
    pub(crate) error: Option<String>,
}

impl Turns {
    /// Takes the session's next event.
    pub(crate) fn admit(&mut self, event: SessionEvent) -> Vec<Step> {
        if !event.is_root() {
            return vec![Step::Show(event)];
        }
        if self.contexts.is_echoed_by(&event) {
            return vec![Step::Discard(event)];
        }
        let mut steps = Vec::from_iter(self.contexts.follow(&event).map(Step::Remind));
        match event.kind() {
            "session.error" => return self.fail(event),
            "assistant.idle" | "session.idle" => {
                steps.extend(self.idle(event));
                return steps;
            }
            "user.message" => {
                steps = self.abandon_retry();
                self.begin();
            }
            "assistant.turn_start" => {
                (self.is_busy, self.is_active) = (true, true);
                let turn = self.current.get_or_insert_default();
                if let Retry::Starting { error, .. } = std::mem::take(&mut self.retry) {
                    turn.error = None;
                    steps.push(Step::Discard(error));
                }
            }
            "assistant.message" => {
                // An earlier reply was about a call that the runtime's own try has made good.
                self.current.get_or_insert_default().remedy = ErrorOccurredReply::new();
                if !event.field("content").is_empty() {
                    self.final_message = Some(event.field("content").to_owned());
                }
            }
            "abort" => self.mark_aborted(),
            _ => {}
        }
        steps.push(Step::Show(event));
        steps
    }

    /// The application sends a prompt, which takes the place of a retry.
    pub(crate) fn prompt_sent(&mut self) -> Vec<Step> {
        (self.is_busy, self.is_active) = (true, true);
        let mut steps = self.abandon_retry();
        steps.extend(self.contexts.resend().map(Step::Remind));
        steps
    }

    /// The runtime did not take the prompt.
    pub(crate) fn prompt_refused(&mut self) {
        self.is_busy = self.current.is_some();
        self.is_active = self.is_busy;
    }

    /// The application aborts. During a pause the runtime is idle, and would say nothing.
    pub(crate) fn abort_sent(&mut self) -> Vec<Step> {
        match std::mem::take(&mut self.retry) {
            Retry::Pausing { error, mut idle } => {
                self.mark_aborted();
                self.finish();
                idle.iter_mut().for_each(|idle| idle.set_field("aborted", true));
                [Step::Discard(error)].into_iter().chain(idle.into_iter().map(Step::Show)).collect()
            }
            Retry::Due(error) => {
                self.mark_aborted();
                vec![Step::Discard(error)]
            }
            retry => {
                self.retry = retry;
                Vec::new()
            }
        }
    }

    /// The application aborts a prompt that the relay still held. Returns whether all is at rest.
    pub(crate) fn abort_unsent(&mut self) -> bool {
        self.finished = Some(Turn { aborted: true, ..Turn::default() });
        self.is_at_rest()
    }

    pub(crate) fn time_out(&mut self) {
        self.timed_out = true;
    }

    /// The application goes on with a further prompt, which may wait a while before it is sent.
    pub(crate) fn forget_time_out(&mut self) {
        self.timed_out = false;
    }

    /// Takes the hooks' reply to a failed model call. The last before the runtime gives up decides.
    pub(crate) fn set_remedy(&mut self, reply: ErrorOccurredReply) {
        self.current.get_or_insert_default().remedy = reply;
    }

    /// Whether this notice has not yet been shown in this turn.
    pub(crate) fn is_new_notice(&mut self, notice: &str) -> bool {
        self.current.get_or_insert_default().notices.insert(notice.to_owned())
    }

    /// A pause is over. Returns whether to call the model again.
    pub(crate) fn resume(&mut self, ticket: u64) -> bool {
        let is_wanted = ticket == self.pauses && matches!(self.retry, Retry::Pausing { .. });
        if is_wanted && let Retry::Pausing { error, idle } = std::mem::take(&mut self.retry) {
            self.retry = Retry::Starting { error, idle };
        }
        is_wanted
    }

    /// The runtime would not go on, so the error stands.
    pub(crate) fn retry_refused(&mut self) -> Vec<Step> {
        let Retry::Starting { error, idle } = std::mem::take(&mut self.retry) else {
            return Vec::new();
        };
        self.finish();
        [error].into_iter().chain(idle).map(Step::Show).collect()
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.is_busy
    }

    /// Whether nothing runs that a queued prompt would have to wait for.
    pub(crate) fn is_at_rest(&self) -> bool {
        !self.is_busy && !self.is_active
    }

    /// Whether the turn may go on although the runtime has given up on it.
    pub(crate) fn may_retry(&self) -> bool {
        self.current.as_ref().is_some_and(|turn| {
            turn.retries > 0 || turn.remedy.error_handling == Some(ErrorHandling::Retry)
        })
    }

    pub(crate) fn is_aborted(&self) -> bool {
        self.current.as_ref().is_none_or(|turn| turn.aborted)
    }

    /// How the session ends if it is closed now.
    pub(crate) fn ending(&self) -> Ending {
        let (reason, error) = match &self.finished {
            _ if self.timed_out => (EndReason::Timeout, None),
            _ if self.current.as_ref().is_some_and(|turn| turn.aborted) => (EndReason::Abort, None),
            _ if self.is_busy => (EndReason::UserExit, None),
            None => (EndReason::UserExit, None),
            Some(Turn { aborted: true, .. }) => (EndReason::Abort, None),
            Some(Turn { error: Some(error), .. }) => (EndReason::Error, Some(error.clone())),
            Some(_) => (EndReason::Complete, None),
        };
        Ending { reason, error, final_message: self.final_message.clone() }
    }

    fn begin(&mut self) {
        self.is_busy = true;
        self.current = Some(Turn::default());
    }

    fn finish(&mut self) {
        self.is_busy = false;
        self.finished = self.current.take().or(self.finished.take());
    }

    fn mark_aborted(&mut self) {
        if self.is_busy {
            self.current.get_or_insert_default().aborted = true;
        }
    }

    fn fail(&mut self, error: SessionEvent) -> Vec<Step> {
        // Outside a turn it is a line that someone logged.
        if !self.is_busy {
            return vec![Step::Show(error)];
        }
        let turn = self.current.get_or_insert_default();
        turn.error = Some(error.field("message").to_owned());
        let remedy = std::mem::take(&mut turn.remedy);
        match remedy.error_handling {
            Some(ErrorHandling::Skip) => vec![Step::Discard(error)],
            Some(ErrorHandling::Retry)
                if !turn.aborted && turn.retries < remedy.retry_count.unwrap_or(1) =>
            {
                turn.retries += 1;
                self.retry = Retry::Due(error);
                Vec::new()
            }
            _ => {
                let mut steps = self.abandon_retry();
                steps.push(Step::Show(error));
                steps
            }
        }
    }

    fn idle(&mut self, event: SessionEvent) -> Vec<Step> {
        self.is_active &= event.kind() != "session.idle";
        match &mut self.retry {
            Retry::None => {
                self.finish();
                vec![Step::Show(event)]
            }
            Retry::Starting { .. } if event.data()["aborted"] == true => {
                self.mark_aborted();
                self.retry = Retry::None;
                self.idle(event)
            }
            Retry::Pausing { idle, .. } | Retry::Starting { idle, .. } => {
                idle.push(event);
                Vec::new()
            }
            Retry::Due(error) => {
                self.retry = Retry::Pausing { error: error.clone(), idle: vec![event] };
                self.pauses += 1;
                let earlier_tries = self.current.as_ref().map_or(0, |turn| turn.retries - 1);
                let time = FIRST_PAUSE.saturating_mul(2u32.saturating_pow(earlier_tries));
                vec![Step::Pause { time: time.min(LONGEST_PAUSE), ticket: self.pauses }]
            }
        }
    }

    /// Another prompt takes over, so the error stands. That prompt's turn will report idleness.
    fn abandon_retry(&mut self) -> Vec<Step> {
        match std::mem::take(&mut self.retry) {
            Retry::None => Vec::new(),
            Retry::Due(error) | Retry::Pausing { error, .. } | Retry::Starting { error, .. } => {
                vec![Step::Show(error)]
            }
        }
    }
}
