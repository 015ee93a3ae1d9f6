//! JSON-RPC 2.0 with `Content-Length` framing, as the runtime and its SDKs speak it.

mod frame;
#[cfg(fuzzing)]
pub(crate) mod fuzzing;
mod message;
mod peer;

pub(crate) use frame::{FrameError, Frames};
pub(crate) use message::{Message, code};
pub(crate) use peer::{Peer, pump};
