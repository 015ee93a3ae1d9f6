//! The conditions and the guard, on a real folder tree. No command here is ever run.

mod examples;
mod world;
