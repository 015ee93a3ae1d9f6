//! The relay as a process: its transports, its faults, masking, and the commands that use it.
#![cfg(target_os = "linux")]

mod commands;
mod faults;
mod kills;
mod masking;
mod model_requests;
mod node_sdk;
mod played_runtime;
mod races;
mod rig;
mod sdks;
mod shell_output;
mod tcp;
mod wire;
