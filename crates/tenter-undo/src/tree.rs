//! The checkout as the last scan found it.
//!
//! It is kept by folder, and a folder's entries are decoded only if its digest has changed. Most
//! folders are in a base file that is seldom written. Those changed since are in the state file.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::Reason;
use crate::node::{Content, Node};
use crate::objects::{ObjectId, encode};
use crate::status::Status;

/// The changed folders move to the base once they are larger than this and a sixteenth of it.
const SMALLEST_MERGE: usize = 32 << 10;

#[derive(Default)]
pub(crate) struct Tree {
    base: HashMap<OsString, Folder>,
    pub(crate) changed: ChangedFolders,
}

/// `None` for a folder of the base that is gone.
pub(crate) type ChangedFolders = BTreeMap<OsString, Option<Folder>>;

#[derive(Serialize, Deserialize)]
pub(crate) struct Folder {
    /// `None` if an entry must be looked at again even if its status is the same.
    digest: Option<u64>,
    entries: Vec<u8>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) name: OsString,
    pub(crate) node: Node,
    /// The file was read so soon after a change that another could have the same status.
    pub(crate) is_recent: bool,
}

/// What the tree knows of a path.
pub(crate) enum Lookup {
    Known(Option<Node>),
    /// The path lies below something that was skipped.
    Skipped,
    /// The path is outside the checkout, or in a folder that was never listed.
    Unknown,
}

/// Looks paths up, and decodes each folder once.
pub(crate) struct Finder<'a> {
    tree: &'a Tree,
    decoded: HashMap<OsString, Option<Vec<Entry>>>,
}

impl Tree {
    /// `None` if the base cannot be read.
    pub(crate) fn new(base: &[u8], changed: ChangedFolders) -> Option<Self> {
        // Borrowed bytes are decoded at once, and a `Vec<u8>` byte by byte.
        let folders: Vec<(OsString, Option<u64>, &[u8])> = postcard::from_bytes(base).ok()?;
        let owned = |(path, digest, entries): (_, _, &[u8])| {
            (path, Folder { digest, entries: entries.to_vec() })
        };
        Some(Self { base: folders.into_iter().map(owned).collect(), changed })
    }

    /// Merges the changed folders into the base if that is due, and returns the new base.
    pub(crate) fn merge(&mut self, is_forced: bool) -> Option<Vec<u8>> {
        let size = |folder: &Folder| folder.entries.len();
        let changed = self.changed.iter();
        let changed: usize =
            changed.map(|(path, it)| path.len() + it.as_ref().map_or(0, size)).sum();
        let base: usize = self.base.values().map(size).sum();
        if !is_forced && changed <= SMALLEST_MERGE.max(base / 16) {
            return None;
        }
        for (path, folder) in std::mem::take(&mut self.changed) {
            match folder {
                Some(folder) => self.base.insert(path, folder),
                None => self.base.remove(&path),
            };
        }
        Some(encode(&self.base))
    }

    pub(crate) fn digest(&self, folder: &Path) -> Option<u64> {
        self.folder(folder)?.digest
    }

    /// Sorted by name. `None` if the folder was never listed.
    pub(crate) fn entries(&self, folder: &Path) -> Option<Vec<Entry>> {
        postcard::from_bytes(&self.folder(folder)?.entries).ok()
    }

    pub(crate) fn insert(&mut self, folder: &Path, digest: u64, entries: &[Entry]) {
        // Looking again at what was not kept also puts it in each checkpoint's report.
        let is_settled = |entry: &Entry| {
            !entry.is_recent && entry.node.missing().is_none_or(Reason::is_by_design)
        };
        let digest = entries.iter().all(is_settled).then_some(digest);
        self.changed.insert(folder.into(), Some(Folder { digest, entries: encode(&entries) }));
    }

    /// Makes the next scan copy those of a folder's files that were left to git and are no longer
    /// tracked. Returns whether there are any.
    pub(crate) fn stop_relying_on_git(
        &mut self,
        folder: &Path,
        is_tracked: impl Fn(&Path, &Status, ObjectId) -> bool,
    ) -> bool {
        let (mut entries, mut has_any) = (self.entries(folder).unwrap_or_default(), false);
        for Entry { name, node, .. } in &mut entries {
            if let Node::File { status, content } = node
                && let Content::Git(id) = *content
                && !is_tracked(&folder.join(name), status, id)
            {
                (*content, has_any) = (Content::Missing(Reason::OutOfTime), true);
            }
        }
        if has_any {
            self.changed
                .insert(folder.into(), Some(Folder { digest: None, entries: encode(&entries) }));
        }
        has_any
    }

    /// Forgets a folder and those below it, and shows `each` what they held.
    pub(crate) fn remove(&mut self, folder: &Path, mut each: impl FnMut(&Path, &Node)) {
        let mut folders = vec![folder.to_owned()];
        while let Some(folder) = folders.pop() {
            for entry in self.entries(&folder).unwrap_or_default() {
                let path = folder.join(&entry.name);
                each(&path, &entry.node);
                folders.extend(entry.node.is_folder().then_some(path));
            }
            self.changed.insert(folder.into(), None);
        }
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = Node> {
        let unchanged = self.base.keys().filter(|path| !self.changed.contains_key(*path));
        let folders = unchanged.chain(self.changed.keys());
        folders.filter_map(|path| self.entries(path.as_ref())).flatten().map(|entry| entry.node)
    }

    pub(crate) fn finder(&self) -> Finder<'_> {
        Finder { tree: self, decoded: HashMap::new() }
    }

    fn folder(&self, path: &Path) -> Option<&Folder> {
        let path = path.as_os_str();
        self.changed.get(path).map_or_else(|| self.base.get(path), Option::as_ref)
    }
}

impl Finder<'_> {
    pub(crate) fn find(&mut self, path: &Path) -> Lookup {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return Lookup::Unknown;
        };
        let entries = self.decoded.entry(folder.into());
        let Some(entries) = entries.or_insert_with(|| self.tree.entries(folder)) else {
            return match self.find(folder) {
                Lookup::Known(Some(Node::Skipped(_))) => Lookup::Skipped,
                Lookup::Known(Some(Node::Folder { .. })) => Lookup::Unknown,
                Lookup::Known(_) => Lookup::Known(None),
                unknown => unknown,
            };
        };
        let place = entries.binary_search_by(|entry| entry.name.as_os_str().cmp(name));
        Lookup::Known(place.ok().map(|place| entries[place].node.clone()))
    }
}
