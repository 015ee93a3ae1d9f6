//! Reads the scripts and build files that a line refers to.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use super::builtins::logical;
use super::{Walker, matches_pattern};
use crate::value::listed;
use crate::{Limit, UNKNOWN, Value, excerpt, join_path};

/// Folders in which package managers keep what they install.
const PACKAGE_FOLDERS: &str = "node_modules vendor .venv venv site-packages";
/// Hidden folders of the home in which people and agents put scripts of their own.
const HOME_SCRIPT_FOLDERS: &str =
    ".local/bin/ .cache/ .claude/ .codex/ .copilot/ .gemini/ .cursor/ .qwen/";
const SYSTEM_FOLDERS: &str =
    "/bin/ /sbin/ /usr/ /etc/ /opt/ /snap/ /nix/ /Applications/ /Library/ /home/linuxbrew/";
/// How many entries of a folder are compared with a pattern.
const MAX_FOLDER_ENTRIES: usize = 2_000;
/// Enough to hold a `#!` line.
const HEAD_BYTES: u64 = 256;

impl Walker<'_> {
    /// The paths that `file` may have, or none if it is not known or not on this machine.
    pub(crate) fn local_paths(&self, file: &Value) -> Vec<String> {
        let paths =
            self.state.folders.iter().map(|folder| logical(&join_path(folder, file.text())));
        let mut paths: Vec<_> =
            paths.filter(|path| !self.state.remote && !path.contains(UNKNOWN)).collect();
        paths.dedup();
        paths
    }

    /// Like [`local_paths`](Self::local_paths), with a `*` in the file's own name expanded.
    pub(crate) fn matching_paths(&self, file: &Value) -> Vec<String> {
        let expand = |path: String| match path
            .rsplit_once('/')
            .filter(|(_, name)| file.glob && name.contains('*'))
        {
            Some((folder, pattern)) => {
                let names = entry_names(folder).filter(|name| {
                    matches_pattern(&name.as_str().into(), &pattern.into()) == Some(true)
                });
                names.map(|name| join_path(folder, &name)).collect()
            }
            None => vec![path],
        };
        self.local_paths(file).into_iter().flat_map(expand).collect()
    }

    /// A path as a reason names it.
    pub(crate) fn display_name(&self, path: &str) -> String {
        excerpt(below(path, self.context.project).unwrap_or(path))
    }

    /// Whether a file belongs to installed software, which is judged by its name like any program.
    pub(crate) fn is_installed(&self, path: &str) -> bool {
        let is_in_package = |path: &str| path.split('/').any(|part| listed(PACKAGE_FOLDERS, part));
        let home = (self.context.variable)("HOME");
        match (
            below(path, self.context.project),
            home.as_deref().and_then(|home| below(path, home)),
        ) {
            (Some(in_project), _) => is_in_package(in_project),
            (_, Some(in_home)) => {
                (in_home.starts_with('.')
                    && !HOME_SCRIPT_FOLDERS.split(' ').any(|folder| in_home.starts_with(folder)))
                    || is_in_package(in_home)
            }
            _ => {
                SYSTEM_FOLDERS.split(' ').any(|folder| path.starts_with(folder))
                    || is_in_package(path)
            }
        }
    }

    /// The nearest file with one of these names, in `folder` or above it.
    pub(crate) fn nearest_file(&self, folder: &str, names: &str) -> Option<String> {
        let folders = Path::new(folder).ancestors().filter_map(Path::to_str);
        let mut paths =
            folders.flat_map(|folder| names.split(' ').map(move |name| join_path(folder, name)));
        paths.find(|path| self.has_file(path))
    }

    pub(crate) fn has_file(&self, path: &str) -> bool {
        !self.state.remote && (self.created.content(path).is_some() || Path::new(path).exists())
    }

    /// What the line has written to a file, or else what the disk holds. `None` if it is missing or binary.
    pub(crate) fn file_text(&mut self, path: &str) -> Result<Option<Value>, Limit> {
        match self.created.content(path) {
            Some(written) => Ok(Some(written.clone())),
            None => self.disk_text(path, |_| true),
        }
    }

    /// The text on disk, if `is_wanted` accepts its first line.
    pub(crate) fn disk_text(
        &mut self,
        path: &str,
        is_wanted: impl FnOnce(&str) -> bool,
    ) -> Result<Option<Value>, Limit> {
        let path = self.created.original_path(path);
        let Ok(about) = fs::metadata(path) else { return Ok(None) };
        if about.is_dir() || path == "/dev/null" {
            return Ok(None);
        } else if !about.is_file() {
            return Err(Limit::ScriptNotAFile);
        }
        let Ok(file) = File::open(path) else { return Ok(None) };
        // A file under `/proc` has no length, and reading one can block.
        let (mut file, mut bytes) = (file.take(about.len()), Vec::new());
        let has_head = file.by_ref().take(HEAD_BYTES).read_to_end(&mut bytes).is_ok();
        let head = String::from_utf8_lossy(&bytes);
        let first_line = head.trim_start_matches('\u{feff}').lines().next().unwrap_or_default();
        if !has_head || first_line.contains('\0') || !is_wanted(first_line) {
            return Ok(None);
        }
        self.budget.script_bytes(usize::try_from(about.len()).unwrap_or(usize::MAX))?;
        Ok(file.read_to_end(&mut bytes).ok().map(|_| {
            let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n").replace('\0', "");
            text.trim_start_matches('\u{feff}').into()
        }))
    }
}

fn entry_names(folder: &str) -> impl Iterator<Item = String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().take(MAX_FOLDER_ENTRIES);
    entries.filter_map(|entry| entry.file_name().into_string().ok())
}

fn below<'p>(path: &'p str, folder: &str) -> Option<&'p str> {
    path.strip_prefix(folder.trim_end_matches('/'))?.strip_prefix('/')
}
