//! The calls that are running, and which of them a change is put down to.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::ops::Bound;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::journal::Id;
use crate::named::NamedFiles;
use crate::node::{Change, ChangeKind, Node};
use crate::status::{MINUTE, Time};

/// Hosts do not report the end of a call that is refused or interrupted. Changes this long after
/// a call's start are its own only if its end is reported.
pub(crate) const LONGEST_UNREPORTED: Time = 10 * MINUTE;

/// The most paths that a [`Finished`](crate::Finished) lists.
pub const MAX_LISTED_PATHS: usize = 100;

/// A call or an undo whose end has not been seen.
#[derive(Serialize, Deserialize)]
pub(crate) struct Running {
    pub(crate) id: Id,
    /// `None` for an undo.
    pub(crate) key: Option<CallKey>,
    pub(crate) started: Time,
    /// The paths that it is known to change.
    pub(crate) writes: Vec<OsString>,
    pub(crate) may_write_elsewhere: bool,
    /// A person may have declined it, so it claims unnamed changes only if its end is reported.
    pub(crate) is_asked: bool,
    /// The checkout was scanned as it began, so later differences arose while it ran.
    pub(crate) has_baseline: bool,
    /// Another call of its agent has ended since it began.
    pub(crate) is_overtaken: bool,
    /// Its agent has moved on, so it has most likely ended.
    pub(crate) is_abandoned: bool,
    pub(crate) named: NamedFiles,
    pub(crate) changed: Vec<(OsString, ChangeKind)>,
    pub(crate) changed_count: usize,
}

/// Ties the end of a call to its start. Not every host gives a call an id.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallKey {
    /// The session, which its subagents share.
    pub session: String,
    /// The subagent. Empty for the root agent.
    pub agent: String,
    /// The tool's name.
    pub tool: String,
    /// A hash of the arguments.
    pub arguments: String,
}

impl CallKey {
    pub(crate) fn has_agent_of(&self, other: &Self) -> bool {
        self.session == other.session && self.agent == other.agent
    }
}

impl Running {
    pub(crate) fn new(key: Option<CallKey>, started: Time) -> Self {
        Self {
            id: Id::random(),
            key,
            started,
            writes: Vec::new(),
            may_write_elsewhere: false,
            is_asked: false,
            has_baseline: false,
            is_overtaken: false,
            is_abandoned: false,
            named: NamedFiles::default(),
            changed: Vec::new(),
            changed_count: 0,
        }
    }

    /// Counts the files, and lists them until there are `most_listed`.
    pub(crate) fn count(&mut self, changes: &[Change], most_listed: usize) {
        let listed: HashSet<_> = self.changed.iter().map(|(path, _)| path.clone()).collect();
        let is_repeat =
            |it: &Change| it.kind() == ChangeKind::Modified && listed.contains(&it.path);
        let files = changes.iter().filter(|change| !change.is_folder() && !is_repeat(change));
        self.changed_count += files.clone().count();
        let room = most_listed.saturating_sub(self.changed.len());
        self.changed.extend(files.take(room).map(|change| (change.path.clone(), change.kind())));
    }
}

/// A set of paths, each of which stands for what is below it too.
pub(crate) struct PathSet<'a>(BTreeSet<&'a Path>);

impl<'a> PathSet<'a> {
    pub(crate) fn new<P: AsRef<Path> + 'a>(paths: impl IntoIterator<Item = &'a P>) -> Self {
        Self(paths.into_iter().map(AsRef::as_ref).collect())
    }

    pub(crate) fn covers(&self, path: &Path) -> bool {
        // The empty path is the root, which is above no absolute path.
        !self.0.is_empty() && path.ancestors().any(|above| self.0.contains(above))
    }

    /// Whether one of the paths is `folder` or lies below it.
    pub(crate) fn reaches_into(&self, folder: &Path) -> bool {
        let mut from = self.0.range::<Path, _>((Bound::Included(folder), Bound::Unbounded));
        from.next().is_some_and(|path| path.starts_with(folder))
    }
}

/// Decides whose the changes of one scan are.
pub(crate) struct Attribution<'a> {
    /// The likeliest first: the call that is ending, then the latest to begin.
    calls: Vec<(&'a Running, PathSet<'a>)>,
    ending: Option<Id>,
    previous_scan: Time,
    /// Worktrees within the checkout in which other agents are at work.
    busy_worktrees: PathSet<'a>,
}

impl<'a> Attribution<'a> {
    pub(crate) fn new(
        running: &'a [Running],
        ending: Option<Id>,
        previous_scan: Time,
        busy_worktrees: &'a [PathBuf],
    ) -> Self {
        let mut calls: Vec<_> =
            running.iter().rev().map(|call| (call, PathSet::new(&call.writes))).collect();
        calls.sort_by_key(|(call, _)| Some(call.id) != ending);
        Self { calls, ending, previous_scan, busy_worktrees: PathSet::new(busy_worktrees) }
    }

    /// The call that made a change in the checkout, and whether another could have.
    pub(crate) fn author(&self, change: &Change) -> Option<(Id, bool)> {
        let possible = self.calls.iter();
        let possible =
            possible.filter(|(call, _)| call.has_baseline && self.could_make(call, change));
        let names_it = |writes: &PathSet<'_>| {
            writes.covers(change.path())
                || (change.is_folder() && writes.reaches_into(change.path()))
        };
        if let Some((call, _)) = possible.clone().find(|(_, writes)| names_it(writes)) {
            return Some((call.id, false));
        }
        if self.busy_worktrees.covers(change.path()) {
            return None;
        }
        let mut unknown = possible.filter(|(call, _)| {
            call.may_write_elsewhere && (!call.is_asked || Some(call.id) == self.ending)
        });
        Some((unknown.next()?.0.id, unknown.next().is_some()))
    }

    pub(crate) fn could_make(&self, call: &Running, change: &Change) -> bool {
        let earliest = match &change.after {
            Some(Node::File { status, .. }) => status.changed,
            _ => self.previous_scan,
        };
        Some(call.id) == self.ending
            || (!call.is_abandoned && earliest < call.started + LONGEST_UNREPORTED)
    }
}
