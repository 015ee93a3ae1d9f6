//! A log or a team's database from before the index gains one, however that is interrupted.

use rusqlite::Connection;
use serde_json::Value;

use crate::support::pgbouncer::PgBouncer;
use crate::support::postgres::{PASSWORD, Postgres};
use crate::support::{Machine, Running, wait_until};

/// Two full blocks of the index, and the start of a third.
fn filled() -> Machine {
    let machine = Machine::new();
    machine.fill(42, 6);
    machine
}

fn stats(machine: &Machine, from: &[&str]) -> Value {
    machine.json(&[&["stats"], from].concat()).remove(0)
}

#[test]
fn indexing_that_is_killed_halfway_holds_up_no_hook_and_goes_on_next_time() {
    let machine = filled();
    let expected = stats(&machine, &[]);
    assert_eq!(expected["records"], 2100);
    let index = Connection::open(machine.database().with_file_name("index.db")).unwrap();
    // The second block's transaction never ends.
    let stall = "DELETE FROM blocks;
        CREATE TRIGGER stall AFTER INSERT ON blocks WHEN NEW.first > 1 BEGIN
            SELECT count(*) FROM (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT i FROM n);
        END";
    index.execute_batch(stall).unwrap();
    index.busy_timeout(std::time::Duration::ZERO).unwrap();

    let killed = Running::start(&mut machine.command(&["stats"]));
    let blocks = || index.query_row("SELECT count(*) FROM blocks", [], |row| row.get::<_, i64>(0));
    wait_until("it is within the second block", || {
        blocks() == Ok(1) && index.execute_batch("BEGIN IMMEDIATE; COMMIT").is_err()
    });
    machine.shell("meanwhile", "ls");
    let log = Connection::open(machine.database()).unwrap();
    drop(killed);
    index.execute_batch("DROP TRIGGER stall").unwrap();

    assert_eq!(stats(&machine, &["--until", "2026-01-02"]), expected);
    assert_eq!(stats(&machine, &[])["records"], 2101);
    assert_eq!(machine.json(&["verify"])[0]["records"], 2101);
    assert_eq!(log.query_row("PRAGMA user_version", [], |row| row.get(0)), Ok(1));
}

#[test]
fn a_teams_database_reads_the_same_before_during_and_after_it_gains_an_index() {
    let (postgres, machine) = (Postgres::start(), filled());
    let (export, expected) = (["export", "--postgres", &postgres.url()], stats(&machine, &[]));
    machine.text(&export);
    let setup = format!(
        "DROP TABLE tenter.index_blocks;
         CREATE ROLE auditor LOGIN PASSWORD '{PASSWORD}';
         ALTER ROLE auditor SET default_transaction_read_only = on;
         GRANT USAGE ON SCHEMA tenter TO auditor;
         GRANT SELECT ON ALL TABLES IN SCHEMA tenter TO auditor"
    );
    postgres.client().batch_execute(&setup).unwrap();
    let auditor = ["--from", &postgres.url().replace("//tenter", "//auditor")];
    // Each reader is new, and so has no index of its own. This says how many blocks it built.
    let read_anew = || {
        let reader = Machine::new();
        assert_eq!(stats(&reader, &auditor), expected);
        let found = reader.json(&[&["log", "--search", "12 PASSED"][..], &auditor].concat());
        assert_eq!(found.len(), 42 * 6);
        let mut files = reader.database().parent().unwrap().read_dir().unwrap();
        let index = Connection::open(files.next().unwrap().unwrap().path()).unwrap();
        index.query_row("SELECT count(*) FROM blocks", [], |row| row.get::<_, i64>(0)).unwrap()
    };
    assert_eq!(read_anew(), 3);

    machine.text(&export);
    let mut holder = postgres.client();
    let hold = "DELETE FROM tenter.index_blocks;
        SELECT pg_advisory_lock(5);
        CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN PERFORM pg_advisory_xact_lock(5); RETURN NEW; END';
        CREATE TRIGGER hold AFTER INSERT ON tenter.index_blocks
            FOR EACH ROW WHEN (NEW.first > 1) EXECUTE FUNCTION hold()";
    holder.batch_execute(hold).unwrap();
    let killed = Running::start(&mut machine.command(&export));
    wait_until("the export is held up", || postgres.count("pg_locks WHERE NOT granted") == 1);
    drop((killed, holder));
    assert_eq!(read_anew(), 2);

    machine.text(&export);
    assert_eq!(read_anew(), 1);
    let verdict = Machine::new().json(&[&["verify"][..], &auditor].concat()).remove(0);
    assert_eq!([&verdict["intact"], &verdict["records"]], [&Value::from(true), &2100.into()]);
    assert_eq!(postgres.count("tenter.format WHERE version = 1"), 1);

    let pooler = PgBouncer::start(&postgres);
    assert_eq!(stats(&Machine::new(), &["--from", &pooler.url]), expected);
    for start in ["%", "0000000_", "\\"] {
        let said = machine.complaint(&["stats", "--session", start, "--from", &pooler.url], 2);
        assert!(said.contains("no session"), "{said}");
    }

    let hide = "UPDATE tenter.index_blocks SET earliest = 0, latest = 0 WHERE first > 1";
    postgres.client().batch_execute(hide).unwrap();
    let said = machine.complaint(&[&["verify"][..], &auditor].concat(), 1);
    assert!(said.contains("does not match its records, from record 1025 on"), "{said}");
}
