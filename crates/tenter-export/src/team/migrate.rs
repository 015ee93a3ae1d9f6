//! Creates tenter's tables in a team's database.

use tenter_audit::FORMAT;

use super::Tables;
use super::sql::Sql;
use crate::Error;

/// Keeps two first exports from creating the tables at once. The bytes spell `tenter`.
pub(super) const SETUP_LOCK: i64 = 0x7465_6e74_6572;

/// Checks the format of the tables, as a connection's first transaction.
pub(super) fn prepare(sql: &mut Sql, tables: Tables) -> Result<(), Error> {
    match format_of(sql)? {
        Some(FORMAT) => Ok(()),
        Some(newer) => Err(tenter_audit::Error::NewerFormat(newer).into()),
        None if tables == Tables::Create => create_tables(sql),
        None => {
            let message = "nothing was exported to this database yet; run `tenter export`";
            Err(Error::Refused(message.to_owned()))
        }
    }
}

fn format_of(sql: &mut Sql) -> Result<Option<i32>, Error> {
    // A plain query of the catalogue sees tables that were created while we waited for the lock.
    let exists = "SELECT 1 FROM pg_tables WHERE schemaname = 'tenter' AND tablename = 'format'";
    if sql.query(exists, &[])?.is_empty() {
        return Ok(None);
    }
    sql.query_one("SELECT version FROM tenter.format", &[])?.get(0)
}

fn create_tables(sql: &mut Sql) -> Result<(), Error> {
    sql.execute("SELECT pg_advisory_xact_lock($1)", &[&SETUP_LOCK])?;
    if format_of(sql)?.is_none() {
        sql.batch(include_str!("schema.sql"))?;
    }
    Ok(())
}
