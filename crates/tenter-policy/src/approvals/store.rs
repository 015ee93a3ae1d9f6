//! The folder of asked calls: one file for each, named by the call's hash, and changed under a lock.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use tenter_hooks::Approval;

use super::{AskedCall, CALL_WAITS};
use crate::files;

const VERSION: u32 = 1;
const FILE_PREFIX: &str = "call-";
/// Past this many calls, the oldest gives way.
const MAX_CALLS: usize = 100;
/// The largest call that is kept, as JSON.
pub(super) const MAX_CALL_BYTES: usize = 1024 * 1024;

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    #[serde(flatten)]
    call: AskedCall,
}

/// One user's calls that wait for approval or have one.
#[derive(Clone, Debug)]
pub struct Approvals {
    folder: PathBuf,
}

impl Approvals {
    /// Those in tenter's data folder `data`.
    pub fn in_data(data: &Path) -> Self {
        Self { folder: data.join("approvals") }
    }

    /// The calls that have not expired, the oldest first.
    pub fn list(&self) -> io::Result<Vec<AskedCall>> {
        let mut calls: Vec<_> = self.files()?.iter().filter_map(|file| read(file)).collect();
        calls.sort_by(|a, b| (a.asked_at, &a.id).cmp(&(b.asked_at, &b.id)));
        Ok(calls)
    }

    /// Approves the call that a person was shown. `false` if it no longer waits.
    pub fn approve(&self, shown: &AskedCall) -> io::Result<bool> {
        let _lock = self.lock()?;
        let Some((file, call)) = self.find(shown)? else { return Ok(false) };
        self.write(&file, AskedCall { approved_at: Some(now()), ..call }).map(|()| true)
    }

    /// Removes a call, with its approval. `false` if it was gone already.
    pub fn revoke(&self, shown: &AskedCall) -> io::Result<bool> {
        let _lock = self.lock()?;
        let Some((file, _)) = self.find(shown)? else { return Ok(false) };
        fs::remove_file(file).map(|()| true)
    }

    /// Uses up the approval of the call with this hash, or else keeps `asked` as waiting.
    ///
    /// A call that waits already keeps its id. An approval holds only against the rules that the
    /// person was shown.
    pub(super) fn use_or_wait(
        &self,
        hash: &blake3::Hash,
        asked: AskedCall,
    ) -> io::Result<Approval> {
        let (_lock, file) = (self.lock()?, self.file(hash));
        let id = match read(&file).filter(|known| known.rules == asked.rules) {
            Some(known) if known.approved_at.is_some() => {
                return fs::remove_file(file).map(|()| Approval::Used(known.id));
            }
            Some(known) => known.id,
            None => self.make_room().map(|()| asked.id.clone())?,
        };
        self.write(&file, AskedCall { id: id.clone(), ..asked }).map(|()| Approval::Waiting(id))
    }

    /// Removes the call with this hash, if it is kept and `is_done` says so.
    pub(super) fn remove_if(
        &self,
        hash: &blake3::Hash,
        is_done: impl Fn(&AskedCall) -> bool,
    ) -> io::Result<()> {
        let file = self.file(hash);
        if files::is_absent(&file) {
            return Ok(());
        }
        let _lock = self.lock()?;
        read(&file).filter(is_done).map_or(Ok(()), |_| fs::remove_file(file))
    }

    /// Whether any call was ever kept. Until then there is nothing to look up.
    pub(super) fn exists(&self) -> bool {
        self.folder.exists()
    }

    fn file(&self, hash: &blake3::Hash) -> PathBuf {
        self.folder.join(format!("{FILE_PREFIX}{hash}"))
    }

    fn files(&self) -> io::Result<Vec<PathBuf>> {
        if files::is_absent(&self.folder) {
            return Ok(Vec::new());
        }
        let mut entries = fs::read_dir(&self.folder)?.collect::<io::Result<Vec<_>>>()?;
        entries.retain(|entry| entry.file_name().to_string_lossy().starts_with(FILE_PREFIX));
        Ok(entries.iter().map(fs::DirEntry::path).collect())
    }

    fn find(&self, shown: &AskedCall) -> io::Result<Option<(PathBuf, AskedCall)>> {
        let mut calls = self.files()?.into_iter().filter_map(|it| Some((read(&it)?, it)));
        let found = calls.find(|(call, _)| call.id == shown.id);
        Ok(found.map(|(call, file)| (file, call)))
    }

    fn lock(&self) -> io::Result<File> {
        tenter_home::create_private(&self.folder)?;
        let lock = File::create(self.folder.join("lock"))?;
        lock.lock().map(|()| lock)
    }

    fn make_room(&self) -> io::Result<()> {
        tenter_home::remove_old_files(&self.folder, FILE_PREFIX, CALL_WAITS);
        let mut files = self.files()?;
        files.sort_by_cached_key(|file| fs::metadata(file).and_then(|it| it.modified()).ok());
        let excess = (files.len() + 1).saturating_sub(MAX_CALLS);
        files[..excess].iter().try_for_each(fs::remove_file)
    }

    fn write(&self, file: &Path, call: AskedCall) -> io::Result<()> {
        let content = serde_json::to_vec(&Stored { version: VERSION, call })?;
        files::require_at_most(content.len(), MAX_CALL_BYTES)?;
        tenter_home::replace_file(file, &content)
    }
}

/// A file that cannot be read, is of another version or has expired approves nothing.
fn read(file: &Path) -> Option<AskedCall> {
    let stored: Stored =
        serde_json::from_str(&files::read_text(file, MAX_CALL_BYTES).ok()?).ok()?;
    (stored.version == VERSION && stored.call.is_current(now())).then_some(stored.call)
}

pub(super) fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}
