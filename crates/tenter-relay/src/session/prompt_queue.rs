//! The one ordered queue of requests that begin or end a turn: prompts, aborts, retries and context.
//!
//! The runtime serves requests side by side, so each is sent only when it has taken the one before.
//! A prompt may wait here for a hook without being overtaken. An abort drops the prompts that wait.

use std::collections::VecDeque;

use serde_json::json;
use tenter_hooks::{UserPromptSubmitted, UserPromptSubmittedReply};
use tenter_wire::Message;

use super::clients::Client;
use super::prompt::Prompt;
use super::sent_prompts::JudgedPrompt;
use super::shared::{Phase, Shared};
use super::start::Start;
use crate::interface::{
    Address, Completion, ConnectionId, Effect, HookInput, HookReply, Measurement, Owner, Ticket,
};
use crate::outbox::PATIENCE;
use crate::request::Request;

/// Bounds the memory that an application can fill while a hook holds up its prompts.
const MAX_WAITING: usize = 10_000;

#[derive(Default)]
pub(super) struct PromptQueue {
    waiting: VecDeque<Item>,
    head: Head,
    /// The applications' requests that the runtime has yet to answer.
    unanswered: Vec<Unanswered>,
    /// Replies to prompts with `wait` whose turn may still be retried.
    held_replies: Vec<(ConnectionId, Message)>,
    /// The close found the session at rest. The events of a turn may still have been on their way.
    aborts_next_turn: bool,
}

enum Item {
    Prompt(Prompt),
    /// An application's request, or `None` for the abort with which the relay closes the session.
    Stop(Option<Request>),
    Retry,
}

/// What the queue waits for.
#[derive(Default)]
enum Head {
    #[default]
    Nothing,
    /// The chain, on the next message of a steering prompt.
    Hook { run: Ticket, prompt: Prompt, judged: Vec<JudgedPrompt> },
    /// The runtime's sign that it has taken a request.
    Runtime { ticket: Ticket, sent: Sent, timer: Option<Ticket> },
}

enum Sent {
    /// With `wait`, a prompt that begins a turn is answered only at its end. So a call of the prompt
    /// hook with one of these texts counts too.
    Prompt(Vec<String>),
    Stop,
    Retry,
    Other,
}

struct Unanswered {
    ticket: Ticket,
    connection: ConnectionId,
    request_id: Message,
    kind: Passed,
}

enum Passed {
    Send { awaits_turn: bool, was_at_rest: bool },
    Other,
}

impl PromptQueue {
    pub(super) fn push_prompt(&mut self, request: Request, shared: &mut Shared) {
        let refusal = match shared.phase {
            Phase::Open if self.waiting.len() < MAX_WAITING => None,
            Phase::Open => Some(format!("{MAX_WAITING} prompts are waiting already")),
            _ => Some(being_closed(shared)),
        };
        if let Some(why) = refusal {
            return shared.out.refuse(request.connection, &request.message, &why);
        }
        shared.turns.set_timed_out(false);
        self.waiting.extend(Prompt::read(request, shared).map(Item::Prompt));
    }

    /// Any request that stops a turn.
    pub(super) fn push_stop(&mut self, request: Request, shared: &mut Shared) {
        // The close stops the turn, and this request could reach the next session of that id.
        if shared.phase != Phase::Open {
            return shared.out.refuse(request.connection, &request.message, &being_closed(shared));
        }
        // The runtime has heard of no waiting prompt, and would not report its end.
        if self.drop_prompts(shared) {
            shared.turns.abort_unsent();
            if shared.turns.is_at_rest() {
                shared.announce("session.idle", json!({"aborted": true}));
                if request.message.method() == Some("session.interruptMainTurn") {
                    let reply = request.message.reply(&json!({"interrupted": true}));
                    return shared.out.send_to_application(request.connection, reply);
                }
            }
        }
        let steps = shared.turns.stop();
        shared.carry_out(steps);
        self.waiting.push_back(Item::Stop(Some(request)));
    }

    /// The session is closing. Left alone, the runtime would go on with the turn and no hooks.
    pub(super) fn close(&mut self, aborts: bool, shared: &mut Shared) {
        self.drop_prompts(shared);
        let steps = shared.turns.stop();
        shared.carry_out(steps);
        if aborts && !shared.turns.is_at_rest() {
            self.waiting.push_back(Item::Stop(None));
        } else {
            self.aborts_next_turn = aborts;
        }
    }

    /// Aborts a turn that shows only after the close has begun, as that of a steering prompt which
    /// missed the turn before. Returns whether there is one.
    pub(super) fn abort_late_turn(&mut self, shared: &Shared) -> bool {
        let is_due = self.aborts_next_turn
            && !shared.turns.is_at_rest()
            && shared.clients.iter().any(Client::is_asked);
        if is_due {
            self.aborts_next_turn = false;
            self.waiting.push_back(Item::Stop(None));
        }
        is_due
    }

    /// The runtime has called the root agent's prompt hook.
    pub(super) fn prompt_hook_called(&mut self, text: &str) {
        if let Head::Runtime { sent: Sent::Prompt(texts), .. } = &self.head
            && texts.iter().any(|sent| sent == text)
        {
            self.head = Head::Nothing;
        }
    }

