//! Uncommitted work in the files and folders that other programs delete.

use std::path::Path;

use tenter_shell::{Effect, join_path};

use super::Repository;
use crate::guard::checks::places::is_disposable;
use crate::resolve::below;
use crate::{AnalyzedCall, FileUse, wildcard};

/// Whether a search for files to delete selects one that git could not bring back.
pub(in crate::guard) fn selects_uncommitted(file: &FileUse, call: &AnalyzedCall<'_>) -> bool {
    let (Some(folder), Some(name)) =
        (file.tree().filter(|tree| Path::new(tree).is_dir()), &file.filter)
    else {
        return false;
    };
    let uncommitted = Repository { call, folder }.ask(&[
        "ls-files",
        "-z",
        "--modified",
        "--others",
        "--exclude-standard",
    ]);
    uncommitted.is_none_or(|paths| {
        paths
            .iter()
            .flat_map(|path| path.split('/'))
            .any(|part| wildcard::matches(name, part, false))
    })
}

/// Git is asked only about folders of the project that exist and are no build output.
pub(in crate::guard) fn changes_deleted(call: &AnalyzedCall<'_>) -> Option<String> {
    call.context.roots().find_map(|root| changes_deleted_in(root, call))
}

fn changes_deleted_in(project: &str, call: &AnalyzedCall<'_>) -> Option<String> {
    let is_source_folder = |file: &&FileUse| {
        let by_git = file.command.is_some_and(|index| call.commands[index].program == "git");
        (file.effect == Effect::Delete && file.recursive && !by_git)
            && call.context.root_of(&file.real) == project
            && below(&file.real, project)
                .is_some_and(|path| !path.is_empty() && !is_disposable(path))
            && Path::new(&file.real).is_dir()
    };
    let folders: Vec<_> = call.writes().filter(is_source_folder).collect();
    let git_folder = Path::new(project).join(".git");
    let first =
        folders.first().filter(|_| git_folder.is_file() || git_folder.join("HEAD").exists())?;
    let repository = Repository { call, folder: project };
    let changed =
        repository.ask(&["diff", "--name-only", "-z", "--diff-filter=d", "--relative", "HEAD"]);
    // Before the first commit, every tracked file is a change.
    let Some(changed) = changed.or_else(|| repository.ask(&["ls-files", "-z"])) else {
        return Some(first.part());
    };
    folders.into_iter().find_map(|folder| {
        let path =
            changed.iter().find(|path| below(&join_path(project, path), &folder.real).is_some())?;
        Some(format!("{} (with the changes in {})", folder.part(), tenter_shell::excerpt(path)))
    })
}
