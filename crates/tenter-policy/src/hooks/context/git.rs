//! The current branch, read from git's files: running git would obey the repository's settings.

use std::path::Path;

use crate::files;

const MAX_BYTES: usize = 4096;

pub(super) fn branch(git_folder: &Path) -> Option<String> {
    let head = files::read_text(&git_folder.join("HEAD"), MAX_BYTES).ok()?;
    let head = head.lines().next()?;
    match head.strip_prefix("ref: refs/heads/") {
        // The reftable format keeps the branch elsewhere, and this stand-in here.
        Some(".invalid") => None,
        Some(branch) => Some(branch.to_owned()),
        None => head
            .get(..12)
            .filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit()))
            .map(|id| format!("none (detached at {id})")),
    }
}
