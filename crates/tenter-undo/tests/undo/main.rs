//! Checkpoints and undos on real folders and repositories.
#![cfg(unix)]

mod databases;
mod format;
mod git;
mod kills;
mod limits;
mod others;
mod properties;
mod random;
mod restoring;
mod world;
