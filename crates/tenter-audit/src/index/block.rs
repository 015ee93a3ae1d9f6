//! One block of the index: how it is built, stored and filtered.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{BLOCK_RECORDS, grams};
use crate::facts::arguments_hash;
use crate::{Context, Facts, Filter, Row};

/// The version of a block's contents. Blocks of another version are ignored, and built again.
pub const BLOCK_FORMAT: i32 = 1;

/// What can be known of a block without reading it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BlockInfo {
    /// The id of its log.
    pub log: String,
    /// The first place in the chain that it covers.
    pub first: i64,
    /// The last.
    pub last: i64,
    /// The chain's hash at `last`. Empty if no record is there.
    pub hash: String,
    /// How many of its places had been pruned when it was built.
    pub pruned: i64,
    /// The time of its earliest call, in Unix milliseconds.
    pub earliest: i64,
    /// The time of its latest.
    pub latest: i64,
}

/// A block as a database holds it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredBlock {
    /// What it covers.
    pub info: BlockInfo,
    /// Its calls, encoded, after a checksum.
    pub calls: Vec<u8>,
    /// Its table for searches.
    pub grams: Vec<u8>,
}

/// What to read of a [`StoredBlock`].
#[derive(Clone, Copy, Debug)]
pub enum BlockPart<'p> {
    /// Its `calls`.
    Calls,
    /// All its `grams`.
    Grams,
    /// The bytes of its `grams` at these places, which count from 0.
    Probes(&'p [usize]),
}

/// The calls of a block. Each context and each set of facts is kept once.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Calls {
    contexts: Vec<Context>,
    facts: Vec<Facts>,
    /// The pairs of a context and facts that occur. A filter judges each pair once.
    groups: Vec<(u16, u16)>,
    /// The time from which the calls' own are counted, which keeps those short.
    epoch: i64,
    calls: Vec<Call>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Call {
    offset: u16,
    group: u16,
    time: i64,
    arguments: u32,
}

/// Adds rows to a block, in the chain's order.
pub(super) struct Builder {
    pub(super) info: BlockInfo,
    calls: Calls,
    grams: Vec<u8>,
    /// How many records could not be read, and are left out.
    pub(super) unreadable: u64,
}

/// The calls of one block that a filter takes.
pub struct Matches<'b> {
    pub(crate) info: &'b BlockInfo,
    block: &'b Calls,
    taken: Vec<Call>,
}

/// One of those.
pub(crate) struct Match<'b> {
    pub(crate) context: &'b Context,
    pub(crate) facts: &'b Facts,
    pub(crate) seq: i64,
    pub(crate) time: i64,
    pub(crate) arguments: u32,
}

/// Calls with the same context and facts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tally {
    pub(crate) calls: u64,
    pub(crate) earliest: i64,
    pub(crate) latest: i64,
}

impl Tally {
    pub(crate) fn one(time: i64) -> Self {
        Self { calls: 1, earliest: time, latest: time }
    }
}

impl StoredBlock {
    pub(super) fn part(&self, part: BlockPart<'_>) -> Option<Vec<u8>> {
        part.of(if matches!(part, BlockPart::Calls) { &self.calls } else { &self.grams })
    }
}

impl BlockPart<'_> {
    /// This part, given the whole of the column that holds it.
    pub(super) fn of(self, column: &[u8]) -> Option<Vec<u8>> {
        match self {
            Self::Calls | Self::Grams => Some(column.to_owned()),
            Self::Probes(places) => {
                places.iter().map(|&place| column.get(place).copied()).collect()
            }
        }
    }
}

impl Builder {
    pub(super) fn new(log: &str, first: i64) -> Self {
        let (earliest, latest) = (i64::MAX, i64::MIN);
        let (log, last) = (log.to_owned(), first - 1);
        let info = BlockInfo { log, first, last, earliest, latest, ..BlockInfo::default() };
        Self { info, calls: Calls::default(), grams: vec![0; grams::TABLE_BYTES], unreadable: 0 }
    }

    /// Goes on with a block that is not full. `None` if it is damaged.
    pub(super) fn resume(StoredBlock { info, calls, grams }: StoredBlock) -> Option<Self> {
        let calls = Calls::decode(&calls).filter(|_| grams.len() == grams::TABLE_BYTES)?;
        Some(Self { info, calls, grams, unreadable: 0 })
    }

    pub(super) fn add(&mut self, row: Row) {
        debug_assert!((0..BLOCK_RECORDS).contains(&(row.seq - self.info.first)));
        let offset = (row.seq - self.info.first) as u16;
        (self.info.last, self.info.hash) = (row.seq, row.hash.clone());
        if !row.is_call() {
            return;
        }
        let Ok(entry) = row.into_entry() else {
            self.unreadable += 1;
            return;
        };
        let (block, time) = (&mut self.calls, entry.record.time.as_millisecond());
        if block.calls.is_empty() {
            block.epoch = time;
        }
        let context = place_of(&mut block.contexts, Context::of(&entry));
        let facts = place_of(&mut block.facts, Facts::of(&entry.record));
        let group = place_of(&mut block.groups, (context, facts));
        let arguments = arguments_hash(&entry.record);
        block.calls.push(Call { offset, group, time: time - block.epoch, arguments });
        grams::add(&mut self.grams, offset, &entry.record);
        self.info.earliest = self.info.earliest.min(time);
        self.info.latest = self.info.latest.max(time);
    }

