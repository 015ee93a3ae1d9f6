//! `after_write`: a formatter or linter on the files that a call has changed.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};

use tenter_hooks::{Action, CHECKPOINT_TIME, Origin, ToolCall, ToolUse};
use tenter_rules::{AnalyzedCall, Command, FileUse};
use tenter_shell::listed;

use super::{FILES, Program, Runner};
use crate::format::RunEvent;
use crate::{Call, Layers};

/// So many files are matched against the conditions at once, well within the analysis's limits.
const FILES_PER_ANALYSIS: usize = 500;
/// The names that one command line takes. Windows runs a `.cmd` through a shell that allows 8 KiB.
const NAME_BYTES_PER_RUN: usize = if cfg!(windows) { 6_000 } else { 100_000 };
/// How many of the files that a program has changed are named to the model.
const FILES_NAMED: usize = 10;
/// These bring back what was committed. To format it would leave a clean checkout changed.
const GIT_RESTORING: &str = "checkout switch restore reset stash pull merge rebase revert cherry-pick bisect worktree \
     clone submodule";

impl Runner {
    /// The absolute paths that the call has created, changed or deleted.
    ///
    /// Its checkpoint knows them. Without one, they are those that the call names.
    pub(super) fn changed_files(
        &self,
        ended: &ToolCall,
        call: &Call<'_>,
        has_failed: bool,
    ) -> Vec<PathBuf> {
        let found = self.layers.analyze(call).ok();
        if found.as_ref().is_some_and(AnalyzedCall::is_read_only) {
            return Vec::new();
        }
        (self.grant)(CHECKPOINT_TIME);
        let seen = self.layers.checkpoints().and_then(|it| it.changed_so_far(ended));
        let mut files = seen.unwrap_or_else(|| {
            let named = found.iter().filter(|_| !has_failed).flat_map(AnalyzedCall::writes);
            named.filter_map(|file| Some(file.known_path()?.0.to_owned())).collect()
        });
        files.sort();
        files.dedup();
        files
    }

    pub(super) fn after_write(
        &self,
        call: &Call<'_>,
        changed: &[PathBuf],
        origin: &Origin,
    ) -> Option<String> {
        if changed.is_empty() || self.layers.analyze(call).is_ok_and(|it| only_restores(&it)) {
            return None;
        }
        // A program runs outside the host's sandbox, so no link may lead it out of the project.
        let root = self.layers.root();
        let roots = [self.layers.project.other_worktrees(), vec![root.to_owned()]].concat();
        let is_own_file = |path: &&PathBuf| {
            roots.iter().any(|root| path.starts_with(root))
                && path.symlink_metadata().is_ok_and(|it| it.is_file())
        };
        let changed = Vec::from_iter(changed.iter().filter(is_own_file).cloned());
        let mut messages = Vec::new();
        for program in self.layers.programs(RunEvent::AfterWrite) {
            let files = program.chosen_files(call, &changed, &self.layers);
            if !files.is_empty() {
                messages.extend(self.run_on(program, &files, origin));
            }
        }
        (!messages.is_empty()).then(|| messages.join("\n\n"))
    }

    /// What the model is told: the files that are no longer as it wrote them, and the complaint.
    fn run_on(&self, program: Program<'_>, files: &[&Path], origin: &Origin) -> Vec<String> {
        let names = Vec::from_iter(files.iter().map(|file| argument(file, self.layers.root())));
        let takes_files = program.run.program.iter().any(|word| word == FILES);
        let batches = if takes_files { batches(&names) } else { vec![&[][..]] };
        let before = Vec::from_iter(files.iter().map(|file| content_hash(file)));
        let outcome = self.start(program, &batches, &[], origin);

        let name = &program.run.name;
        let altered = (0..files.len()).filter(|&at| content_hash(files[at]) != before[at]);
        let mut altered = Vec::from_iter(altered.map(|at| format!("{:?}", names[at])));
        if altered.len() > FILES_NAMED {
            let more = altered.drain(FILES_NAMED..).count();
            altered.push(format!("and {more} more"));
        }
        let notice = (!altered.is_empty()).then(|| {
            let files = altered.join(", ");
            format!(
                "After this call, `{name}` changed {files}. Read a file again before you edit it."
            )
        });
        let complaint = outcome
            .err()
            .map(|fault| format!("On the files that this call changed, `{name}` {fault}"));
        notice.into_iter().chain(complaint).collect()
    }
}

