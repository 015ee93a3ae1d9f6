//! Tells which parts of a block cannot hold a text, so that a search reads only the others.
//!
//! A block's records fall into eight parts. Every run of one to four bytes in a record's texts is
//! hashed to one byte of a table, and sets the bit of the record's part there. A part may hold a
//! text only if its bit is set for all the runs of that text. The table holds no text itself.

use super::BLOCK_RECORDS;
use crate::Record;
use crate::search::{fold, texts};

const HASH_BITS: u32 = 15;
pub(super) const TABLE_BYTES: usize = 1 << HASH_BITS;
/// More would rule out hardly another part.
const MOST_PROBES: usize = 24;

/// The bit of the part that holds the record at this offset in its block.
pub(super) fn part_bit(offset: u16) -> u8 {
    1 << (i64::from(offset) / (BLOCK_RECORDS / 8)).min(7)
}

pub(super) fn add(table: &mut [u8], offset: u16, record: &Record) {
    let (bit, mut texts) = (part_bit(offset), texts(record));
    // A command is in its record twice or more.
    texts.sort_unstable();
    texts.dedup();
    for text in texts {
        for_each_run(&fold(text), |_, place| table[place] |= bit);
    }
}

/// The places in the table that a search for `text` must look at.
pub(crate) fn probes(text: &str) -> Vec<usize> {
    let (folded, mut places) = (fold(text), Vec::new());
    let shortest = folded.len().min(3);
    for_each_run(&folded, |length, place| places.extend((length >= shortest).then_some(place)));
    places.sort_unstable();
    places.dedup();
    places.truncate(MOST_PROBES);
    places
}

/// The parts that may hold a text, given the table's bytes at its probes.
pub(super) fn possible_parts(probed: &[u8]) -> u8 {
    probed.iter().fold(u8::MAX, |parts, byte| parts & byte)
}

fn for_each_run(text: &str, mut visit: impl FnMut(usize, usize)) {
    let mut window = 0_u32;
    for (index, byte) in text.bytes().enumerate() {
        window = window << 8 | u32::from(byte);
        for length in 1..(index + 2).min(5) {
            let run = window & (u32::MAX >> (32 - 8 * length));
            visit(length, (run.wrapping_mul(0x9e37_79b1) >> (32 - HASH_BITS)) as usize);
        }
    }
}
