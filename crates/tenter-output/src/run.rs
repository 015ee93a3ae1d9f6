//! Runs a shell as a child, and masks what it prints.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{self, Child, Command, ExitStatus};
use std::thread;

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGALRM, SIGHUP, SIGINT, SIGKILL, SIGPIPE, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use tenter_hooks::Redact;

use crate::{Channel, copy, terminal};

/// Runs `program` with its stdout and stderr masked into this process's own.
///
/// It returns once the program has ended and all its output is out. A background job may still
/// hold a stream open: `keep_masking` gets that stream and its destination.
pub fn run(
    program: &OsStr,
    args: &[OsString],
    masker: &dyn Redact,
    mut keep_masking: impl FnMut(File, File) -> io::Result<()>,
) -> io::Result<ExitStatus> {
    if io::stdin().is_terminal() && io::stdout().is_terminal() {
        return terminal::run(program, args, masker);
    }
    let (child, channels) = start_on_pipes(program, args, masker)?;
    // An interrupt goes to the whole process group, so the child has had it already.
    let id = Pid::from_child(&child);
    on_signals(&[SIGHUP, SIGTERM, SIGINT, SIGQUIT], move |signal| {
        if signal == Signal::HUP || signal == Signal::TERM {
            let _ = kill_process(id, signal);
        }
    })?;
    let (status, still_open) = copy_until_exit(child, channels)?;
    still_open.into_iter().try_for_each(|(input, output)| keep_masking(input, output))?;
    Ok(status)
}

/// Ends this process as another one ended.
pub fn exit_like(status: ExitStatus) -> ! {
    // Any other signal would dump this process's memory, which holds raw output.
    if let Some(signal @ (SIGHUP | SIGINT | SIGKILL | SIGPIPE | SIGALRM | SIGTERM)) =
        status.signal()
    {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    process::exit(status.code().unwrap_or(128 + status.signal().unwrap_or_default()))
}

fn start_on_pipes(
    program: &OsStr,
    args: &[OsString],
    masker: &dyn Redact,
) -> io::Result<(Child, Vec<Channel>)> {
    let (stdout, stderr) = (duplicate(io::stdout())?, duplicate(io::stderr())?);
    let is_one_stream = identity(&stdout)? == identity(&stderr)?;
    let (out_reader, out_writer) = io::pipe()?;
    let mut channels = vec![Channel::new(out_reader, stdout, masker.stream())];
    // One pipe for both keeps their order.
    let err_writer = if is_one_stream {
        out_writer.try_clone()?
    } else {
        let (err_reader, err_writer) = io::pipe()?;
        channels.push(Channel::new(err_reader, stderr, masker.stream()));
        err_writer
    };
    let child = Command::new(program).args(args).stdout(out_writer).stderr(err_writer).spawn()?;
    Ok((child, channels))
}

pub(crate) fn copy_until_exit(
    mut child: Child,
    channels: Vec<Channel>,
) -> io::Result<(ExitStatus, Vec<(File, File)>)> {
    let (ended, running) = io::pipe()?;
    let waiter = thread::Builder::new().spawn(move || {
        let _closed_at_exit = running;
        child.wait()
    })?;
    let still_open = copy(channels, Some(ended.as_fd()))?;
    Ok((waiter.join().expect("waiting for a child does not panic")?, still_open))
}

/// Call this after the child has started, which thus inherits the signals that were ignored.
pub(crate) fn on_signals(
    signals: &[i32],
    handle: impl FnMut(Signal) + Send + 'static,
) -> io::Result<()> {
    let mut signals = Signals::new(signals)?;
    let watch = move || signals.forever().filter_map(Signal::from_named_raw).for_each(handle);
    thread::Builder::new().spawn(watch).map(drop)
}

pub(crate) fn duplicate(stream: impl AsFd) -> io::Result<OwnedFd> {
    stream.as_fd().try_clone_to_owned()
}

fn identity(stream: &OwnedFd) -> io::Result<impl PartialEq> {
    let status = rustix::fs::fstat(stream)?;
    Ok((status.st_dev, status.st_ino))
}
