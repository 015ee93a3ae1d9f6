//! Files that a call names and the scan of the checkout does not reach: outside it, among its
//! dependencies, or anywhere in a folder that is too wide to scan.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::keep::Keeper;
use crate::node::{Change, Node};
use crate::scan::{Jobs, Scan};
use crate::skip::Skip;
use crate::status::{Kind, Status, now};
use crate::tree::Entry;
use crate::walk::{Entries, Walk};
use crate::{NotKept, Reason, sqlite};

/// The most entries that are copied from one named folder.
pub const MAX_NAMED_ENTRIES: usize = 10_000;

/// The state of some named paths.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct NamedFiles {
    /// Each path, and whether what is below it counts too.
    paths: BTreeMap<OsString, bool>,
    /// `None` until the first look.
    entries: Option<BTreeMap<OsString, Entry>>,
}

impl NamedFiles {
    /// Adds a path, and the journals that it has if it is a database.
    pub(crate) fn add(&mut self, path: &Path, recursive: bool) {
        *self.paths.entry(path.into()).or_default() |= recursive;
        sqlite::journals_of(path).iter().for_each(|journal| self.add_alone(journal));
    }

    pub(crate) fn add_alone(&mut self, path: &Path) {
        self.paths.entry(path.into()).or_default();
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }

    pub(crate) fn node(&self, path: &Path) -> Option<&Node> {
        Some(&self.entries.as_ref()?.get(path.as_os_str())?.node)
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.entries.iter().flat_map(BTreeMap::values).map(|entry| &entry.node)
    }

    /// Looks at the paths again, keeps their contents, and compares them with the last look.
    pub(crate) fn scan(&mut self, skip: &Skip, keeper: &mut Keeper<'_>) -> Scan {
        let (time, mut scan, mut jobs) = (now(), Scan::default(), Jobs::default());
        let (old, mut pending) = (self.entries.take(), Vec::new());
        for (path, status) in self.statuses(skip, keeper, &mut scan) {
            let before = old.as_ref().and_then(|old| old.get(path.as_os_str()));
            let node = jobs.node(keeper, (path.clone(), status), before, None);
            pending.extend(node.map(|node| (path, node)));
        }
        jobs.run(keeper, |_| false);
        let entry =
            |(path, node): (PathBuf, _)| (path.into(), jobs.entry(OsString::new(), node, time));
        let new: BTreeMap<OsString, Entry> = pending.into_iter().map(entry).collect();
        for (path, entry) in &new {
            scan.note_if_not_kept(|| path.into(), &entry.node);
        }
        if let Some(old) = old {
            let gone = old.keys().filter(|path| !new.contains_key(*path));
            for path in new.keys().chain(gone).map(Path::new) {
                let is_skipped = |above: &Path| {
                    [&old, &new]
                        .iter()
                        .any(|all| matches!(node(all, above), Some(Node::Skipped(_))))
                };
                if !path.ancestors().skip(1).any(is_skipped) {
                    scan.changes.extend(Change::between(path, node(&old, path), node(&new, path)));
                }
            }
        }
        self.entries = Some(new);
        scan
    }

    fn statuses(
        &self,
        skip: &Skip,
        keeper: &Keeper<'_>,
        scan: &mut Scan,
    ) -> BTreeMap<PathBuf, Result<Status, Reason>> {
        let mut statuses = BTreeMap::new();
        for (path, &recursive) in &self.paths {
            let path = PathBuf::from(path);
            let Some(status) = Status::at(&skip.root.join(&path)) else { continue };
            if statuses.contains_key(&path) {
                continue;
            }
            statuses.insert(path.clone(), Ok(status));
            if status.kind != Kind::Folder || !recursive {
                continue;
            }
            let (most_entries, deadline) = (MAX_NAMED_ENTRIES, keeper.deadline);
            let walk = Walk { skip, known_digest: &|_| None, most_entries, deadline };
            let listings = walk.run(&path).unwrap_or_else(|reason| {
                statuses.insert(path, Err(reason));
                Vec::new()
            });
            for listing in listings {
                let folder = listing.folder;
                match listing.entries {
                    Entries::Found { found, .. } => statuses
                        .extend(found.into_iter().map(|it| (folder.join(it.name), it.status))),
                    _ => scan.not_kept.push(NotKept { path: folder, reason: Reason::Unreadable }),
                }
            }
        }
        statuses
    }
}

fn node<'a>(entries: &'a BTreeMap<OsString, Entry>, path: &Path) -> Option<&'a Node> {
    entries.get(path.as_os_str()).map(|entry| &entry.node)
}
