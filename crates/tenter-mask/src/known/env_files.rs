//! Finds a project's `.env` files and their kin, and reads the secrets in them.

use std::fs;
use std::path::{Path, PathBuf};

use memchr::memmem;

use super::values::is_long_enough;
use crate::find::{self, LineState};

const MOST_FOLDERS: usize = 64;
const MOST_ENTRIES_IN_A_FOLDER: usize = 2000;
const MOST_FILES: usize = 64;
const LARGEST_FILE: u64 = 256 * 1024;
const MOST_VALUES: usize = 1000;

/// Files of `NAME=value` lines, besides `.env`, `.env.*` and `*.env`.
const VARIABLE_FILES: &[&str] = &[".envrc", ".flaskenv", ".dev.vars", ".secrets"];
/// Files in other formats that exist to hold credentials.
const CREDENTIAL_FILES: &[&str] = &[
    ".git-credentials",
    ".mcp.json",
    ".npmrc",
    ".pypirc",
    ".netrc",
    ".pgpass",
    ".secrets.toml",
    "auth.json",
    "credentials.json",
    "local.settings.json",
    "local.properties",
    "mcp.json",
    "secrets.json",
    "secrets.properties",
    "secrets.toml",
    "secrets.yaml",
    "secrets.yml",
];
/// Files that hold one secret and nothing else, besides Rails's `credentials/*.key`.
const KEY_FILES: &[&str] = &["master.key", ".vault-token", ".vault_pass"];
/// Folders of settings, which are listed wherever another listing shows one.
const SETTINGS_FOLDERS: &[&str] = &[
    "config",
    "credentials",
    "secrets",
    ".secrets",
    ".streamlit",
    ".devcontainer",
    ".cursor",
    ".vscode",
];
/// A file with one of these in its name holds made-up values.
const TEMPLATE_WORDS: &[&str] =
    &["example", "sample", "template", "tpl", "dist", "defaults", "schema"];
/// Folders whose subfolders are projects of their own.
const WORKSPACE_FOLDERS: &[&str] = &["apps", "packages", "services"];
const SKIPPED_FOLDERS: &[&str] = &["node_modules", "target", "vendor", "venv"];

/// Where the files were looked for, and which were found.
#[derive(Default)]
pub(super) struct Listing {
    pub(super) folders: Vec<PathBuf>,
    pub(super) files: Vec<PathBuf>,
    /// Folders of settings that were seen and are not listed yet.
    pending: Vec<PathBuf>,
}

impl Listing {
    /// Looks in each folder from `working_folder` up to `root`, in a repository's top folders,
    /// and in the folders of settings in any of those.
    pub(super) fn of(root: &Path, working_folder: &Path) -> Self {
        let mut listing = Self::default();
        let top = listing.add(root);
        for folder in working_folder.ancestors().take_while(|above| above.starts_with(root)) {
            listing.add(folder);
        }
        listing.add_pending();
        // Any other root may be the home folder, where macOS asks before a subfolder is listed.
        if root.join(".git").exists() {
            let mut nested = Vec::new();
            for folder in &top {
                let subfolders = listing.add(folder);
                if WORKSPACE_FOLDERS.iter().any(|name| folder.ends_with(name)) {
                    nested.extend(subfolders);
                }
            }
            nested.iter().for_each(|folder| drop(listing.add(folder)));
            listing.add_pending();
        }
        listing.files.truncate(MOST_FILES);
        listing
    }

    fn add_pending(&mut self) {
        while let Some(folder) = self.pending.pop() {
            self.add(&folder);
        }
    }

    /// Adds the files in `folder`, and returns its subfolders other than those of settings.
    fn add(&mut self, folder: &Path) -> Vec<PathBuf> {
        let mut subfolders = Vec::new();
        if self.folders.len() == MOST_FOLDERS {
            return subfolders;
        }
        let is_new = !self.folders.iter().any(|listed| listed == folder);
        self.folders.extend(is_new.then(|| folder.to_owned()));
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        for entry in entries.take(MOST_ENTRIES_IN_A_FOLDER) {
            let name = entry.file_name().to_string_lossy().to_ascii_lowercase();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                if SETTINGS_FOLDERS.contains(&&*name) {
                    self.pending.extend(is_new.then(|| entry.path()));
                } else if !name.starts_with('.') && !SKIPPED_FOLDERS.contains(&&*name) {
                    subfolders.push(entry.path());
                }
            } else if is_new && (holds_secrets(&name) || holds_one_key(folder, &name)) {
                self.files.push(entry.path());
            }
        }
        // A `.env` past the limit of entries must not be missed.
        let main = folder.join(".env");
        if is_new && !self.files.contains(&main) && main.is_file() {
            self.files.push(main);
        }
        subfolders.sort();
        subfolders
    }
}

