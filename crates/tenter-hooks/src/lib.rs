//! The hooks as types, and the chain that runs them. Internal to tenter.
//!
//! This crate does no I/O and brings no async runtime: whoever runs a [`Chain`] lends it a
//! [`Driver`] for threads and time.
//!
//! ```
//! use serde_json::json;
//! use tenter_hooks::{Chain, Decision, Hooks, Host, PreToolUse, PreToolUseReply};
//!
//! let hooks = Hooks::new().pre_tool_use(|call| {
//!     (call.tool_name == "bash").then(|| PreToolUseReply::deny("no shell here"))
//! });
//! let chain = Chain::open_inline(&hooks, Host::UNKNOWN, "session", "/project".as_ref());
//! let call: PreToolUse = serde_json::from_value(json!({"toolName": "bash", "toolArgs": {}}))?;
//! assert_eq!(chain.run_inline(call).reply.permission_decision, Some(Decision::Deny));
//! # Ok::<(), serde_json::Error>(())
//! ```

mod approval;
mod async_hook;
mod callback;
mod chain;
mod checkpoint;
mod driver;
mod events;
mod failure;
mod hook;
mod hooks;
mod line_stream;
mod metrics;
mod policy;
mod programs;
mod redact;
mod report;
mod state;
mod tool_use;

pub use approval::{APPROVED, Approval, ApprovalRequest, Approver};
pub use async_hook::AsyncHook;
pub use chain::{Application, Chain, Outcome};
pub use checkpoint::{
    CHECKPOINT_TIME, CheckpointOutcome, CheckpointReport, Checkpointer, ListedPath, PathList,
    SessionStep, ToolCall,
};
pub use driver::Driver;
pub use events::agent_stop::{AgentStop, AgentStopReply, StopDecision};
pub use events::error_occurred::{ErrorContext, ErrorHandling, ErrorOccurred, ErrorOccurredReply};
pub use events::post_tool_use::{PostToolUse, PostToolUseReply, ResultType, ToolResult};
pub use events::post_tool_use_failure::{PostToolUseFailure, PostToolUseFailureReply};
pub use events::pre_mcp_tool_call::{PreMcpToolCall, PreMcpToolCallReply};
pub use events::pre_tool_use::{Decision, PreToolUse, PreToolUseReply};
pub use events::session_end::{EndReason, SessionEnd, SessionEndReply};
pub use events::session_start::{SessionStart, SessionStartReply, StartSource};
pub use events::table::{HookInput, HookKind, HookReply};
pub use events::user_prompt_submitted::{
    PromptDecision, UserPromptSubmitted, UserPromptSubmittedReply,
};
pub use events::user_prompt_transformed::{UserPromptTransformed, UserPromptTransformedReply};
pub use events::{Event, Origin, error_text};
pub use failure::{Failure, HookError};
pub use hook::Hook;
pub use hooks::{Hooks, IntoReply};
pub use line_stream::LineStream;
pub use metrics::Metrics;
pub use policy::{AuditTerms, Fallbacks, Notice, PolicySource, SessionPolicy};
pub use programs::Programs;
pub use redact::{Redact, RedactStream, Redacted};
pub use report::{Finding, Recorder, Report};
pub use state::SessionState;
pub use tool_use::{Action, ArgumentKind, Host, Shell, ToolUse};
