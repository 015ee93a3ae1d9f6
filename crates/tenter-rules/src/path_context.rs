//! The places that give paths their meaning.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use crate::resolve::{below, real_path};

/// Variables are followed only if their names end so. Others may hold secrets, which would then
/// be quoted in reasons.
const PLACE_SUFFIXES: [&str; 14] = [
    "HOME", "DIR", "PATH", "ROOT", "PREFIX", "_ENV", "TMP", "TEMP", "APPDATA", "POLICY", "USER",
    "SHELL", "EDITOR", "PAGER",
];

/// Stands for `$TMPDIR` where this process has none. The agent's shell may have one, or may put
/// nothing in its place.
pub(crate) const UNSET_TMPDIR: &str = "/tmp/$TMPDIR";

/// Where a session runs: its project, the user's home, tenter's own files and the environment.
///
/// Every path is kept with its symbolic links resolved and `/` between its parts.
#[derive(Clone, Debug)]
pub struct PathContext {
    pub(crate) project: String,
    /// The roots of the repository's other worktrees.
    worktrees: Vec<String>,
    pub(crate) home: Option<String>,
    pub(crate) temporary: Vec<String>,
    pub(crate) tenter_config: Option<String>,
    pub(crate) tenter_data: Option<String>,
    /// Resolved only when a call changes a file, as are the next.
    pub(crate) policy_files: Vec<PathBuf>,
    pub(crate) binary: Option<PathBuf>,
    variables: BTreeMap<String, String>,
}

impl PathContext {
    /// A context that knows only the project's root, and takes nothing from this process.
    pub fn new(project: &Path) -> Self {
        Self {
            project: real_path(project),
            worktrees: Vec::new(),
            home: None,
            temporary: [
                "/tmp",
                "/var/tmp",
                "/dev/shm",
                "/private/tmp",
                "/private/var/tmp",
                "/private/var/folders",
            ]
            .map(String::from)
            .into(),
            tenter_config: None,
            tenter_data: None,
            policy_files: Vec::new(),
            binary: None,
            variables: BTreeMap::new(),
        }
    }

    /// A context with this process's environment, home and temporary folder, and tenter's binary
    /// if this is it.
    pub fn discover(project: &Path) -> Self {
        let mut context = Self::new(project);
        for (name, value) in env::vars_os() {
            if let (Some(name), Some(value)) = (name.to_str(), value.to_str()) {
                context = context.with_variable(name, value);
            }
        }
        if let Some(home) = env::home_dir() {
            context = context.with_home(&home);
        }
        context.binary =
            env::current_exe().ok().filter(|path| path.file_stem() == Some("tenter".as_ref()));
        context.with_temporary(&env::temp_dir())
    }

    /// Adds the root of another worktree, whose files belong to the project too.
    pub fn with_worktree(mut self, root: &Path) -> Self {
        self.worktrees.push(real_path(root));
        self
    }

    /// The root of each worktree, the session's first.
    pub(crate) fn roots(&self) -> impl Iterator<Item = &str> {
        [&self.project].into_iter().chain(&self.worktrees).map(String::as_str)
    }

    /// The root of the worktree that holds `path`. For a path in none, the session's.
    pub(crate) fn root_of(&self, path: &str) -> &str {
        let holding = self.roots().filter(|root| below(path, root).is_some());
        holding.max_by_key(|root| root.len()).unwrap_or(&self.project)
    }

    /// What is left of `path` under the root of its worktree. `None` outside the project.
    pub(crate) fn in_project<'p>(&self, path: &'p str) -> Option<&'p str> {
        below(path, self.root_of(path))
    }

    /// Sets the user's home folder.
    pub fn with_home(mut self, home: &Path) -> Self {
        let home = real_path(home);
        self.variables.insert("HOME".to_owned(), home.clone());
        Self { home: Some(home), ..self }
    }

    /// Adds a temporary folder, in which deletions pass.
    pub fn with_temporary(mut self, folder: &Path) -> Self {
        let folder = real_path(folder);
        if folder != "/" {
            self.temporary.push(folder);
        }
        self
    }

    /// Sets the folders of the user's policy and of tenter's data, which the guard protects.
    pub fn with_tenter_folders(self, config: &Path, data: &Path) -> Self {
        Self { tenter_config: Some(real_path(config)), tenter_data: Some(real_path(data)), ..self }
    }

    /// Adds a policy file for the guard to protect. Files named `tenter.toml` always are.
    pub fn with_policy_file(mut self, file: &Path) -> Self {
        self.policy_files.push(file.to_owned());
        self
    }

    /// Adds an environment variable, if its name says that it holds a place and no secret.
    pub fn with_variable(mut self, name: &str, value: &str) -> Self {
        if PLACE_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)) {
            let value = if cfg!(windows) { value.replace('\\', "/") } else { value.to_owned() };
            self.variables.insert(name.to_owned(), value);
        }
        self
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).or((name == "TMPDIR").then_some(UNSET_TMPDIR))
    }
}
