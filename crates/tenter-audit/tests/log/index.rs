//! Whatever happens to a log, its index gives the answers that reading every record gives.

use std::fs;

use jiff::Timestamp;
use rusqlite::Connection;
use serde_json::json;
use tenter_audit::{
    BLOCK_FORMAT, Entry, Figure, Filter, Outcome, Ranking, Reader, Record, Selection, Source,
    Stats, check_index,
};
use tenter_hooks::Decision;

use crate::support::TestLog;

/// Records of every kind in five sessions, with times that jump back and forth.
fn records(numbers: std::ops::Range<u64>) -> Vec<Record> {
    let record = |number: u64| {
        let dice = blake3::hash(&number.to_le_bytes());
        let pick = |die: usize, sides: &[&'static str]| {
            sides[usize::from(dice.as_bytes()[die]) % sides.len()]
        };
        let hooks = [
            "userPromptSubmitted",
            "preToolUse",
            "preToolUse",
            "postToolUse",
            "errorOccurred",
            "sessionEnd",
        ];
        let finding = |die| json!({"rule": pick(die, &["one", "two"]), "source": "", "decision": "deny", "observed": die == 9});
        let millisecond = 1_000_000 + number * 10 + u64::from(dice.as_bytes()[0]) * 100;
        json!({
            "id": number.to_string(),
            "time": Timestamp::from_millisecond(millisecond as i64).unwrap(),
            "hook": pick(1, &hooks),
            "session_id": pick(2, &["a", "b", "c", "d", "e"]),
            "host": pick(3, &["copilot", "claude"]), "user": "ci", "machine": "build",
            "folder": pick(4, &["/shop", "/shop/blog"]), "cwd": "/",
            "tool": pick(5, &["bash", "Bash", "view"]),
            "decision": Some(pick(6, &["deny", "ask", ""])).filter(|word| !word.is_empty()),
            "findings": Vec::from_iter((7..7 + usize::from(dice.as_bytes()[10] % 4)).map(finding)),
            "masked_secrets": dice.as_bytes()[11] % 3,
            "input": {"prompt": format!("Task #{number}."), "reason": pick(12, &["complete", "error"])},
        })
    };
    numbers.map(|number| serde_json::from_value(record(number)).unwrap()).collect()
}

fn filled(count: u64) -> TestLog {
    let log = TestLog::new();
    log.store().import(records(0..count)).unwrap();
    log
}

/// A reader that is up to date, and how many records it had to read for that.
fn reader(log: &TestLog) -> (Reader, u64) {
    let (mut reader, mut read) = (Reader::new(Box::new(log.store()), log.folder()).unwrap(), 0);
    reader.update(|records, _| read = records).unwrap();
    (reader, read)
}

/// The whole list, fetched in pages that end early in every way.
fn listed(reader: &mut Reader, filter: &Filter) -> Vec<i64> {
    let (mut seqs, mut before) = (Vec::new(), None);
    loop {
        let found = reader.latest(filter, before, 300, 500).unwrap();
        seqs.extend(found.calls.iter().map(|(_, entry)| entry.seq));
        before = found.rest_before;
        if before.is_none() {
            return seqs;
        }
    }
}

fn assert_agrees(log: &TestLog, filters: &[Filter]) {
    let (mut reader, entries) = (reader(log).0, log.entries());
    for filter in filters {
        let mut taken: Vec<&Entry> = entries.iter().filter(|entry| filter.matches(entry)).collect();
        if filter.text.is_none() {
            let mut expected = Stats::default();
            taken.iter().for_each(|entry| expected.add(entry));
            assert_eq!(json!(reader.stats(filter).unwrap()), json!(expected), "{filter:?}");
        }
        taken.sort_by_key(|entry| std::cmp::Reverse((entry.record.time, entry.seq)));
        assert!(!taken.is_empty(), "{filter:?}");
        assert_eq!(
            listed(&mut reader, filter),
            Vec::from_iter(taken.iter().map(|entry| entry.seq)),
            "{filter:?}"
        );
    }
}

