//! The checkpoints of a project, read from its checkouts' journals.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use tenter_home::Project;

use crate::checkout::{Checkout, read_journal};
use crate::journal::{self, Author, Event, Id, Record};
use crate::node::Change;
use crate::objects::{ObjectId, Objects};
use crate::state::{State, Summary};
use crate::status::to_system_time;
use crate::update::Update;
use crate::{Contents, Error, Store};

/// How long a command waits for a hook to let go of the store.
pub(crate) const LOCK_PATIENCE: Duration = Duration::from_secs(30);
/// A person is waiting, and no host, so a scan may take its time.
const SCAN_PATIENCE: Duration = Duration::from_secs(60 * 60);

/// The moment before a call or an undo, and what changed next.
#[derive(Clone, Debug)]
pub struct Checkpoint {
    /// What `tenter undo` calls it.
    pub id: Id,
    /// When it was made.
    pub time: SystemTime,
    /// The root of its checkout.
    pub root: PathBuf,
    /// Who made the changes.
    pub author: Author,
    /// The call's end was seen. If not, later changes by others may be counted as its own.
    pub is_finished: bool,
    /// Another call ran at the same time, and may have made some of the changes.
    pub is_shared: bool,
    /// An undo has taken it back.
    pub is_undone: bool,
    /// Its place in the journal.
    pub(crate) began: usize,
    /// What each scan put down to it, by the scan's place in the journal.
    pub(crate) batches: Vec<(usize, Vec<Change>)>,
    pub(crate) staged: Arc<Vec<(OsString, ObjectId)>>,
}

/// One checkout's checkpoints, oldest first.
pub(crate) struct History {
    pub(crate) folder: PathBuf,
    pub(crate) root: PathBuf,
    pub(crate) checkpoints: Vec<Checkpoint>,
}

/// One checkout's checkpoints as hooks left them, with the contents that they kept.
pub struct Recorded {
    /// The oldest first.
    pub checkpoints: Vec<Checkpoint>,
    objects: PathBuf,
    repositories: Vec<PathBuf>,
}

impl Recorded {
    /// Reads what the files held before and after a checkpoint's changes.
    pub fn contents(&self) -> Contents<'_> {
        Contents::new(Objects::in_folder(self.objects.clone()), &self.repositories)
    }
}

impl Checkpoint {
    /// What changed, folders included. A path may come twice if the call ran beside another.
    pub fn changes(&self) -> impl Iterator<Item = &Change> + Clone {
        self.batches.iter().flat_map(|(_, changes)| changes)
    }

    /// The session of the call, if a call made the changes.
    pub fn session(&self) -> Option<&str> {
        match &self.author {
            Author::Call { session, .. } => Some(session),
            _ => None,
        }
    }
}

impl Store {
    /// The project's checkpoints, oldest first. This changes nothing in the project.
    pub fn checkpoints(&self, project: &Project) -> Result<Vec<Checkpoint>, Error> {
        let histories = self.histories(project)?.into_iter();
        let mut all: Vec<_> = histories.flat_map(|history| history.checkpoints).collect();
        all.sort_by_key(|checkpoint| checkpoint.time);
        Ok(all)
    }

    /// What is on record for each checkout of the project. Unlike [`Store::checkpoints`], this
    /// takes no lock, scans nothing and writes nothing.
    pub fn recorded(&self, project: &Project) -> Result<Vec<Recorded>, Error> {
        let read = |(folder, summary): (PathBuf, Summary)| {
            let state = State::read(&folder).ok().flatten().unwrap_or_default();
            let mut journal = read_journal(&folder)?;
            journal.truncate(usize::try_from(state.journal_bytes).unwrap_or(usize::MAX));
            Ok(Recorded {
                checkpoints: checkpoints(summary.root.as_ref(), journal::read(&journal).0),
                objects: folder.join("objects"),
                repositories: state.repositories.into_iter().map(PathBuf::from).collect(),
            })
        };
        self.checkouts_of(project).into_iter().map(read).collect()
    }

    pub(crate) fn histories(&self, project: &Project) -> Result<Vec<History>, Error> {
        let mut histories = Vec::new();
        for (folder, summary) in self.checkouts_of(project) {
            let root = PathBuf::from(summary.root);
            let records = match self.current_journal(&folder, &root, root == project.root()) {
                // In an agent's sandbox the store is read-only, and the agent may still list it.
                Err(Error::Store { .. }) => journal::read(&read_journal(&folder)?).0,
                records => records?,
            };
            let checkpoints = checkpoints(&root, records);
            histories.push(History { folder, root, checkpoints });
        }
        Ok(histories)
    }

    fn current_journal(
        &self,
        folder: &Path,
        root: &Path,
        is_own: bool,
    ) -> Result<Vec<Record>, Error> {
        let mut update = self.update_for_person(folder, root)?;
        // No hook has looked at the changes of a call that was interrupted.
        if is_own || !update.checkout.state.running.is_empty() {
            update.scan(None, &[]);
            update.commit()?;
        }
        update.checkout.journal()
    }

    pub(crate) fn update_for_person(
        &self,
        folder: &Path,
        root: &Path,
    ) -> Result<Update<'_>, Error> {
        let checkout = Checkout::open(folder, root, Instant::now() + LOCK_PATIENCE)?;
        Ok(Update::new(self, checkout, Instant::now() + SCAN_PATIENCE))
    }
}

fn checkpoints(root: &Path, records: Vec<Record>) -> Vec<Checkpoint> {
    let (mut all, mut places) = (Vec::<Checkpoint>::new(), HashMap::new());
    let (mut staged, mut undos) = (Arc::default(), Vec::new());
    for (position, Record { time, event }) in records.into_iter().enumerate() {
        let own = event.id().and_then(|id| places.get(&id)).map(|&place: &usize| &mut all[place]);
        match (event, own) {
            (Event::Began { id, author }, _) => {
                places.insert(id, all.len());
                all.push(Checkpoint {
                    id,
                    time: to_system_time(time),
                    root: root.to_owned(),
                    author,
                    is_finished: false,
                    is_shared: false,
                    is_undone: false,
                    began: position,
                    batches: Vec::new(),
                    staged: Arc::clone(&staged),
                });
            }
            (Event::Changed { changes, is_shared, .. }, Some(own)) => {
                own.batches.push((position, changes));
                own.is_shared |= is_shared;
            }
            (Event::Ended { .. }, Some(own)) => own.is_finished = true,
            (Event::Undid { id, undone }, _) => undos.push((id, undone)),
            (Event::Staged(list), _) => staged = Arc::new(list),
            (_, None) => {}
        }
    }
    // An undo that was itself taken back no longer counts.
    let mut undone = HashSet::new();
    for (id, taken_back) in undos.into_iter().rev() {
        if !undone.contains(&id) {
            undone.extend(taken_back);
        }
    }
    all.iter_mut().for_each(|checkpoint| checkpoint.is_undone = undone.contains(&checkpoint.id));
    all
}
