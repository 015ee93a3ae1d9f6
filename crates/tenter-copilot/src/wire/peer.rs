//! One end of a connection: sends without waiting, and matches replies to requests.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::{SinkExt, StreamExt};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{mpsc, oneshot};
use tokio_util::codec::{FramedRead, FramedWrite};

use super::{FrameError, Frames, Message, code};
use crate::Error;

/// The far side of a connection.
///
/// Every request to it, forwarded or our own, gets a fresh number, so ids cannot collide.
#[derive(Clone)]
pub(crate) struct Peer {
    outbox: mpsc::UnboundedSender<Outgoing>,
    calls: Arc<Mutex<Calls>>,
}

enum Outgoing {
    Message(Message),
    /// Ends the stream. The sender is dropped once all before it is written.
    Close(oneshot::Sender<()>),
}

#[derive(Default)]
struct Calls {
    last_id: u64,
    pending: HashMap<u64, Call>,
    /// Why no reply will come any more.
    gone: Option<String>,
}

struct Call {
    /// The id that a forwarded request came with.
    first_id: String,
    on_reply: Box<dyn FnOnce(Message) + Send>,
}

impl Peer {
    pub(crate) fn new(writer: impl AsyncWrite + Send + Unpin + 'static) -> Self {
        let (outbox, queue) = mpsc::unbounded_channel();
        tokio::spawn(write_all(queue, writer));
        Self { outbox, calls: Arc::default() }
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.calls, &other.calls)
    }

    /// Queues a message. A peer that has left is noticed by whoever reads from it.
    pub(crate) fn send(&self, message: Message) {
        let _ = self.outbox.send(Outgoing::Message(message));
    }

    /// Sends a request. `on_reply` runs exactly once, before the peer's next message is read.
    pub(crate) fn request(
        &self,
        mut request: Message,
        on_reply: impl FnOnce(Message) + Send + 'static,
    ) {
        let mut calls = self.calls.lock();
        if let Some(why) = calls.gone.clone() {
            drop(calls);
            return on_reply(Message::error(code::DISCONNECTED, &why));
        }
        calls.last_id += 1;
        let (id, first_id) = (calls.last_id, request.raw("id").get().to_owned());
        calls.pending.insert(id, Call { first_id, on_reply: Box::new(on_reply) });
        request.set("id", &id);
        self.send(request);
    }

    /// Sends a request now, whether or not the result is awaited.
    pub(crate) fn call(
        &self,
        method: &str,
        params: &Value,
    ) -> impl Future<Output = Result<Value, Error>> + Send + use<> {
        let (sender, reply) = oneshot::channel();
        self.request(Message::call(method, params), |reply| drop(sender.send(reply)));
        async {
            let closed = |_| Error::Disconnected("the connection was closed".to_owned());
            reply.await.map_err(closed)?.into_result()
        }
    }

    /// Sends a request whose reply does not matter.
    pub(crate) fn tell(&self, method: &str, params: &Value) {
        self.request(Message::call(method, params), drop);
    }

    /// Passes on a request from `asker`, and passes the reply back once `edit` has seen it.
    pub(crate) fn forward_with(
        &self,
        request: Message,
        asker: &Self,
        edit: impl FnOnce(&mut Message) + Send + 'static,
    ) {
        let (asker, receipt) = (asker.clone(), request.receipt());
        self.request(request, move |mut reply| {
            edit(&mut reply);
            asker.send(reply.addressed_to(&receipt));
        });
    }

    /// Passes on a request or a notification from `sender` as it is.
    pub(crate) fn forward(&self, message: Message, sender: &Self) {
        if message.has_id() {
            self.forward_with(message, sender, |_| {});
        } else if message.method() == Some("$/cancelRequest") {
            self.forward_cancellation(message);
        } else {
            self.send(message);
        }
    }

    /// Hands a reply from this peer to whoever waits for it.
    pub(crate) fn settle(&self, reply: Message) {
        let call = reply.read("id").ok().and_then(|id| self.calls.lock().pending.remove(&id));
        if let Some(call) = call {
            (call.on_reply)(reply);
        }
    }

    /// Fails every request that waits for this peer, now or later.
    pub(crate) fn give_up(&self, why: &str) {
        let pending = {
            let mut calls = self.calls.lock();
            calls.gone = Some(why.to_owned());
            std::mem::take(&mut calls.pending)
        };
        for call in pending.into_values() {
            (call.on_reply)(Message::error(code::DISCONNECTED, why));
        }
    }

    /// Ends the stream after what is queued. Awaiting the result waits until that is written.
    pub(crate) fn close(&self) -> oneshot::Receiver<()> {
        let (written, wait) = oneshot::channel();
        let _ = self.outbox.send(Outgoing::Close(written));
        wait
    }

    fn forward_cancellation(&self, mut message: Message) {
        let first_id = message.pruned("params")["id"].to_string();
        let calls = self.calls.lock();
        if let Some((id, _)) = calls.pending.iter().find(|(_, call)| call.first_id == first_id) {
            message.set("params", &serde_json::json!({"id": id}));
            self.send(message);
        }
    }
}

/// Reads messages until the stream ends. `handle` never waits, so a pending hook stops nothing.
pub(crate) async fn pump(
    reader: impl AsyncRead + Unpin,
    mut handle: impl FnMut(Message),
) -> Result<(), FrameError> {
    let mut frames = FramedRead::new(reader, Frames);
    while let Some(message) = frames.next().await {
        handle(message?);
    }
    Ok(())
}

async fn write_all(
    mut queue: mpsc::UnboundedReceiver<Outgoing>,
    writer: impl AsyncWrite + Unpin,
) -> Result<(), FrameError> {
    let mut frames = FramedWrite::new(writer, Frames);
    while let Some(outgoing) = queue.recv().await {
        match outgoing {
            Outgoing::Message(message) if queue.is_empty() => frames.send(message).await?,
            Outgoing::Message(message) => frames.feed(message).await?,
            Outgoing::Close(_written) => return frames.close().await,
        }
    }
    frames.close().await
}
