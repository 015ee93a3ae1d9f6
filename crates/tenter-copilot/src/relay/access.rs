//! Who may use the relay as a server: whoever shows the token or, if none is set, the same user.

use std::io;
use std::time::Duration;

use bytes::BytesMut;
use futures_util::{SinkExt, StreamExt};
use tenter_wire::{Message, code, frame, text};
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_util::codec::{FramedRead, FramedWrite};

use crate::Runtime;
use crate::peer::Frames;

const TOKEN: &str = "COPILOT_CONNECTION_TOKEN";
/// How long a peer may take, from its first byte, to be admitted.
const TIME_TO_ADMIT: Duration = Duration::from_secs(30);
/// How much is read from a peer that is not admitted.
const MAX_UNADMITTED_BYTES: u64 = 64 << 10;

/// An application that may use the server.
pub(super) struct Admitted {
    pub(super) stream: TcpStream,
    /// What was taken from the stream and still has to be handled.
    pub(super) read_ahead: BytesMut,
}

/// How a server checks applications.
#[derive(Clone)]
pub(super) enum Access {
    /// Each must show this token.
    Token(String),
    /// Each must run as this user. The runtime's own port is closed to others by a random token,
    /// which the relay shows in the application's place.
    SameUser { user: u32, runtime_token: String },
}

impl Access {
    /// Returns the access that the runtime's environment asks for, and the runtime to start.
    pub(super) fn for_runtime(runtime: Runtime) -> io::Result<(Self, Runtime)> {
        if let Some(token) = runtime.variable(TOKEN) {
            return Ok((Self::Token(token), runtime));
        }
        let runtime_token = uuid::Uuid::new_v4().to_string();
        let runtime = runtime.envs([(TOKEN, &runtime_token)]);
        Ok((Self::SameUser { user: system::own_user()?, runtime_token }, runtime))
    }

    pub(super) fn runtime_token(&self) -> &str {
        let (Self::Token(token) | Self::SameUser { runtime_token: token, .. }) = self;
        token
    }

    /// The token that the relay shows for an admitted application. `None`: it must show its own.
    pub(super) fn token_to_lend(&self) -> Option<String> {
        matches!(self, Self::SameUser { .. }).then(|| self.runtime_token().to_owned())
    }

    /// Waits until the application speaks, and returns its stream if it may go on.
    ///
    /// Laravel's SDK opens a socket that it never uses, and hangs if anything is sent there.
    pub(super) async fn admit(self, mut stream: TcpStream) -> Option<Admitted> {
        stream.peek(&mut [0]).await.ok().filter(|bytes| *bytes > 0)?;
        let read_ahead = timeout(TIME_TO_ADMIT, self.check(&mut stream)).await.ok()??;
        Some(Admitted { stream, read_ahead })
    }

    /// Returns what it has read ahead, if the application is admitted.
    async fn check(&self, stream: &mut TcpStream) -> Option<BytesMut> {
        let (theirs, ours) = (stream.peer_addr().ok()?, stream.local_addr().ok()?);
        let (reader, writer) = stream.split();
        let mut requests = FramedRead::new(reader.take(MAX_UNADMITTED_BYTES), Frames);
        let mut replies = FramedWrite::new(writer, Frames);
        match self {
            Self::Token(token) => loop {
                let request = match requests.next().await? {
                    Ok(request) => request,
                    Err(error) => {
                        let kib = MAX_UNADMITTED_BYTES >> 10;
                        let why = format!("no `connect` came within {kib} KiB: {error}");
                        let _ = replies.send(Message::error(code::PARSE, &why)).await;
                        return None;
                    }
                };
                let why = match request.method() {
                    Some("connect") if shows_token(&request, token) => {
                        let mut read_ahead = BytesMut::new();
                        frame::encode(&request, &mut read_ahead);
                        read_ahead.extend_from_slice(requests.read_buffer());
                        return Some(read_ahead);
                    }
                    Some("connect") => "AUTHENTICATION_FAILED",
                    Some(_) => "AUTHENTICATION_REQUIRED",
                    None => continue,
                };
                replies.send(request.refuse(code::UNAUTHENTICATED, why)).await.ok()?;
            },
            Self::SameUser { user, .. } => {
                let owner = tokio::task::spawn_blocking(move || system::socket_owner(theirs, ours));
                if owner.await.ok()? == Some(*user) {
                    return Some(BytesMut::new());
                }
                let why = format!(
                    "this tenter serves only the user who started it. For other users and machines, \
                     start it with {TOKEN} set, and give them that token"
                );
                tracing::warn!("{theirs} was turned away: {why}");
                let request = requests.next().await?.ok()?;
                let _ = replies.send(request.refuse(code::UNAUTHENTICATED, &why)).await;
                None
            }
        }
    }
}

