//! The random key behind markers, and the file that keeps it.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{array, fs};

use tempfile::NamedTempFile;
use tenter_home::{Home, NoHome};

const FILE_NAME: &str = "mask.key";
/// Opens the file and gives the version of its format. The key's bytes follow.
const HEADER: &[u8] = b"tenter mask key 1\n";

/// A key for hashing secrets.
#[derive(Clone, Copy)]
pub(crate) struct Key([u8; blake3::KEY_LEN]);

/// The masking key can be neither read nor stored.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KeyError {
    /// There is no folder to keep it in.
    #[error(transparent)]
    NoHome(#[from] NoHome),
    /// Its file cannot be read or written.
    #[error("cannot keep the masking key in {}: {cause}", path.display())]
    Io {
        /// The key's file.
        path: PathBuf,
        /// What went wrong.
        cause: io::Error,
    },
}

impl Key {
    /// The key kept in `folder`, or else in tenter's data folder. The first call creates it.
    pub(crate) fn stored(folder: Option<&Path>) -> Result<Self, KeyError> {
        let folder = folder_or_default(folder)?;
        let path = folder.join(FILE_NAME);
        match Self::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Self::create(&folder, &path),
            read => read,
        }
        .map_err(|cause| KeyError::Io { path, cause })
    }

    /// Checks that the key that [`Key::stored`] would read, if there is one yet, is usable.
    pub(crate) fn check(folder: Option<&Path>) -> Result<(), KeyError> {
        let path = folder_or_default(folder)?.join(FILE_NAME);
        match Self::read(&path) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => Err(KeyError::Io { path, cause }),
            _ => Ok(()),
        }
    }

    /// A key that ends with this process.
    pub(crate) fn of_this_process() -> Self {
        // The standard library seeds these hashers from the system, and cannot fail to.
        static KEY: LazyLock<Key> =
            LazyLock::new(|| Key(array::from_fn(|index| RandomState::new().hash_one(index) as u8)));
        *KEY
    }

    /// Hashes `data`. Each `purpose` gives unrelated hashes.
    pub(crate) fn hash(&self, purpose: u8, data: &[u8]) -> blake3::Hash {
        blake3::Hasher::new_keyed(&self.0).update(&[purpose]).update(data).finalize()
    }

    fn read(path: &Path) -> io::Result<Self> {
        let foreign = || io::Error::other("it is damaged or from a newer tenter; delete it");
        // Checked first because opening a pipe would block.
        if fs::metadata(path)?.len() != (HEADER.len() + blake3::KEY_LEN) as u64 {
            return Err(foreign());
        }
        let content = fs::read(path)?;
        let key = content.strip_prefix(HEADER).and_then(|key| key.try_into().ok());
        key.map(Self).ok_or_else(foreign)
    }

    /// The file appears whole or not at all, and the loser of a race takes the winner's key.
    fn create(folder: &Path, path: &Path) -> io::Result<Self> {
        let mut key = [0; blake3::KEY_LEN];
        getrandom::fill(&mut key).map_err(|error| io::Error::other(error.to_string()))?;
        tenter_home::create_private(folder)?;
        let mut draft = NamedTempFile::new_in(folder)?;
        draft.write_all(&[HEADER, &key].concat())?;
        draft.as_file().sync_all()?;
        match draft.persist_noclobber(path) {
            Ok(_) => Ok(Self(key)),
            Err(lost) if lost.error.kind() == ErrorKind::AlreadyExists => Self::read(path),
            Err(failed) => Err(failed.error),
        }
    }
}

fn folder_or_default(folder: Option<&Path>) -> Result<PathBuf, NoHome> {
    match folder {
        Some(folder) => Ok(folder.to_owned()),
        None => Ok(Home::discover()?.data().to_owned()),
    }
}
