//! Ends the runtime when the relay is gone, even if the relay was killed outright.
//!
//! A small shell leads the runtime's process group and reads a pipe that only the relay holds.
//! A parent-death signal would miss the real runtime behind npm's launcher, and exists only on
//! Linux.

use std::io::{self, PipeWriter, Write};
use std::os::fd::AsFd;
use std::process::Stdio;

use tokio::net::TcpStream;
use tokio::process::{Child, Command};

/// Asks first, so that the runtime can end its shells, and insists after three seconds.
const WAIT_THEN_END_THE_GROUP: &str = r#"
trap '' TERM
read -r runtime
read -r _
kill -s TERM 0
tries=60
while [ "$tries" -gt 0 ] && kill -s 0 "$runtime"; do sleep 0.05; tries=$((tries - 1)); done
kill -s KILL 0
"#;

const WAIT_TO_BE_KILLED: &str = "trap '' TERM; exec sleep 2147483647";

pub(super) struct Undertaker {
    shell: Child,
    group: i32,
    lifeline: Option<PipeWriter>,
}

impl Undertaker {
    /// Starts the undertaker and then `runtime`, so that there is no moment without one.
    pub(super) fn start(runtime: &mut Command) -> io::Result<(Self, Child)> {
        let (watched, mut lifeline) = io::pipe()?;
        let shell = shell(WAIT_THEN_END_THE_GROUP).stdin(watched).process_group(0).spawn()?;
        let group = process_id(&shell)?;
        let child = runtime.process_group(group).spawn()?;
        writeln!(lifeline, "{}", process_id(&child)?)?;
        Ok((Self { shell, group, lifeline: Some(lifeline) }, child))
    }

    /// Starts a process that keeps `socket` open until it is dropped or the group is ended.
    pub(super) fn hold(&self, socket: &TcpStream) -> io::Result<Child> {
        let socket = socket.as_fd().try_clone_to_owned()?;
        // The holder never reads its input, so it takes nothing from the stream.
        shell(WAIT_TO_BE_KILLED).stdin(socket).process_group(self.group).kill_on_drop(true).spawn()
    }

    pub(super) fn set_to_work(&mut self) {
        self.lifeline = None;
    }

    pub(super) async fn finished(&mut self) {
        let _ = self.shell.wait().await;
    }
}

fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script, "tenter-undertaker"]).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

fn process_id(child: &Child) -> io::Result<i32> {
    child.id().and_then(|id| id.try_into().ok()).ok_or_else(|| io::ErrorKind::NotFound.into())
}
