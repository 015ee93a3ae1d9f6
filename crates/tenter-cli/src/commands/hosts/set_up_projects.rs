//! The projects in which this user has run `tenter init`.
//!
//! They share the conditional hooks in the user's settings, which go when the last of them does.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tenter_home::Home;
use tenter_hosts::{Adapter, HostSettings, Scope};

/// It has one file for each project, which holds the project's root.
const FOLDER: &str = "set-up-v1";

pub(super) fn add(root: &Path, home: &Home) -> io::Result<()> {
    let (folder, root) = (home.data().join(FOLDER), root.to_string_lossy());
    tenter_home::create_private(&folder)?;
    fs::write(folder.join(blake3::hash(root.as_bytes()).to_hex().as_str()), &*root)
}

/// The roots of those that still have this host's hooks.
pub(super) fn with_hooks(adapter: &'static Adapter, home: &Home) -> Vec<PathBuf> {
    let files = fs::read_dir(home.data().join(FOLDER)).into_iter().flatten().flatten();
    let roots = files.filter_map(|file| fs::read_to_string(file.path()).ok()).map(PathBuf::from);
    let has_hooks = |root: &PathBuf| {
        HostSettings::discover(adapter, root).is_some_and(|settings| {
            settings.project.root() == root && settings.has_hooks(Scope::Project)
        })
    };
    let mut roots: Vec<_> = roots.filter(has_hooks).collect();
    roots.sort();
    roots
}
