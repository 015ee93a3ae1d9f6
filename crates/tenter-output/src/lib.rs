//! Masks a shell command's output before its host reads it. Internal to tenter, and Unix only.
//!
//! A command gets pipes in place of the host's
//! stdout and stderr, so if the masking stops, no output gets through.
//!
//! | Masks in | For | Item |
//! |---|---|---|
//! | The shell's parent process | File hooks | [`run`] |
//! | This process, over named pipes | The relay and the library, which may have no `tenter` program | [`ShellServer`] |
//! | A process beside the shell, over a named pipe | An editor, which keeps one shell | [`MaskedPipe`] |
//! | A process that reads a growing file | A host whose shell cannot be reached | [`follow`] |

#![cfg(unix)]

mod channel;
mod follow;
mod maskers;
mod named_pipe;
mod run;
mod server;
mod terminal;

pub use channel::{Channel, copy};
pub use follow::follow;
pub use maskers::Registration;
pub use named_pipe::MaskedPipe;
pub use run::{exit_like, run};
pub use server::ShellServer;
