//! Finds the project that a folder belongs to.
//!
//! Only git's files are read. Running git would be slower and would obey the repository's settings.

use std::fs::{self, File};
use std::io::Read;
use std::path::{self, Path, PathBuf};

use crate::POLICY_FILE_NAME;

/// More than any of git's pointer files holds, and than the `[core]` section of its settings.
const MAX_GIT_FILE_BYTES: u64 = 16 * 1024;

/// A project: a repository with all its worktrees, or a plain folder.
///
/// Every path is absolute and has its symbolic links resolved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Project {
    root: PathBuf,
    id: PathBuf,
    git: Option<GitFolders>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct GitFolders {
    own: PathBuf,
    common: PathBuf,
}

impl Project {
    /// The project of `folder`, which need not exist.
    ///
    /// That is the nearest repository. Outside a repository it is the nearest folder with a
    /// `tenter.toml`, or else `folder` itself. A `.git` folder with no `HEAD` is no repository.
    pub fn find(folder: &Path) -> Self {
        let folder = real_path(folder);
        Self::around(&folder).unwrap_or_else(|| Self::plain(&folder))
    }

    /// The root of the worktree that holds the folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// What all worktrees of a repository share: the main worktree's root, or the git folder of a
    /// bare repository. Outside a repository it is the root.
    pub fn id(&self) -> &Path {
        &self.id
    }

    /// The folder with this worktree's `HEAD` and index. `None` outside a repository.
    pub fn git_folder(&self) -> Option<&Path> {
        self.git.as_ref().map(|git| git.own.as_path())
    }

    /// The folder with the repository's objects, references and settings.
    pub fn common_git_folder(&self) -> Option<&Path> {
        self.git.as_ref().map(|git| git.common.as_path())
    }

    /// The roots of the repository's other worktrees that still exist.
    pub fn other_worktrees(&self) -> Vec<PathBuf> {
        let Some(git) = &self.git else { return Vec::new() };
        let entries = fs::read_dir(git.common.join("worktrees")).into_iter().flatten().flatten();
        let linked = entries.filter_map(|entry| linked_worktree(&entry.path()));
        let main = Some(self.id.clone()).filter(|id| *id != git.common);
        main.into_iter().chain(linked).filter(|root| *root != self.root).collect()
    }

    /// The projects that hold this one, as a repository holds its submodule, the nearest first.
    pub fn outer(&self) -> impl Iterator<Item = Self> + use<> {
        let next = |inner: &Self| Self::around(inner.root.parent()?);
        let id = self.id.clone();
        std::iter::successors(next(self), next).filter(move |outer| outer.id != id)
    }

    fn around(folder: &Path) -> Option<Self> {
        let has_policy = |above: &&Path| above.join(POLICY_FILE_NAME).symlink_metadata().is_ok();
        let repository = folder.ancestors().find_map(Self::repository_at);
        repository.or_else(|| folder.ancestors().find(has_policy).map(Self::plain))
    }

    fn plain(root: &Path) -> Self {
        Self { root: root.to_owned(), id: root.to_owned(), git: None }
    }

    fn repository_at(root: &Path) -> Option<Self> {
        let own = git_folder_of(root)?;
        // A downloaded folder can name any repository as its own, and would then share its trust.
        // So the repository must name the folder too.
        let common = pointer(&own, "commondir", "").filter(|common| {
            own.parent() == Some(&common.join("worktrees"))
                && linked_worktree(&own).as_deref() == Some(root)
        });
        let id = common.as_deref().map_or_else(|| root.to_owned(), main_worktree);
        let common = common.unwrap_or_else(|| own.clone());
        Some(Self { root: root.to_owned(), id, git: Some(GitFolders { own, common }) })
    }
}

/// An absolute path without symbolic links, as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    let path = path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolved = path.ancestors().find_map(|above| {
        let (mut real, rest) = (dunce::canonicalize(above).ok()?, path.strip_prefix(above).ok()?);
        real.extend(rest);
        Some(real)
    });
    resolved.unwrap_or(path)
}

/// In a linked worktree or a submodule, `.git` is a file that names the folder.
fn git_folder_of(root: &Path) -> Option<PathBuf> {
    let git = root.join(".git");
    if !git.metadata().ok()?.is_dir() {
        return pointer(root, ".git", "gitdir:");
    }
    git.join("HEAD").symlink_metadata().is_ok().then(|| real_path(&git))
}

/// The worktree of a folder in `.git/worktrees`, if each names the other.
fn linked_worktree(git_folder: &Path) -> Option<PathBuf> {
    let root = pointer(git_folder, "gitdir", "")?.parent()?.to_owned();
    (git_folder_of(&root)? == git_folder).then_some(root)
}

/// A submodule's git folder lies elsewhere, and names its worktree in `core.worktree`.
fn main_worktree(common: &Path) -> PathBuf {
    let configured = || {
        let settings = read(&common.join("config"))?;
        let path = settings.lines().find_map(|line| line.trim().strip_prefix("worktree = "))?;
        Some(real_path(&common.join(path)))
    };
    let belongs = |root: &PathBuf| git_folder_of(root).as_deref() == Some(common);
    let parent = common.parent().map(Path::to_owned).filter(belongs);
    parent.or_else(|| configured().filter(belongs)).unwrap_or_else(|| common.to_owned())
}

/// The path that the file `name` holds after `prefix`. It may be relative to `folder`.
fn pointer(folder: &Path, name: &str, prefix: &str) -> Option<PathBuf> {
    let text = read(&folder.join(name))?;
    Some(real_path(&folder.join(text.strip_prefix(prefix)?.trim())))
}

/// Only a regular file is opened, since reading a pipe may never end.
fn read(file: &Path) -> Option<String> {
    file.metadata().ok().filter(fs::Metadata::is_file)?;
    let mut bytes = Vec::new();
    File::open(file).ok()?.take(MAX_GIT_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
