//! A file's status, which tells whether the file must be read again.

use std::fs::{self, Metadata};
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

/// Nanoseconds since 1970.
pub(crate) type Time = i64;

pub(crate) const SECOND: Time = 1_000_000_000;
pub(crate) const MINUTE: Time = 60 * SECOND;
pub(crate) const HOUR: Time = 60 * MINUTE;
pub(crate) const DAY: Time = 24 * HOUR;

/// What `lstat` says of a file, folder or link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Status {
    pub(crate) kind: Kind,
    pub(crate) mode: u32,
    pub(crate) size: u64,
    pub(crate) modified: Time,
    /// When the inode last changed. No program can set this back.
    pub(crate) changed: Time,
    pub(crate) inode: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Kind {
    File,
    Folder,
    Link,
}

impl Status {
    /// `None` if nothing is there, or only a socket, pipe or device.
    pub(crate) fn at(path: &Path) -> Option<Self> {
        Self::of(&fs::symlink_metadata(path).ok()?)
    }

    pub(crate) fn of(metadata: &Metadata) -> Option<Self> {
        let kind = match metadata.file_type() {
            kind if kind.is_file() => Kind::File,
            kind if kind.is_dir() => Kind::Folder,
            kind if kind.is_symlink() => Kind::Link,
            _ => return None,
        };
        let modified = metadata.modified().map_or(0, to_time);
        #[cfg(unix)]
        let (mode, changed, inode) = {
            use std::os::unix::fs::MetadataExt;
            let changed = metadata.ctime().saturating_mul(SECOND);
            let changed = changed.saturating_add(metadata.ctime_nsec());
            (metadata.mode() & 0o7777, changed, metadata.ino())
        };
        #[cfg(not(unix))]
        let (mode, changed, inode) =
            (if metadata.permissions().readonly() { 0o555 } else { 0o755 }, modified, 0);
        Some(Self { kind, mode, size: metadata.len(), modified, changed, inode })
    }

    /// Whether the file could change after `time` and still have this status, because the file
    /// system's clock moves in steps.
    pub(crate) fn is_recent(&self, time: Time) -> bool {
        self.changed >= time - clock_step(self.changed)
    }
}

/// Whether the file at `path` was made before `time`, which a move keeps and a copy does not, and
/// has no other name. `false` where the system does not say.
pub(crate) fn is_only_name_of_older_file(path: &Path, time: SystemTime) -> bool {
    let Ok(metadata) = fs::symlink_metadata(path) else { return false };
    #[cfg(unix)]
    let names = std::os::unix::fs::MetadataExt::nlink(&metadata);
    #[cfg(not(unix))]
    let names = 0;
    let is_older = |made| to_time(made) < to_time(time) - clock_step(to_time(made));
    names == 1 && metadata.created().is_ok_and(is_older)
}

/// How far behind the real time a file system's clock may be, going by one of its readings.
fn clock_step(reading: Time) -> Time {
    if reading % SECOND == 0 { 2 * SECOND } else { SECOND / 40 }
}

pub(crate) fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    #[cfg(unix)]
    let permissions = std::os::unix::fs::PermissionsExt::from_mode(mode);
    #[cfg(not(unix))]
    let permissions = {
        let mut permissions = fs::metadata(path)?.permissions();
        permissions.set_readonly(mode & 0o200 == 0);
        permissions
    };
    fs::set_permissions(path, permissions)
}

pub(crate) fn now() -> Time {
    to_time(SystemTime::now())
}

pub(crate) fn to_time(time: SystemTime) -> Time {
    time.duration_since(UNIX_EPOCH).map_or(0, nanoseconds)
}

pub(crate) fn to_system_time(time: Time) -> SystemTime {
    UNIX_EPOCH + Duration::from_nanos(time.max(0).unsigned_abs())
}

pub(crate) fn nanoseconds(duration: Duration) -> Time {
    duration.as_nanos().try_into().unwrap_or(Time::MAX)
}
