//! A repository's checked-out branch, branches and settings, read from its files.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use tenter_home::Project;
use tenter_shell::{UNKNOWN, git_config_entries};

use crate::PathContext;
use crate::resolve::{MAX_ENTRIES, nearest_entries, normalize, real_path};

/// Room for the `packed-refs` of a repository with a hundred thousand references.
const MAX_FILE_BYTES: u64 = 16 * 1024 * 1024;
/// How many files of settings are read for one repository, the included ones counted.
const MAX_CONFIG_FILES: usize = 32;

/// A folder with its links resolved, unless a part of its path is known only at run time.
pub(super) fn known_folder(path: &str) -> Option<String> {
    (!path.contains(UNKNOWN)).then(|| normalize(&real_path(Path::new(path))))
}

/// One worktree of a repository.
#[derive(Debug)]
pub(super) struct Worktree {
    pub(super) root: String,
    own: PathBuf,
    common: PathBuf,
}

impl Worktree {
    pub(super) fn around(path: &str) -> Option<Self> {
        let project = Project::find(Path::new(path));
        let (own, common) =
            (project.git_folder()?.to_owned(), project.common_git_folder()?.to_owned());
        Some(Self { root: real_path(project.root()), own, common })
    }

    /// The checked-out branch: `None` if there is none, and [`UNKNOWN`] if it cannot be told.
    pub(super) fn head(&self) -> Option<String> {
        let Some(head) = read(&self.own.join("HEAD")) else { return Some(UNKNOWN.into()) };
        let Some(reference) = head.trim().strip_prefix("ref:") else {
            // A rebase detaches `HEAD`, and moves its branch there when it ends.
            let rebased = ["rebase-merge", "rebase-apply"]
                .iter()
                .find_map(|folder| read(&self.own.join(folder).join("head-name")))?;
            return rebased.trim().strip_prefix("refs/heads/").map(str::to_owned);
        };
        // The reftable format keeps the branch elsewhere, and this stand-in here.
        let name = reference.trim().strip_prefix("refs/heads/").filter(|name| *name != ".invalid");
        Some(name.map_or(UNKNOWN.into(), str::to_owned))
    }

    /// The names of the references under `prefix`, such as `refs/heads/`.
    pub(super) fn references(&self, prefix: &str) -> Vec<String> {
        let folder = real_path(&self.common.join(prefix));
        let loose = nearest_entries(&folder, MAX_ENTRIES);
        let loose = loose.iter().filter(|path| Path::new(path).is_file());
        let loose = loose.filter_map(|path| path.strip_prefix(&folder)?.strip_prefix('/'));
        let packed = read(&self.common.join("packed-refs")).unwrap_or_default();
        let packed = packed.lines().filter_map(|line| line.split_once(' ')?.1.strip_prefix(prefix));
        loose.chain(packed).map(str::to_owned).collect()
    }
}

/// Git's settings, the weakest first. Included files count on whatever condition.
#[derive(Clone, Default)]
pub(super) struct Settings(pub(super) Vec<(String, String)>);

impl Settings {
    pub(super) fn read(worktree: Option<&Worktree>, context: &PathContext) -> Self {
        let home = context.home.as_deref().map(Path::new);
        let config_home = context.variable("XDG_CONFIG_HOME").map(PathBuf::from);
        let files = [
            Some(PathBuf::from("/etc/gitconfig")),
            config_home.or(home.map(|home| home.join(".config"))).map(|it| it.join("git/config")),
            home.map(|home| home.join(".gitconfig")),
            worktree.map(|it| it.common.join("config")),
            worktree.map(|it| it.own.join("config.worktree")),
        ];
        let (mut settings, mut files_left) = (Self::default(), MAX_CONFIG_FILES);
        files.iter().flatten().for_each(|file| settings.add_file(file, home, &mut files_left));
        settings
    }

    pub(super) fn of_submodules(worktree: &Worktree) -> Self {
        Self(git_config_entries(
            &read(&Path::new(&worktree.root).join(".gitmodules")).unwrap_or_default(),
        ))
    }

    fn add_file(&mut self, file: &Path, home: Option<&Path>, files_left: &mut usize) {
        let Some(left) = files_left.checked_sub(1) else { return };
        *files_left = left;
        for (name, value) in git_config_entries(&read(file).unwrap_or_default()) {
            if name.starts_with("include") && name.ends_with(".path") {
                let in_home =
                    value.strip_prefix("~/").zip(home).map(|(rest, home)| home.join(rest));
                self.add_file(
                    &in_home.unwrap_or_else(|| file.with_file_name("").join(&value)),
                    home,
                    files_left,
                );
            } else {
                self.0.push((name, value));
            }
        }
    }

    /// Adds a setting whose name is written in any letter case.
    pub(super) fn set(&mut self, name: &str, value: &str) {
        let (section, rest) = name.split_once('.').unwrap_or((name, ""));
        let (subsection, key) = rest.split_at(rest.rfind('.').map_or(0, |dot| dot + 1));
        let name =
            format!("{}.{subsection}{}", section.to_ascii_lowercase(), key.to_ascii_lowercase());
        self.0.push((name, value.to_owned()));
    }

    pub(super) fn values(&self, name: &str) -> Vec<&str> {
        self.0.iter().filter(|(key, _)| key == name).map(|(_, value)| value.as_str()).collect()
    }

    pub(super) fn value(&self, name: &str) -> Option<&str> {
        self.values(name).pop()
    }

    /// The subsection and the value of each `section.SUBSECTION.key`.
    pub(super) fn each<'s>(
        &'s self,
        section: &'s str,
        key: &'s str,
    ) -> impl Iterator<Item = (&'s str, &'s str)> {
        self.0.iter().filter_map(move |(name, value)| {
            let inner = name.strip_prefix(section)?.strip_suffix(key)?;
            Some((inner.strip_prefix('.')?.strip_suffix('.')?, value.as_str()))
        })
    }

    /// The remote that a command uses on `branch` when it names none.
    pub(super) fn default_remote(&self, branch: &str, pushes: bool) -> &str {
        let for_pushes = || {
            self.value(&format!("branch.{branch}.pushremote"))
                .or_else(|| self.value("remote.pushdefault"))
        };
        let remote = pushes.then(for_pushes).flatten();
        remote.or_else(|| self.value(&format!("branch.{branch}.remote"))).unwrap_or("origin")
    }
}

/// Only a regular file is opened, since reading a pipe may never end.
fn read(file: &Path) -> Option<String> {
    file.metadata().ok().filter(fs::Metadata::is_file)?;
    let mut bytes = Vec::new();
    File::open(file).ok()?.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
