//! The audit log. Internal to tenter.
