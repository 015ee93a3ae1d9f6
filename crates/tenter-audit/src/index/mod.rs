//! The index from which figures and lists are read: about 12 bytes for each call, in place of its
//! record's thousand, and a table for searches.
//!
//! It is made of blocks, each for a fixed stretch of one chain. A chain only grows at its end, so
//! a late record, whatever its time, changes only the last block. Readers build what is missing,
//! one block to a transaction, and hooks take no part. All of it can be built again from the
//! records, so a block that is lost, damaged or out of date costs only time.

mod block;
mod build;
mod check;
mod file;
mod grams;

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

pub use block::{BLOCK_FORMAT, BlockInfo, BlockPart, Matches, StoredBlock};
use block::{Builder, Calls};
pub(crate) use block::{Match, Tally};
use build::Snapshot;
pub use build::complete_blocks;
pub(crate) use build::rows_at;
pub use check::{IndexFaults, check_index};
use file::IndexFile;
pub(crate) use file::forget;

use crate::{Error, Filter, Row, Source};

const BLOCK_RECORDS: i64 = 1024;

/// The blocks that cover a source as it was at the last [update](Index::update).
pub(crate) struct Index {
    file: IndexFile,
    logs: Vec<Snapshot>,
    /// One log after the other, each in the chain's order.
    blocks: Vec<Block>,
    /// The records that wait in the spool, with the ids of their logs.
    pub(crate) spooled: Vec<(String, Row)>,
    pub(crate) unreadable: u64,
}

struct Block {
    info: BlockInfo,
    store: BlockStore,
}

enum BlockStore {
    /// The source's own database.
    Shared,
    File,
    /// For a block that must not or cannot be kept.
    Memory(Box<StoredBlock>),
}

impl Index {
    pub(crate) fn open(path: PathBuf) -> Result<Self, Error> {
        let (logs, blocks, spooled, unreadable) = Default::default();
        Ok(Self { file: IndexFile::open(path)?, logs, blocks, spooled, unreadable })
    }

    /// Takes in what has changed. `progress` is told how many records are read, and of how many.
    pub(crate) fn update(
        &mut self,
        source: &mut dyn Source,
        progress: &mut dyn FnMut(u64, u64),
    ) -> Result<(), Error> {
        // These come first, so that no block can be ahead of its log.
        let (own, shared) = (self.file.list()?, source.shared_blocks()?);
        (self.logs, self.blocks, self.spooled, self.unreadable) = Default::default();
        let logs = Snapshot::take_all(source)?;
        let own_by_log = Snapshot::fitting(&logs, source, &own)?;
        let shared_by_log = Snapshot::fitting(&logs, source, &shared)?;
        let fitting = own_by_log.iter().flat_map(BTreeMap::values);
        let fitting: HashSet<_> = fitting.map(|block| (&block.log, block.first)).collect();
        for outdated in own.iter().filter(|block| !fitting.contains(&(&block.log, block.first))) {
            self.file.delete(outdated)?;
        }
        let by_log = logs.iter().zip(&own_by_log).zip(&shared_by_log);
        let new = by_log.map(|((log, own), shared)| log.records_outside(own, shared));
        let (mut read, new) = (0, new.fold(0, u64::saturating_add));
        for ((own, shared), log) in own_by_log.into_iter().zip(shared_by_log).zip(logs) {
            self.cover(source, &log, own, shared, &mut |records| {
                read += records;
                progress(read, new);
            })?;
            self.add_spool(source, &log)?;
            self.logs.push(log);
        }
        Ok(())
    }

    /// What each block covers. Other methods know a block by its place in this list.
    pub(crate) fn infos(&self) -> impl Iterator<Item = &BlockInfo> {
        self.blocks.iter().map(|block| &block.info)
    }

    pub(crate) fn info(&self, block: usize) -> &BlockInfo {
        &self.blocks[block].info
    }

