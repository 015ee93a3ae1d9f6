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
use crate::status::{Kind, Status};
use crate::tree::Lookup;
use crate::update::Update;
use crate::{Author, Error, Id, Reason, Store, sqlite};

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
            Self::NoCopyOfPresent(_) | Self::CopyGone | Self::Damaged | Self::Failed(_) => true,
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

        let mut outcomes: Vec<_> = paths
            .into_iter()
            .zip(present)
            .map(|(path, present)| {
                let (wanted, is_changed_since) = match (request.staged, keys.is_empty()) {
                    (true, _) => {
                        (staged_node(checkpoints[0], &path, present.as_ref(), &update), false)
                    }
                    (false, false) => (timeline.at_start(&path, &present), false),
                    (false, true) => timeline.take_back(&path, &present),
                };
                Outcome::new(
                    Change { path: path.into(), before: present, after: wanted },
                    is_changed_since,
                    &update,
                )
            })
            .collect();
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
    /// What is at each path now, with its content kept, and those that the scan does not reach.
    pub(crate) fn present<'p>(
        &mut self,
        paths: impl Iterator<Item = &'p Path> + Clone,
    ) -> (Vec<Option<Node>>, NamedFiles) {
        let (mut unreached, mut refused) = (NamedFiles::default(), NamedFiles::default());
        let mut finder = self.checkout.tree.finder();
        let mut look_up = |path: &Path| {
            match if self.is_scanned { finder.find(path) } else { Lookup::Unknown } {
                Lookup::Known(Some(node)) if node.missing() == Some(Reason::StoreFull) => {
                    refused.add_alone(path);
                }
                Lookup::Known(node) => return node,
                _ => unreached.add_alone(path),
            }
            None
        };
        let known: Vec<_> = paths.clone().map(&mut look_up).collect();
        self.scan_named(&mut unreached);
        self.scan_named(&mut refused);
        let present = paths.zip(known).map(|(path, known)| {
            known.or_else(|| unreached.node(path).or(refused.node(path)).cloned())
        });
        (present.collect(), unreached)
    }
}

/// The changes to each path since the first selected checkpoint, oldest first.
struct Timeline<'a>(BTreeMap<&'a Path, Vec<Moment<'a>>>);

struct Moment<'a> {
    change: &'a Change,
    is_selected: bool,
    /// An undo that was killed made it, and the next try goes on from there.
    is_interrupted_undo: bool,
}

impl<'a> Timeline<'a> {
    fn new(Selection { history, checkpoints: selected }: &Selection<'a>) -> Self {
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
    fn paths(&self, asked_for: &[PathBuf]) -> Vec<PathBuf> {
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

    fn is_selected(&self, path: &Path) -> bool {
        self.0[path].iter().any(|moment| moment.is_selected)
    }

    /// What was at the path at the first selected checkpoint.
    fn at_start(&self, path: &Path, present: &Option<Node>) -> Option<Node> {
        self.0[path].first().map_or(present, |moment| &moment.change.before).clone()
    }

    /// Takes back the selected changes from the latest on, until one is found to have been built
    /// on by someone else. Returns the state reached, and whether that happened.
    fn take_back(&self, path: &Path, present: &Option<Node>) -> (Option<Node>, bool) {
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
