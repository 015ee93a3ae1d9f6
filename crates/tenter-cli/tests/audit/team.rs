//! Exports to a real PostgreSQL, and reading it back.

use std::{fs, thread};

use postgres::Client;

use crate::support::postgres::{PASSWORD, Postgres};
use crate::support::{
    Machine, POLICY, Running, examples, printed, shell, start_with_payload, wait_until,
};

pub(crate) fn recorded(session: &str) -> Machine {
    let machine = Machine::with_policy(POLICY);
    machine.record_session(session);
    machine
}

/// The database holds exactly what `machine` does.
pub(crate) fn assert_same_chain(machine: &Machine, url: &str) {
    let (here, there) = (machine.json(&["verify"]), machine.json(&["verify", "--postgres", url]));
    assert_eq!([&there[0]["records"], &there[0]["head"]], [&here[0]["records"], &here[0]["head"]]);
}

#[test]
fn many_machines_share_one_database_that_every_reader_can_use() {
    let postgres = Postgres::start();
    let (url, reader) = (&postgres.url(), Machine::new());
    assert!(reader.complaint(&["log", "--postgres", url], 2).contains("nothing was exported"));
    let (open, discreet) = (recorded("open"), recorded("discreet"));
    open.shell("open", "echo \0 \\u0000 '); DROP TABLE tenter.records; --");
    thread::scope(|scope| {
        scope.spawn(|| open.text(&["export", "--postgres", url, "--with-prompts"]));
        scope.spawn(|| open.text(&["export", "--postgres", url, "--with-prompts"]));
        scope.spawn(|| discreet.text(&["export", "--postgres", url]));
    });
    assert_eq!(discreet.text(&["export", "--postgres", url]), "Sent 0 records, without prompts.\n");

    for command in ["log", "stats"] {
        let shared = reader.json(&[command, "--session", "op", "--postgres", url]);
        assert_eq!(shared, open.json(&[command, "--session", "open"]));
    }
    assert_eq!(reader.json(&["log", "--postgres", url]).len(), 2);
    assert_eq!(reader.json(&["log", "--session", "discreet-inner", "--postgres", url]).len(), 1);
    assert_eq!(postgres.count("tenter.calls WHERE record NOTNULL"), 21);
    assert_eq!(
        postgres.count("tenter.records r WHERE session = 'discreet' AND r::text ~ 'lighthouse'"),
        0
    );
    assert!(reader.text(&["verify", "--postgres", url]).contains("without prompts: 3 records"));

    let server =
        Running::start(reader.command(&["ui", "--postgres"]).env("TENTER_POSTGRES_URL", url));
    assert!(
        crate::page::get(&(server.line() + "?since=all"), None).contains("mend the lighthouse")
    );
}

#[test]
fn verify_finds_tampering_in_the_database() {
    let (postgres, machine) = (Postgres::start(), recorded("s"));
    let url = &postgres.url();
    machine.text(&["export", "--postgres", url, "--with-prompts"]);
    let edits = [
        ("DELETE FROM tenter.records WHERE seq = 10", "record 10 was removed"),
        (
            "UPDATE tenter.records SET body = replace(body, 'commit', 'status')",
            "record 8 was edited",
        ),
        ("DELETE FROM tenter.records WHERE seq = 6", "record 6 was removed"),
        ("UPDATE tenter.records SET prompts = '{}' WHERE seq = 2", "record 2 was edited"),
        ("DELETE FROM tenter.logs", "record 2 was edited"),
    ];
    for (edit, fault) in edits {
        postgres.client().batch_execute(edit).unwrap();
        assert!(machine.complaint(&["verify", "--postgres", url], 1).contains(fault), "{edit}");
    }
}

/// Makes an export stop for as long as the returned connection lives, just before it would commit
/// the piece with record 1,500.
pub(crate) fn hold_up(postgres: &Postgres) -> Client {
    let mut holder = postgres.client();
    let sql = "SELECT pg_advisory_lock(5);
        CREATE OR REPLACE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN PERFORM pg_advisory_xact_lock(5); RETURN NEW; END';
        CREATE OR REPLACE TRIGGER hold AFTER UPDATE ON tenter.logs
            FOR EACH ROW WHEN (NEW.sent >= 1500) EXECUTE FUNCTION hold()";
    holder.batch_execute(sql).unwrap();
    holder
}

#[test]
fn an_export_interrupted_from_either_side_resumes_with_no_loss_and_no_duplicate() {
    let (mut postgres, machine) = (Postgres::start(), Machine::new());
    let url = &postgres.url();
    let export = ["export", "--postgres", url];
    let until_held = |postgres: &Postgres, exports| {
        wait_until("the export is held up", || {
            postgres.count("pg_locks WHERE NOT granted") == exports
        });
    };
    machine.text(&export);
    machine.fill(50, 6);

    let holder = hold_up(&postgres);
    let killed = Running::start(&mut machine.command(&export));
    until_held(&postgres, 1);
    drop((killed, holder));
    assert_eq!(postgres.count("tenter.records"), 1000);

    let holder = hold_up(&postgres);
    let cut_off = Running::start(&mut machine.command(&export));
    until_held(&postgres, 1);
    postgres.crash();
    assert_eq!(cut_off.exit_code(), Some(2));
    drop(holder);
    postgres.resume();

    assert_eq!(machine.text(&export), "Sent 1,500 records, without prompts.\n");
    assert_eq!(postgres.count("tenter.records"), 2500);
    assert_same_chain(&machine, url);
}

