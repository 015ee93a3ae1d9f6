//! The trait for a value whose hooks await.

use std::sync::Arc;

use futures_util::FutureExt;

use crate::hooks::Link;
use crate::{
    ErrorOccurred, ErrorOccurredReply, HookError, Hooks, PostToolUse, PostToolUseReply, PreToolUse,
    PreToolUseReply, SessionEnd, SessionEndReply, SessionStart, SessionStartReply,
    UserPromptSubmitted, UserPromptSubmittedReply,
};

/// A [`Hook`](crate::Hook) whose methods are `async fn`, added with [`Hooks::with_async`].
///
/// Each method by default changes nothing. One that outruns the deadline is dropped at its next
/// `await`, and counts as failed.
pub trait AsyncHook: Send + Sync + 'static {
    /// The name under which a failure is reported.
    fn name(&self) -> &str;

    /// A session got its first prompt.
    fn session_start(
        &self,
        _start: &SessionStart,
    ) -> impl Future<Output = Result<SessionStartReply, HookError>> + Send {
        async { Ok(SessionStartReply::new()) }
    }

    /// A prompt is on its way to the model.
    fn user_prompt_submitted(
        &self,
        _prompt: &UserPromptSubmitted,
    ) -> impl Future<Output = Result<UserPromptSubmittedReply, HookError>> + Send {
        async { Ok(UserPromptSubmittedReply::new()) }
    }

    /// The model wants to run a tool.
    fn pre_tool_use(
        &self,
        _call: &PreToolUse,
    ) -> impl Future<Output = Result<PreToolUseReply, HookError>> + Send {
        async { Ok(PreToolUseReply::new()) }
    }

    /// A tool has run.
    fn post_tool_use(
        &self,
        _call: &PostToolUse,
    ) -> impl Future<Output = Result<PostToolUseReply, HookError>> + Send {
        async { Ok(PostToolUseReply::new()) }
    }

    /// A model call or a tool failed.
    fn error_occurred(
        &self,
        _error: &ErrorOccurred,
    ) -> impl Future<Output = Result<ErrorOccurredReply, HookError>> + Send {
        async { Ok(ErrorOccurredReply::new()) }
    }

    /// A session is over.
    fn session_end(
        &self,
        _end: &SessionEnd,
    ) -> impl Future<Output = Result<SessionEndReply, HookError>> + Send {
        async { Ok(SessionEndReply::new()) }
    }
}

impl Hooks {
    /// Adds a type of your own, whose methods are async, to all six lists.
    pub fn with_async(mut self, hook: impl AsyncHook) -> Self {
        let hook = Arc::new(hook);
        macro_rules! add {
            ($($method:ident),*) => {$(
                let shared = Arc::clone(&hook);
                self.$method.push(Link {
                    name: hook.name().to_owned(),
                    call: Arc::new(move |event| {
                        let hook = Arc::clone(&shared);
                        async move { hook.$method(&event).await }.boxed()
                    }),
                });
            )*};
        }
        add!(
            session_start,
            user_prompt_submitted,
            pre_tool_use,
            post_tool_use,
            error_occurred,
            session_end
        );
        self
    }
}
