//! Permission rules and the built-in guard. Internal to tenter.
