//! `hook`, `init` and `doctor`: the real binary, on the real hosts.
#![cfg(unix)]

mod any_folder;
mod approve;
mod cloud_agent;
mod copilot;
mod doctor;
mod editors;
mod every_host;
mod init;
mod limits;
mod mcp;
mod programs;
mod recipes;
mod replies;
mod rig;
mod shell_output;
mod team;
mod upgrade;
#[path = "../common/zsh.rs"]
mod zsh;
