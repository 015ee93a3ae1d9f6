//! How far a log has come on its way to one collector, which cannot be asked.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tenter_audit::FORMAT;

use crate::Error;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Bookmark {
    format: i32,
    log: String,
    /// Every record up to here was sent, or belongs to a stretch in `open`.
    pub(super) position: i64,
    pub(super) head: String,
    /// By session.
    pub(super) open: BTreeMap<String, Stretch>,
}

/// Records of one session that will make one trace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Stretch {
    pub(super) first: i64,
    pub(super) last: i64,
    pub(super) last_time: i64,
    pub(super) records: usize,
    pub(super) bytes: usize,
}

/// The file of a bookmark, which one export at a time may use.
pub(super) struct BookmarkFile {
    folder: PathBuf,
    path: PathBuf,
    _lock: File,
}

impl BookmarkFile {
    pub(super) fn take(data: &Path, endpoint: &str) -> Result<Self, Error> {
        let folder = data.join("audit").join("otlp");
        let path = folder.join(&blake3::hash(endpoint.as_bytes()).to_hex()[..16]);
        let lock = tenter_home::create_private(&folder)
            .and_then(|()| File::create(path.with_extension("lock")))
            .map_err(|cause| trouble(&folder, cause))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { path: path.with_extension("json"), folder, _lock: lock }),
            Err(TryLockError::Error(cause)) => Err(trouble(&folder, cause)),
            Err(TryLockError::WouldBlock) => {
                Err(Error::Refused("another export to this collector is running".to_owned()))
            }
        }
    }

    /// The bookmark of `log`. That of an earlier log in this folder counts for nothing.
    pub(super) fn load(&self, log: &str) -> Result<Bookmark, Error> {
        let saved = match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Bookmark::default()),
            bytes => bytes.and_then(|bytes| Ok(serde_json::from_slice::<Bookmark>(&bytes)?)),
        };
        match saved.map_err(|cause| trouble(&self.path, cause))? {
            saved if saved.format > FORMAT => {
                Err(tenter_audit::Error::NewerFormat(saved.format).into())
            }
            saved if saved.log == log => Ok(saved),
            _ => Ok(Bookmark { format: FORMAT, log: log.to_owned(), ..Bookmark::default() }),
        }
    }

    pub(super) fn save(&self, bookmark: &Bookmark) -> Result<(), Error> {
        let replace = || -> io::Result<()> {
            let mut draft = tempfile::NamedTempFile::new_in(&self.folder)?;
            draft.write_all(&serde_json::to_vec(bookmark)?)?;
            draft.as_file().sync_data()?;
            Ok(draft.persist(&self.path).map(drop)?)
        };
        replace().map_err(|cause| trouble(&self.path, cause))
    }
}

fn trouble(path: &Path, cause: io::Error) -> Error {
    tenter_audit::Error::File { path: path.to_owned(), cause }.into()
}
