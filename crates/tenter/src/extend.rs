//! The traits for a policy source, a masker or a recorder of your own.
//!
//! | Implement | And pass it to | In place of |
//! |---|---|---|
//! | [`PolicySource`] | [`Hooks::policy`](crate::Hooks::policy) | `policy::Policy` |
//! | [`Redact`] | [`Hooks::mask`](crate::Hooks::mask) | `mask::Masker` |
//! | [`Recorder`] | [`Hooks::audit`](crate::Hooks::audit) | `audit::AuditLog` |
//!
//! Later versions may add fields and variants to the types here. Build a [`SessionPolicy`] with
//! `..SessionPolicy::default()`, and end each pattern with `..` and each `match` with `_`.
//!
#![doc = include_str!("extend.md")]

pub use tenter_hooks::{
    Action, AuditTerms, Failure, Finding, HookKind, LineStream, PolicySource, Recorder, Redact,
    RedactStream, Redacted, Report, SessionPolicy, Shell, ToolUse,
};
