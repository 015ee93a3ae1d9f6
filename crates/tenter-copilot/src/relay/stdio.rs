//! The relay's own standard streams.
//!
//! Tokio reads and writes them on helper threads, whose wake-ups cost more than all else that the
//! relay does with a message. SDKs give it pipes or sockets, which need no such thread.

use tokio::io::{AsyncRead, AsyncWrite};

use super::connection::Duplex;

type Reader = Box<dyn AsyncRead + Send + Unpin>;
type Writer = Box<dyn AsyncWrite + Send + Unpin>;

pub(super) fn streams() -> Duplex<Reader, Writer> {
    #[cfg(unix)]
    if let Some(streams) = unix::polled_streams() {
        return streams;
    }
    Duplex(Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout()))
}

#[cfg(unix)]
mod unix {
    use std::fs::File;
    use std::io;
    use std::os::fd::{AsFd, OwnedFd};
    use std::os::unix::fs::FileTypeExt;

    use tokio::net::unix::pipe::{Receiver, Sender};

    use super::{Duplex, Reader, Writer};

    pub(super) fn polled_streams() -> Option<Duplex<Reader, Writer>> {
        let (input, output) = (pollable(io::stdin())?, pollable(io::stdout())?);
        // Unchecked, since Node's "pipes" are sockets, which read and write alike.
        let reader = Receiver::from_owned_fd_unchecked(input).ok()?;
        let writer = Sender::from_owned_fd_unchecked(output).ok()?;
        rustix::io::ioctl_fionbio(&reader, true).ok()?;
        rustix::io::ioctl_fionbio(&writer, true).ok()?;
        Some(Duplex(Box::new(reader), Box::new(writer)))
    }

    /// A terminal is shared with its shell, and a file cannot be polled.
    fn pollable(stream: impl AsFd) -> Option<OwnedFd> {
        let copy = File::from(stream.as_fd().try_clone_to_owned().ok()?);
        let kind = copy.metadata().ok()?.file_type();
        (kind.is_fifo() || kind.is_socket()).then(|| copy.into())
    }
}
