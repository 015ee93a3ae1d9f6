//! The policy through the whole chain, with real files and each host's own tool descriptions.

mod approvals;
mod branches;
mod check;
mod conditions;
mod context;
mod docs;
mod effects;
mod exceptions;
mod file;
mod include;
mod layers;
mod limits;
mod markers;
mod permissions;
#[cfg(unix)]
mod programs;
mod projects;
mod prompts;
mod recovery;
mod results;
mod trust;
mod urls;
mod world;
