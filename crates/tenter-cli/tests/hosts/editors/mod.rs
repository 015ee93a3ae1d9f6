//! VS Code and Cursor, on payloads built from their source and manuals.

mod callers;
mod calls;
mod secrets;
pub(crate) mod stand_in;
