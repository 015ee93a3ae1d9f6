//! The file that an entry of `include` names.

use std::path::{Path, PathBuf};

use tenter_home::{Project, real_path};

use super::{Fault, packs};
use crate::{Layer, files};

/// The path as the entry names it, and with its links resolved. Nothing is opened.
pub(super) fn resolve(
    entry: &str,
    includer: &Layer,
    project: Option<&Project>,
) -> Result<(PathBuf, PathBuf), Fault> {
    // On Windows, a look at a network path logs in to its server.
    if entry.contains("://") || entry.replace('\\', "/").starts_with("//") {
        return Err(Fault::new("it is not a local file", "include a copy or a checkout of it"));
    }
    if packs::text(entry).is_ok() {
        return Err(Fault::new("it is no file", format!("did you mean `pack:{entry}`?")));
    }
    let named = match entry.strip_prefix("~/") {
        Some(rest) => std::env::home_dir()
            .ok_or_else(|| Fault::new("this user has no home folder", "write the whole path"))?
            .join(rest),
        None if Path::new(entry).is_absolute() => PathBuf::from(entry),
        None => relative(entry, includer, project)?,
    };
    let real = real_path(&named);
    // No other file is opened, so a link cannot lead a project's policy to a key or to `.env`.
    if !real.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
        let help = "name a policy file such as `../team/tenter.toml`, or a pack as `pack:NAME`";
        return Err(Fault::new("it does not lead to a `.toml` file", help));
    }
    Ok((named, real))
}

/// A worktree may lie anywhere, so what it lacks outside itself is sought from the main one.
fn relative(entry: &str, includer: &Layer, project: Option<&Project>) -> Result<PathBuf, Fault> {
    let folder = includer.path.as_deref().and_then(Path::parent).ok_or_else(|| {
        Fault::new(
            "a policy given as text has no folder for it to start at",
            "write the whole path",
        )
    })?;
    let path = folder.join(entry);
    let from_main_worktree = |project: &Project| {
        let below_root = folder.strip_prefix(project.root()).ok()?;
        let leaves = below_root.join(entry).starts_with("..");
        (leaves && files::is_absent(&path)).then(|| project.id().join(below_root).join(entry))
    };
    Ok(project.and_then(from_main_worktree).unwrap_or(path))
}
