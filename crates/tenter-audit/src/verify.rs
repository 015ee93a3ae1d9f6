//! Follows a log's hash chain to the first place where it breaks.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use jiff::Timestamp;
use serde::Serialize;

use crate::row::hash_text;
use crate::store::Pruning;
use crate::{Error, Gap, Log, Repair, Row, Scope, Source};

/// How the last hash of a gap starts if the record that had the real one is lost.
pub(crate) const LOST: &str = "lost:";

/// A place in a chain and its hash there. Kept elsewhere, it shows that all up to it is unchanged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Head {
    /// The place.
    pub seq: i64,
    /// The hash.
    pub hash: String,
}

/// A text is not what `verify` prints as a head.
#[derive(Debug, thiserror::Error)]
#[error("a head is a number, a colon and 64 hexadecimal digits, as `tenter verify` prints it")]
pub struct BadHead;

/// The first thing wrong with a chain.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[expect(missing_docs, reason = "the messages say what each variant and field means")]
pub enum Fault {
    #[error("record {seq} was edited")]
    Edited { seq: i64 },
    #[error("record {seq} was removed")]
    Removed { seq: i64 },
    #[error("record {seq} was reordered: it is now at {now_at}")]
    Reordered { seq: i64, now_at: i64 },
    #[error("record {seq} was removed: the log is truncated, and should reach record {expected}")]
    Truncated { seq: i64, expected: i64 },
    #[error("record {seq} does not match the kept head: the log was rewritten, or is another one")]
    Rewritten { seq: i64 },
    #[error("record {seq} was pruned or lost, so the kept head cannot be confirmed")]
    HeadPruned { seq: i64 },
}

/// What came of following a chain.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Verdict {
    /// The hook calls that were found unchanged.
    pub records: u64,
    /// How many of them were exported without their prompts.
    pub without_prompts: u64,
    /// The records that are gone because they were pruned.
    pub pruned: i64,
    /// When the log was last pruned.
    pub pruned_at: Option<Timestamp>,
    /// The times when the log was repaired, and what was lost.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub repairs: Vec<Repair>,
    /// How far the chain holds.
    pub head: Head,
    /// Where it breaks.
    pub fault: Option<Fault>,
}

/// Checks every record of `log`, and that the chain still passes through `kept`.
pub fn verify(source: &mut dyn Source, log: &Log, kept: Option<&Head>) -> Result<Verdict, Error> {
    let gaps = source.gaps(&log.id)?;
    let verdict = verify_with(source, log, kept, &gaps)?;
    // Records that were pruned while they were being read look as if they had been removed.
    if verdict.fault.is_some() && source.gaps(&log.id)? != gaps {
        let now = source.logs()?.into_iter().find(|now| now.id == log.id);
        return verify(source, now.as_ref().unwrap_or(log), kept);
    }
    Ok(verdict)
}

fn verify_with(
    source: &mut dyn Source,
    log: &Log,
    kept: Option<&Head>,
    gaps: &[Gap],
) -> Result<Verdict, Error> {
    let start = Head { seq: 0, hash: log.id.clone() };
    let mut walk =
        Walk { may_lack_prompts: source.may_lack_prompts(), kept, ..Walk::new(start, gaps) };
    let mut rows = Scope::seqs(i64::MIN..=log.last).rows(source, &log.id);
    while let Some(row) = rows.next().transpose()? {
        if let Err(fault) = walk.step(&row) {
            let fault = walk.find_moved(rows)?.unwrap_or(fault);
            return Ok(walk.finish(Some(fault)));
        }
    }
    let expected = log.last.max(kept.map_or(0, |kept| kept.seq));
    let seq = walk.verdict.head.seq + 1;
    let fault = (seq <= expected).then_some(Fault::Truncated { seq, expected });
    Ok(walk.finish(fault))
}

/// Checks that `rows` go on from `head`. The error has the number of rows that do.
pub fn check_piece(head: Head, rows: &[Row], gaps: &[Gap]) -> Result<(), (usize, Fault)> {
    let mut walk = Walk::new(head, gaps);
    rows.iter().enumerate().try_for_each(|(index, row)| walk.step(row).map_err(|it| (index, it)))
}

/// Whether `row`, at place `seq`, is the record that was written after the hash `previous`.
pub(crate) fn follows(row: &Row, seq: i64, previous: &str) -> bool {
    row.hash_at(seq, previous) == row.hash || previous == seal(row, seq)
}

/// Covers all of a record but its prompts. A gap ends in this where the hash before the record is
/// lost, so that the record cannot change unnoticed from then on.
pub(crate) fn seal(row: &Row, seq: i64) -> String {
    format!("{LOST}{}", row.hash_at(seq, &row.hash))
}

struct Walk<'k> {
    gaps: &'k [Gap],
    may_lack_prompts: bool,
    kept: Option<&'k Head>,
    /// The gaps that were stepped over.
    crossed: Vec<RangeInclusive<i64>>,
    verdict: Verdict,
}

