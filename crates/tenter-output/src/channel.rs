//! Copies a command's streams through a masker, in constant memory.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use filedescriptor::{Error, POLLIN, poll, pollfd};
use tenter_hooks::RedactStream;

/// Text that may still become a secret is passed on after this much silence, so that a prompt shows.
const QUIET: Duration = Duration::from_millis(250);

/// What a pipe holds by default.
pub(crate) const PIECE_BYTES: usize = 64 << 10;

/// The most that a pipe can hold. Whatever follows was written after the shell's end.
const MAX_PIPE_BYTES: usize = 1 << 20;

/// One stream of a command, and where its masked form goes.
pub struct Channel {
    input: File,
    output: File,
    stream: Box<dyn RedactStream>,
    masked: Vec<u8>,
    last_read: Instant,
}

impl Channel {
    /// Masks `input` into `output`.
    pub fn new(
        input: impl Into<OwnedFd>,
        output: impl Into<OwnedFd>,
        stream: Box<dyn RedactStream>,
    ) -> Self {
        Self {
            input: input.into().into(),
            output: output.into().into(),
            stream,
            masked: Vec::new(),
            last_read: Instant::now(),
        }
    }

    /// Passes on one piece, and returns its length. Zero is the end of the input.
    pub(crate) fn advance(&mut self, piece: &mut [u8]) -> io::Result<usize> {
        let length = loop {
            match self.input.read(piece) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                read => break read?,
            }
        };
        if length > 0 {
            self.last_read = Instant::now();
            self.stream.feed(&piece[..length], &mut self.masked);
            self.write()?;
        }
        Ok(length)
    }

    pub(crate) fn pause_if_quiet(&mut self) -> io::Result<()> {
        if self.time_to_pause().is_some_and(|left| left.is_zero()) {
            self.stream.pause(&mut self.masked);
            self.write()?;
        }
        Ok(())
    }

    /// Passes on what is held back, and returns the input and the output.
    pub(crate) fn end(mut self) -> (File, File) {
        self.stream.end(&mut self.masked);
        // The only reader that could be told of an error has gone.
        let _ = self.output.write_all(&self.masked);
        (self.input, self.output)
    }

    fn time_to_pause(&self) -> Option<Duration> {
        self.stream.is_waiting().then(|| QUIET.saturating_sub(self.last_read.elapsed()))
    }

    /// Passes on what has been written so far. Returns whether more may come.
    fn drain(&mut self, piece: &mut [u8]) -> bool {
        let mut total = 0;
        while total < MAX_PIPE_BYTES
            && readable([self.input.as_fd()], Some(Duration::ZERO)).is_ok_and(|ready| ready[0])
        {
            match self.advance(piece) {
                Ok(0) | Err(_) => return false,
                Ok(length) => total += length,
            }
        }
        true
    }

    fn write(&mut self) -> io::Result<()> {
        let written = self.output.write_all(&self.masked);
        self.masked.clear();
        written
    }
}

/// Copies until every input has ended, or until `shell_ended` becomes readable and all that was
/// written before then is out.
///
/// Returns the input and output of each channel that a background job still holds open. A channel
/// whose output is closed ends, so that its writer gets SIGPIPE as it would without masking.
pub fn copy(
    mut channels: Vec<Channel>,
    shell_ended: Option<BorrowedFd<'_>>,
) -> io::Result<Vec<(File, File)>> {
    let mut piece = vec![0; PIECE_BYTES];
    while !channels.is_empty() {
        let inputs = channels.iter().map(|channel| channel.input.as_fd());
        let timeout = channels.iter().filter_map(Channel::time_to_pause).min();
        let ready = readable(inputs.chain(shell_ended), timeout)?;
        if ready.get(channels.len()) == Some(&true) {
            break;
        }
        let mut ready = ready.into_iter();
        // A terminal reports its end as an error.
        let has_ended = |channel: &mut Channel| match ready.next() {
            Some(true) => !channel.advance(&mut piece).is_ok_and(|length| length > 0),
            _ => channel.pause_if_quiet().is_err(),
        };
        channels.extract_if(.., has_ended).for_each(|channel| drop(channel.end()));
    }
    let still_open = |mut channel: Channel| {
        let is_open = channel.drain(&mut piece);
        Some(channel.end()).filter(|_| is_open)
    };
    Ok(channels.into_iter().filter_map(still_open).collect())
}

/// Waits until one of the streams has data or has ended, and says for each whether it has.
///
/// This crate's `poll` uses `select` on macOS, where the system's own fails on terminals.
fn readable<'a>(
    streams: impl IntoIterator<Item = BorrowedFd<'a>>,
    timeout: Option<Duration>,
) -> io::Result<Vec<bool>> {
    let watch = |stream: BorrowedFd| pollfd { fd: stream.as_raw_fd(), events: POLLIN, revents: 0 };
    let mut watched: Vec<_> = streams.into_iter().map(watch).collect();
    loop {
        match poll(&mut watched, timeout) {
            Ok(_) => return Ok(watched.iter().map(|stream| stream.revents != 0).collect()),
            Err(Error::Poll(error) | Error::Io(error))
                if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(io::Error::other(error)),
        }
    }
}
