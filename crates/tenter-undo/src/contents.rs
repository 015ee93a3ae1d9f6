//! Reads kept contents back, from the store or from git, and checks them against their hash.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::git::Blobs;
use crate::node::{Change, Content, Node};
use crate::objects::{ObjectId, Objects};

/// The kept contents of one checkout.
pub struct Contents<'a> {
    objects: Objects,
    repositories: &'a [PathBuf],
    /// `None` for a repository that is gone.
    opened: HashMap<&'a Path, Option<Blobs>>,
}

impl<'a> Contents<'a> {
    pub(crate) fn new(objects: Objects, repositories: &'a [PathBuf]) -> Self {
        Self { objects, repositories, opened: HashMap::new() }
    }

    /// The bytes before and after a change, each empty where the path is no file. `None` if either
    /// is longer than `limit`.
    pub fn read(&mut self, change: &Change, limit: u64) -> io::Result<Option<[Vec<u8>; 2]>> {
        let mut both = [Vec::new(), Vec::new()];
        for (node, bytes) in [&change.before, &change.after].into_iter().zip(&mut both) {
            match node {
                Some(Node::File { status, .. }) if status.size > limit => return Ok(None),
                Some(Node::File { content, .. }) => self.write(*content, bytes)?,
                _ => {}
            }
        }
        Ok(Some(both))
    }

    /// Fails with [`ErrorKind::NotFound`] if nothing holds the content, and with
    /// [`ErrorKind::InvalidData`] if what is held is damaged.
    pub(crate) fn write(&mut self, content: Content, to: &mut impl Write) -> io::Result<()> {
        let id = content.id().ok_or(ErrorKind::NotFound)?;
        let found = match File::open(self.objects.path(id)) {
            Ok(copy) => ObjectId::of_stream(&copy, copy.metadata()?.len(), to, None)?,
            Err(_) => self.write_blob(id, to).ok_or(ErrorKind::NotFound)??,
        };
        if found == id { Ok(()) } else { Err(ErrorKind::InvalidData.into()) }
    }

    fn write_blob(&mut self, id: ObjectId, to: &mut impl Write) -> Option<io::Result<ObjectId>> {
        self.repositories.iter().find_map(|folder| {
            let blobs = self.opened.entry(folder).or_insert_with(|| Blobs::open(folder).ok());
            blobs.as_mut()?.read(id, |blob, size| ObjectId::of_stream(blob, size, to, None))
        })
    }
}
