//! One application's connection, and the connection to the runtime that belongs to it.
//!
//! The handshake and model requests are handled here. All else goes to the event loop.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::FutureExt;
use serde_json::{Map, Value, json};
use tenter_relay::{Address, ConnectionId, Input};
use tenter_wire::{FrameError, Message, code};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{Notify, oneshot};
use tokio::time::timeout;

use super::access::Access;
use super::command::{Command, Commands, Peers};
use super::model::ModelRequests;
use crate::Error;
use crate::peer::{Peer, ReadPermit, read_all};
use crate::runtime::{Process, StreamHolder, check_version};

/// How long the sessions of an application that has gone may take to close.
const TIME_TO_LEAVE: Duration = Duration::from_secs(30);
/// How long a peer may take to read what is left, and to close its side.
const TIME_TO_CLOSE: Duration = Duration::from_secs(5);

const APPLICATION_GONE: &str = "the application has gone";

/// What all connections to one runtime share.
pub(super) struct Shared {
    commands: Commands,
    model_requests: Arc<ModelRequests>,
    last_id: AtomicU64,
    /// Why the runtime cannot be used, once a handshake has shown that.
    incompatibility: OnceLock<String>,
}

pub(super) struct Connection {
    id: ConnectionId,
    shared: Arc<Shared>,
    application: Peer,
    runtime: Peer,
    /// The application has shown the connection token, or needs none.
    is_trusted: AtomicBool,
    /// The runtime's token, which the relay shows for an application that needs none.
    lent_token: Option<String>,
    has_runtime_spoken: AtomicBool,
    /// Has a permit once the application has sent a message, or has gone.
    application_spoke: Notify,
    /// The application has told the runtime to exit.
    expects_exit: AtomicBool,
}

/// How a connection reaches the runtime.
pub(super) enum Transport<'p> {
    /// It has the process to itself.
    Stdio(&'p mut Process),
    /// It shares a server, to which the application needs this access.
    Tcp(Access),
}

/// A pair of streams.
pub(super) struct Duplex<R, W>(pub(super) R, pub(super) W);

impl Shared {
    pub(super) fn new(commands: Commands, model_requests: Arc<ModelRequests>) -> Arc<Self> {
        Arc::new(Self {
            commands,
            model_requests,
            last_id: AtomicU64::new(0),
            incompatibility: OnceLock::new(),
        })
    }
}

impl Connection {
    /// Relays until one side ends or `stop` resolves, and then until the connection's sessions have ended.
    pub(super) async fn run(
        shared: Arc<Shared>,
        application: Duplex<impl AsyncRead + Unpin, impl AsyncWrite + Send + Unpin + 'static>,
        runtime: Duplex<impl AsyncRead + Unpin, impl AsyncWrite + Send + Unpin + 'static>,
        mut holder: StreamHolder,
        transport: Transport<'_>,
        stop: impl Future<Output = ()>,
    ) -> Result<(), Error> {
        let (access, process) = match transport {
            Transport::Stdio(process) => (None, Some(process)),
            Transport::Tcp(access) => (Some(access), None),
        };
        let lent_token = access.as_ref().and_then(Access::token_to_lend);
        let this = Arc::new(Self {
            id: ConnectionId(shared.last_id.fetch_add(1, Ordering::Relaxed)),
            shared,
            application: Peer::new(application.1),
            runtime: Peer::new(runtime.1),
            is_trusted: AtomicBool::new(access.is_none() || lent_token.is_some()),
            lent_token,
            has_runtime_spoken: AtomicBool::new(false),
            application_spoke: Notify::new(),
            expects_exit: AtomicBool::new(false),
        });
        let released = this.connect();
        let mut from_application = pin!(async {
            // The application may begin with any call. Its own `connect` replaces this one.
            if let Some(token) = &this.lent_token {
                let _ = this.runtime.call("connect", &json!({"token": token})).await;
            }
            read_all(application.0, |message, permit| this.on_application(message, permit)).await
        });
        let mut from_runtime =
            pin!(read_all(runtime.0, |message, permit| this.on_runtime(message, permit)));
        let outcome = tokio::select! {
            end = &mut from_application => this.after_application(end, from_runtime, released, &mut holder).await,
            () = stop => this.after_application(Ok(()), from_runtime, released, &mut holder).await,
            end = &mut from_runtime => this.after_runtime(end, from_application, released, process).await,
        };
        holder.release();
        this.shared.model_requests.remove_sender(&this.application);
        // The errors for the requests that were still open must be queued before the stream ends.
        let (disconnected, passed_on) = oneshot::channel();
        this.shared.commands.send(Command::Disconnect(this.id, disconnected));
        let _ = passed_on.await;
        let _ = timeout(TIME_TO_CLOSE, this.application.close()).await;
        outcome
    }

