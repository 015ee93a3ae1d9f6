//! One application's connection, and the connection to the runtime that belongs to it.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::timeout;

use super::Relay;
use super::access::Access;
use super::invocation::Invocation;
use super::reports::quotes_the_session;
use super::session::Session;
use crate::event::text;
use crate::runtime::{Anchor, check_version};
use crate::wire::{FrameError, Message, Peer, code, pump};
use crate::{Error, SessionEvent};

/// How long each step of winding down may take once one side is gone.
const GRACE: Duration = Duration::from_secs(5);

pub(super) struct Connection {
    pub(super) relay: Arc<Relay>,
    pub(super) application: Peer,
    pub(super) runtime: Peer,
    /// The hook calls that the runtime is waiting for.
    pub(super) invocations: Mutex<Vec<Arc<Invocation>>>,
    /// The application has shown the connection token, or needs none.
    is_trusted: AtomicBool,
    /// The runtime's token, which the relay shows for an application that needs none.
    lent_token: Option<String>,
    /// The application has told the runtime to exit.
    pub(super) expects_exit: AtomicBool,
}

/// A pair of streams.
pub(super) struct Duplex<R, W>(pub(super) R, pub(super) W);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SessionParams {
    session_id: String,
}

impl Connection {
    /// Relays until one side ends or `stop` resolves, and then ends the connection's sessions.
    pub(super) async fn run(
        relay: Arc<Relay>,
        application: Duplex<impl AsyncRead + Unpin, impl AsyncWrite + Send + Unpin + 'static>,
        runtime: Duplex<impl AsyncRead + Unpin, impl AsyncWrite + Send + Unpin + 'static>,
        mut anchor: Anchor,
        access: Option<Access>,
        stop: impl Future<Output = ()>,
    ) -> Result<(), Error> {
        let lent_token = access.as_ref().and_then(Access::token_to_lend);
        let this = Arc::new(Self {
            relay,
            application: Peer::new(application.1),
            runtime: Peer::new(runtime.1),
            invocations: Mutex::default(),
            is_trusted: AtomicBool::new(access.is_none() || lent_token.is_some()),
            lent_token,
            expects_exit: AtomicBool::new(false),
        });
        let mut from_application = pin!(async {
            // The application may begin with any call. Its own `connect` replaces this one.
            if let Some(token) = &this.lent_token {
                let _ = this.runtime.call("connect", &json!({"token": token})).await;
            }
            pump(application.0, |message| this.on_application(message)).await
        });
        let mut from_runtime = pin!(pump(runtime.0, |message| this.on_runtime(message)));
        let outcome = tokio::select! {
            end = &mut from_application => this.outlive_application(end, from_runtime, &mut anchor).await,
            () = stop => this.outlive_application(Ok(()), from_runtime, &mut anchor).await,
            end = &mut from_runtime => this.outlive_runtime(end, from_application).await,
        };
        anchor.lift();
        let _ = timeout(GRACE, this.application.close()).await;
        outcome
    }

    /// The session that a message's parameters name, if it is open.
    pub(super) fn session_of(&self, message: &Message) -> Option<Arc<Session>> {
        self.relay.session(&session_id(message)?)
    }

    /// Passes a message on to the runtime as it is.
    pub(super) fn pass_up(&self, message: Message) {
        self.runtime.forward(message, &self.application);
    }

    /// Answers a request of the application with an error.
    pub(super) fn refuse(&self, request: &Message, why: &str) {
        self.application.send(request.refuse(code::INTERNAL, why));
    }

    async fn outlive_application(
        self: &Arc<Self>,
        end: Result<(), FrameError>,
        from_runtime: impl Future,
        anchor: &mut Anchor,
    ) -> Result<(), Error> {
        let fault = end.err().filter(|error| !matches!(error, FrameError::Io(_)));
        let fault = fault.map(|error| format!("the application broke the protocol: {error}"));
        if let Some(fault) = &fault {
            self.application.send(Message::error(code::PARSE, fault));
        }
        self.application.give_up("the application has gone");
        self.relay.model_requests.remove_sender(&self.application);
        let wind_down = async {
            self.leave_sessions(GRACE).await;
            let _ = self.runtime.close().await;
            anchor.lift();
            tokio::time::sleep(GRACE).await;
        };
        tokio::select! {
            _ = from_runtime => {}
            _ = timeout(GRACE * 3, wind_down) => {}
        }
        self.runtime.give_up("the relay has closed the connection");
        self.lose_sessions("the Copilot runtime ended while the application was leaving", GRACE)
            .await;
        fault.map_or(Ok(()), |fault| Err(Error::Disconnected(fault)))
    }

