//! The log on this machine: one SQLite database, and a spool for the times when it is locked or slow.
//!
//! Most writers are processes that live for one insert, so opening must be cheap. The database is
//! in WAL mode, where a commit needs no fsync and survives the death of its process.

mod damage;
mod handover;
mod presence;
mod prune;
mod read;
mod repair;
mod spool;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{
    Connection, OpenFlags, OptionalExtension, Transaction, TransactionBehavior, params,
};

pub use damage::{find_damage, note_damage};
pub(crate) use handover::{Handover, Progress};
pub(crate) use prune::Pruning;
pub use prune::{Pruned, Selection};
pub use repair::{Repair, repair};
pub(crate) use spool::{Pending, Spool};

use crate::row::random_id;
use crate::{Error, Record, Row, Source};

/// The version of the tables and of the records in them.
pub const FORMAT: i32 = 1;

/// Whoever opens the database while nobody else has it open reads the whole WAL, and emptying
/// the WAL costs fsyncs. This size balances the two.
const WAL_BYTES: u64 = 256 * 1024;
/// While a connection stays open, others find the WAL's index in memory, so it may be longer.
const SHARED_WAL_BYTES: u64 = 4 * 1024 * 1024;
/// How long a command, unlike a hook, waits for a lock.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(10);
/// A reader can do without what is spooled, so it waits less for that.
const CATCH_UP_TIMEOUT: Duration = Duration::from_millis(250);
const RETRY_PAUSE: Duration = Duration::from_micros(500);

const LOCAL_INDEX: &str = "index.db";

/// Every hook process parses these statements, so they are few and short.
const SCHEMA: &str = "\
CREATE TABLE log(id TEXT);
CREATE TABLE records(seq INTEGER PRIMARY KEY, session TEXT, agent TEXT, time INTEGER, \
hash TEXT, prompts_hash TEXT, body TEXT, prompts TEXT);
CREATE INDEX by_session ON records(session);
CREATE INDEX by_agent ON records(agent) WHERE agent NOTNULL;";

/// Where the files of a log are.
#[derive(Clone, Debug)]
pub(crate) struct Files {
    folder: PathBuf,
}

impl Files {
    pub(crate) fn under(data: &Path) -> Self {
        Self { folder: data.join("audit") }
    }

    pub(crate) fn database(&self) -> PathBuf {
        self.folder.join("log.db")
    }

    pub(crate) fn spool(&self) -> Spool {
        Spool::at(self.folder.join("spool"))
    }

    pub(crate) fn index(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    fn wal(&self) -> PathBuf {
        self.folder.join("log.db-wal")
    }

    /// Its time of change says when old sessions were last looked for.
    fn last_pruning(&self) -> PathBuf {
        self.folder.join("pruned")
    }
}

/// An open log on this machine.
#[derive(Debug)]
pub struct Store {
    connection: Connection,
    files: Files,
    /// The file that was opened, which may since have been deleted or replaced.
    file_id: Option<u64>,
    longest_wal: u64,
    /// Keeps a repair away while `connection`, which is dropped before it, closes.
    closing: Option<fs::File>,
}

impl Store {
    /// Opens the log in the data folder `data` for a command, and chains in what was spooled.
    /// `None` if nothing was ever recorded there.
    pub fn open(data: &Path) -> Result<Option<Self>, Error> {
        let files = Files::under(data);
        let exists = fs::exists(files.database()).map_err(Error::at(files.database()))?;
        if !exists && files.spool().waiting() == 0 && files.check_present().is_ok() {
            return Ok(None);
        }
        Self::create(data).map(Some)
    }

    /// Like [`Store::open`], and starts an empty log if there is none.
    pub fn create(data: &Path) -> Result<Self, Error> {
        Self::create_in(&Files::under(data))
    }

    fn create_in(files: &Files) -> Result<Self, Error> {
        let mut store = retry_while_locked(COMMAND_TIMEOUT, || Self::connect(files))?;
        store.catch_up()?;
        store.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        Ok(store)
    }

    /// Appends records that are already masked, in one transaction.
    pub fn import(&mut self, records: impl IntoIterator<Item = Record>) -> Result<(), Error> {
        let pending = |record: Record| Pending::new(record.session_id.clone(), record);
        self.append(&records.into_iter().map(pending).collect::<Vec<_>>(), &Handover::default())
    }

