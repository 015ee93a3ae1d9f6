//! Keeps the store within its age and size.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use crate::checkout::Checkout;
use crate::error::at;
use crate::history::LOCK_PATIENCE;
use crate::journal::{Event, Record};
use crate::keep::SMALL_FILE;
use crate::node::{Change, Node};
use crate::objects::{ObjectId, replace};
use crate::state::Summary;
use crate::status::{DAY, MINUTE, Status, Time, nanoseconds, now, to_time};
use crate::{Error, Store};

/// Pruning for size spares what was in use this recently, so that a flood of new files cannot
/// push out the copy of what was just lost.
const SPARED: Time = 15 * MINUTE;

/// Large copies go once the store is this full, in percent, and until it is down to the second.
const LARGE_COPIES: (u64, u64) = (75, 60);
/// Small ones are often the irreplaceable ones, so they go only if that was not enough.
const SMALL_COPIES: (u64, u64) = (95, 90);

/// One pass over the checkouts.
struct Pass {
    /// Checkpoints from before this go.
    before: Time,
    /// The space still to be freed by removing old copies of at least `smallest` bytes.
    excess: u64,
    smallest: u64,
    /// Copies that were in use after this stay.
    spared: Time,
}

impl Store {
    /// Removes the checkpoints of every project from before `before`, and old copies if the store
    /// is nearly full. Returns the disk space that this freed.
    pub fn prune(&self, before: SystemTime) -> Result<u64, Error> {
        self.prune_until(to_time(before), now() - SPARED, None)
    }

    /// How many checkpoints [`prune`](Self::prune) would remove.
    pub fn count_before(&self, before: SystemTime) -> Result<usize, Error> {
        count_old(self.checkouts(), before)
    }

    /// Like [`prune`](Self::prune), for the project with this id alone, in all its worktrees.
    pub fn prune_project(&self, id: &Path, before: SystemTime) -> Result<u64, Error> {
        let bytes = self.used_bytes();
        let mut pass = Pass { before: to_time(before), excess: 0, smallest: 0, spared: 0 };
        for (folder, summary) in self.checkouts_with_id(id) {
            pass.prune(open(&folder, &summary)?)?;
        }
        Ok(bytes.saturating_sub(self.used_bytes()))
    }

    /// How many checkpoints [`prune_project`](Self::prune_project) would remove.
    pub fn count_in_project(&self, id: &Path, before: SystemTime) -> Result<usize, Error> {
        count_old(self.checkouts_with_id(id), before)
    }

    /// Prunes once a day, and more often while the store is nearly full.
    pub(crate) fn prune_if_due(&self, store_bytes: u64, deadline: Instant) {
        let marker = self.folder().join("pruned");
        let is_full = store_bytes > self.share(LARGE_COPIES.0);
        let last = Status::at(&marker).map(|marker| marker.modified);
        if last
            .is_some_and(|last| (0..if is_full { SPARED } else { DAY }).contains(&(now() - last)))
        {
            return;
        }
        // Nobody is waiting for this, and `doctor` reports a store that is too full.
        if replace(&marker, &[]).is_ok() && (last.is_some() || is_full) {
            let _ = self.prune_until(
                now() - nanoseconds(self.settings.keep),
                now() - SPARED,
                Some(deadline),
            );
        }
    }

    /// With a deadline, a checkout that is in use is passed over.
    fn prune_until(
        &self,
        before: Time,
        spared: Time,
        deadline: Option<Instant>,
    ) -> Result<u64, Error> {
        let bytes = self.used_bytes();
        for (limits, smallest) in [(LARGE_COPIES, SMALL_FILE + 1), (SMALL_COPIES, 0)] {
            let used = self.used_bytes();
            let excess = if used > self.share(limits.0) { used - self.share(limits.1) } else { 0 };
            if excess == 0 && smallest == 0 {
                break;
            }
            let mut pass = Pass { before, excess, smallest, spared };
            let mut all: Vec<_> = self
                .checkout_folders()
                .map(|it| (Summary::read(&it).unwrap_or_default(), it))
                .collect();
            all.sort_by_key(|(summary, _)| summary.last_used);
            for (summary, folder) in all {
                if deadline.is_some_and(|deadline| Instant::now() > deadline) {
                    break;
                }
                let wait = Instant::now() + deadline.map_or(LOCK_PATIENCE, |_| Default::default());
                match Checkout::open(&folder, Path::new(&summary.root), wait) {
                    Err(Error::Busy) if deadline.is_some() => {}
                    checkout => pass.prune(checkout?)?,
                }
            }
        }
        Ok(bytes.saturating_sub(self.used_bytes()))
    }

    fn share(&self, percent: u64) -> u64 {
        self.settings.prune_near_bytes / 100 * percent
    }
}

