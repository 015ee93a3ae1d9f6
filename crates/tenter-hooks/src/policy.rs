//! A policy as the chain sees it: the last hooks, and settings that bind all the others.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crate::{
    Approver, Checkpointer, Hook, HookError, PostToolUse, PostToolUseReply, PreToolUse,
    PreToolUseReply, Redact, UserPromptSubmitted, UserPromptSubmittedReply,
};

/// Finds the policy for each session.
pub trait PolicySource: Send + Sync + 'static {
    /// The policy of a session that starts in `folder`. This may read files.
    ///
    /// After an error the session's prompts are blocked and its tools denied, naming the error.
    fn open(&self, folder: &Path) -> Result<SessionPolicy, HookError>;
}

/// The policy of one session, fixed when the session is opened.
#[derive(Clone, Default)]
pub struct SessionPolicy {
    /// They run in order after every other hook, and see results masked and all else as it is.
    pub hooks: Vec<Arc<dyn Hook>>,
    /// The user's own programs.
    #[doc(hidden)]
    pub programs: Option<crate::Programs>,
    /// Fits the combined reply of `hooks` to a host that cannot honour every reply.
    pub fallbacks: Option<Arc<dyn Fallbacks>>,
    /// Masks prompts, results and events.
    pub redactor: Option<Arc<dyn Redact>>,
    /// Keeps what a call could destroy.
    pub checkpoints: Option<Arc<dyn Checkpointer>>,
    /// The relay sends model requests as they are, although there is a redactor.
    pub unmasked_model_requests: bool,
    /// Every `ask` becomes a denial.
    pub unattended: bool,
    /// A person answers an `ask`. Without this, one that a rule gives becomes a denial.
    pub asks_a_person: bool,
    /// The title of the host, if its hooks cannot ask. Every `ask` then becomes a denial.
    pub cannot_ask: Option<&'static str>,
    /// Lets a person approve a call about which nobody could be asked.
    pub approvals: Option<Arc<dyn Approver>>,
    /// A call is denied when the application behind the relay gives no decision on it.
    pub require_decision: bool,
    /// The file in which the user may list a value as no secret. `None` if a higher layer forbids it.
    pub masking_exceptions_file: Option<String>,
    /// Whoever runs the chain shows this to the person: see [`Chain::notice`](crate::Chain::notice).
    pub notice: Option<Notice>,
    /// What the policy asks of the log.
    pub audit: AuditTerms,
    /// Identifies the policy's content in the log.
    pub fingerprint: Option<String>,
    /// tenter's data folder, if this is the very policy that `tenter hook` would find. The relay
    /// claims its sessions there, so that the policy is applied and recorded once.
    pub shared_with_file_hooks: Option<PathBuf>,
}

/// Given a session's id, what the person has not yet been told about its policy. It may block.
pub type Notice = Arc<dyn Fn(&str) -> Option<String> + Send + Sync>;

/// Replaces what a host cannot do with the nearest safe thing that it can.
///
/// A prompt or a result comes as it was before the policy's hooks, with their combined reply.
pub trait Fallbacks: Send + Sync + 'static {
    /// For a prompt.
    fn user_prompt_submitted(
        &self,
        prompt: &UserPromptSubmitted,
        reply: &mut UserPromptSubmittedReply,
    );

    /// For a tool call with its final arguments, and the reply of all hooks so far. It is called
    /// again whenever a later step objects.
    fn pre_tool_use(&self, call: &PreToolUse, reply: &mut PreToolUseReply);

    /// For a tool's result.
    fn post_tool_use(&self, call: &PostToolUse, reply: &mut PostToolUseReply);
}

impl SessionPolicy {
    /// What masks the session's model requests, if anything does.
    #[doc(hidden)]
    pub fn model_request_redactor(&self) -> Option<Arc<dyn Redact>> {
        self.redactor.clone().filter(|_| !self.unmasked_model_requests)
    }
}

/// What a policy asks of the audit log.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AuditTerms {
    /// Nothing is recorded.
    pub disabled: bool,
    /// A call that cannot be recorded fails, as if a hook had.
    pub required: bool,
    /// Sessions older than this are pruned.
    pub keep: Option<Duration>,
}
