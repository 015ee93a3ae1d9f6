//! How a hook fails, and how that is reported.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::HookKind;

/// Why a hook could not answer. Any error converts to it, so `?` works in a hook.
///
/// A failed prompt hook blocks the prompt, a failed `preToolUse` denies the call, and a failed
/// `postToolUse` withholds the result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HookError(String);

impl HookError {
    /// An error with this message.
    pub fn new(message: impl fmt::Display) -> Self {
        Self(message.to_string())
    }
}

impl fmt::Display for HookError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

// `HookError` is no `std::error::Error` itself, or this would overlap with `From<T> for T`.
impl<E: std::error::Error> From<E> for HookError {
    fn from(error: E) -> Self {
        Self::new(error)
    }
}

/// One hook that errored, panicked, outran its deadline or gave a reply that cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("the {kind} hook ({hook}) failed: {cause}")]
pub struct Failure {
    /// Which hook it was.
    pub kind: HookKind,
    /// Its name: for a closure, where it was registered.
    pub hook: String,
    /// What went wrong.
    pub cause: String,
    /// The failure rules were applied. They are not for a log that the policy does not require.
    #[serde(skip)]
    pub is_enforced: bool,
}

impl Failure {
    /// What stands for the hook's name when the call could not be recorded as it should be.
    pub const AUDIT_LOG: &str = "audit log";
}
