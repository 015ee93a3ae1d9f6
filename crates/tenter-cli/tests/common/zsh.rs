//! The shell of macOS, in which hosts also run commands.

use std::path::PathBuf;

use crate::install;

pub(crate) fn zsh() -> PathBuf {
    install::ensure(|| which::which("zsh").ok(), || _ = install::with_apt("zsh"))
        .expect("these tests need zsh, and can install it only as root with apt")
}
