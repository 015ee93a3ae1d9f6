//! Removes whole sessions, and says so in the chain.
//!
//! Sessions interleave, so pruning leaves gaps. Each pruning appends a record that lists every gap
//! so far with the hashes at its two ends, which lets `verify` step over these gaps and no others.

use std::collections::HashSet;
use std::fs::{self, File};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use rusqlite::OptionalExtension;
use serde::{Deserialize, Serialize};

use super::{Appender, LOCAL_INDEX, Repair, Store, log_id, read};
use crate::row::to_json;
use crate::{Error, Gap, INTERNAL_SESSION, Row, SessionRef, Source, index};

/// How many records one transaction removes, so that hooks get their turn in between.
const BATCH_RECORDS: usize = 5000;
const BATCH_PAUSE: Duration = Duration::from_millis(50);
/// How often the `keep` setting looks for old sessions, and how long it may then go on removing.
const AUTO_PRUNE_INTERVAL: Duration = Duration::from_secs(24 * 60 * 60);
const AUTO_PRUNE_TIME: Duration = Duration::from_millis(200);

/// Which sessions to prune.
#[derive(Clone, Debug)]
pub enum Selection {
    /// Those whose last record is older than this.
    Before(Timestamp),
    /// The one with this id.
    Session(String),
    /// These, unless one has gained a record since it was listed.
    Listed(Vec<SessionRef>),
}

/// What a pruning removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pruned {
    /// Whole sessions.
    pub sessions: usize,
    /// The records in them.
    pub records: usize,
}

/// The body of the record that a pruning or a repair appends.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Pruning {
    /// All gaps in the chain, in order, those of earlier prunings included.
    pub(super) gaps: Vec<Gap>,
    /// All repairs so far.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) repairs: Vec<Repair>,
}

impl Store {
    /// Removes sessions from the log. The chain still verifies.
    pub fn prune(&mut self, selection: &Selection) -> Result<Pruned, Error> {
        let mut sessions = self.select(selection)?;
        let mut pruned = Pruned { sessions: sessions.len(), records: 0 };
        while !sessions.is_empty() {
            pruned.records += self.prune_batch(&mut sessions)?;
            std::thread::sleep(BATCH_PAUSE);
        }
        Ok(pruned)
    }

    /// Applies the `keep` setting, if that was not done today. What does not fit into a moment is
    /// left for the next call.
    pub(crate) fn keep_only(&mut self, keep: Duration) -> Result<(), Error> {
        let marker = self.files.last_pruning();
        let age = fs::metadata(&marker).ok().and_then(|file| file.modified().ok()?.elapsed().ok());
        if age.is_some_and(|age| age < AUTO_PRUNE_INTERVAL) {
            return Ok(());
        }
        let cutoff = Timestamp::now().checked_sub(keep).unwrap_or(Timestamp::MIN);
        let mut sessions = self.select(&Selection::Before(cutoff))?;
        let start = Instant::now();
        while !sessions.is_empty() {
            if start.elapsed() > AUTO_PRUNE_TIME {
                return Ok(());
            }
            self.prune_batch(&mut sessions)?;
        }
        File::create(&marker).map(drop).map_err(Error::at(marker))
    }

    /// The sessions to remove, the oldest last.
    fn select(&mut self, selection: &Selection) -> Result<Vec<String>, Error> {
        let mut sessions = self.sessions("")?;
        let listed: HashSet<_> = match selection {
            Selection::Listed(listed) => listed.iter().map(|it| (&it.id, it.last_time)).collect(),
            _ => HashSet::new(),
        };
        sessions.retain(|session| match selection {
            Selection::Listed(_) => listed.contains(&(&session.id, session.last_time)),
            Selection::Before(cutoff) => session.last_time < cutoff.as_millisecond(),
            Selection::Session(id) => session.id == *id,
        });
        sessions.sort_by_key(|session| std::cmp::Reverse(session.last_time));
        Ok(sessions.into_iter().map(|session| session.id).collect())
    }

