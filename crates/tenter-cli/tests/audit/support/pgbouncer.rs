//! A PgBouncer in transaction mode, in front of a test's PostgreSQL.

use std::path::PathBuf;

use postgres::{Client, NoTls};

use super::postgres::{PASSWORD, Postgres, conda_folder, free_port, install_package};
use super::{Running, install, wait_until};

pub(crate) struct PgBouncer {
    pub(crate) url: String,
    _server: Running,
}

impl PgBouncer {
    /// It has two connections to the server, so that clients take turns on them.
    pub(crate) fn start(postgres: &Postgres) -> Self {
        let port = free_port();
        let settings = format!(
            "[databases]\npostgres = host=127.0.0.1 port={}\n\
             [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n\
             auth_type = scram-sha-256\nauth_file = users.txt\n\
             pool_mode = transaction\ndefault_pool_size = 2\nserver_login_retry = 1\n",
            postgres.port
        );
        postgres.write_file("pgbouncer.ini", &settings);
        postgres.write_file("users.txt", &format!("\"tenter\" \"{PASSWORD}\"\n"));
        let server = Running::start(postgres.command(program()).arg("pgbouncer.ini"));
        let url = format!("postgres://tenter:{PASSWORD}@127.0.0.1:{port}/postgres");
        wait_until("PgBouncer answers", || Client::connect(&url, NoTls).is_ok());
        Self { url, _server: server }
    }
}

fn program() -> PathBuf {
    let find = || {
        let usual = ["/usr/sbin/pgbouncer".into(), conda_folder("pgbouncer").join("bin/pgbouncer")];
        which::which("pgbouncer").into_iter().chain(usual).find(|file| file.is_file())
    };
    install::ensure(find, || install_package("pgbouncer")).expect(
        "these tests need PgBouncer: put it on PATH, or run them once as root on Debian or Ubuntu",
    )
}
