//! Plays the part of `tenter-copilot` that matches replies to requests.

use std::collections::BTreeMap;

use tenter_relay::{Address, Ticket};
use tenter_wire::Message;

/// Who waits for a reply.
pub(crate) enum Asker {
    Machine(Ticket),
    /// The other side of the connection, with this request.
    Peer(Message),
}

#[derive(Default)]
pub(crate) struct PendingRequests {
    last_id: u64,
    pending: BTreeMap<u64, (Address, Asker)>,
}

impl PendingRequests {
    /// Gives the request a fresh id.
    pub(crate) fn add(&mut self, to: Address, request: &mut Message, asker: Asker) {
        self.last_id += 1;
        request.set("id", &self.last_id);
        self.pending.insert(self.last_id, (to, asker));
    }

    pub(crate) fn take(&mut self, reply: &Message) -> Option<Asker> {
        self.pending.remove(&reply.read("id").ok()?).map(|(_, asker)| asker)
    }

    pub(crate) fn take_all(&mut self, gone: Address) -> Vec<Asker> {
        self.pending.extract_if(.., |_, (to, _)| *to == gone).map(|(_, (_, asker))| asker).collect()
    }
}
