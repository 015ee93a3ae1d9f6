//! The projects in which this user has set a host up, and has not run `tenter init --remove`.
//!
//! Conditional hooks act in them even on a branch that lacks the project's own hooks. Those hooks
//! go when the last of the projects does.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tenter_home::{Home, Project};
use tenter_hosts::{Adapter, HostSettings, Scope};

/// It has a folder for each host, with one file for each project, which holds the project's root.
const FOLDER: &str = "set-up-v1";

pub(super) struct SetUpProjects {
    adapter: &'static Adapter,
    folder: PathBuf,
}

impl SetUpProjects {
    pub(super) fn of(adapter: &'static Adapter, home: &Home) -> Self {
        Self { adapter, folder: home.data().join(FOLDER).join(adapter.host.name) }
    }

    pub(super) fn add(&self, root: &Path) -> io::Result<()> {
        tenter_home::create_private(&self.folder)?;
        fs::write(self.file(root), &*root.to_string_lossy())
    }

    /// Adds the session's repository if it has the hooks, as one that was cloned or moved may.
    pub(super) fn add_if_set_up(&self, settings: &HostSettings) -> io::Result<()> {
        let root = settings.set_up_root();
        // Linked worktrees come and go.
        let is_new = |root: &PathBuf| !self.file(root).exists() && Project::find(root).id() == root;
        root.filter(is_new).map_or(Ok(()), |root| self.add(&root))
    }

    pub(super) fn remove(&self, root: &Path) -> io::Result<()> {
        let file = self.file(root);
        if file.exists() { fs::remove_file(file) } else { Ok(()) }
    }

    /// Forgets this worktree, and the main one unless that still has the hooks.
    pub(super) fn remove_project(&self, project: &Project) -> io::Result<()> {
        self.remove(project.root())?;
        let main = HostSettings::discover(self.adapter, project.id());
        if main.is_some_and(|main| main.has_hooks(Scope::Project)) {
            return Ok(());
        }
        self.remove(project.id())
    }

    /// Whether `project` is one of them, lies in one, or is a worktree of one.
    pub(super) fn cover(&self, project: &Project) -> bool {
        let mut projects = [project.clone()].into_iter().chain(project.outer());
        projects.any(|it| self.file(it.root()).exists() || self.file(it.id()).exists())
    }

    /// Their roots, in order. One that no longer exists was either moved or deleted.
    pub(super) fn roots(&self) -> Vec<PathBuf> {
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let roots = files.filter_map(|file| fs::read_to_string(file.path()).ok());
        let mut roots: Vec<_> = roots.map(PathBuf::from).collect();
        roots.sort();
        roots
    }

    fn file(&self, root: &Path) -> PathBuf {
        self.folder.join(blake3::hash(root.to_string_lossy().as_bytes()).to_hex().as_str())
    }
}
