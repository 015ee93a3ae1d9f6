//! `session.create` and `session.resume`: every session gets a chain, and asks for hooks.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};
use tenter_hooks::{Chain, StartSource};
use tokio::time::timeout;

use super::connection::Connection;
use super::history::Past;
use super::session::{Client, Session};
use crate::threads::Threads;
use crate::wire::Message;

/// A close waits for the application's `sessionEnd` callback, which has no deadline.
const TIME_TO_CLOSE: Duration = Duration::from_secs(10);

impl Connection {
    pub(super) async fn open(self: Arc<Self>, mut request: Message) {
        let mut params: Map<String, Value> = match request.read("params") {
            Ok(params) => params,
            Err(error) => {
                return self.refuse(&request, &format!("the options cannot be read: {error}"));
            }
        };
        let session =
            match self.prepare(&mut params, request.method() == Some("session.resume")).await {
                Ok(session) => session,
                Err(why) => return self.refuse(&request, &why),
            };
        let client = Client {
            application: self.application.clone(),
            runtime: self.runtime.clone(),
            wants_hooks: params.insert("hooks".to_owned(), true.into()) == Some(true.into()),
            grants_permissions: params.get("requestPermission") == Some(&true.into()),
            has_ended: false,
        };
        request.set("params", &params);

        // Events and hook calls may come before the reply.
        let (session, was_attached) = self.attach(session, client);
        let this = self.clone();
        self.runtime.forward_with(request, &self.application, move |reply| {
            if reply.is_error() && !was_attached {
                this.detach(&session);
            }
        });
    }

    /// Finds or makes the session, and adjusts the options that the runtime will get.
    async fn prepare(
        &self,
        params: &mut Map<String, Value>,
        resumes: bool,
    ) -> Result<Arc<Session>, String> {
        if let Some(why) = self.relay.incompatibility.get() {
            return Err(why.clone());
        }
        if params.get("cloud").is_some_and(|cloud| !cloud.is_null()) {
            return Err(
                "a cloud session runs its tools elsewhere, where tenter cannot judge them".into()
            );
        }
        let id = params.entry("sessionId").or_insert(Value::Null);
        if id.is_null() && !resumes {
            *id = uuid::Uuid::new_v4().to_string().into();
        }
        let id = id.as_str().ok_or("`sessionId` must be a string")?.to_owned();

        // The abort and the detach of a close that is under way would hit the new session.
        if let Some(old) = self.relay.session(&id).filter(|old| old.closing.is_cancelled()) {
            let _ = timeout(TIME_TO_CLOSE, old.closed.cancelled()).await;
        }
        let session = match self.relay.session(&id).filter(|open| !open.closing.is_cancelled()) {
            Some(session) => session,
            None => {
                let past =
                    if resumes { Past::read(&self.runtime, &id).await } else { Past::default() };
                let named =
                    params.get("workingDirectory").and_then(Value::as_str).map(PathBuf::from);
                let folder = absolute(named.or(past.folder).as_deref());
                let host = tenter_hosts::COPILOT;
                let chain =
                    Chain::open(&self.relay.hooks, host, &id, &folder, Arc::new(Threads)).await;
                let source = if resumes { StartSource::Resume } else { StartSource::New };
                Arc::new(Session::new(id, chain, folder, past.ledger, source))
            }
        };
        let redactor = session.chain.policy().model_request_redactor();
        self.relay.model_requests.open_session(&session.id, redactor, &self.runtime).await?;
        Ok(session)
    }

    /// Returns the session that holds the id now, and whether this client was already attached.
    fn attach(&self, prepared: Arc<Session>, client: Client) -> (Arc<Session>, bool) {
        let session = {
            let mut sessions = self.relay.sessions.lock();
            let open = sessions.entry(prepared.id.clone()).or_insert_with(|| prepared.clone());
            if open.closing.is_cancelled() {
                *open = prepared;
            }
            open.clone()
        };
        session.claim(&session.id);
        let mut state = session.state.lock();
        let known = state.clients.iter().position(|known| known.is_on(self));
        match known {
            Some(at) => state.clients[at] = client,
            None => state.clients.push(client),
        }
        drop(state);
        (session, known.is_some())
    }

    /// Takes this client off the session, and forgets the session with its last client.
    pub(super) fn detach(&self, session: &Arc<Session>) {
        let mut sessions = self.relay.sessions.lock();
        let mut state = session.state.lock();
        state.clients.retain(|client| !client.is_on(self));
        if !state.clients.is_empty() {
            return;
        }
        state.release();
        sessions.retain(|_, open| !Arc::ptr_eq(open, session));
        if !sessions.contains_key(&session.id) {
            self.relay.model_requests.close_session(&session.id);
        }
        self.relay.linger(session.clone());
        drop((state, sessions));
        session.closing.cancel();
        session.chain.drop_state();
        session.closed.cancel();
    }
}

/// The runtime runs in the relay's own working directory, and resolves a relative one from there.
fn absolute(folder: Option<&Path>) -> PathBuf {
    let folder = folder.filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned())
}
