//! Reads the local log, in pages so short that no reader keeps the WAL from being emptied.

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension, named_params};

use super::prune::Pruning;
use super::{LOCAL_INDEX, Store, last_link, log_id, spool};
use crate::row::to_json;
use crate::source::{PAGE_BYTES, PAGE_ROWS};
use crate::{Error, Gap, INTERNAL_SESSION, Log, Row, Scope, SessionRef, Source, Span};

const COLUMNS: &str = "seq, session, agent, time, body, prompts, prompts_hash, hash";

/// Steps through the index from one session to the next, whatever the number of records.
const SESSIONS: &str = "
    WITH RECURSIVE ids(id) AS (
        SELECT min(session) FROM records WHERE session >= :prefix AND session > ''
        UNION ALL
        SELECT (SELECT min(session) FROM records WHERE session > id) FROM ids
        WHERE substr(id, 1, length(:prefix)) = :prefix
    )
    SELECT id, (SELECT time FROM records WHERE session = id ORDER BY seq DESC LIMIT 1)
    FROM ids WHERE substr(id, 1, length(:prefix)) = :prefix";

const SESSION_SPANS: &str =
    "SELECT min(seq), max(seq) FROM records WHERE session = ?1 GROUP BY seq / ?2";

impl Source for Store {
    fn logs(&mut self) -> Result<Vec<Log>, Error> {
        self.catch_up()?;
        let last = last_link(&self.connection)?.map_or(0, |(seq, _)| seq);
        Ok(vec![Log { id: log_id(&self.connection)?, machine: None, last }])
    }

    fn sessions(&mut self, prefix: &str) -> Result<Vec<SessionRef>, Error> {
        let log = log_id(&self.connection)?;
        let mut statement = self.connection.prepare_cached(SESSIONS)?;
        let sessions = statement.query_map(named_params! {":prefix": prefix}, |row| {
            let (id, last_time) = (text(row, 0).unwrap_or_default(), number(row, 1));
            Ok(SessionRef { log: log.clone(), id, last_time })
        })?;
        Ok(sessions.collect::<Result<_, _>>()?)
    }

    fn page(&mut self, _: &str, scope: &Scope) -> Result<Vec<Row>, Error> {
        let session =
            if scope.session.is_some() { "session = :session" } else { ":session ISNULL" };
        let mut statement = self.connection.prepare_cached(&format!(
            "SELECT {COLUMNS} FROM records
             WHERE {session} AND seq BETWEEN :first AND :last AND (:since ISNULL OR time >= :since)
             ORDER BY seq LIMIT {PAGE_ROWS}"
        ))?;
        let mut found = statement.query(named_params! {
            ":session": scope.session,
            ":first": scope.seqs.start(),
            ":last": scope.seqs.end(),
            ":since": scope.since,
        })?;
        let (mut rows, mut bytes) = (Vec::new(), 0);
        while bytes < PAGE_BYTES
            && let Some(row) = found.next()?
        {
            let row = read_row(row);
            bytes += row.bytes();
            rows.push(row);
        }
        Ok(rows)
    }

    fn rows_at(&mut self, _: &str, seqs: &[i64]) -> Result<Vec<Row>, Error> {
        let mut statement = self.connection.prepare_cached(&format!(
            "SELECT {COLUMNS} FROM records WHERE seq IN (SELECT value FROM json_each(?)) ORDER BY seq"
        ))?;
        let rows = statement.query_map([to_json(&seqs)], |row| Ok(read_row(row)))?;
        let rows = rows.collect::<Result<_, _>>().map_err(Error::from);
        // Readers go on past a damaged page, and the person is still to hear of it in a session.
        if let Err(Error::Damaged(cause)) = &rows {
            self.files.note_damage(Some(cause));
        }
        rows
    }

