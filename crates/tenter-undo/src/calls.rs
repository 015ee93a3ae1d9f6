//! A checkpoint before a call, and the look after it that tells what the call changed.

use std::path::{Path, PathBuf};
use std::time::Instant;

use tenter_home::Project;

use crate::checkout::Checkout;
use crate::git::has_unpushed_commits;
use crate::journal::{Author, Event, Id};
use crate::node::Node;
use crate::running::{CallKey, MAX_LISTED_PATHS, PathSet, Running};
use crate::skip::{Skip, is_in_tool_folder};
use crate::state::State;
use crate::status::now;
use crate::tree::Lookup;
use crate::update::{Update, is_too_wide};
use crate::walk::{Entries, Walk};
use crate::{ChangeKind, Error, NotKept, Reason, Store};

/// The most files among dependencies and build output that are kept because a call names them.
const MOST_NAMED_GENERATED: usize = 100;

/// People put their own files in `out` and `bin` too, so such a folder is kept if it is this small
/// and a call deletes or moves it by name.
const SMALL_OUTPUT_ENTRIES: usize = 200;
const SMALL_OUTPUT_BYTES: u64 = 5_000_000;

/// A tool call that may write.
#[derive(Clone, Debug, Default)]
pub struct Call {
    /// Identifies it again when it ends.
    pub key: CallKey,
    /// Its command or paths, in short, for the list of checkpoints.
    pub summary: String,
    /// The paths that it names.
    pub named: Vec<NamedPath>,
    /// It may change files that it does not name, as any script may.
    pub may_write_elsewhere: bool,
    /// A person is being asked about it, so it may never run.
    pub is_asked: bool,
}

/// A path that a call names.
#[derive(Clone, Debug)]
pub struct NamedPath {
    /// Absolute, and without links in its folders.
    pub path: PathBuf,
    /// The call is known to change it. Otherwise it is only an argument.
    pub is_written: bool,
    /// What is below it is at stake too.
    pub recursive: bool,
}

/// A checkpoint that has been made.
#[derive(Clone, Debug)]
pub struct Begun {
    /// What `tenter undo` calls it.
    pub id: Id,
    /// What it does not cover, apart from build output, dependencies and exclusions.
    pub not_kept: Vec<NotKept>,
}

/// What a call changed.
#[derive(Clone, Debug)]
pub struct Finished {
    /// The checkpoint from before the call.
    pub id: Id,
    /// The first [`MAX_LISTED_PATHS`] files.
    pub changed: Vec<(PathBuf, ChangeKind)>,
    /// How many there are in all.
    pub changed_count: usize,
}

impl Store {
    /// Keeps what `call` could destroy. Whatever is not copied by `deadline` is reported.
    pub fn begin(&self, project: &Project, call: Call, deadline: Instant) -> Result<Begun, Error> {
        let root = project.root();
        let mut update = self.update(&self.checkout_folder(project), root, deadline)?;
        let in_root = |named: NamedPath| NamedPath { path: key(root, &named.path), ..named };
        let mut named: Vec<_> = call.named.into_iter().map(in_root).collect();
        named.retain(|it| !it.path.as_os_str().is_empty() && !update.skip.is_off_limits(&it.path));
        update.scan(None, &named.iter().map(|named| named.path.clone()).collect::<Vec<_>>());

        // An agent starts new calls once all of its earlier ones are over.
        for earlier in update.calls_of(&call.key) {
            earlier.is_abandoned |= earlier.is_overtaken;
        }
        let mut running = Running::new(Some(call.key.clone()), now());
        running.may_write_elsewhere = call.may_write_elsewhere;
        running.is_asked = call.is_asked;
        update.keep_named(&mut running, named);
        // A nested repository's history is never kept. That matters if it would be lost for good.
        let writes = PathSet::new(&running.writes);
        update.not_kept.retain(|NotKept { path, reason }| {
            *reason != Reason::History
                || (writes.covers(path) && has_unpushed_commits(&root.join(path), deadline))
        });
        let (id, CallKey { session, tool, .. }) = (running.id, call.key);
        update.start(running, Author::Call { session, tool, summary: call.summary })?;

        let mut not_kept = update.not_kept;
        not_kept.sort_by(|one, other| one.path.cmp(&other.path));
        not_kept.dedup_by(|one, other| one.path == other.path);
        Ok(Begun { id, not_kept })
    }

    /// Whether any call has had a checkpoint in the project and has not been seen to end. This is cheap.
    pub fn has_running_calls(&self, project: &Project) -> bool {
        self.with_running_calls(project).next().is_some()
    }

