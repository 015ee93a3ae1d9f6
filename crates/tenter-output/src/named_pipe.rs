//! Masks what a shell writes to a named pipe, for a command that must run in that very shell.
//!
//! The pipe lies in a folder that stays locked until the command's output is out. A second pipe
//! there tells that the command has ended, which its background jobs would otherwise hide.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use tenter_hooks::Redact;

use crate::run::duplicate;
use crate::server::make_pipe;
use crate::{Channel, copy};

const END: &str = "end";

/// A named pipe that a shell may now open for writing.
pub struct MaskedPipe {
    path: PathBuf,
    folder: PathBuf,
    lock: File,
    end: File,
}

impl MaskedPipe {
    /// Makes the pipe `name` in `folder`, which must be private and serve no other purpose.
    pub fn create(folder: &Path, name: &str) -> io::Result<Self> {
        let (path, lock) = (folder.join(name), File::open(folder)?);
        lock.lock()?;
        make_pipe(&path)?;
        make_pipe(&folder.join(END))?;
        Ok(Self { path, folder: folder.to_owned(), lock, end: open_end(folder)? })
    }

    /// Masks the pipe into stdout until its last writer has gone.
    pub fn copy(self, masker: &dyn Redact) -> io::Result<()> {
        let input = File::open(&self.path)?;
        let channel = Channel::new(input, duplicate(io::stdout())?, masker.stream());
        let still_open = copy(vec![channel], Some(self.end.as_fd()))?;
        // What is left, the system removes with its other temporary files.
        let _ = fs::remove_dir_all(&self.folder);
        drop(self.lock);
        let channel = |(input, output)| Channel::new(input, output, masker.stream());
        copy(still_open.into_iter().map(channel).collect(), None).map(drop)
    }

    /// Says that the command has ended, and waits until what it wrote is out.
    pub fn close(folder: &Path) -> io::Result<()> {
        let wait = || {
            let lock = File::open(folder)?;
            open_end(folder)?.write_all(b"\n")?;
            lock.lock_shared()
        };
        wait().or_else(|error| match error.kind() {
            io::ErrorKind::NotFound => Ok(()),
            _ => Err(error),
        })
    }
}

/// Opened for both directions, a named pipe waits for no other end.
fn open_end(folder: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).write(true).open(folder.join(END))
}
