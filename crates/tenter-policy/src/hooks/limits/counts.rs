//! Where a session's counts are kept between its hook calls.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tenter_home::NoHome;
use tenter_hooks::{EndReason, Origin, SessionEnd};

/// A later format takes another folder; counts are not worth migrating.
const FOLDER: &str = "limits-v1";
/// Hosts let a tool run when its hook is late, so the lock is not waited for without end.
const LOCK_TIMEOUT: Duration = Duration::from_secs(1);
/// Counts this old belong to a session that has ended.
const ABANDONED_AFTER: Duration = Duration::from_secs(7 * 24 * 60 * 60);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Counts {
    pub(super) in_session: u32,
    pub(super) in_prompt: u32,
    /// How often each call has failed since something last changed.
    pub(super) failures: BTreeMap<String, u32>,
}

impl Counts {
    pub(super) fn count_call(&mut self) {
        self.in_session = self.in_session.saturating_add(1);
        self.in_prompt = self.in_prompt.saturating_add(1);
    }

    pub(super) fn start_prompt(&mut self) {
        self.in_prompt = 0;
        self.failures.clear();
    }
}

#[derive(Clone, Debug)]
pub(crate) enum CountStore {
    /// In the session's state, under a number that keeps apart the limits of one chain.
    InMemory(u64),
    /// In a file for each session and each source of limits.
    OnDisk { folder: Option<PathBuf>, source: String },
}

impl CountStore {
    pub(crate) fn in_memory() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self::InMemory(NEXT.fetch_add(1, Ordering::Relaxed))
    }

    pub(crate) fn on_disk(data: Option<&Path>, source: &str) -> Self {
        Self::OnDisk { folder: data.map(|data| data.join(FOLDER)), source: source.to_owned() }
    }

    pub(crate) fn update<
        T: Clone + Default + PartialEq + Serialize + DeserializeOwned + Send + 'static,
        R,
    >(
        &self,
        origin: &Origin,
        change: impl FnOnce(&mut T) -> R,
    ) -> io::Result<R> {
        match self {
            Self::InMemory(id) => Ok(origin
                .state
                .with(|all: &mut HashMap<u64, T>| change(all.entry(*id).or_default()))),
            Self::OnDisk { folder: Some(folder), source } => tenter_home::create_private(folder)
                .and_then(|()| update_file(&file_of(folder, source, origin), change))
                .map_err(|error| io::Error::other(format!("{}: {error}", folder.display()))),
            Self::OnDisk { folder: None, .. } => Err(io::Error::other(NoHome)),
        }
    }

    /// A file that is not removed now is removed once it is old.
    pub(crate) fn close(&self, end: &SessionEnd) {
        if let Self::OnDisk { folder: Some(folder), source } = self {
            // `copilot -p` says `complete` whenever the agent is idle, and may then wake it again.
            if end.reason != EndReason::Complete {
                let _ = fs::remove_file(file_of(folder, source, &end.origin));
            }
            tenter_home::remove_old_files(folder, "", ABANDONED_AFTER);
        }
    }
}

/// Copilot gives a subagent a session id of its own, and names the session as its parent.
fn file_of(folder: &Path, source: &str, origin: &Origin) -> PathBuf {
    let parent = origin.parent_agent_id.as_ref().filter(|_| origin.is_subagent());
    let session = parent.unwrap_or(&origin.session_id);
    folder.join(blake3::hash(format!("{source}\0{session}").as_bytes()).to_hex().as_str())
}

fn update_file<T: Clone + Default + PartialEq + Serialize + DeserializeOwned, R>(
    path: &Path,
    change: impl FnOnce(&mut T) -> R,
) -> io::Result<R> {
    let mut file =
        File::options().read(true).write(true).create(true).truncate(false).open(path)?;
    lock(&file)?;
    let mut stored = Vec::new();
    file.read_to_end(&mut stored)?;
    // A new file is empty, and so starts from zero.
    let before: T = serde_json::from_slice(&stored).unwrap_or_default();
    let mut counts = before.clone();
    let answer = change(&mut counts);
    if counts == before {
        return Ok(answer);
    }
    // Padding in place of truncation makes it one write, which a kill cannot cut in two.
    let mut changed = serde_json::to_vec(&counts)?;
    changed.resize(changed.len().max(stored.len()), b' ');
    file.rewind()?;
    file.write_all(&changed)?;
    Ok(answer)
}

fn lock(file: &File) -> io::Result<()> {
    let start = Instant::now();
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) if start.elapsed() < LOCK_TIMEOUT => {
                thread::sleep(Duration::from_millis(1));
            }
            outcome => return Ok(outcome?),
        }
    }
}
