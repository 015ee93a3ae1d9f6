//! Which projects' policies the user has approved, and with what content.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tenter_home::{Home, Project};

use crate::include::KeptFile;
use crate::{FILE_NAME, Layer, MAX_POLICY_BYTES, Note, Owner, PolicyError, files, project_file};

const RECORD_VERSION: u32 = 1;
const MAX_RECORD_BYTES: usize = 64 * 1024;
/// JSON escapes at most double a policy's text.
const MAX_INCLUDES_BYTES: usize = 3 * MAX_POLICY_BYTES;
/// How many earlier contents of one project's policy stay trusted.
const MAX_EARLIER_CONTENTS: usize = 500;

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

/// A project's policy, read for the user to look over before they trust it.
#[derive(Debug)]
pub struct TrustRequest {
    /// The policy, with the trust that it has so far.
    pub layer: Layer,
    /// The version that was trusted last, if it was kept.
    pub last_trusted: Option<Layer>,
    record: TrustRecord,
    home: Home,
}

impl TrustRequest {
    /// Reads the policy at `file`, the root of a project or of one of its worktrees. It must be valid.
    pub fn read(file: &Path, home: &Home) -> Result<Self, PolicyError> {
        let record = TrustRecord::of(&project_of(file), home.data());
        let mut layer = Layer::read(Owner::Project, file)?;
        layer.check_all_patterns()?;
        layer.trust = record.judge(&layer.hash);
        Ok(Self { layer, last_trusted: record.last_version(file), record, home: home.clone() })
    }

    /// Trusts the content that was read, whatever the file holds by now.
    pub fn grant(&self) -> Result<(), PolicyError> {
        self.record.grant(&self.layer).map_err(|error| unwritable(&self.home, &error))
    }
}

/// The removal of a project's trusted policy, which the user has not accepted yet.
#[derive(Debug)]
pub struct PendingRemoval {
    /// The version that was trusted last, if it was kept.
    pub last_trusted: Option<Layer>,
    record: TrustRecord,
    home: Home,
}

impl PendingRemoval {
    /// `None` if the project has a policy, has had no trusted one, or its removal was accepted.
    pub fn find(project: &Project, home: &Home) -> Option<Self> {
        let record = TrustRecord::of(project, home.data());
        let file = project_file(project);
        let is_pending = files::is_absent(&file) && record.expects_a_file();
        is_pending.then(|| Self {
            last_trusted: record.last_version(&file),
            record,
            home: home.clone(),
        })
    }

    /// Lets the project be without a policy, until a version is next trusted.
    pub fn accept(&self) -> Result<(), PolicyError> {
        self.record.accept_removal().map_err(|error| unwritable(&self.home, &error))
    }
}

/// Trusts the project's policy at `file` with the content that it has now, which must be valid.
pub fn trust(file: &Path, home: &Home) -> Result<(), PolicyError> {
    TrustRequest::read(file, home)?.grant()
}

/// Ends the trust in every content of the project's policy, and returns whether there was any.
pub fn distrust(file: &Path, home: &Home) -> Result<bool, PolicyError> {
    let record = TrustRecord::of(&project_of(file), home.data());
    record.revoke().map_err(|error| unwritable(home, &error))
}

/// The file itself may be a link, and stays this project's wherever it leads.
fn project_of(file: &Path) -> Project {
    Project::find(&file.with_file_name("."))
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
    /// The hash of the content that was trusted last.
    content: String,
    /// The hashes of those trusted before it, the latest first.
    #[serde(default)]
    earlier: Vec<String>,
    /// Since `content` was trusted, the user has accepted that the project may have no policy.
    #[serde(default)]
    removal_accepted: bool,
}

/// The files that the version last trusted includes.
#[derive(Serialize, Deserialize)]
struct KeptIncludes {
    version: u32,
    files: Vec<KeptFile>,
}

impl Record {
    /// A record that cannot be read trusts nothing.
    fn read(path: &Path) -> Option<Self> {
        let text = files::read_text(path, MAX_RECORD_BYTES).ok()?;
        serde_json::from_str(&text).ok().filter(|record: &Self| record.version == RECORD_VERSION)
    }
}

/// The record of trust in one project's policy.
///
/// Trust is tied to the project too: a rule that allows `make test` is as safe as the Makefile
/// beside it.
#[derive(Debug)]
pub(crate) struct TrustRecord {
    project: Project,
    folder: PathBuf,
}

