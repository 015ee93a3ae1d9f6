//! Installs the programs that tests need, where a machine lacks them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

pub(crate) fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// What `find` finds, if need be after `install`. Only one process installs at a time.
pub(crate) fn ensure(
    find: impl Fn() -> Option<PathBuf>,
    install: impl FnOnce(),
) -> Option<PathBuf> {
    let cache = tenter_testkit::cache_folder();
    fs::create_dir_all(&cache).unwrap();
    // Before the first look, which could find a program that is only half installed.
    let turn = File::create(cache.join("system-packages.lock")).unwrap();
    turn.lock().unwrap();
    find().or_else(|| {
        install();
        find()
    })
}

/// Whether Debian's package could be installed.
pub(crate) fn with_apt(package: &str) -> bool {
    let apt = |args: &[&str]| {
        let mut apt = Command::new("apt-get");
        apt.args(["-qq", "-o", "DPkg::Lock::Timeout=600"]).args(args);
        succeeds(apt.env("DEBIAN_FRONTEND", "noninteractive"))
    };
    is_root() && {
        // One source that cannot be reached need not matter.
        apt(&["update"]);
        apt(&["install", "-y", "--no-install-recommends", package])
    }
}

/// Whether conda-forge's package could be installed in `folder`.
pub(crate) fn with_micromamba(package: &str, folder: &Path) -> bool {
    let mut micromamba = Command::new("micromamba");
    succeeds(micromamba.args(["create", "-qy", "-c", "conda-forge", package, "-p"]).arg(folder))
}

pub(crate) fn succeeds(command: &mut Command) -> bool {
    command.status().is_ok_and(|status| status.success())
}
