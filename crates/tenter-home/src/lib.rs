//! Where tenter keeps the user's policy and data, and which project a folder is in. Internal to tenter.
//!
//! ```
//! let home = tenter_home::Home::at("/srv/tenter");
//! assert!(home.policy_file().ends_with("tenter.toml"));
//! ```

mod claim;
mod project;

use std::env;
use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use etcetera::BaseStrategy;

pub use claim::Claim;
pub use project::{Project, real_path};

/// The name of a policy file.
pub const POLICY_FILE_NAME: &str = "tenter.toml";

/// The folders that hold the user's `tenter.toml` and all of tenter's data.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Home {
    config: PathBuf,
    data: PathBuf,
}

/// Neither `TENTER_HOME` nor the platform names a folder for this user.
#[derive(Debug, thiserror::Error)]
#[error("this user has no home folder; set TENTER_HOME to a private folder")]
pub struct NoHome;

impl Home {
    /// `TENTER_HOME`, else the platform's usual folders.
    pub fn discover() -> Result<Self, NoHome> {
        if let Some(folder) = env::var_os("TENTER_HOME").filter(|folder| !folder.is_empty()) {
            return std::path::absolute(folder).map(Self::at).or(Err(NoHome));
        }
        let platform = etcetera::choose_base_strategy().or(Err(NoHome))?;
        Ok(Self {
            config: platform.config_dir().join("tenter"),
            data: platform.data_dir().join("tenter"),
        })
    }

    /// One folder for both the policy and the data, as `TENTER_HOME` gives.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        Self { config: folder.clone(), data: folder }
    }

    /// The folder of the user's policy.
    pub fn config(&self) -> &Path {
        &self.config
    }

    /// The folder of the log, the masking key and the trust records. It may not exist yet.
    pub fn data(&self) -> &Path {
        &self.data
    }

    /// The user's policy. It may not exist.
    pub fn policy_file(&self) -> PathBuf {
        self.config.join(POLICY_FILE_NAME)
    }
}

/// Creates a folder and its missing parents so that only this user can enter them.
pub fn create_private(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// Writes a file that only this user can read. A reader sees the old content or the new, whole.
pub fn replace_file(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    draft.write_all(content)?;
    draft.persist(path)?;
    Ok(())
}

/// Removes the files in `folder` whose names start with `prefix` and that were
/// last written more than `age` ago.
///
/// What cannot be removed now is tried again the next time.
pub fn remove_old_files(folder: &Path, prefix: &str, age: Duration) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix)) {
        let written = entry.metadata().and_then(|metadata| metadata.modified());
        if written.is_ok_and(|time| time.elapsed().is_ok_and(|elapsed| elapsed > age)) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
