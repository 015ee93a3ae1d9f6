//! JSON-RPC 2.0 with `Content-Length` framing, as the Copilot runtime and its SDKs speak it.
//! Internal to tenter. This crate does no I/O.
//!
//! ```
//! use bytes::BytesMut;
//! use serde_json::json;
//! use tenter_wire::{Message, frame};
//!
//! let mut bytes = BytesMut::new();
//! frame::encode(&Message::call("ping", &json!({})), &mut bytes);
//! let message = frame::decode(&mut bytes)?.expect("the frame is whole");
//! assert_eq!(message.method(), Some("ping"));
//! # Ok::<(), tenter_wire::FrameError>(())
//! ```

mod event;
pub mod frame;
mod json;
mod message;

pub use event::Event;
pub use frame::FrameError;
pub use json::{Fidelity, Parsed, text};
pub use message::{Message, RpcError, code};
