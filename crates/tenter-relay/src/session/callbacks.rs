//! Runs of the chain, and the hook calls that the relay makes to applications.

use std::collections::HashMap;

use serde_json::{Value, json};
use tenter_hooks::{HookError, HookKind};
use tenter_wire::{Message, RpcError, code};

use crate::interface::{Address, Completion, ConnectionId, Effect, HookInput, Owner, Ticket};
use crate::outbox::Outbox;

pub(super) const CLOSED: &str = "the session was closed";

#[derive(Default)]
pub(super) struct Callbacks {
    runs: HashMap<Ticket, Run>,
    /// The hook calls that an application has yet to answer.
    asked: Vec<Asked>,
}

struct Run {
    kind: HookKind,
    /// Whom the chain may still ask, in its order. `None` for an application that has left since.
    applications: Vec<Option<ConnectionId>>,
    /// The parameters of each call, but for the input.
    params: Value,
}

struct Asked {
    ticket: Ticket,
    connection: ConnectionId,
    /// The chain that waits for the answer, if one does.
    run: Option<Ticket>,
}

impl Callbacks {
    /// Starts the chain. `params` are those of the runtime's own call, where it made one.
    pub(super) fn run_chain(
        &mut self,
        out: &mut Outbox,
        owner: Owner,
        (input, unreadable): (HookInput, Option<HookError>),
        applications: Vec<ConnectionId>,
        params: &Value,
    ) -> Ticket {
        let fields = params.as_object().into_iter().flatten().filter(|(name, _)| *name != "input");
        let run = Run {
            kind: input.kind(),
            applications: applications.into_iter().map(Some).collect(),
            params: fields.map(|(name, value)| (name.as_str(), value.clone())).collect(),
        };
        let (ticket, callbacks) = (out.ticket(owner), run.applications.len());
        self.runs.insert(ticket, run);
        out.push(Effect::RunChain { input: Box::new(input), unreadable, callbacks, ticket });
        ticket
    }

    pub(super) fn chain_ran(&mut self, run: Ticket) {
        self.runs.remove(&run);
    }

    /// A chain has reached an application's callback.
    pub(super) fn reached(&mut self, out: &mut Outbox, run: Ticket, index: usize, input: Value) {
        let Some(state) = self.runs.get(&run) else { return };
        let Some(connection) = state.applications.get(index).copied().flatten() else {
            return self.resume(out, run, &Message::error(code::DISCONNECTED, CLOSED));
        };
        let mut params = state.params.clone();
        (params["hookType"], params["input"]) = (json!(state.kind), input);
        let call = Message::call("hooks.invoke", &params);
        let ticket = out.request(Owner::Callbacks, Address::Application(connection), call);
        self.asked.push(Asked { ticket, connection, run: Some(run) });
    }

    /// Asks an application about a hook that tenter has no type for, outside any chain.
    pub(super) fn ask(
        &mut self,
        out: &mut Outbox,
        connection: ConnectionId,
        call: Message,
    ) -> Ticket {
        let ticket = out.request(Owner::HookCalls, Address::Application(connection), call);
        self.asked.push(Asked { ticket, connection, run: None });
        ticket
    }

    /// Takes the reply to any request. Only those that were made here have an effect.
    pub(super) fn replied(&mut self, out: &mut Outbox, ticket: Ticket, reply: &Message) {
        let asked = self.asked.extract_if(.., |asked| asked.ticket == ticket).next();
        if let Some(run) = asked.and_then(|asked| asked.run) {
            self.resume(out, run, reply);
        }
    }

    /// Fails every call to this application, in chains that are running too. Returns whether it
    /// had any to answer.
    pub(super) fn cancel(&mut self, out: &mut Outbox, connection: ConnectionId) -> bool {
        for run in self.runs.values_mut() {
            run.applications
                .iter_mut()
                .for_each(|known| _ = known.take_if(|known| *known == connection));
        }
        let asked = self.asked.iter().filter(|asked| asked.connection == connection);
        let failure = || Completion::Reply(Message::error(code::DISCONNECTED, CLOSED));
        let before = out.completed.len();
        out.completed.extend(asked.map(|asked| (asked.ticket, failure())));
        out.completed.len() > before
    }

    fn resume(&self, out: &mut Outbox, run: Ticket, reply: &Message) {
        let kind = self.runs.get(&run).map(|run| run.kind);
        let output = match reply.result() {
            Ok(result) => Ok(output_in(result)),
            Err(error) if kind.is_some_and(|kind| means_no_reply(&error, kind)) => Ok(Value::Null),
            Err(error) => Err(error.into()),
        };
        out.push(Effect::ResumeChain { run, output });
    }
}

/// Whether an application's error is no failure of its callback.
fn means_no_reply(error: &RpcError, kind: HookKind) -> bool {
    // Older SDKs answer so for a hook that is newer than they are.
    let is_unknown = || error.message.to_lowercase().contains("unknown hook type");
    let has_left = error.code == code::DISCONNECTED;
    match kind {
        HookKind::SessionStart => has_left,
        HookKind::AgentStop => has_left || is_unknown(),
        HookKind::UserPromptTransformed
        | HookKind::PreMcpToolCall
        | HookKind::PostToolUseFailure => is_unknown(),
        _ => false,
    }
}

/// Anything but an object is passed on: the chain takes it as no reply if it is empty, else as unreadable.
fn output_in(result: Value) -> Value {
    match result {
        Value::Object(mut fields) => fields.remove("output").unwrap_or_default(),
        other => other,
    }
}
