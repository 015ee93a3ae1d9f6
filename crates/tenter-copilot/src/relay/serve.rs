//! The three ways to reach the relay: standard streams, TCP, and a pair of streams in process.

use std::ffi::OsString;
use std::io::{Cursor, Write};
use std::net::Ipv4Addr;
use std::sync::Arc;

use tenter_hooks::Hooks;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, DuplexStream, ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet};
use tokio_util::sync::CancellationToken;

use super::access::{Access, Admitted};
use super::arrivals::Arrivals;
use super::command::Commands;
use super::connection::{Connection, Duplex, Shared, Transport};
use super::event_loop::EventLoop;
use super::model::{ModelRequests, RuntimeAddress};
use crate::runtime::Process;
use crate::{Error, Runtime};

const IN_PROCESS_BUFFER_BYTES: usize = 64 << 10;

/// Starts the runtime behind a relay in this process, and returns the application's two streams.
///
/// They suit `Client::from_streams` of the official Rust SDK, whose sessions and callbacks then get
/// the whole contract. Dropping the streams ends the sessions and the runtime.
///
/// # Panics
///
/// Outside a tokio runtime.
pub fn relay(
    runtime: Runtime,
    hooks: Hooks,
) -> Result<
    (impl AsyncRead + Send + Unpin + 'static, impl AsyncWrite + Send + Unpin + 'static),
    Error,
> {
    in_process(runtime, hooks).map(|relay| (relay.reader, relay.writer))
}

/// A relay in this process, from the application's side.
pub(crate) struct InProcess {
    pub(crate) reader: ReadHalf<DuplexStream>,
    pub(crate) writer: WriteHalf<DuplexStream>,
    pub(crate) relay: Commands,
    /// Ends once the runtime has.
    pub(crate) task: JoinHandle<Result<(), Error>>,
}

pub(crate) fn in_process(runtime: Runtime, hooks: Hooks) -> Result<InProcess, Error> {
    let runtime = runtime.args(["--headless", "--stdio", "--no-auto-update"]);
    #[cfg(unix)]
    let (runtime, hooks) = crate::shell_masking::add_shell_masking(runtime, hooks);
    let (near, far) = tokio::io::duplex(IN_PROCESS_BUFFER_BYTES);
    let ((reader, writer), far) = (tokio::io::split(near), tokio::io::split(far));
    let (event_loop, shared) = new_relay(hooks, &runtime, None);
    let work = on_streams(shared, &runtime, Duplex(far.0, far.1), std::future::pending())?;
    let relay = event_loop.commands();
    Ok(InProcess { reader, writer, relay, task: tokio::spawn(event_loop.run_during(work)) })
}

/// Acts as the runtime would with these command line arguments, until it ends or `stop` resolves.
pub async fn serve(
    runtime: Runtime,
    mut args: Vec<OsString>,
    hooks: Hooks,
    stop: impl Future<Output = ()>,
) -> Result<(), Error> {
    #[cfg(unix)]
    let (runtime, hooks) = crate::shell_masking::add_shell_masking(runtime, hooks);
    if args.iter().any(|arg| arg == "--stdio") {
        let (event_loop, shared) = for_sdk(new_relay(hooks, &runtime, None));
        let work = on_streams(shared, &runtime.args(args), super::stdio::streams(), stop)?;
        return event_loop.run_during(work).await;
    }
    let host = take_option(&mut args, "--host").unwrap_or_else(|| Ipv4Addr::LOCALHOST.to_string());
    let port = take_option(&mut args, "--port").unwrap_or_else(|| "0".to_owned());
    let failed = |cause| Error::Listen { address: format!("{host}:{port}"), cause };
    let number: u16 = port.parse().map_err(|error| failed(std::io::Error::other(error)))?;
    let listener = TcpListener::bind((host.as_str(), number)).await.map_err(failed)?;
    let own_port = listener.local_addr().map_err(failed)?.port();
    let (access, runtime) = Access::for_runtime(runtime.args(args)).map_err(failed)?;
    let (process, runtime_port) = Process::on_tcp(&runtime).await?;
    let address = RuntimeAddress { port: runtime_port, token: access.runtime_token().to_owned() };
    let (event_loop, shared) = for_sdk(new_relay(hooks, &runtime, Some(address)));
    writeln!(std::io::stdout(), "CLI server listening on port {own_port}").map_err(failed)?;
    event_loop.run_during(on_tcp(shared, listener, &access, process, runtime_port, stop)).await
}