    /// Shows `visit` what `filter` takes from each of `blocks`. Of a search, that is all the calls
    /// that may hold the text.
    pub(crate) fn read(
        &mut self,
        source: &mut dyn Source,
        blocks: &[usize],
        filter: &Filter,
        mut visit: impl FnMut(&Matches<'_>),
    ) -> Result<(), Error> {
        let mut parts = vec![u8::MAX; blocks.len()];
        if let Some(probes) = filter.text.as_deref().map(grams::probes).filter(|it| !it.is_empty())
        {
            let probed = self.read_parts(source, blocks, BlockPart::Probes(&probes))?.into_iter();
            parts = probed.map(|bytes| grams::possible_parts(&bytes.unwrap_or_default())).collect();
        }
        let possible = blocks.iter().copied().zip(parts).filter(|&(_, parts)| parts != 0);
        let (blocks, parts): (Vec<_>, Vec<_>) = possible.unzip();
        let stored = self.read_parts(source, &blocks, BlockPart::Calls)?;
        for ((block, parts), stored) in blocks.into_iter().zip(parts).zip(stored) {
            let calls = match stored.as_deref().and_then(Calls::decode) {
                Some(calls) => calls,
                None => self.build_again(source, block)?,
            };
            visit(&calls.matching(&self.blocks[block].info, filter, parts));
        }
        Ok(())
    }

    /// Finds or builds a block for each stretch of the log that has records.
    fn cover(
        &mut self,
        source: &mut dyn Source,
        log: &Snapshot,
        mut own: BTreeMap<i64, BlockInfo>,
        mut shared: BTreeMap<i64, BlockInfo>,
        progress: &mut dyn FnMut(u64),
    ) -> Result<(), Error> {
        let mut next = Some(1);
        while let Some(first) = next.and_then(|seq| log.next_block(seq)) {
            next = block_end(first).checked_add(1);
            let is_whole = |block: &BlockInfo| block.last == block_end(first).min(log.log.last);
            // A block with no calls may stand at the start of a long hole, which `fill` steps over.
            let is_ready = |block: &BlockInfo| is_whole(block) && block.earliest <= block.latest;
            match (own.remove(&first), shared.remove(&first)) {
                (Some(info), _) if is_ready(&info) => {
                    self.blocks.push(Block { info, store: BlockStore::File })
                }
                (_, Some(info)) if is_ready(&info) => {
                    self.blocks.push(Block { info, store: BlockStore::Shared })
                }
                (begun, _) => {
                    let begun =
                        begun.map(|info| self.file.read_whole(&info)).transpose()?.flatten();
                    let begun =
                        begun.filter(|it| it.info.last < log.log.last).and_then(Builder::resume);
                    let mut builder = begun.unwrap_or_else(|| Builder::new(&log.log.id, first));
                    let from = builder.info.last + 1;
                    next = log.fill(source, &mut builder)?;
                    progress(log.records(from..=builder.info.last));
                    self.keep(builder);
                }
            }
        }
        Ok(())
    }

    fn keep(&mut self, builder: Builder) {
        let (unreadable, stored) = (builder.unreadable, builder.finish());
        let info = stored.info.clone();
        self.unreadable += unreadable;
        if info.earliest > info.latest {
            return;
        }
        // A block that lacks records is built each time, so that the lack is told each time.
        let is_kept = unreadable == 0 && self.file.write(&stored).is_ok();
        let store = if is_kept { BlockStore::File } else { BlockStore::Memory(stored.into()) };
        self.blocks.push(Block { info, store });
    }

    fn add_spool(
        &mut self,
        source: &mut dyn Source,
        Snapshot { log, .. }: &Snapshot,
    ) -> Result<(), Error> {
        let rows = source.spooled(log)?;
        for rows in rows.chunks(BLOCK_RECORDS as usize) {
            let mut builder = Builder::new(&log.id, rows[0].seq);
            rows.iter().for_each(|row| builder.add(row.clone()));
            self.unreadable += builder.unreadable;
            let stored = builder.finish();
            self.blocks.push(Block {
                info: stored.info.clone(),
                store: BlockStore::Memory(stored.into()),
            });
        }
        self.spooled.extend(rows.into_iter().map(|row| (log.id.clone(), row)));
        Ok(())
    }

    fn read_parts(
        &mut self,
        source: &mut dyn Source,
        blocks: &[usize],
        part: BlockPart<'_>,
    ) -> Result<Vec<Option<Vec<u8>>>, Error> {
        let blocks = blocks.iter().map(|&block| &self.blocks[block]);
        let shared = blocks.clone().filter(|block| matches!(block.store, BlockStore::Shared));
        let shared: Vec<_> = shared.map(|block| &block.info).collect();
        let shared = if shared.is_empty() {
            Vec::new()
        } else {
            source.read_shared_blocks(&shared, part)?
        };
        let mut shared = shared.into_iter();
        let read = |Block { info, store }: &Block| match store {
            BlockStore::Shared => Ok(shared.next().flatten()),
            BlockStore::File => self.file.read(info, part),
            BlockStore::Memory(stored) => Ok(stored.part(part)),
        };
        blocks.map(read).collect()
    }

    /// For a block that has gone or is damaged.
    fn build_again(&mut self, source: &mut dyn Source, block: usize) -> Result<Calls, Error> {
        let info = &self.blocks[block].info;
        let Some(log) = self.logs.iter().find(|it| it.log.id == info.log) else {
            return Ok(Calls::default());
        };
        // A pruning may be why it has gone, so the gaps are read anew.
        let stored = Snapshot::take(source, log.log.clone())?.build_again(source, info)?;
        // Where it cannot be kept, the next reader builds it again.
        let _ = self.file.write(&stored);
        Ok(Calls::decode(&stored.calls).unwrap_or_default())
    }
}

/// The first place of the block that covers `seq`.
fn block_start(seq: i64) -> i64 {
    seq.saturating_sub(seq.saturating_sub(1).rem_euclid(BLOCK_RECORDS))
}

fn block_end(seq: i64) -> i64 {
    block_start(seq).saturating_add(BLOCK_RECORDS - 1)
}
