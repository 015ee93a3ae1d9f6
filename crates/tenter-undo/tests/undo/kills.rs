//! A checkpoint or an undo is killed at a random point, in a process of its own.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use fastrand::Rng;

use crate::properties::seeds;
use crate::random;
use crate::world::{Snapshot, World, assert_same, script_call, session};

const STARTING: &str = "starting the job";

#[test]
#[ignore = "the process that the other tests kill"]
fn victim() {
    let world = World::at(env::var("TOP").unwrap().as_ref());
    println!("{STARTING}");
    match env::var("JOB").unwrap().as_str() {
        "checkpoint" => drop(world.begin(&script_call("killed"))),
        "prune" => assert!(world.store.prune(std::time::UNIX_EPOCH).is_ok()),
        _ => drop(world.undo(session("one"))),
    }
}

/// Runs a job, and kills it after `time` if it is still at work. Returns how long it ran.
fn run(world: &World, job: &str, time: Option<Duration>) -> Duration {
    let mut victim = Command::new(env::current_exe().unwrap());
    victim.args(["--exact", "--ignored", "--nocapture", "kills::victim"]).stdout(Stdio::piped());
    let mut victim = victim.env("TOP", &world.top).env("JOB", job).spawn().unwrap();
    let mut lines = BufReader::new(victim.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains(STARTING)));
    let start = Instant::now();
    if let Some(time) = time {
        thread::sleep(time);
        victim.kill().unwrap();
    }
    assert!(victim.wait().unwrap().code().is_none_or(|code| code == 0));
    start.elapsed()
}

/// A random tree with enough files that a job takes a while.
fn busy_world(dice: &mut Rng) -> World {
    let world = random::world(dice);
    world.sh("mkdir many; for n in $(seq 40); do seq $n 3000 > many/$n; done");
    world
}

/// Returns the tree from before the call.
fn destructive_call(world: &World, dice: &mut Rng) -> Snapshot {
    let (expected, call) = (world.snapshot(), script_call("one"));
    assert!(world.begin(&call).not_kept.iter().all(|it| it.path.ends_with(".git")));
    world.sh("rm many/1*; for f in many/*; do echo changed > $f; done");
    random::change(&world.root, dice, 20);
    world.finish(&call);
    expected
}

#[test]
fn a_killed_checkpoint_or_prune_spoils_no_other() {
    let whole = run(&busy_world(&mut Rng::with_seed(0)), "checkpoint", None);
    for seed in seeds(15) {
        let dice = &mut Rng::with_seed(seed);
        let world = busy_world(dice);
        run(&world, "checkpoint", Some(whole.mul_f64(dice.f64())));
        let expected = destructive_call(&world, dice);
        for job in ["checkpoint", "prune"] {
            run(&world, job, Some(whole.mul_f64(dice.f64() / 3.0)));
        }
        assert_eq!(world.undo(session("one")), [], "seed {seed}");
        assert_same(&world.snapshot(), &expected, &format!("seed {seed}"));
    }
}

#[test]
fn a_killed_undo_leaves_each_file_whole_and_the_next_finishes_it() {
    let world = busy_world(&mut Rng::with_seed(0));
    destructive_call(&world, &mut Rng::with_seed(0));
    let whole = run(&world, "undo", None);
    for seed in seeds(15) {
        let dice = &mut Rng::with_seed(seed);
        let world = busy_world(dice);
        let (expected, changed) = (destructive_call(&world, dice), world.snapshot());
        for _ in 0..2 {
            run(&world, "undo", Some(whole.mul_f64(dice.f64())));
            for (path, entry) in world.snapshot() {
                let is_whole =
                    [&expected, &changed].iter().any(|tree| tree.get(&path) == Some(&entry));
                let is_temporary = path.to_string_lossy().contains(".tenter-undo-");
                assert!(
                    is_whole || is_temporary || world.root.join(&path).is_dir(),
                    "seed {seed}: {path:?}"
                );
            }
        }
        assert_eq!(world.undo(session("one")), [], "seed {seed}");
        assert_same(&world.snapshot(), &expected, &format!("seed {seed}"));
    }
}
