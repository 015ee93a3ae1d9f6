//! How the audit log behaves with a million records, measured on the real binary.
//!
//! `cargo bench --bench audit [-- [RECORDS] [OLDER_BINARY] [local]]`
//!
//! An older binary is timed on the same local log. `local` leaves out `verify` and PostgreSQL, and
//! so can fill the log faster: nine tenths of it are copies, whose hashes do not chain.

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/audit/support/mod.rs"]
mod support;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fmt};

use support::page::get;
use support::postgres::Postgres;
use support::sample::session_id;
use support::{Machine, shell, start_with_payload};
use wait4::Wait4;

const TURNS: usize = 31;
const SESSION_RECORDS: usize = 8 * TURNS + 2;
const HOOK_CALLS: usize = 300;
const FEWEST_ROUNDS: usize = 3;
const ROUNDS: usize = 7;
/// Beyond the fewest, no round of one measurement starts after this.
const TIME_FOR_ROUNDS: Duration = Duration::from_secs(2);

/// Each page, and what comes nearest to it in release 0.1.0. `ID` stands for a session.
const PAGES: [(&str, &str); 9] = [
    ("?since=all", "?days=365"),
    ("ranking?by=tool", "?days=365"),
    ("sessions?skip=3000", "?days=365&skip=3000"),
    ("calls?show=denied", "search?decision=deny"),
    ("calls?show=asked", "search?decision=ask"),
    ("calls?text=passed", "search?text=passed"),
    ("calls?text=needle", "search?text=needle"),
    ("calls?text=nowhere", "search?text=nowhere"),
    ("session?id=ID", "session?id=ID"),
];

/// A build of tenter on a machine.
#[derive(Clone, Copy)]
struct Binary<'b> {
    path: &'b Path,
    machine: &'b Machine,
}

/// Wall time, and peak resident memory in bytes.
#[derive(Clone, Copy)]
struct Cost(Duration, u64);

fn main() {
    let arguments = || env::args().skip(1);
    let records = arguments().find_map(|argument| argument.parse().ok()).unwrap_or(1_000_000);
    let older = arguments().map(PathBuf::from).find(|path| path.is_absolute());
    let is_local = arguments().any(|argument| argument == "local");
    let copies = if is_local { 10 } else { 1 };
    let originals = usize::div_ceil(records, SESSION_RECORDS * copies);
    let sessions = originals * copies;
    let (empty, machine, start) = (Machine::new(), Machine::new(), Instant::now());
    machine.shell("first", "echo needle");
    machine.fill(originals, TURNS);
    multiply(&machine, copies);
    let megabytes = |file: &Path| file.metadata().unwrap().len() / 1_000_000;
    println!(
        "{} records in {sessions} sessions, {} MB, filled in {:.0?}",
        sessions * SESSION_RECORDS,
        megabytes(&machine.database()),
        start.elapsed()
    );

    let this = Binary { path: env!("CARGO_BIN_EXE_tenter").as_ref(), machine: &machine };
    let older = older.as_deref().map(|path| Binary { path, ..this });
    let session = session_id(originals / 2);
    let indexing = this.run(&["stats"]);
    let index = megabytes(&machine.database().with_file_name("index.db"));
    println!("the first stats, which builds an index of {index} MB: {indexing}");
    read(this, older, &session, &[]);
    hook_calls(this, older, &empty, HOOK_CALLS.min(sessions));
    if is_local {
        return;
    }

    println!("verify: {}", this.run(&["verify"]));
    let postgres = Postgres::start();
    let from = ["--postgres", &postgres.url()];
    println!("export: {}", this.run(&[&["export", "--with-prompts"][..], &from].concat()));
    postgres.client().batch_execute("VACUUM ANALYZE").unwrap();
    println!("from PostgreSQL:\nthe first stats: {}", this.run(&[&["stats"][..], &from].concat()));
    read(this, None, &session, &from);
    println!("verify: {}", this.run(&[&["verify"][..], &from].concat()));
}

/// Makes the log `times` as long, with copies of its records under other session ids.
fn multiply(machine: &Machine, times: usize) {
    let log = rusqlite::Connection::open(machine.database()).unwrap();
    let last: i64 = log.query_row("SELECT max(seq) FROM records", [], |row| row.get(0)).unwrap();
    log.execute_batch("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF").unwrap();
    // In pieces, since SQLite first reads all that it copies within one table.
    let copy = "INSERT INTO records
        SELECT NULL, replace(session, ?1, ?2), replace(agent, ?1, ?2), time, hash, prompts_hash,
               replace(body, ?1, ?2), prompts
        FROM records WHERE seq BETWEEN ?3 AND min(?3 + 999, ?4)";
    for number in 1..times {
        for first in (1..=last).step_by(1000) {
            log.execute(copy, ("-0000-", format!("-{number:04}-"), first, last)).unwrap();
        }
    }
    log.execute_batch("PRAGMA journal_mode=WAL").unwrap();
    // Or the first measurements would wait for the disk.
    File::open(machine.database()).unwrap().sync_all().unwrap();
}

