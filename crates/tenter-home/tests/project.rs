//! Projects as the real git lays them out.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use tenter_home::{Project, real_path};

fn git(folder: &Path, line: &str) {
    let mut git = Command::new("git");
    git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(folder);
    git.args(["-c", "user.name=t", "-c", "user.email=t@example.com"]);
    let output = git.args(["-c", "protocol.file.allow=always"]).args(line.split(' ')).output();
    let output = output.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// A throwaway folder, its real path, and the repository `shop` in it.
fn shop() -> (TempDir, PathBuf, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let top = real_path(folder.path());
    git(&top, "init -q shop");
    git(&top.join("shop"), "commit -q --allow-empty -m first");
    (folder, top.clone(), top.join("shop"))
}

#[test]
fn worktrees_have_their_own_roots_and_one_id() {
    let (_folder, top, shop) = shop();
    git(&shop, "worktree add -q ../beside");
    git(&shop, "worktree add -q .claude/worktrees/nested");
    let roots = [shop.clone(), top.join("beside"), shop.join(".claude/worktrees/nested")];
    for root in &roots {
        let project = Project::find(&root.join("apps/not-there-yet"));
        assert_eq!((project.root(), project.id()), (&**root, &*shop));
        assert_eq!(project.common_git_folder(), Some(&*shop.join(".git")));
        assert_eq!(project.outer().count(), 0);
        let mut all = project.other_worktrees();
        all.push(root.clone());
        assert!(all.len() == 3 && roots.iter().all(|root| all.contains(root)), "{all:?}");
    }
}

#[test]
fn the_worktrees_of_a_bare_repository_share_an_id() {
    let (_folder, top, _) = shop();
    git(&top, "clone -q --bare shop bare.git");
    git(&top.join("bare.git"), "worktree add -q ../one");
    git(&top.join("bare.git"), "worktree add -q ../two");
    let one = Project::find(&top.join("one"));
    assert_eq!(one.id(), Project::find(&top.join("two")).id());
    assert_eq!(one.other_worktrees(), [top.join("two")]);
}

#[test]
fn a_submodule_is_a_project_inside_another() {
    let (_folder, top, shop) = shop();
    git(&top, "clone -q shop library");
    git(&shop, "submodule add -q ../library vendor/library");
    let inner = shop.join("vendor/library");
    git(&inner, "worktree add -q ../../../fix");
    let project = Project::find(&inner);
    assert_eq!((project.root(), project.id()), (&*inner, &*inner));
    assert_eq!(Vec::from_iter(project.outer()), [Project::find(&shop)]);
    assert_eq!(Project::find(&top.join("fix")).id(), inner);
}

#[test]
fn an_empty_git_folder_or_file_is_no_repository() {
    let (_folder, _, shop) = shop();
    fs::create_dir_all(shop.join("a/.git")).unwrap();
    fs::create_dir_all(shop.join("a/b")).unwrap();
    fs::write(shop.join("a/b/.git"), "").unwrap();
    assert_eq!(Project::find(&shop.join("a/b")).root(), shop);
}

#[test]
fn a_folder_cannot_claim_a_repository_that_does_not_name_it() {
    let (_folder, top, shop) = shop();
    git(&shop, "worktree add -q ../real");
    let download = top.join("download");
    fs::create_dir(&download).unwrap();
    for claimed in ["../shop/.git", "../shop/.git/worktrees/real"] {
        fs::write(download.join(".git"), format!("gitdir: {claimed}\n")).unwrap();
        assert_eq!(Project::find(&download).id(), download);
    }
}

#[test]
fn outside_a_repository_the_nearest_policy_marks_the_root() {
    let (_folder, top, _) = shop();
    assert_eq!(Project::find(&top.join("notes/a")).root(), top.join("notes/a"));
    fs::create_dir(top.join("notes")).unwrap();
    fs::write(top.join("notes/tenter.toml"), "").unwrap();
    let project = Project::find(&top.join("notes/a"));
    assert_eq!((project.root(), project.git_folder()), (&*top.join("notes"), None));
}
