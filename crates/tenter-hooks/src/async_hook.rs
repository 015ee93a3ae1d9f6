//! The trait for a value whose hooks await.

use std::sync::Arc;

use futures_util::FutureExt;

use crate::events::table::with_events;
use crate::hooks::Link;
use crate::{HookError, Hooks};

macro_rules! define_methods {
    ($($(#[$doc:meta])* $input:ident, $reply:ident, $method:ident, $name:literal;)*) => {$(
        $(#[$doc])*
        fn $method(
            &self,
            _input: &crate::$input,
        ) -> impl Future<Output = Result<crate::$reply, HookError>> + Send {
            async { Ok(Default::default()) }
        }
    )*};
}

/// A [`Hook`](crate::Hook) whose methods are `async fn`, added with [`Hooks::with_async`].
///
/// Each method by default changes nothing. One that outruns the deadline is dropped at its next
/// `await`, and counts as failed.
pub trait AsyncHook: Send + Sync + 'static {
    /// The name under which a failure is reported.
    fn name(&self) -> &str;

    with_events!(define_methods);
}

impl Hooks {
    /// Adds a type of your own, whose methods are async, for every event.
    pub fn with_async(mut self, hook: impl AsyncHook) -> Self {
        let hook = Arc::new(hook);
        macro_rules! add {
            ($($(#[$doc:meta])* $input:ident, $reply:ident, $method:ident, $name:literal;)*) => {$(
                let shared = Arc::clone(&hook);
                self.links.$method.push(Link {
                    name: hook.name().to_owned(),
                    call: Arc::new(move |event| {
                        let hook = Arc::clone(&shared);
                        async move { hook.$method(&event).await }.boxed()
                    }),
                });
            )*};
        }
        with_events!(add);
        self
    }
}
