//! A discard is stopped only if it would lose something.

use std::fs;

use tenter_rules::guard;

use crate::world::{World, bash, git};

/// Everything is committed, and pushed.
fn clean_world() -> World {
    let world = World::new();
    for arguments in [
        "add -A",
        "commit -qm all",
        "update-ref refs/remotes/origin/main HEAD",
        "update-ref -d refs/stash",
    ] {
        git(&world.project, arguments);
    }
    world
}

#[test]
fn discards_pass_on_a_clean_tree() {
    let world = clean_world();
    fs::remove_file(world.project.join("notes.md")).unwrap();
    world.put("build/a.o", "");
    let passed = [
        "git reset --hard",
        "git fetch && git reset --hard origin/main && git clean -fd",
        "git reset --hard HEAD~1",
        "git checkout -- . && git restore notes.md",
        "git checkout -f main",
        "git diff | git apply -R",
        "git stash clear",
    ];
    world.check("", &[], &passed);
    world.check(
        "git.clean",
        &["git clean -fdx", "git clean -fX", "git clean -fd -e '!.env'"],
        &["git clean -fdx -e .env"],
    );
}

#[test]
fn what_git_says_now_is_not_trusted_if_the_call_changes_it() {
    let stopped = [
        "git stash pop && git reset --hard",
        "git checkout other && git reset --hard origin/main",
        "git reset --soft HEAD~1; git reset --hard",
        "mv ~/Documents/a.txt src/a.rs; git reset --hard",
        "git --work-tree=/srv/site reset --hard",
        "GIT_DIR=/srv/site/.git git reset --hard",
        "cd $elsewhere && git reset --hard",
        "ssh web git reset --hard",
        "git reset --hard $revision",
    ];
    clean_world().check("git.reset-hard", &stopped, &[]);
}

#[test]
fn work_that_the_same_chain_has_saved_is_no_loss() {
    let world = World::new();
    world.check(
        "git.reset-hard",
        &[
            "git stash; git reset --hard",
            "git stash || git reset --hard",
            "test -f x || git stash && git reset --hard",
            "! git stash && git reset --hard",
            "git stash -k && git reset --hard",
            "git stash push src && git reset --hard",
            "git -C ../other stash && git reset --hard",
            "git commit -m x && git reset --hard",
            "git commit -am x && git reset --hard HEAD~1",
        ],
        &[
            "git stash && git reset --hard",
            "git stash -u && git reset --hard && git clean -fd",
            "git stash && git reset --hard main",
            "git commit -am x && git checkout -- .",
        ],
    );
    world.check(
        "git.clean",
        &["git stash && git clean -fd", "git stash -u && git clean -fdx"],
        &[],
    );
    clean_world().check("git.drop-stash", &["git stash && git stash drop"], &[]);
}

#[test]
fn commits_that_are_nowhere_else_are_a_loss() {
    let world = clean_world();
    for arguments in ["branch merged", "commit -q --allow-empty -m local"] {
        git(&world.project, arguments);
    }
    world.check("git.reset-hard", &["git reset --hard origin/main"], &["git reset --hard HEAD"]);
    world.check(
        "git.delete-ref",
        &[
            "git checkout -B main origin/main",
            "git switch -C main HEAD~1",
            "git branch -f main merged",
            "git branch -D main",
            "git update-ref refs/heads/main merged",
        ],
        &[
            "git checkout -B new origin/main",
            "git checkout -B main",
            "git branch -D merged",
            "git branch -f merged main",
        ],
    );
}

#[test]
fn an_untracked_file_that_a_revision_would_replace_is_a_loss() {
    let world = clean_world();
    for arguments in ["rm -q notes.md", "commit -qm gone", "tag kept"] {
        git(&world.project, arguments);
    }
    world.put("notes.md", "new thoughts");
    world.check("git.reset-hard", &["git reset --hard origin/main"], &["git reset --hard"]);
}

#[test]
fn when_git_cannot_say_there_are_changes() {
    let world = clean_world();
    world.put(".git/index", "broken");
    world.check("git.reset-hard", &["git reset --hard"], &[]);
    world.check("files.delete-changes", &["rm -r src"], &[]);
}

#[test]
fn a_refusal_names_what_would_be_lost() {
    let world = World::new();
    let advice = |line| guard::judge(&world.call(&bash(line)))[0].advice();
    assert!(advice("git reset --hard").contains("That would lose the changes in edited/a.rs."));
    assert!(advice("git stash drop").contains("That would lose stash@{0}: draft."));
    assert!(world.stopped_part("rm -r edited").unwrap().contains("edited/a.rs"));
    assert!(advice("git clean -fd db").contains("That would lose db/."));
}

#[test]
fn every_command_that_a_refusal_suggests_passes() {
    let world = World::new();
    for rule in guard::rules() {
        for suggestion in
            rule.instead.split('`').skip(1).step_by(2).filter(|code| code.contains(' '))
        {
            assert_eq!(world.objections(&bash(suggestion)), [""; 0], "{}", rule.name);
        }
    }
}

#[test]
fn laravels_test_database_may_be_reset_only_if_it_is_another() {
    let (world, line) = (World::new(), ["php artisan migrate:fresh --env=testing"]);
    world.put(".env", "DB_DATABASE=shop\n");
    world.put(".env.testing", "DB_DATABASE=shop\n");
    world.check("database.reset", &line, &[]);
    assert!(!guard::judge(&world.call(&bash(line[0])))[0].advice().contains("test"));
    world.put(".env.testing", "DB_DATABASE=shop_test\n");
    world.check("database.reset", &["php artisan migrate:fresh"], &line);
    world.put("bootstrap/cache/config.php", "<?php");
    world.check("database.reset", &line, &[]);
}
