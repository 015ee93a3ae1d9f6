//! Reads the pages of a database that SQLite will not open, as its file format describes them.
//!
//! SQLite reaches a row only through the header and the pages above it, and its own recovery is no
//! part of the library. Nothing here trusts a byte: what makes no sense is `None`.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use crate::Error;

/// SQLite's default, which tenter never changes.
const PAGE_BYTES: usize = 4096;
const TABLE_LEAF: u8 = 13;
const TABLE_INTERIOR: u8 = 5;
/// SQLite builds no deeper tree.
const DEPTH: usize = 20;
/// The most and the least of a row that a leaf holds. The rest is on overflow pages.
const MOST_IN_LEAF: usize = PAGE_BYTES - 35;
const LEAST_IN_LEAF: usize = (PAGE_BYTES - 12) * 32 / 255 - 23;
const WAL_HEADER_BYTES: u64 = 32;
const FRAME_HEADER_BYTES: usize = 24;

/// A database and its WAL, either of which may be missing.
pub(super) struct Pages {
    database: Option<File>,
    wal: Option<File>,
    /// Where the WAL has the latest committed version of a page.
    in_wal: HashMap<u32, u64>,
    in_database: u32,
}

/// A row of any table.
pub(super) struct Cell {
    pub(super) key: i64,
    pub(super) values: Vec<Value>,
}

pub(super) enum Value {
    Null,
    Integer(i64),
    Text(String),
}

impl Pages {
    pub(super) fn open(database: &Path, wal: &Path) -> Result<Self, Error> {
        let open = |path: &Path| match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            file => file.map(Some).map_err(Error::at(path)),
        };
        let (wal, database) = (open(wal)?, open(database)?);
        let bytes = database.as_ref().and_then(|file| file.metadata().ok()).map(|file| file.len());
        let in_database = u32::try_from(bytes.unwrap_or(0) / PAGE_BYTES as u64).unwrap_or(u32::MAX);
        let in_wal = wal.as_ref().map(committed_frames).unwrap_or_default();
        Ok(Self { database, wal, in_wal, in_database })
    }

    /// The pages that exist, in no order.
    pub(super) fn numbers(&self) -> impl Iterator<Item = u32> {
        let added = self.in_wal.keys().copied().filter(|&number| number > self.in_database);
        (1..=self.in_database).chain(added)
    }

    /// The rows that can be read on a page. There are none unless it is a table's leaf.
    pub(super) fn cells(&self, number: u32) -> Vec<Cell> {
        let Some(page) = self.page(number).filter(|page| page[0] == TABLE_LEAF) else {
            return Vec::new();
        };
        cell_starts(&page).filter_map(|start| self.cell(page.get(start..)?)).collect()
    }

    /// The key of the last row in the table whose tree starts at `root`.
    pub(super) fn last_key(&self, root: u32) -> Option<i64> {
        let below = |page: &Vec<u8>| {
            (page[0] == TABLE_INTERIOR).then(|| self.page(u32_at(page, 8)?)).flatten()
        };
        let leaf = std::iter::successors(self.page(root), below).take(DEPTH).last();
        let leaf = leaf.filter(|page| page[0] == TABLE_LEAF)?;
        let mut cell = leaf.get(cell_starts(&leaf).last()?..)?;
        varint(&mut cell).and_then(|_size| varint(&mut cell))
    }

    fn page(&self, number: u32) -> Option<Vec<u8>> {
        match self.in_wal.get(&number) {
            Some(&at) => read_at(self.wal.as_ref()?, at, PAGE_BYTES),
            None => {
                let at = u64::from(number.checked_sub(1)?) * PAGE_BYTES as u64;
                read_at(self.database.as_ref()?, at, PAGE_BYTES)
            }
        }
    }

    fn cell(&self, mut cell: &[u8]) -> Option<Cell> {
        let size = usize::try_from(varint(&mut cell)?).ok()?;
        let key = varint(&mut cell)?;
        let in_leaf = if size <= MOST_IN_LEAF {
            size
        } else {
            let filling = LEAST_IN_LEAF + (size - LEAST_IN_LEAF) % (PAGE_BYTES - 4);
            if filling <= MOST_IN_LEAF { filling } else { LEAST_IN_LEAF }
        };
        if size / PAGE_BYTES > self.in_database as usize + self.in_wal.len() {
            return None;
        }
        let (mut payload, mut next) = (cell.get(..in_leaf)?.to_vec(), u32_at(cell, in_leaf));
        while payload.len() < size {
            let overflow = self.page(next?)?;
            next = u32_at(&overflow, 0);
            payload.extend_from_slice(&overflow[4..]);
        }
        Some(Cell { key, values: values(&payload[..size])? })
    }
}

