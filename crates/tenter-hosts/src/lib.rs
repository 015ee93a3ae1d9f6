//! Translates between agent hosts and the hooks. Internal to tenter.
//!
//! An [`Adapter`] holds all that is particular to one host: its tools, events, replies, settings
//! and [`Capability`] table. A [`Request`] is one call of a file hook.
//!
//! ```
//! use serde_json::json;
//! use tenter_hooks::{Hooks, PreToolUseReply};
//! use tenter_hosts::{Adapter, Request};
//!
//! let gemini = Adapter::named("gemini").unwrap();
//! let payload = br#"{"tool_name": "read_file", "tool_input": {"file_path": ".env"}}"#;
//! let hooks = Hooks::new().pre_tool_use(|_| PreToolUseReply::deny("not now"));
//! let request = Request::read(gemini.event("BeforeTool").unwrap(), payload)?;
//! assert_eq!(request.answer(&hooks)?.reply, json!({"decision": "block", "reason": "not now"}));
//! # Ok::<(), tenter_hosts::Unreadable>(())
//! ```

mod adapter;
mod capability;
mod dialect;
mod editor;
mod fallbacks;
mod hosts;
mod import;
mod json;
mod request;
mod saved_output;
mod secret_reads;
mod setup;
mod shell_masking;
mod tools;

pub use adapter::{Adapter, AgentVariable, HostEvent};
pub use capability::{Capability, Support};
pub use fallbacks::HostFallbacks;
pub use hosts::ADAPTERS;
pub use hosts::claude::HOST as CLAUDE;
pub use hosts::codex::HOST as CODEX;
pub use hosts::copilot::HOST as COPILOT;
pub use hosts::gemini::HOST as GEMINI;
pub use hosts::opencode::HOST as OPENCODE;
pub use hosts::qwen::HOST as QWEN;
pub use import::{Condition, ConditionKind, PROTECTED_BY_HOSTS, PermissionEntry, PermissionLists};
pub use json::{MAX_PAYLOAD_BYTES, MAX_PAYLOAD_PARTS, Unreadable};
pub use request::{Answer, MAX_REPLY_BYTES, Request, SharedCall};
pub use saved_output::SavedOutput;
pub use setup::{
    Change, Cli, HOST_TIMEOUT, HostSettings, Installation, Installed, IsolatedHost, SHARED_PROGRAM,
    Scope, SettingsError, write_file,
};
pub use shell_masking::{PipedCommand, ShellMasking, agents_command};
