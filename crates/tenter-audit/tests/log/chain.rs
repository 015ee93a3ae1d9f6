//! `verify` names the first record that was tampered with.

use serde_json::json;
use tenter_audit::{Error, Fault, Source, Store};
use tenter_hooks::UserPromptSubmitted;

use crate::support::TestLog;

fn five_prompts() -> TestLog {
    let log = TestLog::new();
    for number in 1..=5 {
        log.run::<UserPromptSubmitted>(
            "s",
            json!({"prompt": format!("go {number}"), "agentId": "a"}),
        );
    }
    log
}

fn fault_after(sql: &str) -> Option<Fault> {
    let log = five_prompts();
    log.sql().execute_batch(sql).unwrap();
    log.verify(None).fault
}

#[test]
fn every_column_is_under_the_chain() {
    let log = five_prompts();
    let sql = log.sql();
    let columns = sql.prepare("SELECT * FROM records").unwrap();
    for column in columns.column_names().filter(|&column| column != "seq") {
        for value in [format!("{column} || 1"), "NULL".into(), format!("CAST({column} AS BLOB)")] {
            let fault =
                fault_after(&format!("UPDATE records SET {column} = {value} WHERE seq = 3"));
            assert_eq!(fault, Some(Fault::Edited { seq: 3 }), "{column} = {value}");
        }
    }
    assert_eq!(fault_after("UPDATE log SET id = 'other'"), Some(Fault::Edited { seq: 1 }));
}

#[test]
fn a_removed_record_is_named() {
    assert_eq!(fault_after("DELETE FROM records WHERE seq = 1"), Some(Fault::Removed { seq: 1 }));
    assert_eq!(
        fault_after("DELETE FROM records WHERE seq IN (3, 4)"),
        Some(Fault::Removed { seq: 3 })
    );
}

#[test]
fn a_moved_record_is_named_with_its_new_place() {
    let swap = "UPDATE records SET seq = 0 WHERE seq = 2; UPDATE records SET seq = 2 WHERE seq = 4;
                UPDATE records SET seq = 4 WHERE seq = 0";
    assert_eq!(fault_after(swap), Some(Fault::Reordered { seq: 2, now_at: 4 }));
}

#[test]
fn a_record_slipped_in_before_the_first_is_named() {
    let insert =
        "INSERT INTO records SELECT -1, session, agent, time, hash, prompts_hash, body, prompts
                  FROM records WHERE seq = 1";
    assert_eq!(fault_after(insert), Some(Fault::Edited { seq: -1 }));
}

#[test]
fn a_kept_head_allows_growth_and_catches_truncation_and_rewriting() {
    let log = five_prompts();
    let head = log.verify(None).head;
    assert_eq!(
        format!(" {}\r\n", head.to_string().to_uppercase()).parse().ok(),
        Some(head.clone())
    );
    log.shell("s", "ls");
    assert_eq!(log.verify(Some(&head)).fault, None);

    log.sql().execute_batch("DELETE FROM records WHERE seq > 3").unwrap();
    assert_eq!(log.verify(None).fault, None);
    assert_eq!(log.verify(Some(&head)).fault, Some(Fault::Truncated { seq: 4, expected: 5 }));

    (0..2).for_each(|_| log.shell("s", "ls"));
    assert_eq!(log.verify(Some(&head)).fault, Some(Fault::Rewritten { seq: 5 }));
}

#[test]
fn an_index_that_hides_a_record_is_damage() {
    let log = five_prompts();
    let hide = "DROP INDEX by_session; CREATE INDEX by_session ON records(session) WHERE seq <> 3;
                PRAGMA writable_schema = ON;
                UPDATE sqlite_schema SET sql = 'CREATE INDEX by_session ON records(session)'
                WHERE name = 'by_session'";
    log.sql().execute_batch(hide).unwrap();
    assert!(matches!(log.store().check_structure(), Err(Error::Damaged(_))));
}

#[test]
fn a_newer_format_is_refused_and_left_alone() {
    let log = five_prompts();
    log.sql().pragma_update(None, "user_version", 2).unwrap();
    assert!(matches!(Store::open(log.folder()), Err(Error::NewerFormat(2))));
}
