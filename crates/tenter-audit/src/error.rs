//! What can go wrong with a log.

use std::io;
use std::path::PathBuf;

use rusqlite::ErrorCode;

/// Why the log could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Another process holds the log.
    #[error("the audit log is locked by another process")]
    Locked,
    /// The file is no database, or its structure is broken.
    #[error("the audit log is damaged: {0}; run `tenter repair`")]
    Damaged(String),
    /// A later tenter wrote the log.
    #[error("the audit log has format {0}, which is newer than this tenter reads; upgrade tenter")]
    NewerFormat(i32),
    /// A record is not what tenter writes.
    #[error("record {seq} cannot be read ({cause}); run `tenter verify`")]
    Unreadable {
        /// Its place in the chain.
        seq: i64,
        /// What is wrong with it.
        cause: serde_json::Error,
    },
    /// The list of earlier prunings cannot be trusted, so it must not be restated.
    #[error("record {0}, which says what was pruned before, was changed; run `tenter verify`")]
    ChangedPruning(i64),
    /// A file or folder of the log cannot be used.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The database, local or shared, refused.
    #[error(transparent)]
    Database(Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    pub(crate) fn at(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { path: path.into(), cause }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        use ErrorCode::{DatabaseBusy, DatabaseCorrupt, FileLockingProtocolFailed, NotADatabase};
        match error.sqlite_error_code() {
            Some(DatabaseBusy | FileLockingProtocolFailed) => Self::Locked,
            Some(DatabaseCorrupt | NotADatabase) => Self::Damaged(error.to_string()),
            _ => Self::Database(error.to_string().into()),
        }
    }
}
