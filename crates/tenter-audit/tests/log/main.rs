//! The local log, written through a real chain of hooks and read as the commands read it.

mod capture;
mod chain;
mod contention;
mod figures;
mod index;
mod pruning;
mod support;
