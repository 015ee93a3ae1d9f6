//! Copies a log into the team's database, exactly once.
//!
//! The database, not the machine, knows how far a log has come, and that changes in the same
//! transaction as the records. So no interruption on either side can lose or repeat one.

use tenter_audit::{Gap, Head, Log, Row, Scope, Source, Store, check_piece};

use super::sql::Sql;
use super::{Tables, Team};
use crate::{Destination, Error, Progress, Prompts, check_continues};

impl Destination for Team {
    fn send(&mut self, store: &mut Store, log: &Log, prompts: Prompts) -> Result<Progress, Error> {
        // An export that follows a quiet log leaves the server in peace.
        if self.complete.as_ref() == Some(log) {
            return Ok(Progress { position: log.last, records: 0, is_complete: true });
        }
        let progress = self.send_piece(store, log, prompts);
        if let Err(Error::Diverged(seq)) = progress {
            self.note_divergence(&log.id, seq)?;
        }
        let progress = progress?;
        if progress.is_complete {
            self.share_index(&Log { last: progress.position, ..log.clone() });
        }
        self.complete = progress.is_complete.then(|| log.clone());
        Ok(progress)
    }
}

impl Team {
    fn send_piece(
        &mut self,
        store: &mut Store,
        log: &Log,
        prompts: Prompts,
    ) -> Result<Progress, Error> {
        self.with_client(Tables::Create, |sql| {
            let Some((sent, head)) = take_turn(sql, log)? else {
                return Ok(Progress { position: 0, records: 0, is_complete: true });
            };
            check_continues(store, log, sent, &head)?;
            let (mut rows, gaps) = next_piece(store, log, sent)?;
            let mut gaps = gaps_crossed((sent, &head), &rows, &gaps);
            match check_piece(Head { seq: sent, hash: head }, &rows, &gaps) {
                Ok(()) => {}
                Err((0, fault)) => return Err(Error::Broken(fault)),
                Err((whole, _)) => rows.truncate(whole),
            }
            let rows: Vec<_> = rows.into_iter().map(|row| prompts.apply(row)).collect();
            let Some(last) = rows.last() else {
                return Ok(Progress { position: sent, records: 0, is_complete: true });
            };

            insert_rows(sql, log, &rows)?;
            gaps.retain(|gap| gap.last < last.seq);
            for gap in gaps {
                sql.execute(
                    "INSERT INTO tenter.gaps VALUES ($1, $2, $3, $4, $5)",
                    &[&log.id, &gap.first, &gap.last, &gap.hash_before, &gap.last_hash],
                )?;
            }
            sql.execute(
                "UPDATE tenter.logs SET sent = $2, head = $3, updated = now() WHERE id = $1",
                &[&log.id, &last.seq, &last.hash],
            )?;
            let records = rows.iter().filter(|row| row.is_call()).count() as u64;
            Ok(Progress { position: last.seq, records, is_complete: last.seq >= log.last })
        })
    }
}

/// Waits for any other export of this log, and says how far the log has come. `None` for an
/// empty log that the database does not know.
fn take_turn(sql: &mut Sql, log: &Log) -> Result<Option<(i64, String)>, Error> {
    // An export whose machine has gone to sleep must not keep the turn.
    sql.batch("SET LOCAL idle_in_transaction_session_timeout = '60s'")?;
    sql.execute(
        "INSERT INTO tenter.logs SELECT $1, $2, 0, $1 WHERE $3 ON CONFLICT DO NOTHING",
        &[&log.id, &whoami::hostname().unwrap_or_default(), &(log.last > 0)],
    )?;
    let place = "SELECT sent, head FROM tenter.logs WHERE id = $1 FOR UPDATE";
    let place = sql.query(place, &[&log.id])?.pop();
    place.map(|place| Ok((place.get(0)?, place.get(1)?))).transpose()
}

/// The rows after `sent`, and the log's gaps as they were while those were read.
fn next_piece(store: &mut Store, log: &Log, sent: i64) -> Result<(Vec<Row>, Vec<Gap>), Error> {
    loop {
        let gaps = store.gaps(&log.id)?;
        let rows = store.page(&log.id, &Scope::seqs(sent + 1..=i64::MAX))?;
        if store.gaps(&log.id)? == gaps {
            return Ok((rows, gaps));
        }
    }
}

/// The gaps among `rows`, less any part that was sent before it was pruned or lost.
fn gaps_crossed(head: (i64, &str), rows: &[Row], gaps: &[Gap]) -> Vec<Gap> {
    let before = std::iter::once(head).chain(rows.iter().map(|row| (row.seq, row.hash.as_str())));
    let holes = before.zip(rows).filter(|((seq, _), row)| seq + 1 < row.seq);
    let explain = |(seq, hash): (i64, &str)| {
        let gap = Gap::around(gaps, seq + 1)?.clone();
        let hash_before = if gap.first == seq + 1 { gap.hash_before } else { hash.to_owned() };
        Some(Gap { first: seq + 1, hash_before, ..gap })
    };
    holes.filter_map(|(before, _)| explain(before)).collect()
}

fn insert_rows(sql: &mut Sql, log: &Log, rows: &[Row]) -> Result<(), Error> {
    fn column<'r, T>(rows: &'r [Row], field: impl Fn(&'r Row) -> T) -> Vec<T> {
        rows.iter().map(field).collect()
    }
    sql.execute(
        "INSERT INTO tenter.records SELECT $1, * FROM unnest($2::bigint[], $3::text[], $4::text[],
             $5::bigint[], $6::text[], $7::text[], $8::text[], $9::text[])",
        &[
            &log.id,
            &column(rows, |row| row.seq),
            &column(rows, |row| &row.session),
            &column(rows, |row| &row.agent),
            &column(rows, |row| row.time),
            &column(rows, |row| &row.body),
            &column(rows, |row| &row.prompts),
            &column(rows, |row| &row.prompts_hash),
            &column(rows, |row| &row.hash),
        ],
    )?;
    Ok(())
}
