//! A team's PostgreSQL database, which holds a copy of many logs.

mod address;
mod divergence;
mod encoding;
mod index;
mod migrate;
mod read;
mod send;
mod sql;

use postgres::error::SqlState;
use postgres::{Client, Config};
use tenter_audit::Log;
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{Error, with_causes};
use address::Address;
use encoding::Encoding;
use sql::Sql;

/// The starts of the states in which a later try may succeed: lost connections, a server that has
/// become a standby, timeouts, rolled-back transactions, lack of resources, locks and shutdowns.
const PASSING_STATES: [&str; 8] = ["08", "25006", "25P0", "40", "53", "55P03", "57", "58"];

/// A team's database. It is a [`Destination`](crate::Destination) and a
/// [`Source`](tenter_audit::Source), and connects when it is used, and again after an error.
pub struct Team {
    /// Tried in turn.
    servers: Vec<Config>,
    tls: MakeRustlsConnect,
    connection: Option<Connection>,
    /// The log as it stood when all of it had been sent.
    complete: Option<Log>,
}

struct Connection {
    client: Client,
    encoding: Encoding,
}

/// What to do where tenter's tables are missing.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tables {
    Create,
    Expect,
}

impl Team {
    /// The database that `psql` would open: `name` is a URL, keywords, a database's name or empty,
    /// and the service file, the `PG…` variables and the password file complete it.
    pub fn at(name: &str) -> Result<Self, Error> {
        let Address { servers, tls } = Address::resolve(name, |name| std::env::var(name).ok())?;
        let tls = MakeRustlsConnect::new(tls.config()?);
        Ok(Self { servers, tls, connection: None, complete: None })
    }

    /// Runs `work` in one transaction, which is committed if it succeeds.
    fn with_client<T>(
        &mut self,
        tables: Tables,
        work: impl FnOnce(&mut Sql) -> Result<T, Error>,
    ) -> Result<T, Error> {
        // The server may have been restarted, or a pooler may have closed an idle connection.
        let kept = self.connection.take();
        let kept = kept.and_then(|mut kept| kept.client.check_connection().is_ok().then_some(kept));
        let mut connection = match kept {
            Some(connection) => connection,
            None => self.connect(tables)?,
        };
        let done = connection.transaction(work)?;
        self.connection = Some(connection);
        Ok(done)
    }

    fn connect(&self, tables: Tables) -> Result<Connection, Error> {
        let (first, others) = self.servers.split_first().expect("an address has a server");
        let connect = |server: &Config| server.connect(self.tls.clone());
        let client =
            others.iter().fold(connect(first), |last, next| last.or_else(|_| connect(next)));
        let mut connection = Connection { client: client?, encoding: Encoding::Unicode };
        let name: String =
            connection.transaction(|sql| sql.query_one("SHOW server_encoding", &[])?.get(0))?;
        connection.encoding = Encoding::named(&name);
        connection.transaction(|sql| migrate::prepare(sql, tables))?;
        Ok(connection)
    }
}

impl Connection {
    fn transaction<T>(
        &mut self,
        work: impl FnOnce(&mut Sql) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut sql = Sql::begin(&mut self.client, self.encoding)?;
        let done = work(&mut sql)?;
        sql.commit()?;
        Ok(done)
    }
}

impl From<postgres::Error> for Error {
    fn from(error: postgres::Error) -> Self {
        let passing =
            |state: &SqlState| PASSING_STATES.iter().any(|start| state.code().starts_with(start));
        let cause = error.as_db_error().map(|refusal| refusal.message().to_owned());
        let message = format!("PostgreSQL: {}", cause.unwrap_or_else(|| with_causes(&error)));
        if error.code().is_none_or(passing) {
            Self::Unavailable(message)
        } else {
            Self::Refused(message)
        }
    }
}
