//! Which projects' policies the user has approved, and with what content.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tenter_home::Home;

use crate::{Layer, Note, Owner, PolicyError, files};

const RECORD_VERSION: u32 = 1;
const MAX_RECORD_BYTES: usize = 64 * 1024;

/// Whether a policy file counts in full.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// It does.
    Trusted,
    /// The user has never trusted it.
    Untrusted,
    /// The user trusted it with another content.
    Changed,
}

/// Trusts the project's policy at `file` with the content that it has now, which must be valid.
pub fn trust(file: &Path, home: &Home) -> Result<Layer, PolicyError> {
    let layer = Layer::read(Owner::Project, file)?;
    layer.check_patterns()?;
    let granted = TrustRecord::of(file, home.data()).grant(&layer.hash);
    granted.map_err(|error| unwritable(home, &error))?;
    Ok(layer)
}

/// Ends the trust in the project's policy at `file`, and returns whether there was any.
pub fn distrust(file: &Path, home: &Home) -> Result<bool, PolicyError> {
    TrustRecord::of(file, home.data()).revoke().map_err(|error| unwritable(home, &error))
}

fn unwritable(home: &Home, error: &io::Error) -> PolicyError {
    Note::new(home.data().display(), format!("trust cannot be recorded here: {error}"))
        .help("set TENTER_HOME to a folder that you can write to")
        .into()
}

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    /// For people who look into the folder: the record's name is a hash.
    file: String,
    content: String,
}

/// The record of trust in one project's file.
pub(crate) struct TrustRecord {
    file: PathBuf,
    record: PathBuf,
}

impl TrustRecord {
    /// Trust is tied to the file's place too: a rule that allows `make test` is as safe as the
    /// Makefile beside it.
    pub(crate) fn of(file: &Path, data: &Path) -> Self {
        let file = &std::path::absolute(file).unwrap_or_else(|_| file.to_owned());
        // The file itself may be a link, and stays this project's wherever it leads.
        let mut file_in_project = tenter_home::real_path(file.parent().unwrap_or(file));
        file_in_project.extend(file.file_name());
        let name = blake3::hash(file_in_project.as_os_str().as_encoded_bytes()).to_hex();
        Self { file: file_in_project, record: data.join("trust").join(name.as_str()) }
    }

    /// A record that cannot be read trusts nothing.
    pub(crate) fn judge(&self, content: &blake3::Hash) -> Trust {
        let text = files::read_text(&self.record, MAX_RECORD_BYTES).unwrap_or_default();
        match serde_json::from_str::<Record>(&text) {
            Ok(record) if record.version != RECORD_VERSION => Trust::Untrusted,
            Ok(record) if record.content == content.to_hex().as_str() => Trust::Trusted,
            Ok(_) => Trust::Changed,
            Err(_) => Trust::Untrusted,
        }
    }

    fn grant(&self, content: &blake3::Hash) -> io::Result<()> {
        let record = Record {
            version: RECORD_VERSION,
            file: self.file.display().to_string(),
            content: content.to_string(),
        };
        let folder = self.record.parent().expect("a record lies in a folder");
        tenter_home::create_private(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(&serde_json::to_vec(&record)?)?;
        draft.persist(&self.record)?;
        Ok(())
    }

    /// Returns whether there was a record.
    fn revoke(&self) -> io::Result<bool> {
        if files::is_absent(&self.record) {
            return Ok(false);
        }
        std::fs::remove_file(&self.record).map(|()| true)
    }
}
