//! A seeded simulation of the relay between several applications and a runtime.
//!
//! Each seed chooses what the peers do, and in which order their messages, the hooks and the timers
//! arrive. `TENTER_SEEDS=100..200` runs other seeds. A single one, as in `TENTER_SEEDS=7`, also
//! prints every message.

mod application;
mod chain;
mod checks;
mod random;
mod runtime;
mod shell;
mod world;

use std::collections::BTreeSet;
use std::ops::Range;
use std::panic::catch_unwind;
use std::sync::Mutex;
use std::thread;

use crate::checks::Coverage;
use crate::world::World;

const SEEDS: Range<u64> = 0..2000;
const MAX_FAILURES: usize = 10;
/// Orders of events that take thousands of seeds to come up.
const RARE_SEEDS: &[u64] = &[
    4374,   // The session expires during its close, with notes still to store.
    8017,   // The session expires while its first client waits to leave.
    14329,  // The session expires during a close for every client.
    15278,  // A close times out on the source of events, and the other client attached later.
    22155,  // A resume follows the close of a session that is not open.
    41086,  // A resume follows the close by a connection that is no client.
    55719,  // A resume comes between two clients' calls of an expiry.
    57210,  // The runtime takes a prompt only after a close and a resume.
    64167,  // A prompt takes the place of a retry, and is refused.
    93142,  // A steering prompt begins a turn that shows only after the close has begun.
    179055, // The verdict on a blocked prompt is among events that are skipped.
    184754, // A hook begins, a client attaches, and the only one that would be asked leaves.
    197432, // The runtime dies while a later client's events are ahead of the source's.
    248235, // A session expires, goes on with another client, and gets a second title.
    264654, // A prompt follows a retry before the failed try's last idle event.
    279811, // A marker is among events that are skipped.
    596369, // An abort follows a create that is refused, and another client then creates.
    610656, // An abort of a session that is not open is followed by a resume.
    838323, // The source of events expires while another client attaches.
    854990, // An abort comes during a close, and another client then creates.
    965193, // A retry runs only after the turn of a later, suppressed prompt.
];

#[test]
fn the_relay_keeps_its_promises_in_any_order_of_events() {
    let seeds = std::env::var("TENTER_SEEDS").map_or(SEEDS, |seeds| parse_seeds(&seeds));
    let count = seeds.end - seeds.start;
    let threads = thread::available_parallelism().map_or(1, usize::from);
    let failures = Mutex::new(BTreeSet::new());
    let run_share = |first: usize| {
        let mut coverage = Coverage::default();
        let share = seeds.clone().skip(first).step_by(threads);
        for seed in share.take_while(|_| failures.lock().unwrap().len() < MAX_FAILURES) {
            match catch_unwind(|| World::new(seed, count == 1).run()) {
                Ok(reached) => coverage.add(reached),
                Err(_) => _ = failures.lock().unwrap().insert(seed),
            }
        }
        coverage
    };
    let mut coverage = Coverage::default();
    thread::scope(|scope| {
        let shares =
            Vec::from_iter((0..threads).map(|first| scope.spawn(move || run_share(first))));
        shares.into_iter().for_each(|share| coverage.add(share.join().unwrap()));
    });
    let failures = failures.into_inner().unwrap();
    assert!(failures.is_empty(), "to repeat a failure, set TENTER_SEEDS to one of {failures:?}");
    println!("{count} seeds: {coverage:?}");
    if count >= SEEDS.end {
        coverage.assert_complete();
    }
}

#[test]
fn the_relay_keeps_its_promises_in_rare_orders() {
    for seed in RARE_SEEDS {
        World::new(*seed, false).run();
    }
}

fn parse_seeds(text: &str) -> Range<u64> {
    let number = |text: &str| text.parse::<u64>().expect("TENTER_SEEDS is N or N..M");
    match text.split_once("..") {
        Some((start, end)) => number(start)..number(end),
        None => number(text)..number(text) + 1,
    }
}
