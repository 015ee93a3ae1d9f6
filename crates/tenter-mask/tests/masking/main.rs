//! The masker, through its public interface.

mod cases;
mod fake;
mod keys;
mod markers;
mod projects;
mod settings;
mod streams;
