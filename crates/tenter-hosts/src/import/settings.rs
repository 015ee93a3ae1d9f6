//! Finds and parses the files that a host's reader asks for.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::CstRootNode;
use serde_json::Value;
use tenter_home::Project;
use tenter_hooks::Decision;

use super::entry::{Area, Meaning};
use super::patterns::{UNKNOWN_FORM, has_blank_specifier};
use super::{PermissionEntry, PermissionLists};
use crate::Scope;

const MAX_FILE_BYTES: u64 = 4 * 1024 * 1024;
/// Entries are compared with each other, which takes too long past this many.
pub(super) const MAX_ENTRIES: usize = 10_000;

/// Where one host's settings are, and what has been read of them.
pub(super) struct Settings {
    pub(super) scope: Scope,
    pub(super) project: Project,
    pub(super) user_folder: Option<PathBuf>,
    pub(super) lists: PermissionLists,
}

impl Settings {
    /// The paths of this scope: from the project's root, or from the user's folder of settings.
    pub(super) fn paths(&self, in_project: &[&str], of_user: &[&str]) -> Vec<PathBuf> {
        let (base, names) = match self.scope {
            Scope::Project => (Some(self.project.root()), in_project),
            Scope::User => (self.user_folder.as_deref(), of_user),
        };
        base.iter().flat_map(|base| names.iter().map(|name| base.join(name))).collect()
    }

    /// The same for the files in a folder that have this extension.
    pub(super) fn paths_in(
        &self,
        in_project: &str,
        of_user: &str,
        extension: &str,
    ) -> Vec<PathBuf> {
        let folders = self.paths(&[in_project], &[of_user]);
        let entries = folders.iter().flat_map(fs::read_dir).flatten().flatten();
        let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
        files.retain(|file| file.extension().is_some_and(|it| it == extension));
        files.sort();
        files
    }

    /// Takes the entries of each file that exists.
    pub(super) fn read_text(
        &mut self,
        files: Vec<PathBuf>,
        mut entries: impl FnMut(&str) -> Result<Vec<PermissionEntry>, String>,
    ) {
        for file in files {
            let found = match text_of(&file) {
                Err(error)
                    if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
                {
                    continue;
                }
                Err(error) => Err(error.to_string()),
                Ok(text) => entries(&text.trim_start_matches('\u{feff}').replace("\r\n", "\n")),
            };
            match found {
                Ok(found) if self.lists.entries.len() + found.len() > MAX_ENTRIES => {
                    let cause = format!("the lists have more than {MAX_ENTRIES} entries");
                    self.lists.unreadable.push((file, cause));
                }
                Ok(found) => {
                    self.lists.entries.extend(found.into_iter().map(|it| (file.clone(), it)))
                }
                Err(cause) => self.lists.unreadable.push((file, cause)),
            }
        }
    }

    /// The same for JSON, which may have comments and trailing commas.
    pub(super) fn read_json(
        &mut self,
        files: Vec<PathBuf>,
        mut entries: impl FnMut(&Value) -> Vec<PermissionEntry>,
    ) {
        self.read_text(files, |text| {
            let json = CstRootNode::parse(text, &ParseOptions::default());
            let json = json.map_err(|error| error.to_string())?.to_serde_value();
            Ok(entries(&json.unwrap_or_default()))
        });
    }
}

fn text_of(file: &Path) -> io::Result<String> {
    let metadata = fs::metadata(file)?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("it is no file of at most {MAX_FILE_BYTES} bytes")));
    }
    fs::read_to_string(file)
}

/// The entries of a list of strings, or of one string. Anything else in it is left out.
pub(super) fn list(
    value: &Value,
    decision: Decision,
    meaning: impl Fn(&str, Decision) -> Meaning,
) -> Vec<PermissionEntry> {
    let entry = |item: &Value| match item.as_str().map(str::trim).filter(|it| !it.is_empty()) {
        Some(text) if decision == Decision::Allow && has_blank_specifier(text) => {
            Meaning::none(Area::Nothing, "it names nothing").entry(text, decision)
        }
        Some(text) => meaning(text, decision).entry(text, decision),
        None => Meaning::none(Area::Nothing, UNKNOWN_FORM).entry(item.to_string(), decision),
    };
    items(value).iter().map(entry).collect()
}

/// The items of a list. Any other value is a list of one, and `null` of none.
pub(super) fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

/// The lists `allow`, `ask` and `deny` of an object.
pub(super) fn three_lists(
    lists: &Value,
    meaning: impl Fn(&str, Decision) -> Meaning,
) -> Vec<PermissionEntry> {
    let decisions = [Decision::Allow, Decision::Ask, Decision::Deny].into_iter();
    decisions.flat_map(|it| list(&lists[it.to_string()], it, &meaning)).collect()
}

/// Names a setting that no rule can stand for, if it is set.
pub(super) fn left_out(parent: &Value, key: &str, why: &'static str) -> Option<PermissionEntry> {
    let entry = || Meaning::none(Area::Nothing, why).entry(key, Decision::Allow);
    (!items(&parent[key]).is_empty()).then(entry)
}
