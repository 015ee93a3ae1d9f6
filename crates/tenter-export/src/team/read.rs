//! Lets the commands that read a log read the team's database.

use tenter_audit::{
    BlockInfo, BlockPart, Error, Gap, Log, PAGE_BYTES, PAGE_ROWS, Row, Scope, SessionRef, Source,
    Span,
};

use super::sql::{self, Parameter, Sql};
use super::{Tables, Team, index};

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
        // Before version 15, `starts_with` would not use the index.
        let sql = r"SELECT log, session, max(time) FROM tenter.records
                    WHERE session LIKE regexp_replace($1, '[\\%_]', '\\\&', 'g') || '%' AND session <> ''
                    GROUP BY session, log";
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
        self.query(&sql, &[&log, seqs.start(), seqs.end(), session, since], read_row)
    }

    fn rows_at(&mut self, log: &str, seqs: &[i64]) -> Result<Vec<Row>, Error> {
        let sql = "SELECT seq, session, agent, time, body, prompts, prompts_hash, hash
                   FROM tenter.records WHERE log = $1 AND seq = ANY($2) ORDER BY seq";
        self.query(sql, &[&log, &seqs.to_vec()], read_row)
    }

    fn session_spans(&mut self, sessions: &[&str]) -> Result<Vec<Span>, Error> {
        let sql = "SELECT log, min(seq), max(seq) FROM tenter.records
                   WHERE session = ANY($1) GROUP BY log, seq / $2";
        self.query(sql, &[&sessions.to_vec(), &Span::MOST_RECORDS], |row| {
            Ok(Span { log: row.get(0)?, seqs: row.get(1)?..=row.get(2)? })
        })
    }

    fn session_of_agent(&mut self, agent: &str) -> Result<Option<String>, Error> {
        let sql = "SELECT session FROM tenter.records WHERE agent = $1 LIMIT 1";
        Ok(self.query(sql, &[&agent], |row| row.get(0))?.pop())
    }

    fn gaps(&mut self, log: &str) -> Result<Vec<Gap>, Error> {
        self.query("SELECT * FROM tenter.gaps WHERE log = $1 ORDER BY first", &[&log], read_gap)
    }

    fn gaps_of_each(&mut self, logs: &[Log]) -> Result<Vec<Vec<Gap>>, Error> {
        let sql = "SELECT * FROM tenter.gaps ORDER BY first";
        let all = self.query(sql, &[], |row| Ok((row.get::<String>("log")?, read_gap(row)?)))?;
        let of_log = |log: &Log| {
            all.iter().filter(|(id, _)| *id == log.id).map(|(_, gap)| gap.clone()).collect()
        };
        Ok(logs.iter().map(of_log).collect())
    }

    fn hashes_at_ends(&mut self, blocks: &[&BlockInfo]) -> Result<Vec<Option<String>>, Error> {
        let sql =
            "SELECT (SELECT hash FROM tenter.records WHERE log = wanted.log AND seq = wanted.seq)
                   FROM unnest($1, $2) WITH ORDINALITY AS wanted(log, seq, place) ORDER BY place";
        let (logs, seqs): (Vec<_>, Vec<_>) = blocks.iter().map(|it| (&it.log, it.last)).unzip();
        self.query(sql, &[&logs, &seqs], |row| row.get(0))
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

    /// Two databases may hold the same log, one with its prompts and one without.
    fn index_name(&mut self) -> Result<String, Error> {
        let sql = "SELECT system_identifier, 'tenter.records'::regclass::oid::bigint
                   FROM pg_control_system()";
        let name = |row: &sql::Row| {
            Ok(format!("index-{:x}-{:x}.db", row.get::<i64>(0)?, row.get::<i64>(1)?))
        };
        Ok(self.query(sql, &[], name)?.concat())
    }

    fn shared_blocks(&mut self) -> Result<Vec<BlockInfo>, Error> {
        self.read(index::list)
    }

    fn read_shared_blocks(
        &mut self,
        blocks: &[&BlockInfo],
        part: BlockPart<'_>,
    ) -> Result<Vec<Option<Vec<u8>>>, Error> {
        self.read(|sql| index::read(sql, blocks, part))
    }
}

impl Team {
    fn query<T>(
        &mut self,
        sql: &str,
        parameters: &[&dyn Parameter],
        read: impl Fn(&sql::Row) -> Result<T, crate::Error>,
    ) -> Result<Vec<T>, Error> {
        self.read(|client| client.query(sql, parameters)?.iter().map(read).collect())
    }

    fn read<T>(
        &mut self,
        work: impl FnOnce(&mut Sql) -> Result<T, crate::Error>,
    ) -> Result<T, Error> {
        self.with_client(Tables::Expect, work).map_err(|error| Error::Database(error.into()))
    }
}

fn read_row(row: &sql::Row) -> Result<Row, crate::Error> {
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
}

fn read_gap(row: &sql::Row) -> Result<Gap, crate::Error> {
    Ok(Gap {
        first: row.get("first")?,
        last: row.get("last")?,
        hash_before: row.get("hash_before")?,
        last_hash: row.get("last_hash")?,
    })
}