impl<'k> Walk<'k> {
    fn new(head: Head, gaps: &'k [Gap]) -> Self {
        let verdict = Verdict {
            records: 0,
            without_prompts: 0,
            pruned: 0,
            pruned_at: None,
            repairs: Vec::new(),
            head,
            fault: None,
        };
        Self { gaps, may_lack_prompts: false, kept: None, crossed: Vec::new(), verdict }
    }

    /// Whatever part of a gap no repair accounts for was pruned.
    fn finish(self, fault: Option<Fault>) -> Verdict {
        let within = |run: &RangeInclusive<i64>| -> i64 {
            let shared = |gap: &RangeInclusive<i64>| {
                gap.end().min(run.end()) - gap.start().max(run.start()) + 1
            };
            self.crossed.iter().map(|gap| shared(gap).max(0)).sum()
        };
        let runs = self.verdict.repairs.iter().flat_map(|it| it.lost.iter().chain(&it.skipped));
        let pruned = within(&(1..=i64::MAX)) - runs.map(within).sum::<i64>();
        Verdict { pruned: pruned.max(0), fault, ..self.verdict }
    }

    /// Takes in a note of the log's own, which a pruning or a repair has written.
    fn read_note(&mut self, note: &Row) {
        let repairs = Pruning::read(note).repairs;
        if repairs.last().is_none_or(|repair| repair.time.as_millisecond() != note.time) {
            self.verdict.pruned_at = Timestamp::from_millisecond(note.time).ok();
        }
        self.verdict.repairs.retain(|earlier| !repairs.contains(earlier));
        self.verdict.repairs.extend(repairs);
    }

    fn step(&mut self, row: &Row) -> Result<(), Fault> {
        if row.seq > self.verdict.head.seq + 1 {
            self.cross_gap(row.seq - 1)?;
        }
        let withheld = self.may_lack_prompts && row.prompts.is_none() && row.prompts_hash.is_some();
        let prompts_hold = withheld || row.prompts.as_deref().map(hash_text) == row.prompts_hash;
        if !prompts_hold || !self.follows(row, row.seq) {
            return Err(Fault::Edited { seq: row.seq });
        }
        if row.is_call() {
            self.verdict.records += 1;
        } else {
            self.read_note(row);
        }
        self.verdict.without_prompts += u64::from(withheld);
        self.advance(Head { seq: row.seq, hash: row.hash.clone() })
    }

    /// Steps over the missing records up to `last`, if a pruning or a repair explains them.
    fn cross_gap(&mut self, last: i64) -> Result<(), Fault> {
        let Head { seq, hash } = &self.verdict.head;
        let first = seq + 1;
        let gap = Gap::around(self.gaps, first).filter(|gap| gap.first == first);
        let gap = gap.ok_or(Fault::Removed { seq: first })?;
        if gap.last != last {
            let seq = if gap.last < last { gap.last + 1 } else { first };
            return Err(Fault::Removed { seq });
        }
        if gap.hash_before != *hash {
            return Err(Fault::Edited { seq: *seq });
        }
        let unknown = first..last + i64::from(gap.last_hash.starts_with(LOST));
        if let Some(kept) = self.kept.filter(|kept| unknown.contains(&kept.seq)) {
            return Err(Fault::HeadPruned { seq: kept.seq });
        }
        self.crossed.push(first..=last);
        self.advance(Head { seq: last, hash: gap.last_hash.clone() })
    }

    fn advance(&mut self, head: Head) -> Result<(), Fault> {
        if self.kept.is_some_and(|kept| kept.seq == head.seq && *kept != head) {
            return Err(Fault::Rewritten { seq: head.seq });
        }
        self.verdict.head = head;
        Ok(())
    }

    fn follows(&self, row: &Row, seq: i64) -> bool {
        follows(row, seq, &self.verdict.head.hash)
    }

    /// Looks further on for the record that belongs after the head.
    fn find_moved(&self, rest: crate::Rows) -> Result<Option<Fault>, Error> {
        let seq = self.verdict.head.seq + 1;
        for row in rest {
            let row = row?;
            if row.seq != seq && self.follows(&row, seq) {
                return Ok(Some(Fault::Reordered { seq, now_at: row.seq }));
            }
        }
        Ok(None)
    }
}

impl fmt::Display for Head {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.seq, self.hash)
    }
}

impl Serialize for Head {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl FromStr for Head {
    type Err = BadHead;

    fn from_str(text: &str) -> Result<Self, BadHead> {
        let (seq, hash) = text.trim().split_once(':').ok_or(BadHead)?;
        let seq = seq.parse().ok().filter(|&seq| seq > 0).ok_or(BadHead)?;
        Ok(Self { seq, hash: blake3::Hash::from_hex(hash).or(Err(BadHead))?.to_string() })
    }
}
