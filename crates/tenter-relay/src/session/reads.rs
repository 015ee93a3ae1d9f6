//! Requests whose replies quote the session, and must show no more than its live events did.

use serde_json::Value;
use tenter_wire::{Message, text};

use super::shared::{Phase, Shared};
use crate::interface::{Address, Completion, Owner, Ticket};
use crate::request::{Request, RequestKind};

#[derive(Default)]
pub(super) struct Reads(Vec<Read>);

struct Read {
    ticket: Ticket,
    request: Request,
    /// The task that a report is about.
    task_id: String,
    /// A reply that has overtaken its events, and waits for them.
    early_reply: Option<Message>,
}

impl Reads {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn pass_on(&mut self, mut request: Request, shared: &mut Shared) {
        let task_id = text(&request.params()["id"]).to_owned();
        let ticket = shared.out.request(
            Owner::Reads,
            Address::Runtime(request.connection),
            request.take_message(),
        );
        self.0.push(Read { ticket, request, task_id, early_reply: None });
    }

    pub(super) fn complete(&mut self, done: Ticket, completion: Completion, shared: &mut Shared) {
        let Some(mut read) = self.0.extract_if(.., |read| read.ticket == done).next() else {
            return;
        };
        let (mut reply, may_wait) = match (completion, read.early_reply.take()) {
            (Completion::Reply(reply), _) => (reply, shared.phase != Phase::Closed),
            (_, Some(reply)) => (reply, false),
            (_, None) => return,
        };
        if read.request.kind == RequestKind::Report {
            reply.edit("result", |result| {
                shared.filter.filter_tasks(result, &read.task_id) | shared.mask(result)
            });
        } else if !filter_history(&mut reply, may_wait, shared) {
            (read.ticket, read.early_reply) = (shared.catch_up(Owner::Reads), Some(reply));
            return self.0.push(read);
        }
        shared.out.send_to_application(
            read.request.connection,
            reply.addressed_to(&read.request.message),
        );
    }
}

/// Returns false, and changes nothing, if the reply should wait for the live events.
fn filter_history(reply: &mut Message, may_wait: bool, shared: &mut Shared) -> bool {
    let mut result = reply.pruned("result");
    let Some(Value::Array(events)) = result.get_mut("events") else { return true };
    if may_wait && shared.filter.is_behind(events) {
        return false;
    }
    if let Some(error) = shared.turns.held_error() {
        events.retain(|event| event["id"] != error.id());
    }
    shared.filter.filter_history(events);
    reply.set("result", &result);
    true
}
