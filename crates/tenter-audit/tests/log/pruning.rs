//! Pruning removes whole sessions, and hides no tampering.

use std::time::Duration;

use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use tenter_audit::{Error, Fault, Pruned, Selection};
use tenter_hooks::{AuditTerms, Hooks, SessionStart, UserPromptSubmitted};

use crate::support::{Terms, TestLog};

/// One call for each letter, in the session of that name.
fn interleaved(sessions: &str) -> TestLog {
    let log = TestLog::new();
    sessions.chars().for_each(|session| log.shell(&session.to_string(), &format!("run-{session}")));
    log
}

fn prune(log: &TestLog, session: char) -> Result<Pruned, Error> {
    log.store().prune(&Selection::Session(session.to_string()))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 16,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_chain_verifies_after_any_prunings(sessions in "[abcd]{1,24}", doomed in "[abcd]{1,4}") {
        let log = interleaved(&sessions);
        let mut left = sessions;
        for session in doomed.chars() {
            prune(&log, session).unwrap();
            left.retain(|other| other != session);
            prop_assert_eq!(log.verify(None).fault, None);
            log.shell("a", "run-a");
            left.push('a');
        }
        let found: String = log.entries().into_iter().map(|entry| entry.session).collect();
        prop_assert_eq!(found, left);
    }
}

#[test]
fn pruned_text_leaves_the_files() {
    let log = interleaved("abab");
    assert_eq!(prune(&log, 'a').unwrap(), Pruned { sessions: 1, records: 2 });
    assert!(log.files_hold("run-b") && !log.files_hold("run-a"));
}

#[test]
fn a_removal_beside_a_gap_is_found_before_and_after_pruning() {
    for removed_first in [true, false] {
        let log = interleaved("abab");
        let remove = || log.sql().execute_batch("DELETE FROM records WHERE seq = 2").unwrap();
        removed_first.then(remove);
        prune(&log, 'a').unwrap();
        remove();
        assert_eq!(log.verify(None).fault, Some(Fault::Removed { seq: 2 }));
    }
}

#[test]
fn a_forged_gap_is_found_and_never_restated() {
    let log = interleaved("aabc");
    prune(&log, 'a').unwrap();
    let widen = "UPDATE records SET body = json_set(body, '$.gaps[0].last', 3,
                     '$.gaps[0].last_hash', (SELECT hash FROM records WHERE seq = 3)) WHERE seq = 5;
                 DELETE FROM records WHERE seq = 3";
    log.sql().execute_batch(widen).unwrap();
    assert_eq!(log.verify(None).fault, Some(Fault::Edited { seq: 5 }));
    assert!(matches!(prune(&log, 'c'), Err(Error::ChangedPruning(5))));
}

#[test]
fn a_kept_head_holds_unless_its_own_hash_was_pruned_away() {
    let log = interleaved("ab");
    let early = log.verify(None).head;
    log.shell("b", "more");
    let late = log.verify(None).head;
    prune(&log, 'a').unwrap();
    assert_eq!(log.verify(Some(&early)).fault, None);
    prune(&log, 'b').unwrap();
    assert_eq!(log.verify(Some(&early)).fault, Some(Fault::HeadPruned { seq: 2 }));
    assert_eq!(log.verify(None).pruned, late.seq + 1);
}

#[test]
fn a_session_larger_than_one_batch_goes_whole() {
    let log = interleaved("ab");
    let record = log.entries().remove(0).record;
    log.store().import(std::iter::repeat_n(record, 6000)).unwrap();
    assert_eq!(prune(&log, 'a').unwrap().records, 6001);
    assert_eq!((log.subjects(), log.verify(None).fault), (vec!["run-b".to_owned()], None));
}

#[test]
fn the_setting_prunes_only_sessions_that_have_been_silent_for_that_long() {
    let keep = Some(Duration::from_secs(3600));
    let log =
        TestLog::with(Hooks::new().policy(Terms(AuditTerms { keep, ..AuditTerms::default() })));
    let long_ago = Timestamp::now().as_millisecond() - 7_200_000;
    for session in ["old", "resumed"] {
        log.run::<UserPromptSubmitted>(session, json!({"prompt": "go", "timestamp": long_ago}));
    }
    assert_eq!(log.entries().len(), 2);

    log.run::<SessionStart>("resumed", json!({"source": "resume"}));
    let sessions: Vec<_> = log.entries().into_iter().map(|entry| entry.session).collect();
    assert_eq!((sessions, log.verify(None).fault), (vec!["resumed".to_owned(); 2], None));
}
