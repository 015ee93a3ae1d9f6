//! The parts of a policy that stand alone as ready-made hooks.

pub(crate) mod context;
pub(crate) mod limits;
pub(crate) mod markers;
pub(crate) mod prompt_block;
pub(crate) mod recovery;
pub(crate) mod results;
pub(crate) mod rewrites;
pub(crate) mod rule_context;
pub(crate) mod shortcuts;

/// Where a rule is written that comes from code and not from a file.
const APPLICATION: &str = "the application";
