//! The audit log through the real binary, a real PostgreSQL and a real Chromium.
#![cfg(unix)]

mod connecting;
mod damage;
mod fixture;
mod indexing;
mod library;
mod otlp;
mod page;
mod page_figures;
mod page_sessions;
mod pruning;
mod questions;
mod reading;
mod recording;
mod replay;
mod support;
mod team;
