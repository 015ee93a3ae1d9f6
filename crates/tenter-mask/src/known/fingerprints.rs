//! Recognises values in a text from their keyed hashes alone.
//!
//! Hashing every substring would be too slow. So a fingerprint also has a 16-bit tag, made from
//! the value's last eight bytes by one multiplication, and only places with a known tag are hashed.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use crate::find::Finding;
use crate::key::{Key, Purpose};

const TAIL: usize = size_of::<u64>();
/// The lengths of the values that can have a fingerprint.
const LENGTHS: RangeInclusive<usize> = TAIL..=512;
/// The oldest are dropped past this number.
pub(super) const MOST: usize = 1000;

/// What is kept of a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Fingerprint {
    pub(super) tag: u16,
    pub(super) length: u16,
    pub(super) hash: u64,
}

/// A set of fingerprints under one key.
pub(super) struct Fingerprints {
    key: Key,
    multiplier: u64,
    /// When each was last learned, in Unix milliseconds.
    times: BTreeMap<Fingerprint, u64>,
    /// One bit for each tag that is in use.
    tags: Box<[u64; 1 << 10]>,
}

impl Fingerprints {
    pub(super) fn new(key: Key) -> Self {
        let multiplier = first_eight(key.hash(Purpose::TagMultiplier, &[])) | 1;
        Self { key, multiplier, times: BTreeMap::new(), tags: Box::new([0; _]) }
    }

    /// Whether `value` can have a fingerprint. It must be one word, which a stream holds back whole.
    pub(super) fn accepts(value: &[u8]) -> bool {
        LENGTHS.contains(&value.len())
            && value.iter().rev().all(u8::is_ascii_graphic)
            && !value.array_windows().any(|three| three == b"...")
    }

    pub(super) fn of(&self, value: &[u8]) -> Option<Fingerprint> {
        Self::accepts(value).then_some(())?;
        Some(Fingerprint {
            tag: self.tag(value.last_chunk()?),
            length: value.len() as u16,
            hash: first_eight(self.key.hash(Purpose::Fingerprint, value)),
        })
    }

    pub(super) fn time_of(&self, fingerprint: &Fingerprint) -> Option<u64> {
        self.times.get(fingerprint).copied()
    }

    pub(super) fn extend(&mut self, more: impl IntoIterator<Item = (Fingerprint, u64)>) {
        for (fingerprint, time) in more {
            let latest = self.times.entry(fingerprint).or_default();
            *latest = time.max(*latest);
        }
        if self.times.len() > MOST {
            let mut by_age = Vec::from_iter(std::mem::take(&mut self.times));
            by_age.sort_by_key(|&(_, time)| std::cmp::Reverse(time));
            self.times.extend(by_age.into_iter().take(MOST));
        }
        self.tags.fill(0);
        for Fingerprint { tag, .. } in self.times.keys() {
            self.tags[usize::from(tag / 64)] |= 1 << (tag % 64);
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Fingerprint, u64)> {
        self.times.iter().map(|(&fingerprint, &time)| (fingerprint, time))
    }

    pub(super) fn find(&self, text: &[u8], found: &mut Vec<Finding<'_>>) {
        for (at, tail) in text.array_windows().enumerate() {
            let tag = self.tag(tail);
            if self.tags[usize::from(tag / 64)] >> (tag % 64) & 1 == 1 {
                self.confirm(&text[..at + TAIL], tag, found);
            }
        }
    }

    /// Looks for each value with this tag at the end of `text`.
    #[cold]
    fn confirm(&self, text: &[u8], tag: u16, found: &mut Vec<Finding<'_>>) {
        if !text[text.len() - TAIL..].iter().all(u8::is_ascii_graphic) {
            return;
        }
        let mut length = 0;
        // Each length is hashed once, however many values have it.
        while let Some((next, _)) = self.times.range(Fingerprint { tag, length, hash: 0 }..).next()
            && next.tag == tag
            && let Some(start) = text.len().checked_sub(usize::from(next.length))
        {
            if self.of(&text[start..]).is_some_and(|here| self.times.contains_key(&here)) {
                found.push(Finding::by_context(start..text.len()));
            }
            let Some(longer) = next.length.checked_add(1) else { return };
            length = longer;
        }
    }

    fn tag(&self, tail: &[u8; TAIL]) -> u16 {
        (u64::from_le_bytes(*tail).wrapping_mul(self.multiplier) >> 48) as u16
    }
}

fn first_eight(hash: blake3::Hash) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|index| hash.as_bytes()[index]))
}
