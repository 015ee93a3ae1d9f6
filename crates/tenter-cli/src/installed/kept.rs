//! `bin/tenter` in the data folder: a copy of the binary, or a link to one that stays where it is.
//!
//! The guard protects it as it does all of that folder.

use std::cmp::Ordering;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{env, io};

use semver::Version;
use tenter_home::{Home, real_path};

use super::VERSION;

pub(super) struct KeptBinary {
    folder: PathBuf,
}

impl KeptBinary {
    pub(super) fn of(home: &Home) -> Self {
        Self { folder: home.data().join("bin") }
    }

    pub(super) fn path(&self) -> PathBuf {
        self.folder.join("tenter").with_extension(env::consts::EXE_EXTENSION)
    }

    pub(super) fn is_earlier_copy(&self) -> bool {
        self.copy_compared_with_this() == Some(Ordering::Less)
    }

    /// Copies `binary` here, unless a later tenter's copy is here already.
    pub(super) fn copy_from(&self, binary: &Path) -> io::Result<()> {
        let _lock = self.lock()?;
        self.write_copy(binary)
    }

    /// Links to `binary`. A copy stays a copy, since hooks name it and must outlast `binary`.
    #[cfg(unix)]
    pub(super) fn link_to(&self, binary: &Path) -> io::Result<()> {
        let _lock = self.lock()?;
        if self.is_copy() {
            return self.write_copy(binary);
        }
        // `binary` may itself lead through this link, which must not become a loop.
        if self.leads_to(binary) {
            return Ok(());
        }
        let link = |new: &Path| std::os::unix::fs::symlink(binary, new);
        let new = tempfile::Builder::new().make_in(&self.folder, link)?;
        Ok(new.into_temp_path().persist(self.path())?)
    }

    /// Windows lets few users make links.
    #[cfg(not(unix))]
    pub(super) fn link_to(&self, binary: &Path) -> io::Result<()> {
        self.copy_from(binary)
    }

    /// A hook that starts meanwhile gets the old binary or the new one, whole.
    fn write_copy(&self, binary: &Path) -> io::Result<()> {
        let is_later = self.copy_compared_with_this() == Some(Ordering::Greater);
        if is_later || (self.is_copy() && self.leads_to(binary)) {
            return Ok(());
        }
        let mut new = tempfile::NamedTempFile::new_in(&self.folder)?;
        let mut source = File::open(binary)?;
        io::copy(&mut source, new.as_file_mut())?;
        new.as_file().set_permissions(source.metadata()?.permissions())?;
        new.as_file().sync_all()?;
        // A file that is open for writing cannot be run.
        let new = new.into_temp_path();
        if cfg!(windows) && self.is_copy() {
            // A running program can be renamed there, but not replaced.
            fs::rename(self.path(), self.path().with_extension("old"))?;
        }
        new.persist(self.path())?;
        fs::write(self.version_file(), VERSION)
    }

    fn leads_to(&self, binary: &Path) -> bool {
        real_path(&self.path()) == real_path(binary)
    }

    fn is_copy(&self) -> bool {
        self.path().symlink_metadata().is_ok_and(|metadata| metadata.is_file())
    }

    /// A copy of unknown version counts as earlier.
    fn copy_compared_with_this(&self) -> Option<Ordering> {
        self.is_copy().then(|| {
            let noted = fs::read_to_string(self.version_file()).unwrap_or_default();
            Version::parse(noted.trim()).ok().cmp(&Version::parse(VERSION).ok())
        })
    }

    fn version_file(&self) -> PathBuf {
        self.folder.join("version")
    }

    fn lock(&self) -> io::Result<File> {
        tenter_home::create_private(&self.folder)?;
        let lock = File::create(self.folder.join("lock"))?;
        lock.lock()?;
        Ok(lock)
    }
}
