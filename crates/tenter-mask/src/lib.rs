//! Finds and masks secrets in text and streams. Internal to tenter.
