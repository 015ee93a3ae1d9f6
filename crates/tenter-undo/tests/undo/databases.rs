//! SQLite databases, whose files only make sense together.

use std::process::Command;

use rusqlite::Connection;
use tenter_undo::{Because, Target};

use crate::world::{World, script_call};

/// A database whose rows are all still in its write-ahead log, as after a crash.
fn with_unmerged_log() -> World {
    let world = World::plain("");
    let live = Connection::open(world.locate("../live.db")).unwrap();
    let rows = "pragma journal_mode = wal; create table t(a); insert into t values (1), (2), (3)";
    live.execute_batch(rows).unwrap();
    world.sh("cp ../live.db app.db; cp ../live.db-wal app.db-wal");
    world
}

fn rows(world: &World) -> i64 {
    let database = Connection::open(world.locate("app.db")).unwrap();
    let check: String = database.query_row("pragma integrity_check", [], |row| row.get(0)).unwrap();
    assert_eq!(check, "ok");
    database.query_row("select count(*) from t", [], |row| row.get(0)).unwrap()
}

#[test]
fn a_database_comes_back_with_its_log() {
    let (world, call) = (with_unmerged_log(), script_call("one"));
    world.assert_undoes("rm app.db*");
    world.begin(&call);
    Connection::open(world.locate("app.db")).unwrap().execute_batch("drop table t").unwrap();
    world.finish(&call);
    assert_eq!(world.undo(Target::Last), []);
    assert_eq!(rows(&world), 3);
}

#[test]
fn a_database_whose_log_was_written_since_is_left_whole_or_restored_whole() {
    let world = with_unmerged_log();
    world.call("echo new > app.db");
    world.sh("echo later > app.db-wal; echo later > app.db-journal");
    let left = world.undo(Target::Last);
    assert!(left.len() == 3 && left.iter().all(|(_, because)| *because == Because::ChangedSince));
    assert_eq!(world.read("app.db").unwrap(), "new");

    assert_eq!(world.undo_paths(Target::Last, &["app.db"]), []);
    assert!(!world.locate("app.db-journal").exists());
    assert_eq!(rows(&world), 3);
}

#[test]
fn a_checkpoint_leaves_this_processs_database_locks_in_place() {
    let world = World::plain("");
    let database = Connection::open(world.locate("app.db")).unwrap();
    database.execute_batch("create table t(a); begin exclusive").unwrap();
    assert_eq!(world.call("true").not_kept, []);
    assert!(world.stores("CREATE TABLE t"));
    let mut other = Command::new(std::env::current_exe().unwrap());
    other.args(["--exact", "--ignored", "databases::another_process_finds_the_database_locked"]);
    assert!(other.env("DATABASE", world.locate("app.db")).output().unwrap().status.success());
}

#[test]
#[ignore = "the second process of another test"]
fn another_process_finds_the_database_locked() {
    let database = Connection::open(std::env::var_os("DATABASE").unwrap()).unwrap();
    database.busy_timeout(std::time::Duration::ZERO).unwrap();
    assert!(database.execute_batch("begin exclusive").unwrap_err().to_string().contains("locked"));
}
