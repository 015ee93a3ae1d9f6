//! Lists of calls: the index says where they are, and only those records are read.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use super::{BATCH_BLOCKS, Reader};
use crate::index::{Match, rows_at};
use crate::search::{fold, mentions};
use crate::{Entry, Error, Filter, Matches};

/// How many records are fetched at once.
const BATCH_RECORDS: usize = 256;
/// How many candidates a search takes from the index at once.
const BATCH_CANDIDATES: usize = 4096;

/// Where a call is. Lists are in this order: by time, and then by log and place.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    /// Unix milliseconds.
    pub time: i64,
    /// The id of its log.
    pub log: Arc<str>,
    /// Its place in that log.
    pub seq: i64,
}

/// One page of a list.
#[derive(Debug, Default)]
pub struct Found {
    /// The calls, the latest first.
    pub calls: Vec<(Position, Entry)>,
    /// If there may be more, they are before this.
    pub rest_before: Option<Position>,
}

impl Reader {
    /// The latest `most` calls before `before` that `filter` takes. A search stops early once it
    /// has read `most_read` records.
    pub fn latest(
        &mut self,
        filter: &Filter,
        mut before: Option<Position>,
        most: usize,
        most_read: usize,
    ) -> Result<Found, Error> {
        let (text, mut calls, mut read) = (filter.text.as_deref().map(fold), Vec::new(), 0);
        let wanted = if text.is_some() { BATCH_CANDIDATES } else { most.saturating_add(1) };
        loop {
            let candidates = self.latest_positions(filter, before.as_ref(), wanted)?;
            for batch in candidates.chunks(BATCH_RECORDS) {
                if read >= most_read {
                    return Ok(Found { calls, rest_before: before });
                }
                let mut entries = self.entries(batch)?;
                for position in batch {
                    if let Some(entry) = entries.remove(position).filter(|it| holds(it, &text)) {
                        if calls.len() == most {
                            return Ok(Found { calls, rest_before: before });
                        }
                        calls.push((position.clone(), entry));
                    }
                    before = Some(position.clone());
                }
                read += batch.len();
            }
            if candidates.len() < wanted {
                return Ok(Found { calls, rest_before: None });
            }
        }
    }

    /// Shows `visit` every call that `filter` takes: one log after the other, in the chain's order.
    pub fn for_each<E: From<Error>>(
        &mut self,
        filter: &Filter,
        mut visit: impl FnMut(&mut Self, Position, Entry) -> Result<(), E>,
    ) -> Result<(), E> {
        let text = filter.text.as_deref().map(fold);
        for blocks in self.blocks_for(filter)?.chunks(BATCH_BLOCKS) {
            let mut candidates = Vec::new();
            self.read(blocks, filter, |matches| {
                candidates.extend(positioned(matches).map(|(at, _)| at))
            })?;
            for batch in candidates.chunks(BATCH_RECORDS) {
                let mut entries = self.entries(batch)?;
                for position in batch {
                    if let Some(entry) = entries.remove(position).filter(|it| holds(it, &text)) {
                        visit(self, position.clone(), entry)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// The calls at these positions, less any that were pruned meanwhile or cannot be read.
    pub fn entries<'p>(
        &mut self,
        positions: impl IntoIterator<Item = &'p Position>,
    ) -> Result<HashMap<Position, Entry>, Error> {
        let mut by_log = BTreeMap::<&str, BTreeMap<i64, &Position>>::new();
        for position in positions {
            by_log.entry(&position.log).or_default().insert(position.seq, position);
        }
        let mut entries = HashMap::new();
        for (log, wanted) in by_log {
            let (chained, lost) =
                rows_at(&mut *self.source, log, &Vec::from_iter(wanted.keys().copied()))?;
            self.lost += lost;
            // These come last, as a writer may since have given their places to other records.
            let spooled = self
                .index
                .spooled
                .iter()
                .filter(|(of, row)| of == log && wanted.contains_key(&row.seq));
            for row in chained.into_iter().chain(spooled.map(|(_, row)| row.clone())) {
                match (wanted.get(&row.seq), row.into_entry()) {
                    (Some(&position), Ok(entry)) => _ = entries.insert(position.clone(), entry),
                    _ => self.lost += 1,
                }
            }
        }
        Ok(entries)
    }

    /// Reads blocks from the latest back, until the rest are too early to matter.
    fn latest_positions(
        &mut self,
        filter: &Filter,
        before: Option<&Position>,
        most: usize,
    ) -> Result<Vec<Position>, Error> {
        let mut blocks = self.blocks_for(filter)?;
        blocks.retain(|&block| {
            before.is_none_or(|before| self.index.info(block).earliest <= before.time)
        });
        blocks.sort_by_key(|&block| Reverse(self.index.info(block).latest));
        let mut latest = BinaryHeap::<Reverse<Position>>::new();
        for batch in blocks.chunks(BATCH_BLOCKS) {
            let earliest_kept = latest.peek().filter(|_| latest.len() == most);
            if earliest_kept.is_some_and(|kept| kept.0.time > self.index.info(batch[0]).latest) {
                break;
            }
            self.read(batch, filter, |matches| {
                for (position, _) in positioned(matches) {
                    let is_too_early =
                        latest.len() == most && latest.peek().is_none_or(|kept| position < kept.0);
                    if !is_too_early && before.is_none_or(|before| position < *before) {
                        latest.push(Reverse(position));
                        if latest.len() > most {
                            latest.pop();
                        }
                    }
                }
            })?;
        }
        Ok(latest.into_sorted_vec().into_iter().map(|kept| kept.0).collect())
    }
}

pub(super) fn positioned<'b>(matches: &Matches<'b>) -> impl Iterator<Item = (Position, Match<'b>)> {
    let log = Arc::<str>::from(&*matches.info.log);
    matches
        .calls()
        .map(move |call| (Position { time: call.time, log: log.clone(), seq: call.seq }, call))
}

fn holds(entry: &Entry, folded: &Option<String>) -> bool {
    folded.as_ref().is_none_or(|text| mentions(&entry.record, text))
}

impl fmt::Display for Position {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}.{}", self.time, self.seq, self.log)
    }
}

impl FromStr for Position {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut parts = text.splitn(3, '.');
        let mut parse = || {
            let (time, seq) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
            Some(Self { time, seq, log: parts.next()?.into() })
        };
        parse().ok_or("it is not the position of a call")
    }
}
