//! The uncommitted work that a git command would lose.

use std::path::PathBuf;

use tenter_shell::{Arguments, UNKNOWN, Value, join_path};

use super::repository::Status;
use super::saved::saved_before;
use super::{Git, Repository, commits, loss_in, loss_of};
use crate::file_use::name_of;
use crate::guard::Loss;
use crate::guard::checks::places::is_disposable;
use crate::resolve::below;
use crate::{AnalyzedCall, wildcard};

const CHANGES: &str = "the changes in ";

impl Git {
    pub(super) fn on_disk(&self, operand: &Value) -> PathBuf {
        join_path(&self.folder, operand.text()).into()
    }

    fn has_ref(&self, name: &str, call: &AnalyzedCall<'_>) -> bool {
        let refs = ["heads", "tags", "remotes/*"].map(|kind| format!("refs/{kind}/{name}"));
        let found = Repository { call, folder: &self.folder }.ask(&[
            "for-each-ref",
            &refs[0],
            &refs[1],
            &refs[2],
        ]);
        found.is_some_and(|found| !found.is_empty())
    }

    fn discards_files(&self, call: &AnalyzedCall<'_>) -> bool {
        let Arguments { operands, separator, .. } = &self.arguments;
        let on_disk = |operand: &Value| self.on_disk(operand);
        // The first operand may be a branch, and a branch is often named after a folder.
        let is_path = |operand: &Value| {
            let text = operand.text();
            operand.glob
                || text.starts_with(['.', ':', '*'])
                || text.ends_with('/')
                || on_disk(operand).is_file()
        };
        let is_later_path = |operand: &Value| {
            operand.text().contains(['.', '/', UNKNOWN]) || on_disk(operand).exists()
        };
        let has = |options| self.arguments.has(options);
        match self.subcommand.text() {
            _ if has("-h --help -p --patch") && !has("--no-patch") => false,
            // Taking one side of a conflict, in files that are named, is how it is resolved.
            _ if has("--ours --theirs")
                && !operands.iter().any(|operand| on_disk(operand).is_dir()) =>
            {
                false
            }
            "restore" if operands.is_empty() && !has("--pathspec-from-file") => false,
            "restore" => has("-W --worktree --no-staged") || !has("-S --staged"),
            "checkout" if has("-b -B --orphan") => false,
            // Git takes such a mode for a revision, finds none, and stops.
            "checkout"
                if has("-t --track --recurse-submodules")
                    && separator.is_none()
                    && operands.len() == 2
                    && matches!(
                        operands[0].text(),
                        "direct" | "inherit" | "on-demand" | "checkout" | "yes" | "no"
                    ) =>
            {
                is_path(&operands[1])
            }
            "checkout" => {
                separator.is_some_and(|at| at < operands.len())
                    || operands.iter().any(is_path)
                    || operands.iter().skip(1).any(is_later_path)
                    || operands.first().is_some_and(|first| {
                        on_disk(first).is_dir() && !self.has_ref(first.text(), call)
                    })
            }
            _ => false,
        }
    }
}

pub(in crate::guard) fn changes_lost(call: &AnalyzedCall<'_>, index: usize) -> Loss {
    let Some(git) = Git::of(&call.commands[index]) else { return Loss::Unknown };
    let (arguments, operands) = (&git.arguments, git.arguments.operands.as_slice());
    let is_forced = arguments.has("-f --force --discard-changes");
    let is_by_path = match git.subcommand.text() {
        _ if arguments.has("--pathspec-from-file") && git.subcommand.text() == "checkout" => false,
        "checkout" | "restore" if git.discards_files(call) => !operands.is_empty(),
        "checkout" | "restore" if !is_forced => return Loss::Nothing,
        name => name == "rm",
    };
    if is_by_path
        && call.commands[index].via.is_some()
        && !operands.last().is_some_and(|last| last.is_known() || last.glob)
    {
        return Loss::Nothing;
    }
    let is_saved = saved_before(call, index, &git).changes;
    let keeps_commit = match git.subcommand.text() {
        "reset" => operands.iter().all(|revision| revision.text() == "HEAD"),
        "checkout" => arguments.separator == Some(0) || operands == [".".into()],
        name => name == "restore" && !arguments.has("-s --source"),
    };
    if is_saved && keeps_commit {
        return Loss::Nothing;
    }
    loss_in(call, index, &git, |repository| match (git.subcommand.text(), operands) {
        _ if is_by_path => lost_by_path(repository, &git),
        ("worktree", [_, folder]) if folder.is_known() => {
            let status =
                Repository { call, folder: &join_path(&git.folder, folder.text()) }.status(&[])?;
            Some(loss_of("", &[status.changed(), status.untracked()].concat()))
        }
        ("worktree", _) => None,
        ("reset", [revision, ..]) => match lost_in_tree(repository, Some(revision), is_saved)? {
            Loss::Nothing => commits::lost_by_reset(repository, revision),
            loss => Some(loss),
        },
        ("checkout" | "switch" | "read-tree", _) => {
            lost_in_tree(repository, operands.first(), is_saved)
        }
        _ => lost_in_tree(repository, None, false),
    })
}

