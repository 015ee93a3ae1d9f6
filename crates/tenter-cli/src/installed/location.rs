//! Tells a place where the binary stays from one that a package manager will clear or rename.

use std::env;
use std::path::{Path, PathBuf};

use tenter_home::real_path;

use super::VERSION;

/// A path that leads to `binary` and lasts. A package manager's link on `PATH` comes first, since
/// it outlives the version that it points to.
pub(super) fn lasting_name(binary: &Path) -> Option<PathBuf> {
    let on_path = which::which_all_global("tenter").into_iter().flatten();
    let links = on_path
        .filter(|found| real_path(found) == binary)
        .filter_map(|found| std::path::absolute(found).ok());
    links.chain([binary.to_owned()]).find(|name| name.parent().is_some_and(is_lasting))
}

fn is_lasting(folder: &Path) -> bool {
    // An unpacked archive, or a version manager's folder. A link such as `current` does last.
    let is_for_one_version = folder.to_string_lossy().contains(VERSION);
    let folder = real_path(folder);
    !(is_for_one_version
        || folder.starts_with(real_path(&env::temp_dir()))
        || is_in_local_node_modules(&folder)
        || is_in_python_environment(&folder))
}

/// A project's packages, or the cache of `npx`. npm upgrades its global packages in place.
fn is_in_local_node_modules(folder: &Path) -> bool {
    let outermost = folder.ancestors().filter(|above| above.ends_with("node_modules")).last();
    outermost.is_some_and(|modules| {
        let prefix = modules.ancestors().nth(2).filter(|_| modules.ends_with("lib/node_modules"));
        !prefix.is_some_and(|prefix| prefix.join("bin/tenter").is_symlink())
    })
}

/// A virtual environment, which `uvx` and `pipx run` also make, or one of conda's.
fn is_in_python_environment(folder: &Path) -> bool {
    let root = folder.parent().unwrap_or(folder);
    ["pyvenv.cfg", "conda-meta"].iter().any(|marker| root.join(marker).exists())
}
