//! The paths that a call's uses of files stand for, for whoever keeps copies of them.

use std::path::Path;

use crate::FileUse;
use crate::file_use::name_of;
use crate::resolve::{below, path_text};
use crate::wildcard::{self, PATHS_FOLD_CASE};

impl FileUse {
    /// The one file or folder that this is about, and whether what is below it is affected too.
    ///
    /// `None` if that is known only at run time, or for a pattern, whose matches are uses of their own.
    pub fn known_path(&self) -> Option<(&Path, bool)> {
        match (self.tree(), self.split_known()) {
            (Some(folder), _) => Some((folder.as_ref(), true)),
            (None, (file, "")) if !file.is_empty() => Some((file.as_ref(), false)),
            _ => None,
        }
    }

    /// Whether it affects `path`, which is absolute and has no links in its folders.
    pub fn affects(&self, path: &Path) -> bool {
        let (Some((known, recursive)), path) = (self.known_path(), path_text(path)) else {
            return false;
        };
        let is_selected =
            |pattern| wildcard::matches(name_of(pattern), name_of(&path), PATHS_FOLD_CASE);
        below(&path, &path_text(known)).is_some_and(|rest| recursive || rest.is_empty())
            && self.filter.as_deref().is_none_or(is_selected)
    }
}
