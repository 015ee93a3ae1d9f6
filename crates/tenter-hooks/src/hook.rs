//! The trait for a value that takes part in several hooks.

use crate::{
    ErrorOccurred, ErrorOccurredReply, HookError, PostToolUse, PostToolUseReply, PreToolUse,
    PreToolUseReply, SessionEnd, SessionEndReply, SessionStart, SessionStartReply,
    UserPromptSubmitted, UserPromptSubmittedReply,
};

/// A named set of hooks, added with [`Hooks::with`](crate::Hooks::with).
///
/// Each method may block, and by default changes nothing. One value serves every session: keep
/// what belongs to one session in [`Origin::state`](crate::Origin::state). To await, implement
/// [`AsyncHook`](crate::AsyncHook) instead.
pub trait Hook: Send + Sync + 'static {
    /// The name under which a failure is reported.
    fn name(&self) -> &str;

    /// A session got its first prompt.
    fn session_start(&self, _start: &SessionStart) -> Result<SessionStartReply, HookError> {
        Ok(SessionStartReply::new())
    }

    /// A prompt is on its way to the model.
    fn user_prompt_submitted(
        &self,
        _prompt: &UserPromptSubmitted,
    ) -> Result<UserPromptSubmittedReply, HookError> {
        Ok(UserPromptSubmittedReply::new())
    }

    /// The model wants to run a tool.
    fn pre_tool_use(&self, _call: &PreToolUse) -> Result<PreToolUseReply, HookError> {
        Ok(PreToolUseReply::new())
    }

    /// A tool has run.
    fn post_tool_use(&self, _call: &PostToolUse) -> Result<PostToolUseReply, HookError> {
        Ok(PostToolUseReply::new())
    }

    /// A model call or a tool failed.
    fn error_occurred(&self, _error: &ErrorOccurred) -> Result<ErrorOccurredReply, HookError> {
        Ok(ErrorOccurredReply::new())
    }

    /// A session is over.
    fn session_end(&self, _end: &SessionEnd) -> Result<SessionEndReply, HookError> {
        Ok(SessionEndReply::new())
    }
}
