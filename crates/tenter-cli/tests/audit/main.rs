//! The audit log through the real binary, a real PostgreSQL and a real Chromium.
#![cfg(unix)]

mod fixture;
mod library;
mod otlp;
mod page;
mod pruning;
mod questions;
mod reading;
mod recording;
mod replay;
mod support;
mod team;
