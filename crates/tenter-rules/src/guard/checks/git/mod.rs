//! Checks that need to know the state of a repository.

mod changes;
mod commits;
mod deletions;
mod repository;
mod reversals;
mod saved;
mod staging;

use std::path::Path;

pub(in crate::guard) use changes::*;
pub(in crate::guard) use commits::*;
pub(in crate::guard) use deletions::*;
use repository::Repository;
pub(in crate::guard) use reversals::*;
pub(in crate::guard) use staging::*;
use tenter_shell::{Command, Effect, UNKNOWN, excerpt, join_path, listed};

use crate::file_use::name_of;
use crate::git::Git;
use crate::guard::Loss;
use crate::resolve::normalize;
use crate::{AnalyzedCall, FileUse};

/// Subcommands after which there may be other work to lose than there is now.
const CHANGES_STATE: &str = "add am apply branch checkout cherry-pick commit config merge mv pull push rebase remote reset \
    restore revert rm stash submodule switch symbolic-ref tag update-index update-ref worktree";

impl Git {
    /// The folder that it makes, if it is a plain clone into one that does not exist yet.
    fn new_clone(&self) -> Option<String> {
        let name = match self.arguments.operands.as_slice() {
            [source] => name_of(source.text().trim_end_matches('/')).trim_end_matches(".git"),
            [_, folder] => folder.text(),
            _ => return None,
        };
        let folder = normalize(&join_path(&self.folder, name));
        let is_plain =
            self.subcommand.text() == "clone" && !self.arguments.has("-c --config --template");
        (is_plain && !folder.contains(UNKNOWN) && !Path::new(&folder).exists()).then_some(folder)
    }

    /// Whether it may leave work that a later command could lose. One that only discards leaves none.
    fn changes_state(&self) -> bool {
        match self.subcommand.text() {
            "reset" => !self.arguments.has("--hard"),
            "checkout" => self.arguments.separator != Some(0),
            "restore" => self.arguments.has("-s --source -S --staged"),
            name => listed(CHANGES_STATE, name) || !self.subcommand.is_known(),
        }
    }
}

/// Asks `question` of the repository that a command works in, if what git says now will still hold
/// when the command runs. `question` gives `None` if git cannot say.
fn loss_in(
    call: &AnalyzedCall<'_>,
    index: usize,
    git: &Git,
    question: impl FnOnce(&Repository<'_>) -> Option<Loss>,
) -> Loss {
    let command = &call.commands[index];
    if command.via.is_some() && !command.remote && !Path::new(&git.folder).exists() {
        // The folder is unknown, or the script makes it.
        return Loss::Nothing;
    }
    let changes_state = |earlier: &Command| {
        !earlier.is_read_only() && Git::of(earlier).is_some_and(|git| git.changes_state())
    };
    let adds_work = |file: &FileUse| {
        let is_own =
            file.command.is_some_and(|by| by >= index || call.commands[by].program == "git");
        let is_removal = file.effect == Effect::Delete && name_of(&file.real) != ".gitignore";
        !is_own
            && !is_removal
            && (!file.indirect || file.effect == Effect::Move)
            && call.context.in_project(&file.real).is_some()
    };
    // A stash leaves less work in the tree, but more in the stashes.
    let stash =
        saved::saved_before(call, index, git).stash.filter(|_| git.subcommand.text() != "stash");
    let is_unsure = git.is_redirected
        || command.remote
        || command.folders.len() > 1
        || git.folder.contains(UNKNOWN)
        || command.exported.iter().any(|(name, _)| name.starts_with("GIT_"))
        || call.commands[..index]
            .iter()
            .enumerate()
            .any(|(at, earlier)| Some(at) != stash && changes_state(earlier));
    match (!is_unsure).then(|| question(&Repository { call, folder: &git.folder })).flatten() {
        Some(Loss::Nothing) if call.writes().any(adds_work) => Loss::Unknown,
        loss => loss.unwrap_or(Loss::Unknown),
    }
}

/// Such as "the changes in a.rs, b.rs and 3 more".
fn loss_of(what: &str, paths: &[&str]) -> Loss {
    const SHOWN: usize = 3;
    let shown: Vec<_> = paths.iter().take(SHOWN).map(|path| excerpt(path)).collect();
    match paths.len() {
        0 => Loss::Nothing,
        1..=SHOWN => Loss::Of(format!("{what}{}", shown.join(", "))),
        count => Loss::Of(format!("{what}{} and {} more", shown.join(", "), count - SHOWN)),
    }
}

/// How many commands at the start of a call only make a clone and pick its revision. No work can
/// be in it yet.
pub(in crate::guard) fn steps_in_new_clone(call: &AnalyzedCall<'_>) -> usize {
    let mut clone = None;
    let is_step = |command: &&Command| {
        let is_plain = command.folders.len() == 1
            && !command.altered
            && !command.words.iter().any(|word| word.glob);
        let Some(git) = Git::of(command).filter(|git| is_plain && !git.is_redirected) else {
            return command.program == "cd";
        };
        if matches!(
            git.subcommand.text(),
            "fetch" | "checkout" | "switch" | "reset" | "restore" | "clean"
        ) {
            return !git.folder.contains("/..") && clone == Some(normalize(&git.folder));
        }
        clone = git.new_clone();
        clone.is_some()
    };
    call.commands.iter().take_while(is_step).count()
}
