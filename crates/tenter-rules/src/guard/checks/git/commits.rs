//! The commits and stashes that a command would leave on no branch.

use tenter_shell::{Value, excerpt};

use super::{Git, Repository, loss_in, loss_of};
use crate::AnalyzedCall;
use crate::guard::Loss;

/// A word that can be given to git as a revision.
pub(super) fn revision(word: &Value) -> Option<&str> {
    Some(word.text()).filter(|text| {
        word.is_known() && !word.glob && !text.starts_with(['-', '^']) && !text.contains("..")
    })
}

pub(in crate::guard) fn stash_lost(call: &AnalyzedCall<'_>, index: usize) -> Loss {
    let Some(git) = Git::of(&call.commands[index]) else { return Loss::Unknown };
    loss_in(call, index, &git, |repository| {
        let stashes = repository.ask(&["stash", "list"])?;
        let names: Vec<_> = stashes.iter().map(String::as_str).collect();
        let lost = match git.arguments.operands.as_slice() {
            [verb, ..] if verb.text() == "clear" => &names[..],
            [_, name] => {
                std::slice::from_ref(names.iter().find(|line| line.starts_with(name.text()))?)
            }
            _ => &names[..names.len().min(1)],
        };
        Some(loss_of("", lost))
    })
}

/// For commands that delete a branch, or point it elsewhere.
pub(in crate::guard) fn commits_lost(call: &AnalyzedCall<'_>, index: usize) -> Loss {
    let Some(git) = Git::of(&call.commands[index]) else { return Loss::Unknown };
    let (arguments, operands) = (&git.arguments, git.arguments.operands.as_slice());
    if call.commands[index].via.is_some()
        && !operands.first().is_none_or(Value::is_known)
        && !arguments.has("-B -C --force-create")
    {
        return Loss::Nothing;
    }
    let head = "HEAD".into();
    let (branch, start) = match (git.subcommand.text(), operands) {
        ("branch", []) => return Loss::Nothing,
        ("update-ref", [name, start, ..]) if !arguments.has("-d --stdin") => (Some(name), start),
        ("branch", [_, ..])
            if arguments.has("-D -d --delete") && !arguments.has("-r --remotes") =>
        {
            return loss_in(call, index, &git, |repository| {
                only_on(
                    repository,
                    &operands.iter().map(revision).collect::<Option<Vec<_>>>()?,
                    None,
                )
            });
        }
        ("branch", [start, branch]) if arguments.has("-M -m --move -C -c --copy") => {
            (Some(branch), start)
        }
        ("branch", [branch, rest @ ..]) if !arguments.has("-D -d --delete") => {
            (Some(branch), rest.first().unwrap_or(&head))
        }
        ("checkout" | "switch", _) => {
            (arguments.value("-B -C --force-create"), operands.first().unwrap_or(&head))
        }
        _ => return Loss::Unknown,
    };
    let Some(branch) = branch.and_then(revision).map(|name| name.trim_start_matches("refs/heads/"))
    else {
        return if call.commands[index].via.is_some() { Loss::Nothing } else { Loss::Unknown };
    };
    // A new branch loses nothing, whatever comes before it in the call.
    let existing = Repository { call, folder: &git.folder }
        .ask(&["for-each-ref", &format!("refs/heads/{branch}")]);
    if existing.is_some_and(|found| found.is_empty()) && git.subcommand.text() != "branch" {
        return Loss::Nothing;
    }
    loss_in(call, index, &git, |repository| only_on(repository, &[branch], Some(revision(start)?)))
}

pub(super) fn lost_by_reset(repository: &Repository<'_>, target: &Value) -> Option<Loss> {
    let current = repository.ask(&["branch", "--show-current"])?;
    only_on(repository, &[current.first().map_or("HEAD", String::as_str)], Some(revision(target)?))
}

/// The commits of `branches` that are on no other branch, remote or tag, and not in `kept`.
fn only_on(repository: &Repository<'_>, branches: &[&str], kept: Option<&str>) -> Option<Loss> {
    let excluded: Vec<_> = branches.iter().map(|branch| format!("--exclude={branch}")).collect();
    let mut arguments = [&["rev-list", "--count"], branches, &["--not"]].concat();
    arguments.extend(kept.into_iter().chain(excluded.iter().map(String::as_str)).chain([
        "--branches",
        "--remotes",
        "--tags",
        "--",
    ]));
    let names = excerpt(&branches.join(", "));
    Some(match repository.ask(&arguments)?.first()?.as_str() {
        "0" => Loss::Nothing,
        "1" => Loss::Of(format!("a commit that is only on {names}")),
        count => Loss::Of(format!("{count} commits that are only on {names}")),
    })
}
