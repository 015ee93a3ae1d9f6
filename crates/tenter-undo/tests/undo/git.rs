//! What is left to git, and what is copied although git tracks it.

use tenter_undo::{Because, Reason, Request, Target};

use crate::world::World;

/// Makes the index newer than the files, so that its entries are relied on.
const SETTLE: &str = "sleep 0.05; touch .git/index";

#[test]
fn clean_files_are_not_copied_and_come_back_from_git() {
    let world =
        World::repository(&format!("echo CLEAN > a; chmod 751 a; commit; git gc -q; {SETTLE}"));
    world.assert_undoes("rm a");
    assert!(!world.stores("CLEAN"));
}

#[test]
fn files_that_a_checkout_would_not_give_back_exactly_are_copied() {
    let world = World::repository(&format!(
        r"printf '* text=auto\n*.nb filter=strip\n' > .gitattributes
          git config filter.strip.clean 'grep -v output'; git config filter.strip.smudge 'touch ../ran; cat'
          printf 'a\r\nb\nc\r\n' > mixed; printf 'a\r\n' > crlf; printf 'code\noutput\n' > x.nb; commit; {SETTLE}"
    ));
    world.assert_undoes("rm mixed crlf x.nb");
    assert!(!world.locate("../ran").exists());
}

#[test]
fn a_change_that_keeps_size_and_time_is_seen_before_and_after_the_first_checkpoint() {
    let tamper = |text| format!("cp -p a ../old; echo {text} > a; touch -r ../old a");
    let world = World::repository(&format!("echo 1 > a; commit; {SETTLE}; {}", tamper(2)));
    world.assert_undoes(&tamper(3));
    world.assert_undoes(&tamper(4));
}

#[test]
fn a_change_that_git_is_told_to_overlook_is_kept() {
    let setup = "echo 1 > a; commit; git update-index --assume-unchanged a; echo 2 > a";
    World::repository(setup).assert_undoes("rm a");
}

#[test]
fn staged_content_outlives_gits_pruning() {
    let world = World::repository(&format!(
        "commit; echo only > added; echo staged > both; git add .; echo working > both; {SETTLE}"
    ));
    world.call("git reset -q --hard; git gc -q --prune=now");
    assert_eq!(world.undo(Target::Last), []);
    assert_eq!(["added", "both"].map(|path| world.read(path).unwrap()), ["only", "working"]);
    world.restore(&Request {
        paths: vec![world.locate("both")],
        staged: true,
        ..Request::default()
    });
    assert_eq!(world.read("both").unwrap(), "staged");
}

#[test]
fn a_file_that_is_rewritten_out_of_the_history_gets_a_copy() {
    let world = World::repository(&format!("echo key > .env; touch a; commit; {SETTLE}"));
    world.call("true");
    world.call(
        "git rm -q --cached .env; git commit -q --amend -m x
         git reflog expire --expire=now --all; git gc -q --prune=now",
    );
    world.assert_undoes("rm .env");
}

#[test]
fn a_switch_of_branch_is_taken_back_in_the_files_alone() {
    let world =
        World::repository("echo 1 > a; commit; git branch old; echo 2 > a; touch b; commit");
    world.call("git switch -q old");
    let git = crate::world::snapshot(&world.locate(".git"));
    assert_eq!(world.undo(Target::Last), []);
    assert_eq!(["a", "b"].map(|path| world.read(path).unwrap()), ["2", ""]);
    assert!(crate::world::snapshot(&world.locate(".git")) == git);
}

#[test]
fn the_files_of_a_deleted_nested_repository_come_back_and_its_history_is_reported() {
    let world =
        World::repository(&format!("git init -q lib; cd lib; echo a > a; commit; {SETTLE}"));
    assert_eq!(
        world.run(&world.naming("one", &["lib"]), "rm -rf lib").not_kept[0].reason,
        Reason::History
    );
    assert_eq!(world.undo(Target::Last), [("lib/.git".into(), Because::NoCopy(Reason::History))]);
    assert_eq!(world.read("lib/a").unwrap(), "a");
}

#[test]
fn other_kinds_of_repository_work() {
    for setup in [
        "git init -q --object-format=sha256; echo a > a; commit",
        "git init -q; echo a > a; commit; git update-index --split-index --index-version 4",
        "git init -q; echo a > a; git add a",
        "git init -q; echo a > a; commit; echo broken > .git/index",
        "git init -q; echo a > a; commit; git config core.fsmonitor 'touch ran; false'",
        "mkdir .git; echo a > a",
    ] {
        let world = World::plain(&format!("{setup}; {SETTLE}"));
        world.assert_undoes("rm a");
    }
}
