//! Installs one version of an npm package into a cache that many processes share.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use etcetera::BaseStrategy;

/// What packages call this system, the most usual name first.
const SYSTEMS: &[&str] = if cfg!(target_os = "macos") {
    &["darwin"]
} else if cfg!(windows) {
    &["win32"]
} else {
    &["linux", "linuxmusl"]
};
const ARCH: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };

/// An installed npm package.
#[derive(Clone, Debug)]
pub struct Package {
    prefix: PathBuf,
    name: String,
}

impl Package {
    /// The `node_modules` folder that holds the package and its dependencies.
    pub fn modules(&self) -> PathBuf {
        self.prefix.join("node_modules")
    }

    /// The package's own folder.
    pub fn folder(&self) -> PathBuf {
        self.modules().join(&self.name)
    }

    /// One of the programs that the package declares.
    pub fn bin(&self, program: &str) -> PathBuf {
        let launcher = self.modules().join(".bin").join(program);
        if cfg!(windows) { launcher.with_extension("cmd") } else { launcher }
    }

    /// The package `NAME-OS-ARCH` in which it ships its native program for this machine.
    pub fn native_folder(&self) -> Result<PathBuf, InstallError> {
        let folder = |system| self.modules().join(format!("{}-{system}-{ARCH}", self.name));
        let found = SYSTEMS.iter().map(folder).find(|folder| folder.is_dir());
        found.ok_or_else(|| InstallError::Unsupported { package: self.name.clone() })
    }
}

/// Why a package could not be installed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InstallError {
    /// There is no `npm` on `PATH`.
    #[error("{package} comes from npm, and there is no `npm` on PATH; install Node.js first")]
    #[non_exhaustive]
    NoNpm {
        /// The package and its version.
        package: String,
    },
    /// npm ran and failed.
    #[error("npm could not install {package}:\n{output}")]
    #[non_exhaustive]
    Npm {
        /// The package and its version.
        package: String,
        /// What npm said.
        output: String,
    },
    /// The package has no build for this system.
    #[error("{package} has no build for this system")]
    #[non_exhaustive]
    Unsupported {
        /// The package.
        package: String,
    },
    /// The cache cannot be used.
    #[error("cannot install into {}: {cause}; XDG_CACHE_HOME moves it", folder.display())]
    #[non_exhaustive]
    Cache {
        /// The cache folder.
        folder: PathBuf,
        /// What went wrong.
        cause: io::Error,
    },
}

/// The name `PREFIX-OS-ARCH` of the package that holds a program's build for this machine.
pub fn native_package(prefix: &str) -> String {
    format!("{prefix}-{}-{ARCH}", SYSTEMS[0])
}

/// The folder in which tenter keeps what it can download again.
pub fn cache_folder() -> PathBuf {
    // With no home, a shared temporary folder would let another user plant programs in the cache.
    let base = etcetera::choose_base_strategy().map(|platform| platform.cache_dir());
    let base = base.or_else(|_| std::path::absolute(".cache")).unwrap_or_default();
    base.join("tenter")
}

/// Installs `name` at exactly `version` into [`cache_folder`], unless it is there already.
///
/// It says so on stderr when it installs. The package's install scripts are not run.
pub fn install(name: &str, version: &str) -> Result<Package, InstallError> {
    install_in(&cache_folder().join("npm"), name, version)
}

/// As [`install`], into a cache folder of the caller's choice.
pub fn install_in(cache: &Path, name: &str, version: &str) -> Result<Package, InstallError> {
    let spec = format!("{name}@{version}");
    let slot = cache.join(spec.replace('/', "+"));
    let package = Package { prefix: slot.join("ready"), name: name.to_owned() };
    if package.prefix.is_dir() {
        return Ok(package);
    }
    let npm = which::which("npm").or(Err(InstallError::NoNpm { package: spec.clone() }))?;
    let in_cache = |cause| InstallError::Cache { folder: slot.clone(), cause };
    let _turn = take_turn(&slot).map_err(in_cache)?;
    if package.prefix.is_dir() {
        return Ok(package);
    }

    let _ = writeln!(io::stderr(), "Installing {spec} from npm into {} (once)", slot.display());
    let staging = fresh_staging_folder(&slot).map_err(in_cache)?;
    let output = Command::new(npm)
        .args(["install", "--no-audit", "--no-fund", "--ignore-scripts", "--include=optional"])
        .args(["--save-exact", "--prefix", ".", "--", &spec])
        .current_dir(&staging)
        .stdin(Stdio::null())
        .output()
        .map_err(|error| InstallError::Npm { package: spec.clone(), output: error.to_string() })?;
    if !output.status.success() {
        let output = String::from_utf8_lossy(&output.stderr).trim().to_owned();
        return Err(InstallError::Npm { package: spec, output });
    }
    // Only a whole installation ever gets the name that readers look for.
    fs::rename(&staging, &package.prefix).map_err(in_cache)?;
    Ok(package)
}

/// Waits until no other process works in `folder`. The turn ends with the file, or the process.
pub(crate) fn take_turn(folder: &Path) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    let lock = File::create(folder.join("lock"))?;
    lock.lock()?;
    Ok(lock)
}

/// The npm of an installer that was killed may still be writing, so its folder is not used again.
fn fresh_staging_folder(slot: &Path) -> io::Result<tempfile::TempDir> {
    let staging = slot.join("staging");
    let _ = fs::remove_dir_all(&staging);
    fs::create_dir_all(&staging)?;
    tempfile::tempdir_in(staging)
}
