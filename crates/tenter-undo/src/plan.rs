//! Works out what an undo would do to each path, and what it must leave.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use tenter_home::Project;

use crate::contents::Contents;
use crate::history::Checkpoint;
use crate::named::NamedFiles;
use crate::node::{Change, Content, Node, same};
use crate::objects::Objects;
use crate::running::PathSet;
use crate::select::{Request, Selection};
use crate::status::{Kind, Status, is_only_name_of_older_file};
use crate::timeline::Timeline;
use crate::tree::Lookup;
use crate::update::Update;
use crate::{Error, Id, Reason, Store, sqlite};

/// What an undo would do in one checkout.
pub struct Plan {
    /// The checkout's root.
    pub root: PathBuf,
    /// The checkpoints that it takes back, oldest first.
    pub checkpoints: Vec<Checkpoint>,
    /// What it would change, from the present state to the restored one, sorted by path.
    pub steps: Vec<Change>,
    /// What it would leave as it is, though the checkpoints changed it.
    pub left: Vec<Left>,
    pub(crate) folder: PathBuf,
    /// What counts as taken back afterwards: nothing, if only some paths were asked for.
    pub(crate) undoes: Vec<Id>,
    pub(crate) repositories: Vec<PathBuf>,
}

/// A path that an undo leaves as it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Left {
    /// Relative to the checkout's root if it lies below it, else absolute.
    pub path: PathBuf,
    /// Why.
    pub because: Because,
}

/// Why an undo leaves a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Because {
    /// Someone changed it, or another file of its database, after the call did.
    ChangedSince,
    /// What it held, or another file of its database, was not kept.
    NoCopy(Reason),
    /// What it holds now cannot be kept, so it would be lost.
    NoCopyOfPresent(Reason),
    /// The copy was pruned, or git no longer has the blob.
    CopyGone,
    /// The copy does not match its hash.
    Damaged,
    /// The call moved it here from a place that no checkpoint covers, so it may be the only one.
    MovedIn,
    /// The folder holds files that stay.
    NotEmpty,
    /// Writing failed, as on a full disk. Another try may succeed.
    Failed(String),
}

impl Because {
    /// Whether something that was asked for could not be had back.
    pub fn is_failure(&self) -> bool {
        match self {
            Self::ChangedSince | Self::NotEmpty => false,
            Self::NoCopy(reason) => !reason.is_by_design(),
            Self::NoCopyOfPresent(_)
            | Self::MovedIn
            | Self::CopyGone
            | Self::Damaged
            | Self::Failed(_) => true,
        }
    }
}

impl fmt::Display for Because {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ChangedSince => write!(formatter, "changed by someone else since"),
            Self::NoCopy(reason) => write!(formatter, "no copy was kept: {reason}"),
            Self::NoCopyOfPresent(reason) => {
                write!(formatter, "what is there now cannot be kept: {reason}")
            }
            Self::CopyGone => write!(formatter, "its copy was pruned, or git no longer has it"),
            Self::Damaged => write!(formatter, "its copy is damaged"),
            Self::MovedIn => write!(formatter, "moved here from a place that was not kept"),
            Self::NotEmpty => write!(formatter, "it holds files that stay"),
            Self::Failed(cause) => write!(formatter, "{cause}"),
        }
    }
}

impl Plan {
    /// Reads what the steps' files hold now and would hold afterwards.
    pub fn contents(&self) -> Contents<'_> {
        Contents::new(Objects::in_folder(self.folder.join("objects")), &self.repositories)
    }
}

impl Store {
    /// One plan for each checkout that the request is about. This changes nothing in the project.
    pub fn plan(&self, project: &Project, request: &Request) -> Result<Vec<Plan>, Error> {
        let histories = self.histories(project)?;
        let selections = request.select(&histories, project.root())?;
        selections.iter().map(|selection| self.plan_one(selection, request)).collect()
    }

    fn plan_one(&self, selection: &Selection<'_>, request: &Request) -> Result<Plan, Error> {
        let Selection { history, checkpoints } = selection;
        let keys = request.keys(&history.root);
        let timeline = Timeline::new(selection);
        let mut update = self.update_for_undo(&history.folder, &history.root)?;
        let paths = if request.staged {
            staged_paths(checkpoints[0], &keys)
        } else {
            timeline.paths(&keys)
        };
        let (present, _) = update.present(paths.iter().map(PathBuf::as_path));
        update.commit()?;

        let known_inodes = timeline.replaced_inodes();
        let is_moved_in = |change: &Change| match (&change.before, &change.after) {
            (Some(Node::File { status, .. }), None) => {
                !known_inodes.contains(&status.inode)
                    && is_only_name_of_older_file(
                        &history.root.join(change.path()),
                        checkpoints[0].time,
                    )
            }
            _ => false,
        };
        let outcome = |(path, present): (PathBuf, Option<Node>)| {
            let (wanted, is_changed_since) = if request.staged {
                (staged_node(checkpoints[0], &path, present.as_ref(), &update), false)
            } else if keys.is_empty() {
                timeline.take_back(&path, &present)
            } else {
                (timeline.at_start(&path, &present), false)
            };
            let change = Change { path: path.into(), before: present, after: wanted };
            let mut outcome = Outcome::new(change, is_changed_since, &update);
            if outcome.is_step && keys.is_empty() && is_moved_in(&outcome.change) {
                (outcome.is_step, outcome.because) = (false, Some(Because::MovedIn));
            }
            outcome
        };
        let mut outcomes: Vec<_> = paths.into_iter().zip(present).map(outcome).collect();
        if keys.is_empty() {
            keep_databases_whole(&mut outcomes);
        }

        let (mut steps, mut left) = (Vec::new(), Vec::new());
        for Outcome { change, is_step, because } in outcomes {
            left.extend(because.map(|because| Left { path: change.path().to_owned(), because }));
            steps.extend(is_step.then_some(change));
        }
        let whole = checkpoints.iter().filter(|_| keys.is_empty());
        Ok(Plan {
            root: history.root.clone(),
            checkpoints: checkpoints.iter().map(|&checkpoint| checkpoint.clone()).collect(),
            steps,
            left,
            folder: history.folder.clone(),
            undoes: whole.map(|checkpoint| checkpoint.id).collect(),
            repositories: update.checkout.state.repositories.iter().map(PathBuf::from).collect(),
        })
    }

