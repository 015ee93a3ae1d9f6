//! `hook`, `init` and `doctor`: the real binary, on the real hosts.
#![cfg(unix)]

mod any_folder;
mod approve;
mod copilot;
mod doctor;
mod every_host;
mod init;
mod limits;
mod mcp;
mod recipes;
mod replies;
mod rig;
mod shell_output;
mod team;
#[path = "../common/zsh.rs"]
mod zsh;
