//! The ways to a team's database: through a pooler, by any name that `psql` takes, in any encoding.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::support::pgbouncer::PgBouncer;
use crate::support::postgres::{PASSWORD, Postgres};
use crate::support::{Machine, Running, printed, wait_until};
use crate::team::{assert_same_chain, hold_up, recorded};

#[test]
fn six_machines_export_through_pgbouncer_while_the_database_restarts() {
    let mut postgres = Postgres::start();
    let pooler = PgBouncer::start(&postgres);
    let machines = [(); 6].map(|()| Machine::new());
    let export = |machine: &Machine| machine.command(&["export", "--postgres", &pooler.url]);

    // All six find the database empty at once, and none may fail for sharing a connection.
    machines.iter().for_each(|machine| _ = machine.shell("first", "ls"));
    for _ in 0..3 {
        let running = machines.each_ref().map(|machine| Running::start(&mut export(machine)));
        assert_eq!(running.map(Running::exit_code), [Some(0); 6]);
    }

    machines.iter().for_each(|machine| machine.fill(32, 6));
    let holder = hold_up(&postgres);
    let _followers = machines.each_ref().map(|it| Running::start(export(it).arg("--follow")));
    wait_until("both pooled connections are about to commit", || {
        postgres.count("pg_locks WHERE NOT granted") == 2
    });
    postgres.crash();
    drop(holder);
    machines.iter().for_each(|machine| _ = machine.shell("meanwhile", "ls"));
    postgres.resume();

    let all = 6 * (32 * 50 + 2);
    wait_until("every record has arrived", || postgres.count("tenter.records") >= all);
    assert_eq!(postgres.count("tenter.records"), all);
    assert_eq!(postgres.count("(SELECT DISTINCT log, record ->> 'id' FROM tenter.calls) ids"), all);
    for machine in &machines {
        let own = machine.json(&["verify"]).remove(0);
        let copy = ["verify", "--from", &pooler.url, "--log", own["log"].as_str().unwrap()];
        assert_eq!(machine.json(&copy)[0]["head"], own["head"]);
    }
}

fn write_private(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o600)).unwrap();
}

#[test]
fn a_database_is_named_as_for_psql() {
    let (postgres, machine) = (Postgres::start(), Machine::new());
    let (home, port) = (machine.sandbox.home(), &*postgres.port.to_string());
    postgres.client().batch_execute(r"CREATE ROLE odd SUPERUSER LOGIN PASSWORD 'a:b\c d'").unwrap();
    let passwords = format!(
        "\u{feff}# a comment\r\n127.0.0.1:1:*:*:wrong\r\n\r\n*:{port}:postgres:tenter:{PASSWORD}\r\n\
         *:*:*:odd:a\\:b\\\\c d\r\n*:*:*:*:wrong\r\n"
    );
    write_private(&home.join(".pgpass"), &passwords);
    let services = format!(
        "[other]\nport=1\n\n[team]\r\n# ours\r\nhost=127.0.0.1\r\nport={port}\r\nuser=tenter\r\n\
         dbname=postgres\r\nsslmode=verify-full\r\n[last]\nport=2\n"
    );
    write_private(&home.join(".pg_service.conf"), &services);
    let authority = fs::read_to_string(postgres.authority()).unwrap();
    write_private(&home.join(".postgresql/root.crt"), &authority);

    let server = [("PGHOST", "127.0.0.1"), ("PGPORT", port), ("PGUSER", "tenter")];
    let unimportant = "gssencmode=disable&client_encoding=LATIN1&keepalives_count=3&\
                       target_session_attrs=primary&sslcompression=0&ssl_min_protocol_version=TLSv1.3";
    let names: [(String, &[(&str, &str)]); 9] = [
        (String::new(), &[&server[..], &[("PGDATABASE", "postgres")]].concat()),
        ("postgres".to_owned(), &server),
        ("postgresql:///postgres".to_owned(), &server),
        (format!("host=127.0.0.1 port = {port} user=odd dbname='postgres'"), &[]),
        (format!("hostaddr=127.0.0.1 port={port} user=odd dbname=postgres sslmode=require"), &[]),
        (format!("postgres://odd:a%3Ab%5Cc%20d@127.0.0.1:{port}/postgres"), &[("PGPASSWORD", "x")]),
        (format!("{}?sslmode=require&{unimportant}", postgres.url()), &[]),
        ("service=team".to_owned(), &[("PGPORT", "1")]),
        (String::new(), &[("PGSERVICE", "team")]),
    ];
    for (name, variables) in names {
        machine.shell("s", "ls");
        let mut export = machine.command(&["export", "--postgres"]);
        export.args((!name.is_empty()).then_some(&name)).envs(variables.iter().copied());
        assert_eq!(printed(export.output().unwrap(), 0), "Sent 1 record, without prompts.\n");
    }

    let export = ["export", "--postgres", "service=team"];
    fs::set_permissions(home.join(".pgpass"), fs::Permissions::from_mode(0o644)).unwrap();
    let said = machine.complaint(&export, 2);
    assert!(said.contains("chmod 600") && !said.contains(PASSWORD), "{said}");
    fs::remove_file(home.join(".postgresql/root.crt")).unwrap();
    assert!(machine.complaint(&export, 2).contains("certificate"));
    assert!(machine.complaint(&["export", "--postgres"], 2).contains("no database is named"));
    let unknown = machine.complaint(&["export", "--postgres", "service=none"], 2);
    assert!(unknown.contains("no service `none`"), "{unknown}");
}

#[test]
fn a_database_of_any_encoding_takes_any_text() {
    let (postgres, machine) = (Postgres::start(), recorded("세션"));
    machine.shell("세션", "echo café ✓ 🦀 \x7f{41} \0");
    for encoding in ["LATIN1", "WIN1251", "SQL_ASCII"] {
        let database = encoding.to_lowercase();
        let create = format!("CREATE DATABASE {database} ENCODING '{encoding}' TEMPLATE template0");
        postgres.client().batch_execute(&create).unwrap();
        let url = &format!("{}?dbname={database}", postgres.url());
        machine.text(&["export", "--postgres", url, "--with-prompts"]);
        assert_same_chain(&machine, url);
        let timeline = ["log", "--session", "세"];
        assert_eq!(
            machine.json(&[&timeline[..], &["--from", url]].concat()),
            machine.json(&timeline)
        );
        let mut client = postgres::Client::connect(url, postgres::NoTls).unwrap();
        assert_eq!(client.query("SELECT record::text FROM tenter.calls", &[]).unwrap().len(), 11);
    }
}
