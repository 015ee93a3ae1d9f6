//! The conditions and the guard, on a real folder tree. No command here is ever run.

#![cfg(unix)]

mod allowing;
mod commands;
mod examples;
mod guarding;
mod limits;
mod losses;
mod manual;
mod paths;
mod powershell;
mod properties;
mod read_only;
mod scripts;
mod tasks;
mod world;
