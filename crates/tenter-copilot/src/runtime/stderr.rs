//! Passes the runtime's diagnostics on to ours, and keeps their end for an error message.

use std::io::{self, PipeWriter, Read, Write};
use std::thread;

use tokio::sync::oneshot;

const KEPT_BYTES: usize = 2000;

/// Returns the runtime's stderr, and the last of what it wrote there, which comes once that is closed.
pub(super) fn copy_stderr() -> io::Result<(PipeWriter, oneshot::Receiver<String>)> {
    let (mut reader, writer) = io::pipe()?;
    let (sender, last_lines) = oneshot::channel();
    // A thread, since a write to our own stderr may block.
    thread::Builder::new().name("tenter-stderr".to_owned()).spawn(move || {
        let (mut kept, mut buffer) = (Vec::new(), [0; 4096]);
        while let Ok(count @ 1..) = reader.read(&mut buffer) {
            // The PHP SDK closes our stderr.
            let _ = io::stderr().write_all(&buffer[..count]);
            kept.extend_from_slice(&buffer[..count]);
            kept.drain(..kept.len().saturating_sub(KEPT_BYTES));
        }
        sender.send(String::from_utf8_lossy(&kept).trim().to_owned())
    })?;
    Ok((writer, last_lines))
}
