//! Follows a session's turns: when to retry, and how the session ended.
//!
//! The runtime ignores `retry` and `skip`, and always ends a session with `user_exit`.

mod contexts;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::mem::take;
use std::time::Duration;

use tenter_hooks::{EndReason, ErrorHandling, ErrorOccurredReply};
use tenter_wire::Event;

use self::contexts::Contexts;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);

#[derive(Default)]
pub(crate) struct Turns {
    phase: Phase,
    /// The turn under way. A blocked prompt never begins one.
    current: Option<Turn>,
    finished: Option<Turn>,
    /// The agent or its background work has begun, and `session.idle` has not come since.
    is_active: bool,
    /// The application has aborted since its last prompt, so nothing is retried.
    is_stopped: bool,
    /// Prompts that were sent and have not begun. The next one takes the place of a retry.
    prompts_ahead: usize,
    /// The idle events of a pause that a prompt has ended. They are shown if that prompt is refused.
    idle_before_prompt: Vec<Event>,
    timed_out: bool,
    final_message: Option<String>,
    pub(crate) contexts: Contexts,
}

#[derive(Default)]
enum Phase {
    #[default]
    Idle,
    /// A prompt has been sent, and the agent is not yet idle.
    Running,
    /// The runtime has given up with this error and is ending the turn, which will be retried.
    Failed(Event),
    /// The runtime is idle until the retry, which the application must not learn.
    Pausing { error: Event, idle: Vec<Event> },
    /// The runtime has been told to go on, and may still report that it was idle.
    Restarting { error: Event, idle: Vec<Event> },
}

#[derive(Default)]
struct Turn {
    error: Option<String>,
    aborted: bool,
    /// What the hooks want done about the latest failed model call.
    handling: Option<ErrorHandling>,
    retries: u32,
    notices: HashSet<String>,
}

/// What to do with the session's events.
#[derive(Debug)]
pub(crate) enum Step {
    Show(Event),
    /// The application never sees this, nor finds it in the history.
    Discard(Event),
    /// Wait, then call [`Turns::restart`].
    Pause(Duration),
}

/// How a session ended.
#[derive(Debug)]
pub(crate) struct Ending {
    pub(crate) reason: EndReason,
    pub(crate) final_message: Option<String>,
    pub(crate) error: Option<String>,
}

