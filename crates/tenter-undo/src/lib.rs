//! Checkpoints of a project's files, and restoring them. Internal to tenter.
//!
//! A scan before a call keeps every content that git could not give back. A scan after it finds
//! what the call changed, which tells its changes from a person's. An undo takes those back. This
//! crate knows no host and no policy, and never writes to a repository.
//!
//! ```
//! use std::time::{Duration, Instant};
//! use tenter_undo::{Call, Request, Settings, Store};
//!
//! # let (data, folder) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! let notes = folder.path().join("notes.md");
//! std::fs::write(&notes, "a week of work")?;
//! let project = tenter_home::Project::find(folder.path());
//! let store = Store::new(data.path(), Settings::default());
//! let deadline = Instant::now() + Duration::from_secs(60);
//!
//! let call = Call { may_write_elsewhere: true, ..Call::default() };
//! store.begin(&project, call.clone(), deadline)?;
//! std::fs::remove_file(&notes)?;
//! store.finish(&project, &call.key, deadline)?;
//!
//! for plan in store.plan(&project, &Request::default())? {
//!     store.restore(&plan, "the last call")?;
//! }
//! assert_eq!(std::fs::read_to_string(&notes)?, "a week of work");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod calls;
mod checkout;
mod contents;
mod error;
mod git;
mod history;
mod journal;
mod keep;
mod named;
mod node;
mod objects;
mod plan;
mod prune;
mod restore;
mod running;
mod scan;
mod select;
mod skip;
mod sqlite;
mod state;
mod status;
mod store;
mod timeline;
mod tree;
mod update;
mod walk;

pub use calls::{Begun, Call, Finished, NamedPath};
pub use contents::Contents;
pub use error::Error;
pub use history::{Checkpoint, Recorded};
pub use journal::{Author, Id};
pub use named::MAX_NAMED_ENTRIES;
pub use node::{Change, ChangeKind, NotKept, Reason};
pub use plan::{Because, Left, Plan};
pub use restore::Restored;
pub use running::{CallKey, MAX_LISTED_PATHS};
pub use select::{Request, Target};
pub use store::{Settings, Store};
pub use update::MAX_ENTRIES;
