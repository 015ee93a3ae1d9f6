//! A damaged log is noticed, loses no new record, and is mended by one command.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::thread;

use serde_json::{Value, json};
use tenter_testkit::{ScriptedModel, Step, install_copilot};

use crate::support::postgres::Postgres;
use crate::support::{Machine, Running, printed, wait_until};

const PAGE: usize = 4096;
/// How many records `filled` has.
const RECORDS: u64 = 4 * 26;

type Damage = fn(&Machine);

/// A log that is all in its database, with nothing in the WAL.
fn filled() -> Machine {
    let machine = Machine::new();
    machine.fill(4, 3);
    machine
}

fn overwrite(machine: &Machine, at: usize, bytes: &[u8]) {
    let file = File::options().write(true).open(machine.database()).unwrap();
    file.write_all_at(bytes, at as u64).unwrap();
}

fn cut(machine: &Machine, bytes: u64) {
    File::options().write(true).open(machine.database()).unwrap().set_len(bytes).unwrap();
}

fn overwrite_header(machine: &Machine) {
    overwrite(machine, 0, &[b'x'; 100]);
}

/// Overwrites the page that holds the record at `seq`.
fn spoil_page_of(machine: &Machine, seq: u64) {
    let (bytes, id) = (fs::read(machine.database()).unwrap(), format!("{seq:032x}"));
    let at = bytes.windows(id.len()).rposition(|window| window == id.as_bytes()).unwrap();
    overwrite(machine, at / PAGE * PAGE, &[0xab; PAGE]);
}

fn verdict(machine: &Machine) -> Value {
    machine.json(&["verify"]).remove(0)
}

fn commands(machine: &Machine, session: &str) -> Vec<String> {
    let records = machine.json(&["log", "--session", session]);
    let command =
        |record: &Value| record["input"]["toolArgs"]["command"].as_str().map(String::from);
    records.iter().filter_map(command).collect()
}

fn kept_folders(machine: &Machine) -> Vec<PathBuf> {
    let all = fs::read_dir(machine.database().parent().unwrap()).unwrap().flatten();
    let kept = all.filter(|entry| entry.file_name().to_string_lossy().starts_with("damaged-"));
    kept.map(|entry| entry.path()).collect()
}

fn doctor_on_the_log(machine: &Machine) -> Vec<Value> {
    let output = machine.command(&["doctor", "--json"]).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let checks = report["checks"].as_array().unwrap().iter();
    checks.filter(|check| check["subject"] == "log").cloned().collect()
}

#[test]
fn each_kind_of_damage_is_told_reported_and_mended() {
    // With the least that must be saved, and whether the end of the log is lost.
    let cases: [(&str, Damage, u64, bool); 9] = [
        ("header", overwrite_header, RECORDS, false),
        ("version", |machine| overwrite(machine, 60, &[0; 4]), RECORDS, false),
        ("id", |machine| overwrite(machine, PAGE, &[0; PAGE]), RECORDS, false),
        ("root", |machine| overwrite(machine, 2 * PAGE, &[0; PAGE]), RECORDS, true),
        ("leaf", |machine| spoil_page_of(machine, 50), RECORDS - 12, false),
        ("last leaf", |machine| spoil_page_of(machine, RECORDS), RECORDS - 12, true),
        ("half", |machine| cut(machine, 12 * PAGE as u64), 20, true),
        ("empty", |machine| cut(machine, 0), 0, true),
        ("deleted", |machine| fs::remove_file(machine.database()).unwrap(), 0, true),
    ];
    for (name, damage, saved, is_end_lost) in cases {
        let machine = filled();
        damage(&machine);
        let start = json!({"source": "new"});
        let said = machine.hook("sessionStart", "new", start)["additionalContext"].to_string();
        assert!(said.contains("tenter repair"), "{name}: {said}");
        assert_eq!(machine.shell("new", "echo meanwhile"), json!({}));
        assert!(machine.complaint(&["verify"], 1).contains("tenter repair"), "{name}");
        let [check] = &doctor_on_the_log(&machine)[..] else { panic!("{name}") };
        assert_eq!(check["status"], "problem", "{name}");

        let damaged = fs::read(machine.database()).ok();
        machine.text(&["repair"]);
        assert!(fs::read(kept_folders(&machine)[0].join("log.db")).ok() == damaged, "{name}");
        machine.shell("new", "echo after");
        assert_eq!(commands(&machine, "new"), ["echo meanwhile", "echo after"], "{name}");
        let verdict = verdict(&machine);
        assert!(verdict["records"].as_u64().unwrap() >= saved + 3, "{name}: {verdict}");
        assert_eq!(verdict["pruned"], 0, "{name}: {verdict}");
        // Hooks that could still write have put the end within reach again.
        assert!(is_end_lost || verdict["repairs"][0]["is_end_lost"] == false, "{name}: {verdict}");
        assert!(machine.text(&["verify"]).contains("Repaired on"), "{name}");
        assert_eq!(doctor_on_the_log(&machine)[0]["status"], "ok", "{name}");
        let start = machine.start_hook("sessionStart", "later", json!({"source": "new"}));
        assert_eq!(start.wait_with_output().unwrap().stderr, b"", "{name}");
        assert!(machine.text(&["repair"]).contains("not damaged"), "{name}");
    }
}

