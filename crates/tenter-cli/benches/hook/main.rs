//! Times whole `tenter hook copilot` processes beside an empty one and cc-safety-net.
//!
//! The cases take turns within one run, so that the machine's load falls on all alike. Each has
//! its own repository and home, with the audit log on. `cargo bench --bench hook -- 50` runs 50
//! rounds in place of the default.

mod cases;

use std::ffi::OsString;
use std::fs::File;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, io};

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

use cases::Case;

const ROUNDS: usize = 400;

/// The first calls create the log and the key, and fill the page cache.
const WARM_UP_CALLS: usize = 3;

/// Makes this program run the rest of its arguments, and print their peak memory.
const WEIGH: &str = "--weigh";

fn main() -> Result<()> {
    let args: Vec<_> = env::args_os().skip(1).collect();
    if args.first().is_some_and(|first| first == WEIGH) {
        return weigh(&args[1..]);
    }
    let rounds = args.iter().find_map(|arg| arg.to_str()?.parse().ok()).unwrap_or(ROUNDS).max(1);
    let cases = cases::all()?;
    for case in &cases {
        (0..WARM_UP_CALLS).try_for_each(|_| check(case))?;
    }
    let mut times = vec![Vec::new(); cases.len()];
    for round in 0..rounds {
        // Each round starts elsewhere, so that no case always follows one that empties the caches.
        for index in (0..cases.len()).map(|offset| (round + offset) % cases.len()) {
            if round.is_multiple_of(cases[index].every) {
                times[index].push(time(&cases[index])?);
            }
        }
    }
    times.iter_mut().for_each(|times| times.sort());
    report(&cases, &times)
}

/// A fast wrong answer would be no result.
fn check(case: &Case) -> Result<()> {
    let output = case.command(&case.words)?.output()?;
    let reply = String::from_utf8_lossy(&output.stdout);
    let is_right = match case.expected {
        Some(expected) => reply.contains(expected),
        None => matches!(reply.trim(), "" | "{}"),
    };
    let is_clean = output.status.success() && output.stderr.is_empty();
    ensure!(is_right && is_clean, "{} gave a wrong answer: {output:?}", case.name);
    Ok(())
}

fn time(case: &Case) -> Result<Duration> {
    let mut command = case.command(&case.words)?;
    command.stdout(Stdio::null());
    let start = Instant::now();
    ensure!(command.status()?.success(), "{} failed", case.name);
    Ok(start.elapsed())
}

/// Linux counts what a process held before its `exec`, so a small, fresh process is the parent.
fn peak_bytes(case: &Case) -> Result<u64> {
    let words = [&[env::current_exe()?.into(), WEIGH.into()], &case.words[..]].concat();
    let output = case.command(&words)?.output()?;
    Ok(String::from_utf8(output.stdout)?.trim().parse()?)
}

fn weigh(words: &[OsString]) -> Result<()> {
    let (program, args) = words.split_first().context("nothing to weigh")?;
    let used = Command::new(program).args(args).stdout(Stdio::null()).spawn()?.wait4()?;
    println!("{}", used.rusage.maxrss);
    Ok(())
}

fn report(cases: &[Case], times: &[Vec<Duration>]) -> Result<()> {
    let ms = |times: &[Duration], share: f64| {
        times[(times.len() as f64 * share) as usize].as_secs_f64() * 1000.0
    };
    if cfg!(debug_assertions) {
        println!("This is an unoptimised build: the figures say nothing of a release.\n");
    }
    println!(
        "{:34} {:>5} {:>10} {:>9} {:>8}  ratio of medians",
        "", "runs", "median ms", "p90 ms", "peak MB"
    );
    for (case, own) in cases.iter().zip(times) {
        let (median, p90, peak) = (ms(own, 0.5), ms(own, 0.9), peak_bytes(case)? as f64 / 1e6);
        let base = cases.iter().position(|base| base.name == case.against).context("no base")?;
        let (ratio, runs) = (median / ms(&times[base], 0.5), own.len());
        let Case { name, against, .. } = case;
        println!("{name:34} {runs:5} {median:10.2} {p90:9.2} {peak:8.1}  {ratio:6.2} x {against}");
    }
    println!("\nThe peak of `true` is the measuring process's own, below which none can read.");
    Ok(())
}

impl Case {
    fn command(&self, words: &[OsString]) -> io::Result<Command> {
        let mut command = self.sandbox.command(&words[0]);
        command.args(&words[1..]).stdin(File::open(&self.payload)?);
        Ok(command)
    }
}
