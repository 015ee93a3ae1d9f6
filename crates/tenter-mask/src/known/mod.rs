//! Values that are masked wherever they appear, because they are known to be secrets.
//!
//! Those of the environment and of the project's files are read from there by each process. Those
//! that were masked once are shared between processes as fingerprints.

mod env_files;
mod fingerprints;
mod project;
mod store;
mod values;

pub(crate) use project::Project;
pub(crate) use values::Values;