#[test]
fn a_real_session_is_told_through_file_hooks_and_behind_the_relay() {
    let machine = filled();
    spoil_page_of(&machine, 50);
    let model = ScriptedModel::start([Step::text("done"), Step::text("done")]).unwrap();
    let mut run = machine.command(&["run", "go"]);
    run.envs(machine.sandbox.env(&model)).env("TENTER_RUNTIME", install_copilot().unwrap());
    let output = run.output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("tenter repair"), "{output:?}");

    // Copilot CLI shows nothing that a hook says, so the model is asked to pass it on.
    machine.text(&["init", "--user"]);
    let mut copilot = machine.sandbox.command(install_copilot().unwrap());
    copilot.envs(machine.sandbox.env(&model)).env("TENTER_HOOK_DEADLINE_SECONDS", "20");
    printed(copilot.args(["-p", "go"]).output().unwrap(), 0);
    assert!(model.requests().last().unwrap().to_string().contains("tenter repair"));
}

#[test]
fn log_shows_what_lies_around_a_bad_page_and_figures_follow_the_repair() {
    let machine = filled();
    let sessions = (0..4).map(crate::support::sample::session_id);
    let timeline = |session: String| machine.json(&["log", "--session", &session]).len();
    let listed = || machine.json(&["log", "--hook", "preToolUse"]).len();
    // The index is built while the log is whole.
    let before = listed();
    spoil_page_of(&machine, 50);
    let said = machine.complaint(&["log", "--hook", "preToolUse"], 0);
    assert!(said.contains("left out"), "{said}");
    let (shown, calls) = (sessions.map(timeline).sum::<usize>(), listed());
    assert!(calls < before);

    machine.text(&["repair"]);
    assert_eq!(verdict(&machine)["records"], shown);
    assert_eq!(listed(), calls);
    assert!(!machine.complaint(&["log", "--hook", "preToolUse"], 0).contains("left out"));
}

#[test]
fn what_only_the_wal_holds_is_saved_from_an_emptied_database() {
    let machine = filled();
    let long = format!("echo {}", "long ".repeat(3000));
    machine.shell("new", &long);
    cut(&machine, 0);
    machine.shell("new", "echo meanwhile");
    machine.text(&["repair"]);
    assert_eq!(commands(&machine, "new"), [&long, "echo meanwhile"]);
}

#[test]
fn a_log_of_the_first_release_is_not_taken_for_a_new_one_when_it_is_emptied() {
    let machine = Machine::new();
    fs::create_dir_all(machine.database().parent().unwrap()).unwrap();
    fs::write(machine.database(), "").unwrap();
    assert!(machine.complaint(&["verify"], 1).contains("cut to 0 bytes"));
    assert!(machine.text(&["repair"]).contains("an unknown number of records"));
    assert_eq!(verdict(&machine)["intact"], true);
}

#[test]
fn the_gap_is_counted_outlasts_pruning_and_protects_the_record_after_it() {
    let machine = filled();
    let head = verdict(&machine)["head"].take();
    spoil_page_of(&machine, 50);
    machine.text(&["repair"]);
    machine.text(&["verify", "--head", head.as_str().unwrap()]);
    let repaired = verdict(&machine);
    let [first, last] = ["start", "end"].map(|end| repaired["repairs"][0]["lost"][0][end].as_u64());
    let (first, last) = (first.unwrap(), last.unwrap());
    assert!((first..=last).contains(&50));
    assert_eq!(repaired["records"], RECORDS - (last - first + 1));

    let backup = fs::read(machine.database()).unwrap();
    let log = rusqlite::Connection::open(machine.database()).unwrap();
    log.execute("UPDATE records SET time = 1 WHERE seq = ?", [last as i64 + 1]).unwrap();
    drop(log);
    assert!(machine.complaint(&["verify"], 1).contains(&format!("record {} was edited", last + 1)));
    fs::write(machine.database(), backup).unwrap();

    machine.text(&["prune", "--yes", "--session", &crate::support::sample::session_id(1)]);
    overwrite_header(&machine);
    machine.text(&["repair"]);
    let again = verdict(&machine);
    assert_eq!(again["repairs"][0], repaired["repairs"][0]);
    assert_eq!(again["repairs"][1]["lost"], json!([]));
    let count = |verdict: &Value, name: &str| verdict[name].as_u64().unwrap();
    // The first repair's note was pruned too.
    assert_eq!(count(&again, "records") + count(&again, "pruned"), count(&repaired, "records") + 1);
}

