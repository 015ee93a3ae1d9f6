//! The events that one listener has not read yet. None is dropped, and memory stays flat.
//!
//! A listener may read only after the turn, so a full queue cannot make the session wait.
//! It goes on in a temporary file, which has no name and only its owner can open.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, ready};

use parking_lot::Mutex;
use serde_json::json;
use tenter_wire::Message;
use tokio::sync::mpsc;

use crate::SessionEvent;
use crate::peer::queued_size;

const MAX_BYTES_IN_MEMORY: usize = 8 << 20;

pub(super) struct EventSender {
    queue: Weak<Mutex<Queue>>,
    wake: mpsc::Sender<()>,
}

#[derive(Debug)]
pub(super) struct EventReceiver {
    queue: Arc<Mutex<Queue>>,
    woken: mpsc::Receiver<()>,
}

#[derive(Debug, Default)]
struct Queue {
    entries: VecDeque<Entry>,
    bytes_in_memory: usize,
    overflow: Option<Overflow>,
}

#[derive(Debug)]
enum Entry {
    InMemory(Message),
    /// This many events in a row.
    InFile(u64),
}

/// A file of messages, each after its length.
#[derive(Debug)]
struct Overflow {
    file: File,
    read_at: u64,
    write_at: u64,
}

pub(super) fn channel() -> (EventSender, EventReceiver) {
    let (queue, (wake, woken)) = (Arc::default(), mpsc::channel(1));
    (EventSender { queue: Arc::downgrade(&queue), wake }, EventReceiver { queue, woken })
}

impl EventSender {
    /// Queues a `session.event` notification. Returns false if the receiver has gone.
    pub(super) fn send(&self, notification: &Message) -> bool {
        let Some(queue) = self.queue.upgrade() else { return false };
        queue.lock().push(notification);
        let _ = self.wake.try_send(());
        true
    }
}

impl EventReceiver {
    /// `None` once the sender has gone and all is read.
    pub(super) fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<Option<SessionEvent>> {
        let mut has_ended = false;
        loop {
            let next = self.queue.lock().pop();
            if next.is_some() || has_ended {
                return Poll::Ready(next.map(to_event));
            }
            has_ended = ready!(self.woken.poll_recv(context)).is_none();
        }
    }
}

impl Queue {
    /// What the file does not take stays in memory.
    fn push(&mut self, message: &Message) {
        let size = queued_size(message);
        if self.bytes_in_memory + size <= MAX_BYTES_IN_MEMORY || self.store(message).is_err() {
            self.bytes_in_memory += size;
            self.entries.push_back(Entry::InMemory(message.clone()));
        } else if let Some(Entry::InFile(count)) = self.entries.back_mut() {
            *count += 1;
        } else {
            self.entries.push_back(Entry::InFile(1));
        }
    }

    fn store(&mut self, message: &Message) -> io::Result<()> {
        let overflow = self.overflow.take().map_or_else(Overflow::new, Ok)?;
        self.overflow.insert(overflow).write(message)
    }

    fn pop(&mut self) -> Option<io::Result<Message>> {
        match self.entries.pop_front()? {
            Entry::InMemory(message) => {
                self.bytes_in_memory -= queued_size(&message);
                return Some(Ok(message));
            }
            Entry::InFile(1) => {}
            Entry::InFile(count) => self.entries.push_front(Entry::InFile(count - 1)),
        }
        let message = self.overflow.as_mut().expect("the file stays until it is read").read();
        self.overflow.take_if(|overflow| overflow.read_at == overflow.write_at);
        if message.is_err() {
            // Where the next message starts is not known.
            self.overflow = None;
            self.entries.retain(|entry| matches!(entry, Entry::InMemory(_)));
        }
        Some(message)
    }
}

impl Overflow {
    fn new() -> io::Result<Self> {
        Ok(Self { file: tempfile::tempfile()?, read_at: 0, write_at: 0 })
    }

    fn write(&mut self, message: &Message) -> io::Result<()> {
        let body = serde_json::to_vec(message)?;
        self.file.seek(SeekFrom::Start(self.write_at))?;
        self.file.write_all(&body.len().to_ne_bytes())?;
        self.file.write_all(&body)?;
        self.write_at = self.file.stream_position()?;
        Ok(())
    }

    fn read(&mut self) -> io::Result<Message> {
        let mut length = [0; size_of::<usize>()];
        self.file.seek(SeekFrom::Start(self.read_at))?;
        self.file.read_exact(&mut length)?;
        let mut body = vec![0; usize::from_ne_bytes(length)];
        self.file.read_exact(&mut body)?;
        self.read_at = self.file.stream_position()?;
        Ok(Message::from_body(&body)?)
    }
}

fn to_event(notification: io::Result<Message>) -> SessionEvent {
    SessionEvent::new(match notification {
        Ok(notification) => notification.pruned("params")["event"].take(),
        Err(error) => {
            let message = format!("unread events were lost with their temporary file: {error}");
            json!({"type": "session.error", "data": {"errorType": "events_lost", "message": message}})
        }
    })
}

#[cfg(test)]
mod tests {
    use std::future::poll_fn;
    use std::ops::Range;

    use super::*;

    /// So many events fill the memory.
    const FULL: usize = 32;

    fn send(sender: &EventSender, numbers: Range<usize>) {
        let text = "x".repeat(MAX_BYTES_IN_MEMORY / FULL - 1024);
        for number in numbers {
            let event = json!({"event": {"data": {"number": number, "text": text}}});
            assert!(sender.send(&Message::call("session.event", &event)));
        }
    }

    async fn next(receiver: &mut EventReceiver) -> Option<SessionEvent> {
        poll_fn(|context| receiver.poll_next(context)).await
    }

    async fn assert_receives(receiver: &mut EventReceiver, numbers: Range<usize>) {
        for number in numbers {
            assert_eq!(next(receiver).await.unwrap().data()["number"], number);
        }
    }

    #[tokio::test]
    async fn unread_events_keep_their_order_in_bounded_memory_and_outlast_the_session() {
        let (sender, mut receiver) = channel();
        send(&sender, 0..FULL + 8);
        assert_receives(&mut receiver, 0..4).await;
        send(&sender, FULL + 8..FULL + 16);
        assert!(receiver.queue.lock().bytes_in_memory <= MAX_BYTES_IN_MEMORY);
        drop(sender);
        assert_receives(&mut receiver, 4..FULL + 16).await;
        assert_eq!(next(&mut receiver).await, None);
        assert!(receiver.queue.lock().overflow.is_none());
    }

    #[tokio::test]
    async fn events_stay_in_memory_if_the_file_cannot_be_written() {
        let (sender, mut receiver) = channel();
        let named = tempfile::NamedTempFile::new().unwrap();
        let read_only = File::open(named.path()).unwrap();
        receiver.queue.lock().overflow =
            Some(Overflow { file: read_only, read_at: 0, write_at: 0 });
        send(&sender, 0..FULL + 2);
        assert_receives(&mut receiver, 0..FULL + 2).await;
    }

    #[tokio::test]
    async fn a_file_that_cannot_be_read_is_reported_and_later_events_arrive() {
        let (sender, mut receiver) = channel();
        send(&sender, 0..FULL + 2);
        receiver.queue.lock().overflow.as_ref().unwrap().file.set_len(0).unwrap();
        assert_receives(&mut receiver, 0..FULL).await;
        assert_eq!(next(&mut receiver).await.unwrap().field("errorType"), "events_lost");
        send(&sender, 0..1);
        assert_receives(&mut receiver, 0..1).await;
    }
}