    /// Opens the database without waiting for any lock.
    pub(crate) fn connect(files: &Files) -> Result<Self, Error> {
        Self::connect_with(files, "PRAGMA synchronous=NORMAL", SHARED_WAL_BYTES)
    }

    /// Appends one record and closes the database. It fails while anybody else has that open.
    ///
    /// A connection that is alone needs no shared memory, which is a good part of opening's cost.
    pub(crate) fn append_alone(
        files: &Files,
        pending: &Pending,
        handover: &Handover,
    ) -> Result<(), Error> {
        let settings = "PRAGMA locking_mode=EXCLUSIVE; PRAGMA synchronous=NORMAL";
        Self::connect_with(files, settings, WAL_BYTES)?
            .append(std::slice::from_ref(pending), handover)
    }

    fn connect_with(files: &Files, settings: &str, longest_wal: u64) -> Result<Self, Error> {
        Self::open_database(files, settings, longest_wal).map_err(presence::recognise_bad_header)
    }

    fn open_database(files: &Files, settings: &str, longest_wal: u64) -> Result<Self, Error> {
        let path = files.database();
        let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let found = file_id(&path);
        if found.is_none() {
            tenter_home::create_private(&files.folder).map_err(Error::at(&files.folder))?;
        }
        let _hold = files.hold_in_place()?;
        let witness = files.check_present()?;
        if found.is_none() {
            files.announce_set_up()?;
            flags |= OpenFlags::SQLITE_OPEN_CREATE;
        }
        let connection = Connection::open_with_flags(&path, flags)?;
        connection.busy_timeout(Duration::ZERO)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        connection.execute_batch(settings)?;
        let file_id = found.or_else(|| file_id(&path));
        let mut store =
            Self { connection, files: files.clone(), file_id, longest_wal, closing: None };
        match format_of(&store.connection)? {
            0 => store.set_up()?,
            FORMAT => {}
            newer => return Err(Error::NewerFormat(newer)),
        }
        store.confirm_present(witness)?;
        Ok(store)
    }

    /// Whether the open file is still the log, so that what is written to it can be found.
    pub(crate) fn is_current(&self) -> bool {
        let path = self.files.database();
        file_id(&path) == self.file_id && presence::size(&path) >= Some(presence::SMALLEST_DATABASE)
    }

    /// Chains in what was spooled, then `pending`, unless the caller takes that back first.
    pub(crate) fn append(&mut self, pending: &[Pending], handover: &Handover) -> Result<(), Error> {
        let _hold = self.hold_in_place()?;
        let mut chain = Appender::begin(&mut self.connection)?;
        let chained = self.files.spool().drain_into(&mut chain)?;
        for pending in pending {
            chain.push(pending)?;
        }
        if !handover.advance(Progress::Committing(chain.last_seq)) {
            return Ok(());
        }
        chain.commit()?;
        handover.advance(Progress::Committed);
        chained.remove();
        self.empty_long_wal();
        Ok(())
    }

    /// Chains in the spool as far as the log can be written just now.
    fn catch_up(&mut self) -> Result<(), Error> {
        if !self.is_current() {
            *self = Self::create_in(&self.files)?;
        }
        self.connection.busy_timeout(CATCH_UP_TIMEOUT)?;
        let (mut before, mut waiting) = (usize::MAX, self.waiting());
        while (1..before).contains(&waiting) && self.append(&[], &Handover::default()).is_ok() {
            (before, waiting) = (waiting, self.waiting());
        }
        Ok(self.connection.busy_timeout(COMMAND_TIMEOUT)?)
    }

    fn set_up(&mut self) -> Result<(), Error> {
        // SQLite gives the WAL the database's permissions.
        #[cfg(unix)]
        {
            let (path, private) =
                (self.files.database(), std::os::unix::fs::PermissionsExt::from_mode(0o600));
            fs::set_permissions(&path, private).map_err(Error::at(path))?;
        }
        self.connection.pragma_update(None, "journal_mode", "WAL")?;
        let setup = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if format_of(&setup)? == 0 {
            setup.execute_batch(SCHEMA)?;
            setup.execute("INSERT INTO log VALUES (?)", [random_id()])?;
            setup.pragma_update(None, "user_version", FORMAT)?;
        }
        Ok(setup.commit()?)
    }

