//! The audit log. Internal to tenter.
//!
//! [`AuditLog`] masks each hook call and appends it to a hash chain in SQLite. Readers take a
//! [`Source`], which is that [`Store`] or a team's database. A [`Reader`] answers questions about
//! one from an index, with one definition for each [`Figure`] and the list of calls behind it.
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

mod breakdown;
mod capture;
mod compare;
mod describe;
mod display;
mod error;
mod facts;
mod figure;
mod filter;
mod index;
mod period;
mod reader;
mod record;
mod recorder;
mod row;
mod search;
mod shorten;
mod source;
mod stats;
mod store;
mod timeline;
mod verify;

pub use breakdown::{FiguresOverTime, SeenValues};
pub use compare::{first_difference, later_logs};
pub use describe::{Note, NoteKind};
pub use display::{duration_text, is_hidden, printable, ranked, short_id, short_ids, thousands};
pub use error::Error;
pub use facts::{Context, Facts};
pub use figure::{Figure, Ranking};
pub use filter::{Filter, Outcome, ProjectFilter};
pub use index::{
    BLOCK_FORMAT, BlockInfo, BlockPart, IndexFaults, Matches, StoredBlock, check_index,
    complete_blocks,
};
pub use period::{parse_end, parse_start};
pub use reader::{Found, Link, Position, Reader, StepRef};
pub use record::{Entry, Record, Usage, project_name};
pub use recorder::AuditLog;
pub use row::{INTERNAL_SESSION, Row};
pub use source::{Gap, Log, PAGE_BYTES, PAGE_ROWS, Rows, Scope, SessionRef, Source, Span};
pub use stats::{Stats, Summary};
pub use store::{FORMAT, Pruned, Repair, Selection, Store, find_damage, note_damage, repair};
pub use timeline::{Agents, Step, steps};
pub use verify::{BadHead, Fault, Head, Verdict, check_piece, verify};
