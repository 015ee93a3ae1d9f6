//! Lists the folders under a path with the status of each entry, on several threads.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;
use std::{fs, io, thread};

use crate::Reason;
use crate::git::Repository;
use crate::restore::TEMPORARY_PREFIX;
use crate::skip::{Markers, Scope, Skip, Verdict};
use crate::status::{Kind, Status};

/// Starting a thread costs about as much as listing a few folders.
const FOLDERS_PER_THREAD: usize = 8;
const MOST_THREADS: usize = 8;

/// One walk.
pub(crate) struct Walk<'a> {
    pub(crate) skip: &'a Skip,
    /// The digest that a folder had at the last scan.
    pub(crate) known_digest: &'a (dyn Fn(&Path) -> Option<u64> + Sync),
    pub(crate) most_entries: usize,
    pub(crate) deadline: Instant,
}

/// One folder as it is now.
pub(crate) struct Listing {
    pub(crate) folder: PathBuf,
    pub(crate) repository: Option<Arc<Repository>>,
    pub(crate) entries: Entries,
}

pub(crate) enum Entries {
    /// The digest is the known one.
    Unchanged,
    Unreadable,
    /// Sorted by name.
    Found {
        digest: u64,
        found: Vec<Found>,
    },
}

pub(crate) struct Found {
    pub(crate) name: OsString,
    pub(crate) status: Result<Status, Reason>,
}

type Queued = (PathBuf, Scope);

impl Walk<'_> {
    /// Every folder from `start` down, each after the one that holds it.
    pub(crate) fn run(&self, start: &Path) -> Result<Vec<Listing>, Reason> {
        let entries = AtomicUsize::new(0);
        let (mut listings, mut level) = (Vec::new(), vec![(start.to_owned(), Scope::default())]);
        let mut cores = None;
        while !level.is_empty() {
            let next = AtomicUsize::new(0);
            let work = || {
                let (mut listed, mut below) = (Vec::new(), Vec::new());
                while let Some(queued) = level.get(next.fetch_add(1, Ordering::Relaxed)) {
                    listed.push(self.list(queued, &mut below, &entries)?);
                }
                Ok((listed, below))
            };
            let mut threads = (level.len() / FOLDERS_PER_THREAD).min(MOST_THREADS);
            if threads > 1 {
                let count = || thread::available_parallelism().map_or(1, usize::from);
                threads = threads.min(*cores.get_or_insert_with(count));
            }
            let parts = thread::scope(|scope| {
                let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
                let helpers: Vec<_> = (1..threads).filter_map(spawn).collect();
                let own = work();
                let others = helpers.into_iter().map(|helper| {
                    helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                });
                others.chain([own]).collect::<Result<Vec<_>, Reason>>()
            })?;
            level.clear();
            for (listed, below) in parts {
                listings.extend(listed);
                level.extend(below);
            }
        }
        Ok(listings)
    }

    fn list(
        &self,
        (folder, outer): &Queued,
        below: &mut Vec<Queued>,
        count: &AtomicUsize,
    ) -> Result<Listing, Reason> {
        let Ok((statuses, markers)) = self.read(folder, count) else {
            self.check_limits(count)?;
            let entries = Entries::Unreadable;
            return Ok(Listing { folder: folder.clone(), repository: None, entries });
        };
        self.check_limits(count)?;
        let scope = self.skip.enter(folder, outer.clone(), markers);
        let (mut hasher, mut found) = (DefaultHasher::new(), Vec::with_capacity(statuses.len()));
        for (name, status) in statuses {
            let is_folder = status.kind == Kind::Folder;
            let status = match self.skip.judge(folder, &name, is_folder, (&scope, markers)) {
                Verdict::Skip(reason) => Err(reason),
                _ if !is_folder => Ok(status),
                verdict => {
                    let is_plain = matches!(verdict, Verdict::Scan);
                    let inner = if is_plain { scope.clone() } else { scope.generated() };
                    below.push((folder.join(&name), inner));
                    // Only a folder's mode is kept, so only that may change the digest.
                    Ok(Status { size: 0, modified: 0, changed: 0, inode: 0, ..status })
                }
            };
            (&name, status).hash(&mut hasher);
            found.push(Found { name, status });
        }
        let digest = hasher.finish();
        let entries = if (self.known_digest)(folder) == Some(digest) {
            Entries::Unchanged
        } else {
            found.sort_unstable_by(|one, other| one.name.cmp(&other.name));
            Entries::Found { digest, found }
        };
        Ok(Listing { folder: folder.clone(), repository: scope.repository, entries })
    }

    /// A folder or entry that vanishes meanwhile counts as absent.
    fn read(
        &self,
        folder: &Path,
        count: &AtomicUsize,
    ) -> io::Result<(Vec<(OsString, Status)>, Markers)> {
        let (mut statuses, mut markers) = (Vec::new(), Markers::default());
        let entries = match fs::read_dir(self.skip.root.join(folder)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok((statuses, markers)),
            entries => entries?,
        };
        for entry in entries {
            let entry = entry?;
            let name = entry.file_name();
            markers.notice(&name);
            let is_own_git = name == ".git" && folder.as_os_str().is_empty();
            if is_own_git || name.as_encoded_bytes().starts_with(TEMPORARY_PREFIX.as_bytes()) {
                continue;
            }
            match entry.metadata() {
                Ok(metadata) => statuses.extend(Status::of(&metadata).map(|status| (name, status))),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
            let is_past = statuses.len() > self.most_entries;
            if is_past || (statuses.len() % 4096 == 4095 && Instant::now() > self.deadline) {
                // `check_limits` finds the same, so the short listing is never used.
                break;
            }
        }
        count.fetch_add(statuses.len(), Ordering::Relaxed);
        Ok((statuses, markers))
    }

    fn check_limits(&self, count: &AtomicUsize) -> Result<(), Reason> {
        if count.load(Ordering::Relaxed) > self.most_entries {
            Err(Reason::TooManyFiles)
        } else if Instant::now() > self.deadline {
            Err(Reason::OutOfTime)
        } else {
            Ok(())
        }
    }
}
