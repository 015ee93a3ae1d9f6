//! Recognises values in a text from their keyed hashes alone.
//!
//! Hashing every substring would be too slow. So a fingerprint also has a 16-bit tag, made from
//! the value's last eight bytes by one multiplication, and only places with a known tag are hashed.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use crate::find::{BLOCK, Finding, block_at};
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
    /// Sorted, each with the time when it was last learned, in Unix milliseconds.
    entries: Vec<(Fingerprint, u64)>,
    /// Whether each tag is in use.
    tags: Box<[bool; 1 << u16::BITS]>,
}

impl Fingerprints {
    pub(super) fn new(key: Key) -> Self {
        let multiplier = first_eight(key.hash(Purpose::TagMultiplier, &[])) | 1;
        Self { key, multiplier, entries: Vec::new(), tags: Box::new([false; _]) }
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
        let index = self.entries.binary_search_by_key(fingerprint, |entry| entry.0).ok()?;
        Some(self.entries[index].1)
    }

    pub(super) fn extend(&mut self, more: impl IntoIterator<Item = (Fingerprint, u64)>) {
        self.entries.extend(more);
        self.entries.sort_by_key(|&(fingerprint, time)| (fingerprint, Reverse(time)));
        self.entries.dedup_by_key(|entry| entry.0);
        if self.entries.len() > MOST {
            self.entries.sort_by_key(|entry| Reverse(entry.1));
            self.entries.truncate(MOST);
            self.entries.sort();
            self.tags.fill(false);
        }
        self.entries.iter().for_each(|(print, _)| self.tags[usize::from(print.tag)] = true);
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Fingerprint, u64)> {
        self.entries.iter().copied()
    }

    pub(super) fn find(&self, text: &[u8], found: &mut Vec<Finding<'_>>) {
        for start in (0..text.len()).step_by(BLOCK) {
            let mut places = self.known_tags(&block_at(text, start));
            while places != 0 {
                let end = start + places.trailing_zeros() as usize + TAIL;
                if let Some(up_to_here) = text.get(..end) {
                    self.confirm(up_to_here, found);
                }
                places &= places - 1;
            }
        }
    }

    /// One bit for each place in a block at which a tail with a known tag starts.
    fn known_tags(&self, block: &[u8; BLOCK + TAIL - 1]) -> u64 {
        let hit = |tail| u64::from(self.tags[usize::from(self.tag(tail))]);
        block.array_windows().rev().fold(0, |bits, tail| bits * 2 + hit(tail))
    }

    /// Looks for each value at the end of `text`.
    fn confirm(&self, text: &[u8], found: &mut Vec<Finding<'_>>) {
        let tail = text.last_chunk().filter(|tail| tail.iter().all(u8::is_ascii_graphic));
        let Some(tag) = tail.map(|tail| self.tag(tail)) else { return };
        let from_tag = &self.entries[self.entries.partition_point(|entry| entry.0.tag < tag)..];
        let with_tag = from_tag.iter().take_while(|entry| entry.0.tag == tag).count();
        // Each length is hashed once, however many values have it.
        for same in from_tag[..with_tag].chunk_by(|one, next| one.0.length == next.0.length) {
            if let Some(start) = text.len().checked_sub(usize::from(same[0].0.length))
                && self.of(&text[start..]).is_some_and(|here| self.time_of(&here).is_some())
            {
                found.push(Finding::by_context(start..text.len()));
            }
        }
    }

    fn tag(&self, tail: &[u8; TAIL]) -> u16 {
        (u64::from_le_bytes(*tail).wrapping_mul(self.multiplier) >> 48) as u16
    }
}

fn first_eight(hash: blake3::Hash) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|index| hash.as_bytes()[index]))
}
