//! Changes by people and by other sessions, which an undo must leave alone.

use std::thread;

use tenter_undo::{Author, Because, Call, Request, Target};

use crate::world::{World, before, deadline, script_call, session};

#[test]
fn a_file_that_a_person_changed_since_is_named_and_left_unless_asked_for() {
    let world = World::plain("echo 0 > a; echo 0 > b");
    world.call("echo agent > a; echo agent > b; echo agent > c");
    world.sh("echo person > a; echo person > c; echo person > d");
    let left = ["a", "c"].map(|path| (path.to_owned(), Because::ChangedSince));
    assert_eq!(world.undo(Target::Last), left);
    assert_eq!(
        ["a", "b", "c", "d"].map(|it| world.read(it).unwrap()),
        ["person", "0", "person", "person"]
    );

    let paths = vec![world.locate("a")];
    let (undo, _) = world.restore(&Request { paths, ..Request::default() });
    assert_eq!(world.read("a").unwrap(), "0");
    world.undo(before(undo.unwrap()));
    assert_eq!(world.read("a").unwrap(), "person");
}

#[test]
fn a_session_is_taken_back_as_far_as_a_persons_change_within_it() {
    let world = World::plain("echo 0 > a");
    world.call("echo agent > a");
    world.sh("echo person > a");
    world.call("rm a");
    assert_eq!(world.undo(session("one")), [("a".into(), Because::ChangedSince)]);
    assert_eq!(world.read("a").unwrap(), "person");
}

#[test]
fn a_change_after_the_plan_was_shown_is_left() {
    let world = World::plain("");
    world.call("echo agent > a");
    let plan = world.store.plan(&world.project(), &Request::default()).unwrap().remove(0);
    world.sh("echo person > a");
    assert_eq!(world.store.restore(&plan, "").unwrap().left[0].because, Because::ChangedSince);
    assert_eq!(world.read("a").unwrap(), "person");
}

#[test]
fn what_changes_elsewhere_during_an_edit_is_not_the_edits() {
    let world = World::plain("echo 0 > b");
    let edit = Call { may_write_elsewhere: false, ..world.naming("one", &["new/a"]) };
    world.run(&edit, "mkdir new; echo agent > new/a; echo person > b");
    assert_eq!(world.undo(Target::Last), []);
    assert!(!world.locate("new").exists() && world.read("b").unwrap() == "person");
}

#[test]
fn an_interrupted_call_is_undone_and_a_refused_one_claims_nothing_after_its_turn() {
    let world = World::plain("echo 0 > a");
    world.begin(&script_call("one"));
    world.sh("rm a");
    world.undo(Target::Last);
    assert_eq!(world.read("a").unwrap(), "0");
    world.sh("echo person > b");
    world.undo(session("one"));
    assert_eq!(world.read("b").unwrap(), "person");

    world.begin(&script_call("one"));
    world.store.end_turn(&world.project(), "one", deadline()).unwrap();
    world.sh("echo person > a");
    assert_eq!(world.restore(&Request::default()).0, None);
}

#[test]
fn what_a_background_job_destroys_between_calls_comes_back_by_id() {
    let world = World::plain("echo 0 > a");
    world.call("true");
    world.sh("rm a");
    let last = world.store.checkpoints(&world.project()).unwrap().pop().unwrap();
    assert_eq!(last.author, Author::Other);
    world.undo(before(last.id));
    assert_eq!(world.read("a").unwrap(), "0");
}

#[test]
fn overlapping_calls_of_two_sessions_are_told_apart_by_what_they_name() {
    let world = World::plain("echo 0 > a; echo 0 > b");
    let calls = [world.naming("one", &["a"]), world.naming("two", &["b"])];
    calls.iter().for_each(|call| drop(world.begin(call)));
    world.sh("rm a b");
    calls.iter().for_each(|call| world.finish(call));
    world.undo(session("two"));
    assert_eq!([world.read("a"), world.read("b")], [None, Some("0".into())]);
}

#[test]
fn sessions_that_run_at_once_do_not_spoil_each_others_checkpoints() {
    const SESSIONS: [&str; 3] = ["a", "b", "c"];
    let world = World::repository("for s in a b c; do mkdir $s; echo 0 > $s/f; done; commit");
    thread::scope(|scope| {
        for name in SESSIONS {
            let (world, call) = (&world, world.naming(name, &[name]));
            let script = move |round| format!("echo {round} > {name}/f; echo x > {name}/{round}");
            scope.spawn(move || (1..=15).for_each(|round| drop(world.run(&call, &script(round)))));
        }
    });
    for (done, name) in SESSIONS.into_iter().enumerate() {
        assert_eq!(world.undo(session(name)), []);
        for (place, name) in SESSIONS.into_iter().enumerate() {
            let (content, files) = if place <= done { ("0", 1) } else { ("15", 16) };
            assert_eq!(world.read(&format!("{name}/f")).unwrap(), content);
            assert_eq!(world.locate(name).read_dir().unwrap().count(), files);
        }
    }
}

#[test]
fn worktrees_share_a_history_and_each_undo_starts_in_its_own() {
    let main = World::repository("echo 0 > f; commit; git worktree add -q inner");
    let (inner, call) = (main.from("inner"), script_call("one"));
    main.begin(&call);
    inner.run(&script_call("two"), "echo 1 > f");
    main.sh("rm f");
    main.finish(&call);
    inner.run(&script_call("two"), "echo 2 > f");

    main.undo(Target::Last);
    assert_eq!(["f", "inner/f"].map(|path| main.read(path).unwrap()), ["0", "2"]);
    main.undo(session("two"));
    assert_eq!(main.read("inner/f").unwrap(), "0");
}