#[test]
fn hooks_lose_nothing_beside_a_repair() {
    let machine = &Machine::new();
    machine.fill(40, 6);
    spoil_page_of(machine, 500);
    let calls = |hook: usize| (0..15).map(move |call| format!("echo {hook} {call}"));
    thread::scope(|scope| {
        for hook in 0..3 {
            scope.spawn(move || calls(hook).for_each(|call| _ = machine.shell("new", &call)));
        }
        scope.spawn(|| machine.text(&["repair"]));
        machine.text(&["repair"]);
    });
    let recorded = commands(machine, "new");
    assert_eq!((recorded.len(), kept_folders(machine).len()), (45, 1));
    assert_eq!(BTreeSet::from_iter(recorded), (0..3).flat_map(calls).collect());
    assert_eq!(verdict(machine)["intact"], true);
}

/// Kills the process as it comes to the `rename` that the variable `FATAL_RENAME` counts to.
#[cfg(target_os = "linux")]
const KILLING_RENAME: &str = r#"
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
int rename(const char *from, const char *to) {
    static int count;
    if (++count == atoi(getenv("FATAL_RENAME"))) raise(SIGKILL);
    return renameat(AT_FDCWD, from, AT_FDCWD, to);
}"#;

#[cfg(target_os = "linux")]
#[test]
fn a_repair_that_is_killed_at_any_step_is_finished_by_the_next() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("kill.c"), KILLING_RENAME).unwrap();
    let mut compiler = std::process::Command::new("cc");
    compiler.args(["-shared", "-fPIC", "-o", "kill.so", "kill.c"]).current_dir(&folder);
    printed(compiler.output().unwrap(), 0);

    // Five renames replace the database, and the sixth claims a place for a spooled record.
    for step in 1..=6 {
        let machine = filled();
        if step == 6 {
            overwrite_header(&machine)
        } else {
            spoil_page_of(&machine, 50)
        }
        machine.shell("new", "echo before");
        let mut repair = machine.command(&["repair"]);
        repair.env("LD_PRELOAD", folder.path().join("kill.so"));
        assert_eq!(repair.env("FATAL_RENAME", step.to_string()).status().unwrap().code(), None);

        machine.shell("new", "echo between");
        machine.text(&["repair"]);
        assert_eq!(commands(&machine, "new"), ["echo before", "echo between"], "{step}");
        assert!(verdict(&machine)["records"].as_u64().unwrap() > RECORDS - 12, "{step}");
        let [kept] = &kept_folders(&machine)[..] else { panic!("{step}") };
        assert!(kept.join("log.db").exists() && !kept.join("repaired.db").exists(), "{step}");
    }
}

#[test]
fn a_following_export_goes_on_after_a_repair_and_the_team_keeps_what_was_lost() {
    let postgres = Postgres::start();
    let url = &postgres.url();
    let cases: [Damage; 3] =
        [overwrite_header, |machine| spoil_page_of(machine, 50), |machine| cut(machine, 0)];
    for (damage, done) in cases.into_iter().zip(0..) {
        let machine = filled();
        machine.text(&["export", "--postgres", url]);
        let _follower =
            Running::start(&mut machine.command(&["export", "--postgres", url, "--follow"]));
        wait_until("the follower has the log open", || {
            postgres.count("pg_stat_activity WHERE application_name = 'tenter'") == 1
                && machine.database().with_extension("db-shm").exists()
        });
        damage(&machine);
        machine.text(&["repair"]);
        machine.shell("new", "echo after");

        let all = (done + 1) * (RECORDS as i64 + 1);
        wait_until("the new call has arrived", || postgres.count("tenter.calls") == all);
        let said = machine.text(&["verify", "--from", url]);
        assert_eq!(said.matches("Repaired on").count() as i64, done + 1, "{said}");
        assert!(said.contains("The log on this machine matches it.") && !said.contains("Pruned"));
    }
}
