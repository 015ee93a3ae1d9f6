//! The applications that have created or resumed a session.

use std::slice::Iter;

use crate::interface::ConnectionId;

/// In the order in which they attached, which is the order in which the runtime asks them.
#[derive(Default)]
pub(super) struct Clients(Vec<Client>);

pub(super) struct Client {
    pub(super) connection: ConnectionId,
    pub(super) wants_hooks: bool,
    pub(super) grants_permissions: bool,
    /// How often it has created or resumed the session. It gets one `sessionEnd` for each time.
    pub(super) opens: usize,
    /// When the runtime first accepted it, as an event states times.
    pub(super) attached_at: String,
    /// Its `sessionEnd` has been raised.
    pub(super) is_leaving: bool,
    /// The runtime may have stopped asking this connection about hooks.
    is_detaching: bool,
    /// The runtime has asked an earlier client about a hook since this one last opened the session.
    /// Until then, the runtime may have dropped the earlier ones without a word.
    pub(super) follows_another: bool,
}

impl Client {
    pub(super) fn new(connection: ConnectionId) -> Self {
        Self {
            connection,
            wants_hooks: false,
            grants_permissions: false,
            opens: 0,
            attached_at: String::new(),
            is_leaving: false,
            is_detaching: false,
            follows_another: false,
        }
    }

    /// Whether the runtime is certain to ask this connection about hooks.
    pub(super) fn is_asked(&self) -> bool {
        !self.is_detaching
    }
}

impl Clients {
    pub(super) fn iter(&self) -> impl Iterator<Item = &Client> {
        self.0.iter()
    }

    pub(super) fn staying(&self) -> impl Iterator<Item = &Client> {
        self.iter().filter(|client| !client.is_leaving)
    }

    pub(super) fn get(&self, connection: ConnectionId) -> Option<&Client> {
        self.iter().find(|client| client.connection == connection)
    }

    /// The clients that attached before this one, and those that did after it.
    pub(super) fn around(&self, connection: ConnectionId) -> (Iter<'_, Client>, Iter<'_, Client>) {
        let mut parts = self.0.split(|client| client.connection == connection);
        (parts.next().unwrap_or_default().iter(), parts.next().unwrap_or_default().iter())
    }

    pub(super) fn get_mut(&mut self, connection: ConnectionId) -> Option<&mut Client> {
        self.0.iter_mut().find(|client| client.connection == connection)
    }

    pub(super) fn add(&mut self, client: Client) {
        self.0.push(client);
    }

    pub(super) fn remove(&mut self, connection: ConnectionId) {
        self.0.retain(|client| client.connection != connection);
    }

    pub(super) fn mark_leaving(&mut self, connection: ConnectionId) {
        self.get_mut(connection).into_iter().for_each(|client| client.is_leaving = true);
    }

    pub(super) fn mark_detaching(&mut self, connection: ConnectionId) {
        self.get_mut(connection).into_iter().for_each(|client| client.is_detaching = true);
    }

    /// The connections whose callbacks take part in the chain.
    pub(super) fn with_callbacks(&self) -> Vec<ConnectionId> {
        self.staying().filter(|client| client.wants_hooks).map(|client| client.connection).collect()
    }

    /// Whether a hook call on this connection has certainly been answered on an earlier one.
    ///
    /// The runtime asks one client after another, and its calls carry no id that would tell.
    pub(super) fn is_asked_after_another(&self, connection: ConnectionId) -> bool {
        let mut earlier = self.iter().take_while(|client| client.connection != connection);
        earlier.any(Client::is_asked) && self.get(connection).is_some_and(|it| it.follows_another)
    }

    /// The runtime has made a hook call on this connection.
    pub(super) fn note_hook_call(&mut self, connection: ConnectionId) {
        let later = self.0.iter_mut().skip_while(|client| client.connection != connection).skip(1);
        later.for_each(|client| client.follows_another = true);
    }
}