impl TrustRecord {
    pub(crate) fn of(project: &Project, data: &Path) -> Self {
        Self { project: project.clone(), folder: data.join("trust") }
    }

    pub(crate) fn judge(&self, content: &blake3::Hash) -> Trust {
        match self.contents() {
            contents if contents.contains(&content.to_string()) => Trust::Trusted,
            contents if contents.is_empty() => Trust::Untrusted,
            _ => Trust::Changed,
        }
    }

    /// The version of `file` that was trusted last. Records of version 0.1.0 have none, and a text
    /// that this release cannot read must not stop a project whose file it can.
    pub(crate) fn last_version(&self, file: &Path) -> Option<Layer> {
        let text = files::read_text(&self.text_path(), MAX_POLICY_BYTES).ok()?;
        let name = format!("{}, as last trusted", file.display());
        let layer = Layer::parse(Owner::Project, name, text).ok()?;
        let layer = layer.with_kept_includes(self.kept_includes().unwrap_or_default()).ok()?;
        (self.judge(&layer.hash) == Trust::Trusted).then_some(layer)
    }

    fn kept_includes(&self) -> Option<Vec<KeptFile>> {
        let text = files::read_text(&self.includes_path(), MAX_INCLUDES_BYTES).ok()?;
        let kept: KeptIncludes = serde_json::from_str(&text).ok()?;
        (kept.version == RECORD_VERSION).then_some(kept.files)
    }

    /// Whether a policy was trusted, and its removal has not been accepted since.
    pub(crate) fn expects_a_file(&self) -> bool {
        self.records().next().is_some_and(|record| !record.removal_accepted)
    }

    /// The hashes of the trusted contents, the latest first.
    fn contents(&self) -> Vec<String> {
        self.records().flat_map(|it| [it.content].into_iter().chain(it.earlier)).collect()
    }

    fn records(&self) -> impl Iterator<Item = Record> {
        // Version 0.1.0 kept a record for each worktree.
        let own = Some(self.project.root()).filter(|root| *root != self.project.id());
        let roots = [self.project.id()].into_iter().chain(own);
        roots.filter_map(|root| Record::read(&self.path(root)))
    }

    fn path(&self, root: &Path) -> PathBuf {
        let name = blake3::hash(root.join(FILE_NAME).as_os_str().as_encoded_bytes());
        self.folder.join(name.to_hex().as_str())
    }

    fn text_path(&self) -> PathBuf {
        self.path(self.project.id()).with_extension("toml")
    }

    fn includes_path(&self) -> PathBuf {
        self.path(self.project.id()).with_extension("includes.json")
    }

    fn grant(&self, layer: &Layer) -> io::Result<()> {
        let (id, content) = (self.project.id(), layer.hash.to_string());
        let others = self.contents().into_iter().filter(|other| *other != content);
        let record = Record {
            version: RECORD_VERSION,
            file: id.join(FILE_NAME).display().to_string(),
            earlier: others.take(MAX_EARLIER_CONTENTS).collect(),
            content,
            removal_accepted: false,
        };
        tenter_home::create_private(&self.folder)?;
        let includes = KeptIncludes { version: RECORD_VERSION, files: layer.kept_files() };
        if !includes.files.is_empty() {
            tenter_home::replace_file(&self.includes_path(), &serde_json::to_vec(&includes)?)?;
        }
        tenter_home::replace_file(&self.text_path(), layer.text.as_bytes())?;
        tenter_home::replace_file(&self.path(id), &serde_json::to_vec(&record)?)
    }

    /// The last text stays, for a branch on which the file is present and changes.
    fn accept_removal(&self) -> io::Result<()> {
        let Some(record) = self.records().next() else { return Ok(()) };
        let record = Record { removal_accepted: true, ..record };
        tenter_home::replace_file(&self.path(self.project.id()), &serde_json::to_vec(&record)?)
    }

    /// Returns whether there was a record.
    fn revoke(&self) -> io::Result<bool> {
        let mut roots = self.project.other_worktrees();
        roots.extend([self.project.id(), self.project.root()].map(Path::to_owned));
        let paths = roots
            .iter()
            .map(|root| self.path(root))
            .chain([self.text_path(), self.includes_path()]);
        let mut present = paths.filter(|path| !files::is_absent(path));
        present.try_fold(false, |_, path| std::fs::remove_file(path).map(|()| true))
    }
}