fn holds_secrets(name: &str) -> bool {
    let is_kin =
        holds_variables(name) || CREDENTIAL_FILES.contains(&name) || name.ends_with(".tfvars");
    is_kin && !name.split(['.', '-', '_']).any(|word| TEMPLATE_WORDS.contains(&word))
}

fn holds_one_key(folder: &Path, name: &str) -> bool {
    KEY_FILES.contains(&name) || name.ends_with(".key") && folder.ends_with("credentials")
}

fn holds_variables(name: &str) -> bool {
    name.ends_with(".env")
        || [".env.", ".env-", ".env_", ".dev.vars."].iter().any(|start| name.starts_with(start))
        || VARIABLE_FILES.contains(&name)
}

/// The secrets in `files` that would not also match ordinary text in the project at `root`.
pub(super) fn secrets(files: &[PathBuf], root: &Path) -> Vec<Vec<u8>> {
    let (mut secrets, mut harmless) = (Vec::new(), Vec::new());
    for file in files {
        // Password managers serve `.env` through a named pipe, and opening one would block.
        let is_readable = |file: fs::Metadata| file.is_file() && file.len() <= LARGEST_FILE;
        if !fs::metadata(file).is_ok_and(is_readable) {
            continue;
        }
        let content = fs::read(file).unwrap_or_default();
        let text = content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&content);
        let mut found = Vec::new();
        find::built_in(text, &mut LineState::default(), &mut found);
        let found = find::sort_and_merge(text, found);
        secrets.extend(found.into_iter().map(|finding| text[finding.span].to_vec()));

        let name = file.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        if file.parent().is_some_and(|folder| holds_one_key(folder, &name)) {
            let key = text.trim_ascii();
            secrets.extend(find::in_field(b"password", key).map(|found| key[found.span].to_vec()));
        } else if holds_variables(&name) {
            for (name, value) in find::lines(text).filter_map(|line| variable(&text[line])) {
                let value = default_in_reference(value).unwrap_or(value);
                match find::in_env_file(name, value) {
                    Some(finding) => secrets.push(value[finding.span].to_vec()),
                    None => harmless.push(value.to_vec()),
                }
            }
        }
    }
    harmless.sort();
    // A development password is often also the name of the user, the database or the project.
    let is_also_a_name = |value: &Vec<u8>| {
        harmless.binary_search(value).is_ok()
            || memmem::find(root.as_os_str().as_encoded_bytes(), value).is_some()
    };
    secrets.retain(|value| {
        find::looks_generated(value)
            || is_long_enough(value) && !find::is_common_text(value) && !is_also_a_name(value)
    });
    secrets.truncate(MOST_VALUES);
    secrets
}

/// The innermost default in `${NAME:-default}`, `${NAME-default}` or `${NAME:=default}`.
fn default_in_reference(value: &[u8]) -> Option<&[u8]> {
    std::iter::successors(Some(value), |value| {
        let inner = value.strip_prefix(b"${")?.strip_suffix(b"}")?;
        let end = inner.iter().position(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_')?;
        match &inner[end..] {
            [b':', b'-' | b'=', default @ ..] | [b'-' | b'=', default @ ..] => Some(default),
            _ => None,
        }
    })
    .skip(1)
    .last()
}

/// The name and the value in `NAME=value`, with or without `export`, quotes and a comment.
fn variable(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let equals = memchr::memchr(b'=', line)?;
    let name = line[..equals].trim_ascii();
    let name = name.strip_prefix(b"export ").unwrap_or(name).trim_ascii();
    let value = match line[equals + 1..].trim_ascii() {
        [quote @ (b'"' | b'\'' | b'`'), rest @ ..] => {
            let closes = |&at: &usize| rest[at] == *quote && !rest[..at].ends_with(b"\\");
            &rest[..(0..rest.len()).find(closes).unwrap_or(rest.len())]
        }
        bare => bare[..memmem::find(bare, b" #").unwrap_or(bare.len())].trim_ascii(),
    };
    let is_name = name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(byte));
    is_name.then_some((name, value))
}
