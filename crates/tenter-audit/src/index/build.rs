//! Builds blocks from a log's records, and tells whether stored ones still fit the log.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::block::Builder;
use super::{BlockInfo, StoredBlock, block_end, block_start};
use crate::{Error, Gap, Log, Row, Scope, Source};

/// A log with its gaps, as they stood at one moment.
pub(super) struct Snapshot {
    pub(super) log: Log,
    gaps: Vec<Gap>,
}

impl Snapshot {
    pub(super) fn take(source: &mut dyn Source, log: Log) -> Result<Self, Error> {
        Ok(Self { gaps: source.gaps(&log.id)?, log })
    }

    pub(super) fn take_all(source: &mut dyn Source) -> Result<Vec<Self>, Error> {
        let logs = source.logs()?;
        let gaps = source.gaps_of_each(&logs)?;
        Ok(logs.into_iter().zip(gaps).map(|(log, gaps)| Self { log, gaps }).collect())
    }

    /// For each of `logs`, those of `blocks` that were built from it as it is now, by their first
    /// place.
    pub(super) fn fitting(
        logs: &[Self],
        source: &mut dyn Source,
        blocks: &[BlockInfo],
    ) -> Result<Vec<BTreeMap<i64, BlockInfo>>, Error> {
        let of_log = |log: &Self| {
            let blocks = blocks.iter().filter(|block| log.has_stretch(block));
            BTreeMap::from_iter(blocks.map(|block| (block.first, block.clone())))
        };
        let mut fitting = Vec::from_iter(logs.iter().map(of_log));
        // One hash stands for all records before it. It differs in a log restored from a backup.
        let newest = fitting.iter().enumerate().filter_map(|(log, blocks)| {
            Some((log, blocks.values().rfind(|block| !block.hash.is_empty())?))
        });
        let (places, newest): (Vec<_>, Vec<_>) = newest.unzip();
        let hashes = source.hashes_at_ends(&newest)?.into_iter().zip(newest);
        let continues =
            Vec::from_iter(hashes.map(|(hash, block)| hash.as_ref() == Some(&block.hash)));
        for (log, _) in places.into_iter().zip(continues).filter(|(_, continues)| !continues) {
            fitting[log].clear();
        }
        Ok(fitting)
    }

    fn has_stretch(&self, block: &BlockInfo) -> bool {
        block.log == self.log.id
            && block.first > 0
            && block.first == block_start(block.first)
            && (block.first..=block_end(block.first).min(self.log.last)).contains(&block.last)
            && block.pruned == self.pruned(block.first..=block.last)
    }

    /// The first place of the next block that may hold a record, from `seq` on.
    pub(super) fn next_block(&self, seq: i64) -> Option<i64> {
        let seq = Gap::around(&self.gaps, seq).map_or(Some(seq), |gap| gap.last.checked_add(1))?;
        (seq <= self.log.last).then(|| block_start(seq))
    }

    /// Adds all that the log has for this block, and returns where its next record may be.
    pub(super) fn fill(
        &self,
        source: &mut dyn Source,
        block: &mut Builder,
    ) -> Result<Option<i64>, Error> {
        let end = block_end(block.info.first).min(self.log.last);
        let has_records = self.fill_to(source, block, end)?;
        match block_end(end).checked_add(1) {
            // No gap explains this hole, and it may be far too long to go through block by block.
            Some(next) if !has_records => {
                let rest = source.page(&self.log.id, &Scope::seqs(next..=self.log.last))?;
                Ok(rest.first().map(|row| row.seq))
            }
            next => Ok(next),
        }
    }

    /// A block for exactly the stretch that `like` covers.
    pub(super) fn build_again(
        &self,
        source: &mut dyn Source,
        like: &BlockInfo,
    ) -> Result<StoredBlock, Error> {
        let mut block = Builder::new(&like.log, like.first);
        self.fill_to(source, &mut block, like.last)?;
        Ok(block.finish())
    }

    /// Returns whether there was any record to add.
    fn fill_to(
        &self,
        source: &mut dyn Source,
        block: &mut Builder,
        end: i64,
    ) -> Result<bool, Error> {
        let from = block.info.last + 1;
        let read = Scope::seqs(from..=end)
            .rows(source, &self.log.id)
            .try_for_each(|row| row.map(|row| block.add(row)));
        if let Err(Error::Damaged(_)) = read {
            let (rows, lost) =
                rows_at(source, &self.log.id, &Vec::from_iter(block.info.last + 1..=end))?;
            rows.into_iter().for_each(|row| block.add(row));
            block.unreadable += lost;
        } else {
            read?;
        }
        let has_records = block.info.last >= from || block.unreadable > 0;
        if block.info.last < end {
            (block.info.last, block.info.hash) = (end, String::new());
        }
        block.info.pruned = self.pruned(block.info.first..=block.info.last);
        Ok(has_records)
    }

    /// How many of these places lie in no gap.
    pub(super) fn records(&self, seqs: RangeInclusive<i64>) -> u64 {
        let places = seqs.end().saturating_sub(*seqs.start()).saturating_add(1);
        places.saturating_sub(self.pruned(seqs)).try_into().unwrap_or(0)
    }

    /// How many records neither a block of `own` nor one of `shared` covers.
    pub(super) fn records_outside(
        &self,
        own: &BTreeMap<i64, BlockInfo>,
        shared: &BTreeMap<i64, BlockInfo>,
    ) -> u64 {
        let only_own = own.values().filter(|block| !shared.contains_key(&block.first));
        let covered = only_own.chain(shared.values()).map(|it| self.records(it.first..=it.last));
        self.records(1..=self.log.last).saturating_sub(covered.sum())
    }

    fn pruned(&self, seqs: RangeInclusive<i64>) -> i64 {
        let (first, last) = seqs.into_inner();
        let from_first = &self.gaps[self.gaps.partition_point(|gap| gap.last < first)..];
        let within = from_first.iter().take_while(|gap| gap.first <= last);
        within.map(|gap| (gap.last.min(last).saturating_sub(gap.first.max(first)) + 1).max(0)).sum()
    }
}

/// Hands `keep` each full block of `log` after the place `after`. Such a block never changes while
/// its records stay, so a database can hold it for all its readers.
pub fn complete_blocks<S: Source, E: From<Error>>(
    source: &mut S,
    log: &Log,
    after: i64,
    mut keep: impl FnMut(&mut S, StoredBlock) -> Result<(), E>,
) -> Result<(), E> {
    let snapshot = Snapshot::take(source, log.clone())?;
    let mut next = after.checked_add(1);
    while let Some(first) = next.and_then(|seq| snapshot.next_block(seq))
        && block_end(first) <= log.last
    {
        let mut block = Builder::new(&log.id, first);
        next = snapshot.fill(source, &mut block)?;
        if block.unreadable == 0 {
            keep(source, block.finish())?;
        }
    }
    Ok(())
}

/// The rows at these places, and how many lie on damaged pages.
pub(crate) fn rows_at(
    source: &mut dyn Source,
    log: &str,
    seqs: &[i64],
) -> Result<(Vec<Row>, u64), Error> {
    match source.rows_at(log, seqs) {
        Err(Error::Damaged(_)) if seqs.len() <= 1 => Ok((Vec::new(), seqs.len() as u64)),
        Err(Error::Damaged(_)) => {
            let (front, back) = seqs.split_at(seqs.len() / 2);
            let (mut rows, lost) = rows_at(source, log, front)?;
            let (more, more_lost) = rows_at(source, log, back)?;
            rows.extend(more);
            Ok((rows, lost + more_lost))
        }
        rows => Ok((rows?, 0)),
    }
}
