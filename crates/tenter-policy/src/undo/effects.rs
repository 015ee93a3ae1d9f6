//! What a call can be seen to do to files, in the terms of the store of checkpoints.

use std::env;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tenter_home::{Project, real_path};
use tenter_hooks::{Action, ToolCall};
use tenter_rules::{AnalyzedCall, Effect, FileUse};
use tenter_undo::NamedPath;

/// The list of checkpoints shows this much of a command.
const SUMMARY_BYTES: usize = 400;
/// How many of an unknown tool's texts, and of unknown programs' arguments, are tried as paths.
const MAX_MENTIONS: usize = 200;
const MAX_PATH_BYTES: usize = 4096;

pub(super) struct Effects<'a> {
    pub(super) call: &'a ToolCall,
    /// `None` if the call is past the limits of the analysis.
    pub(super) analysis: Option<&'a AnalyzedCall<'a>>,
}

impl Effects<'_> {
    /// The command or the paths. The store keeps it unmasked, and whoever shows it masks it.
    pub(super) fn summary(&self) -> String {
        let subjects = self.call.tool_use.actions.iter().filter_map(|action| match action {
            Action::Run { command, .. } => Some(command.as_str()),
            Action::Write { path, .. } | Action::Delete { path } => path.to_str(),
            _ => None,
        });
        let mut summary = subjects.collect::<Vec<_>>().join(", ");
        if summary.len() > SUMMARY_BYTES {
            // Half a key would not be recognised by masking, so the cut falls between words.
            let start = &summary[..summary.floor_char_boundary(SUMMARY_BYTES)];
            summary.truncate(start.rfind(char::is_whitespace).unwrap_or(0));
            summary.push_str(" …");
        }
        summary
    }

    /// Only a tool that edits files is known to change nothing but what it names.
    pub(super) fn may_write_elsewhere(&self) -> bool {
        self.analysis.is_none() || !self.is_file_tool()
    }

    pub(super) fn named_paths(&self) -> Vec<NamedPath> {
        let written = self.writes().filter_map(|file| {
            let (path, recursive) = file.known_path()?;
            // Copying into a folder, or unpacking there, does not put all of it at stake.
            let recursive = recursive && matches!(file.effect, Effect::Delete | Effect::Move);
            Some(NamedPath { path: path.to_owned(), is_written: true, recursive })
        });
        let mentioned =
            self.mentions().into_iter().take(MAX_MENTIONS).filter(|path| path.is_file());
        let mentioned = mentioned.map(|path| NamedPath {
            path: real_path(&path),
            is_written: false,
            recursive: false,
        });
        written.chain(mentioned).collect()
    }

    /// The worktree that the call starts in, then the project's others that a command of it runs
    /// in or is given, as `git worktree remove` is. The session started in `folder`, within `home`.
    pub(super) fn checkouts(&self, home: &Project, folder: &Path) -> Vec<Project> {
        let mut roots = home.other_worktrees();
        if roots.is_empty() {
            return vec![home.clone()];
        }
        roots.push(home.root().to_owned());
        let holder = |path: &Path| {
            let path = real_path(path);
            roots
                .iter()
                .filter(|root| path.starts_with(root))
                .max_by_key(|root| root.as_os_str().len())
        };
        let mut chosen =
            vec![holder(&folder.join(&self.call.origin.cwd)).unwrap_or(&roots[roots.len() - 1])];
        let commands = self.analysis.into_iter().flat_map(AnalyzedCall::commands);
        for command in commands.filter(|command| !command.is_read_only()).take(MAX_MENTIONS) {
            for folder in command.folders.iter().map(Path::new) {
                let words = command.arguments().iter().take(MAX_MENTIONS).map(|word| word.text());
                let given = words.filter_map(|word| {
                    let path = real_path(&folder.join(word));
                    // git also takes a worktree's last name for it.
                    let is_named = |root: &Path| {
                        command.program == "git" && !word.is_empty() && root.ends_with(word)
                    };
                    roots.iter().find(|root| **root == path || is_named(root))
                });
                for root in holder(folder).into_iter().chain(given) {
                    if !chosen.contains(&root) {
                        chosen.push(root);
                    }
                }
            }
        }
        chosen.into_iter().map(|root| Project::find(root)).collect()
    }

    /// Whether the call deletes or replaces `path`, and that matters.
    pub(super) fn destroys(&self, path: &Path, project: &Project) -> bool {
        let affects = |file: &FileUse| match file.effect {
            Effect::Delete => file.affects(path),
            _ => file.known_path().is_some_and(|(known, _)| known == path) && path.is_file(),
        };
        self.destructive().any(affects) && !is_scratch(path, project)
    }

    /// The existing paths that the call deletes or replaces, where that matters.
    pub(super) fn destroyed(&self, project: &Project) -> impl Iterator<Item = &Path> {
        let paths = self.destructive().filter_map(|file| Some(file.known_path()?.0));
        paths.filter(move |path| path.exists() && self.destroys(path, project))
    }

    fn destructive(&self) -> impl Iterator<Item = &FileUse> {
        let is_file_tool = self.is_file_tool();
        self.writes().filter(move |file| {
            is_file_tool || matches!(file.effect, Effect::Delete | Effect::Overwrite)
        })
    }

    fn writes(&self) -> impl Iterator<Item = &FileUse> {
        self.analysis.into_iter().flat_map(AnalyzedCall::writes)
    }

    fn is_file_tool(&self) -> bool {
        let actions = &self.call.tool_use.actions;
        let edits = |action| matches!(action, &Action::Write { .. } | &Action::Delete { .. });
        !actions.is_empty() && actions.iter().all(edits)
    }

    /// What may be paths among the arguments of unknown programs, or of an unknown tool.
    fn mentions(&self) -> Vec<PathBuf> {
        let reads = self.analysis.into_iter().flat_map(AnalyzedCall::reads);
        let arguments = reads.filter(|file| file.effect == Effect::Mention);
        let mut paths: Vec<_> =
            arguments.filter_map(|it| Some(it.known_path()?.0.into())).collect();
        let is_known = |action: &Action| matches!(action, Action::Run { .. });
        if !self.is_file_tool() && !self.call.tool_use.actions.iter().any(is_known) {
            let mut values = vec![&self.call.args];
            while let Some(value) = values.pop().filter(|_| paths.len() < MAX_MENTIONS) {
                match value {
                    Value::String(text) if text.len() <= MAX_PATH_BYTES => {
                        paths.push(self.call.origin.cwd.join(text));
                    }
                    Value::Array(items) => values.extend(items),
                    Value::Object(fields) => values.extend(fields.values()),
                    _ => {}
                }
            }
        }
        paths
    }
}

/// The guard lets deletions in temporary folders pass, unless the project is there.
fn is_scratch(path: &Path, project: &Project) -> bool {
    let mut temporary =
        ["/tmp", "/var/tmp", "/dev/shm"].map(PathBuf::from).into_iter().chain([env::temp_dir()]);
    !path.starts_with(project.root())
        && temporary.any(|folder| path.starts_with(real_path(&folder)))
}
