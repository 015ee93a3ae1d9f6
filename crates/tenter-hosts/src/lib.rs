//! Translates between agent hosts and the six hooks. Internal to tenter.