    pub(super) fn finish(self) -> StoredBlock {
        let encoded = postcard::to_stdvec(&self.calls).expect("paths from JSON are UTF-8");
        let calls = [blake3::hash(&encoded).as_bytes(), &encoded[..]].concat();
        StoredBlock { info: self.info, calls, grams: self.grams }
    }
}

impl Calls {
    /// `None` if the bytes are not what [`Builder::finish`] writes.
    pub(super) fn decode(stored: &[u8]) -> Option<Self> {
        let (checksum, encoded) = stored.split_first_chunk::<{ blake3::OUT_LEN }>()?;
        let encoded = (blake3::hash(encoded) == *checksum).then_some(encoded)?;
        postcard::from_bytes(encoded).ok().filter(Self::is_consistent)
    }

    fn is_consistent(&self) -> bool {
        let exists = |&(context, facts): &(u16, u16)| {
            usize::from(context) < self.contexts.len() && usize::from(facts) < self.facts.len()
        };
        self.groups.iter().all(exists)
            && self.calls.iter().all(|call| usize::from(call.group) < self.groups.len())
    }

    /// The calls within these `parts` of the block that meet all conditions but the text.
    pub(super) fn matching<'b>(
        &'b self,
        info: &'b BlockInfo,
        filter: &Filter,
        parts: u8,
    ) -> Matches<'b> {
        let contexts: Vec<_> = self.contexts.iter().map(|it| filter.takes_context(it)).collect();
        let facts: Vec<_> = self.facts.iter().map(|it| filter.takes_facts(it)).collect();
        let takes = |&(context, kind): &(u16, u16)| {
            let (context, kind) = (usize::from(context), usize::from(kind));
            contexts[context]
                && facts[kind]
                && filter.counts(&self.contexts[context], &self.facts[kind])
        };
        let (groups, times): (Vec<_>, _) =
            (self.groups.iter().map(takes).collect(), filter.times());
        let mut taken = Vec::with_capacity(self.calls.len());
        for call in &self.calls {
            let time = call.time.saturating_add(self.epoch);
            if groups[usize::from(call.group)]
                && times.contains(&time)
                && parts & grams::part_bit(call.offset) != 0
                // Another reader may have added to the block since it was listed.
                && i64::from(call.offset) <= info.last - info.first
            {
                taken.push(Call { time, ..*call });
            }
        }
        Matches { info, block: self, taken }
    }

    fn group(&self, group: u16) -> (&Context, &Facts) {
        let (context, facts) = self.groups[usize::from(group)];
        (&self.contexts[usize::from(context)], &self.facts[usize::from(facts)])
    }
}

impl<'b> Matches<'b> {
    /// How many calls there are.
    pub fn count(&self) -> u64 {
        self.taken.len() as u64
    }

    /// The contexts and the facts of the whole block, whether or not the filter took them.
    pub(crate) fn vocabulary(&self) -> (&'b [Context], &'b [Facts]) {
        (&self.block.contexts, &self.block.facts)
    }

    pub(crate) fn calls(&self) -> impl Iterator<Item = Match<'b>> {
        self.taken.iter().map(|&Call { offset, group, time, arguments }| {
            let (context, facts) = self.block.group(group);
            Match { context, facts, seq: self.info.first + i64::from(offset), time, arguments }
        })
    }

    /// The calls added up by context and facts, in the order of each group's last call.
    pub(crate) fn tallies(&self) -> impl Iterator<Item = (&'b Context, &'b Facts, Tally)> {
        self.tallies_within(i64::MIN..i64::MAX)
    }

    pub(crate) fn tallies_within(
        &self,
        times: Range<i64>,
    ) -> impl Iterator<Item = (&'b Context, &'b Facts, Tally)> {
        let (mut tallies, mut order) = (vec![None::<Tally>; self.block.groups.len()], Vec::new());
        for call in self.taken.iter().rev().filter(|call| times.contains(&call.time)) {
            match &mut tallies[usize::from(call.group)] {
                Some(tally) => {
                    tally.calls += 1;
                    tally.earliest = tally.earliest.min(call.time);
                    tally.latest = tally.latest.max(call.time);
                }
                unseen => {
                    *unseen = Some(Tally::one(call.time));
                    order.push(call.group);
                }
            }
        }
        order.into_iter().rev().filter_map(move |group| {
            let (context, facts) = self.block.group(group);
            Some((context, facts, tallies[usize::from(group)]?))
        })
    }
}

/// Where `item` is in `items`, to which it is added if it is new.
fn place_of<T: PartialEq>(items: &mut Vec<T>, item: T) -> u16 {
    let place = items.iter().rposition(|known| *known == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    });
    place as u16
}
