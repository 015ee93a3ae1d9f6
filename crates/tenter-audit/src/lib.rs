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
mod describe;
mod display;
mod error;
mod filter;
mod record;
mod recorder;
mod row;
mod source;
mod stats;
mod store;
mod timeline;
mod verify;

pub use describe::{Note, NoteKind};
pub use display::{duration_text, is_hidden, printable, ranked, thousands};
pub use error::Error;
pub use filter::{Filter, Outcome, ProjectFilter};
pub use record::{Entry, Record, Usage, project_name};
pub use recorder::AuditLog;
pub use row::{INTERNAL_SESSION, Row};
pub use source::{Gap, Log, PAGE_BYTES, PAGE_ROWS, Rows, Scope, SessionRef, Source};
pub use stats::{Stats, Summary, summaries};
pub use store::{FORMAT, Pruned, Selection, Store};
pub use timeline::{Agents, Step, asked_calls_that_ran, steps};
pub use verify::{BadHead, Fault, Head, Verdict, verify};