    /// A checkout that has just been scanned. A full store must not stop an undo, so the cap is off.
    pub(crate) fn update_for_undo(&self, folder: &Path, root: &Path) -> Result<Update<'_>, Error> {
        let mut update = self.update_for_person(folder, root)?;
        update.scan(None, &[]);
        update.max_bytes = u64::MAX;
        Ok(update)
    }
}

impl Update<'_> {
    /// What is at each path now, with its content kept, and those that the scan did not keep.
    pub(crate) fn present<'p>(
        &mut self,
        paths: impl Iterator<Item = &'p Path> + Clone,
    ) -> (Vec<Option<Node>>, NamedFiles) {
        let (mut unreached, mut finder) = (NamedFiles::default(), self.checkout.tree.finder());
        let look_up = |path: &Path| {
            match if self.is_scanned { finder.find(path) } else { Lookup::Unknown } {
                Lookup::Known(Some(node)) if node.missing() == Some(Reason::StoreFull) => {}
                Lookup::Known(node) => return node,
                Lookup::Skipped | Lookup::Unknown => {}
            }
            unreached.add_alone(path);
            None
        };
        let known: Vec<_> = paths.clone().map(look_up).collect();
        self.scan_named(&mut unreached);
        let present =
            paths.zip(known).map(|(path, known)| known.or_else(|| unreached.node(path).cloned()));
        (present.collect(), unreached)
    }
}

/// What becomes of one path. It can be both taken back in part and reported.
struct Outcome {
    change: Change,
    is_step: bool,
    because: Option<Because>,
}

impl Outcome {
    fn new(change: Change, is_changed_since: bool, update: &Update<'_>) -> Self {
        let (present, wanted) = (change.before.as_ref(), change.after.as_ref());
        let is_pruned = |content| matches!(content, Content::Copy(id) if !update.checkout.objects.path(id).exists());
        let differs = !same(present, wanted);
        let obstacle = (wanted.and_then(Node::missing).map(Because::NoCopy))
            .or(present.and_then(Node::missing).map(Because::NoCopyOfPresent))
            .or_else(|| wanted?.content().is_some_and(is_pruned).then_some(Because::CopyGone))
            .filter(|_| differs);
        let is_step = differs && obstacle.is_none();
        Self {
            change,
            is_step,
            because: obstacle.or(is_changed_since.then_some(Because::ChangedSince)),
        }
    }
}

/// If one file of a database must be left, all are.
fn keep_databases_whole(outcomes: &mut [Outcome]) {
    let database = |outcome: &Outcome| {
        sqlite::database_of(outcome.change.path()).unwrap_or_else(|| outcome.change.path().into())
    };
    let with_journals: BTreeSet<_> =
        outcomes.iter().filter_map(|outcome| sqlite::database_of(outcome.change.path())).collect();
    let blocked = outcomes.iter().filter(|outcome| !sqlite::is_index(outcome.change.path()));
    let blocked: BTreeMap<_, _> = blocked
        .filter_map(|outcome| Some((database(outcome), outcome.because.clone()?)))
        .filter(|(database, _)| with_journals.contains(database))
        .collect();
    for outcome in outcomes.iter_mut().filter(|outcome| outcome.is_step) {
        if let Some(because) = blocked.get(&database(outcome)) {
            outcome.is_step = false;
            outcome.because.get_or_insert_with(|| because.clone());
        }
    }
}

fn staged_paths(checkpoint: &Checkpoint, asked_for: &[PathBuf]) -> Vec<PathBuf> {
    let within = PathSet::new(asked_for);
    let paths = checkpoint.staged.iter().map(|(path, _)| PathBuf::from(path));
    paths.filter(|path| within.covers(path)).collect::<BTreeSet<_>>().into_iter().collect()
}

/// A file with the content that was staged, and the mode of the working file.
fn staged_node(
    checkpoint: &Checkpoint,
    path: &Path,
    present: Option<&Node>,
    update: &Update<'_>,
) -> Option<Node> {
    let place =
        checkpoint.staged.binary_search_by(|(staged, _)| staged.as_os_str().cmp(path.as_ref()));
    let id = checkpoint.staged[place.ok()?].1;
    let mode = match present {
        Some(Node::File { status, .. }) => status.mode,
        _ => 0o644,
    };
    let copy = Status::at(&update.checkout.objects.path(id));
    let size = copy.map_or(u64::MAX, |copy| copy.size);
    let status = Status { kind: Kind::File, mode, size, modified: 0, changed: 0, inode: 0 };
    // A blob that was too large to copy may still be in the repository.
    Some(Node::File { status, content: copy.map_or(Content::Git(id), |_| Content::Copy(id)) })
}
