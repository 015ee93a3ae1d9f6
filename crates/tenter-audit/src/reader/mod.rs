//! Answers questions about a source from its index, alike for one machine's log and a team's.

mod calls;
mod sessions;

use std::path::Path;

pub use calls::{Found, Position};
pub use sessions::{Link, StepRef};

use crate::index::Index;
use crate::store::Files;
use crate::{BlockInfo, Error, Filter, Matches, Source, Span, Stats};

/// How many blocks are fetched at once.
const BATCH_BLOCKS: usize = 32;

/// A source as it was at the last [update](Reader::update), records in the spool included.
pub struct Reader {
    source: Box<dyn Source>,
    index: Index,
    /// Records that the index knows, and that could not be read when they were to be shown.
    lost: u64,
}

impl Reader {
    /// A reader that has seen nothing yet. Its index is kept in the data folder `data`.
    pub fn new(mut source: Box<dyn Source>, data: &Path) -> Result<Self, Error> {
        let index = Index::open(Files::under(data).index(&source.index_name()?))?;
        Ok(Self { source, index, lost: 0 })
    }

    /// Takes in what was recorded or pruned since any reader on this machine last did. `progress`
    /// is told now and then how many of the new records are read, and how many there are.
    pub fn update(&mut self, mut progress: impl FnMut(u64, u64)) -> Result<(), Error> {
        self.lost = 0;
        self.index.update(&mut *self.source, &mut progress)
    }

    /// The source itself.
    pub fn source(&mut self) -> &mut dyn Source {
        &mut *self.source
    }

    /// How many of the records are not yet in a chain.
    pub fn spooled(&self) -> usize {
        self.index.spooled.len()
    }

    /// How many records were left out since the last update, because they cannot be read.
    pub fn unreadable(&self) -> u64 {
        self.index.unreadable + self.lost
    }

    /// Whether there is no call at all.
    pub fn is_empty(&self) -> bool {
        self.index.infos().next().is_none()
    }

    /// The time of the earliest call, in Unix milliseconds.
    pub fn earliest(&self) -> Option<i64> {
        self.index.infos().map(|block| block.earliest).min()
    }

    /// The figures of the calls that `filter` takes. It must not search for a text.
    pub fn stats(&mut self, filter: &Filter) -> Result<Stats, Error> {
        let mut stats = Stats::default();
        self.scan(filter, |matches| stats.add_matches(matches))?;
        Ok(stats)
    }

    /// Shows `visit` the calls that `filter` takes, block by block. It must not search for a text,
    /// which only the records themselves can confirm.
    pub fn scan(&mut self, filter: &Filter, visit: impl FnMut(&Matches<'_>)) -> Result<(), Error> {
        debug_assert!(filter.text.is_none());
        let blocks = self.blocks_for(filter)?;
        self.read(&blocks, filter, visit)
    }

    fn read(
        &mut self,
        blocks: &[usize],
        filter: &Filter,
        mut visit: impl FnMut(&Matches<'_>),
    ) -> Result<(), Error> {
        let mut batches = blocks.chunks(BATCH_BLOCKS);
        batches.try_for_each(|batch| self.index.read(&mut *self.source, batch, filter, &mut visit))
    }

    /// The blocks that may hold a call of the filter's session and period.
    fn blocks_for(&mut self, filter: &Filter) -> Result<Vec<usize>, Error> {
        let mut blocks = match &filter.session {
            Some(session) => self.blocks_of_sessions(&[session])?,
            None => (0..self.index.infos().count()).collect(),
        };
        let times = filter.times();
        blocks.retain(|&block| {
            let BlockInfo { earliest, latest, .. } = *self.index.info(block);
            earliest < times.end && latest >= times.start
        });
        Ok(blocks)
    }

    fn blocks_of_sessions(&mut self, sessions: &[&str]) -> Result<Vec<usize>, Error> {
        let mut spans = self.source.session_spans(sessions)?;
        let spooled =
            self.index.spooled.iter().filter(|(_, row)| sessions.contains(&&*row.session));
        spans.extend(spooled.map(|(log, row)| Span { log: log.clone(), seqs: row.seq..=row.seq }));
        let is_wanted = |(_, block): &(usize, &BlockInfo)| {
            spans.iter().any(|Span { log, seqs }| {
                block.first <= *seqs.end() && block.last >= *seqs.start() && block.log == *log
            })
        };
        Ok(self.index.infos().enumerate().filter(is_wanted).map(|(block, _)| block).collect())
    }
}
