//! The relay's processes, sockets and timers, and a small client. Internal to tenter.
//!
//! ```text
//! application ⇄ relay ⇄ Copilot runtime
//!                 ↓
//!               chain
//! ```
//!
//! The client is an application like any other, on a relay in its own process:
//!
//! ```no_run
//! use std::time::Duration;
//!
//! use tenter_copilot::{Copilot, SessionOptions};
//! use tenter_hooks::Hooks;
//!
//! # async fn ask() -> Result<(), tenter_copilot::Error> {
//! let copilot = Copilot::start(Hooks::new()).await?;
//! let session = copilot.create(SessionOptions::new()).await?;
//! let answer = session.send_and_wait("What is this project?", Duration::from_secs(60)).await?;
//! # Ok(()) }
//! ```

mod client;
mod error;
mod event;
mod peer;
mod relay;
mod runtime;
#[cfg(unix)]
mod shell_masking;
mod threads;

pub use client::{Copilot, Endpoint, Events, PermissionRequest, Session, SessionOptions};
pub use error::Error;
pub use event::SessionEvent;
pub use relay::{relay, serve};
pub use runtime::{Runtime, TESTED_VERSION, find_runtime};