#[test]
fn a_following_export_waits_out_the_server_and_hooks_do_not() {
    let (mut postgres, machine) = (Postgres::start(), recorded("s"));
    let url = &postgres.url();
    machine.text(&["export", "--postgres", url]);
    let _follower =
        Running::start(&mut machine.command(&["export", "--postgres", url, "--follow"]));
    machine.shell("s", "echo before");
    wait_until("the call has arrived", || postgres.count("tenter.records") == 11);

    postgres.crash();
    machine.shell("s", "echo meanwhile");
    postgres.resume();
    wait_until("the export has caught up", || postgres.count("tenter.records") == 12);
    assert_same_chain(&machine, url);
}

#[test]
fn the_database_keeps_what_is_pruned_after_export_and_explains_what_was_pruned_before() {
    let (postgres, machine) = (Postgres::start(), Machine::new());
    let url = &postgres.url();
    let steps = [("abab", "a"), ("bcbc", "b"), ("cd", "c"), ("e", "d")];
    for (sessions, pruned) in steps {
        sessions.chars().for_each(|session| _ = machine.shell(&session.to_string(), "ls"));
        machine.text(&["prune", "--yes", "--session", pruned]);
        machine.text(&["export", "--postgres", url]);
        let head = machine.json(&["verify"]).remove(0)["head"].take();
        machine.text(&["verify", "--postgres", url, "--head", head.as_str().unwrap()]);
    }
    assert_eq!((machine.json(&["log"]).len(), postgres.count("tenter.calls")), (1, 6));

    postgres.client().batch_execute("DELETE FROM tenter.records WHERE seq = 4").unwrap();
    assert!(machine.complaint(&["verify", "--postgres", url], 1).contains("record 4 was removed"));
}

#[test]
fn a_log_that_was_restored_from_a_backup_is_refused() {
    let (postgres, machine) = (Postgres::start(), recorded("s"));
    let export = ["export", "--postgres", &postgres.url()];
    machine.text(&["verify"]);
    let backup = fs::read(machine.database()).unwrap();
    machine.shell("s", "echo first life");
    machine.text(&export);

    fs::write(machine.database(), backup).unwrap();
    assert!(machine.complaint(&export, 2).contains("differs from what was exported"));
    machine.shell("s", "echo second life");
    assert!(machine.complaint(&export, 2).contains("differs from what was exported"));
}

#[test]
fn a_rewritten_chain_is_reported_on_the_machine_and_to_the_team() {
    let (postgres, honest, forger) = (Postgres::start(), recorded("honest"), recorded("s"));
    let (url, auditor) = (&postgres.url(), Machine::new());
    let (export, verify) = (["export", "--postgres", url], ["verify", "--from", url]);
    honest.text(&export);
    forger.text(&export);
    assert!(forger.text(&verify).contains("The log on this machine matches it."));

    // The denial and all after it go, and other calls take their places.
    let log = rusqlite::Connection::open(forger.database()).unwrap();
    log.execute("DELETE FROM records WHERE seq >= 8", []).unwrap();
    (0..5).for_each(|_| _ = forger.shell("s", "ls"));
    assert!(forger.text(&["verify"]).starts_with("Intact: 12 records."));
    let said = forger.complaint(&verify, 1);
    assert!(said.contains("no longer matches what it exported, at record 8."), "{said}");

    auditor.text(&verify);
    assert!(forger.complaint(&export, 2).contains("differs from what was exported"));
    assert_eq!(postgres.count("tenter.calls WHERE decision = 'deny'"), 2);
    assert_eq!(postgres.count("tenter.records"), 20);
    let said = auditor.complaint(&verify, 1);
    assert_eq!(said.matches("no longer matches what it exported").count(), 1, "{said}");
    assert_eq!(said.matches("Intact: 10 records.").count(), 1, "{said}");
}

#[test]
fn a_log_that_was_deleted_and_begun_again_is_pointed_out() {
    let (postgres, machine, colleague) = (Postgres::start(), Machine::new(), Machine::new());
    let url = &postgres.url();
    let (export, verify) = (["export", "--postgres", url], ["verify", "--from", url]);
    machine.shell("s", "ls");
    machine.text(&export);
    let deleted = machine.json(&["verify"])[0]["log"].clone();
    let mut hook = colleague.command(&["hook", "copilot", "preToolUse"]);
    start_with_payload(hook.env("USER", "other"), "t", shell("ls")).wait_with_output().unwrap();
    colleague.text(&export);
    assert!(!colleague.text(&verify).contains("later log"));

    std::fs::remove_dir_all(machine.database().parent().unwrap()).unwrap();
    machine.shell("s", "ls");
    machine.text(&export);
    let begun = machine.json(&["verify"])[0]["log"].clone();
    let findings = colleague.json(&verify);
    let pairs = findings.iter().filter_map(|it| Some((&it["log"], it.get("later_log")?)));
    assert_eq!(Vec::from_iter(pairs), [(&deleted, &begun)]);
    let said = colleague.text(&[&verify[..], &["--log", deleted.as_str().unwrap()]].concat());
    assert!(said.contains(&format!("has a later log, {}.", begun.as_str().unwrap())), "{said}");
}

