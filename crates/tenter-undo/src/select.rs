//! Which checkpoints an undo takes back.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::calls::key;
use crate::history::{Checkpoint, History};
use crate::running::PathSet;
use crate::{Author, Error};

/// What to take back.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Which calls.
    pub target: Target,
    /// Only these paths and what is below them, whoever changed them since. Each is absolute and
    /// has no links in its folders.
    pub paths: Vec<PathBuf>,
    /// Gives the paths what was staged for them in git, and not what the working files held.
    pub staged: bool,
}

/// Which calls to take back. An id may be cut short as long as it fits only one.
#[derive(Clone, Debug, Default)]
pub enum Target {
    /// The last that changed files and has not been taken back: of a session that has worked in
    /// this checkout if there is one, else of any in the project.
    #[default]
    Last,
    /// The one after this checkpoint, and every later call and undo in its checkout.
    Before(String),
    /// All of this session's.
    Session(String),
}

/// Checkpoints of one checkout, oldest first.
pub(crate) struct Selection<'a> {
    pub(crate) history: &'a History,
    pub(crate) checkpoints: Vec<&'a Checkpoint>,
}

impl Request {
    /// `root` is that of the checkout in which the request is made.
    pub(crate) fn select<'a>(
        &self,
        histories: &'a [History],
        root: &Path,
    ) -> Result<Vec<Selection<'a>>, Error> {
        let all = || histories.iter().flat_map(|history| &history.checkpoints);
        let is_chosen: Box<dyn Fn(&Checkpoint) -> bool> = match &self.target {
            Target::Last => {
                let candidates = histories.iter().filter_map(|history| self.last_in(history));
                let here = all().filter(|checkpoint| checkpoint.root == root);
                let sessions: BTreeSet<_> = here.filter_map(Checkpoint::session).collect();
                let is_own =
                    |call: &Checkpoint| call.session().is_some_and(|it| sessions.contains(it));
                let last = candidates.max_by_key(|last| (is_own(last), last.time));
                Box::new(move |checkpoint| Some(checkpoint.id) == last.map(|last| last.id))
            }
            Target::Before(start) => {
                let ids = all().map(|checkpoint| checkpoint.id.to_string());
                let id = only_one(ids, &start.to_ascii_lowercase())?;
                let first = all().find(|checkpoint| Some(checkpoint.id.to_string()) == id);
                let first = first.ok_or_else(|| Error::NoSuchCheckpoint(start.clone()))?;
                Box::new(move |it| {
                    let is_later = it.root == first.root && it.began > first.began;
                    it.id == first.id || (is_later && it.author != Author::Other)
                })
            }
            Target::Session(start) => {
                let sessions = all().filter_map(Checkpoint::session).map(str::to_owned);
                let session = only_one(sessions, start)?;
                let session = session.ok_or_else(|| Error::NoSuchSession(start.clone()))?;
                Box::new(move |checkpoint| checkpoint.session() == Some(&session))
            }
        };
        let selections = histories.iter().map(|history| Selection {
            history,
            checkpoints: history.checkpoints.iter().filter(|it| is_chosen(it)).collect(),
        });
        Ok(selections.filter(|selection| !selection.checkpoints.is_empty()).collect())
    }

    pub(crate) fn keys(&self, root: &Path) -> Vec<PathBuf> {
        self.paths.iter().map(|path| key(root, path)).collect()
    }

    fn last_in<'a>(&self, history: &'a History) -> Option<&'a Checkpoint> {
        let keys = self.keys(&history.root);
        let paths = PathSet::new(&keys);
        let calls = history.checkpoints.iter().filter(|call| call.session().is_some());
        let candidates = calls.filter(|call| match (keys.is_empty(), self.staged) {
            (true, _) => !call.is_undone && call.changes().next().is_some(),
            // An undo may have left the very files that are now asked for.
            (false, false) => call.changes().any(|change| paths.covers(change.path())),
            (false, true) => call.staged.iter().any(|(path, _)| paths.covers(path.as_ref())),
        });
        candidates.max_by_key(|call| call.batches.last().map_or(call.began, |(place, _)| *place))
    }
}

/// The one id that is `start`, or else starts with it.
fn only_one(ids: impl Iterator<Item = String>, start: &str) -> Result<Option<String>, Error> {
    let mut fitting: BTreeSet<_> =
        ids.filter(|id| !start.is_empty() && id.starts_with(start)).collect();
    if fitting.len() > 1 && !fitting.contains(start) {
        return Err(Error::Ambiguous(start.to_owned()));
    }
    Ok(fitting.pop_first())
}
