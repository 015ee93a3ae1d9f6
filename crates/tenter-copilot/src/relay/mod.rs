//! The I/O around the relay's state machine, which is [`tenter_relay::Relay`].
//!
//! Each `Connection` reads one application and its runtime, and sends what it reads to the one
//! `EventLoop`. That owns the machine, and carries out its effects.

mod access;
mod arrivals;
mod chain;
mod command;
mod connection;
mod event_loop;
mod model;
mod serve;
mod stdio;

pub(crate) use command::Commands;
pub(crate) use serve::in_process;
pub use serve::{relay, serve};