impl Turns {
    /// Takes the session's next event.
    pub(crate) fn admit(&mut self, event: Event) -> Vec<Step> {
        if !event.is_root() {
            return vec![Step::Show(event)];
        }
        if self.contexts.is_repeated_by(&event) {
            return vec![Step::Discard(event)];
        }
        self.contexts.follow(&event);
        if matches!(
            event.kind(),
            "user.message" | "assistant.turn_start" | "assistant.idle" | "session.idle"
        ) {
            self.idle_before_prompt.clear();
        }
        let mut steps = Vec::new();
        match event.kind() {
            "session.error" => return self.fail(event),
            "assistant.idle" | "session.idle" => return self.idle(event),
            "hook.end" if event.data()["output"]["decision"] == "block" => {
                self.prompts_ahead = self.prompts_ahead.saturating_sub(1);
            }
            "user.message" => {
                self.prompts_ahead = self.prompts_ahead.saturating_sub(1);
                steps = self.run_without_retry();
                self.current = Some(Turn::default());
            }
            "assistant.turn_start" => {
                self.is_active = true;
                let turn = self.current.get_or_insert_default();
                match std::mem::replace(&mut self.phase, Phase::Running) {
                    Phase::Restarting { error, .. } => {
                        turn.error = None;
                        steps.push(Step::Discard(error));
                    }
                    Phase::Failed(error) | Phase::Pausing { error, .. } => {
                        steps.push(Step::Discard(error))
                    }
                    Phase::Idle | Phase::Running => {}
                }
            }
            "assistant.message" => {
                // The runtime's own try has succeeded, so the reply to its failure no longer applies.
                self.current.get_or_insert_default().handling = None;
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

    /// The relay sends a prompt, which takes the place of a retry that has not been sent.
    pub(crate) fn prompt_sent(&mut self) -> Vec<Step> {
        self.prompts_ahead = if self.is_at_rest() { 1 } else { self.prompts_ahead + 1 };
        (self.is_active, self.is_stopped) = (true, false);
        match &mut self.phase {
            Phase::Restarting { .. } => return Vec::new(),
            Phase::Pausing { idle, .. } => self.idle_before_prompt = take(idle),
            _ => {}
        }
        self.run_without_retry()
    }

    /// The runtime did not take the prompt, before which the session may have been at rest.
    pub(crate) fn prompt_refused(&mut self, was_at_rest: bool) -> Vec<Step> {
        self.prompts_ahead = self.prompts_ahead.saturating_sub(1);
        if was_at_rest && self.current.is_none() {
            (self.phase, self.is_active) = (Phase::Idle, false);
        }
        if self.prompts_ahead > 0 || self.idle_before_prompt.is_empty() {
            return Vec::new();
        }
        // Neither the retry nor the prompt runs, so the runtime will not report idleness again.
        take(&mut self.idle_before_prompt).into_iter().flat_map(|idle| self.idle(idle)).collect()
    }

    /// The application aborts. During a pause the runtime is idle, and would not report that.
    pub(crate) fn stop(&mut self) -> Vec<Step> {
        (self.is_stopped, self.prompts_ahead) = (true, 0);
        if let Some(turn) = &mut self.current {
            turn.handling.take_if(|handling| *handling == ErrorHandling::Retry);
        }
        match take(&mut self.phase) {
            Phase::Pausing { error, mut idle } => {
                self.current.get_or_insert_default().aborted = true;
                self.finish();
                idle.iter_mut().for_each(|idle| idle.set_field("aborted", true));
                [Step::Discard(error)].into_iter().chain(idle.into_iter().map(Step::Show)).collect()
            }
            Phase::Failed(error) => {
                self.phase = Phase::Running;
                self.mark_aborted();
                vec![Step::Discard(error)]
            }
            phase => {
                self.phase = phase;
                Vec::new()
            }
        }
    }

    /// The application aborts a prompt that the relay has not sent yet.
    pub(crate) fn abort_unsent(&mut self) {
        self.finished = Some(Turn { aborted: true, ..Turn::default() });
    }

    /// Says whether the latest prompt has outrun the client's deadline.
    pub(crate) fn set_timed_out(&mut self, timed_out: bool) {
        self.timed_out = timed_out;
    }

    /// Takes the hooks' reply to a failed model call, and returns whether it leads to a retry.
    /// The last reply before the runtime gives up decides.
    pub(crate) fn set_error_reply(&mut self, reply: &ErrorOccurredReply) -> bool {
        let turn = self.current.get_or_insert_default();
        let may_retry = !self.is_stopped && turn.retries < reply.retry_count.unwrap_or(1);
        turn.handling =
            reply.error_handling.filter(|handling| *handling != ErrorHandling::Retry || may_retry);
        turn.handling == Some(ErrorHandling::Retry)
    }

    /// Whether this notice has not yet been shown in this turn.
    pub(crate) fn is_new_notice(&mut self, notice: &str) -> bool {
        self.current.get_or_insert_default().notices.insert(notice.to_owned())
    }

    /// The model is called again after a pause.
    pub(crate) fn restart(&mut self) {
        self.phase = match take(&mut self.phase) {
            Phase::Pausing { error, idle } => Phase::Restarting { error, idle },
            phase => phase,
        };
    }

    /// The runtime has refused to call the model again, so the error is shown after all.
    pub(crate) fn restart_refused(&mut self) -> Vec<Step> {
        match take(&mut self.phase) {
            Phase::Restarting { error, idle } => {
                self.finish();
                [error].into_iter().chain(idle).map(Step::Show).collect()
            }
            phase => {
                self.phase = phase;
                Vec::new()
            }
        }
    }

    pub(crate) fn is_pausing(&self) -> bool {
        matches!(self.phase, Phase::Pausing { .. })
    }

    /// Whether nothing runs that a queued prompt would have to wait for.
    pub(crate) fn is_at_rest(&self) -> bool {
        self.is_idle() && !self.is_active
    }

    /// Whether the turn may go on although the runtime has given up on it.
    pub(crate) fn may_retry(&self) -> bool {
        let may_retry =
            |turn: &Turn| turn.retries > 0 || turn.handling == Some(ErrorHandling::Retry);
        self.current.as_ref().is_some_and(may_retry)
    }

    /// The error that is held back for a retry.
    pub(crate) fn held_error(&self) -> Option<&Event> {
        match &self.phase {
            Phase::Idle | Phase::Running => None,
            Phase::Failed(error)
            | Phase::Pausing { error, .. }
            | Phase::Restarting { error, .. } => Some(error),
        }
    }

    /// How the session ends if it is closed now.
    pub(crate) fn ending(&self) -> Ending {
        let (reason, error) = match &self.finished {
            _ if self.timed_out => (EndReason::Timeout, None),
            _ if self.current.as_ref().is_some_and(|turn| turn.aborted) => (EndReason::Abort, None),
            _ if !self.is_idle() => (EndReason::UserExit, None),
            None => (EndReason::UserExit, None),
            Some(Turn { aborted: true, .. }) => (EndReason::Abort, None),
            Some(Turn { error: Some(error), .. }) => (EndReason::Error, Some(error.clone())),
            Some(_) => (EndReason::Complete, None),
        };
        Ending { reason, error, final_message: self.final_message.clone() }
    }

    fn is_idle(&self) -> bool {
        matches!(self.phase, Phase::Idle)
    }

    fn finish(&mut self) {
        self.phase = Phase::Idle;
        self.finished = self.current.take().or(self.finished.take());
    }

    fn mark_aborted(&mut self) {
        if !self.is_idle() {
            self.current.get_or_insert_default().aborted = true;
        }
    }

    fn fail(&mut self, error: Event) -> Vec<Step> {
        // Outside a turn it is a line that someone logged.
        if self.is_idle() {
            return vec![Step::Show(error)];
        }
        let mut steps = self.run_without_retry();
        let turn = self.current.get_or_insert_default();
        turn.error = Some(error.field("message").to_owned());
        match turn.handling.take() {
            Some(ErrorHandling::Skip) => steps.push(Step::Discard(error)),
            Some(ErrorHandling::Retry) if !turn.aborted && self.prompts_ahead == 0 => {
                turn.retries += 1;
                self.phase = Phase::Failed(error);
            }
            _ => steps.push(Step::Show(error)),
        }
        steps
    }

    fn idle(&mut self, event: Event) -> Vec<Step> {
        self.is_active &= event.kind() != "session.idle";
        let is_aborted = event.data()["aborted"] == true;
        match take(&mut self.phase) {
            Phase::Idle | Phase::Running => {
                self.finish();
                vec![Step::Show(event)]
            }
            Phase::Restarting { error, .. } if is_aborted => {
                self.current.get_or_insert_default().aborted = true;
                self.finish();
                vec![Step::Discard(error), Step::Show(event)]
            }
            Phase::Restarting { error, mut idle } => {
                idle.push(event);
                self.phase = Phase::Restarting { error, idle };
                Vec::new()
            }
            Phase::Pausing { error, mut idle } => {
                idle.push(event);
                self.phase = Phase::Pausing { error, idle };
                Vec::new()
            }
            Phase::Failed(error) => {
                self.phase = Phase::Pausing { error, idle: vec![event] };
                let earlier_tries = self.current.as_ref().map_or(0, |turn| turn.retries - 1);
                let time = FIRST_PAUSE.saturating_mul(2u32.saturating_pow(earlier_tries));
                vec![Step::Pause(time.min(LONGEST_PAUSE))]
            }
        }
    }

    /// Calls off a retry, so its error is shown. The turn that runs instead will report idleness.
    fn run_without_retry(&mut self) -> Vec<Step> {
        match std::mem::replace(&mut self.phase, Phase::Running) {
            Phase::Idle | Phase::Running => Vec::new(),
            Phase::Failed(error)
            | Phase::Pausing { error, .. }
            | Phase::Restarting { error, .. } => {
                vec![Step::Show(error)]
            }
        }
    }
}
