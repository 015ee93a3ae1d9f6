//! The running runtime, which must not outlive the relay.

use std::io;
#[cfg(unix)]
use std::os::fd::AsFd;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::Runtime;
use super::stderr::copy_stderr;
#[cfg(unix)]
use super::watchdog::Watchdog;
use crate::Error;

/// The runtime unpacks itself on its first start.
const TIME_TO_LISTEN: Duration = Duration::from_secs(60);
const TIME_TO_EXIT: Duration = Duration::from_secs(3);

/// The runtime's process. Dropping this, or the death of this process, ends it.
pub(crate) struct Process {
    child: Child,
    end_of_stderr: Option<oneshot::Receiver<String>>,
    #[cfg(unix)]
    watchdog: Watchdog,
}

/// Keeps a connection to the runtime open, even if the relay is killed, until it is released.
///
/// The runtime often runs a tool if its connection drops while `preToolUse` is pending. So a second
/// process holds the streams, and goes only with the runtime.
pub(crate) struct StreamHolder {
    holder: Option<Child>,
}

impl StreamHolder {
    /// For when every hook call has had its answer.
    pub(crate) fn release(&mut self) {
        if let Some(holder) = &mut self.holder {
            let _ = holder.start_kill();
        }
    }
}

impl Process {
    /// Starts a runtime whose arguments make it speak on its standard streams.
    pub(crate) fn on_stdio(
        runtime: &Runtime,
    ) -> Result<(Self, StreamHolder, ChildStdout, ChildStdin), Error> {
        let (mut process, stdout) = Self::start(runtime, Stdio::piped())?;
        let stdin = process.child.stdin.take().expect("stdin is piped");
        let holder = process
            .hold_streams(&stdout, &stdin)
            .map_err(|cause| runtime.failed_to_start(cause))?;
        Ok((process, holder, stdout, stdin))
    }

    /// Starts a runtime whose arguments make it listen, and learns its port.
    pub(crate) async fn on_tcp(runtime: &Runtime) -> Result<(Self, u16), Error> {
        let (process, stdout) = Self::start(runtime, Stdio::null())?;
        let mut stdout = BufReader::new(stdout);
        let Ok(Some(port)) = timeout(TIME_TO_LISTEN, announced_port(&mut stdout)).await else {
            let end = process.stop().await;
            return Err(Error::Disconnected(format!("the Copilot runtime never listened ({end})")));
        };
        tokio::spawn(async move { tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await });
        Ok((process, port))
    }

    #[cfg(unix)]
    pub(crate) fn hold_streams(
        &self,
        input: &impl AsFd,
        output: &impl AsFd,
    ) -> io::Result<StreamHolder> {
        Ok(StreamHolder { holder: Some(self.watchdog.hold(input, output)?) })
    }

    #[cfg(not(unix))]
    pub(crate) fn hold_streams<I, O>(&self, _input: &I, _output: &O) -> io::Result<StreamHolder> {
        Ok(StreamHolder { holder: None })
    }

    pub(crate) async fn exited(&mut self) {
        let _ = self.child.wait().await;
    }

    pub(crate) fn exited_well(&mut self) -> bool {
        self.child.try_wait().is_ok_and(|status| status.is_some_and(|status| status.success()))
    }

    /// The exit status of a runtime that has closed its output, and the last that it wrote to stderr.
    pub(crate) async fn describe_end(&mut self) -> String {
        let status = match timeout(TIME_TO_EXIT, self.child.wait()).await {
            Ok(Ok(status)) => status.to_string(),
            _ => "it closed its output".to_owned(),
        };
        let Some(end_of_stderr) = self.end_of_stderr.take() else { return status };
        match timeout(TIME_TO_EXIT, end_of_stderr).await {
            Ok(Ok(said)) if !said.is_empty() => format!("{status}: {said}"),
            _ => status,
        }
    }

    /// Gives a runtime whose input has ended the time to save its sessions.
    pub(crate) async fn finish(mut self) -> String {
        let _ = timeout(TIME_TO_EXIT, self.exited()).await;
        self.stop().await
    }

    /// Ends the runtime, and says how it ended.
    pub(crate) async fn stop(mut self) -> String {
        #[cfg(unix)]
        self.watchdog.ask_to_end();
        #[cfg(not(unix))]
        let _ = self.child.start_kill();
        let end = self.child.wait().await;
        #[cfg(unix)]
        self.watchdog.finished().await;
        end.map_or_else(|error| error.to_string(), |status| status.to_string())
    }

    fn start(runtime: &Runtime, stdin: Stdio) -> Result<(Self, ChildStdout), Error> {
        let failed = |cause| runtime.failed_to_start(cause);
        let mut command = runtime.command();
        let (stderr, end_of_stderr) = copy_stderr().map_err(failed)?;
        command.stdin(stdin).stdout(Stdio::piped()).stderr(stderr);
        let end_of_stderr = Some(end_of_stderr);
        #[cfg(unix)]
        let mut process = {
            let (watchdog, child) = Watchdog::start(&mut command).map_err(failed)?;
            Self { child, end_of_stderr, watchdog }
        };
        #[cfg(not(unix))]
        let mut process =
            Self { child: command.kill_on_drop(true).spawn().map_err(failed)?, end_of_stderr };
        let stdout = process.child.stdout.take().expect("stdout is piped");
        Ok((process, stdout))
    }
}

async fn announced_port(stdout: &mut BufReader<ChildStdout>) -> Option<u16> {
    let mut lines = stdout.lines();
    loop {
        let line = lines.next_line().await.ok()??;
        if let Some((_, rest)) = line.split_once("listening on port ") {
            return rest.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok();
        }
    }
}