impl Program<'_> {
    /// Whether the call, with all that it has changed, meets the conditions.
    pub(super) fn is_due_after(
        self,
        call: &Call<'_>,
        changed: &[PathBuf],
        layers: &Layers,
    ) -> bool {
        if self.run.write.is_some() && self.run.read.is_none() {
            return !self.chosen_files(call, changed, layers).is_empty();
        }
        let tool = with_writes(call.tool, &changed[..changed.len().min(FILES_PER_ANALYSIS)]);
        let found = layers.analyze(&Call { tool: &tool, ..*call });
        found.map_or(true, |found| self.conditions.find(&found).is_some())
    }

    /// Those of the `changed` files that meet the conditions, if the call meets the rest.
    fn chosen_files<'f>(
        self,
        call: &Call<'_>,
        changed: &'f [PathBuf],
        layers: &Layers,
    ) -> Vec<&'f Path> {
        let choose = |files: &'f [PathBuf]| {
            let tool = with_writes(call.tool, files);
            let found = layers.analyze(&Call { tool: &tool, ..*call }).ok();
            let found = found.as_ref().filter(|found| self.conditions.find(found).is_some());
            let met = found.into_iter().flat_map(|found| self.conditions.changed_files(found));
            let met: HashSet<&Path> = met.map(FileUse::path).collect();
            // The analysis holds a name that is not UTF-8 in its lossy form.
            let chosen =
                files.iter().filter(|file| met.contains(Path::new(&*file.to_string_lossy())));
            Vec::from_iter(chosen.map(PathBuf::as_path))
        };
        changed.chunks(FILES_PER_ANALYSIS).flat_map(choose).collect()
    }
}

/// The call as if it had named these files, which a script's call does not.
fn with_writes(tool: &ToolUse, files: &[PathBuf]) -> ToolUse {
    let write = |path: &PathBuf| Action::Write {
        path: path.clone(),
        text: String::new(),
        replaced: String::new(),
    };
    let actions = tool.actions.iter().cloned().chain(files.iter().map(write));
    ToolUse::new(tool.names.clone(), actions.collect())
}

/// Whether the call is git bringing files back, and names no other file that it writes.
fn only_restores(call: &AnalyzedCall<'_>) -> bool {
    let (git, others): (Vec<&Command>, Vec<_>) =
        call.commands().iter().partition(|command| command.program == "git");
    let mut words = git.iter().flat_map(|command| command.arguments());
    let is_gits =
        |file: &FileUse| file.command().is_some_and(|at| call.commands()[at].program == "git");
    words.any(|word| listed(GIT_RESTORING, word.text()))
        && others.into_iter().all(Command::is_read_only)
        && call.writes().all(|file| is_gits(file) || file.path().starts_with("/dev"))
}

/// `./` keeps a name such as `-rf.rs` or `@list` from being taken for an option.
fn argument(file: &Path, root: &Path) -> OsString {
    file.strip_prefix(root).map_or(file.to_owned(), |below| Path::new(".").join(below)).into()
}

fn batches(mut names: &[OsString]) -> Vec<&[OsString]> {
    let mut batches = Vec::new();
    while !names.is_empty() {
        let mut bytes = 0;
        let fits = |name: &&OsString| {
            bytes += name.len() + size_of::<usize>();
            bytes <= NAME_BYTES_PER_RUN
        };
        let (batch, rest) = names.split_at(names.iter().take_while(fits).count().max(1));
        batches.push(batch);
        names = rest;
    }
    batches
}

/// `None` for a file that cannot be read, or is too large to be a source file.
fn content_hash(path: &Path) -> Option<blake3::Hash> {
    const MAX_BYTES: u64 = 4 * 1024 * 1024;
    path.metadata().ok().filter(|it| it.is_file() && it.len() <= MAX_BYTES)?;
    Some(blake3::Hasher::new().update_reader(File::open(path).ok()?).ok()?.finalize())
}
