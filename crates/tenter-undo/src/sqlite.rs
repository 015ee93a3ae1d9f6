//! The files that make up one SQLite database, which are only consistent together.

use std::path::{Path, PathBuf};

/// `-shm` is an index that SQLite rebuilds, and that changes when the database is only read.
const INDEX_SUFFIX: &str = "-shm";
const SUFFIXES: [&str; 3] = ["-journal", INDEX_SUFFIX, "-wal"];

/// The first bytes of a database.
pub(crate) const HEADER: &[u8; 16] = b"SQLite format 3\0";

/// The database that `path` would be a journal of.
pub(crate) fn database_of(path: &Path) -> Option<PathBuf> {
    let name = path.file_name()?.to_str()?;
    let stem = SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix))?;
    (!matches!(stem, "" | "." | "..")).then(|| path.with_file_name(stem))
}

/// The journals that `database` may have.
pub(crate) fn journals_of(database: &Path) -> [PathBuf; 3] {
    SUFFIXES.map(|suffix| {
        let mut path = database.as_os_str().to_owned();
        path.push(suffix);
        path.into()
    })
}

pub(crate) fn is_index(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(INDEX_SUFFIX.as_bytes())
}
