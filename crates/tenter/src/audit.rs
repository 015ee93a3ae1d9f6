//! The audit log.
//!
//! ```
//! use tenter::audit::AuditLog;
//!
//! let hooks = tenter_hooks::Hooks::new().audit(AuditLog::discover());
//! ```

pub use tenter_audit::AuditLog;