    /// The result resolves once no session uses the connection any more.
    fn connect(&self) -> impl Future<Output = ()> + use<> {
        let (in_use, released) = oneshot::channel();
        let (application, runtime) = (self.application.clone(), self.runtime.clone());
        self.shared
            .commands
            .send(Command::Connect(self.id, Peers { application, runtime, in_use: Some(in_use) }));
        released.map(drop)
    }

    /// The runtime often runs a pending tool when its connection drops, so that is closed last.
    async fn after_application(
        &self,
        end: Result<(), FrameError>,
        from_runtime: impl Future,
        released: impl Future<Output = ()>,
        holder: &mut StreamHolder,
    ) -> Result<(), Error> {
        let fault = end.err().filter(|error| !matches!(error, FrameError::Io(_)));
        let fault = fault.map(|error| format!("the application broke the protocol: {error}"));
        if let Some(fault) = &fault {
            self.application.send(Message::error(code::PARSE, fault));
        }
        self.shared.commands.input(Input::ApplicationGone(self.id));
        self.application.fail_requests(APPLICATION_GONE);
        self.shared.model_requests.remove_sender(&self.application);

        let (mut released, mut from_runtime) =
            (pin!(released), pin!(from_runtime.map(drop).fuse()));
        let has_left = tokio::select! {
            left = timeout(TIME_TO_LEAVE, &mut released) => left.is_ok(),
            () = &mut from_runtime => false,
        };
        if has_left {
            let close = async {
                let _ = self.runtime.close().await;
                holder.release();
                std::future::pending::<()>().await;
            };
            tokio::select! {
                _ = timeout(TIME_TO_CLOSE, close) => {}
                () = from_runtime => {}
            }
            self.runtime.fail_requests("the relay has closed the connection");
        } else {
            self.lose_runtime("the Copilot runtime ended while the application was leaving");
            released.await;
            let _ = timeout(TIME_TO_CLOSE, self.runtime.close()).await;
        }
        fault.map_or(Ok(()), |fault| Err(Error::Disconnected(fault)))
    }

    async fn after_runtime(
        &self,
        end: Result<(), FrameError>,
        from_application: impl Future,
        released: impl Future<Output = ()>,
        process: Option<&mut Process>,
    ) -> Result<(), Error> {
        let was_starting = !self.has_runtime_spoken.load(Ordering::Relaxed);
        let why = match (end, process.filter(|_| was_starting)) {
            (Err(error), _) if !matches!(error, FrameError::Io(_) | FrameError::CutOff) => {
                format!("the Copilot runtime broke the protocol: {error}")
            }
            (_, Some(process)) => format!(
                "the Copilot runtime ended while starting: {}",
                process.describe_end().await
            ),
            (_, None) => "the Copilot runtime ended unexpectedly".to_owned(),
        };
        self.lose_runtime(&why);
        // The application still answers its `sessionEnd` callbacks.
        let keep_reading = async {
            from_application.await;
            self.application.fail_requests(APPLICATION_GONE);
            self.application_spoke.notify_one();
            std::future::pending::<()>().await;
        };
        // An SDK may have closed our stderr, and then learns the cause only from its first request.
        let has_learned = async {
            released.await;
            if was_starting {
                let _ = timeout(TIME_TO_CLOSE, self.application_spoke.notified()).await;
            }
        };
        tokio::select! {
            () = has_learned => {}
            () = keep_reading => {}
        }
        self.application.fail_requests(&why);
        // A runtime that sent a bad frame is still alive, and must get its denials.
        let _ = timeout(TIME_TO_CLOSE, self.runtime.close()).await;
        if self.expects_exit.load(Ordering::Relaxed) {
            Ok(())
        } else {
            Err(Error::Disconnected(why))
        }
    }

