//! The builder on which an application registers its hooks.

use std::fmt::{self, Display};
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use crate::events::table::with_events;
use crate::{Checkpointer, Event, Hook, HookError, PolicySource, Recorder, Redact};

const DEFAULT_DEADLINE: Duration = Duration::from_secs(30);

/// An application's hooks, in the order in which they run.
///
/// A closure takes the hook's input, and may be plain or async. It returns the hook's reply, an
/// `Option` or `Result` of one, or `()`. It runs on a thread of its own, so it may block.
///
/// Each hook sees the prompt, arguments or result as the one before left it. Contexts are joined,
/// and the strictest decision wins whatever the order. The policy comes last, so that it judges
/// the final arguments.
#[derive(Clone, Default)]
pub struct Hooks {
    pub(crate) links: Links,
    pub(crate) policy: Option<Arc<dyn PolicySource>>,
    pub(crate) redactor: Option<Arc<dyn Redact>>,
    pub(crate) checkpoints: Option<Arc<dyn Checkpointer>>,
    pub(crate) recorder: Option<Arc<dyn Recorder>>,
    deadline: Option<Duration>,
}

impl Hooks {
    /// No hooks, no policy and no log.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a ready-made hook, or a type of your own, for every event.
    pub fn with(mut self, hook: impl Hook) -> Self {
        self.links.add(&(Arc::new(hook) as Arc<dyn Hook>));
        self
    }

    /// Applies a policy after every other hook.
    pub fn policy(mut self, policy: impl PolicySource) -> Self {
        self.policy = Some(Arc::new(policy));
        self
    }

    /// Masks secrets in prompts, results, events and model requests, where the policy does not already.
    pub fn mask(mut self, masker: impl Redact) -> Self {
        self.redactor = Some(Arc::new(masker));
        self
    }

    /// Keeps what each call could destroy, for `tenter undo`, where the policy does not already.
    pub fn checkpoints(mut self, checkpoints: impl Checkpointer) -> Self {
        self.checkpoints = Some(Arc::new(checkpoints));
        self
    }

    /// Records every hook call before it is answered.
    pub fn audit(mut self, log: impl Recorder) -> Self {
        self.recorder = Some(Arc::new(log));
        self
    }

    /// How long one hook may take before it counts as failed. The default is 30 seconds.
    pub fn deadline(mut self, deadline: Duration) -> Self {
        self.deadline = Some(deadline);
        self
    }

    /// Whether any session can have a masker.
    #[doc(hidden)]
    pub fn may_mask(&self) -> bool {
        self.policy.is_some() || self.redactor.is_some()
    }

    pub(crate) fn time_allowed(&self) -> Duration {
        self.deadline.unwrap_or(DEFAULT_DEADLINE)
    }
}

macro_rules! define_lists {
    ($($(#[$doc:meta])* $input:ident, $reply:ident, $method:ident, $name:literal;)*) => {
        /// The hooks that are registered for each event.
        #[derive(Clone, Default)]
        pub(crate) struct Links {
            $(pub(crate) $method: Vec<Link<crate::$input>>,)*
        }

        impl Links {
            fn add(&mut self, hook: &Arc<dyn Hook>) {
                $(self.$method.push(Link::shared(hook));)*
            }
        }

        impl Hooks {$(
            #[doc = concat!("Adds a hook for `", $name, "`.")]
            $(#[$doc])*
            #[track_caller]
            pub fn $method<R: IntoReply<crate::$reply, M>, M>(
                mut self,
                hook: impl Fn(crate::$input) -> R + Send + Sync + 'static,
            ) -> Self {
                self.links.$method.push(Link::closure(hook));
                self
            }
        )*}
    };
}
with_events!(define_lists);

impl fmt::Debug for Hooks {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Hooks").finish_non_exhaustive()
    }
}

type Answer<R> = BoxFuture<'static, Result<R, HookError>>;

/// One registered hook.
#[derive(Clone)]
pub struct Link<E: Event> {
    pub(crate) name: String,
    pub(crate) call: Arc<dyn Fn(E) -> Answer<E::Reply> + Send + Sync>,
}

impl<E: Event> Link<E> {
    #[track_caller]
    fn closure<R: IntoReply<E::Reply, M>, M>(
        hook: impl Fn(E) -> R + Send + Sync + 'static,
    ) -> Self {
        let place = Location::caller();
        Self {
            name: format!("{}:{}", place.file(), place.line()),
            call: Arc::new(move |event| hook(event).into_reply()),
        }
    }

    pub(crate) fn shared(hook: &Arc<dyn Hook>) -> Self {
        let hook = Arc::clone(hook);
        Self {
            name: hook.name().to_owned(),
            call: Arc::new(move |event: E| std::future::ready(event.consult(&*hook)).boxed()),
        }
    }
}

/// What a hook's closure may return: the reply `R`, `()`, an `Option` or a `Result` of those, or
/// a future of any of them.
///
/// `Shape` only keeps these cases apart for the compiler, which infers it.
#[diagnostic::on_unimplemented(
    message = "a closure for this hook cannot return `{Self}`",
    note = "return `{R}`, `()`, an `Option` or `Result` of those, or a `Send` future of any of them"
)]
pub trait IntoReply<R, Shape>: Send + 'static {
    #[doc(hidden)]
    fn into_reply(self) -> Answer<R>;
}

impl<R: Default + Send + 'static> IntoReply<R, ()> for () {
    fn into_reply(self) -> Answer<R> {
        std::future::ready(Ok(R::default())).boxed()
    }
}

impl<R: Send + 'static> IntoReply<R, [R; 1]> for R {
    fn into_reply(self) -> Answer<R> {
        std::future::ready(Ok(self)).boxed()
    }
}

impl<R: Default + Send + 'static> IntoReply<R, Option<R>> for Option<R> {
    fn into_reply(self) -> Answer<R> {
        std::future::ready(Ok(self.unwrap_or_default())).boxed()
    }
}

impl<R, T, E, Shape> IntoReply<R, Result<Shape, ()>> for Result<T, E>
where
    R: Send + 'static,
    T: IntoReply<R, Shape>,
    E: Display + Send + 'static,
{
    fn into_reply(self) -> Answer<R> {
        match self {
            Ok(reply) => reply.into_reply(),
            Err(error) => std::future::ready(Err(HookError::new(error))).boxed(),
        }
    }
}

impl<R, F, Shape> IntoReply<R, fn() -> Shape> for F
where
    R: 'static,
    F: Future<Output: IntoReply<R, Shape>> + Send + 'static,
{
    fn into_reply(self) -> Answer<R> {
        async { self.await.into_reply().await }.boxed()
    }
}