    fn empty_long_wal(&self) {
        if fs::metadata(self.files.wal()).is_ok_and(|wal| wal.len() > self.longest_wal) {
            self.empty_wal();
        }
    }

    /// Only truncation lasts: the next process forgets how far a milder checkpoint came.
    fn empty_wal(&self) {
        // While somebody reads, this fails, and a later writer does it.
        let _ = self.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
    }
}

/// A write transaction, and the end of the chain within it.
struct Appender<'c> {
    transaction: Transaction<'c>,
    last_seq: i64,
    last_hash: String,
}

impl<'c> Appender<'c> {
    fn begin(connection: &'c mut Connection) -> Result<Self, Error> {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let (last_seq, last_hash) = match last_link(&transaction)? {
            Some(last) => last,
            None => (0, log_id(&transaction)?),
        };
        Ok(Self { transaction, last_seq, last_hash })
    }

    fn push(&mut self, pending: &Pending) -> Result<(), Error> {
        let mut row = pending.row();
        if let Some(parent) = pending.parent() {
            // The parent is a subagent that is already on record, or the root session itself.
            let root = read::session_of_agent(&self.transaction, parent)?;
            row.session = root.unwrap_or_else(|| parent.to_owned());
        }
        self.push_row(&row)
    }

    fn push_row(&mut self, row: &Row) -> Result<(), Error> {
        self.insert(row, row.hash_at(self.last_seq + 1, &self.last_hash))
    }

    fn insert(&mut self, row: &Row, hash: String) -> Result<(), Error> {
        let seq = self.last_seq + 1;
        let Row { session, agent, time, prompts_hash, body, prompts, .. } = row;
        self.transaction
            .prepare_cached("INSERT INTO records VALUES(?,?,?,?,?,?,?,?)")?
            .execute(params![seq, session, agent, time, hash, prompts_hash, body, prompts])?;
        (self.last_seq, self.last_hash) = (seq, hash);
        Ok(())
    }

    fn holds(&self, seq: i64, body: &str) -> Result<bool, Error> {
        let sql = "SELECT 1 FROM records WHERE seq=? AND body=?";
        Ok(self.transaction.prepare_cached(sql)?.exists(params![seq, body])?)
    }

    fn commit(self) -> Result<(), Error> {
        Ok(self.transaction.commit()?)
    }
}

/// Tries `attempt` until the log is not locked, or `timeout` has passed.
///
/// SQLite's own busy timeout would start anew at each statement, and skips some kinds of lock.
pub(crate) fn retry_while_locked<T>(
    timeout: Duration,
    mut attempt: impl FnMut() -> Result<T, Error>,
) -> Result<T, Error> {
    let start = Instant::now();
    loop {
        match attempt() {
            Err(Error::Locked) if start.elapsed() < timeout => {
                std::thread::sleep(RETRY_PAUSE + start.elapsed() / 32);
            }
            outcome => return outcome,
        }
    }
}

fn format_of(connection: &Connection) -> Result<i32, Error> {
    Ok(connection.query_row("PRAGMA user_version", [], |row| row.get(0))?)
}

/// The chain starts from the log's id.
fn log_id(connection: &Connection) -> Result<String, Error> {
    let id = connection.query_row("SELECT id FROM log", [], |row| Ok(read::text(row, 0)));
    Ok(id.optional()?.flatten().unwrap_or_default())
}

fn last_link(connection: &Connection) -> Result<Option<(i64, String)>, Error> {
    let sql = "SELECT seq,hash FROM records ORDER BY seq DESC LIMIT 1";
    let link = |row: &rusqlite::Row| Ok((row.get(0)?, read::text(row, 1).unwrap_or_default()));
    Ok(connection.prepare_cached(sql)?.query_row([], link).optional()?)
}

#[cfg(unix)]
fn file_id(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().map(|file| std::os::unix::fs::MetadataExt::ino(&file))
}

/// Here an open database cannot be replaced, so one that exists is the same.
#[cfg(not(unix))]
fn file_id(path: &Path) -> Option<u64> {
    path.exists().then_some(0)
}
