//! A team's PostgreSQL database, which holds a copy of many logs.

mod address;
mod read;
mod send;

use postgres::error::SqlState;
use postgres::{Client, Config, GenericClient};
use tenter_audit::{FORMAT, Log};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{Error, variable, with_causes};

/// Keeps two first exports from creating the tables at once. The bytes spell `tenter`.
const SETUP_LOCK: i64 = 0x7465_6e74_6572;

/// A team's database. It is a [`Destination`](crate::Destination) and a
/// [`Source`](tenter_audit::Source), and connects when it is used, and again after an error.
pub struct Team {
    config: Config,
    tls: MakeRustlsConnect,
    client: Option<Client>,
    /// The log as it stood when all of it had been sent.
    complete: Option<Log>,
}

/// What to do where tenter's tables are missing.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tables {
    Create,
    Expect,
}

impl Team {
    /// The database at a `postgres://` URL, which `PGPASSWORD` and the `PGSSL…` variables complete.
    pub fn at(url: &str) -> Result<Self, Error> {
        let (config, files) = address::parse(url, variable)?;
        Ok(Self {
            config,
            tls: MakeRustlsConnect::new(files.config()?),
            client: None,
            complete: None,
        })
    }

    fn with_client<T>(
        &mut self,
        tables: Tables,
        work: impl FnOnce(&mut Client) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut client = match self.client.take() {
            Some(client) => client,
            None => self.connect(tables)?,
        };
        let done = work(&mut client)?;
        self.client = Some(client);
        Ok(done)
    }

    fn connect(&self, tables: Tables) -> Result<Client, Error> {
        let mut client = self.config.connect(self.tls.clone())?;
        match format_of(&mut client)? {
            Some(FORMAT) => {}
            Some(newer) => return Err(tenter_audit::Error::NewerFormat(newer).into()),
            None if tables == Tables::Create => create_tables(&mut client)?,
            None => {
                let message = "nothing was exported to this database yet; run `tenter export`";
                return Err(Error::Refused(message.to_owned()));
            }
        }
        Ok(client)
    }
}

fn format_of(client: &mut impl GenericClient) -> Result<Option<i32>, Error> {
    // A plain query of the catalogue sees tables that were created while we waited for the lock.
    let exists = "SELECT FROM pg_tables WHERE schemaname = 'tenter' AND tablename = 'format'";
    if client.query_opt(exists, &[])?.is_none() {
        return Ok(None);
    }
    Ok(Some(client.query_one("SELECT version FROM tenter.format", &[])?.try_get(0)?))
}

fn create_tables(client: &mut Client) -> Result<(), Error> {
    let mut setup = client.transaction()?;
    setup.execute("SELECT pg_advisory_xact_lock($1)", &[&SETUP_LOCK])?;
    if format_of(&mut setup)?.is_none() {
        setup.batch_execute(include_str!("schema.sql"))?;
    }
    Ok(setup.commit()?)
}

impl From<postgres::Error> for Error {
    fn from(error: postgres::Error) -> Self {
        // Lost connections, rolled-back transactions, lack of resources, and shutdowns.
        let passing = |state: &SqlState| {
            ["08", "25P03", "40", "53", "57"].iter().any(|class| state.code().starts_with(class))
        };
        let cause = error.as_db_error().map(|refusal| refusal.message().to_owned());
        let message = format!("PostgreSQL: {}", cause.unwrap_or_else(|| with_causes(&error)));
        if error.code().is_none_or(passing) {
            Self::Unavailable(message)
        } else {
            Self::Refused(message)
        }
    }
}
