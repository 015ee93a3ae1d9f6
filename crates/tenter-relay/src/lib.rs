//! The relay's decisions, as a state machine without I/O. Internal to tenter.
//!
//! [`Relay::handle`] takes one [`Input`] and returns the [`Effect`]s to carry out, in order. It uses
//! no socket, lock, clock or async runtime, so a test can play both peers in any order.
//!
//! ```
//! use serde_json::json;
//! use tenter_relay::{Address, ConnectionId, Effect, Input, Relay};
//! use tenter_wire::Message;
//!
//! let from = Address::Runtime(ConnectionId(1));
//! let call = json!({"sessionId": "never opened", "hookType": "preToolUse", "input": {}});
//! let message = Message::call("hooks.invoke", &call);
//! let effects = Relay::new(0).handle(Input::Message { from, message }, 0);
//! let [Effect::Send { message, .. }] = &effects[..] else { panic!() };
//! assert_eq!(message.pruned("result")["output"]["permissionDecision"], "deny");
//! ```

mod closing;
mod filter;
mod ids;
mod interface;
mod opening;
mod outbox;
mod request;
mod router;
mod session;
mod turn;

pub use interface::{
    Address, ChainSettings, Completion, ConnectionId, Effect, HookInput, HookOutcome, HookReply,
    Input, Measurement, SessionKey, Ticket,
};
pub use router::Relay;
