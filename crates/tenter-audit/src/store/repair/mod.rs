//! Puts a new database in the place of a damaged one, which is kept.
//!
//! The new one is finished inside the folder that will keep the old one. Then the old files move
//! there, and the new one moves out. In between there is no database, so hooks spool as they do for
//! a deleted one, and a repair that was killed is finished by the next.

mod pages;
mod rebuild;
mod salvage;

use std::fs::{self, File};
use std::io;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::presence::open_for_writing;
use super::{Appender, Files, Store, find_damage};
use crate::Error;
use crate::row::random_id;
use pages::Pages;
use salvage::{Salvage, is_id};

const KEPT_PREFIX: &str = "damaged-";
/// Within the folder that keeps the old files: where the new log is built, and its name once it is
/// finished.
const DRAFT: &str = "draft";
const FINISHED: &str = "repaired.db";

/// What the chain says of one repair.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repair {
    /// When it was made.
    pub time: Timestamp,
    /// What was wrong.
    pub cause: String,
    /// The places of the records that could not be saved.
    pub lost: Vec<RangeInclusive<i64>>,
    /// Nobody knows how many records followed the last one that was saved.
    pub is_end_lost: bool,
    /// Places that were left out, so that none is used twice.
    pub skipped: Option<RangeInclusive<i64>>,
}

impl Repair {
    /// How many records are known to be lost.
    pub fn lost_records(&self) -> u64 {
        self.lost.iter().map(|run| run.end().abs_diff(*run.start()) + 1).sum()
    }
}

/// Repairs the log in the data folder `data`, and returns the folder that keeps the damaged files.
/// `None` if nothing is wrong. The spool is chained in when the log is next opened.
pub fn repair(data: &Path) -> Result<Option<PathBuf>, Error> {
    let files = Files::under(data);
    if !files.folder.exists() {
        return Ok(None);
    }
    let _one_at_a_time = lock(&files.folder.join("repair.lock"))?;
    let Some(cause) = find_damage(data)? else { return Ok(None) };
    let _no_writers = lock(&files.lock())?;
    let kept = match files.take_up_interrupted()? {
        Some(kept) => kept,
        None => files.build(cause)?,
    };
    files.swap(&kept).map_err(Error::at(&files.folder))?;
    files.note_damage(None);
    Ok(Some(kept))
}

impl Files {
    /// The folder of a repair that was killed after the old database had gone. What other killed
    /// repairs built is removed, since hooks may have written more since.
    fn take_up_interrupted(&self) -> Result<Option<PathBuf>, Error> {
        for entry in fs::read_dir(&self.folder).map_err(Error::at(&self.folder))?.flatten() {
            let kept = entry.path();
            if !entry.file_name().to_string_lossy().starts_with(KEPT_PREFIX) {
                continue;
            }
            unless_missing(fs::remove_dir_all(kept.join(DRAFT))).map_err(Error::at(&kept))?;
            if kept.join(FINISHED).exists() && !self.database().exists() {
                return Ok(Some(kept));
            }
            unless_missing(fs::remove_file(kept.join(FINISHED))).map_err(Error::at(&kept))?;
            // This fails, as it should, for a folder that keeps anything.
            let _ = fs::remove_dir(kept);
        }
        Ok(None)
    }

    fn build(&self, cause: String) -> Result<PathBuf, Error> {
        let salvage = Salvage::scan(Pages::open(&self.database(), &self.wal())?);
        let old_id = salvage.id().or(self.remembered_id().filter(|id| is_id(id)));
        let id = old_id.clone().unwrap_or_else(random_id);
        let time = Timestamp::now().strftime("%Y%m%d-%H%M%S%.3f");
        let kept = self.folder.join(format!("{KEPT_PREFIX}{time}"));
        let draft = Self { folder: kept.join(DRAFT) };

        let mut store = Store::connect(&draft)?;
        // A draft that is interrupted is thrown away, so it needs no journal.
        store.connection.pragma_update(None, "journal_mode", "OFF")?;
        store.connection.execute("UPDATE log SET id = ?", [&id])?;
        let chain = Appender::begin(&mut store.connection)?;
        rebuild::rebuild(chain, &salvage, old_id.is_some(), cause)?;
        store.connection.pragma_update(None, "journal_mode", "WAL")?;
        drop(store);

        self.remember_id(&id)?;
        (open_for_writing(&draft.database())?.sync_all())
            .and_then(|()| fs::rename(draft.database(), kept.join(FINISHED)))
            .and_then(|()| fs::remove_dir_all(&draft.folder))
            .map_err(Error::at(&kept))?;
        Ok(kept)
    }

    /// The database goes first, so that nobody opens it without its WAL.
    fn swap(&self, kept: &Path) -> io::Result<()> {
        for name in ["log.db", "log.db-wal", "log.db-shm"] {
            unless_missing(fs::rename(self.folder.join(name), kept.join(name)))?;
        }
        fs::rename(kept.join(FINISHED), self.database())
    }
}

fn lock(path: &Path) -> Result<File, Error> {
    let file = open_for_writing(path)?;
    file.lock().map_err(Error::at(path))?;
    Ok(file)
}

fn unless_missing(outcome: io::Result<()>) -> io::Result<()> {
    outcome
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
