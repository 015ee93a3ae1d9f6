//! Masks a shell command's output before its host reads it. Internal to tenter, and Unix only.
//!
//! The command's text is never changed. Its shell is started with pipes in place of the host's
//! stdout and stderr, so if the masking stops, no output gets through.
//!
//! | Masks in | For | Item |
//! |---|---|---|
//! | The shell's parent process | File hooks | [`run`] |
//! | This process, over named pipes | The relay and the library, which may have no `tenter` program | [`ShellServer`] |
//! | A process that reads a growing file | A host whose shell cannot be reached | [`follow`] |

#![cfg(unix)]

mod channel;
mod follow;
mod maskers;
mod run;
mod server;
mod terminal;

pub use channel::{Channel, copy};
pub use follow::follow;
pub use maskers::Registration;
pub use run::{exit_like, run};
pub use server::ShellServer;
