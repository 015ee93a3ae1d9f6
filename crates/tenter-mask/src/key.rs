//! The random key behind markers, and the file that keeps it.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};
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

/// What a hash is for. Each purpose gives unrelated hashes, and stored ones depend on its number.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    MarkerId = 1,
    MarkerCheck = 2,
    Fingerprint = 3,
    TagMultiplier = 4,
}

/// Reads or makes the key when it is first needed.
#[derive(Clone, Default)]
pub(crate) struct KeySource {
    /// `None` for tenter's data folder.
    folder: Option<PathBuf>,
    /// `None` once it is known that no key can be stored.
    stored: OnceLock<Option<Key>>,
}

impl KeySource {
    pub(crate) fn in_folder(folder: PathBuf) -> Self {
        Self { folder: Some(folder), stored: OnceLock::new() }
    }

    /// The stored key, or else one that ends with this process.
    pub(crate) fn get(&self) -> Key {
        self.stored().unwrap_or_else(Key::of_this_process)
    }

    pub(crate) fn stored(&self) -> Option<Key> {
        *self.stored.get_or_init(|| Key::read_or_create(&self.folder().ok()?).ok())
    }

    /// Checks that the stored key, if there is one yet, is usable.
    pub(crate) fn check(&self) -> Result<(), KeyError> {
        let path = self.folder()?.join(FILE_NAME);
        match Key::read(&path) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => Err(KeyError::Io { path, cause }),
            _ => Ok(()),
        }
    }

    pub(crate) fn folder(&self) -> Result<PathBuf, NoHome> {
        match &self.folder {
            Some(folder) => Ok(folder.clone()),
            None => Ok(Home::discover()?.data().to_owned()),
        }
    }
}

impl Key {
    fn read_or_create(folder: &Path) -> io::Result<Self> {
        let path = folder.join(FILE_NAME);
        match Self::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Self::create(folder, &path),
            read => read,
        }
    }

    /// A key that ends with this process.
    fn of_this_process() -> Self {
        // The standard library seeds these hashers from the system, and cannot fail to.
        static KEY: LazyLock<Key> =
            LazyLock::new(|| Key(array::from_fn(|index| RandomState::new().hash_one(index) as u8)));
        *KEY
    }

    pub(crate) fn hash(&self, purpose: Purpose, data: &[u8]) -> blake3::Hash {
        blake3::Hasher::new_keyed(&self.0).update(&[purpose as u8]).update(data).finalize()
    }

    fn read(path: &Path) -> io::Result<Self> {
        let foreign = || io::Error::other("it is damaged or from a newer tenter; delete it");
        // Checked first because opening a pipe would block.
        match fs::metadata(path)? {
            file if is_empty_file(&file) => return Err(ErrorKind::NotFound.into()),
            file if file.len() != (HEADER.len() + blake3::KEY_LEN) as u64 => return Err(foreign()),
            _ => {}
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
        // Not synced, since a hook's answer must not wait for the disk.
        if fs::metadata(path).is_ok_and(|file| is_empty_file(&file)) {
            fs::remove_file(path)?;
        }
        match draft.persist_noclobber(path) {
            Ok(_) => Ok(Self(key)),
            Err(lost) if lost.error.kind() == ErrorKind::AlreadyExists => Self::read(path),
            Err(failed) => Err(failed.error),
        }
    }
}

/// A power cut just after the key was made may leave its file empty. That counts as no key.
fn is_empty_file(file: &fs::Metadata) -> bool {
    file.is_file() && file.len() == 0
}
