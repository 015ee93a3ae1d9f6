//! The audit log, which `tenter log`, `tenter stats` and `tenter ui` read.
//!
//! Each hook call is masked and recorded before it is answered. Where that fails there is a
//! warning, or a refusal if the policy says `[audit] required = true`.
//!
//! ```
//! use tenter::Hooks;
//! use tenter::audit::AuditLog;
//!
//! let hooks = Hooks::new().audit(AuditLog::discover());
//! ```

pub use tenter_audit::AuditLog;
