//! The ways in which a session ends. Each raises `sessionEnd` once, and lets no tool run unjudged.
//!
//! The relay raises the hook itself, before the runtime hears of the close: the runtime would not
//! raise it for every way, and could no longer record a summary.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tenter_hooks::{EndReason, SessionEnd, SessionEndReply};
use tokio::time::timeout;

use super::connection::Connection;
use super::invocation::Callbacks;
use super::session::{Client, Session};
use crate::screen::PRIVATE_NOTE;
use crate::turn::Ending;
use crate::wire::Message;

const SUMMARY: &str = "tenter_session_summary";

impl Connection {
    /// The application closes or deletes a session.
    pub(super) fn close(self: &Arc<Self>, request: Message) {
        let session = self.session_of(&request).filter(|session| session.client_on(self).is_some());
        let Some(session) = session else { return self.pass_up(request) };
        let (this, ending) = (self.clone(), self.halt(&session));
        tokio::spawn(async move {
            this.end(&session, ending).await;
            let connection = this.clone();
            this.runtime
                .forward_with(request, &this.application, move |_| connection.detach(&session));
        });
    }

    /// The application tells the runtime to exit.
    pub(super) async fn shut_down(self: Arc<Self>, request: Message) {
        self.expects_exit.store(true, Ordering::Relaxed);
        let sessions = self.sessions();
        join_all(sessions.iter().map(|session| self.end(session, self.halt(session)))).await;
        self.pass_up(request);
    }

    /// The application is gone. Left alone, the runtime would go on with the turn and no hooks.
    pub(super) async fn leave_sessions(self: &Arc<Self>, patience: Duration) {
        self.refuse_invocations(None, "the application has gone");
        let leave = async |session: Arc<Session>| {
            let _ = timeout(patience, self.end(&session, self.halt(&session))).await;
            let params = json!({"sessionId": session.id});
            let _ = timeout(patience, self.runtime.call("session.detach", &params)).await;
            self.detach(&session);
        };
        join_all(self.sessions().into_iter().map(leave)).await;
    }

    /// The runtime is gone.
    pub(super) async fn lose_sessions(self: &Arc<Self>, why: &str, patience: Duration) {
        let lose = async |session: Arc<Session>| {
            let mut ending = session.state.lock().turns.ending();
            (ending.reason, ending.error) = (EndReason::Error, Some(why.to_owned()));
            session.begin_closing();
            // The error comes first for applications that wait for it or for idleness.
            if session.is_led_by(self) && !self.expects_exit.load(Ordering::Relaxed) {
                session.announce("session.error", json!({"errorType": "runtime", "message": why}));
                session.announce("session.idle", json!({}));
            }
            let _ = timeout(patience, self.end(&session, ending)).await;
            self.detach(&session);
        };
        join_all(self.sessions().into_iter().map(lose)).await;
    }

    /// The runtime raises `sessionEnd` although the application has not closed the session.
    pub(super) async fn end_unasked(&self, session: &Arc<Session>) {
        if session.client_on(self).is_some_and(|client| !client.has_ended) {
            let ending = session.state.lock().turns.ending();
            self.end(session, ending).await;
            self.detach(session);
        }
    }

    /// Raises this client's `sessionEnd`, unless that has happened.
    async fn end(&self, session: &Session, ending: Ending) {
        let client = {
            let mut state = session.state.lock();
            let mut unended = state.clients.iter_mut().filter(|client| !client.has_ended);
            let Some(client) = unended.find(|client| client.is_on(self)) else { return };
            client.has_ended = true;
            client.clone()
        };
        let mut end = SessionEnd::default();
        end.origin = session.origin_now();
        end.metrics = session.chain.metrics(end.origin.timestamp);
        (end.reason, end.final_message, end.error) =
            (ending.reason, ending.final_message, ending.error);

        let callbacks = Callbacks::at_end(session, &client);
        let reply = session.run(end, &callbacks).await;
        record_summary(session, &client, &reply).await;
        // What the refused hooks leave withheld must be noted in the history while that is open.
        session.store_notes().await;
    }

    fn sessions(&self) -> Vec<Arc<Session>> {
        let open: Vec<Arc<Session>> = self.relay.sessions.lock().values().cloned().collect();
        open.into_iter().filter(|session| session.client_on(self).is_some()).collect()
    }

    /// Stops the agent if this is its last client, and says how the session ends.
    fn halt(&self, session: &Session) -> Ending {
        let (ending, is_busy, is_last) = {
            let state = session.state.lock();
            let mut others = state.clients.iter().filter(|client| !client.is_on(self));
            (state.turns.ending(), state.turns.is_busy(), others.all(|client| client.has_ended))
        };
        if is_last {
            session.begin_closing();
        }
        self.refuse_invocations(Some(&session.id), "the session was closed");
        if is_last && is_busy {
            self.runtime.tell("session.abort", &json!({"sessionId": session.id}));
        }
        ending
    }
}

async fn record_summary(session: &Session, client: &Client, reply: &SessionEndReply) {
    let actions = reply.cleanup_actions.iter().map(|action| format!("Cleanup: {action}"));
    let lines: Vec<String> = reply.session_summary.iter().cloned().chain(actions).collect();
    if lines.is_empty() {
        return;
    }
    let message = Value::from(lines.join("\n"));
    let kind = if reply.suppress_output { PRIVATE_NOTE } else { SUMMARY };
    let note = json!({"sessionId": session.id, "type": kind, "message": message});
    if client.runtime.call("session.log", &note).await.is_err() && !reply.suppress_output {
        session.announce("session.info", json!({"infoType": SUMMARY, "message": message}));
    }
}
