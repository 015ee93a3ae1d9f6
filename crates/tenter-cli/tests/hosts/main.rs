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
#[path = "../common/install.rs"]
mod install;
mod limits;
mod long_sessions;
mod mcp;
#[path = "../common/node.rs"]
mod node;
mod opencode;
mod programs;
mod qwen;
mod recipes;
mod replies;
mod rig;
mod shell_output;
mod team;
mod upgrade;
#[path = "../common/zsh.rs"]
mod zsh;
