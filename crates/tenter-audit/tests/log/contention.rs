//! No record is lost to a lock, a crash or a broken log, and no call is denied for one.

use std::collections::BTreeSet;
use std::{fs, thread};

use tenter_audit::{AuditLog, Source};
use tenter_hooks::{AuditTerms, Decision, Hooks, PreToolUse};

use crate::support::{Terms, TestLog, event, shell};

fn required() -> Hooks {
    Hooks::new().policy(Terms(AuditTerms { required: true, ..AuditTerms::default() }))
}

/// Records one call from each of `threads` threads while another connection holds the log.
fn spool(log: &TestLog, threads: usize) {
    let holder = log.sql();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    thread::scope(|scope| {
        for thread in 0..threads {
            scope.spawn(move || log.shell("s", &format!("spooled {thread}")));
        }
    });
}

fn spooled_files(log: &TestLog) -> Vec<std::path::PathBuf> {
    fs::read_dir(log.file("spool")).unwrap().map(|file| file.unwrap().path()).collect()
}

#[test]
fn many_threads_share_one_log() {
    let log = &TestLog::new();
    thread::scope(|scope| {
        for thread in 0..8 {
            scope.spawn(move || {
                (0..50).for_each(|call| log.shell("s", &format!("{thread} {call}")))
            });
        }
    });
    assert_eq!(log.subjects().into_iter().collect::<BTreeSet<_>>().len(), 400);
    let verdict = log.verify(None);
    assert_eq!((verdict.records, verdict.fault), (400, None));
}

#[test]
fn calls_are_answered_while_the_log_is_locked_and_chained_in_later() {
    let log = TestLog::with(required());
    log.shell("s", "before");
    spool(&log, 20);
    assert_eq!(spooled_files(&log).len(), 20);

    log.shell("s", "after");
    assert_eq!(spooled_files(&log).len(), 0);
    let subjects = log.subjects();
    assert_eq!((subjects.len(), &*subjects[21]), (22, "after"));
    assert_eq!(log.verify(None).fault, None);
}

#[test]
fn a_crash_while_chaining_in_the_spool_neither_loses_nor_repeats() {
    let log = TestLog::new();
    log.shell("s", "before");
    spool(&log, 1);
    let file = spooled_files(&log).remove(0);
    let (text, claim) = (fs::read(&file).unwrap(), file.with_extension("2.json"));

    // Killed after claiming place 2, before the commit.
    fs::rename(&file, &claim).unwrap();
    assert_eq!(log.subjects(), ["before", "spooled 0"]);
    // Killed after the commit, before removing the file.
    fs::write(&claim, text).unwrap();
    assert_eq!(log.subjects(), ["before", "spooled 0"]);
    assert_eq!(log.store().waiting(), 0);
}

#[test]
fn a_damaged_log_warns_and_keeps_the_record_for_the_next_log() {
    let log = TestLog::new();
    fs::create_dir(log.file("")).unwrap();
    fs::write(log.file("log.db"), "not a database ".repeat(100)).unwrap();
    let outcome = log.chain("s").run_inline(event::<PreToolUse>(shell("ls")));
    assert_eq!(outcome.reply.permission_decision, None);
    assert!(outcome.failures[0].cause.contains("damaged"), "{:?}", outcome.failures);

    fs::remove_file(log.file("log.db")).unwrap();
    assert_eq!(log.subjects(), ["ls"]);
}

#[test]
fn where_nothing_can_be_written_only_a_required_log_denies() {
    for (hooks, decision) in [(Hooks::new(), None), (required(), Some(Decision::Deny))] {
        let log = TestLog::with(hooks);
        fs::write(log.folder().join("audit"), "a file in the folder's place").unwrap();
        let outcome = log.chain("s").run_inline(event::<PreToolUse>(shell("ls")));
        assert_eq!(outcome.reply.permission_decision, decision);
        assert!(outcome.failures[0].cause.contains("NOT on record"), "{:?}", outcome.failures);
    }
}

#[cfg(unix)]
#[test]
fn a_long_lived_recorder_notices_that_its_log_was_moved_away() {
    let log = TestLog::new();
    log.shell("s", "old");
    fs::rename(log.folder().join("audit"), log.folder().join("moved")).unwrap();
    log.shell("s", "new");
    assert_eq!(log.subjects(), ["new"]);
}

#[test]
fn the_wal_stays_short_when_each_call_opens_the_log_anew() {
    let mut log = TestLog::new();
    for call in 0..300 {
        log.hooks = Hooks::new().audit(AuditLog::at(log.folder()));
        log.shell("s", &format!("call {call}"));
        assert!(log.file("log.db-wal").metadata().unwrap().len() <= 256 * 1024);
    }
    assert_eq!(log.verify(None).records, 300);
}