    /// Whether the runtime has taken all that was queued.
    pub(super) fn is_drained(&self) -> bool {
        self.waiting.is_empty() && matches!(self.head, Head::Nothing)
    }

    /// Whether the runtime has yet to take a request that was sent on this connection.
    pub(super) fn has_request_on(&self, connection: ConnectionId) -> bool {
        matches!(self.head, Head::Runtime { ticket, .. } if ticket.to == Some(Address::Runtime(connection)))
    }

    /// Whether an application still waits for a reply.
    pub(super) fn owes_replies(&self) -> bool {
        !self.waiting.is_empty() || !self.unanswered.is_empty()
    }

    pub(super) fn complete(&mut self, done: Ticket, completion: Completion, shared: &mut Shared) {
        if shared.pause.take_if(|pause| *pause == done).is_some() {
            return self.waiting.push_front(Item::Retry);
        }
        let is_refused = matches!(&completion, Completion::Reply(reply) if reply.is_error());
        match (std::mem::take(&mut self.head), completion) {
            (Head::Hook { run, prompt, judged }, Completion::ChainRan(outcome)) if run == done => {
                if let HookReply::UserPromptSubmitted(reply) = outcome.reply {
                    self.apply_steering_verdict(prompt, judged, reply, shared);
                }
            }
            (Head::Runtime { timer, .. }, Completion::Timer) if timer == Some(done) => {
                shared.has_stopped_waiting = true;
            }
            (head, completion) => {
                self.head = match head {
                    Head::Runtime { ticket, sent, .. } if ticket == done => {
                        taken(&sent, is_refused, shared)
                    }
                    head => head,
                };
                if let Completion::Reply(reply) = completion {
                    self.pass_reply(done, reply, shared);
                }
            }
        }
    }

    /// Sends whatever may go now.
    pub(super) fn advance(&mut self, start: &mut Start, shared: &mut Shared) {
        while matches!(self.head, Head::Nothing) && self.send_next(start, shared) {}
        let holds_up_others = !self.waiting.is_empty() || shared.phase != Phase::Open;
        if let Head::Runtime { timer: timer @ None, .. } = &mut self.head
            && holds_up_others
        {
            *timer = Some(shared.out.timer(Owner::Prompts, PATIENCE));
        }
        if !shared.turns.may_retry() || shared.phase != Phase::Open {
            for (connection, reply) in self.held_replies.drain(..) {
                shared.out.send_to_application(connection, reply);
            }
        }
    }

    /// Returns false if there is nothing to send yet.
    fn send_next(&mut self, start: &mut Start, shared: &mut Shared) -> bool {
        let has_clients = shared.clients.iter().next().is_some();
        if has_clients && shared.clients.iter().all(|client| client.opens == 0) {
            return false;
        }
        if let Some(Item::Prompt(prompt)) = self.waiting.front_mut() {
            // Of several messages, the runtime names the last.
            start.raise(|| prompt.messages().last()?["prompt"].as_str().map(str::to_owned), shared);
            if !start.is_done() {
                return false;
            }
        }
        let next = self.waiting.front();
        if shared.phase == Phase::Open
            && !matches!(next, Some(Item::Stop(_)))
            && let Some(context) = shared.turns.contexts.take_lost(next.is_some())
        {
            let notice = json!({"message": context, "options": {"passive": true}});
            let ticket = shared.call(Owner::Prompts, "session.sendSystemNotification", notice);
            self.head = Head::runtime(ticket, Sent::Other);
            return true;
        }
        match self.waiting.pop_front() {
            None => return false,
            Some(Item::Prompt(prompt)) => self.begin_prompt(prompt, shared),
            Some(Item::Stop(Some(request))) if !has_clients => {
                shared.out.refuse(request.connection, &request.message, &being_closed(shared));
            }
            Some(Item::Stop(Some(request))) => {
                let ticket =
                    self.pass_on(request.connection, request.message, Passed::Other, shared);
                self.head = Head::runtime(ticket, Sent::Stop);
            }
            Some(Item::Stop(None)) => {
                let ticket = shared.call(Owner::Prompts, "session.abort", json!({}));
                self.head = Head::runtime(ticket, Sent::Other);
            }
            // An empty list of messages runs a turn over the history as it is: no prompt and no tool is repeated.
            Some(Item::Retry) if shared.turns.is_pausing() => {
                shared.turns.restart();
                shared.out.push(Effect::Measure(shared.out.key, Measurement::Retry));
                let ticket =
                    shared.call(Owner::Prompts, "session.sendMessages", json!({"messages": []}));
                self.head = Head::runtime(ticket, Sent::Retry);
            }
            Some(Item::Retry) => {}
        }
        true
    }

    fn begin_prompt(&mut self, mut prompt: Prompt, shared: &mut Shared) {
        if shared.turns.is_at_rest() {
            shared.filter.expect_prompts(prompt.messages().len());
            // There is no turn to join. Should one begin meanwhile, the hook is still asked.
            if prompt.params["mode"] == "immediate" {
                prompt.params["mode"] = "enqueue".into();
            }
        }
        if prompt.is_steering() {
            self.judge_steering(prompt, Vec::new(), shared);
        } else {
            self.send_prompt(prompt, shared);
        }
    }

