//! Hooks for GitHub Copilot sessions that keep the whole contract and fail closed.
//!
//! Register closures on [`Hooks`], start [`Copilot`] with them, and send prompts:
//!
//! ```no_run
//! use std::time::Duration;
//!
//! use tenter::{Copilot, Hooks, PreToolUseReply, SessionOptions};
//!
//! # #[tokio::main] async fn main() -> Result<(), tenter::Error> {
//! let hooks = Hooks::new().pre_tool_use(|call| match call.tool_name.as_str() {
//!     "view" | "glob" | "grep" => PreToolUseReply::allow(),
//!     _ => PreToolUseReply::deny("This agent only reads."),
//! });
//! let copilot = Copilot::start(hooks).await?;
//! let session = copilot.create(SessionOptions::new()).await?;
//! let answer = session.send_and_wait("What is this project?", Duration::from_secs(60)).await?;
//! println!("{}", answer.unwrap_or_default());
//! copilot.stop().await
//! # }
//! ```
//!
//! | Hook | Input | Reply | If it fails |
//! |---|---|---|---|
//! | [`Hooks::session_start`] | [`SessionStart`] | [`SessionStartReply`] | the default goes on |
//! | [`Hooks::user_prompt_submitted`] | [`UserPromptSubmitted`] | [`UserPromptSubmittedReply`] | the prompt is blocked |
//! | [`Hooks::user_prompt_transformed`] | [`UserPromptTransformed`] | [`UserPromptTransformedReply`] | the prompt is withheld |
//! | [`Hooks::pre_tool_use`] | [`PreToolUse`] | [`PreToolUseReply`] | the tool is denied |
//! | [`Hooks::pre_mcp_tool_call`] | [`PreMcpToolCall`] | [`PreMcpToolCallReply`] | the default goes on |
//! | [`Hooks::post_tool_use`] | [`PostToolUse`] | [`PostToolUseReply`] | the result is withheld |
//! | [`Hooks::post_tool_use_failure`] | [`PostToolUseFailure`] | [`PostToolUseFailureReply`] | the default goes on |
//! | [`Hooks::error_occurred`] | [`ErrorOccurred`] | [`ErrorOccurredReply`] | the default goes on |
//! | [`Hooks::agent_stop`] | [`AgentStop`] | [`AgentStopReply`] | the agent is sent back once |
//! | [`Hooks::session_end`] | [`SessionEnd`] | [`SessionEndReply`] | the default goes on |
//!
//! The library reads no policy and writes no log until it is given them: see [`policy`], [`mask`]
//! and [`audit`]. [`testing`] runs your hooks on the real runtime with a scripted model, and
//! [`relay`] puts them under the official Rust SDK. Warnings go to `tracing`.
//!
//! Each of `policy`, `mask`, `audit` and `testing` is a cargo feature, on by default. [`extend`] has
//! the traits for a policy source, a masker or a recorder of your own.
//!
//! This crate is tenter's only stable Rust interface. The `tenter-*` crates beneath it are internal.

#[cfg(feature = "audit")]
pub mod audit;
pub mod extend;
#[cfg(feature = "mask")]
pub mod mask;
#[cfg(feature = "policy")]
pub mod policy;
#[cfg(feature = "testing")]
pub mod testing;

pub use tenter_copilot::{
    Copilot, Endpoint, Error, Events, PermissionRequest, Runtime, Session, SessionEvent,
    SessionOptions, relay,
};
pub use tenter_hooks::{
    AgentStop, AgentStopReply, AsyncHook, Decision, EndReason, ErrorContext, ErrorHandling,
    ErrorOccurred, ErrorOccurredReply, Hook, HookError, Hooks, Metrics, Origin, PostToolUse,
    PostToolUseFailure, PostToolUseFailureReply, PostToolUseReply, PreMcpToolCall,
    PreMcpToolCallReply, PreToolUse, PreToolUseReply, PromptDecision, ResultType, SessionEnd,
    SessionEndReply, SessionStart, SessionStartReply, SessionState, StartSource, StopDecision,
    ToolResult, UserPromptSubmitted, UserPromptSubmittedReply, UserPromptTransformed,
    UserPromptTransformedReply,
};

/// The manual's examples.
#[cfg(all(doctest, feature = "audit", feature = "policy", feature = "testing"))]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/library.md")]
#[doc = include_str!("../../../docs/recipes.md")]
#[doc = include_str!("../../../docs/undo.md")]
struct Manual;
