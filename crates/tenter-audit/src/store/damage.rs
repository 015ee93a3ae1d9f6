//! Finds damage that writing does not run into, and leaves word of it for the hooks.

use std::fs;
use std::path::{Path, PathBuf};

use super::presence::size;
use super::{Files, Store};
use crate::{Error, Source, verify};

/// A log up to this size is read through as a session starts, which takes some milliseconds.
const QUICK_CHECK_BYTES: u64 = 8 * 1024 * 1024;

/// What is wrong with the log in the data folder `data`, if anything. All of it is read.
pub fn find_damage(data: &Path) -> Result<Option<String>, Error> {
    let examine = || {
        let Some(mut store) = Store::open(data)? else { return Ok(None) };
        store.check_structure()?;
        let log = store.logs()?.remove(0);
        Ok(verify(&mut store, &log, None)?.fault.map(|fault| fault.to_string()))
    };
    let damage = match examine() {
        Err(Error::Damaged(cause)) => Some(cause),
        other => other?,
    };
    note_damage(data, damage.as_deref());
    Ok(damage)
}

/// Has sessions say that the log in `data` is damaged or, with `None`, no longer say so.
pub fn note_damage(data: &Path, cause: Option<&str>) {
    Files::under(data).note_damage(cause);
}

impl Files {
    pub(crate) fn note_damage(&self, cause: Option<&str>) {
        // Whoever found the damage reports it in any case.
        let _ = match cause {
            Some(cause) => fs::write(self.damage_note(), cause),
            None => fs::remove_file(self.damage_note()),
        };
    }

    pub(crate) fn noted_damage(&self) -> Option<Error> {
        fs::read_to_string(self.damage_note()).ok().map(Error::Damaged)
    }

    fn damage_note(&self) -> PathBuf {
        self.folder.join("damage")
    }
}

impl Store {
    /// Looks at each page of a small log. A large one passes unseen.
    pub(crate) fn check_if_small(&self) -> Result<(), Error> {
        if size(&self.files.database()).is_some_and(|bytes| bytes > QUICK_CHECK_BYTES) {
            return Ok(());
        }
        self.run_check("PRAGMA quick_check(1)")
    }

    pub(super) fn run_check(&self, pragma: &str) -> Result<(), Error> {
        match self.connection.query_row(pragma, [], |row| row.get::<_, String>(0))? {
            verdict if verdict == "ok" => Ok(()),
            // The first line names the database.
            fault => Err(Error::Damaged(fault.lines().last().unwrap_or_default().to_owned())),
        }
    }
}