    /// Whether `path` is left out on purpose, as far as its names tell.
    pub fn never_keeps(&self, project: &Project, path: &Path) -> bool {
        let skip = Skip::new(project.root(), &self.real_data(), &self.settings.exclude);
        let path = key(project.root(), path);
        is_in_tool_folder(&path) || skip.is_off_limits(&path)
    }

    /// Records what a call changed, in each checkout that has a checkpoint for it. `None` if no checkpoint was made before it.
    pub fn finish(
        &self,
        project: &Project,
        key: &CallKey,
        deadline: Instant,
    ) -> Result<Option<Finished>, Error> {
        let mut finished = None::<Finished>;
        for (folder, root) in self.with_running_calls(project) {
            let Some(more) = self.finish_in(&folder, &root, key, deadline)? else { continue };
            let place =
                |(path, kind): (PathBuf, _)| (self::key(project.root(), &root.join(path)), kind);
            let mut more =
                Finished { changed: more.changed.into_iter().map(place).collect(), ..more };
            match finished.as_mut().filter(|first| first.changed_count > 0) {
                Some(first) => {
                    first.changed.append(&mut more.changed);
                    first.changed.truncate(MAX_LISTED_PATHS);
                    first.changed_count += more.changed_count;
                }
                None => finished = Some(more),
            }
        }
        Ok(finished)
    }

    /// The absolute paths of all files that a call has changed, for a formatter. The call stays
    /// open, so that what changes until [`Store::finish`] is its own too.
    ///
    /// `None` if no checkpoint was made before it, or the checkout could not be scanned.
    pub fn changed_so_far(
        &self,
        project: &Project,
        key: &CallKey,
        deadline: Instant,
    ) -> Result<Option<Vec<PathBuf>>, Error> {
        let mut changed = None::<Vec<PathBuf>>;
        let has_call = |call: &Running| call.key.as_ref().is_some_and(|own| own.has_agent_of(key));
        for (folder, root) in
            self.with_running_calls(project).filter(|(it, _)| has_running(it, has_call))
        {
            let mut update = self.update(&folder, &root, deadline)?;
            let Some(id) = update.call_that_ends(key) else { continue };
            update.most_listed = usize::MAX;
            update.scan(Some(id), &[]);
            let is_scanned = update.is_scanned;
            for call in update.calls_of(key).filter(|call| call.id == id) {
                // A formatter may follow a file to its neighbours.
                call.may_write_elsewhere = true;
                if is_scanned && call.has_baseline {
                    let paths = call.changed.iter().map(|(path, _)| root.join(path));
                    changed.get_or_insert_default().extend(paths);
                }
            }
            update.commit()?;
        }
        Ok(changed)
    }

    fn finish_in(
        &self,
        folder: &Path,
        root: &Path,
        key: &CallKey,
        deadline: Instant,
    ) -> Result<Option<Finished>, Error> {
        if !has_running(folder, |call| call.key.as_ref().is_some_and(|own| own.has_agent_of(key))) {
            return Ok(None);
        }
        let mut update = self.update(folder, root, deadline)?;
        let Some(id) = update.call_that_ends(key) else { return Ok(None) };
        update.calls_of(key).for_each(|call| call.is_overtaken = true);
        let finished = update.end(id)?;
        let store_bytes = update.store_bytes();
        drop(update);
        self.prune_if_due(store_bytes, deadline);
        Ok(finished)
    }

    /// Says that a session has had a new prompt or has ended, so that later changes are not put
    /// down to a call of its that was refused or interrupted.
    pub fn end_turn(
        &self,
        project: &Project,
        session: &str,
        deadline: Instant,
    ) -> Result<(), Error> {
        let is_open = |call: &Running| {
            !call.is_abandoned && call.key.as_ref().is_some_and(|key| key.session == session)
        };
        for (folder, root) in
            self.with_running_calls(project).filter(|(it, _)| has_running(it, is_open))
        {
            let mut update = self.update(&folder, &root, deadline)?;
            update.scan(None, &[]);
            for call in &mut update.checkout.state.running {
                call.is_abandoned |= is_open(call);
            }
            update.commit()?;
        }
        Ok(())
    }

    /// The folder and the root of each such checkout. The root may have been removed since.
    fn with_running_calls(&self, project: &Project) -> impl Iterator<Item = (PathBuf, PathBuf)> {
        let busy =
            self.checkouts_of(project).into_iter().filter(|(_, summary)| summary.running > 0);
        busy.map(|(folder, summary)| (folder, summary.root.into()))
    }

    fn update(&self, folder: &Path, root: &Path, deadline: Instant) -> Result<Update<'_>, Error> {
        Ok(Update::new(self, Checkout::open(folder, root, deadline)?, deadline))
    }
}

