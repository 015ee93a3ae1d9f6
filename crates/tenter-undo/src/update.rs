//! Looks at a checkout, and records what has changed under whoever changed it.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::env;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use tenter_home::real_path;

use crate::checkout::Checkout;
use crate::git::{Blobs, Repository, path_of};
use crate::journal::{Author, Event, Id};
use crate::keep::Keeper;
use crate::named::NamedFiles;
use crate::node::Change;
use crate::objects::encode;
use crate::running::{Attribution, LONGEST_UNREPORTED, MAX_LISTED_PATHS, PathSet};
use crate::scan::Scan;
use crate::skip::Skip;
use crate::state::FailedWalks;
use crate::status::{HOUR, MINUTE, Status, Time, now};
use crate::store::siblings;
use crate::tree::Tree;
use crate::walk::{Listing, Walk};
use crate::{Error, NotKept, Reason, Store};

/// The most files and folders in a checkout, not counting those inside skipped folders.
pub const MAX_ENTRIES: usize = 500_000;

/// After this many failed walks in a row, only named files are kept for a while.
const MOST_FAILED_WALKS: u32 = 3;
const PAUSE_AFTER_FAILED_WALKS: Time = 10 * MINUTE;

/// A locked checkout that is being brought up to date.
pub(crate) struct Update<'a> {
    store: &'a Store,
    pub(crate) checkout: Checkout,
    pub(crate) skip: Skip,
    pub(crate) deadline: Instant,
    /// The cap on the whole store.
    pub(crate) max_bytes: u64,
    /// The last scan got through the checkout, so the tree is current.
    pub(crate) is_scanned: bool,
    pub(crate) not_kept: Vec<NotKept>,
    /// How many of its changed files a running call lists.
    pub(crate) most_listed: usize,
}

impl<'a> Update<'a> {
    pub(crate) fn new(store: &'a Store, checkout: Checkout, deadline: Instant) -> Self {
        let skip = Skip::new(&checkout.root, &store.real_data(), &store.settings.exclude);
        let max_bytes = store.settings.max_bytes;
        Self {
            store,
            checkout,
            skip,
            deadline,
            max_bytes,
            is_scanned: false,
            not_kept: Vec::new(),
            most_listed: MAX_LISTED_PATHS,
        }
    }

    /// Scans the checkout and the named files of running calls. `urgent` is kept first.
    pub(crate) fn scan(&mut self, ending: Option<Id>, urgent: &[PathBuf]) {
        let (time, previous_scan) = (now(), self.checkout.state.last_walk);
        self.checkout.state.summary.last_used = time;
        self.not_kept.clear();
        let mut running = std::mem::take(&mut self.checkout.state.running);
        let named: Vec<_> =
            running.iter_mut().map(|call| self.scan_named(&mut call.named).changes).collect();
        let mut changes = self.scan_tree(time, urgent);
        // A named file may have a copy that the scan of the checkout could not make.
        let named_paths: HashSet<_> = named.iter().flatten().map(Change::path).collect();
        changes.retain(|change| !named_paths.contains(change.path()));

        let busy = if changes.is_empty() { Vec::new() } else { self.busy_worktrees(time) };
        let attribution = Attribution::new(&running, ending, previous_scan, &busy);
        let mut by_author = HashMap::<_, (Vec<Change>, bool)>::new();
        let mut add = |author: Option<(Id, bool)>, change| {
            let (changes, is_shared) = by_author.entry(author.map(|(id, _)| id)).or_default();
            changes.push(change);
            *is_shared |= author.is_some_and(|(_, is_shared)| is_shared);
        };
        changes.into_iter().for_each(|change| add(attribution.author(&change), change));
        for (call, changes) in running.iter().zip(named) {
            for change in changes {
                add(attribution.could_make(call, &change).then_some((call.id, false)), change);
            }
        }
        if let Some((changes, is_shared)) = by_author.remove(&None) {
            let id = Id::random();
            self.checkout.record(Event::Began { id, author: Author::Other });
            self.checkout.record(Event::Changed { id, changes, is_shared });
            self.checkout.record(Event::Ended { id });
        }
        for call in &mut running {
            if let Some((changes, is_shared)) = by_author.remove(&Some(call.id)) {
                call.count(&changes, self.most_listed);
                self.checkout.record(Event::Changed { id: call.id, changes, is_shared });
            }
        }
        // An undo holds the lock until it ends, so one that is found running was killed.
        let is_scanned = self.is_scanned;
        running.retain(|call| {
            Some(call.id) == ending
                || ((call.key.is_some() || !is_scanned) && time - call.started < HOUR)
        });
        self.checkout.state.running = running;
    }

