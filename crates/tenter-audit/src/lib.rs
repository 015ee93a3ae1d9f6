//! The audit log. Internal to tenter.
//!
//! [`AuditLog`] masks each hook call and appends it to a hash chain in SQLite. Readers take a
//! [`Source`], which is that [`Store`] or a team's database.
//!
//! ```
//! use tenter_audit::{AuditLog, Source, Store};
//! use tenter_hooks::{Chain, Hooks, Host, SessionStart};
//!
//! let home = tempfile::tempdir()?;
//! let hooks = Hooks::new().audit(AuditLog::at(home.path()));
//! let chain = Chain::open_inline(&hooks, Host::UNKNOWN, "one", "/project".as_ref());
//! chain.run_inline(SessionStart::default());
//!
//! let mut store = Store::create(home.path())?;
//! assert_eq!(store.sessions("")?[0].id, "one");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod capture;
mod error;
mod record;
mod recorder;
mod row;
mod source;
mod store;
mod verify;

pub use error::Error;
pub use record::{Entry, Record, Usage};
pub use recorder::AuditLog;
pub use row::{HOUSEKEEPING, Row};
pub use source::{Log, PAGE_BYTES, PAGE_ROWS, Rows, Scope, SessionRef, Source};
pub use store::{FORMAT, Pruned, Selection, Store};
pub use verify::{BadHead, Fault, Head, Verdict, verify};
