//! One end of a connection: reads with back-pressure, writes in order, and matches replies to requests.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::BytesMut;
use futures_util::{SinkExt, StreamExt};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tenter_wire::{FrameError, Message, code, frame};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio_util::codec::{Decoder, Encoder, FramedRead, FramedWrite};

use crate::Error;

/// How much may have been read from one peer and not yet be written to the others.
const READ_AHEAD_BYTES: u32 = 1 << 20;
/// About what a queued message takes beyond its JSON.
const OVERHEAD_BYTES: usize = 512;

/// The far side of a connection.
///
/// Every request to it, forwarded or our own, gets a fresh number, so ids cannot collide.
#[derive(Clone)]
pub(crate) struct Peer {
    queue: mpsc::UnboundedSender<Outgoing>,
    calls: Arc<Mutex<Calls>>,
}

/// The share of [`READ_AHEAD_BYTES`] that one message takes, until the last clone is dropped.
///
/// It follows the message, and all that the message causes, through every queue. The queues thus
/// need no limits of their own, and a peer that does not read stops the reading of those that feed it.
#[derive(Clone, Default)]
pub(crate) struct ReadPermit(
    #[expect(dead_code, reason = "it is only held")] Option<Arc<OwnedSemaphorePermit>>,
);

enum Outgoing {
    Message(Message),
    /// Dropped once all before it is written.
    Permit(ReadPermit),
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
    original_id: String,
    on_reply: Box<dyn FnOnce(Message, ReadPermit) + Send>,
}

impl Peer {
    pub(crate) fn new(writer: impl AsyncWrite + Send + Unpin + 'static) -> Self {
        let (queue, queued) = mpsc::unbounded_channel();
        tokio::spawn(write_all(queued, writer));
        Self { queue, calls: Arc::default() }
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.calls, &other.calls)
    }

    /// Queues a message. A peer that has left is noticed by whoever reads from it.
    pub(crate) fn send(&self, message: Message) {
        let _ = self.queue.send(Outgoing::Message(message));
    }

    /// Holds `permit` until what is queued now has been written.
    pub(crate) fn hold_until_written(&self, permit: &ReadPermit) {
        let _ = self.queue.send(Outgoing::Permit(permit.clone()));
    }

    /// Sends a request. `on_reply` runs exactly once, before the peer's next message is read.
    pub(crate) fn request(
        &self,
        mut request: Message,
        on_reply: impl FnOnce(Message, ReadPermit) + Send + 'static,
    ) {
        let mut calls = self.calls.lock();
        if let Some(why) = calls.gone.clone() {
            drop(calls);
            return on_reply(Message::error(code::DISCONNECTED, &why), ReadPermit::default());
        }
        calls.last_id += 1;
        let (id, original_id) = (calls.last_id, request.raw("id").get().to_owned());
        calls.pending.insert(id, Call { original_id, on_reply: Box::new(on_reply) });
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
        self.request(Message::call(method, params), |reply, _| drop(sender.send(reply)));
        async {
            let closed = |_| Error::Disconnected("the connection was closed".to_owned());
            reply.await.map_err(closed)?.result().map_err(Error::from_reply)
        }
    }

    /// Sends a request whose reply does not matter.
    pub(crate) fn tell(&self, method: &str, params: &Value) {
        self.request(Message::call(method, params), |_, _| {});
    }

    /// Passes on a notification. A cancellation gets the id that its request has here.
    pub(crate) fn notify(&self, mut notification: Message) {
        if notification.method() == Some("$/cancelRequest") {
            let original_id = notification.pruned("params")["id"].to_string();
            let calls = self.calls.lock();
            let call = calls.pending.iter().find(|(_, call)| call.original_id == original_id);
            let Some((id, _)) = call else { return };
            notification.set("params", &json!({"id": id}));
        }
        self.send(notification);
    }

    /// Hands a reply from this peer to whoever waits for it.
    pub(crate) fn resolve_reply(&self, reply: Message, permit: ReadPermit) {
        let call = reply.read("id").ok().and_then(|id| self.calls.lock().pending.remove(&id));
        if let Some(call) = call {
            (call.on_reply)(reply, permit);
        }
    }

    /// Fails every request that waits for this peer, now or later.
    pub(crate) fn fail_requests(&self, why: &str) {
        let pending = {
            let mut calls = self.calls.lock();
            calls.gone.get_or_insert_with(|| why.to_owned());
            std::mem::take(&mut calls.pending)
        };
        for call in pending.into_values() {
            (call.on_reply)(Message::error(code::DISCONNECTED, why), ReadPermit::default());
        }
    }

    /// Ends the stream after what is queued. Awaiting the result waits until that is written.
    pub(crate) fn close(&self) -> oneshot::Receiver<()> {
        let (written, wait) = oneshot::channel();
        let _ = self.queue.send(Outgoing::Close(written));
        wait
    }
}

/// Reads messages until the stream ends. It waits for permits, and never for a hook.
pub(crate) async fn read_all(
    reader: impl AsyncRead + Unpin,
    mut handle: impl FnMut(Message, ReadPermit),
) -> Result<(), FrameError> {
    let budget = Arc::new(Semaphore::new(READ_AHEAD_BYTES as usize));
    let mut frames = FramedRead::new(reader, Frames);
    while let Some(message) = frames.next().await.transpose()? {
        let bytes = u32::try_from(queued_size(&message)).unwrap_or(u32::MAX);
        let permit = budget.clone().acquire_many_owned(bytes.min(READ_AHEAD_BYTES)).await;
        handle(message, ReadPermit(permit.ok().map(Arc::new)));
    }
    Ok(())
}

/// About how much memory a message takes.
pub(crate) fn queued_size(message: &Message) -> usize {
    message.size() + OVERHEAD_BYTES
}

async fn write_all(
    mut queued: mpsc::UnboundedReceiver<Outgoing>,
    writer: impl AsyncWrite + Unpin,
) -> Result<(), FrameError> {
    let mut frames = FramedWrite::new(writer, Frames);
    while let Some(outgoing) = queued.recv().await {
        match outgoing {
            Outgoing::Message(message) => frames.feed(message).await?,
            Outgoing::Permit(permit) => drop(permit),
            Outgoing::Close(_written) => return frames.close().await,
        }
        if queued.is_empty() {
            frames.flush().await?;
        }
    }
    frames.close().await
}

/// The protocol's framing, as a codec.
pub(crate) struct Frames;

impl Decoder for Frames {
    type Item = Message;
    type Error = FrameError;

    fn decode(&mut self, bytes: &mut BytesMut) -> Result<Option<Message>, FrameError> {
        frame::decode(bytes)
    }

    fn decode_eof(&mut self, bytes: &mut BytesMut) -> Result<Option<Message>, FrameError> {
        frame::decode_last(bytes)
    }
}

impl Encoder<Message> for Frames {
    type Error = FrameError;

    fn encode(&mut self, message: Message, bytes: &mut BytesMut) -> Result<(), FrameError> {
        frame::encode(&message, bytes);
        Ok(())
    }
}
