//! File contents, each stored once under its hash.

use std::fmt;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use gix_index::hash;
use serde::{Deserialize, Serialize};

/// What a file system sets aside for the smallest file.
const BLOCK: u64 = 4096;

/// The id that git gives a blob. With one hash for both, a copy and a committed file compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct ObjectId([u8; 20]);

impl ObjectId {
    pub(crate) fn from_git(id: &hash::ObjectId) -> Option<Self> {
        id.as_slice().try_into().ok().map(Self)
    }

    pub(crate) fn from_hex(hex: &[u8]) -> Option<Self> {
        Self::from_git(&hash::ObjectId::from_hex(hex).ok()?)
    }

    /// Copies exactly `size` bytes and returns their id.
    pub(crate) fn of_stream(
        from: impl Read,
        size: u64,
        to: &mut impl Write,
        deadline: Option<Instant>,
    ) -> io::Result<Self> {
        let mut hasher = hash::hasher(hash::Kind::Sha1);
        hasher.update(format!("blob {size}\0").as_bytes());
        let mut from = from.take(size);
        let mut buffer = vec![0; size.min(256 << 10) as usize];
        while from.limit() > 0 {
            let length = from.limit().min(buffer.len() as u64) as usize;
            from.read_exact(&mut buffer[..length])?;
            hasher.update(&buffer[..length]);
            to.write_all(&buffer[..length])?;
            if from.limit() > 0 && deadline.is_some_and(|deadline| Instant::now() > deadline) {
                return Err(io::ErrorKind::TimedOut.into());
            }
        }
        let id = hasher.try_finalize().ok().and_then(|id| Self::from_git(&id));
        id.ok_or_else(|| io::Error::other("the content is built to collide with another"))
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        hash::ObjectId::from_bytes_or_panic(&self.0).fmt(formatter)
    }
}

/// The folder of one checkout's copies. Its user holds the checkout's lock.
pub(crate) struct Objects {
    folder: PathBuf,
}

impl Objects {
    pub(crate) fn in_folder(folder: PathBuf) -> Self {
        Self { folder }
    }

    pub(crate) fn path(&self, id: ObjectId) -> PathBuf {
        self.folder.join(id.to_string())
    }

    /// A power cut can leave a new file short, so the size is checked too.
    pub(crate) fn holds(&self, id: ObjectId, size: u64) -> bool {
        fs::metadata(self.path(id)).is_ok_and(|metadata| metadata.len() == size)
    }

    /// Where a copy is written before it has a name. Nothing is there.
    pub(crate) fn incoming(&self) -> PathBuf {
        let path = self.folder.join("incoming");
        let _ = fs::remove_file(&path);
        path
    }

    /// Each copy with the space that it takes.
    pub(crate) fn list(&self) -> io::Result<Vec<(ObjectId, u64)>> {
        let mut all = Vec::new();
        for entry in fs::read_dir(&self.folder)? {
            let entry = entry?;
            if let Some(id) = ObjectId::from_hex(entry.file_name().as_encoded_bytes()) {
                all.push((id, space_for(entry.metadata()?.len())));
            }
        }
        Ok(all)
    }
}

/// The disk space that a file of this size takes.
pub(crate) fn space_for(size: u64) -> u64 {
    size.max(1).next_multiple_of(BLOCK)
}

/// Options for writing a file that only this user can read.
pub(crate) fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

pub(crate) fn create_private(path: &Path) -> io::Result<File> {
    private_file().create_new(true).open(path)
}

/// Replaces a file of the store, so that a reader finds the old bytes or the new.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let temporary = path.with_extension("new");
    private_file().create(true).truncate(true).open(&temporary)?.write_all(bytes)?;
    fs::rename(&temporary, path)
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("every stored sequence knows its length")
}