impl Pass {
    fn prune(&mut self, mut checkout: Checkout) -> Result<(), Error> {
        let mut records = checkout.journal()?;
        let removed = drop_old(&mut records, self.before);
        let last_used = checkout.state.summary.last_used;
        if last_used < self.before {
            self.excess = self.excess.saturating_sub(checkout.state.summary.bytes);
            fs::remove_dir_all(&checkout.folder).map_err(at(&checkout.folder))?;
            let _ = checkout.folder.parent().map(fs::remove_dir);
            return Ok(());
        }
        if self.excess > 0 && now() - last_used > DAY {
            // Its present files are copied again if an agent returns to it.
            checkout.forget_tree();
        }
        if removed > 0 {
            checkout.replace_journal(&records)?;
        }
        checkout.state.elsewhere = Default::default();
        // Copies go only once nothing committed counts on them.
        checkout.commit()?;

        let uses = last_uses(&checkout, &records);
        let mut copies = checkout.objects.list().map_err(at(&checkout.folder))?;
        copies.sort_by_key(|(id, _)| uses.get(id));
        checkout.state.object_bytes = 0;
        for (id, space) in copies {
            let is_evicted =
                |&used: &Time| self.excess > 0 && space >= self.smallest && used < self.spared;
            if uses.get(&id).is_none_or(is_evicted) {
                fs::remove_file(checkout.objects.path(id)).map_err(at(&checkout.folder))?;
                self.excess = self.excess.saturating_sub(space);
            } else {
                checkout.state.object_bytes += space;
            }
        }
        checkout.objects.incoming();
        checkout.commit()?;
        Ok(())
    }
}

fn open(folder: &Path, summary: &Summary) -> Result<Checkout, Error> {
    Checkout::open(folder, summary.root.as_ref(), Instant::now() + LOCK_PATIENCE)
}

fn count_old(checkouts: Vec<(PathBuf, Summary)>, before: SystemTime) -> Result<usize, Error> {
    let count = |(folder, summary): (PathBuf, Summary)| {
        Ok(drop_old(&mut open(&folder, &summary)?.journal()?, to_time(before)))
    };
    checkouts.into_iter().map(count).sum()
}

/// Drops the checkpoints that began before `before`, and returns how many.
fn drop_old(records: &mut Vec<Record>, before: Time) -> usize {
    let is_old = |record: &Record| record.time < before;
    let began = records.iter().filter(|it| is_old(it) && matches!(it.event, Event::Began { .. }));
    let old: HashSet<_> = began.filter_map(|record| record.event.id()).collect();
    // The last old list of what is staged still holds for the checkpoints after it.
    let staged = records.iter().rposition(|it| is_old(it) && it.event.id().is_none());
    let mut places = 0..;
    records.retain(|record| {
        let place = places.next();
        record.event.id().map_or(!is_old(record) || place == staged, |id| !old.contains(&id))
    });
    old.len()
}

/// When each copy was last some file's content. For a present file, that is for ever.
fn last_uses(checkout: &Checkout, records: &[Record]) -> HashMap<ObjectId, Time> {
    let id = |node: &Node| node.content()?.id();
    let (mut uses, mut staged) = (HashMap::new(), Vec::new());
    for Record { time, event } in records {
        match event {
            Event::Changed { changes, .. } => {
                uses.extend(
                    changes.iter().flat_map(Change::nodes).filter_map(id).map(|id| (id, *time)),
                );
            }
            Event::Staged(list) => {
                uses.extend(staged.drain(..).map(|id| (id, *time)));
                staged.extend(list.iter().map(|(_, id)| *id));
            }
            _ => {}
        }
    }
    let named = checkout.state.running.iter().flat_map(|call| call.named.nodes()).filter_map(id);
    let present = checkout.tree.nodes().filter_map(|node| id(&node)).chain(named).chain(staged);
    uses.extend(present.map(|id| (id, Time::MAX)));
    uses
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tenter_home::Project;

    use super::*;
    use crate::{Because, Call, Request, Settings};

    #[test]
    fn a_full_store_gives_up_old_large_copies_and_keeps_small_and_present_ones() {
        let [data, folder] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let files = [("small", 10), ("large", 2 << 20), ("present", 2 << 20)];
        for (name, size) in files {
            fs::write(folder.path().join(name), vec![name.as_bytes()[0]; size]).unwrap();
        }
        let settings = Settings { prune_near_bytes: 5 << 20, ..Settings::default() };
        let (store, project) = (Store::new(data.path(), settings), Project::find(folder.path()));
        let call = Call { may_write_elsewhere: true, ..Call::default() };
        let deadline = Instant::now() + Duration::from_secs(600);
        store.begin(&project, call.clone(), deadline).unwrap();
        files[..2].iter().for_each(|(name, _)| fs::remove_file(folder.path().join(name)).unwrap());
        store.finish(&project, &call.key, deadline).unwrap();

        assert_eq!(store.prune(SystemTime::UNIX_EPOCH).unwrap(), 0, "what was just lost is spared");
        assert_eq!(store.prune_until(0, now(), None).unwrap(), 2 << 20);
        let plan = store.plan(&project, &Request::default()).unwrap().remove(0);
        assert_eq!(plan.steps[0].path(), "small");
        assert_eq!(
            (plan.left[0].path.to_str(), &plan.left[0].because),
            (Some("large"), &Because::CopyGone)
        );
    }
}