    pub(crate) fn scan_named(&mut self, named: &mut NamedFiles) -> Scan {
        if named.is_empty() {
            return Scan::default();
        }
        self.with_keeper(|keeper, skip, _| named.scan(skip, keeper))
    }

    pub(crate) fn commit(&mut self) -> Result<(), Error> {
        self.checkout.commit()
    }

    /// The space that the whole store takes.
    pub(crate) fn store_bytes(&mut self) -> u64 {
        let Checkout { state, folder, .. } = &mut self.checkout;
        if !(0..MINUTE).contains(&(now() - state.elsewhere.1)) {
            let others = self.store.checkouts().into_iter().filter(|(other, _)| other != folder);
            state.elsewhere = (others.map(|(_, summary)| summary.bytes).sum(), now());
        }
        state.elsewhere.0 + state.object_bytes + state.journal_bytes + state.base_bytes
    }

    /// The project's worktrees within this one that have had a scan of their own lately.
    fn busy_worktrees(&self, time: Time) -> Vec<PathBuf> {
        let busy =
            siblings(&self.checkout.folder).filter(|it| time - it.last_used < LONGEST_UNREPORTED);
        busy.filter_map(|it| {
            Some(Path::new(&it.root).strip_prefix(&self.checkout.root).ok()?.into())
        })
        .collect()
    }

    fn scan_tree(&mut self, time: Time, urgent: &[PathBuf]) -> Vec<Change> {
        let listings = self.walk(time);
        self.is_scanned = listings.is_ok();
        let listings = match listings {
            Ok(listings) => listings,
            Err(reason) => {
                self.not_kept.push(NotKept { path: ".".into(), reason });
                return Vec::new();
            }
        };
        let repository = listings.first().and_then(|root| root.repository.clone());
        let is_own = |listing: &&Listing| {
            listing.repository.as_ref().map(Arc::as_ptr) == repository.as_ref().map(Arc::as_ptr)
        };
        let index = repository.as_ref().and_then(|repository| repository.index_status);
        let own_folders = (index != self.checkout.state.index).then(|| {
            listings.iter().filter(is_own).map(|listing| listing.folder.clone()).collect::<Vec<_>>()
        });
        let (is_first, urgent_paths) = (self.checkout.state.base_bytes == 0, PathSet::new(urgent));
        let mut scan = self.with_keeper(|keeper, _, tree| {
            Scan::run(tree, listings, time, keeper, |path| urgent_paths.covers(path))
        });
        self.not_kept.extend(scan.not_kept);
        let state = &mut self.checkout.state;
        state.last_walk = time;
        state.repositories.extend(scan.repositories.into_iter().map(PathBuf::into_os_string));

        let Some(own_folders) = own_folders else { return scan.changes };
        if repository.as_ref().is_none_or(|repository| self.keep_staged(repository)) {
            self.checkout.state.index = index;
        }
        // A file that git has stopped tracking may be rewritten out of its history next.
        let tree = &mut self.checkout.tree;
        let is_tracked = |path: &Path, status: &Status, id| {
            repository
                .as_ref()
                .and_then(|it| it.indexed(path, status))
                .is_some_and(|it| it.id == id)
        };
        let folders = own_folders.iter().filter(|_| !is_first);
        if folders.filter(|folder| tree.stop_relying_on_git(folder, is_tracked)).count() > 0 {
            scan.changes.extend(self.scan_tree(now(), urgent));
        }
        scan.changes
    }