    fn session_spans(&mut self, sessions: &[&str]) -> Result<Vec<Span>, Error> {
        let (log, mut spans) = (log_id(&self.connection)?, Vec::new());
        let mut statement = self.connection.prepare_cached(SESSION_SPANS)?;
        for session in sessions {
            for ends in statement.query_map((session, Span::MOST_RECORDS), |row| row.try_into())? {
                let (first, last) = ends?;
                spans.push(Span { log: log.clone(), seqs: first..=last });
            }
        }
        Ok(spans)
    }

    fn session_of_agent(&mut self, agent: &str) -> Result<Option<String>, Error> {
        session_of_agent(&self.connection, agent)
    }

    fn gaps(&mut self, _: &str) -> Result<Vec<Gap>, Error> {
        Ok(last_pruning(&self.connection)?.map_or_else(Vec::new, |note| Pruning::read(&note).gaps))
    }

    fn check_structure(&mut self) -> Result<(), Error> {
        // An index is no part of the chain, and an edited one could hide a record from a search.
        self.run_check("PRAGMA integrity_check(1)")
    }

    fn waiting(&self) -> usize {
        self.files.spool().waiting()
    }

    fn may_lack_prompts(&self) -> bool {
        false
    }

    fn spooled(&mut self, log: &Log) -> Result<Vec<Row>, Error> {
        let mut rows = Vec::<Row>::new();
        for file in self.files.spool().files() {
            let Some(pending) = spool::read(&file) else { continue };
            let mut row = pending.row();
            // A file's name may claim a place: its record may be in the chain already.
            let claimed =
                file.with_extension("").extension().and_then(|it| it.to_str()?.parse().ok());
            let claimed = Vec::from_iter(claimed.filter(|&seq| seq <= log.last));
            if self.rows_at(&log.id, &claimed)?.iter().any(|chained| chained.body == row.body) {
                continue;
            }
            if let Some(parent) = pending.parent() {
                let spooled = rows.iter().rfind(|earlier| earlier.agent.as_deref() == Some(parent));
                let root = spooled.map(|earlier| earlier.session.clone());
                row.session = root.or(self.session_of_agent(parent)?).unwrap_or(parent.to_owned());
            }
            row.seq = rows.last().map_or(log.last, |earlier| earlier.seq).saturating_add(1);
            rows.push(row);
        }
        Ok(rows)
    }

    fn index_name(&mut self) -> Result<String, Error> {
        Ok(LOCAL_INDEX.to_owned())
    }
}

pub(super) fn session_of_agent(
    connection: &Connection,
    agent: &str,
) -> Result<Option<String>, Error> {
    let sql = "SELECT session FROM records WHERE agent=? ORDER BY seq DESC LIMIT 1";
    Ok(connection
        .prepare_cached(sql)?
        .query_row([agent], |row| Ok(text(row, 0)))
        .optional()?
        .flatten())
}

pub(super) fn last_pruning(connection: &Connection) -> Result<Option<Row>, Error> {
    let sql = format!("SELECT {COLUMNS} FROM records WHERE session = ? ORDER BY seq DESC LIMIT 1");
    Ok(connection.query_row(&sql, [INTERNAL_SESSION], |row| Ok(read_row(row))).optional()?)
}

/// Never fails: a value of the wrong type is read as one that tenter does not write, so that the
/// row fails its hash and is named like any other that was edited.
fn read_row(row: &rusqlite::Row) -> Row {
    let required = |column| text(row, column).unwrap_or_else(|| FOREIGN.to_owned());
    Row {
        seq: number(row, 0),
        session: required(1),
        agent: text(row, 2),
        time: number(row, 3),
        body: required(4),
        prompts: text(row, 5),
        prompts_hash: text(row, 6),
        hash: required(7),
    }
}

const FOREIGN: &str = "(not text)";

pub(super) fn text(row: &rusqlite::Row, column: usize) -> Option<String> {
    match row.get_ref(column) {
        Ok(ValueRef::Null) => None,
        value => Some(value.ok().and_then(|value| value.as_str().ok()).unwrap_or(FOREIGN).into()),
    }
}

fn number(row: &rusqlite::Row, column: usize) -> i64 {
    row.get(column).unwrap_or(i64::MIN)
}
