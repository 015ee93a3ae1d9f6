//! Where checkpoints are kept, and the settings for keeping them.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tenter_home::{Project, real_path};

use crate::Reason;
use crate::state::{State, Summary};
use crate::update::is_too_wide;

/// The folder of this version of the format. A later release that changes it reads this one too.
const VERSION: &str = "v1";

/// The checkpoints of all of one user's projects. Building one touches no file.
///
/// Each checkout, which is a worktree or a folder outside git, has a folder of its own:
///
/// ```text
/// undo/v1/PROJECT/CHECKOUT/lock       held by whoever reads or writes the rest
///                          state      replaced last, so it says what is committed
///                          tree-N     the files as the last scan found them
///                          journal    the checkpoints, and what changed after each
///                          objects/   contents, by hash
/// ```
#[derive(Clone, Debug)]
pub struct Store {
    pub(crate) data: PathBuf,
    pub(crate) settings: Settings,
}

/// What is kept, and for how long.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// No copy is made that would take the whole store past this.
    pub max_bytes: u64,
    /// No larger file is copied.
    pub max_file_bytes: u64,
    /// Paths that are never copied or restored, as lines of a `.gitignore` at the root.
    pub exclude: Vec<String>,
    /// Pruning removes older checkpoints, of every project.
    pub keep: Duration,
    /// Pruning removes old copies, of every project, as the store nears this.
    pub prune_near_bytes: u64,
}

impl Default for Settings {
    fn default() -> Self {
        const MAX_BYTES: u64 = 2_000_000_000;
        Self {
            max_bytes: MAX_BYTES,
            max_file_bytes: 100_000_000,
            exclude: Vec::new(),
            keep: Duration::from_secs(14 * 24 * 60 * 60),
            prune_near_bytes: MAX_BYTES,
        }
    }
}

impl Store {
    /// The store in tenter's data folder.
    pub fn new(data: &Path, settings: Settings) -> Self {
        Self { data: data.to_owned(), settings }
    }

    /// The settings that it was built with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The folder that holds it all. It may not exist yet.
    pub fn folder(&self) -> PathBuf {
        self.data.join("undo").join(VERSION)
    }

    /// The disk space that it takes, counting a copy-on-write clone in full.
    pub fn used_bytes(&self) -> u64 {
        self.checkouts().iter().map(|(_, summary)| summary.bytes).sum()
    }

    /// Why the project's checkout is not scanned as a whole, if it is not.
    pub fn why_only_named_files(&self, project: &Project) -> Option<Reason> {
        if is_too_wide(project.root()) {
            return Some(Reason::TooWide);
        }
        Some(State::read(&self.checkout_folder(project)).ok()??.failed_walks?.reason)
    }

    /// `project`, or if it has no checkpoints the nearest folder above it that has, as when an
    /// agent worked from there. A home folder is never chosen in this way.
    pub fn nearest_with_checkpoints(&self, project: &Project) -> Project {
        let above = project.root().ancestors().skip(1).map(Project::find);
        let mut all =
            [project.clone()].into_iter().chain(above.filter(|it| !is_too_wide(it.root())));
        all.find(|it| !self.checkouts_of(it).is_empty()).unwrap_or_else(|| project.clone())
    }

    pub(crate) fn real_data(&self) -> PathBuf {
        real_path(&self.data)
    }

    pub(crate) fn checkout_folder(&self, project: &Project) -> PathBuf {
        self.project_folder(project).join(short_hash(project.root().as_os_str()))
    }

    pub(crate) fn checkouts(&self) -> Vec<(PathBuf, Summary)> {
        self.checkout_folders().filter_map(with_summary).collect()
    }

    pub(crate) fn checkout_folders(&self) -> impl Iterator<Item = PathBuf> + use<> {
        children(self.folder()).flat_map(children)
    }

    pub(crate) fn checkouts_of(&self, project: &Project) -> Vec<(PathBuf, Summary)> {
        self.checkouts_with_id(project.id())
    }

    /// The [ids](Project::id) of the projects with a checkout here. A checkout that no longer
    /// exists is given by its own root.
    pub fn project_ids(&self) -> BTreeSet<PathBuf> {
        let id = |root: PathBuf| {
            let project = Project::find(&root);
            if project.root() == root { project.id().to_owned() } else { root }
        };
        self.checkouts().into_iter().map(|(_, summary)| id(summary.root.into())).collect()
    }

    pub(crate) fn checkouts_with_id(&self, id: &Path) -> Vec<(PathBuf, Summary)> {
        children(self.folder_with_id(id)).filter_map(with_summary).collect()
    }

    fn project_folder(&self, project: &Project) -> PathBuf {
        self.folder_with_id(project.id())
    }

    fn folder_with_id(&self, id: &Path) -> PathBuf {
        self.folder().join(short_hash(id.as_os_str()))
    }
}

/// The other checkouts of the project that has a checkout in `folder`.
pub(crate) fn siblings(folder: &Path) -> impl Iterator<Item = Summary> {
    let all = folder.parent().map(Path::to_owned).into_iter().flat_map(children);
    all.filter(move |other| other != folder).filter_map(|other| Summary::read(&other))
}

fn with_summary(folder: PathBuf) -> Option<(PathBuf, Summary)> {
    Summary::read(&folder).map(|summary| (folder, summary))
}

fn children(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn short_hash(path: &OsStr) -> String {
    blake3::hash(path.as_encoded_bytes()).to_hex()[..20].to_owned()
}
