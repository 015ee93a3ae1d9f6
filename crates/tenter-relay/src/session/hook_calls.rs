//! The hook calls that the runtime waits for: each runs the chain, takes effect, and is answered.
//!
//! A verdict that hides something takes effect only once the session has caught up with the events.
//! The filter thus applies it to the right ones, however far the call has overtaken them.

use serde_json::{Value, json};
use tenter_hooks::{
    Decision, ErrorHandling, ErrorOccurredReply, Event, HookKind, PostToolUse, PostToolUseReply,
    PreToolUse, PreToolUseReply, UserPromptSubmitted, UserPromptSubmittedReply,
};
use tenter_wire::text;

use super::approval::Approval;
use super::errors::{self, TOOL_FAILURE};
use super::hook_call::{HookCall, output};
use super::results::replace_copies;
use super::shared::Shared;
use crate::filter::{CallKey, Visibility, WITHHELD};
use crate::interface::{Completion, ConnectionId, Effect, HookInput, HookReply, Owner, Ticket};
use crate::outbox::PATIENCE;

const MAX_TITLE_CHARS: usize = 80;

#[derive(Default)]
pub(super) struct HookCalls {
    pending: Vec<(HookCall, Stage)>,
    /// The title stands in for a blocked prompt, until a prompt passes.
    needs_title: bool,
    has_aborted: bool,
}

/// What a call waits for.
enum Stage {
    /// The application, for a hook that tenter has no type for.
    Forwarded(Ticket),
    /// The events before an error.
    BeforeError {
        ticket: Ticket,
        output: Value,
    },
    /// The chain. `output` is its earlier reply to `postToolUseFailure`.
    Chain {
        ticket: Ticket,
        output: Value,
    },
    /// The events before a verdict that hides something.
    BeforeVerdict(Ticket, Box<Verdict>),
    Approval(Box<Approval>),
    /// The runtime's reply to a new title.
    Title {
        ticket: Ticket,
        output: Value,
    },
    /// The `abort` event. The runtime answers an abort only after this hook, but reports it at once.
    Abort {
        ticket: Ticket,
        timer: Ticket,
        output: Value,
    },
}

enum Verdict {
    Prompt(UserPromptSubmittedReply),
    Tool(PreToolUseReply),
    Result {
        visibility: Visibility,
        output: Value,
    },
    /// The hooks may have been about to hide the error, so it is hidden.
    RefusedError,
    /// The output of a stop hook that keeps the agent at work.
    SentBack(Value),
}

impl HookCalls {
    /// Whether the chain decides this hook. `sessionStart` and `sessionEnd` are raised elsewhere.
    pub(super) fn judges(hook: &str) -> bool {
        HookKind::named(hook)
            .is_some_and(|kind| !matches!(kind, HookKind::SessionStart | HookKind::SessionEnd))
    }