fn read(this: Binary, older: Option<Binary>, session: &str, from: &[&str]) {
    let compare = |name: &str, now: Cost, before: Option<Cost>| {
        let ratio = |before: Cost| before.0.div_duration_f64(now.0);
        let before =
            before.map(|before| format!("; older: {before}, {:.1} times as long", ratio(before)));
        println!("{name}: {now}{}", before.unwrap_or_default());
    };
    for command in ["stats", "log", "log --json --session ID"] {
        let line = command.replace("ID", session);
        let args = Vec::from_iter(line.split(' ').chain(from.iter().copied()));
        let cost = |binary: Binary| typical(|| binary.run(&args));
        compare(command, cost(this), older.map(cost));
    }
    for (page, older_page) in PAGES {
        let cost = |binary: Binary, page: &str| binary.serve(&page.replace("ID", session), from);
        compare(&format!("page {page}"), cost(this, page), older.map(|it| cost(it, older_page)));
    }
}

/// The binaries take turns, so that whatever else goes on slows all alike.
fn hook_calls(this: Binary, older: Option<Binary>, empty: &Machine, calls: usize) {
    let others = [("on an empty log", Some(Binary { machine: empty, ..this })), ("older", older)];
    let others = others.into_iter().filter_map(|(name, binary)| Some((name, binary?)));
    let mut runs =
        Vec::from_iter([("", this)].into_iter().chain(others).map(|it| (it, Vec::new())));
    for _ in 0..calls {
        for ((_, binary), times) in &mut runs {
            let (mut hook, start) =
                (binary.command(&["hook", "copilot", "preToolUse"]), Instant::now());
            let hook = start_with_payload(&mut hook, "timed", shell("cargo test --workspace"));
            assert!(hook.wait_with_output().unwrap().status.success());
            times.push(start.elapsed());
        }
    }
    let own = median(&runs[0].1);
    for ((name, _), times) in &runs[1..] {
        let other = median(times);
        println!(
            "hook call: {own:.2?}; {name}: {other:.2?}; {:.2} times that",
            own.div_duration_f64(other)
        );
    }
}

impl Binary<'_> {
    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.machine.sandbox.command(self.path);
        command.args(args).stderr(Stdio::null());
        command
    }

    fn run(&self, args: &[&str]) -> Cost {
        let (mut command, start) = (self.command(args), Instant::now());
        let used = command.stdout(Stdio::null()).spawn().unwrap().wait4().unwrap();
        assert!(used.status.success(), "tenter {args:?} failed");
        Cost(start.elapsed(), used.rusage.maxrss)
    }

    /// The time of one request, and the memory of a server that served only this page.
    fn serve(&self, page: &str, from: &[&str]) -> Cost {
        let mut server = self.command(&["ui"]).args(from).stdout(Stdio::piped()).spawn().unwrap();
        let url = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let Cost(time, _) = typical(|| {
            let start = Instant::now();
            assert!(get(&format!("{url}{page}"), None).starts_with("HTTP/1.1 200"), "{page}");
            Cost(start.elapsed(), 0)
        });
        server.kill().unwrap();
        Cost(time, server.wait4().unwrap().rusage.maxrss)
    }
}

/// The median time and the most memory of several rounds.
fn typical(mut measure: impl FnMut() -> Cost) -> Cost {
    let (start, mut costs) = (Instant::now(), Vec::new());
    while costs.len() < FEWEST_ROUNDS || costs.len() < ROUNDS && start.elapsed() < TIME_FOR_ROUNDS {
        costs.push(measure());
    }
    let (times, bytes): (Vec<_>, Vec<_>) = costs.iter().map(|cost| (cost.0, cost.1)).unzip();
    Cost(median(&times), bytes.into_iter().max().unwrap())
}

fn median(times: &[Duration]) -> Duration {
    *times.to_vec().select_nth_unstable(times.len() / 2).1
}

impl fmt::Display for Cost {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.1?}, {} MB", self.0, self.1 / 1_000_000)
    }
}
