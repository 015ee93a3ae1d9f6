//! Registers the relay as the runtime's provider of model requests.

use std::net::Ipv4Addr;
use std::sync::{Arc, Weak};

use serde_json::json;
use tenter_wire::{Message, code};
use tokio::net::TcpStream;
use tokio::sync::OnceCell;

use super::{CHUNK, ModelRequests, START};
use crate::Error;
use crate::peer::{Peer, read_all};

/// How to reach a runtime on TCP.
pub(in crate::relay) struct RuntimeAddress {
    pub(in crate::relay) port: u16,
    pub(in crate::relay) token: String,
}

pub(super) struct Provider {
    /// On TCP the provider has a connection of its own, since it must outlast each application's.
    address: Option<RuntimeAddress>,
    registered: OnceCell<()>,
}

impl Provider {
    pub(super) fn new(address: Option<RuntimeAddress>) -> Self {
        Self { address, registered: OnceCell::new() }
    }

    /// Registers once. `shared` is the connection to use for a runtime that is not on TCP.
    pub(super) async fn register(
        &self,
        requests: &Arc<ModelRequests>,
        shared: &Peer,
    ) -> Result<(), Error> {
        let register = async || {
            let Some(address) = &self.address else { return set_provider(shared).await };
            let own = connect(address.port, Arc::downgrade(requests)).await?;
            let greeted = own.call("connect", &json!({"token": address.token})).await;
            let registered = greeted.and(set_provider(&own).await);
            registered.inspect_err(|_| drop(own.close()))
        };
        self.registered.get_or_try_init(register).await.copied()
    }
}

async fn set_provider(runtime: &Peer) -> Result<(), Error> {
    let reply = runtime.call("llmInference.setProvider", &json!({})).await?;
    if reply["success"] == false {
        return Err(Error::Rpc { code: code::INTERNAL, message: "it declined".to_owned() });
    }
    Ok(())
}

async fn connect(port: u16, requests: Weak<ModelRequests>) -> Result<Peer, Error> {
    let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await;
    let stream = stream.and_then(|stream| stream.set_nodelay(true).map(|()| stream));
    let (reader, writer) =
        stream.map_err(|error| Error::Disconnected(error.to_string()))?.into_split();
    let runtime = Peer::new(writer);
    let peer = runtime.clone();
    tokio::spawn(async move {
        let handle = |message: Message, permit| match (message.method(), requests.upgrade()) {
            (None, _) => peer.resolve_reply(message, permit),
            (Some(START | CHUNK), Some(requests)) => requests.take(message, &peer),
            _ if message.has_id() => peer.send(message.refuse(code::NO_SUCH_METHOD, "not handled")),
            _ => {}
        };
        let _ = read_all(reader, handle).await;
        peer.fail_requests("the Copilot runtime ended");
    });
    Ok(runtime)
}
