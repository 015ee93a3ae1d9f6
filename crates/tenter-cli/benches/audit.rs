//! How the audit log behaves with a million records, measured on the real binary.
//!
//! `cargo bench --bench audit [-- RECORDS]`

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/audit/support/mod.rs"]
mod support;

use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{array, env};

use support::Machine;
use support::postgres::Postgres;
use support::sample::session_id;
use wait4::Wait4;

const TURNS: usize = 31;
const SESSION_RECORDS: usize = 8 * TURNS + 2;
const HOOK_CALLS: usize = 1000;
const READS: usize = 21;

fn main() {
    let records =
        env::args().skip(1).find_map(|argument| argument.parse().ok()).unwrap_or(1_000_000);
    let sessions = usize::div_ceil(records, SESSION_RECORDS);
    let (empty, full) = (Machine::new(), Machine::new());
    full.fill(sessions, TURNS);
    let megabytes = full.database().metadata().unwrap().len() / 1_000_000;
    println!("{} records in {sessions} sessions, {megabytes} MB", sessions * SESSION_RECORDS);

    let [with_empty, with_full] = hook_calls([&empty, &full]);
    for (name, summarise) in [("median", median as fn(&[Duration]) -> Duration), ("mean", mean)] {
        let (empty, full) = (summarise(&with_empty), summarise(&with_full));
        let ratio = full.div_duration_f64(empty);
        println!(
            "hook call, {name}: {full:.2?}, and {empty:.2?} with an empty log: {ratio:.2} times"
        );
    }

    let read = |index| {
        run(&full, &["log", "--json", "--session", &session_id(index * sessions / READS)]).0
    };
    let reads: [_; READS] = array::from_fn(read);
    println!("one session of {SESSION_RECORDS} records, median: {:.1?}", median(&reads));

    let postgres = Postgres::start();
    let url = &postgres.url();
    let commands: [&[&str]; 6] = [
        &["log"],
        &["stats"],
        &["verify"],
        &["export", "--with-prompts", "--postgres", url],
        &["verify", "--postgres", url],
        &["log", "--json", "--session", &session_id(0), "--postgres", url],
    ];
    for args in commands {
        let (time, bytes) = run(&full, args);
        let name = args.join(" ").replace(url, "URL").replace(&session_id(0), "ID");
        println!("{name}: {time:.2?}, {} MB of memory at most", bytes / 1_000_000);
    }
}

/// The machines take turns, so that whatever else goes on slows both alike.
fn hook_calls(machines: [&Machine; 2]) -> [Vec<Duration>; 2] {
    let mut times = [Vec::new(), Vec::new()];
    for machine in machines {
        machine.shell("warm-up", "ls");
    }
    for _ in 0..HOOK_CALLS {
        for (machine, times) in machines.iter().zip(&mut times) {
            let start = Instant::now();
            machine.shell(&session_id(usize::MAX), "cargo test --workspace");
            times.push(start.elapsed());
        }
    }
    times
}

/// The time that a command takes, and its peak resident memory in bytes.
fn run(machine: &Machine, args: &[&str]) -> (Duration, u64) {
    let (mut command, start) = (machine.command(args), Instant::now());
    let used =
        command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap().wait4().unwrap();
    assert!(used.status.success(), "tenter {args:?} failed");
    (start.elapsed(), used.rusage.maxrss)
}

fn median(times: &[Duration]) -> Duration {
    *times.to_vec().select_nth_unstable(times.len() / 2).1
}

fn mean(times: &[Duration]) -> Duration {
    times.iter().sum::<Duration>() / times.len() as u32
}
