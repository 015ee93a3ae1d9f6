//! The real Copilot runtime, at the version that tenter is tested with.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use crate::npm::take_turn;
use crate::{InstallError, cache_folder, install};

/// The version that [`install_copilot`] installs.
pub const COPILOT_VERSION: &str = "1.0.102";

/// The path of the real Copilot runtime, at the version that tenter is tested with.
///
/// The first call installs it with `npm` into the user's cache folder, and says so on stderr.
/// Any number of threads and processes may call this at once.
pub fn install_copilot() -> Result<PathBuf, InstallError> {
    let package = install("@github/copilot", COPILOT_VERSION)?;
    let runtime = package.native_folder()?.join(format!("copilot{}", env::consts::EXE_SUFFIX));
    let folder = unpacked_folder();
    unpack(&runtime, &folder).map_err(|cause| InstallError::Cache { folder, cause })?;
    Ok(runtime)
}

/// The runtime unpacks 235 MB on its first start in each home, unless told to share this folder.
pub(crate) fn unpacked_folder() -> PathBuf {
    cache_folder().join(format!("copilot-{COPILOT_VERSION}"))
}

fn unpack(runtime: &Path, folder: &Path) -> io::Result<()> {
    let done = folder.join("unpacked");
    if done.exists() {
        return Ok(());
    }
    let _turn = take_turn(folder)?;
    let home = tempfile::tempdir()?;
    let output = Command::new(runtime)
        .arg("--version")
        .env_clear()
        .envs(crate::sandbox::inherited())
        .envs([("HOME", home.path()), ("COPILOT_PKG_CACHE_HOME", folder)])
        .envs([("COPILOT_OFFLINE", "true"), ("COPILOT_AUTO_UPDATE", "false")])
        .stdin(Stdio::null())
        .output()?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(io::Error::other(format!("the runtime did not start: {}", said.trim())));
    }
    fs::write(done, "")
}
