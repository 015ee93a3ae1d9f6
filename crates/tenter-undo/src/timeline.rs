//! What happened to each path since a checkpoint, and which state an undo should give it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use crate::node::{Change, Node, same};
use crate::running::PathSet;
use crate::select::Selection;
use crate::{Author, sqlite};

/// The changes to each path since the first selected checkpoint, oldest first.
pub(crate) struct Timeline<'a>(BTreeMap<&'a Path, Vec<Moment<'a>>>);

struct Moment<'a> {
    change: &'a Change,
    is_selected: bool,
    /// An undo that was killed made it, and the next try goes on from there.
    is_interrupted_undo: bool,
}

impl<'a> Timeline<'a> {
    pub(crate) fn new(Selection { history, checkpoints: selected }: &Selection<'a>) -> Self {
        let ids: BTreeSet<_> = selected.iter().map(|checkpoint| checkpoint.began).collect();
        let batches = history.checkpoints.iter().flat_map(|checkpoint| {
            checkpoint.batches.iter().map(move |(place, changes)| (*place, checkpoint, changes))
        });
        let mut batches: Vec<_> =
            batches.filter(|(place, ..)| *place > selected[0].began).collect();
        batches.sort_by_key(|(place, ..)| *place);
        let mut timeline = BTreeMap::<_, Vec<_>>::new();
        for (_, checkpoint, changes) in batches {
            let is_selected = ids.contains(&checkpoint.began);
            let is_interrupted_undo =
                matches!(checkpoint.author, Author::Undo { .. }) && !checkpoint.is_finished;
            for change in changes {
                let moment = Moment { change, is_selected, is_interrupted_undo };
                timeline.entry(change.path()).or_default().push(moment);
            }
        }
        Self(timeline)
    }

    /// The paths to look at, sorted: those that the selection changed, and their databases' files.
    pub(crate) fn paths(&self, asked_for: &[PathBuf]) -> Vec<PathBuf> {
        let within = PathSet::new(asked_for);
        let changed = self.0.keys().filter(|path| self.is_selected(path));
        let changed = changed.filter(|path| asked_for.is_empty() || within.covers(path));
        let mut paths = BTreeSet::new();
        for path in changed.copied().chain(asked_for.iter().map(PathBuf::as_path)) {
            let database = sqlite::database_of(path).unwrap_or_else(|| path.to_owned());
            let members = sqlite::journals_of(&database).into_iter().chain([database]);
            paths.extend(members.filter(|member| self.0.contains_key(member.as_path())));
        }
        paths.into_iter().collect()
    }

    /// The files that were deleted, moved or changed from a path that checkpoints cover.
    pub(crate) fn replaced_inodes(&self) -> HashSet<u64> {
        let inode = |moment: &Moment<'_>| match moment.change.before {
            Some(Node::File { status, .. }) => Some(status.inode),
            _ => None,
        };
        self.0.values().flatten().filter(|moment| moment.is_selected).filter_map(inode).collect()
    }

    fn is_selected(&self, path: &Path) -> bool {
        self.0[path].iter().any(|moment| moment.is_selected)
    }

    /// What was at the path at the first selected checkpoint.
    pub(crate) fn at_start(&self, path: &Path, present: &Option<Node>) -> Option<Node> {
        self.0[path].first().map_or(present, |moment| &moment.change.before).clone()
    }

    /// Takes back the selected changes from the latest on, until one is found to have been built
    /// on by someone else. Returns the state reached, and whether that happened.
    pub(crate) fn take_back(&self, path: &Path, present: &Option<Node>) -> (Option<Node>, bool) {
        let moments = self.0[path].iter().skip_while(|moment| !moment.is_selected);
        let own = moments.filter(|moment| moment.is_selected || moment.is_interrupted_undo);
        let own: Vec<_> = own.map(|moment| moment.change).collect();
        let start =
            own.first().map_or_else(|| self.at_start(path, present), |it| it.before.clone());
        if same(present.as_ref(), start.as_ref()) || sqlite::is_index(path) {
            return (start, false);
        }
        let mut state = present;
        for change in own.iter().rev() {
            if same(state.as_ref(), change.after.as_ref()) {
                state = &change.before;
            } else if !same(state.as_ref(), change.before.as_ref()) {
                return (state.clone(), true);
            }
        }
        // With no change of its own, this is a database's other file, which someone else wrote.
        (state.clone(), own.is_empty())
    }
}
