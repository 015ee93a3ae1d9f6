//! Brings a tree up to date with the disk, keeps the new contents, and says what changed.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::git::Repository;
use crate::keep::{Job, Keeper};
use crate::node::{Change, Content, Node};
use crate::status::{Kind, Status, Time};
use crate::tree::{Entry, Tree};
use crate::walk::{Entries, Found, Listing};
use crate::{NotKept, Reason};

/// What a scan found.
#[derive(Default)]
pub(crate) struct Scan {
    pub(crate) changes: Vec<Change>,
    pub(crate) not_kept: Vec<NotKept>,
    /// The repositories that hold clean files, by their common folder.
    pub(crate) repositories: HashSet<PathBuf>,
}

/// A folder whose digest has changed.
struct Update {
    folder: PathBuf,
    digest: u64,
    /// `None` if the folder was never listed.
    old: Option<Vec<Entry>>,
    new: Vec<Pending>,
}

struct Pending {
    name: OsString,
    node: PendingNode,
}

/// A node, or the place of the job that will find a file's content.
pub(crate) enum PendingNode {
    Ready(Node),
    Job(usize),
}

/// The files of one scan that must be read.
#[derive(Default)]
pub(crate) struct Jobs(Vec<Job>);

impl Jobs {
    /// The node for `path`, which held `old` at the last scan. `None` if it has just vanished.
    pub(crate) fn node(
        &mut self,
        keeper: &Keeper<'_>,
        (path, status): (PathBuf, Result<Status, Reason>),
        old: Option<&Entry>,
        repository: Option<&Arc<Repository>>,
    ) -> Option<PendingNode> {
        let status = match status {
            Ok(status) => status,
            Err(reason) => return Some(PendingNode::Ready(Node::Skipped(reason))),
        };
        Some(PendingNode::Ready(match (status.kind, old) {
            (Kind::Folder, _) => Node::Folder { mode: status.mode },
            (Kind::Link, _) => {
                Node::Link { target: fs::read_link(keeper.root.join(path)).ok()?.into() }
            }
            (Kind::File, Some(old)) if is_current(old, status, keeper) => old.node.clone(),
            (Kind::File, _) => {
                let previous = old.and_then(|old| match old.node {
                    Node::File { status, content } => Some((status, content)),
                    _ => None,
                });
                let repository = repository.cloned();
                self.0.push(Job { path, status, repository, previous, content: None });
                return Some(PendingNode::Job(self.0.len() - 1));
            }
        }))
    }

    /// Time may run out, so the files that `is_urgent` picks come first.
    pub(crate) fn run(&mut self, keeper: &mut Keeper<'_>, is_urgent: impl Fn(&Path) -> bool) {
        let (urgent, others) = self.0.iter_mut().partition(|job| is_urgent(&job.path));
        keeper.keep_all(urgent);
        keeper.keep_all(others);
    }

    /// The entry for a node once the jobs have run. The statuses were taken after `time`.
    pub(crate) fn entry(&self, name: OsString, node: PendingNode, time: Time) -> Entry {
        match node {
            PendingNode::Ready(node) => Entry { name, node, is_recent: false },
            PendingNode::Job(place) => {
                let Job { status, content, .. } = self.0[place];
                let content = content.expect("the keeper fills in every job");
                Entry {
                    name,
                    node: Node::File { status, content },
                    is_recent: status.is_recent(time),
                }
            }
        }
    }
}

fn is_current(old: &Entry, status: Status, keeper: &Keeper<'_>) -> bool {
    let Node::File { status: old_status, content } = old.node else { return false };
    old_status == status
        && match content {
            Content::Missing(reason) => keeper.still_refuses(reason, status.size),
            _ => !old.is_recent,
        }
}

impl Scan {
    /// `listings` come from a walk that began at `time`.
    pub(crate) fn run(
        tree: &mut Tree,
        listings: Vec<Listing>,
        time: Time,
        keeper: &mut Keeper<'_>,
        is_urgent: impl Fn(&Path) -> bool,
    ) -> Self {
        let (mut scan, mut jobs, mut updates) = (Self::default(), Jobs::default(), Vec::new());
        for Listing { folder, repository, entries } in listings {
            let (digest, found) = match entries {
                Entries::Found { digest, found } => (digest, found),
                Entries::Unchanged => continue,
                Entries::Unreadable => {
                    scan.not_kept.push(NotKept { path: folder, reason: Reason::Unreadable });
                    continue;
                }
            };
            scan.repositories.extend(repository.iter().map(|it| it.common_folder.clone()));
            let old = tree.entries(&folder);
            let pending = |Found { name, status }| {
                let old = find(old.as_deref().unwrap_or_default(), &name);
                let node =
                    jobs.node(keeper, (folder.join(&name), status), old, repository.as_ref());
                Some(Pending { name, node: node? })
            };
            let new = found.into_iter().filter_map(pending).collect();
            updates.push(Update { folder, digest, old, new });
        }
        jobs.run(keeper, is_urgent);

        // A folder that was there and not listed before has nothing to be compared with.
        let mut created_folders = HashSet::new();
        for Update { folder, digest, old, new } in updates {
            let entry = |Pending { name, node }| jobs.entry(name, node, time);
            let new: Vec<_> = new.into_iter().map(entry).collect();
            for entry in &new {
                scan.note_if_not_kept(|| folder.join(&entry.name), &entry.node);
            }
            if let Some(old) = old.or_else(|| created_folders.contains(&folder).then(Vec::new)) {
                scan.compare(tree, &folder, (&old, &new), &mut created_folders);
            }
            tree.insert(&folder, digest, &new);
        }
        scan
    }

    pub(crate) fn note_if_not_kept(&mut self, path: impl FnOnce() -> PathBuf, node: &Node) {
        if let Some(reason) = node.missing().filter(|reason| !reason.is_by_design()) {
            self.not_kept.push(NotKept { path: path(), reason });
        }
    }

    fn compare(
        &mut self,
        tree: &mut Tree,
        folder: &Path,
        (old, new): (&[Entry], &[Entry]),
        created_folders: &mut HashSet<PathBuf>,
    ) {
        let gone = old.iter().filter(|entry| find(new, &entry.name).is_none());
        let gone = gone.map(|entry| (&entry.name, Some(&entry.node), None));
        let present = new.iter().map(|entry| {
            (&entry.name, find(old, &entry.name).map(|old| &old.node), Some(&entry.node))
        });
        for (name, before, after) in present.chain(gone).filter(|(_, old, new)| old != new) {
            let path = folder.join(name);
            let change = Change::between(&path, before, after);
            let is_folder = |node: Option<&Node>| node.is_some_and(Node::is_folder);
            if is_folder(before) && !is_folder(after) {
                tree.remove(&path, |path, node| {
                    let deleted =
                        change.as_ref().and_then(|_| Change::between(path, Some(node), None));
                    self.changes.extend(deleted);
                });
            } else if is_folder(after) && !is_folder(before) && change.is_some() {
                created_folders.insert(path);
            }
            self.changes.extend(change);
        }
    }
}

fn find<'a>(sorted: &'a [Entry], name: &OsString) -> Option<&'a Entry> {
    sorted.binary_search_by(|entry| entry.name.cmp(name)).ok().map(|place| &sorted[place])
}
