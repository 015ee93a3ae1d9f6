//! The part of the index that a team's database holds, so that a new reader need not build it.
//!
//! An export adds its own log's full blocks, if its role may. Readers never write to the database:
//! each keeps the rest in a file of its own, that of machines with an older tenter included.

use tenter_audit::{BLOCK_FORMAT, BlockInfo, BlockPart, Log, StoredBlock, complete_blocks};

use super::migrate::SETUP_LOCK;
use super::sql::{Row, Sql};
use super::{Tables, Team};
use crate::Error;

impl Team {
    /// The records have arrived whatever comes of this, and the next export tries again.
    pub(super) fn share_index(&mut self, log: &Log) {
        if let Err(error) = self.add_blocks(log) {
            tracing::warn!("the index in the database was not brought up to date: {error}");
        }
    }

    /// The blocks are built from what the database holds, which may lack the prompts.
    fn add_blocks(&mut self, log: &Log) -> Result<(), Error> {
        let Some(after) = self.with_client(Tables::Expect, |sql| indexed_up_to(sql, log))? else {
            return Ok(());
        };
        complete_blocks(self, log, after, |team, block| {
            team.with_client(Tables::Expect, |sql| insert(sql, &block))
        })
    }
}

pub(super) fn list(sql: &mut Sql) -> Result<Vec<BlockInfo>, Error> {
    if may(sql, "index_blocks", "SELECT")? != Some(true) {
        return Ok(Vec::new());
    }
    let statement = "SELECT log, first, last, hash, pruned, earliest, latest
                     FROM tenter.index_blocks WHERE format = $1";
    let info = |row: &Row| {
        Ok(BlockInfo {
            log: row.get("log")?,
            first: row.get("first")?,
            last: row.get("last")?,
            hash: row.get("hash")?,
            pruned: row.get("pruned")?,
            earliest: row.get("earliest")?,
            latest: row.get("latest")?,
        })
    };
    sql.query(statement, &[&BLOCK_FORMAT])?.iter().map(info).collect()
}

pub(super) fn read(
    sql: &mut Sql,
    blocks: &[&BlockInfo],
    part: BlockPart<'_>,
) -> Result<Vec<Option<Vec<u8>>>, Error> {
    let column = match part {
        BlockPart::Calls => "calls".to_owned(),
        BlockPart::Grams => "grams".to_owned(),
        BlockPart::Probes(places) => {
            let byte = |place: &usize| format!("substr(grams, {}, 1)", place + 1);
            Vec::from_iter(places.iter().map(byte)).join(" || ")
        }
    };
    let statement = format!(
        "SELECT (SELECT {column} FROM tenter.index_blocks
                 WHERE format = $1 AND log = wanted.log AND first = wanted.first)
         FROM unnest($2, $3) WITH ORDINALITY AS wanted(log, first, place) ORDER BY place"
    );
    let (logs, firsts): (Vec<_>, Vec<_>) = blocks.iter().map(|it| (&it.log, it.first)).unzip();
    sql.query(&statement, &[&BLOCK_FORMAT, &logs, &firsts])?.iter().map(|row| row.get(0)).collect()
}

/// Creates the table if it is missing. `None` if this role cannot add to the index.
fn indexed_up_to(sql: &mut Sql, log: &Log) -> Result<Option<i64>, Error> {
    if may(sql, "records", "SELECT")? != Some(true) {
        return Ok(None);
    }
    let may_create = "SELECT has_schema_privilege('tenter', 'CREATE')";
    if may(sql, "index_blocks", "INSERT")?.is_none() && sql.query_one(may_create, &[])?.get(0)? {
        sql.execute("SELECT pg_advisory_xact_lock($1)", &[&SETUP_LOCK])?;
        sql.batch(include_str!("index.sql"))?;
    }
    if [may(sql, "index_blocks", "SELECT")?, may(sql, "index_blocks", "INSERT")?] != [Some(true); 2]
    {
        return Ok(None);
    }
    let last =
        "SELECT coalesce(max(last), 0) FROM tenter.index_blocks WHERE format = $1 AND log = $2";
    sql.query_one(last, &[&BLOCK_FORMAT, &log.id])?.get(0)
}

fn insert(sql: &mut Sql, StoredBlock { info, calls, grams }: &StoredBlock) -> Result<(), Error> {
    let BlockInfo { log, first, last, hash, pruned, earliest, latest } = info;
    sql.execute(
        "INSERT INTO tenter.index_blocks VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
         ON CONFLICT DO NOTHING",
        &[
            &BLOCK_FORMAT,
            log,
            first,
            last,
            hash,
            pruned,
            earliest,
            latest,
            &&calls[..],
            &&grams[..],
        ],
    )
}

/// Whether this role has a privilege on one of tenter's tables. `None` if there is no such table.
fn may(sql: &mut Sql, table: &str, privilege: &str) -> Result<Option<bool>, Error> {
    let statement = "SELECT has_table_privilege(to_regclass('tenter.' || $1), $2)";
    sql.query_one(statement, &[&table, &privilege])?.get(0)
}
