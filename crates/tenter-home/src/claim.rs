//! How a relay tells the file hook that it already looks after a session.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

/// A live relay's hold on one session or subagent.
///
/// It is a locked file, so it ends with its process however that ends, and nothing that the agent
/// starts can inherit it as it would an environment variable.
#[derive(Debug)]
pub struct Claim {
    path: PathBuf,
    _lock: File,
}

impl Claim {
    /// Claims a session in the data folder `data`, until the result is dropped.
    pub fn take(data: &Path, session_id: &str) -> io::Result<Self> {
        crate::create_private(&folder(data))?;
        let path = file(data, session_id);
        let lock = File::create(&path)?;
        lock.try_lock()?;
        Ok(Self { path, _lock: lock })
    }

    /// Whether a live relay holds this session.
    pub fn is_held(data: &Path, session_id: &str) -> bool {
        File::open(file(data, session_id))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // A file left behind is unlocked, and so claims nothing.
        let _ = fs::remove_file(&self.path);
    }
}

fn folder(data: &Path) -> PathBuf {
    data.join("relayed")
}

/// Session ids come from outside, so they are not used as file names.
fn file(data: &Path, session_id: &str) -> PathBuf {
    folder(data).join(blake3::hash(session_id.as_bytes()).to_hex().as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claim_covers_one_session_while_it_lives() {
        let data = tempfile::tempdir().unwrap();
        let claim = Claim::take(data.path(), "../one").unwrap();
        assert!(Claim::is_held(data.path(), "../one"));
        assert!(!Claim::is_held(data.path(), "two"));
        drop(claim);
        assert!(!Claim::is_held(data.path(), "../one"));
    }

    #[test]
    fn the_file_of_a_dead_relay_claims_nothing() {
        let data = tempfile::tempdir().unwrap();
        crate::create_private(&folder(data.path())).unwrap();
        File::create(file(data.path(), "one")).unwrap();
        assert!(!Claim::is_held(data.path(), "one"));
    }
}
