//! What is checked before the database is opened or written: that it is still there, and that no
//! repair is replacing it.
//!
//! SQLite takes a missing or empty file for a new database, and deletes the WAL beside it. So the
//! file `id` says that there was a log. It is empty while the first one is being set up.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;

use super::{Files, Store, log_id};
use crate::Error;

/// No SQLite database is smaller.
pub(super) const SMALLEST_DATABASE: u64 = 512;
/// A higher number in the header is no format of a later release.
const HIGHEST_FORMAT: i32 = 1000;

/// Whether there is a log, as the file `id` has it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Witness {
    /// There is none yet, or only version 0.1.0 has written it.
    Absent,
    SettingUp,
    Present,
}

impl Files {
    /// Keeps a repair from starting for as long as the result lives. A repair counts as a lock.
    pub(super) fn hold_in_place(&self) -> Result<File, Error> {
        let lock = open_for_writing(&self.lock())?;
        match lock.try_lock_shared() {
            Ok(()) => Ok(lock),
            Err(TryLockError::WouldBlock) => Err(Error::Locked),
            Err(TryLockError::Error(cause)) => Err(Error::at(self.lock())(cause)),
        }
    }

    /// Fails if there was a log, and its database is gone or empty.
    pub(super) fn check_present(&self) -> Result<Witness, Error> {
        let witness = self.witness();
        let cause = match (size(&self.database()), witness) {
            (Some(SMALLEST_DATABASE..), _) | (_, Witness::SettingUp) => return Ok(witness),
            (None, Witness::Absent) if size(&self.wal()).unwrap_or(0) == 0 => return Ok(witness),
            (None, _) => "its database is gone".to_owned(),
            (Some(bytes), _) => format!("its database was cut to {bytes} bytes"),
        };
        // Another process may have begun the first log between the two looks.
        if self.witness() == witness { Err(Error::Damaged(cause)) } else { Err(Error::Locked) }
    }

    /// Comes before the first database is created.
    pub(super) fn announce_set_up(&self) -> Result<(), Error> {
        open_for_writing(&self.id()).map(drop)
    }

    pub(super) fn remember_id(&self, id: &str) -> Result<(), Error> {
        // Emptying the file first would let others take the log for a new one.
        let mut file = open_for_writing(&self.id())?;
        let written = file.write_all(id.as_bytes()).and_then(|()| file.set_len(id.len() as u64));
        written.map_err(Error::at(self.id()))
    }

    pub(super) fn remembered_id(&self) -> Option<String> {
        fs::read_to_string(self.id()).ok()
    }

    pub(super) fn lock(&self) -> PathBuf {
        self.folder.join("lock")
    }

    fn id(&self) -> PathBuf {
        self.folder.join("id")
    }

    fn witness(&self) -> Witness {
        match size(&self.id()) {
            None => Witness::Absent,
            Some(0) => Witness::SettingUp,
            Some(_) => Witness::Present,
        }
    }
}

impl Store {
    /// Notes that this log exists, unless that is known.
    pub(super) fn confirm_present(&self, witness: Witness) -> Result<(), Error> {
        if witness != Witness::Present {
            // On a full disk the log must still be read. The next to open it tries again.
            let _ = self.files.remember_id(&log_id(&self.connection)?);
        }
        Ok(())
    }

    /// Comes before each write. A file that has been replaced counts as locked.
    pub(super) fn hold_in_place(&self) -> Result<File, Error> {
        let hold = self.files.hold_in_place()?;
        if self.is_current() { Ok(hold) } else { Err(Error::Locked) }
    }
}

impl Drop for Store {
    /// A command empties the WAL as it closes, and deletes it by name. That must not be the WAL of
    /// a database that has taken this one's place.
    fn drop(&mut self) {
        if self.connection.db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE) == Ok(false) {
            self.closing = self.hold_in_place().ok();
            let keeps_wal = self.closing.is_none();
            let _ = self.connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, keeps_wal);
        }
    }
}

/// SQLite reports some faults of a header as other errors.
pub(super) fn recognise_bad_header(error: Error) -> Error {
    let says = |words| error.to_string().contains(words);
    match error {
        Error::NewerFormat(format) if !(1..HIGHEST_FORMAT).contains(&format) => {}
        Error::Database(_) if says("unsupported file format") || says("already exists") => {}
        other => return other,
    }
    Error::Damaged("the header of its database was overwritten".to_owned())
}

pub(super) fn open_for_writing(path: &Path) -> Result<File, Error> {
    let mut options = OpenOptions::new();
    options.read(true).write(true).create(true).truncate(false).open(path).map_err(Error::at(path))
}

pub(super) fn size(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().map(|file| file.len())
}