    fn lose_runtime(&self, why: &str) {
        self.shared.commands.input(Input::RuntimeGone(self.id, why.to_owned()));
        self.runtime.fail_requests(why);
    }

    fn on_application(self: &Arc<Self>, message: Message, permit: ReadPermit) {
        self.application_spoke.notify_one();
        let Some(method) = message.method() else {
            return self.application.resolve_reply(message, permit);
        };
        let refuse = |code, why| {
            self.application.send(message.refuse(code, why));
            self.application.hold_until_written(&permit);
        };
        if !self.is_trusted.load(Ordering::Relaxed) && method != "connect" {
            return refuse(code::UNAUTHENTICATED, "AUTHENTICATION_REQUIRED");
        }
        match (method, self.shared.incompatibility.get()) {
            ("connect" | "ping", _) => self.shake_hands(message, &permit),
            ("session.create" | "session.resume", Some(why)) => refuse(code::INTERNAL, why),
            ("llmInference.setProvider", _) => {
                let (application, runtime) = (self.application.clone(), self.runtime.clone());
                tokio::spawn(self.shared.model_requests.clone().add_sender(
                    message,
                    application,
                    runtime,
                ));
            }
            ("llmInference.httpResponseStart" | "llmInference.httpResponseChunk", _) => {
                self.shared.model_requests.follow_response(&message);
                self.pass_to_machine(Address::Application(self.id), message, permit);
            }
            _ => {
                self.expects_exit.fetch_or(method == "runtime.shutdown", Ordering::Relaxed);
                self.pass_to_machine(Address::Application(self.id), message, permit);
            }
        }
    }

    fn on_runtime(&self, message: Message, permit: ReadPermit) {
        self.has_runtime_spoken.store(true, Ordering::Relaxed);
        match message.method() {
            None => self.runtime.resolve_reply(message, permit),
            Some("llmInference.httpRequestStart" | "llmInference.httpRequestChunk") => {
                self.shared.model_requests.take(message, &self.runtime);
            }
            Some(_) => self.pass_to_machine(Address::Runtime(self.id), message, permit),
        }
    }

    fn pass_to_machine(&self, from: Address, message: Message, permit: ReadPermit) {
        self.shared.commands.send(Command::Input(Input::Message { from, message }, permit));
    }

    /// The runtime checks the token too, and nothing else passes until it has accepted `connect`.
    fn shake_hands(self: &Arc<Self>, mut request: Message, permit: &ReadPermit) {
        if let Some(token) =
            self.lent_token.as_deref().filter(|_| request.method() == Some("connect"))
        {
            let mut params: Map<String, Value> = request.read("params").unwrap_or_default();
            params.insert("token".to_owned(), token.into());
            request.set("params", &params);
        }
        let (this, request_id) = (self.clone(), request.id_only());
        self.runtime.request(request, move |mut reply, permit| {
            if !reply.is_error() {
                match check_version(&reply.pruned("result")) {
                    Ok(()) => this.is_trusted.store(true, Ordering::Relaxed),
                    Err(why) => {
                        reply = Message::error(
                            code::INTERNAL,
                            this.shared.incompatibility.get_or_init(|| why),
                        )
                    }
                }
            }
            let to = Address::Application(this.id);
            this.shared.commands.send(Command::PassBack(
                to,
                reply.addressed_to(&request_id),
                permit,
            ));
        });
        self.runtime.hold_until_written(permit);
    }
}
