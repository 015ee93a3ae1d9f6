//! The SQLite file in which this machine keeps blocks. It is apart from the log, so that no hook
//! opens it, waits for it or depends on it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, OptionalExtension, params};

use super::{BLOCK_FORMAT, BlockInfo, BlockPart, StoredBlock, block_start};
use crate::Error;
use crate::store::retry_while_locked;

/// Another reader holds the lock only while it writes one block.
const LOCK_TIMEOUT: Duration = Duration::from_secs(5);
const INFO: &str = "log, first, last, hash, pruned, earliest, latest";
const SETUP: &str = "
    PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA secure_delete=ON;
    CREATE TABLE IF NOT EXISTS blocks(
        format INTEGER, log TEXT, first INTEGER, last INTEGER, hash TEXT, pruned INTEGER,
        earliest INTEGER, latest INTEGER, calls BLOB, grams BLOB, PRIMARY KEY (format, log, first)
    )";

pub(super) struct IndexFile {
    connection: Connection,
    path: PathBuf,
}

impl IndexFile {
    /// Replaces a damaged file. Where none can be written, the blocks go to a temporary one.
    pub(super) fn open(path: PathBuf) -> Result<Self, Error> {
        let connection = match open_private(&path) {
            Err(Error::Damaged(_)) => {
                remove(&path);
                open_private(&path)
            }
            opened => opened,
        };
        let connection = connection.or_else(|_| set_up(Connection::open("")?))?;
        Ok(Self { connection, path })
    }

    pub(super) fn list(&mut self) -> Result<Vec<BlockInfo>, Error> {
        self.with_connection(|connection| {
            let sql = format!("SELECT {INFO} FROM blocks WHERE format = {BLOCK_FORMAT}");
            connection.prepare_cached(&sql)?.query_map([], read_info)?.collect()
        })
    }

    pub(super) fn read(
        &mut self,
        block: &BlockInfo,
        part: BlockPart<'_>,
    ) -> Result<Option<Vec<u8>>, Error> {
        let column = if matches!(part, BlockPart::Calls) { "calls" } else { "grams" };
        self.read_row(block, column, |row| {
            Ok(part.of(row.get_ref(0)?.as_blob().unwrap_or_default()))
        })
        .map(Option::flatten)
    }

    pub(super) fn read_whole(&mut self, block: &BlockInfo) -> Result<Option<StoredBlock>, Error> {
        self.read_row(block, &format!("{INFO}, calls, grams"), |row| {
            Ok(StoredBlock {
                info: read_info(row)?,
                calls: row.get("calls")?,
                grams: row.get("grams")?,
            })
        })
    }

    /// A block that another reader has taken further stays.
    pub(super) fn write(
        &mut self,
        StoredBlock { info, calls, grams }: &StoredBlock,
    ) -> Result<(), Error> {
        let sql = format!(
            "INSERT OR REPLACE INTO blocks SELECT {BLOCK_FORMAT}, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9
             WHERE NOT EXISTS (SELECT 1 FROM blocks
                 WHERE format = {BLOCK_FORMAT} AND log = ?1 AND first = ?2 AND last > ?3)"
        );
        let BlockInfo { log, first, last, hash, pruned, earliest, latest } = info;
        let values = params![log, first, last, hash, pruned, earliest, latest, calls, grams];
        self.with_connection(|connection| {
            connection.prepare_cached(&sql)?.execute(values).map(drop)
        })
    }

    pub(super) fn delete(&mut self, block: &BlockInfo) -> Result<(), Error> {
        let sql =
            format!("DELETE FROM blocks WHERE format = {BLOCK_FORMAT} AND log = ? AND first = ?");
        self.with_connection(|connection| {
            connection.execute(&sql, (&block.log, block.first)).map(drop)
        })
    }

    fn read_row<T>(
        &mut self,
        block: &BlockInfo,
        columns: &str,
        read: impl Fn(&rusqlite::Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>, Error> {
        let sql = format!(
            "SELECT {columns} FROM blocks WHERE format = {BLOCK_FORMAT} AND log = ? AND first = ?"
        );
        self.with_connection(|connection| {
            connection.prepare_cached(&sql)?.query_row((&block.log, block.first), &read).optional()
        })
    }

    /// If the file turns out to be damaged, `work` is done again on an empty one.
    fn with_connection<T>(
        &mut self,
        work: impl Fn(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Error> {
        match work(&self.connection).map_err(Error::from) {
            Err(Error::Damaged(_)) => {
                self.connection = Connection::open_in_memory()?;
                remove(&self.path);
                *self = Self::open(self.path.clone())?;
                Ok(work(&self.connection)?)
            }
            done => done,
        }
    }
}

/// Erases the blocks that cover these places, if there is an index. It waits for no lock.
pub(crate) fn forget(path: &Path, seqs: &[i64]) -> Result<(), Error> {
    let mut connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.busy_timeout(Duration::ZERO)?;
    connection.execute_batch(SETUP)?;
    let erasing = connection.transaction()?;
    for first in seqs.iter().copied().map(block_start).collect::<BTreeSet<_>>() {
        erasing.execute("DELETE FROM blocks WHERE first = ?", [first])?;
    }
    erasing.commit()?;
    Ok(connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
}

fn open_private(path: &Path) -> Result<Connection, Error> {
    let folder = path.parent().unwrap_or(path);
    tenter_home::create_private(folder).map_err(Error::at(folder))?;
    let connection = Connection::open(path)?;
    // This also fails on a file system that cannot be written.
    #[cfg(unix)]
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o600))
        .map_err(Error::at(path))?;
    set_up(connection)
}

fn set_up(connection: Connection) -> Result<Connection, Error> {
    connection.busy_timeout(LOCK_TIMEOUT)?;
    retry_while_locked(LOCK_TIMEOUT, || Ok(connection.execute_batch(SETUP)?))?;
    Ok(connection)
}

fn remove(path: &Path) {
    for extension in ["db-wal", "db-shm", "db"] {
        let _ = fs::remove_file(path.with_extension(extension));
    }
}

/// A value of the wrong type makes a block that fits no log, and so is deleted.
fn read_info(row: &rusqlite::Row) -> rusqlite::Result<BlockInfo> {
    Ok(BlockInfo {
        log: row.get(0).unwrap_or_default(),
        first: row.get(1).unwrap_or_default(),
        last: row.get(2).unwrap_or_default(),
        hash: row.get(3).unwrap_or_default(),
        pruned: row.get(4).unwrap_or(-1),
        earliest: row.get(5).unwrap_or(i64::MIN),
        latest: row.get(6).unwrap_or(i64::MAX),
    })
}
