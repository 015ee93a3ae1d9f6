//! The builder on which an application registers its hooks.

use std::fmt::{self, Display};
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use crate::{
    Checkpointer, ErrorOccurred, ErrorOccurredReply, Event, Hook, HookError, PolicySource,
    PostToolUse, PostToolUseReply, PreToolUse, PreToolUseReply, Recorder, Redact, SessionEnd,
    SessionEndReply, SessionStart, SessionStartReply, UserPromptSubmitted,
    UserPromptSubmittedReply,
};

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
    pub(crate) session_start: Vec<Link<SessionStart>>,
    pub(crate) user_prompt_submitted: Vec<Link<UserPromptSubmitted>>,
    pub(crate) pre_tool_use: Vec<Link<PreToolUse>>,
    pub(crate) post_tool_use: Vec<Link<PostToolUse>>,
    pub(crate) error_occurred: Vec<Link<ErrorOccurred>>,
    pub(crate) session_end: Vec<Link<SessionEnd>>,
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

    /// Adds a hook for a session's first prompt.
    #[track_caller]
    pub fn session_start<R: IntoReply<SessionStartReply, M>, M>(
        mut self,
        hook: impl Fn(SessionStart) -> R + Send + Sync + 'static,
    ) -> Self {
        self.session_start.push(Link::closure(hook));
        self
    }

    /// Adds a hook for each prompt, a subagent's included. If it fails, the prompt is blocked.
    #[track_caller]
    pub fn user_prompt_submitted<R: IntoReply<UserPromptSubmittedReply, M>, M>(
        mut self,
        hook: impl Fn(UserPromptSubmitted) -> R + Send + Sync + 'static,
    ) -> Self {
        self.user_prompt_submitted.push(Link::closure(hook));
        self
    }

    /// Adds a hook that runs before each tool. If it fails, the tool is denied.
    #[track_caller]
    pub fn pre_tool_use<R: IntoReply<PreToolUseReply, M>, M>(
        mut self,
        hook: impl Fn(PreToolUse) -> R + Send + Sync + 'static,
    ) -> Self {
        self.pre_tool_use.push(Link::closure(hook));
        self
    }

    /// Adds a hook that runs after each tool. If it fails, the result is withheld.
    #[track_caller]
    pub fn post_tool_use<R: IntoReply<PostToolUseReply, M>, M>(
        mut self,
        hook: impl Fn(PostToolUse) -> R + Send + Sync + 'static,
    ) -> Self {
        self.post_tool_use.push(Link::closure(hook));
        self
    }

    /// Adds a hook for failed model calls and tools.
    #[track_caller]
    pub fn error_occurred<R: IntoReply<ErrorOccurredReply, M>, M>(
        mut self,
        hook: impl Fn(ErrorOccurred) -> R + Send + Sync + 'static,
    ) -> Self {
        self.error_occurred.push(Link::closure(hook));
        self
    }

    /// Adds a hook for a session's end.
    #[track_caller]
    pub fn session_end<R: IntoReply<SessionEndReply, M>, M>(
        mut self,
        hook: impl Fn(SessionEnd) -> R + Send + Sync + 'static,
    ) -> Self {
        self.session_end.push(Link::closure(hook));
        self
    }

    /// Adds a ready-made hook, or a type of your own, to all six lists.
    pub fn with(mut self, hook: impl Hook) -> Self {
        let hook: Arc<dyn Hook> = Arc::new(hook);
        self.session_start.push(Link::shared(&hook));
        self.user_prompt_submitted.push(Link::shared(&hook));
        self.pre_tool_use.push(Link::shared(&hook));
        self.post_tool_use.push(Link::shared(&hook));
        self.error_occurred.push(Link::shared(&hook));
        self.session_end.push(Link::shared(&hook));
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
