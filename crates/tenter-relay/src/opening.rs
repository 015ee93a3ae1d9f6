//! A session's first phase: its history is read, and then its policy is loaded.

use std::path::PathBuf;

use serde_json::{Map, Value, json};
use tenter_wire::Message;

use crate::filter::StoredHistory;
use crate::interface::{ChainSettings, Completion, Effect, Owner};
use crate::outbox::Outbox;
use crate::request::{Request, RequestKind};

const EVENTS_PER_PAGE: usize = 1000;

pub(crate) struct Opening {
    pub(crate) id: String,
    pub(crate) out: Outbox,
    /// A create, a resume, or a read of the history of a session that is not open.
    pub(crate) first: Request,
    /// The requests that have named the session since.
    pub(crate) waiting: Vec<Request>,
    pub(crate) history: StoredHistory,
}

impl Opening {
    pub(crate) fn new(id: String, first: Request, out: Outbox) -> Self {
        let history = StoredHistory::new(out.timestamp());
        let mut opening = Self { id, out, first, waiting: Vec::new(), history };
        match opening.first.kind {
            RequestKind::Create => opening.open_chain(),
            _ => opening.read_page(None),
        }
        opening
    }

    /// Returns the settings, or why there are none, once the phase is over.
    pub(crate) fn complete(
        &mut self,
        completion: Completion,
    ) -> Option<Result<ChainSettings, String>> {
        match completion {
            Completion::ChainOpened(settings) => return Some(settings),
            // If there is no such session, the runtime says so in its reply to the first request.
            Completion::Reply(reply) if reply.is_error() => {
                self.history.mark_incomplete();
                self.open_chain();
            }
            Completion::Reply(reply) => {
                let page = reply.pruned("result");
                self.history.read(page["events"].as_array().map_or(&[], Vec::as_slice));
                if page["hasMore"] == true {
                    self.read_page(Some(&page["cursor"]));
                } else {
                    self.open_chain();
                }
            }
            _ => {}
        }
        None
    }

    fn read_page(&mut self, cursor: Option<&Value>) {
        let mut params = json!({"sessionId": self.id, "max": EVENTS_PER_PAGE});
        if let Some(cursor) = cursor {
            params["cursor"] = cursor.clone();
        }
        let connection = self.first.connection;
        self.out.call(Owner::Opening, connection, "sessions.readPersistedEvents", &params);
    }

    fn open_chain(&mut self) {
        let opens = self.first.kind != RequestKind::History;
        let named = self.first.params()["workingDirectory"].as_str().map(PathBuf::from);
        let effect = Effect::OpenChain {
            session_id: self.id.clone(),
            folder: named.filter(|_| opens).or(self.history.folder.take()),
            opened_on: opens.then_some(self.first.connection),
            ticket: self.out.ticket(Owner::Opening),
        };
        self.out.push(effect);
    }
}

/// Checks a create or a resume, and returns the session's id. `new_id` is put in if it names none.
pub(crate) fn check_options(
    message: &mut Message,
    new_id: Option<String>,
) -> Result<String, String> {
    let mut params: Map<String, Value> =
        message.read("params").map_err(|error| format!("the options cannot be read: {error}"))?;
    if params.get("cloud").is_some_and(|cloud| !cloud.is_null()) {
        return Err(
            "a cloud session runs its tools elsewhere, where tenter cannot judge them".into()
        );
    }
    let id = params.entry("sessionId").or_insert(Value::Null);
    if id.is_null() {
        *id = new_id.into();
    }
    let id = id.as_str().ok_or("`sessionId` must be a string")?.to_owned();
    message.set("params", &params);
    Ok(id)
}