/// Frames that a commit follows. Those of an earlier use of the file have other salts.
fn committed_frames(wal: &File) -> HashMap<u32, u64> {
    let (mut committed, mut pending) = (HashMap::new(), Vec::new());
    let mut at = WAL_HEADER_BYTES;
    let mut first_salts = None;
    while let Some(frame) = read_at(wal, at, FRAME_HEADER_BYTES + PAGE_BYTES) {
        if *first_salts.get_or_insert_with(|| frame[8..16].to_vec()) == frame[8..16] {
            pending.extend(u32_at(&frame, 0).map(|page| (page, at + FRAME_HEADER_BYTES as u64)));
            if u32_at(&frame, 4) != Some(0) {
                committed.extend(pending.drain(..));
            }
        }
        at += frame.len() as u64;
    }
    committed
}

fn cell_starts(leaf: &[u8]) -> impl Iterator<Item = usize> {
    let count = u16::from_be_bytes([leaf[3], leaf[4]]).into();
    leaf[8..].as_chunks().0.iter().take(count).map(|start| u16::from_be_bytes(*start).into())
}

/// A row is the size of its header, a type for each value, and the values.
fn values(payload: &[u8]) -> Option<Vec<Value>> {
    let header_bytes = usize::try_from(varint(&mut &*payload)?).ok()?;
    let (mut types, mut data) = payload.split_at_checked(header_bytes)?;
    varint(&mut types)?;
    let mut values = Vec::new();
    while !types.is_empty() {
        values.push(match usize::try_from(varint(&mut types)?).ok()? {
            0 => Value::Null,
            kind @ 1..=6 => {
                let bytes = data.split_off(..[1, 2, 3, 4, 6, 8][kind - 1])?;
                let sign = if bytes[0] >= 0x80 { -1 } else { 0 };
                Value::Integer(bytes.iter().fold(sign, |all, &byte| all << 8 | i64::from(byte)))
            }
            8 => Value::Integer(0),
            9 => Value::Integer(1),
            kind @ 13.. if kind % 2 == 1 => {
                Value::Text(str::from_utf8(data.split_off(..(kind - 13) / 2)?).ok()?.to_owned())
            }
            // The log holds no fractions and no blobs.
            _ => return None,
        });
    }
    Some(values)
}

/// Seven bits a byte for as long as the eighth is set, and all eight of a ninth byte.
fn varint(bytes: &mut &[u8]) -> Option<i64> {
    let mut value = 0;
    for _ in 0..8 {
        let byte = *bytes.split_off_first()?;
        value = value << 7 | i64::from(byte & 0x7f);
        if byte < 0x80 {
            return Some(value);
        }
    }
    Some(value << 8 | i64::from(*bytes.split_off_first()?))
}

fn u32_at(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?))
}

fn read_at(mut file: &File, at: u64, bytes: usize) -> Option<Vec<u8>> {
    let mut buffer = vec![0; bytes];
    file.seek(SeekFrom::Start(at)).and_then(|_| file.read_exact(&mut buffer)).ok()?;
    Some(buffer)
}
