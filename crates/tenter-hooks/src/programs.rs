//! The policy's hooks that start the user's own programs.

use std::sync::Arc;
use std::time::Duration;

use crate::Hook;

/// They run after all other hooks, so they see the final call, and before its checkpoint is begun
/// or ended. They are not asked about a call that is already denied.
#[derive(Clone)]
pub struct Programs {
    /// Starts them, and keeps the deadline of each.
    pub hook: Arc<dyn Hook>,
    /// The longest that they take for one hook call, beyond the time that any hook has.
    pub time: Duration,
}
