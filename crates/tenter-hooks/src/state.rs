//! What hooks keep between the calls of one session.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use crate::{Host, Redact};

type Slots = HashMap<TypeId, Arc<dyn Any + Send + Sync>>;

/// One value of each type, shared by the hooks of a session and its subagents.
///
/// The values are dropped when the session ends, however it ends.
#[derive(Clone, Default)]
pub struct SessionState {
    slots: Arc<Mutex<Slots>>,
    host: Option<Host>,
    session_id: Arc<str>,
    redactor: Option<Arc<dyn Redact>>,
    /// Alive while the chain waits for the hook that has this copy.
    waiter: Option<Weak<()>>,
}

impl SessionState {
    /// Lends the session's `T` to `visit`. It starts as `T::default()`.
    ///
    /// Hooks of parallel tool calls take turns here, so `visit` must not ask for `T` again.
    pub fn with<T: Default + Send + 'static, R>(&self, visit: impl FnOnce(&mut T) -> R) -> R {
        let slot = lock(&self.slots)
            .entry(TypeId::of::<T>())
            .or_insert_with(|| Arc::new(Mutex::new(T::default())))
            .clone();
        let slot = slot.downcast_ref::<Mutex<T>>();
        visit(&mut lock(slot.expect("a slot is keyed by its type")))
    }

    /// What masks this session's secrets, if anything does.
    #[doc(hidden)]
    pub fn redactor(&self) -> Option<&Arc<dyn Redact>> {
        self.redactor.as_ref()
    }

    /// The root session, which its subagents share.
    #[doc(hidden)]
    pub fn session_id(&self) -> &str {
        &self.session_id
    }

    /// Whether the chain no longer waits for this hook's reply.
    #[doc(hidden)]
    pub fn is_call_cancelled(&self) -> bool {
        self.waiter.as_ref().is_some_and(|waiter| waiter.strong_count() == 0)
    }

    /// Dropping the result cancels the hook call that has this copy.
    pub(crate) fn cancel_guard(&mut self) -> Arc<()> {
        let guard = Arc::new(());
        self.waiter = Some(Arc::downgrade(&guard));
        guard
    }

    pub(crate) fn new(host: Host, session_id: &str, redactor: Option<Arc<dyn Redact>>) -> Self {
        Self { host: Some(host), session_id: session_id.into(), redactor, ..Self::default() }
    }

    #[doc(hidden)]
    pub fn host(&self) -> Host {
        self.host.unwrap_or(Host::UNKNOWN)
    }

    /// Drops the values even where a hook has kept a clone of this handle.
    pub(crate) fn clear(&self) {
        let values = std::mem::take(&mut *lock(&self.slots));
        drop(values);
    }
}

impl fmt::Debug for SessionState {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("SessionState").finish_non_exhaustive()
    }
}

/// A hook that panicked has failed its own call; it must not fail every later one.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