#[test]
fn an_export_stops_before_an_edited_record_and_goes_on_after_a_repair() {
    let (postgres, machine) = (Postgres::start(), recorded("s"));
    let url = &postgres.url();
    let log = rusqlite::Connection::open(machine.database()).unwrap();
    log.execute("UPDATE records SET body = replace(body, 'commit', 'status')", []).unwrap();
    drop(log);
    assert!(machine.complaint(&["export", "--postgres", url], 2).contains("record 8 was edited"));
    assert_eq!(postgres.count("tenter.records"), 7);

    machine.text(&["repair"]);
    machine.text(&["export", "--postgres", url]);
    assert_same_chain(&machine, url);
    let said = machine.text(&["verify", "--from", url]);
    assert!(said.contains("record 8 was edited. Lost: 1 record."), "{said}");
}

#[test]
fn verify_picks_logs_by_machine_and_user() {
    let (postgres, reader) = (Postgres::start(), Machine::new());
    let url = &postgres.url();
    for user in ["first", "second"] {
        let machine = Machine::new();
        let mut hook = machine.command(&["hook", "copilot", "preToolUse"]);
        start_with_payload(hook.env("USER", user), "s", shell("ls")).wait_with_output().unwrap();
        machine.text(&["export", "--postgres", url]);
    }
    let rename = "UPDATE tenter.logs SET machine = 'build'
                  WHERE id = (SELECT log FROM tenter.calls WHERE account = 'first')";
    postgres.client().batch_execute(rename).unwrap();
    let pick = |filter: &[&str]| reader.json(&[&["verify", "--from", url], filter].concat());
    assert_eq!((pick(&[]).len(), pick(&["--machine", "Build"]).len()), (2, 1));
    assert_eq!(pick(&["--user", "FIRST"]), pick(&["--machine", "build"]));
    let neither = ["verify", "--from", url, "--machine", "build", "--user", "second"];
    assert!(reader.complaint(&neither, 2).contains("no such log"));
}

#[test]
fn tls_checks_the_authority_and_the_name() {
    let (postgres, machine) = (Postgres::start(), recorded("s"));
    let untrusted = format!("{}?sslmode=require", postgres.url());
    let trusted = format!(
        "{}?sslmode=verify-full&sslrootcert={}",
        postgres.url(),
        postgres.authority().display()
    );
    let misnamed = trusted.replace("127.0.0.1", "localhost") + "&hostaddr=127.0.0.1";
    for (url, cause) in [(&untrusted, "certificate"), (&misnamed, "not valid for name")] {
        let complaint = machine.complaint(&["export", "--postgres", url], 2);
        assert!(complaint.contains(cause) && !complaint.contains(PASSWORD), "{complaint}");
    }
    assert_eq!(postgres.count("pg_namespace WHERE nspname = 'tenter'"), 0);

    let mut export = machine.command(&["export", "--postgres"]);
    export
        .env("TENTER_POSTGRES_URL", trusted.replace(&format!(":{PASSWORD}"), ""))
        .env("PGPASSWORD", PASSWORD);
    assert_eq!(printed(export.output().unwrap(), 0), "Sent 10 records, without prompts.\n");
    let _follower = Running::start(export.arg("--follow"));
    wait_until("the connection is encrypted", || postgres.count("pg_stat_ssl WHERE ssl") == 1);
}

#[test]
fn the_manuals_roles_can_do_their_jobs_and_no_more() {
    let postgres = Postgres::start();
    Machine::new().text(&["export", "--postgres", &postgres.url()]);
    for sql in examples("teams.md", "sql") {
        postgres.client().batch_execute(&sql).unwrap();
    }
    let [exporter, auditor] = ["exporter", "auditor"].map(|role| {
        postgres
            .client()
            .batch_execute(&format!("ALTER ROLE {role} PASSWORD '{PASSWORD}'"))
            .unwrap();
        postgres.url().replace("//tenter", &format!("//{role}"))
    });

    let machine = recorded("s");
    machine.text(&["export", "--postgres", &exporter]);
    assert_same_chain(&machine, &auditor);
    assert!(machine.complaint(&["log", "--postgres", &exporter], 2).contains("permission denied"));

    let log = rusqlite::Connection::open(machine.database()).unwrap();
    log.execute("DELETE FROM records WHERE seq = 10", []).unwrap();
    machine.complaint(&["export", "--postgres", &exporter], 2);
    let said = Machine::new().complaint(&["verify", "--from", &auditor], 1);
    assert!(said.contains("no longer matches"), "{said}");
}
