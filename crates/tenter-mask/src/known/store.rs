//! The file in which processes share a project's fingerprints.
//!
//! Each line is the format's version, the time in Unix milliseconds, and a fingerprint's length,
//! tag and hash, all in hex. Lines are appended, so writers need no lock. Any other line is ignored.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::fingerprints::{Fingerprint, Fingerprints, MOST};

const FOLDER: &str = "masked";
const VERSION: u64 = 1;
const KEEP: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// Past this size, about twice that of a full set, the file is written anew.
const COMPACT_AT: u64 = 80 * MOST as u64;

/// One project's file.
pub(super) struct Store {
    pub(super) file: PathBuf,
}

impl Store {
    pub(super) fn of(root: &Path, data: &Path) -> Self {
        let name = blake3::hash(root.as_os_str().as_encoded_bytes()).to_hex();
        Self { file: data.join(FOLDER).join(&name[..32]) }
    }

    /// The fingerprints that have not expired, with their times.
    pub(super) fn read(&self) -> Vec<(Fingerprint, u64)> {
        let oldest = now().saturating_sub(KEEP.as_millis() as u64);
        let content = if self.file.is_file() { fs::read(&self.file).ok() } else { None };
        let content = content.unwrap_or_default();
        let text = String::from_utf8_lossy(&content);
        text.lines().filter_map(parse).filter(|&(_, time)| time >= oldest).collect()
    }

    /// Stores `new`, which `all` already includes.
    pub(super) fn add(&self, new: &[(Fingerprint, u64)], all: &mut Fingerprints) -> io::Result<()> {
        let folder = self.file.parent().ok_or(io::ErrorKind::NotFound)?;
        if !self.file.exists() {
            tenter_home::create_private(folder)?;
            remove_expired_files(folder)?;
        }
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options.create(true).append(true).open(&self.file)?;
        file.write_all(lines(new.iter().copied()).as_bytes())?;
        if file.metadata()?.len() > COMPACT_AT {
            drop(file);
            all.extend(self.read());
            tenter_home::replace_file(&self.file, lines(all.iter()).as_bytes())?;
        }
        Ok(())
    }
}

/// The time in Unix milliseconds.
pub(super) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_millis() as u64)
}

/// Each line starts with its line break, so that one that was cut short does not spoil the next.
fn lines(entries: impl Iterator<Item = (Fingerprint, u64)>) -> String {
    let line = |(Fingerprint { tag, length, hash }, time)| {
        format!("\n{VERSION:x} {time:x} {length:x} {tag:x} {hash:x}")
    };
    entries.map(line).collect()
}

fn parse(line: &str) -> Option<(Fingerprint, u64)> {
    let mut fields = line.split(' ');
    let mut next = || u64::from_str_radix(fields.next()?, 16).ok();
    let (VERSION, time, length, tag, hash) = (next()?, next()?, next()?, next()?, next()?) else {
        return None;
    };
    Some((Fingerprint { tag: tag.try_into().ok()?, length: length.try_into().ok()?, hash }, time))
}

fn remove_expired_files(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)?.flatten() {
        let written = entry.metadata().and_then(|file| file.modified());
        if written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEEP)) {
            // Another process may have removed it first.
            let _ = fs::remove_file(entry.path());
        }
    }
    Ok(())
}
