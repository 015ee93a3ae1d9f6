//! Writes what was salvaged into an empty log, and ends it with a note of what is missing.
//!
//! Records keep their places and hashes, so that kept heads and exported copies still match.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use serde::de::IgnoredAny;

use super::Repair;
use super::salvage::Salvage;
use crate::store::Appender;
use crate::store::prune::Pruning;
use crate::verify::{LOST, follows, seal};
use crate::{Error, Gap, Row};

/// `is_old` says whether `chain` starts from the id that the damaged log had.
pub(super) fn rebuild(
    mut chain: Appender,
    salvage: &Salvage,
    is_old: bool,
    cause: String,
) -> Result<(), Error> {
    let mut builder =
        Builder { chain: &mut chain, earlier: &salvage.note.gaps, gaps: vec![], lost: vec![] };
    let (mut rows, mut rejected) = (salvage.rows().peekable(), None::<Row>);
    while let Some(row) = rows.next() {
        let is_before_next = rows.peek().is_none_or(|next| row.seq < next.seq);
        match builder.hash_before(&row, rejected.as_ref(), is_before_next) {
            Some(previous) => builder.keep(&row, previous)?,
            None => rejected = Some(row),
        }
    }

    let (time, saved) = (Timestamp::now(), builder.chain.last_seq);
    let end = salvage.last_seq().filter(|end| (saved..i64::MAX / 2).contains(end));
    builder.count_lost(end.unwrap_or(saved));
    // The note must not take a place that an export has given to a record which is lost here.
    // No log gains a record each millisecond, so the time is past all of them.
    let skipped = match end {
        Some(end) if end > saved => Some(end + 1..=end + 1),
        None if is_old => Some(saved + 1..=time.as_millisecond().max(saved + 1)),
        _ => None,
    };
    if let Some(skipped) = &skipped {
        builder.skip_to(*skipped.end(), LOST.to_owned());
    }
    let Builder { gaps, lost, .. } = builder;
    let mut repairs = salvage.note.repairs.clone();
    repairs.push(Repair { time, cause, lost, is_end_lost: end.is_none(), skipped });
    chain.push_row(&Row { time: time.as_millisecond(), ..Pruning { gaps, repairs }.into_row() })?;
    chain.commit()
}

struct Builder<'b, 'c> {
    chain: &'b mut Appender<'c>,
    /// The gaps that the log had before it was damaged.
    earlier: &'b [Gap],
    gaps: Vec<Gap>,
    lost: Vec<RangeInclusive<i64>>,
}

impl Builder<'_, '_> {
    /// What stands for the record before `row` in the chain. `None` if `row` is not as written.
    fn hash_before(
        &self,
        row: &Row,
        rejected: Option<&Row>,
        is_before_next: bool,
    ) -> Option<String> {
        let before = row.seq.checked_sub(1).filter(|&before| before >= self.chain.last_seq)?;
        if Gap::around(self.earlier, row.seq).is_some() {
            return None;
        }
        let known = if before == self.chain.last_seq {
            Some(&self.chain.last_hash)
        } else {
            let rejected = rejected.filter(|rejected| rejected.seq == before);
            let gap = Gap::around(self.earlier, before);
            gap.map(|gap| &gap.last_hash).or(rejected.map(|rejected| &rejected.hash))
        };
        let looks_whole =
            || is_before_next && serde_json::from_str::<IgnoredAny>(&row.body).is_ok();
        match known {
            Some(previous) => follows(row, row.seq, previous).then(|| previous.clone()),
            None => looks_whole().then(|| seal(row, row.seq)),
        }
    }

    fn keep(&mut self, row: &Row, previous: String) -> Result<(), Error> {
        if row.seq - 1 > self.chain.last_seq {
            self.count_lost(row.seq - 1);
            self.skip_to(row.seq - 1, previous);
        }
        self.chain.insert(row, row.hash.clone())
    }

    fn skip_to(&mut self, last: i64, last_hash: String) {
        let hash_before = std::mem::replace(&mut self.chain.last_hash, last_hash.clone());
        self.gaps.push(Gap { first: self.chain.last_seq + 1, last, hash_before, last_hash });
        self.chain.last_seq = last;
    }

    /// Notes the places from the end of the chain up to `last`, less those that were gaps already.
    fn count_lost(&mut self, last: i64) {
        let mut next = self.chain.last_seq + 1;
        let later = &self.earlier[self.earlier.partition_point(|gap| gap.last < next)..];
        for gap in later.iter().take_while(|gap| gap.first <= last) {
            self.lost.extend((next < gap.first).then(|| next..=gap.first - 1));
            next = gap.last.saturating_add(1);
        }
        self.lost.extend((next <= last).then_some(next..=last));
    }
}
