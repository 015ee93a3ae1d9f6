//! The Rust API on the real runtime. The contract's other statements are tested in `tenter-cli`.

#[cfg(feature = "policy")]
mod before_stop;
mod client;
mod events;
mod examples;
mod extending;
mod failures;
mod rig;
mod state;
#[cfg(feature = "policy")]
mod undo;
