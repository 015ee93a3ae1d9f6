//! `tenter undo`, and checkpoints in the file hook: the real binary, with its hooks called by hand.
#![cfg(unix)]

mod command;
mod hooks;
mod rig;