fn faults(log: &TestLog) -> usize {
    let mut store = log.store();
    let logs = store.logs().unwrap();
    check_index(&mut store, &logs, log.folder()).unwrap().deleted.len()
}

fn search(text: &str) -> Filter {
    Filter { text: Some(text.to_owned()), ..Filter::default() }
}

#[test]
fn figures_and_lists_are_those_of_the_records() {
    let time = |millisecond| Timestamp::from_millisecond(millisecond).ok();
    let all = Filter::default;
    let filters = [
        all(),
        Filter { since: time(1_020_000), until: time(1_030_000), ..all() },
        Filter { session: Some("c".into()), host: Some("CLAUDE".into()), ..all() },
        Filter {
            outcomes: vec![Outcome::Decided(Decision::Ask)],
            rule: Some("two".into()),
            ..all()
        },
        search("task #2047."),
        search("#10"),
        search("7"),
    ];
    assert_agrees(&filled(2300), &filters);
}

#[test]
fn each_figure_is_the_length_of_its_list() {
    let (mut reader, _) = reader(&filled(400));
    let stats = reader.stats(&Filter::default()).unwrap();
    for figure in Figure::ALL {
        let list = listed(&mut reader, &Filter { figure: Some(figure), ..Filter::default() });
        assert_eq!(list.len() as u64, stats.count(figure), "{figure:?}");
    }
    for ranking in Ranking::ALL {
        assert!(!stats.ranking(ranking).is_empty());
        for (name, &count) in stats.ranking(ranking) {
            let filter = Filter { ranked: Some((ranking, name.clone())), ..Filter::default() };
            assert_eq!(listed(&mut reader, &filter).len() as u64, count, "{ranking:?} {name}");
        }
    }
}

#[test]
fn only_new_records_are_read_however_late_they_are() {
    let log = filled(1000);
    assert_eq!([reader(&log).1, reader(&log).1], [1000, 0]);
    log.store().import(records(0..50)).unwrap();
    assert_eq!((reader(&log).1, faults(&log)), (50, 0));
    assert_agrees(&log, &[Filter::default(), search("#49.")]);
}

#[test]
fn pruning_takes_a_session_out_of_the_figures_and_out_of_the_index_file() {
    let log = filled(1100);
    log.shell("forget-me", "ls");
    drop(reader(&log));
    let (index, before) = (log.file("index.db"), fs::read(log.file("index.db")).unwrap());
    let holds = |bytes: &[u8]| bytes.windows(9).any(|window| window == b"forget-me");
    assert!(holds(&before));
    log.store().prune(&Selection::Session("forget-me".into())).unwrap();
    assert!(!holds(&fs::read(&index).unwrap()));

    // A release that knows no index prunes without touching it.
    log.store().prune(&Selection::Session("b".into())).unwrap();
    fs::write(&index, before).unwrap();
    assert_agrees(&log, &[Filter::default()]);
    assert!(!holds(&fs::read(&index).unwrap()));
}

#[test]
fn a_log_restored_from_a_backup_is_indexed_anew() {
    let log = filled(10);
    let backup = fs::read(log.file("log.db")).unwrap();
    log.store().import(records(10..20)).unwrap();
    drop(reader(&log));
    fs::write(log.file("log.db"), backup).unwrap();
    log.store().import(records(100..120)).unwrap();
    assert_agrees(&log, &[Filter::default()]);
}