/// `address` is that of a runtime on TCP.
fn new_relay(
    hooks: Hooks,
    runtime: &Runtime,
    address: Option<RuntimeAddress>,
) -> (EventLoop, Arc<Shared>) {
    let model_requests = ModelRequests::new(runtime, address, hooks.may_mask());
    let event_loop = EventLoop::new(hooks, model_requests.clone());
    let shared = Shared::new(event_loop.commands(), model_requests);
    (event_loop, shared)
}

/// SDKs report a blocked prompt as a turn without an answer, which would hide a broken policy.
fn for_sdk((mut event_loop, shared): (EventLoop, Arc<Shared>)) -> (EventLoop, Arc<Shared>) {
    event_loop.requires_policy = true;
    (event_loop, shared)
}

fn on_streams<R, W, S>(
    shared: Arc<Shared>,
    runtime: &Runtime,
    application: Duplex<R, W>,
    stop: S,
) -> Result<impl Future<Output = Result<(), Error>> + use<R, W, S>, Error>
where
    R: AsyncRead + Unpin,
    W: AsyncWrite + Send + Unpin + 'static,
    S: Future<Output = ()>,
{
    let (mut process, holder, stdout, stdin) = Process::on_stdio(runtime)?;
    Ok(async move {
        let outcome = Connection::run(
            shared,
            application,
            Duplex(stdout, stdin),
            holder,
            Transport::Stdio(&mut process),
            stop,
        )
        .await;
        let end = process.finish().await;
        outcome.map_err(|error| Error::Disconnected(format!("{error} (runtime {end})")))
    })
}

/// Each application gets a connection of its own to the runtime, which thus tells them apart.
async fn on_tcp(
    shared: Arc<Shared>,
    listener: TcpListener,
    access: &Access,
    mut process: Process,
    runtime_port: u16,
    stop: impl Future<Output = ()>,
) -> Result<(), Error> {
    let mut arrivals = Arrivals::new(listener, access.clone());
    let (stopping, mut connections) = (CancellationToken::new(), JoinSet::new());
    let mut stop = std::pin::pin!(stop);
    let was_stopped = loop {
        let Admitted { stream, read_ahead } = tokio::select! {
            admitted = arrivals.next() => admitted,
            Some(_) = connections.join_next() => continue,
            () = process.exited() => break false,
            () = &mut stop => break true,
        };
        let runtime = TcpStream::connect((Ipv4Addr::LOCALHOST, runtime_port)).await;
        let (holder, runtime) = match runtime
            .and_then(|runtime| Ok((process.hold_streams(&runtime, &runtime)?, runtime)))
        {
            Ok(connected) => connected,
            Err(error) => {
                tracing::warn!("an application was turned away: {error}");
                continue;
            }
        };
        let Duplex(reader, writer) = halves(stream);
        let stop = stopping.clone().cancelled_owned();
        let work = Connection::run(
            shared.clone(),
            Duplex(Cursor::new(read_ahead).chain(reader), writer),
            halves(runtime),
            holder,
            Transport::Tcp(access.clone()),
            stop,
        );
        connections.spawn(async move {
            if let Err(error) = work.await {
                tracing::warn!("{error}");
            }
        });
    };
    if was_stopped {
        stopping.cancel();
    }
    connections.join_all().await;
    let ended_well = was_stopped || process.exited_well();
    let end = process.stop().await;
    if ended_well {
        Ok(())
    } else {
        Err(Error::Disconnected(format!("the Copilot runtime ended ({end})")))
    }
}

fn halves(
    stream: TcpStream,
) -> Duplex<impl AsyncRead + Send + Unpin, impl AsyncWrite + Send + Unpin> {
    // Hook calls are small and wait for one another, which Nagle's algorithm would delay.
    let _ = stream.set_nodelay(true);
    let (reader, writer) = stream.into_split();
    Duplex(reader, writer)
}

/// Removes `--name value` or `--name=value`, and returns the value.
fn take_option(args: &mut Vec<OsString>, name: &str) -> Option<String> {
    let joined =
        |arg: &OsString| arg.to_str()?.strip_prefix(name)?.strip_prefix('=').map(str::to_owned);
    let at = args.iter().position(|arg| arg == name || joined(arg).is_some())?;
    let option = args.remove(at);
    joined(&option)
        .or_else(|| (at < args.len()).then(|| args.remove(at).to_string_lossy().into_owned()))
}
