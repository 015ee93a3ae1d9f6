//! What can go wrong with the store.

use std::io;
use std::path::{Path, PathBuf};

/// Why a checkpoint or an undo could not be made at all.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file of the store cannot be read or written.
    #[error("{}: {cause}", path.display())]
    Store {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// Another process held the project's checkpoints for all of the time allowed.
    #[error("another process is working on this project's checkpoints")]
    Busy,
    /// No checkpoint of the project has this id.
    #[error("this project has no checkpoint `{0}`")]
    NoSuchCheckpoint(String),
    /// No checkpoint of the project belongs to this session.
    #[error("this project has no checkpoint of a session `{0}`")]
    NoSuchSession(String),
    /// The start of an id fits several checkpoints or sessions.
    #[error("more than one id starts with `{0}`")]
    Ambiguous(String),
}

/// For `map_err`: names the file that an error is about.
pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Error + '_ {
    |cause| Error::Store { path: path.to_owned(), cause }
}
