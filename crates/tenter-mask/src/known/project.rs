//! One project's known secrets, kept up to date with its files and with other processes.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::{RwLock, RwLockReadGuard};

use super::env_files::{self, Listing};
use super::fingerprints::Fingerprints;
use super::store::{self, Store};
use super::values::Values;
use crate::find::{Finding, Undecided};
use crate::key::KeySource;

/// How long the files are taken to be unchanged. A request has thousands of strings to mask.
const RECHECK_AFTER: Duration = Duration::from_millis(5);
/// A value that is found again is stored again after this many milliseconds, to put off its expiry.
const RENEW_AFTER: u64 = 60 * 60 * 1000;

/// The secrets in a project's files, and those that were masked in it before.
pub(crate) struct Project {
    root: PathBuf,
    working_folder: PathBuf,
    /// `None` if there is no data folder.
    store: Option<Store>,
    state: RwLock<State>,
}

#[derive(Default)]
struct State {
    checked: Option<Instant>,
    /// The files that `values` came from, and the folders in which more may appear.
    sources: Vec<(PathBuf, Option<Stamp>)>,
    values: Values,
    store_stamp: Option<Stamp>,
    /// `None` until there is one, since they need the key.
    fingerprints: Option<Fingerprints>,
    /// How many values this process has learned.
    learned: usize,
}

/// The size and the time of the last change of a file or a folder.
type Stamp = (u64, SystemTime);

impl Project {
    pub(crate) fn new(root: &Path, working_folder: &Path, data: Option<&Path>) -> Self {
        Self {
            root: root.to_owned(),
            working_folder: working_folder.to_owned(),
            store: data.map(|data| Store::of(root, data)),
            state: RwLock::default(),
        }
    }

    pub(crate) fn find(&self, key: &KeySource, text: &[u8], found: &mut Vec<Finding<'_>>) {
        let state = self.current(key);
        state.values.find(text, found);
        if let Some(fingerprints) = &state.fingerprints {
            fingerprints.find(text, found);
        }
    }

    /// Notes where `line` ends in the first part of a value from the project's files.
    pub(crate) fn note_unfinished(&self, line: &[u8], undecided: &mut Undecided) {
        self.state.read().values.note_unfinished(line, undecided);
    }

    /// Remembers `secrets`, and tells other processes before it returns.
    pub(crate) fn learn(&self, key: &KeySource, mut secrets: Vec<&[u8]>) {
        let root = self.root.as_os_str().as_encoded_bytes();
        secrets.retain(|secret| {
            Fingerprints::accepts(secret) && memchr::memmem::find(root, secret).is_none()
        });
        if secrets.is_empty() {
            return;
        }
        drop(self.current(key));
        let State { fingerprints, learned, .. } = &mut *self.state.write();
        let all = fingerprints.get_or_insert_with(|| Fingerprints::new(key.get()));
        let now = store::now();
        let mut new: Vec<_> = secrets
            .into_iter()
            .filter_map(|secret| all.of(secret))
            .filter(|print| {
                all.time_of(print).is_none_or(|time| time < now.saturating_sub(RENEW_AFTER))
            })
            .map(|print| (print, now))
            .collect();
        if new.is_empty() {
            return;
        }
        new.sort();
        new.dedup();
        all.extend(new.iter().copied());
        *learned += new.len();
        if let Some(store) = self.store.as_ref().filter(|_| key.stored().is_some()) {
            // In a sandbox the folder is read-only. This process still knows the values.
            let _ = store.add(&new, all);
        }
    }

    /// A number that grows whenever this process learns a value.
    pub(crate) fn learned(&self) -> usize {
        self.state.read().learned
    }

    fn current(&self, key: &KeySource) -> RwLockReadGuard<'_, State> {
        let is_fresh = |state: &State| state.checked.is_some_and(|at| at.elapsed() < RECHECK_AFTER);
        if !is_fresh(&self.state.read()) {
            let mut state = self.state.write();
            self.reload_files(&mut state);
            self.reload_store(&mut state, key);
            state.checked = Some(Instant::now());
        }
        self.state.read()
    }

    fn reload_files(&self, state: &mut State) {
        if state.checked.is_some() && state.sources.iter().all(|(path, old)| stamp(path) == *old) {
            return;
        }
        let Listing { folders, files, .. } = Listing::of(&self.root, &self.working_folder);
        let stamped = |path: &PathBuf| (path.clone(), stamp(path));
        state.sources = folders.iter().chain(&files).map(stamped).collect();
        state.values = Values::new(env_files::secrets(&files, &self.root));
    }

    fn reload_store(&self, state: &mut State, key: &KeySource) {
        let Some(store) = &self.store else { return };
        let stamp = stamp(&store.file);
        if std::mem::replace(&mut state.store_stamp, stamp) != stamp {
            let stored = store.read();
            if !stored.is_empty() {
                let all = state.fingerprints.get_or_insert_with(|| Fingerprints::new(key.get()));
                all.extend(stored);
            }
        }
    }
}

fn stamp(path: &Path) -> Option<Stamp> {
    let metadata = fs::metadata(path).ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}
