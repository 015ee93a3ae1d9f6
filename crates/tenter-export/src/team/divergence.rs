//! Tells the team that a machine's log no longer continues what it exported.
//!
//! The note is a row of `tenter.gaps` at place 0, where no record ever is. An exporter may add a
//! row to that table but not change one, so the machine cannot take the note back.

use super::{Tables, Team};
use crate::Error;

impl Team {
    /// The place at which an export found that the machine's log differs from the one here.
    pub fn divergence(&mut self, log: &str) -> Result<Option<i64>, Error> {
        self.with_client(Tables::Expect, |sql| {
            let note = "SELECT last_hash::bigint FROM tenter.gaps WHERE log = $1 AND first = 0";
            sql.query(note, &[&log])?.pop().map(|row| row.get(0)).transpose()
        })
    }

    pub(super) fn note_divergence(&mut self, log: &str, seq: i64) -> Result<(), Error> {
        self.with_client(Tables::Expect, |sql| {
            let note = "INSERT INTO tenter.gaps VALUES ($1, 0, 0, 'diverged at', $2::text)
                        ON CONFLICT DO NOTHING";
            sql.execute(note, &[&log, &seq])
        })
    }
}
