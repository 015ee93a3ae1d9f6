//! Runs a shell on a terminal of its own, for a host that gave it one.
//!
//! Behind a pipe, programs would drop their prompts and buffer their output.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::process::ExitStatus;
use std::{io, thread};

use pty_process::blocking::{Command, open};
use rustix::process::{Pid, Signal, kill_process_group};
use rustix::termios::{OptionalActions, tcgetattr, tcgetwinsize, tcsetattr, tcsetwinsize};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGWINCH};
use tenter_hooks::Redact;

use crate::Channel;
use crate::run::{copy_until_exit, duplicate, on_signals};

pub(crate) fn run(
    program: &OsStr,
    args: &[OsString],
    masker: &dyn Redact,
) -> io::Result<ExitStatus> {
    let (inner, childs_side) = open().map_err(io::Error::other)?;
    let modes = tcgetattr(io::stdin())?;
    tcsetattr(&childs_side, OptionalActions::Now, &modes)?;
    tcsetwinsize(&inner, tcgetwinsize(io::stdout())?)?;
    let child = Command::new(program).args(args).spawn(childs_side).map_err(io::Error::other)?;

    let (group, to_resize) = (Pid::from_child(&child), duplicate(&inner)?);
    on_signals(&[SIGHUP, SIGTERM, SIGINT, SIGQUIT, SIGWINCH], move |signal| {
        let _ = match signal {
            Signal::WINCH => {
                tcgetwinsize(io::stdout()).and_then(|size| tcsetwinsize(&to_resize, size))
            }
            _ => kill_process_group(group, signal),
        };
    })?;

    // The inner terminal does the echoing, the line editing and Ctrl-C.
    let mut raw = modes.clone();
    raw.make_raw();
    tcsetattr(io::stdin(), OptionalActions::Now, &raw)?;
    let mut keys = File::from(duplicate(&inner)?);
    thread::Builder::new().spawn(move || io::copy(&mut io::stdin(), &mut keys))?;

    let screen = Channel::new(duplicate(&inner)?, duplicate(io::stdout())?, masker.stream());
    let outcome = copy_until_exit(child, vec![screen]);
    // This fails only if the host has closed its terminal.
    let _ = tcsetattr(io::stdin(), OptionalActions::Now, &modes);
    outcome.map(|(status, _)| status)
}