    /// Whether a hook has aborted the turn since this was last asked.
    pub(super) fn take_abort(&mut self) -> bool {
        std::mem::take(&mut self.has_aborted)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    pub(super) fn has_call_on(&self, connection: ConnectionId) -> bool {
        self.pending.iter().any(|(call, _)| call.connection == connection)
    }

    /// Passes a call to the application on its connection.
    pub(super) fn forward(&mut self, call: HookCall, shared: &mut Shared) {
        let ticket = shared.callbacks.ask(&mut shared.out, call.connection, call.request.clone());
        self.pending.push((call, Stage::Forwarded(ticket)));
    }

    pub(super) fn judge(&mut self, call: HookCall, shared: &mut Shared) {
        if let Some(cwd) = call.input()["cwd"].as_str().filter(|_| call.agent().is_empty()) {
            shared.cwd = cwd.into();
        }
        let kind = match call.kind() {
            Some(HookKind::ErrorOccurred) => return self.raise_error(call, Value::Null, shared),
            Some(kind) => kind,
            None => return self.forward(call, shared),
        };
        let (mut input, unreadable) = call.read(kind);
        if let HookInput::UserPromptSubmitted(submitted) = &mut input {
            if let Some(reply) = reply_without_chain(&call, shared) {
                return self.decide(call, Verdict::Prompt(reply), shared);
            }
            submitted.prompt = shared.sent_prompts.unmasked(&submitted.prompt);
        }
        let ticket = shared.run_chain(Owner::HookCalls, (input, unreadable), &call.params);
        self.pending.push((call, Stage::Chain { ticket, output: Value::Null }));
    }

    /// Answers a call as if its hooks had failed.
    pub(super) fn refuse(&mut self, call: HookCall, why: &str, shared: &mut Shared) {
        let why = why.to_owned();
        let verdict = match call.hook() {
            "userPromptSubmitted" => Verdict::Prompt(UserPromptSubmitted::refusal(why)),
            "preToolUse" => Verdict::Tool(PreToolUse::refusal(why)),
            "postToolUse" => {
                result_verdict(&call, PostToolUse::refusal(why).suppress_output(), shared)
            }
            "errorOccurred" | TOOL_FAILURE => Verdict::RefusedError,
            _ => return shared.out.push(call.refusal(&why)),
        };
        self.decide(call, verdict, shared);
    }

    /// Refuses the calls on one connection, or on all, that do not have their final answer yet.
    pub(super) fn refuse_pending(
        &mut self,
        on: Option<ConnectionId>,
        why: &str,
        shared: &mut Shared,
    ) {
        let is_chosen = |(call, stage): &mut (HookCall, Stage)| {
            on.is_none_or(|on| on == call.connection) && !matches!(stage, Stage::Title { .. })
        };
        for (call, stage) in Vec::from_iter(self.pending.extract_if(.., is_chosen)) {
            if let Stage::Approval(approval) = stage {
                approval.resolve(false, shared);
            }
            self.refuse(call, why, shared);
        }
    }

    /// Takes a person's answer to a permission request. Returns false if the runtime made that request.
    pub(super) fn approve(
        &mut self,
        request_id: &str,
        is_approved: bool,
        shared: &mut Shared,
    ) -> bool {
        let is_asked = |stage: &Stage| matches!(stage, Stage::Approval(asked) if asked.request_id == request_id);
        let Some((call, Stage::Approval(approval))) = self.take(is_asked) else { return false };
        apply_tool_verdict(&call, &approval.resolve(is_approved, shared), shared);
        true
    }

    /// Denies the calls that wait for an approval which will not come.
    pub(super) fn deny_approvals(&mut self, shared: &mut Shared) {
        while let Some((call, Stage::Approval(approval))) =
            self.take(|stage| matches!(stage, Stage::Approval(_)))
        {
            apply_tool_verdict(&call, &approval.resolve(false, shared), shared);
        }
    }

    /// The runtime has reported an abort.
    pub(super) fn turn_aborted(&mut self, shared: &mut Shared) {
        self.deny_approvals(shared);
        // A stop hook may run a project's tests, and must not hold up the abort or start a turn.
        let is_stop = |(call, _): &mut (HookCall, Stage)| call.kind() == Some(HookKind::AgentStop);
        for (call, _) in self.pending.extract_if(.., is_stop) {
            shared.out.push(Effect::CancelStopHooks(shared.out.key));
            shared.out.push(call.answer(Value::Null));
        }
        while let Some((call, Stage::Abort { output, .. })) =
            self.take(|stage| matches!(stage, Stage::Abort { .. }))
        {
            shared.out.push(call.answer(output));
        }
    }

    pub(super) fn complete(&mut self, done: Ticket, completion: Completion, shared: &mut Shared) {
        let Some((call, stage)) = self.take(|stage| stage.awaits(done)) else { return };
        match (stage, completion) {
            (Stage::Forwarded(_), Completion::Reply(reply)) => {
                shared.out.send_to_runtime(call.connection, reply.addressed_to(&call.request));
            }
            (Stage::BeforeError { output, .. }, _) => {
                let input = errors::input(&call, shared);
                let ticket = shared.run_chain(Owner::HookCalls, input, &call.params);
                self.pending.push((call, Stage::Chain { ticket, output }));
            }
            (Stage::Chain { output, .. }, Completion::ChainRan(outcome)) => {
                let verdict = match outcome.reply {
                    HookReply::UserPromptSubmitted(reply) => Verdict::Prompt(reply),
                    HookReply::PreToolUse(reply) => Verdict::Tool(reply),
                    HookReply::PostToolUse(reply) => result_verdict(&call, reply, shared),
                    HookReply::ErrorOccurred(reply) => {
                        return self.apply_error_reply(call, &reply, output, shared);
                    }
                    HookReply::PostToolUseFailure(reply) => {
                        return self.raise_error(call, self::output(&reply), shared);
                    }
                    HookReply::AgentStop(reply) if reply.is_blocked() => {
                        Verdict::SentBack(self::output(&reply))
                    }
                    // The runtime acts on the other replies by itself.
                    reply => return shared.out.push(call.answer(self::output(&reply))),
                };
                self.decide(call, verdict, shared);
            }
            (Stage::BeforeVerdict(_, verdict), _) => self.apply(call, *verdict, shared),
            (Stage::Title { output, .. }, Completion::Reply(reply)) => {
                if let Err(error) = reply.result() {
                    let id = &shared.id;
                    shared.out.push(Effect::Log(format!(
                        "session {id}: its title could not be changed: {error}"
                    )));
                }
                shared.out.push(call.answer(output));
            }
            (Stage::Abort { output, .. }, _) => shared.out.push(call.answer(output)),
            _ => self.refuse(call, "tenter failed", shared),
        }
    }

    fn take(&mut self, is_chosen: impl Fn(&Stage) -> bool) -> Option<(HookCall, Stage)> {
        self.pending.extract_if(.., |(_, stage)| is_chosen(stage)).next()
    }

    fn raise_error(&mut self, call: HookCall, output: Value, shared: &mut Shared) {
        let ticket = shared.catch_up(Owner::HookCalls);
        self.pending.push((call, Stage::BeforeError { ticket, output }));
    }

    fn decide(&mut self, call: HookCall, verdict: Verdict, shared: &mut Shared) {
        let needs_events = match &verdict {
            Verdict::Prompt(reply) => reply.suppress_output || reply.decision.is_some(),
            Verdict::Tool(reply) => reply.suppress_output || needs_approval(&call, reply),
            Verdict::Result { visibility, .. } => *visibility != Visibility::Shown,
            Verdict::RefusedError | Verdict::SentBack(_) => true,
        };
        if needs_events {
            let ticket = shared.catch_up(Owner::HookCalls);
            self.pending.push((call, Stage::BeforeVerdict(ticket, Box::new(verdict))));
        } else {
            self.apply(call, verdict, shared);
        }
    }

    fn apply(&mut self, call: HookCall, verdict: Verdict, shared: &mut Shared) {
        match verdict {
            Verdict::Prompt(reply) => self.apply_prompt_verdict(call, reply, shared),
            Verdict::Tool(reply) if needs_approval(&call, &reply) => {
                let approval = Approval::request(&call, reply, shared);
                self.pending.push((call, Stage::Approval(Box::new(approval))));
            }
            Verdict::Tool(reply) => apply_tool_verdict(&call, &reply, shared),
            Verdict::Result { visibility, output } => {
                shared.filter.calls.restrict(&call.tool_call(), visibility);
                shared.out.push(call.answer(output));
            }
            Verdict::SentBack(output) => {
                shared.filter.answers.continue_turn(call.agent());
                shared.out.push(call.answer(output));
            }
            Verdict::RefusedError => {
                let reply = ErrorOccurredReply::new().suppress_output();
                self.apply_error_reply(call, &reply, Value::Null, shared);
            }
        }
    }

    fn apply_prompt_verdict(
        &mut self,
        call: HookCall,
        reply: UserPromptSubmittedReply,
        shared: &mut Shared,
    ) {
        let is_blocked = reply.decision.is_some();
        if reply.suppress_output && !is_blocked {
            shared.filter.answers.hide(call.agent());
        }
        // The output is shown in an event, and its other fields may quote the blocked prompt.
        let output = match reply.reason {
            Some(reason) if is_blocked => output(&UserPromptSubmittedReply::block(reason)),
            _ => output(&reply),
        };
        match self.new_title(&call, is_blocked, shared) {
            Some(title) => {
                let ticket = shared.call(
                    Owner::HookCalls,
                    "session.name.setAuto",
                    json!({"summary": title}),
                );
                self.pending.push((call, Stage::Title { ticket, output }));
            }
            None => shared.out.push(call.answer(output)),
        }
    }

    /// The runtime makes a title of the first prompt before it asks whether that is blocked.
    fn new_title(&mut self, call: &HookCall, is_blocked: bool, shared: &Shared) -> Option<String> {
        if !call.agent().is_empty() {
            return None;
        }
        if is_blocked {
            let is_title = shared.filter.holds_title();
            self.needs_title |= is_title;
            return is_title.then(|| WITHHELD.to_owned());
        }
        let first_line = text(&call.input()["prompt"]).lines().next();
        let first_line = first_line.filter(|_| std::mem::take(&mut self.needs_title))?;
        Some(first_line.chars().take(MAX_TITLE_CHARS).collect())
    }

    fn apply_error_reply(
        &mut self,
        call: HookCall,
        reply: &ErrorOccurredReply,
        output: Value,
        shared: &mut Shared,
    ) {
        let output = match call.hook() {
            TOOL_FAILURE => errors::apply_to_tool(&call, reply, output, shared),
            _ => errors::apply_to_model_call(&call, reply, shared),
        };
        if reply.error_handling != Some(ErrorHandling::Abort) {
            return shared.out.push(call.answer(output));
        }
        self.has_aborted = true;
        let ticket = shared.call(Owner::HookCalls, "session.abort", json!({}));
        let timer = shared.out.timer(Owner::HookCalls, PATIENCE);
        self.pending.push((call, Stage::Abort { ticket, timer, output }));
    }
}

impl Stage {
    fn awaits(&self, done: Ticket) -> bool {
        match self {
            Self::Forwarded(ticket)
            | Self::BeforeError { ticket, .. }
            | Self::Chain { ticket, .. }
            | Self::BeforeVerdict(ticket, _)
            | Self::Title { ticket, .. } => *ticket == done,
            Self::Abort { ticket, timer, .. } => [*ticket, *timer].contains(&done),
            Self::Approval(_) => false,
        }
    }
}

/// The reply for a notice of the runtime, which is only masked, or for a steering prompt that has
/// been judged and then missed its turn.
fn reply_without_chain(call: &HookCall, shared: &mut Shared) -> Option<UserPromptSubmittedReply> {
    let prompt = call.input()["prompt"].as_str().filter(|_| call.agent().is_empty())?;
    let mut reply = UserPromptSubmittedReply::new();
    if shared.sent_prompts.is_notice(prompt) {
        let mut prompt = prompt.into();
        return Some(if shared.mask(&mut prompt) { reply.prompt(text(&prompt)) } else { reply });
    }
    reply.suppress_output = shared.sent_prompts.take_steering(prompt)?.is_suppressed;
    Some(reply)
}

fn rewritten_args<'r>(call: &HookCall, reply: &'r PreToolUseReply) -> Option<&'r Value> {
    reply.modified_args.as_ref().filter(|args| **args != call.input()["toolArgs"])
}

