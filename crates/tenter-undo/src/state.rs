//! The state file of a checkout. Replacing it commits a scan.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::Reason;
use crate::running::Running;
use crate::status::{Status, Time};
use crate::tree::ChangedFolders;

/// Enough for a [`Summary`] with the longest path.
const SUMMARY_BYTES: u64 = 8 << 10;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct State {
    /// Comes first, so that it can be read alone.
    pub(crate) summary: Summary,
    pub(crate) object_bytes: u64,
    /// What the journal holds beyond this is from a scan that did not finish.
    pub(crate) journal_bytes: u64,
    /// The number in the name of the tree's base file. 0 if there is none.
    pub(crate) base: u64,
    pub(crate) base_bytes: u64,
    pub(crate) changed_folders: ChangedFolders,
    pub(crate) running: Vec<Running>,
    /// Where clean files may be read from.
    pub(crate) repositories: BTreeSet<OsString>,
    /// The status of git's index when what is staged was last kept.
    pub(crate) index: Option<Status>,
    pub(crate) staged_hash: [u8; 32],
    /// The space that other checkouts take, and when that was counted.
    pub(crate) elsewhere: (u64, Time),
    pub(crate) last_walk: Time,
    pub(crate) failed_walks: Option<FailedWalks>,
}

/// What can be known of a checkout without its lock.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub(crate) root: OsString,
    pub(crate) last_used: Time,
    pub(crate) bytes: u64,
    /// How many calls are running.
    pub(crate) running: usize,
}

/// Walks in a row that did not get through the checkout.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct FailedWalks {
    pub(crate) count: u32,
    pub(crate) latest: Time,
    pub(crate) reason: Reason,
}

impl State {
    /// `None` if there is none yet, or if a power cut has left it unreadable.
    pub(crate) fn read(folder: &Path) -> io::Result<Option<Self>> {
        match fs::read(Self::file(folder)) {
            Ok(bytes) => Ok(postcard::from_bytes(&bytes).ok()),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub(crate) fn file(folder: &Path) -> PathBuf {
        folder.join("state")
    }
}

impl Summary {
    pub(crate) fn read(folder: &Path) -> Option<Self> {
        let mut start = Vec::with_capacity(SUMMARY_BYTES as usize);
        File::open(State::file(folder)).ok()?.take(SUMMARY_BYTES).read_to_end(&mut start).ok()?;
        postcard::from_bytes(&start).ok()
    }
}