/// Hashes are compared in constant time, so the time taken says nothing about the token.
fn shows_token(connect: &Message, token: &str) -> bool {
    let params = connect.pruned("params");
    blake3::hash(text(&params["token"]).as_bytes()) == blake3::hash(token.as_bytes())
}

#[cfg(target_os = "linux")]
mod system {
    use std::net::{IpAddr, SocketAddr};
    use std::{fs, io};

    /// The kernel writes its table a page at a time, and may skip a row while sockets come and go.
    const READINGS: usize = 3;

    pub(super) fn own_user() -> io::Result<u32> {
        let unreadable = |error| io::Error::other(format!("/proc/net/tcp cannot be read: {error}"));
        fs::File::open("/proc/net/tcp").map_err(unreadable).map_err(super::needs_token)?;
        Ok(rustix::process::geteuid().as_raw())
    }

    /// The user whose socket on this machine is connected from `local` to `remote`.
    pub(super) fn socket_owner(local: SocketAddr, remote: SocketAddr) -> Option<u32> {
        let ends = [local, remote].map(|end| Some((end.ip().to_canonical(), end.port())));
        let owner_in_row = |row: &str| {
            let columns: Vec<&str> = row.split_whitespace().collect();
            let [_, local, remote, _, _, _, _, user, _, inode, ..] = columns[..] else {
                return None;
            };
            // A socket that was closed has no inode, and is listed as root's.
            let is_it = [local, remote].map(address) == ends && inode != "0";
            is_it.then(|| user.parse().ok())?
        };
        let mut tables = ["/proc/net/tcp", "/proc/net/tcp6"].iter().cycle().take(2 * READINGS);
        tables.find_map(|table| fs::read_to_string(table).ok()?.lines().find_map(owner_in_row))
    }

    /// Reads `0100007F:10E1`. The address is written as 32-bit words in the machine's byte order.
    fn address(column: &str) -> Option<(IpAddr, u16)> {
        let (words, port) = column.split_once(':')?;
        let mut bytes = Vec::new();
        for at in (0..words.len()).step_by(8) {
            bytes.extend(u32::from_str_radix(words.get(at..at + 8)?, 16).ok()?.to_ne_bytes());
        }
        let short = <[u8; 4]>::try_from(&bytes[..]).map(IpAddr::from);
        let host = short.or(<[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from)).ok()?;
        Some((host.to_canonical(), u16::from_str_radix(port, 16).ok()?))
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::io;
    use std::net::SocketAddr;

    pub(super) fn own_user() -> io::Result<u32> {
        Err(super::needs_token(io::Error::other("this system does not tell who connects")))
    }

    pub(super) fn socket_owner(_local: SocketAddr, _remote: SocketAddr) -> Option<u32> {
        None
    }
}

fn needs_token(cause: io::Error) -> io::Error {
    io::Error::other(format!("{cause}, so a server needs {TOKEN}"))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::io::{Read, Write};

    use tokio::net::TcpListener;

    use super::*;

    /// Connects to a server that belongs to `user`. Returns the refusal, if there is one.
    async fn refusal(user: u32, closes_at_once: bool) -> Option<String> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut client = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let ping = r#"{"id":1,"method":"ping"}"#;
        write!(client, "Content-Length: {}\r\n\r\n{ping}", ping.len()).unwrap();
        let client = Some(client).filter(|_| !closes_at_once);
        let access = Access::SameUser { user, runtime_token: String::new() };
        let admitted = access.admit(listener.accept().await.unwrap().0).await;
        admitted.is_none().then(|| {
            let mut said = String::new();
            client.map(|mut client| client.read_to_string(&mut said).unwrap());
            said
        })
    }

    #[tokio::test]
    async fn only_the_same_user_is_admitted() {
        let own = system::own_user().unwrap();
        assert_eq!(refusal(own, false).await, None);
        assert!(refusal(own + 1, false).await.unwrap().contains(TOKEN));
    }

    #[tokio::test]
    async fn a_closed_socket_does_not_pass_for_roots() {
        assert!(refusal(0, true).await.is_some());
    }
}