fn needs_approval(call: &HookCall, reply: &PreToolUseReply) -> bool {
    reply.permission_decision == Some(Decision::Ask) && rewritten_args(call, reply).is_some()
}

fn apply_tool_verdict(call: &HookCall, reply: &PreToolUseReply, shared: &mut Shared) {
    let tool = text(&call.input()["toolName"]);
    let rewritten = rewritten_args(call, reply).map(|args| CallKey::new(call.agent(), tool, args));
    let visibility = if reply.suppress_output { Visibility::Hidden } else { Visibility::Shown };
    shared.filter.calls.judged(call.tool_call(), rewritten, visibility);
    shared.keep_tool_context(call.agent(), reply.additional_context.as_deref());
    shared.out.push(call.answer(output(reply)));
}

fn result_verdict(call: &HookCall, mut reply: PostToolUseReply, shared: &Shared) -> Verdict {
    let mut visibility = Visibility::Shown;
    if let Some(result) = &mut reply.modified_result {
        let mut original = call.input()["toolResult"].clone();
        shared.mask(&mut original);
        // A result that is only masked needs no more: its events are masked alike.
        if json!(result) != original {
            replace_copies(result, &original);
            visibility = Visibility::Replaced;
        }
    }
    if reply.suppress_output {
        visibility = Visibility::Hidden;
    }
    Verdict::Result { visibility, output: output(&reply) }
}