/// What is lost when every file is made to match `revision`, or the current commit.
fn lost_in_tree(
    repository: &Repository<'_>,
    revision: Option<&Value>,
    is_saved: bool,
) -> Option<Loss> {
    let status = repository.status(&[])?;
    let changed = if is_saved { Vec::new() } else { status.changed() };
    if changed.is_empty() {
        // Before the first commit there is nothing to compare the files with.
        repository.ask(&["rev-parse", "--verify", "--quiet", "HEAD"])?;
    }
    let others = [status.untracked(), status.ignored()].concat();
    let Some(revision) = revision.filter(|_| changed.is_empty() && !others.is_empty()) else {
        return Some(loss_of(CHANGES, &changed));
    };
    // An untracked file is replaced if the revision has one of that name.
    let added = repository.ask(&[
        "diff",
        "--name-only",
        "-z",
        "--no-renames",
        "--no-relative",
        "--diff-filter=A",
        "HEAD",
        commits::revision(revision)?,
        "--",
    ])?;
    let is_replaced = |other: &&str| {
        added.iter().any(|path| below(path, other).is_some() || below(other, path).is_some())
    };
    Some(loss_of("the untracked ", &others.into_iter().filter(is_replaced).collect::<Vec<_>>()))
}

fn lost_by_path(repository: &Repository<'_>, git: &Git) -> Option<Loss> {
    let Arguments { operands, separator, .. } = &git.arguments;
    let starts_with_revision = git.subcommand.text() == "checkout"
        && operands.len() > 1
        && !git.on_disk(&operands[0]).exists();
    let (revisions, paths) = operands.split_at(
        separator
            .filter(|_| git.subcommand.text() == "checkout")
            .unwrap_or(starts_with_revision.into()),
    );
    let has_source = !revisions.is_empty() || git.arguments.has("-s --source");
    lost_under(repository, git, paths, |status| {
        let others = [status.untracked(), status.ignored()].concat().into_iter();
        let replaced = others.filter(|path| has_source && !is_disposable(path));
        loss_of(CHANGES, &status.changed().into_iter().chain(replaced).collect::<Vec<_>>())
    })
}

/// Judges the state of `paths`. A path that is neither on disk nor known to git may be one that the
/// call makes, or be meant for another folder, so then only a whole tree without loss will do.
fn lost_under(
    repository: &Repository<'_>,
    git: &Git,
    paths: &[Value],
    judge: impl Fn(&Status) -> Loss,
) -> Option<Loss> {
    if paths.iter().all(Value::is_known) {
        let status = repository.status(&paths.iter().map(Value::text).collect::<Vec<_>>())?;
        let is_there = |path: &Value| {
            let name = name_of(path.text().trim_end_matches('/'));
            path.text().contains(['*', ':'])
                || is_disposable(name)
                || git.on_disk(path).exists()
                || status
                    .deleted()
                    .iter()
                    .any(|deleted| deleted.split('/').any(|part| part == name))
        };
        match judge(&status) {
            Loss::Nothing if !paths.iter().all(is_there) => {}
            loss => return Some(loss),
        }
    }
    Some(judge(&repository.status(&[])?)).filter(|loss| matches!(loss, Loss::Nothing))
}

/// Build output and caches are no loss.
pub(in crate::guard) fn untracked_lost(call: &AnalyzedCall<'_>, index: usize) -> Loss {
    let Some(git) = Git::of(&call.commands[index]) else { return Loss::Unknown };
    let here = [".".into()];
    let paths =
        if git.arguments.operands.is_empty() { &here } else { git.arguments.operands.as_slice() };
    let is_kept = |path: &&str| {
        let is_excluded = |pattern: &Value| {
            wildcard::matches(
                pattern.text().trim_end_matches('/'),
                name_of(path.trim_end_matches('/')),
                false,
            )
        };
        is_disposable(path)
            || (!git.arguments.has("-X") && git.arguments.values("-e --exclude").any(is_excluded))
    };
    // A negated pattern brings ignored files back among those that go.
    let takes_ignored = git.arguments.has("-x -X")
        || git
            .arguments
            .values("-e --exclude")
            .any(|pattern| pattern.text().starts_with(['!', UNKNOWN]));
    if !takes_ignored && saved_before(call, index, &git).untracked {
        return Loss::Nothing;
    }
    loss_in(call, index, &git, |repository| {
        lost_under(repository, &git, paths, |status| {
            let untracked = status
                .untracked()
                .into_iter()
                .filter(|_| !git.arguments.has("-X") || git.arguments.has("-e --exclude"));
            let ignored = status.ignored().into_iter().filter(|_| takes_ignored);
            loss_of("", &untracked.chain(ignored).filter(|path| !is_kept(path)).collect::<Vec<_>>())
        })
    })
}
