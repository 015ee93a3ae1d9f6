//! One conversation with the agent.

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::Stream;
use serde_json::{Value, json};
use tenter_wire::{Message, code};
use tokio::time::timeout;

use super::event_queue::EventReceiver;
use super::{Link, SessionOptions};
use crate::{Error, SessionEvent};

/// How long a turn that has outrun its deadline gets to stop.
const TIME_TO_ABORT: Duration = Duration::from_secs(5);

/// An open session. Dropping it closes it in the background; [`Session::close`] waits for that.
pub struct Session {
    link: Arc<Link>,
    id: String,
    is_open: bool,
}

/// A session's events, from the moment that they were asked for until it is closed.
///
/// None is lost: they queue until they are read, beyond 8 MiB in a temporary file.
#[derive(Debug)]
pub struct Events(EventReceiver);

impl Session {
    /// The id by which it can be resumed.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The events from now on.
    pub fn events(&self) -> Events {
        Events(self.link.router.listen(&self.id))
    }

    /// Sends a prompt, and returns without waiting for the turn.
    pub async fn send(&self, prompt: &str) -> Result<(), Error> {
        self.call("session.send", json!({"prompt": prompt})).await.map(drop)
    }

    /// Sends a prompt, waits until the agent is idle, and returns its last answer.
    ///
    /// There is no answer where a hook suppressed it or skipped the turn's error. A turn that
    /// outruns `deadline` is aborted.
    pub async fn send_and_wait(
        &self,
        prompt: &str,
        deadline: Duration,
    ) -> Result<Option<String>, Error> {
        let mut events = self.events();
        let turn = async {
            self.send(prompt).await?;
            events.answer().await
        };
        if let Ok(answer) = timeout(deadline, turn).await {
            return answer;
        }
        self.link.relay.turn_timed_out(&self.id);
        let wind_down = async { tokio::join!(self.abort(), events.answer()) };
        let _ = timeout(TIME_TO_ABORT, wind_down).await;
        Err(Error::Timeout(deadline))
    }

    /// Ends the turn under way. The session stays usable.
    pub async fn abort(&self) -> Result<(), Error> {
        self.call("session.abort", json!({})).await.map(drop)
    }

    /// Changes the options that are set in `options`, and leaves the others.
    pub async fn update(&self, options: SessionOptions) -> Result<(), Error> {
        if let Some(handler) = options.on_permission {
            self.link.router.set_handler(&self.id, handler);
        }
        self.call("session.options.update", options.params.into()).await.map(drop)
    }

    /// Makes any other call on this session, such as `session.getMessages`. `sessionId` is added
    /// to `params`, which is an object or null.
    pub async fn call(&self, method: &str, mut params: Value) -> Result<Value, Error> {
        if params.is_object() || params.is_null() {
            params["sessionId"] = self.id.as_str().into();
        }
        self.link.peer.call(method, &params).await
    }

    /// Raises `sessionEnd` and closes the session. Its history stays, so it can be resumed.
    pub async fn close(mut self) -> Result<(), Error> {
        self.is_open = false;
        let closed = self.call("session.destroy", json!({})).await;
        self.link.router.remove(&self.id);
        closed.map(drop)
    }

    pub(super) async fn open(
        link: Arc<Link>,
        method: &str,
        id: String,
        options: SessionOptions,
    ) -> Result<Self, Error> {
        if !link.router.add(&id) {
            return Err(Error::Rpc {
                code: code::INTERNAL,
                message: format!("session {id} is open already"),
            });
        }
        let mut params = link.default_options.clone();
        params.extend(options.params);
        if let Some(handler) = options.on_permission {
            link.router.set_handler(&id, handler);
        }
        // The hooks run in the relay, so this client must not be asked for callbacks.
        params.remove("hooks");
        params.insert("requestPermission".to_owned(), true.into());
        let mut session = Self { link, id, is_open: true };
        let opened = session.call(method, params.into()).await;
        if opened.is_err() {
            session.is_open = false;
            session.link.router.remove(&session.id);
        }
        opened.map(|_| session)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.is_open {
            let (router, id) = (self.link.router.clone(), self.id.clone());
            let close = Message::call("session.destroy", &json!({"sessionId": id}));
            self.link.peer.request(close, move |_, _| router.remove(&id));
        }
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Session").field("id", &self.id).finish_non_exhaustive()
    }
}

impl Events {
    /// The next event, or `None` once the session is closed.
    pub async fn next(&mut self) -> Option<SessionEvent> {
        poll_fn(|context| self.0.poll_next(context)).await
    }

    /// Follows the root agent until it is idle.
    async fn answer(&mut self) -> Result<Option<String>, Error> {
        let mut answer = Ok(None);
        while let Some(event) = self.next().await {
            let text = |field| event.field(field).to_owned();
            match event.kind() {
                _ if !event.is_root() => {}
                "assistant.message" => {
                    answer = Ok(Some(text("content")).filter(|said| !said.is_empty()))
                }
                "session.warning" if event.field("warningType") == "policy_blocked" => {
                    answer = Err(Error::Blocked(text("message")));
                }
                "session.error"
                    if matches!(event.field("errorType"), "runtime" | "events_lost") =>
                {
                    return Err(Error::Disconnected(text("message")));
                }
                "session.error" => answer = Err(Error::Turn(text("message"))),
                "session.idle" if event.data()["aborted"] == true => return Err(Error::Aborted),
                "session.idle" => return answer,
                _ => {}
            }
        }
        Err(Error::Disconnected("the session was closed during the turn".to_owned()))
    }
}

impl Stream for Events {
    type Item = SessionEvent;

    fn poll_next(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<SessionEvent>> {
        self.0.poll_next(context)
    }
}
