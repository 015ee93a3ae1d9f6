//! Finds what is left of a log among the pages of its database.

use super::pages::{Cell, Pages, Value};
use crate::store::prune::Pruning;
use crate::{Row, row};

/// The tables are created in this order, after the page of the schema.
const ID_PAGE: u32 = 2;
const RECORDS_ROOT: u32 = 3;

pub(super) struct Salvage {
    pages: Pages,
    /// The pages that hold records, by the place of the first on each.
    leaves: Vec<(i64, u32)>,
    /// The latest note on the gaps in the chain.
    pub(super) note: Pruning,
}

impl Salvage {
    pub(super) fn scan(pages: Pages) -> Self {
        let (mut leaves, mut note) = (Vec::new(), None::<Row>);
        for number in pages.numbers() {
            let rows: Vec<_> = pages.cells(number).into_iter().filter_map(record).collect();
            leaves.extend(rows.first().map(|first| (first.seq, number)));
            let notes = rows.into_iter().filter(|row| !row.is_call());
            note = notes.chain(note).max_by_key(|note| note.seq);
        }
        leaves.sort_unstable();
        Self { pages, leaves, note: note.as_ref().map(Pruning::read).unwrap_or_default() }
    }

    pub(super) fn id(&self) -> Option<String> {
        match self.pages.cells(ID_PAGE).pop()?.values.pop()? {
            Value::Text(id) if is_id(&id) => Some(id),
            _ => None,
        }
    }

    /// The place of the last record that was written, if the way to it is whole.
    pub(super) fn last_seq(&self) -> Option<i64> {
        self.pages.last_key(RECORDS_ROOT)
    }

    /// The rows that look like records, in order unless the damage has changed a place.
    pub(super) fn rows(&self) -> impl Iterator<Item = Row> {
        self.leaves.iter().flat_map(|&(_, number)| self.pages.cells(number)).filter_map(record)
    }
}

pub(super) fn is_id(text: &str) -> bool {
    uuid::Uuid::try_parse(text).is_ok()
}

fn record(Cell { key, values }: Cell) -> Option<Row> {
    use Value::{Integer, Null, Text};
    let Ok(
        [Null, Text(session), agent, Integer(time), Text(hash), prompts_hash, Text(body), prompts],
    ) = <[Value; 8]>::try_from(values)
    else {
        return None;
    };
    let [agent, prompts_hash, prompts] = [agent, prompts_hash, prompts].map(|value| match value {
        Text(text) => Some(text),
        Null | Integer(_) => None,
    });
    let holds = blake3::Hash::from_hex(&hash).is_ok()
        && prompts.as_deref().map(row::hash_text) == prompts_hash;
    holds.then_some(Row { seq: key, session, agent, time, body, prompts, prompts_hash, hash })
}
