//! One agent's calls, and the ways to take them back.

use tenter_undo::{Because, Call, Error, Reason, Request, Target};

use crate::world::{World, assert_same, before, session, snapshot};

const WORK: &str = "
    printf '.env\n*.db\nnotes/\n' > .gitignore; echo clean > clean; echo old > edited
    echo PORT= > .env.example; commit; echo new > edited; echo PORT=1 > .env
    mkdir -p notes scans/2024 empty; echo idea > notes/a; echo page > scans/2024/1; echo data > app.db
    ln -s clean link; chmod 750 scans; chmod 600 .env";

#[test]
fn what_ordinary_commands_destroy_comes_back() {
    let world = World::repository(WORK);
    for script in [
        "rm -rf scans notes empty",
        "cp .env.example .env",
        "sed s/a/b/ edited > edited",
        "for f in clean edited app.db; do mv $f one; done",
        "rm -rf ./* .env .gitignore",
        "chmod -R 777 scans clean",
        "rm link; ln -s edited link",
        "rm -r scans; ln -s notes scans",
        "rm clean; mkdir -p clean/deep; echo x > clean/deep/x; chmod 500 clean/deep",
        "mv scans renamed",
        "head -c 3000000 /dev/urandom > app.db",
    ] {
        world.assert_undoes(script);
    }
}

#[test]
fn a_folder_outside_git_is_covered_too() {
    World::plain("mkdir build; echo plan > build/plan; echo x > x").assert_undoes("rm -r build x");
}

#[test]
fn each_undo_goes_one_call_further_back_and_can_itself_be_undone() {
    let world = World::plain("echo 0 > f");
    for script in ["echo 1 > f", "echo 2 > f", "true"] {
        world.call(script);
    }
    world.undo(Target::Last);
    assert_eq!(world.read("f").unwrap(), "1");
    let (second, _) = world.restore(&Request::default());
    assert_eq!(world.read("f").unwrap(), "0");
    assert_eq!(world.restore(&Request::default()).0, None);

    world.undo(before(second.unwrap()));
    assert_eq!(world.read("f").unwrap(), "1");
    world.undo(Target::Last);
    assert_eq!(world.read("f").unwrap(), "0");
}

#[test]
fn an_id_goes_back_to_before_that_call_and_paths_narrow_it() {
    let world = World::plain("mkdir d; echo 0 > d/a; echo 0 > b");
    world.call("echo 1 > b");
    let (expected, id) = (world.snapshot(), world.call("echo 2 > d/a; echo 2 > b").id);
    world.call("rm b; echo 3 > c");

    assert_eq!(world.undo_paths(before(id), &["d"]), []);
    assert_eq!([world.read("d/a"), world.read("b")], [Some("0".into()), None]);
    assert_eq!(world.undo(Target::Before(id.to_string()[..6].to_uppercase())), []);
    assert_same(&world.snapshot(), &expected, "by id");
}

#[test]
fn an_unknown_or_ambiguous_id_is_refused() {
    let world = World::plain("");
    world.run(&world.naming("ab", &[]), "touch a");
    world.run(&world.naming("ac", &[]), "touch b");
    let plan =
        |target| world.store.plan(&world.project(), &Request { target, ..Request::default() });
    assert!(matches!(plan(Target::Before("nothing".into())), Err(Error::NoSuchCheckpoint(_))));
    assert!(matches!(plan(Target::Before(String::new())), Err(Error::NoSuchCheckpoint(_))));
    assert!(matches!(plan(session("a")), Err(Error::Ambiguous(_))));
    assert!(matches!(plan(session("b")), Err(Error::NoSuchSession(_))));
}

#[test]
fn named_files_outside_the_project_come_back() {
    let world =
        World::repository("mkdir -p ../beside/d; echo a > ../beside/a; echo b > ../beside/d/b");
    let expected = snapshot(&world.locate("../beside"));
    let call = world.naming("one", &["../beside/a", "../beside/d", "../beside/new"]);
    world.run(&call, "cd ../beside; echo x > a; rm -r d; touch new");
    assert_eq!(world.undo(Target::Last), []);
    assert_same(&snapshot(&world.locate("../beside")), &expected, "beside");
}

#[test]
fn dependencies_and_build_output_are_not_kept_but_their_tracked_and_named_files_are() {
    let world = World::repository(
        "printf 'dist/\nbuild/*\n*.o\n' > .gitignore; mkdir -p dist build node_modules/p cache env/lib
         echo 1 > build/tracked; git add -f build/tracked; git add .gitignore; git commit -qm x
         touch cache/CACHEDIR.TAG env/pyvenv.cfg; echo mine > node_modules/p/patched; echo 2 > build/tracked
         for f in dist/a build/a node_modules/p/a cache/a env/lib/a a.o; do echo GENERATED > $f; done",
    );
    let mut call = world.naming("one", &["node_modules/p/patched"]);
    call.named[0].recursive = false;
    assert_eq!(world.run(&call, "rm -r dist build/tracked node_modules/p/patched").not_kept, []);
    assert!(!world.stores("GENERATED"));
    assert_eq!(world.undo(Target::Last), [("dist".into(), Because::NoCopy(Reason::Generated))]);
    assert_eq!(world.read("build/tracked").unwrap(), "2");
    assert_eq!(world.read("node_modules/p/patched").unwrap(), "mine");
}

#[test]
fn a_folder_that_stops_being_ignored_was_not_created_by_the_call() {
    let world = World::repository("echo dist > .gitignore; mkdir dist; echo a > dist/a; commit");
    world.assert_undoes("rm .gitignore");
}

#[test]
fn a_created_folder_stays_while_it_holds_something_of_which_there_is_no_copy() {
    let world = World::plain("");
    world.call("mkdir -p app/node_modules; touch app/index.js app/node_modules/x");
    assert_eq!(world.undo(Target::Last), [("app".into(), Because::NotEmpty)]);
    assert_eq!(
        [world.read("app/index.js"), world.read("app/node_modules/x")],
        [None, Some("".into())]
    );
}

#[test]
fn nothing_is_written_through_a_link_that_has_replaced_a_folder() {
    let world = World::plain("mkdir d ../elsewhere; echo a > d/a");
    world.call("rm d/a");
    world.sh("rmdir d; ln -s ../elsewhere d");
    assert!(world.undo(Target::Last)[0].1.is_failure());
    assert!(snapshot(&world.locate("../elsewhere")).is_empty());
}

#[test]
fn a_home_folder_or_above_gets_copies_of_named_files_only() {
    let world = World::plain("echo named > a; echo UNNAMED > b");
    let (call, top) = (world.naming("one", &["a"]), world.from("/"));
    let begun = top.begin(&Call { may_write_elsewhere: true, ..call.clone() });
    assert_eq!(begun.not_kept[0].reason, Reason::TooWide);
    world.sh("rm a");
    top.finish(&call);
    assert_eq!(top.undo(Target::Last), []);
    assert!(world.read("a").unwrap() == "named" && !world.stores("UNNAMED"));
}

#[test]
fn only_the_user_can_read_the_store() {
    let world = World::plain("echo a > a; head -c 2000000 /dev/zero > b; chmod 666 a b");
    world.call("rm a");
    assert!(snapshot(&world.top.join("data")).values().all(|(mode, _)| mode & 0o077 == 0));
}

#[test]
fn a_file_that_was_made_unreadable_gets_its_mode_back() {
    let world = World::plain("echo a > a");
    let expected = world.snapshot();
    world.call("chmod 000 a");
    assert_eq!(world.undo(Target::Last), []);
    assert_same(&world.snapshot(), &expected, "mode");
}