    async fn outlive_runtime(
        self: &Arc<Self>,
        end: Result<(), FrameError>,
        from_application: impl Future,
    ) -> Result<(), Error> {
        let why = match end {
            Ok(()) | Err(FrameError::Io(_) | FrameError::CutOff) => {
                "the Copilot runtime ended unexpectedly".to_owned()
            }
            Err(error) => format!("the Copilot runtime broke the protocol: {error}"),
        };
        // A runtime that sent a bad frame is still alive, and must not take our silence for consent.
        self.refuse_invocations(None, &why);
        self.runtime.give_up(&why);
        let keep_reading = async {
            from_application.await;
            self.application.give_up("the application has gone");
            std::future::pending::<()>().await;
        };
        tokio::select! {
            () = self.lose_sessions(&why, GRACE) => {}
            () = keep_reading => {}
        }
        self.application.give_up(&why);
        drop(self.runtime.close());
        if self.expects_exit.load(Ordering::Relaxed) {
            Ok(())
        } else {
            Err(Error::Disconnected(why))
        }
    }

    fn on_application(self: &Arc<Self>, message: Message) {
        let Some(method) = message.method() else { return self.application.settle(message) };
        if !self.is_trusted.load(Ordering::Relaxed) && method != "connect" {
            return self
                .application
                .send(message.refuse(code::UNAUTHENTICATED, "AUTHENTICATION_REQUIRED"));
        }
        self.watch_for_notices(&message);
        match method {
            "connect" | "ping" => self.shake_hands(message),
            "session.create" | "session.resume" => drop(tokio::spawn(self.clone().open(message))),
            "session.send"
            | "session.sendMessages"
            | "session.queue.insertAt"
            | "session.fleet.start" => self.take_prompt(message),
            "session.queue.updateText" => self.edit_queued_prompt(message),
            "session.ui.ephemeralQuery" => self.mask_question(message),
            "session.name.set" => self.pass_name(message),
            "session.queue.sendNow" => self.decline_steering(&message, "steered"),
            "session.queue.appendSteering" => self.decline_steering(&message, "updated"),
            "session.abort" | "session.interruptMainTurn" | "session.suspend" => {
                self.stop_turn(message)
            }
            "session.permissions.handlePendingPermissionRequest" => self.settle_approval(message),
            "session.getMessages" | "session.eventLog.read" => self.read_open_history(message),
            "sessions.readPersistedEvents" => {
                drop(tokio::spawn(self.clone().read_history(message)))
            }
            "session.destroy" | "session.detach" | "session.shutdown" | "session.delete"
            | "sessions.close" | "sessions.delete" => self.close(message),
            "runtime.shutdown" => drop(tokio::spawn(self.clone().shut_down(message))),
            "llmInference.setProvider" => {
                let (application, runtime) = (self.application.clone(), self.runtime.clone());
                tokio::spawn(self.relay.model_requests.clone().add_sender(
                    message,
                    application,
                    runtime,
                ));
            }
            _ if quotes_the_session(method) => self.screen_reply(message),
            _ => self.pass_up(message),
        }
    }

    fn on_runtime(self: &Arc<Self>, message: Message) {
        match message.method() {
            None => self.runtime.settle(message),
            Some("session.event") => self.show_event(message),
            Some("hooks.invoke") => self.invoke(message),
            Some("host.event") => self.show_host_event(message),
            Some("llmInference.httpRequestStart" | "llmInference.httpRequestChunk") => {
                self.relay.model_requests.take(message, &self.runtime);
            }
            Some(_) => self.application.forward(message, &self.runtime),
        }
    }

    /// The runtime checks the token, so its verdict on `connect` is the relay's too.
    fn shake_hands(self: &Arc<Self>, mut request: Message) {
        if let Some(token) =
            self.lent_token.as_deref().filter(|_| request.method() == Some("connect"))
        {
            let mut params: Map<String, Value> = request.read("params").unwrap_or_default();
            params.insert("token".to_owned(), token.into());
            request.set("params", &params);
        }
        let this = self.clone();
        self.runtime.forward_with(request, &self.application, move |reply| {
            if reply.is_error() {
                return;
            }
            match check_version(&reply.pruned("result")) {
                Ok(()) => this.is_trusted.store(true, Ordering::Relaxed),
                Err(why) => {
                    *reply = Message::error(
                        code::INTERNAL,
                        this.relay.incompatibility.get_or_init(|| why),
                    )
                }
            }
        });
    }

    fn show_event(&self, message: Message) {
        let mut params = message.pruned("params");
        let id = text(&params["sessionId"]);
        if let Some(session) = self.relay.session(id) {
            // Each attached client gets its own copy from the runtime. One is screened, for them all.
            if session.is_led_by(self) {
                session.admit(SessionEvent::new(params["event"].take()), message);
            }
        } else if let Some(closed) = self.relay.closed_session(id) {
            closed.admit_late(SessionEvent::new(params["event"].take()), &self.application);
        } else {
            self.application.send(message);
        }
    }
}

pub(super) fn session_id(message: &Message) -> Option<String> {
    message.read::<SessionParams>("params").ok().map(|params| params.session_id)
}
