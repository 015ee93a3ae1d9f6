//! Reads the permission lists in the hosts' own settings, for `tenter init --import`.
//!
//! Each host's module knows its files and its syntax. An entry that allows is carried over only as
//! a condition that covers no more than it did.

mod claude;
mod codex;
mod copilot;
mod cursor;
mod entry;
mod gemini;
mod opencode;
mod patterns;
mod qwen;
mod settings;
mod vscode;

use std::path::{Path, PathBuf};

use tenter_home::Project;

use crate::{Adapter, HostSettings, Scope};
pub use entry::{Condition, ConditionKind, PermissionEntry};
use settings::Settings;

type Reader = fn(&mut Settings);

/// Each host's name, and the reader of its lists.
const READERS: [(&str, Reader); 8] = [
    ("claude", claude::read),
    ("codex", codex::read),
    ("copilot", copilot::read),
    ("cursor", cursor::read),
    ("gemini", gemini::read),
    ("opencode", opencode::read),
    ("qwen", qwen::read),
    ("vscode", vscode::read),
];

/// Files through which an edit gets code run. Hosts ask about such files whatever their lists allow.
pub const PROTECTED_BY_HOSTS: [&str; 12] = [
    ".git",
    ".gitconfig",
    ".gitmodules",
    ".husky",
    ".vscode",
    "*.code-workspace",
    ".idea",
    ".devcontainer",
    "./.claude",
    ".mcp.json",
    ".npmrc",
    ".envrc",
];

/// What one host's settings say about permissions.
#[derive(Debug, Default)]
pub struct PermissionLists {
    /// The host's name.
    pub host: &'static str,
    /// The entries, each with its file.
    pub entries: Vec<(PathBuf, PermissionEntry)>,
    /// The files that cannot be read, each with the cause.
    pub unreadable: Vec<(PathBuf, String)>,
}

impl PermissionLists {
    /// The lists of every host, for the project around `folder` or for this user.
    pub fn read_all(folder: &Path, scope: Scope) -> Vec<Self> {
        let read = |(host, read): (&'static str, Reader)| {
            let known = Adapter::named(host).and_then(|it| HostSettings::discover(it, folder));
            let mut settings = Settings {
                scope,
                project: Project::find(folder),
                user_folder: known.map(|settings| settings.user_folder().to_owned()),
                lists: Self { host, ..Self::default() },
            };
            read(&mut settings);
            settings.lists
        };
        READERS.into_iter().map(read).collect()
    }

    /// Leaves out a project's entries that allow what one of the user's own restricts.
    ///
    /// The host joins the two lists, and as a rule the entry would hold on other hosts too.
    pub fn drop_limited_by(&mut self, restrictions: &[&PermissionEntry]) {
        for (_, entry) in &mut self.entries {
            if entry.allows()
                && entry.condition.is_ok()
                && let Some(limit) = restrictions.iter().find(|limit| limit.limits(entry))
            {
                entry.condition = Err(format!(
                    "`{}` in your own settings limits it; import those first, with `--user`",
                    limit.text
                ));
            }
        }
    }

    /// Leaves out the entries that would change meaning, since tenter lets the strictest rule win.
    ///
    /// Call it last: an entry that allows goes whenever an exception to it has been left out.
    pub fn drop_conflicts(&mut self) {
        let all: Vec<_> = self.entries.iter().map(|(_, entry)| entry.clone()).collect();
        for (_, entry) in self.entries.iter_mut().filter(|(_, entry)| entry.condition.is_ok()) {
            if let Some(other) = all.iter().find(|other| other.is_exception_to(entry)) {
                let why =
                    format!("`{}` is an exception to it, which rules cannot make", other.text);
                entry.condition = Err(why);
            }
        }
        let is_lost = |entry: &&PermissionEntry| entry.condition.is_err() && !entry.allows();
        let entries = self.entries.iter().map(|(_, entry)| entry);
        let lost: Vec<_> = entries.filter(is_lost).cloned().collect();
        let allowing =
            self.entries.iter_mut().filter(|(_, it)| it.allows() && it.condition.is_ok());
        for (_, entry) in allowing {
            if !self.unreadable.is_empty() {
                entry.condition = Err("a file that cannot be read may limit it".to_owned());
            } else if let Some(limit) = lost.iter().find(|lost| lost.limits(entry)) {
                entry.condition = Err(format!("`{}` limits it, and is left out", limit.text));
            }
        }
    }
}
