//! What is known of one path, and how that changes.
//!
//! These types are stored by position: add variants at the end, and never reorder anything.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::objects::ObjectId;
use crate::status::Status;

/// What was at a path when it was last looked at.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Node {
    File {
        status: Status,
        content: Content,
    },
    Folder {
        mode: u32,
    },
    Link {
        target: OsString,
    },
    /// Something is there, and it was not looked into.
    Skipped(Reason),
}

/// Where a file's bytes can be had.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Content {
    Copy(ObjectId),
    /// A committed blob has exactly these bytes.
    Git(ObjectId),
    Missing(Reason),
}

/// Why there is no copy of something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Reason {
    /// The file is past [`Settings::max_file_bytes`](crate::Settings::max_file_bytes).
    TooLarge,
    /// The store is at its cap.
    StoreFull,
    /// The copy could not be written, as on a full disk.
    WriteFailed,
    /// The time for the checkpoint ran out.
    OutOfTime,
    /// This user cannot read it.
    Unreadable,
    /// It is part of a database that was being written.
    Changing,
    /// The folder holds too many files to go through.
    TooManyFiles,
    /// It is a home folder or above one.
    TooWide,
    /// It is build output or a dependency.
    Generated,
    /// The settings exclude it.
    Excluded,
    /// It is the `.git` of a worktree or submodule, whose history is elsewhere.
    GitFolder,
    /// It is the `.git` of a nested repository.
    History,
}

impl Reason {
    /// Whether nothing is lost that could not be made again, or that the user wants kept.
    pub(crate) fn is_by_design(self) -> bool {
        matches!(self, Self::Generated | Self::Excluded | Self::GitFolder)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::TooLarge => "larger than `max_file_bytes`",
            Self::StoreFull => "the store is at `max_bytes`",
            Self::WriteFailed => "the disk is full or the store cannot be written",
            Self::OutOfTime => "out of time",
            Self::Unreadable => "not readable",
            Self::Changing => "a database that was being written",
            Self::TooManyFiles => "too many files",
            Self::TooWide => "a home folder or above, where only named files are kept",
            Self::Generated => "build output or dependencies",
            Self::Excluded => "excluded",
            Self::GitFolder => "git's own files",
            Self::History => "the history of a nested repository",
        })
    }
}

/// A path of which no copy is held.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NotKept {
    /// Relative to the checkout's root if it lies below it, else absolute.
    pub path: PathBuf,
    /// Why not.
    pub reason: Reason,
}

impl Node {
    pub(crate) fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    pub(crate) fn content(&self) -> Option<Content> {
        match self {
            Self::File { content, .. } => Some(*content),
            _ => None,
        }
    }

    /// Why this could not be brought back.
    pub(crate) fn missing(&self) -> Option<Reason> {
        match self {
            Self::File { content: Content::Missing(reason), .. } | Self::Skipped(reason) => {
                Some(*reason)
            }
            _ => None,
        }
    }
}

impl Content {
    pub(crate) fn id(self) -> Option<ObjectId> {
        match self {
            Self::Copy(id) | Self::Git(id) => Some(id),
            Self::Missing(_) => None,
        }
    }
}

/// Whether two states of a path hold the same. Files that were not read are told by their status.
pub(crate) fn same(one: Option<&Node>, other: Option<&Node>) -> bool {
    match (one, other) {
        (
            Some(Node::File { status: a, content: x }),
            Some(Node::File { status: b, content: y }),
        ) => match (x.id(), y.id()) {
            (Some(x), Some(y)) => x == y && a.mode == b.mode,
            _ => a == b,
        },
        (Some(Node::Skipped(_)), Some(Node::Skipped(_))) => true,
        _ => one == other,
    }
}

/// One path before and after.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub(crate) path: OsString,
    pub(crate) before: Option<Node>,
    pub(crate) after: Option<Node>,
}

/// What happened to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ChangeKind {
    /// It was not there before.
    Created,
    /// Its content, mode or type changed.
    Modified,
    /// It is no longer there.
    Deleted,
}

impl Change {
    /// `None` if nothing changed, or if all that changed is whether the path is looked into.
    pub(crate) fn between(
        path: &Path,
        before: Option<&Node>,
        after: Option<&Node>,
    ) -> Option<Self> {
        let is_unknown = matches!(
            (before, after),
            (_, Some(Node::Skipped(_))) | (Some(Node::Skipped(_)), Some(_))
        );
        (!is_unknown && !same(before, after)).then(|| Self {
            path: path.into(),
            before: before.cloned(),
            after: after.cloned(),
        })
    }

    /// Relative to the checkout's root if it lies below it, else absolute.
    pub fn path(&self) -> &Path {
        self.path.as_ref()
    }

    /// What happened to it.
    pub fn kind(&self) -> ChangeKind {
        match (&self.before, &self.after) {
            (None, _) => ChangeKind::Created,
            (_, None) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        }
    }

    /// The size of the file before and after, added up.
    pub fn bytes(&self) -> u64 {
        let size = |node: &Option<Node>| match node {
            Some(Node::File { status, .. }) => status.size,
            _ => 0,
        };
        size(&self.before).saturating_add(size(&self.after))
    }

    /// Whether the path is a folder, before and after as far as it exists.
    pub fn is_folder(&self) -> bool {
        self.nodes().all(Node::is_folder)
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.before.iter().chain(&self.after)
    }
}

impl fmt::Display for ChangeKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Created => "created",
            Self::Modified => "modified",
            Self::Deleted => "deleted",
        })
    }
}
