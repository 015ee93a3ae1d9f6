//! Ends the runtime when the relay is gone, even if the relay was killed outright.
//!
//! A small shell leads the runtime's process group and reads a pipe that only the relay holds.
//! A parent-death signal would miss the real runtime behind npm's launcher, and exists only on
//! Linux.

use std::io::{self, PipeWriter, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::process::Stdio;

use tokio::process::{Child, Command};

/// It reads the runtime's id, and then either a line or the end of the pipe.
///
/// A line means that no hook is pending, so the runtime gets three seconds to end by itself. Without
/// one it gets no warning: as it shuts down, it runs the tools whose hooks are unanswered. Its
/// shells lead groups of their own, which go with it.
const WAIT_THEN_END_THE_GROUP: &str = r#"
trap '' TERM
read -r runtime
if read -r _; then
  kill -s TERM 0
  tries=60
  while [ "$tries" -gt 0 ] && kill -s 0 "$runtime"; do sleep 0.05; tries=$((tries - 1)); done
fi
shells=$(ps -A -o pid= -o ppid= -o pgid= | awk -v ours=$$ '
  { parent[$1] = $2; group[$1] = $3 }
  END { for (id in group) if (group[id] == id && group[parent[id]] == ours) print "-" id }')
kill -s KILL -- $shells 0
"#;

const WAIT_TO_BE_KILLED: &str = "trap '' TERM; exec sleep 2147483647";

pub(super) struct Watchdog {
    shell: Child,
    group: i32,
    pipe: PipeWriter,
}

impl Watchdog {
    /// Starts the watchdog and then `runtime`, so that there is no moment without one.
    pub(super) fn start(runtime: &mut Command) -> io::Result<(Self, Child)> {
        let (watched, mut pipe) = io::pipe()?;
        let shell = shell(WAIT_THEN_END_THE_GROUP).stdin(watched).process_group(0).spawn()?;
        let group = process_id(&shell)?;
        let child = runtime.process_group(group).spawn()?;
        writeln!(pipe, "{}", process_id(&child)?)?;
        Ok((Self { shell, group, pipe }, child))
    }

    /// Starts a process that keeps both streams open, and never uses them, until it is killed.
    pub(super) fn hold(&self, input: &impl AsFd, output: &impl AsFd) -> io::Result<Child> {
        let copy = |stream: BorrowedFd<'_>| stream.try_clone_to_owned();
        let mut holder = shell(WAIT_TO_BE_KILLED);
        holder.stdin(copy(input.as_fd())?).stdout(copy(output.as_fd())?);
        holder.process_group(self.group).spawn()
    }

    /// Has the runtime asked to end. Dropping the watchdog kills it instead.
    pub(super) fn ask_to_end(&mut self) {
        let _ = writeln!(self.pipe);
    }

    pub(super) async fn finished(&mut self) {
        let _ = self.shell.wait().await;
    }
}

fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script, "tenter-watchdog"]).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

fn process_id(child: &Child) -> io::Result<i32> {
    child.id().and_then(|id| id.try_into().ok()).ok_or_else(|| io::ErrorKind::NotFound.into())
}
