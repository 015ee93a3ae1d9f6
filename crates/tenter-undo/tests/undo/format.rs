//! Checkpoints that version 1 of the format holds can be restored by every later release.

use tenter_undo::Target;

use crate::world::{World, assert_same};

#[test]
fn a_journal_of_version_1_is_restored() {
    let expected =
        World::plain("mkdir d; echo one > d/a; chmod 640 d/a; chmod 750 d; ln -s d/a link");
    let world = World::plain("");
    world.call("true");
    // The state and the tree only spare a scan its work, and are made again.
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/undo/format-1");
    world.sh(&format!("cd ../data/undo/v1/*/*/; rm state; cp -R '{fixture}'/* ."));
    world.call("true");
    assert_eq!(world.undo(Target::Last), []);
    assert_same(&world.snapshot(), &expected.snapshot(), "version 1");
}
