//! Accepts a server's connections, and limits how many wait to be admitted.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{Instant, sleep_until};

use super::access::{Access, Admitted};

/// A silent socket has no deadline, since Laravel's SDK keeps one. Past this many, the oldest is closed.
const MAX_WAITING: usize = 256;
/// `accept` fails while the process has no file descriptor left.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);

pub(super) struct Arrivals {
    listener: TcpListener,
    access: Access,
    checks: JoinSet<Option<Admitted>>,
    /// The checks that have not ended, oldest first.
    waiting: VecDeque<AbortHandle>,
    paused_until: Option<Instant>,
}

impl Arrivals {
    pub(super) fn new(listener: TcpListener, access: Access) -> Self {
        Self {
            listener,
            access,
            checks: JoinSet::new(),
            waiting: VecDeque::new(),
            paused_until: None,
        }
    }

    /// The next application that is admitted. Cancelling this loses none.
    pub(super) async fn next(&mut self) -> Admitted {
        loop {
            let accept = async {
                if let Some(end) = self.paused_until {
                    sleep_until(end).await;
                }
                self.listener.accept().await
            };
            let accepted = tokio::select! {
                accepted = accept => accepted,
                Some(checked) = self.checks.join_next() => match checked {
                    Ok(Some(admitted)) => return admitted,
                    Ok(None) | Err(_) => continue,
                },
            };
            self.waiting.retain(|check| !check.is_finished());
            if (accepted.is_err() || self.waiting.len() == MAX_WAITING)
                && let Some(oldest) = self.waiting.pop_front()
            {
                oldest.abort();
            }
            self.paused_until = accepted.is_err().then(|| Instant::now() + PAUSE_AFTER_FAILURE);
            if let Ok((stream, _)) = accepted {
                self.waiting.push_back(self.checks.spawn(self.access.clone().admit(stream)));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::net::SocketAddr;

    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpStream;
    use tokio::sync::mpsc;
    use tokio::time::timeout;

    use super::*;

    const CONNECT: &str = r#"{"id":1,"method":"connect","params":{"token":"agreed"}}"#;

    async fn server() -> (SocketAddr, mpsc::UnboundedReceiver<Admitted>) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, (sender, admitted)) =
            (listener.local_addr().unwrap(), mpsc::unbounded_channel());
        let mut arrivals = Arrivals::new(listener, Access::Token("agreed".to_owned()));
        tokio::spawn(async move { while sender.send(arrivals.next().await).is_ok() {} });
        (address, admitted)
    }

    fn framed(body: &str) -> String {
        format!("Content-Length: {}\r\n\r\n{body}", body.len())
    }

    async fn client(address: SocketAddr, says: &str) -> TcpStream {
        let mut stream = TcpStream::connect(address).await.unwrap();
        stream.write_all(says.as_bytes()).await.unwrap();
        stream
    }

    /// The wait is shorter than the server's own deadline, which would also end the stream.
    async fn read_to_end(stream: &mut TcpStream) -> String {
        let mut said = String::new();
        timeout(Duration::from_secs(20), stream.read_to_string(&mut said)).await.unwrap().unwrap();
        said
    }

    #[tokio::test]
    async fn what_follows_the_token_is_kept_and_what_precedes_it_is_not() {
        let (address, mut admitted) = server().await;
        let [wrong, right, ping] =
            [&CONNECT.replace("agreed", "agree"), CONNECT, r#"{"id":2,"method":"ping"}"#]
                .map(framed);
        let mut client = client(address, &format!("{wrong}{ping}{right}{ping}")).await;
        client.shutdown().await.unwrap();
        let Admitted { mut stream, read_ahead } = admitted.recv().await.unwrap();
        let rest = read_to_end(&mut stream).await;
        assert_eq!([&read_ahead, rest.as_bytes()].concat(), (right + &ping).as_bytes());
    }

    #[tokio::test]
    async fn a_large_frame_before_the_token_ends_the_connection() {
        let (address, _admitted) = server().await;
        let mut client = client(address, &framed(&"x".repeat(1 << 20))[..64 << 10]).await;
        assert!(read_to_end(&mut client).await.contains("within 64 KiB"));
    }

    #[tokio::test]
    async fn silent_sockets_make_room_for_an_application() {
        let (address, mut admitted) = server().await;
        let mut silent = Vec::new();
        for _ in 0..MAX_WAITING {
            silent.push(client(address, "").await);
        }
        let _application = client(address, &framed(CONNECT)).await;
        assert!(admitted.recv().await.is_some());
        assert_eq!(read_to_end(&mut silent[0]).await, "");
    }
}
