//! What happens where a copy cannot be kept, and how the store stays small.

use std::fs;
use std::time::{Instant, SystemTime};

use tenter_undo::{Because, NotKept, Reason, Request, Settings, Target};

use crate::world::{World, before, script_call, snapshot};

fn not_kept(path: &str, reason: Reason) -> NotKept {
    NotKept { path: path.into(), reason }
}

#[test]
fn a_file_that_is_too_large_is_reported_each_time_and_never_deleted() {
    let settings = Settings { max_file_bytes: 100, ..Settings::default() };
    let world = World::plain("seq 100 > large; echo a > small").with(settings);
    assert_eq!(world.call("true").not_kept, [not_kept("large", Reason::TooLarge)]);
    assert_eq!(world.call("rm large small; seq 200 > new").not_kept.len(), 1);
    let left = [
        ("large".to_owned(), Because::NoCopy(Reason::TooLarge)),
        ("new".to_owned(), Because::NoCopyOfPresent(Reason::TooLarge)),
    ];
    assert_eq!(world.undo(Target::Last), left);
    assert!(world.read("small").is_some() && world.read("new").is_some());
}

#[test]
fn a_full_store_keeps_named_files_first_and_does_not_stop_an_undo() {
    let settings = Settings { max_bytes: 50_000, ..Settings::default() };
    let world = World::plain("seq 6000 > other; seq 7000 > named").with(settings);
    let expected = world.snapshot();
    let begun = world.run(&world.naming("one", &["named"]), "seq 8000 > named");
    assert_eq!(begun.not_kept, [not_kept("other", Reason::StoreFull)]);
    let (changed, (undo, left)) = (world.snapshot(), world.restore(&Request::default()));
    assert!(left.is_empty() && world.snapshot() == expected);
    world.store.prune(SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!(world.undo(before(undo.unwrap())), []);
    assert!(world.snapshot() == changed);
}

#[test]
fn what_there_was_no_time_for_is_reported_and_kept_at_the_next_call() {
    let (world, call) = (World::plain("echo a > a"), script_call("one"));
    let begun = world.store.begin(&world.project(), call.clone(), Instant::now()).unwrap();
    assert_eq!(begun.not_kept, [not_kept(".", Reason::OutOfTime)]);
    world.finish(&call);
    assert_eq!(world.restore(&Request::default()).0, None);
    world.assert_undoes("rm a");
}

#[test]
fn excluded_paths_are_neither_copied_nor_reported() {
    let settings =
        Settings { exclude: vec!["./raw/**".into(), "*.key".into()], ..Settings::default() };
    let world = World::plain("mkdir raw d; echo EXCLUDED | tee raw/a > d/b.key").with(settings);
    assert_eq!(world.run(&world.naming("one", &["raw/a", "d/b.key"]), "true").not_kept, []);
    assert!(!world.stores("EXCLUDED"));
}

#[test]
fn a_store_within_the_project_is_not_copied_into_itself() {
    let inner = World::plain("echo a > a");
    let world = inner.from("..");
    world.call("rm project/a");
    let checkpoints = world.store.checkpoints(&world.project()).unwrap();
    assert_eq!(checkpoints.iter().flat_map(|checkpoint| checkpoint.changes()).count(), 1);
}

#[test]
fn pruning_removes_old_checkpoints_with_their_copies_and_keeps_the_rest() {
    let world = World::plain("echo FIRST > a; echo PRESENT > b");
    world.call("echo SECOND > a");
    let (cut, id) = (SystemTime::now(), world.call("rm a").id);
    assert_eq!(world.store.count_before(cut).unwrap(), 1);
    assert!(world.store.prune(cut).unwrap() > 0);
    assert!(!world.stores("FIRST") && world.stores("PRESENT"));
    assert_eq!(world.undo(before(id)), []);
    assert_eq!(world.read("a").unwrap(), "SECOND");

    world.store.prune(SystemTime::now()).unwrap();
    assert!(snapshot(&world.store.folder()).keys().all(|path| path.ends_with("pruned")));
    world.assert_undoes("rm b");
}

#[test]
fn a_small_edit_costs_a_few_kilobytes_however_many_files_there_are() {
    let world = World::repository(
        "for d in $(seq 20); do mkdir $d; (cd $d; touch $(seq 50)); done; commit",
    );
    let call = script_call("one");
    world.call("true");
    let start = world.store.used_bytes();
    for round in 0..50 {
        world.begin(&call);
        fs::write(world.locate(&format!("{}/1", round % 20 + 1)), round.to_string()).unwrap();
        world.finish(&call);
    }
    assert!(world.store.used_bytes() - start < 50 * 6_000);
}

#[test]
fn a_damaged_store_loses_no_more_than_is_damaged_and_restores_nothing_wrong() {
    let world = World::plain("echo a > a; echo b > b");
    world.call("rm a b");
    for (path, (_, bytes)) in snapshot(&world.store.folder()) {
        if bytes == b"a\n" || path.ends_with("state") {
            fs::write(world.store.folder().join(path), "x\n").unwrap();
        }
    }
    world.call("true");
    assert_eq!(world.undo(Target::Last), [("a".into(), Because::Damaged)]);
    assert_eq!([world.read("a"), world.read("b")], [None, Some("b".into())]);
}

#[test]
fn a_store_that_cannot_be_written_can_still_be_listed() {
    let world = World::plain("echo a > a");
    let id = world.call("rm a").id;
    world.sh("cd ../data/undo/v1/*/*/; rm lock; mkdir lock");
    assert_eq!(world.store.checkpoints(&world.project()).unwrap()[0].id, id);
    assert!(world.store.plan(&world.project(), &Request::default()).is_err());
}