    /// Removes some records of the last of `sessions`, and takes off those that are finished.
    fn prune_batch(&mut self, sessions: &mut Vec<String>) -> Result<usize, Error> {
        let _hold = self.hold_in_place()?;
        // Otherwise the text would stay in the file until its pages are used again.
        self.connection.pragma_update(None, "secure_delete", true)?;
        let mut chain = Appender::begin(&mut self.connection)?;
        let mut pruning = chain.earlier_pruning()?;
        let mut to_remove = Vec::new();
        while let Some(session) = sessions.last() {
            to_remove.extend(chain.first_records(session, BATCH_RECORDS - to_remove.len())?);
            if to_remove.len() == BATCH_RECORDS {
                break;
            }
            sessions.pop();
        }
        let records = to_remove.len();
        // The new note restates the earlier ones.
        to_remove.extend(chain.first_records(INTERNAL_SESSION, BATCH_RECORDS)?);
        for &seq in &to_remove {
            let hash_before = chain.hash_of(seq - 1, &pruning)?;
            let last_hash = chain.hash_of(seq, &pruning)?;
            pruning.add(Gap { first: seq, last: seq, hash_before, last_hash });
        }
        for &seq in &to_remove {
            chain.transaction.prepare_cached("DELETE FROM records WHERE seq=?")?.execute([seq])?;
        }
        chain.push_row(&pruning.into_row())?;
        chain.commit()?;
        self.empty_wal();
        // If this fails, the next reader sees from the gaps that those blocks are out of date.
        let _ = index::forget(&self.files.index(LOCAL_INDEX), &to_remove);
        Ok(records)
    }
}

impl Appender<'_> {
    fn earlier_pruning(&self) -> Result<Pruning, Error> {
        let Some(row) = read::last_pruning(&self.transaction)? else {
            return Ok(Pruning::default());
        };
        let pruning = Pruning::read(&row);
        if row.hash_at(row.seq, &self.hash_of(row.seq - 1, &pruning)?) != row.hash {
            return Err(Error::ChangedPruning(row.seq));
        }
        Ok(pruning)
    }

    fn first_records(&self, session: &str, limit: usize) -> Result<Vec<i64>, Error> {
        let sql = "SELECT seq FROM records WHERE session=? ORDER BY seq LIMIT ?";
        let mut statement = self.transaction.prepare_cached(sql)?;
        let seqs = statement.query_map((session, limit as i64), |row| row.get(0))?;
        Ok(seqs.collect::<Result<_, _>>()?)
    }

    /// Empty for a record that is missing with no gap to explain it, which `verify` will name.
    fn hash_of(&self, seq: i64, pruning: &Pruning) -> Result<String, Error> {
        if seq == 0 {
            return log_id(&self.transaction);
        }
        let sql = "SELECT hash FROM records WHERE seq=?";
        let mut statement = self.transaction.prepare_cached(sql)?;
        let stored = statement.query_row([seq], |row| Ok(read::text(row, 0))).optional()?;
        let gap = Gap::around(&pruning.gaps, seq).filter(|gap| gap.last == seq);
        Ok(stored.flatten().or(gap.map(|gap| gap.last_hash.clone())).unwrap_or_default())
    }
}

impl Pruning {
    /// A note that cannot be read explains no gap, and its own hash gives it away.
    pub(crate) fn read(row: &Row) -> Self {
        serde_json::from_str(&row.body).unwrap_or_default()
    }

    /// Adds a gap in its place, joined with those that it touches.
    fn add(&mut self, mut gap: Gap) {
        let index = self.gaps.partition_point(|other| other.last < gap.first);
        if self.gaps.get(index).is_some_and(|next| next.first == gap.last + 1) {
            let next = self.gaps.remove(index);
            (gap.last, gap.last_hash) = (next.last, next.last_hash);
        }
        match self.gaps[..index].last_mut().filter(|before| before.last + 1 == gap.first) {
            Some(before) => (before.last, before.last_hash) = (gap.last, gap.last_hash),
            None => self.gaps.insert(index, gap),
        }
    }

    pub(super) fn into_row(self) -> Row {
        Row {
            seq: 0,
            session: INTERNAL_SESSION.to_owned(),
            agent: None,
            time: Timestamp::now().as_millisecond(),
            body: to_json(&self),
            prompts: None,
            prompts_hash: None,
            hash: String::new(),
        }
    }
}
