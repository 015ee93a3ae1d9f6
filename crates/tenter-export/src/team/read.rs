//! Lets the commands that read a log read the team's database.

use tenter_audit::{Error, Gap, Log, PAGE_BYTES, PAGE_ROWS, Row, Scope, SessionRef, Source};

use super::sql::{self, Parameter};
use super::{Tables, Team};

impl Source for Team {
    fn logs(&mut self) -> Result<Vec<Log>, Error> {
        // Rows past `sent`, or of a log that is not listed, must not escape `verify`.
        let sql = "
            WITH RECURSIVE held(id) AS (
                SELECT min(log) FROM tenter.records
                UNION ALL
                SELECT (SELECT min(log) FROM tenter.records WHERE log > id) FROM held WHERE id NOTNULL
            )
            SELECT id, machine, greatest(sent, (SELECT max(seq) FROM tenter.records WHERE log = id))
            FROM tenter.logs FULL JOIN held USING (id) WHERE id NOTNULL ORDER BY machine, id";
        self.query(sql, &[], |row| {
            Ok(Log { id: row.get(0)?, machine: row.get(1)?, last: row.get(2)? })
        })
    }

    fn sessions(&mut self, prefix: &str) -> Result<Vec<SessionRef>, Error> {
        let sql = "SELECT log, session, max(time) FROM tenter.records
                   WHERE starts_with(session, $1) AND session <> '' GROUP BY session, log";
        self.query(sql, &[&prefix], |row| {
            Ok(SessionRef { log: row.get(0)?, id: row.get(1)?, last_time: row.get(2)? })
        })
    }

    fn page(&mut self, log: &str, scope: &Scope) -> Result<Vec<Row>, Error> {
        let sql = format!(
            "SELECT * FROM (
                 SELECT *, sum(bytes) OVER (ORDER BY seq) - bytes AS bytes_before FROM (
                     SELECT seq, session, agent, time, body, prompts, prompts_hash, hash,
                            octet_length(body) + coalesce(octet_length(prompts), 0) AS bytes
                     FROM tenter.records
                     WHERE log = $1 AND seq BETWEEN $2 AND $3
                       AND ($4::text ISNULL OR session = $4) AND ($5::bigint ISNULL OR time >= $5)
                     ORDER BY seq LIMIT {PAGE_ROWS}
                 ) AS counted
             ) AS weighed WHERE bytes_before < {PAGE_BYTES} ORDER BY seq"
        );
        let Scope { session, seqs, since } = scope;
        self.query(&sql, &[&log, seqs.start(), seqs.end(), session, since], |row| {
            Ok(Row {
                seq: row.get("seq")?,
                session: row.get("session")?,
                agent: row.get("agent")?,
                time: row.get("time")?,
                body: row.get("body")?,
                prompts: row.get("prompts")?,
                prompts_hash: row.get("prompts_hash")?,
                hash: row.get("hash")?,
            })
        })
    }

    fn session_of_agent(&mut self, agent: &str) -> Result<Option<String>, Error> {
        let sql = "SELECT session FROM tenter.records WHERE agent = $1 LIMIT 1";
        Ok(self.query(sql, &[&agent], |row| row.get(0))?.pop())
    }

    fn gaps(&mut self, log: &str) -> Result<Vec<Gap>, Error> {
        self.query("SELECT * FROM tenter.gaps WHERE log = $1 ORDER BY first", &[&log], |row| {
            Ok(Gap {
                first: row.get("first")?,
                last: row.get("last")?,
                hash_before: row.get("hash_before")?,
                last_hash: row.get("last_hash")?,
            })
        })
    }

    /// The server keeps its own indexes: no client can edit one.
    fn check_structure(&mut self) -> Result<(), Error> {
        Ok(())
    }

    fn waiting(&self) -> usize {
        0
    }

    fn may_lack_prompts(&self) -> bool {
        true
    }
}

impl Team {
    fn query<T>(
        &mut self,
        sql: &str,
        parameters: &[&dyn Parameter],
        read: impl Fn(&sql::Row) -> Result<T, crate::Error>,
    ) -> Result<Vec<T>, Error> {
        let rows = self.with_client(Tables::Expect, |client| {
            client.query(sql, parameters)?.iter().map(read).collect()
        });
        rows.map_err(|error| Error::Database(error.into()))
    }
}