/// Looks without the lock, so that one session does not wait for another's scan.
fn has_running(folder: &Path, is_wanted: impl Fn(&Running) -> bool) -> bool {
    State::read(folder).ok().flatten().is_some_and(|state| state.running.iter().any(is_wanted))
}

impl Update<'_> {
    /// Commits the start of a call or an undo, just after a scan.
    pub(crate) fn start(&mut self, mut running: Running, author: Author) -> Result<(), Error> {
        running.has_baseline = self.is_scanned;
        self.checkout.record(Event::Began { id: running.id, author });
        self.checkout.state.running.push(running);
        self.commit()
    }

    /// Scans, and commits the end of a call or an undo.
    pub(crate) fn end(&mut self, id: Id) -> Result<Option<Finished>, Error> {
        self.scan(Some(id), &[]);
        let running = &mut self.checkout.state.running;
        let Some(place) = running.iter().position(|call| call.id == id) else { return Ok(None) };
        let call = &running[place];
        let changed = call
            .changed
            .iter()
            .take(MAX_LISTED_PATHS)
            .map(|(path, kind)| (path.into(), *kind))
            .collect();
        let finished = Finished { id, changed, changed_count: call.changed_count };
        // If this scan failed, the next one finds the call's changes.
        if self.is_scanned || !call.has_baseline {
            running.remove(place);
            self.checkout.record(Event::Ended { id });
        }
        self.commit()?;
        Ok(Some(finished))
    }

    /// Keeps those of a call's named paths that the scan of the checkout has not.
    fn keep_named(&mut self, running: &mut Running, named: Vec<NamedPath>) {
        let (mut finder, mut generated) = (self.checkout.tree.finder(), Vec::new());
        for NamedPath { path, is_written, recursive } in named {
            match if self.is_scanned { finder.find(&path) } else { Lookup::Unknown } {
                Lookup::Known(Some(Node::Skipped(Reason::Generated)))
                    if is_written
                        && recursive
                        && !is_in_tool_folder(&path)
                        && self.is_small(&path) =>
                {
                    running.named.add(&path, true);
                    generated.push(path.clone());
                }
                Lookup::Known(_) => {}
                Lookup::Unknown if !is_in_tool_folder(&path) => {
                    let whole = self.checkout.root.join(&path);
                    let is_wide = || self.checkout.root.starts_with(&whole) || is_too_wide(&whole);
                    let is_refused = recursive && is_wide();
                    if is_refused {
                        self.not_kept.push(NotKept { path: path.clone(), reason: Reason::TooWide });
                    }
                    running.named.add(&path, recursive && !is_refused);
                }
                _ if is_written && !recursive && generated.len() < MOST_NAMED_GENERATED => {
                    running.named.add(&path, false);
                    generated.push(path.clone());
                }
                _ => {}
            }
            running.writes.extend(is_written.then(|| path.into()));
        }
        let generated = PathSet::new(&generated);
        let not_kept = self.scan_named(&mut running.named).not_kept;
        self.not_kept.extend(not_kept.into_iter().filter(|it| !generated.covers(&it.path)));
    }

    fn is_small(&self, folder: &Path) -> bool {
        let (most_entries, deadline) = (SMALL_OUTPUT_ENTRIES, self.deadline);
        let walk = Walk { skip: &self.skip, known_digest: &|_| None, most_entries, deadline };
        let size = |entries| match entries {
            Entries::Found { found, .. } => {
                found.iter().filter_map(|it| it.status.ok()).map(|it| it.size).sum()
            }
            _ => 0,
        };
        walk.run(folder).is_ok_and(|all| {
            all.into_iter().map(|it| size(it.entries)).sum::<u64>() <= SMALL_OUTPUT_BYTES
        })
    }

    /// A host may report other arguments at the end than it did at the start.
    fn call_that_ends(&mut self, key: &CallKey) -> Option<Id> {
        let same_tool = self.calls_of(key).filter_map(|call| {
            let own = call.key.as_ref().filter(|own| own.tool == key.tool)?;
            Some((call.id, (own.arguments == key.arguments, !call.is_abandoned)))
        });
        Some(same_tool.max_by_key(|(_, likeness)| *likeness)?.0)
    }

    fn calls_of(&mut self, key: &CallKey) -> impl Iterator<Item = &mut Running> {
        let running = self.checkout.state.running.iter_mut();
        running.filter(|call| call.key.as_ref().is_some_and(|own| own.has_agent_of(key)))
    }
}

/// How the store spells a path: relative to the root if it lies below it, else absolute.
pub(crate) fn key(root: &Path, path: &Path) -> PathBuf {
    path.strip_prefix(root).unwrap_or(path).components().collect()
}