#[test]
fn a_damaged_or_unwritable_index_costs_only_time() {
    let log = filled(50);
    let index = log.file("index.db");
    drop(reader(&log));
    Connection::open(&index)
        .unwrap()
        .execute("UPDATE blocks SET calls = substr(calls, 1, 99)", [])
        .unwrap();
    assert_agrees(&log, &[Filter::default()]);
    fs::write(&index, [7; 9000]).unwrap();
    assert_agrees(&log, &[Filter::default()]);
    assert_eq!(reader(&log).1, 0);
    fs::remove_file(&index).unwrap();
    fs::create_dir(&index).unwrap();
    assert_agrees(&log, &[Filter::default()]);
}

#[test]
fn an_index_that_was_edited_to_hide_a_call_is_found_out_and_replaced() {
    let log = filled(50);
    drop(reader(&log));
    let index = Connection::open(log.file("index.db")).unwrap();
    index.execute("UPDATE blocks SET grams = zeroblob(length(grams))", []).unwrap();
    let found = || listed(&mut reader(&log).0, &search("#7."));
    assert_eq!((found(), faults(&log), found()), (vec![], 1, vec![8]));
}

#[test]
fn an_unreadable_record_and_a_long_hole_hide_no_other() {
    let log = filled(20);
    let edits =
        "UPDATE records SET body = '{' WHERE seq = 3; UPDATE records SET seq = 1e15 WHERE seq = 20";
    log.sql().execute_batch(edits).unwrap();
    for _ in 0..2 {
        let (mut reader, _) = reader(&log);
        assert_eq!(
            (reader.stats(&Filter::default()).unwrap().records, reader.unreadable()),
            (19, 1)
        );
    }
}

#[test]
fn records_in_the_spool_are_counted_once() {
    let log = TestLog::new();
    log.shell("chained", "ls");
    let lock = log.sql();
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    log.shell("spooled", "make lighthouse");
    let (mut reader, _) = reader(&log);
    for spooled in [1, 0] {
        assert_eq!(reader.spooled(), spooled);
        assert_eq!(reader.stats(&Filter::default()).unwrap().count(Figure::ToolCalls), 2);
        assert_eq!(listed(&mut reader, &search("lighthouse")), [2]);
        assert_eq!(reader.timeline("spooled", None).unwrap().len(), 1);
        let _ = lock.execute_batch("COMMIT");
        reader.update(|_, _| ()).unwrap();
    }
}

#[test]
fn progress_counts_up_to_the_number_of_new_records() {
    let log = filled(200);
    let mut reader = Reader::new(Box::new(log.store()), log.folder()).unwrap();
    let mut update = || {
        let mut told = None;
        reader.update(|read, new| told = Some((read, new))).unwrap();
        told
    };
    let all = log.entries().len() as u64;
    assert_eq!((update(), update()), (Some((all, all)), None));
    log.shell("late", "ls");
    log.sql();
    assert_eq!(update(), Some((1, 1)));
}

#[test]
fn a_damaged_page_hides_only_its_own_records() {
    let log = filled(200);
    let mut bytes = fs::read(log.file("log.db")).unwrap();
    let place = bytes.windows(10).position(|window| window == b"Task #100.").unwrap();
    bytes[place / 4096 * 4096..][..4096].fill(0xff);
    fs::write(log.file("log.db"), bytes).unwrap();
    let (mut reader, _) = reader(&log);
    let (lost, left) = (reader.unreadable(), listed(&mut reader, &Filter::default()).len() as u64);
    assert!((1..30).contains(&lost) && lost + left == 200, "{lost} and {left}");
}

/// Machines with different releases share blocks, so other bytes need another format.
#[test]
fn blocks_are_built_as_their_format_says() {
    let log = filled(100);
    drop(reader(&log));
    let index = Connection::open(log.file("index.db")).unwrap();
    let block = index.query_row("SELECT calls, grams FROM blocks", [], |row| row.try_into());
    let (calls, grams): (Vec<u8>, Vec<u8>) = block.unwrap();
    assert_eq!(
        (BLOCK_FORMAT, &blake3::hash(&[calls, grams].concat()).to_hex()[..16]),
        (1, "18da377381ef43b5")
    );
}