    /// Runs the chain on the first message that has no verdict, or sends the prompt if all have one.
    fn judge_steering(
        &mut self,
        mut prompt: Prompt,
        judged: Vec<JudgedPrompt>,
        shared: &mut Shared,
    ) {
        let Some(text) = prompt.texts().into_iter().nth(judged.len()) else {
            judged.into_iter().for_each(|judged| shared.sent_prompts.add_steering(judged));
            return self.send_prompt(prompt, shared);
        };
        let mut submitted = UserPromptSubmitted::default();
        (submitted.origin, submitted.prompt) = (shared.origin(), text);
        let run = shared.raise(Owner::Prompts, HookInput::UserPromptSubmitted(submitted));
        self.head = Head::Hook { run, prompt, judged };
    }

    /// As with the runtime's own hook, one blocked message stops all that were sent with it.
    fn apply_steering_verdict(
        &mut self,
        mut prompt: Prompt,
        mut judged: Vec<JudgedPrompt>,
        reply: UserPromptSubmittedReply,
        shared: &mut Shared,
    ) {
        if reply.decision.is_some() {
            shared.warn("policy_blocked", &reply.reason.unwrap_or_default());
            return prompt.drop_unsent(shared);
        }
        judged.push(prompt.rewrite(judged.len(), reply));
        self.judge_steering(prompt, judged, shared);
    }

    fn send_prompt(&mut self, mut prompt: Prompt, shared: &mut Shared) {
        let request = prompt.masked_request(shared);
        let (awaits_turn, was_at_rest) = (prompt.params["wait"] == true, shared.turns.is_at_rest());
        let kind = if prompt.is_send() {
            let steps = shared.turns.prompt_sent();
            shared.carry_out(steps);
            Passed::Send { awaits_turn, was_at_rest }
        } else {
            Passed::Other
        };
        shared.filter.expect_title();
        let ticket = self.pass_on(prompt.connection, request, kind, shared);
        let texts = if awaits_turn { prompt.texts() } else { Vec::new() };
        self.head = Head::runtime(ticket, Sent::Prompt(texts));
    }

    fn pass_on(
        &mut self,
        connection: ConnectionId,
        request: Message,
        kind: Passed,
        shared: &mut Shared,
    ) -> Ticket {
        let request_id = request.id_only();
        let ticket = shared.out.request(Owner::Prompts, Address::Runtime(connection), request);
        self.unanswered.push(Unanswered { ticket, connection, request_id, kind });
        ticket
    }

    fn pass_reply(&mut self, ticket: Ticket, reply: Message, shared: &mut Shared) {
        let Some(request) =
            self.unanswered.extract_if(.., |request| request.ticket == ticket).next()
        else {
            return;
        };
        let reply = reply.addressed_to(&request.request_id);
        match request.kind {
            Passed::Send { was_at_rest, .. } if reply.is_error() => {
                let steps = shared.turns.prompt_refused(was_at_rest);
                shared.carry_out(steps);
                if shared.turns.is_at_rest() {
                    shared.filter.expect_prompts(0);
                }
            }
            Passed::Send { awaits_turn: true, .. } => {
                return self.held_replies.push((request.connection, reply));
            }
            _ => {}
        }
        shared.out.send_to_application(request.connection, reply);
    }

    /// Drops the prompts that have not been sent, as the runtime does with those that it has queued.
    /// Returns whether there were any.
    pub(super) fn drop_prompts(&mut self, shared: &mut Shared) -> bool {
        let mut dropped = Vec::new();
        match std::mem::take(&mut self.head) {
            Head::Hook { prompt, .. } => dropped.push(prompt),
            head => self.head = head,
        }
        for item in std::mem::take(&mut self.waiting) {
            match item {
                Item::Prompt(prompt) => dropped.push(prompt),
                Item::Stop(_) => self.waiting.push_back(item),
                Item::Retry => {}
            }
        }
        let had_any = !dropped.is_empty();
        dropped.into_iter().for_each(|prompt| prompt.drop_unsent(shared));
        had_any
    }
}

impl Head {
    fn runtime(ticket: Ticket, sent: Sent) -> Self {
        Self::Runtime { ticket, sent, timer: None }
    }
}

/// The first words are the runtime's own.
fn being_closed(shared: &Shared) -> String {
    format!("Session not found: {} (it is being closed)", shared.id)
}

/// What the queue waits for once the runtime has answered the request at its head.
fn taken(sent: &Sent, is_refused: bool, shared: &mut Shared) -> Head {
    match sent {
        // The events of the stopped turn say which context was lost, and must not be taken for the next turn's.
        Sent::Stop => return Head::runtime(shared.catch_up(Owner::Prompts), Sent::Other),
        Sent::Retry if is_refused => {
            let steps = shared.turns.restart_refused();
            shared.carry_out(steps);
        }
        _ => {}
    }
    Head::Nothing
}
