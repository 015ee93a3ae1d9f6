//! Follows a log's hash chain to the first place where it breaks.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use serde::Serialize;

use crate::row::hash_text;
use crate::{Error, Gap, Log, Row, Scope, Source};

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
    #[error("record {seq} was pruned, so the kept head cannot be confirmed")]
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
    let mut walk = Walk {
        gaps,
        may_lack_prompts: source.may_lack_prompts(),
        kept,
        verdict: Verdict {
            records: 0,
            without_prompts: 0,
            pruned: 0,
            pruned_at: None,
            head: Head { seq: 0, hash: log.id.clone() },
            fault: None,
        },
    };
    let mut rows = Scope::seqs(i64::MIN..=log.last).rows(source, &log.id);
    while let Some(row) = rows.next().transpose()? {
        if let Err(fault) = walk.step(row) {
            let fault = walk.find_moved(rows)?.unwrap_or(fault);
            return Ok(Verdict { fault: Some(fault), ..walk.verdict });
        }
    }
    let expected = log.last.max(kept.map_or(0, |kept| kept.seq));
    let seq = walk.verdict.head.seq + 1;
    let fault = (seq <= expected).then_some(Fault::Truncated { seq, expected });
    Ok(Verdict { fault, ..walk.verdict })
}

struct Walk<'k> {
    gaps: &'k [Gap],
    may_lack_prompts: bool,
    kept: Option<&'k Head>,
    verdict: Verdict,
}

impl Walk<'_> {
    fn step(&mut self, row: Row) -> Result<(), Fault> {
        if row.seq > self.verdict.head.seq + 1 {
            self.cross_gap(row.seq - 1)?;
        }
        let withheld = self.may_lack_prompts && row.prompts.is_none() && row.prompts_hash.is_some();
        let prompts_hold = withheld || row.prompts.as_deref().map(hash_text) == row.prompts_hash;
        if !prompts_hold || !self.follows(&row, row.seq) {
            return Err(Fault::Edited { seq: row.seq });
        }
        if row.is_call() {
            self.verdict.records += 1;
        } else {
            self.verdict.pruned_at = Timestamp::from_millisecond(row.time).ok();
        }
        self.verdict.without_prompts += u64::from(withheld);
        self.advance(Head { seq: row.seq, hash: row.hash })
    }

    /// Steps over the missing records up to `last`, if a pruning explains them.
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
        if let Some(kept) = self.kept.filter(|kept| (first..last).contains(&kept.seq)) {
            return Err(Fault::HeadPruned { seq: kept.seq });
        }
        self.verdict.pruned += last - seq;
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
        row.hash_at(seq, &self.verdict.head.hash) == row.hash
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