    fn walk(&mut self, time: Time) -> Result<Vec<Listing>, Reason> {
        let Checkout { root, state, tree, .. } = &mut self.checkout;
        if is_too_wide(root) {
            return Err(Reason::TooWide);
        }
        let failed = state.failed_walks;
        if let Some(FailedWalks { count: MOST_FAILED_WALKS.., latest, reason }) = failed
            && (0..PAUSE_AFTER_FAILED_WALKS).contains(&(time - latest))
        {
            return Err(reason);
        }
        // The rest of the time is for copies, above all of the files that the call names.
        let deadline = self.deadline - self.deadline.saturating_duration_since(Instant::now()) / 3;
        let known_digest = |folder: &Path| tree.digest(folder);
        let walk = Walk {
            skip: &self.skip,
            known_digest: &known_digest,
            most_entries: MAX_ENTRIES,
            deadline,
        };
        let listings = walk.run(Path::new(""));
        let count = failed.map_or(0, |failed| failed.count) + 1;
        state.failed_walks =
            listings.as_ref().err().map(|&reason| FailedWalks { count, latest: time, reason });
        listings
    }

    /// git prunes a blob that was staged and never committed, so those are copied too. Returns
    /// whether there was time for it.
    fn keep_staged(&mut self, repository: &Repository) -> bool {
        let Some(staged) = repository.staged(self.deadline) else {
            return Instant::now() < self.deadline;
        };
        let mut staged: Vec<_> =
            staged.iter().map(|(path, id)| (path_of(path).into_os_string(), *id)).collect();
        staged.retain(|(path, _)| !self.skip.is_off_limits(path.as_ref()));
        staged.sort_by(|one, other| one.0.cmp(&other.0));
        let failed = self.with_keeper(|keeper, _, _| {
            let mut blobs = None;
            let mut keep = |id| {
                if keeper.objects.path(id).exists() {
                    return Ok(id);
                } else if Instant::now() > keeper.deadline {
                    return Err(Reason::OutOfTime);
                }
                let blobs =
                    blobs.get_or_insert_with(|| Blobs::open(&repository.common_folder).ok());
                let read = |blob: &mut dyn Read, size| keeper.keep_stream(blob, size);
                blobs.as_mut().and_then(|it| it.read(id, read)).unwrap_or(Err(Reason::Unreadable))
            };
            let failed = staged.iter().filter_map(|(path, id)| Some((path, keep(*id).err()?)));
            failed.map(|(path, reason)| NotKept { path: path.into(), reason }).collect::<Vec<_>>()
        });
        let had_time = failed.iter().all(|failed| failed.reason != Reason::OutOfTime);
        self.not_kept.extend(failed);
        let hash = blake3::hash(&encode(&staged)).into();
        if std::mem::replace(&mut self.checkout.state.staged_hash, hash) != hash {
            self.checkout.record(Event::Staged(staged));
        }
        had_time
    }

    fn with_keeper<T>(&mut self, work: impl FnOnce(&mut Keeper<'_>, &Skip, &mut Tree) -> T) -> T {
        let room = self.max_bytes.saturating_sub(self.store_bytes());
        let Checkout { root, objects, tree, state, .. } = &mut self.checkout;
        let mut keeper = Keeper {
            root,
            objects,
            max_file_bytes: self.store.settings.max_file_bytes,
            room,
            reserve: self.max_bytes / 10,
            deadline: self.deadline,
            added: 0,
            open_inodes: OnceCell::new(),
        };
        let result = work(&mut keeper, &self.skip, tree);
        state.object_bytes += keeper.added;
        result
    }
}

/// Whether a folder holds far more than a project: it is the home or temporary folder, or above.
pub(crate) fn is_too_wide(folder: &Path) -> bool {
    let mut wide = env::home_dir().into_iter().chain([env::temp_dir()]);
    folder.parent().is_none() || wide.any(|wide| real_path(&wide).starts_with(folder))
}
