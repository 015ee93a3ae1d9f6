//! The policy file as hooks. Internal to tenter.
