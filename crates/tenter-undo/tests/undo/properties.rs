//! Whatever calls do to a tree, undoing them gives it back. `UNDO_SEEDS=2000` tries more trees.

use fastrand::Rng;
use tenter_undo::{Request, Target};

use crate::random;
use crate::world::{assert_same, before, script_call, session};

pub(crate) fn seeds(default: u64) -> std::ops::Range<u64> {
    0..std::env::var("UNDO_SEEDS").map_or(default, |count| count.parse().unwrap())
}

#[test]
fn random_changes_to_random_trees_are_undone_exactly() {
    for seed in seeds(40) {
        let (dice, context) = (&mut Rng::with_seed(seed), &format!("seed {seed}"));
        let (world, call, mut earlier) = (random::world(dice), script_call("one"), Vec::new());
        for _ in 0..4 {
            earlier.push((world.begin(&call).id, world.snapshot()));
            let count = dice.usize(1..12);
            random::change(&world.root, dice, count);
            world.finish(&call);
        }
        let latest = world.snapshot();

        let (id, expected) = dice.choice(&earlier).unwrap();
        let (undo, left) = world.restore(&Request { target: before(*id), ..Request::default() });
        assert_eq!(left, [], "{context}");
        assert_same(&world.snapshot(), expected, context);
        assert_eq!(world.undo(before(undo.unwrap())), [], "{context}");
        assert_same(&world.snapshot(), &latest, context);

        if dice.bool() {
            assert_eq!(world.undo(session("one")), [], "{context}");
        } else {
            (0..4).for_each(|_| assert_eq!(world.undo(Target::Last), [], "{context}"));
        }
        assert_same(&world.snapshot(), &earlier[0].1, context);
    }
}

#[test]
fn no_undo_takes_away_what_a_person_wrote_after_the_call() {
    for seed in seeds(25) {
        let dice = &mut Rng::with_seed(seed);
        let (world, call) = (random::world(dice), script_call("one"));
        world.begin(&call);
        random::change(&world.root, dice, 15);
        world.finish(&call);
        let agents = world.snapshot();
        random::change(&world.root, dice, 10);
        let persons = world.snapshot();

        world.undo(Target::Last);
        let undone = world.snapshot();
        // A database's shared-memory file follows the database, whoever wrote it.
        let is_index = |path: &std::path::Path| path.ends_with("app.db-shm");
        for (path, entry) in persons.iter().filter(|(path, _)| !is_index(path)) {
            let is_kept = agents.get(path) == Some(entry) || undone.get(path) == Some(entry);
            assert!(is_kept, "seed {seed}: {path:?}");
        }
    }
}
