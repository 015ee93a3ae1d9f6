//! The trait for a value that takes part in several hooks.

use crate::HookError;
use crate::events::table::with_events;

macro_rules! define_methods {
    ($($(#[$doc:meta])* $input:ident, $reply:ident, $method:ident, $name:literal;)*) => {$(
        $(#[$doc])*
        fn $method(&self, _input: &crate::$input) -> Result<crate::$reply, HookError> {
            Ok(Default::default())
        }
    )*};
}

/// A named set of hooks, added with [`Hooks::with`](crate::Hooks::with).
///
/// Each method may block, and by default changes nothing. One value serves every session: keep
/// what belongs to one session in [`Origin::state`](crate::Origin::state). To await, implement
/// [`AsyncHook`](crate::AsyncHook) instead.
pub trait Hook: Send + Sync + 'static {
    /// The name under which a failure is reported.
    fn name(&self) -> &str;

    with_events!(define_methods);
}
