//! The policy through the whole chain, with real files and each host's own tool descriptions.

mod approvals;
mod check;
mod context;
mod docs;
mod exceptions;
mod file;
mod include;
mod layers;
mod limits;
mod markers;
mod permissions;
mod projects;
mod prompts;
mod recovery;
mod results;
mod trust;
mod world;
