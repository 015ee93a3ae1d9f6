//! Compares a machine's log with what it exported.

use std::collections::{BTreeMap, HashMap};

use crate::verify::seal;
use crate::{Error, Gap, Log, Row, Scope, Source};

/// The first place where `local` lacks a record of `copy`, or has another one. Records that were
/// pruned or lost on the machine do not count, and neither do those that are not exported yet.
pub fn first_difference(
    local: &mut dyn Source,
    copy: &mut dyn Source,
    log: &Log,
) -> Result<Option<i64>, Error> {
    let mut next = 1;
    loop {
        let exported = copy.page(&log.id, &Scope::seqs(next..=log.last))?;
        let Some(last) = exported.last().map(|row| row.seq) else { return Ok(None) };
        let here: Vec<_> =
            Scope::seqs(next..=last).rows(local, &log.id).collect::<Result<_, _>>()?;
        // After the rows, so that a pruning in between explains what it took.
        let gaps = local.gaps(&log.id)?;
        let differs = |row: &&Row| match here.binary_search_by_key(&row.seq, |own| own.seq) {
            Ok(index) => seal(&here[index], row.seq) != seal(row, row.seq),
            Err(_) => Gap::around(&gaps, row.seq).is_none(),
        };
        if let Some(row) = exported.iter().find(differs) {
            return Ok(Some(row.seq));
        }
        let Some(after) = last.checked_add(1) else { return Ok(None) };
        next = after;
    }
}

/// For each log whose account on its machine also has a later one, the id of the next. That is all
/// that a team sees of a log that was deleted and begun again.
pub fn later_logs(team: &mut dyn Source) -> Result<HashMap<String, String>, Error> {
    let mut by_owner = BTreeMap::<_, Vec<_>>::new();
    for Log { id, machine, last } in team.logs()? {
        let first_call = match Scope::seqs(1..=last).entries(team, &id).next() {
            // The chain's own check names a record that cannot be read.
            None | Some(Err(Error::Unreadable { .. })) => continue,
            Some(entry) => entry?.record,
        };
        let end = team.rows_at(&id, &[last])?.pop().map(|row| row.time);
        by_owner.entry((machine, first_call.user)).or_default().push((end, id));
    }
    let mut later = HashMap::new();
    for mut logs in by_owner.into_values() {
        logs.sort();
        later.extend(logs.windows(2).map(|pair| (pair[0].1.clone(), pair[1].1.clone())));
    }
    Ok(later)
}
