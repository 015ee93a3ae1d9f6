//! Where this program stays for hooks to run it, and how to install it on another machine.

mod kept;
mod location;

use std::path::PathBuf;
use std::{env, io};

use anyhow::Context;
use tenter_home::{Home, real_path};

use kept::KeptBinary;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Only the release workflow sets this. Any other build must not send people to a registry, where
/// the name may be someone else's.
const IS_PUBLISHED: bool = option_env!("TENTER_PUBLISHED").is_some();

/// One line of `sh` that installs tenter.
pub(crate) const INSTALL_COMMAND: &str = if IS_PUBLISHED {
    concat!("npm install --global tenter@", env!("CARGO_PKG_VERSION"))
} else {
    r#"cargo install --locked --profile quick --git "${TENTER_GIT_URL:?set it to the git URL of tenter}" tenter-cli"#
};

/// What to tell a person who lacks tenter. It needs no escaping in a shell's quotes or in JSON.
pub(crate) const INSTALL_ADVICE: &str = if IS_PUBLISHED {
    "Install it with: npm install --global tenter. Then run: tenter init"
} else {
    "Install it from a checkout of tenter with: \
     cargo install --locked --profile quick --path crates/tenter-cli. Then run: tenter init"
};

/// The absolute path of this binary for a hook: one that outlasts an upgrade and a cleared cache.
///
/// It also makes `bin/tenter` in the data folder run tenter, for hooks that several machines share.
pub(crate) fn lasting_path(home: &Home) -> anyhow::Result<PathBuf> {
    let this = real_path(&env::current_exe().context("cannot tell where this program is")?);
    let kept = KeptBinary::of(home);
    let outcome = match location::lasting_name(&this) {
        Some(name) => kept.link_to(&name).map(|()| name),
        None => kept.copy_from(&this).map(|()| kept.path()),
    };
    outcome.with_context(|| format!("cannot put tenter at {}", kept.path().display()))
}

/// The path by which a hook has the agent's shell run tenter.
///
/// A user's hook and a project's reach tenter by different paths, and either may get a call. So the
/// one in the data folder comes first, and then the host's, which may be a package manager's link.
pub(crate) fn path_for_shell() -> io::Result<PathBuf> {
    let kept = Home::discover().map(|home| KeptBinary::of(&home).path());
    let found = || which::which(env::args_os().next()?).ok();
    let path = kept.ok().filter(|path| path.is_file()).or_else(found);
    path.map_or_else(env::current_exe, std::path::absolute)
}

/// Replaces an earlier tenter's copy, so that the hooks which run it follow an upgrade.
pub(crate) fn upgrade_copy() {
    let Ok(home) = Home::discover() else { return };
    let kept = KeptBinary::of(&home);
    if kept.is_earlier_copy()
        && let Err(error) = env::current_exe().and_then(|this| kept.copy_from(&this))
    {
        tracing::warn!("hooks still run an earlier tenter, {}: {error}", kept.path().display());
    }
}
