//! What the readers need of a database, be it one machine's or a team's.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::{BlockInfo, BlockPart, Entry, Error, Row};

/// The most rows in one page.
pub const PAGE_ROWS: usize = 1000;
/// A page ends with the row that takes it past this size.
pub const PAGE_BYTES: usize = 4 * 1024 * 1024;

/// A database that holds one or more logs.
pub trait Source: Send {
    /// The logs, as they stand now.
    fn logs(&mut self) -> Result<Vec<Log>, Error>;

    /// The sessions whose id starts with `prefix`, in no particular order.
    fn sessions(&mut self, prefix: &str) -> Result<Vec<SessionRef>, Error>;

    /// The first rows of `log` within `scope`, in the chain's order. Empty when there are none.
    fn page(&mut self, log: &str, scope: &Scope) -> Result<Vec<Row>, Error>;

    /// The rows of `log` at these places, in the chain's order.
    fn rows_at(&mut self, log: &str, seqs: &[i64]) -> Result<Vec<Row>, Error>;

    /// The stretches that together hold all records of these sessions.
    fn session_spans(&mut self, sessions: &[&str]) -> Result<Vec<Span>, Error>;

    /// The root session in which a subagent acted.
    fn session_of_agent(&mut self, agent: &str) -> Result<Option<String>, Error>;

    /// The gaps that pruning has left in `log`, in order.
    fn gaps(&mut self, log: &str) -> Result<Vec<Gap>, Error>;

    /// The gaps of each of `logs`. A database across a network answers this in one request.
    fn gaps_of_each(&mut self, logs: &[Log]) -> Result<Vec<Vec<Gap>>, Error> {
        logs.iter().map(|log| self.gaps(&log.id)).collect()
    }

    /// The chain's hash at the last place of each of `blocks`, likewise in one request. `None`
    /// where no record can be read.
    fn hashes_at_ends(&mut self, blocks: &[&BlockInfo]) -> Result<Vec<Option<String>>, Error> {
        let hash = |block: &&BlockInfo| match self.rows_at(&block.log, &[block.last]) {
            Err(Error::Damaged(_)) => Ok(None),
            rows => Ok(rows?.pop().map(|row| row.hash)),
        };
        blocks.iter().map(hash).collect()
    }

    /// Checks what lies outside the chain, such as indexes.
    fn check_structure(&mut self) -> Result<(), Error>;

    /// How many records wait to enter a chain.
    fn waiting(&self) -> usize;

    /// Whether rows may have come here without their prompts.
    fn may_lack_prompts(&self) -> bool;

    /// The records that wait to enter `log`, with the places that they would get and no hash.
    fn spooled(&mut self, _log: &Log) -> Result<Vec<Row>, Error> {
        Ok(Vec::new())
    }

    /// The name of the file in which this machine keeps its index of the database.
    fn index_name(&mut self) -> Result<String, Error>;

    /// The blocks of the index that the database itself holds for all its readers.
    fn shared_blocks(&mut self) -> Result<Vec<BlockInfo>, Error> {
        Ok(Vec::new())
    }

    /// One part of each of those blocks, or `None` for a block that is gone.
    fn read_shared_blocks(
        &mut self,
        blocks: &[&BlockInfo],
        _part: BlockPart<'_>,
    ) -> Result<Vec<Option<Vec<u8>>>, Error> {
        Ok(vec![None; blocks.len()])
    }
}

/// One chain of records: that of one user on one machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Log {
    /// A random name, from which the chain starts.
    pub id: String,
    /// In a team's database, the machine that sent it.
    pub machine: Option<String>,
    /// The place of its last record.
    pub last: i64,
}

/// A run of records that were pruned.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    /// The place of the first.
    pub first: i64,
    /// The place of the last.
    pub last: i64,
    /// The hash of the record before the first, which keeps all before the gap under the head.
    pub hash_before: String,
    /// The hash of the last, from which the chain goes on.
    pub last_hash: String,
}

impl Gap {
    /// The one of `gaps`, which are in order, that `seq` lies in.
    pub fn around(gaps: &[Self], seq: i64) -> Option<&Self> {
        gaps.get(gaps.partition_point(|gap| gap.last < seq)).filter(|gap| gap.first <= seq)
    }
}

/// Where to find a session.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SessionRef {
    /// The id of its log.
    pub log: String,
    /// Its own id.
    pub id: String,
    /// The time of its last record, in Unix milliseconds.
    pub last_time: i64,
}

/// A stretch of a log that holds records of a session.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    /// The id of the log.
    pub log: String,
    /// The places of the first and the last such record.
    pub seqs: RangeInclusive<i64>,
}

impl Span {
    /// Spans are short, so that a session resumed after months does not cover all that lies between.
    pub const MOST_RECORDS: i64 = 1024;
}

/// A part of a log that a database can find by itself.
#[derive(Clone, Debug)]
pub struct Scope {
    /// Only this root session.
    pub session: Option<String>,
    /// Only these places in the chain.
    pub seqs: RangeInclusive<i64>,
    /// Only from this time on, in Unix milliseconds.
    pub since: Option<i64>,
}

impl Scope {
    /// These places, whatever their session and time.
    pub fn seqs(seqs: RangeInclusive<i64>) -> Self {
        Self { session: None, seqs, since: None }
    }

    /// One whole session.
    pub fn session(id: &str) -> Self {
        Self { session: Some(id.to_owned()), ..Self::seqs(1..=i64::MAX) }
    }

    /// The rows of `log` within this scope, fetched a page at a time.
    pub fn rows<'s>(self, source: &'s mut dyn Source, log: &str) -> Rows<'s> {
        Rows { source, log: log.to_owned(), rest: Some(self), page: Vec::new().into_iter() }
    }

    /// The hook calls among those rows.
    pub fn entries<'s>(
        self,
        source: &'s mut dyn Source,
        log: &str,
    ) -> impl Iterator<Item = Result<Entry, Error>> + use<'s> {
        let calls = self.rows(source, log).filter(|row| row.as_ref().map_or(true, Row::is_call));
        calls.map(|row| row?.into_entry())
    }
}

/// Reads rows in order, with one page in memory. It ends after an error.
pub struct Rows<'s> {
    source: &'s mut dyn Source,
    log: String,
    rest: Option<Scope>,
    page: std::vec::IntoIter<Row>,
}

impl Iterator for Rows<'_> {
    type Item = Result<Row, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.page.len() == 0 {
            let scope = self.rest.take()?;
            let page = match self.source.page(&self.log, &scope) {
                Ok(page) => page,
                Err(error) => return Some(Err(error)),
            };
            let next = page.last().and_then(|row| row.seq.checked_add(1));
            self.rest = next.map(|next| Scope { seqs: next..=*scope.seqs.end(), ..scope });
            self.page = page.into_iter();
        }
        self.page.next().map(Ok)
    }
}
