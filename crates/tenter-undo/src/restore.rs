//! Carries out a plan. Each file is written beside its place and renamed into it.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use tenter_home::real_path;

use crate::contents::Contents;
use crate::journal::Event;
use crate::node::{Change, Node, same};
use crate::objects::create_private;
use crate::plan::{Because, Left, Plan};
use crate::running::Running;
use crate::status::{Kind, Status, now, set_mode};
use crate::{Author, Error, Id, Store, sqlite};

/// Starts the name of a file that is being restored. Scans pass over these.
pub(crate) const TEMPORARY_PREFIX: &str = ".tenter-undo-";
/// A database and its three journals.
const LARGEST_GROUP: usize = 4;
/// What the owner needs of a folder to change its entries.
const OWNER_MAY_WRITE: u32 = 0o700;

/// What came of an undo.
#[derive(Debug)]
pub struct Restored {
    /// The checkpoint from before the undo.
    pub id: Id,
    /// How many files and folders it changed.
    pub changed: usize,
    /// The steps that could not be carried out after all.
    pub left: Vec<Left>,
}

impl Store {
    /// Makes a checkpoint, then carries out the plan. `summary` is for the list of checkpoints.
    pub fn restore(&self, plan: &Plan, summary: &str) -> Result<Restored, Error> {
        let mut update = self.update_for_undo(&plan.folder, &plan.root)?;
        let planned = plan.steps.iter();
        let (present, unreached) = update.present(planned.clone().map(Change::path));
        // A person may have gone on working while the plan was shown.
        let (mut changes, mut left) = (Vec::new(), Vec::new());
        for (change, present) in planned.zip(present) {
            let is_kept = present.as_ref().is_none_or(|node| node.missing().is_none());
            if is_kept && same(present.as_ref(), change.before.as_ref()) {
                changes.push(Change { before: present, ..change.clone() });
            } else {
                left.push(Left { path: change.path().into(), because: Because::ChangedSince });
            }
        }

        // A call that was interrupted and is now taken back claims no later change.
        for call in &mut update.checkout.state.running {
            call.is_abandoned |= plan.undoes.contains(&call.id);
        }
        let mut running = Running::new(None, now());
        running.writes = changes.iter().map(|change| change.path.clone()).collect();
        running.named = unreached;
        let id = running.id;
        update.start(running, Author::Undo { summary: summary.to_owned() })?;

        let contents = plan.contents();
        let mut writer = Writer { root: &plan.root, contents, left, cleared: HashSet::new() };
        writer.apply(&changes);
        let (has_failed, Writer { left, .. }) = (writer.has_failed(), writer);
        let left_paths: HashSet<_> = left.iter().map(|left| left.path.as_path()).collect();
        let changed = plan.steps.iter().filter(|step| !left_paths.contains(step.path())).count();
        if has_failed {
            // It stays unfinished, so that the next try goes on from here.
            update.scan(None, &[]);
            update.commit()?;
        } else {
            update.checkout.record(Event::Undid { id, undone: plan.undoes.clone() });
            update.max_bytes = self.settings.max_bytes;
            update.end(id)?;
        }
        Ok(Restored { id, changed, left })
    }
}

struct Writer<'a> {
    root: &'a Path,
    contents: Contents<'a>,
    left: Vec<Left>,
    /// The folders known to be real, and free of what a killed undo left.
    cleared: HashSet<PathBuf>,
}

impl Writer<'_> {
    /// Writes come before deletions, so that an undo that fails has taken nothing away.
    fn apply(&mut self, changes: &[Change]) {
        let groups = group_by_database(changes);
        let (mut waiting, mut deletions) = (Vec::new(), Vec::new());
        for group in groups.values() {
            let first = group[0];
            let was_folder = first.before.as_ref().is_some_and(Node::is_folder);
            if let Some(Node::Folder { mode }) =
                first.before.as_ref().filter(|_| self.is_as_found(first))
            {
                self.open_up(first.path(), *mode);
            }
            if group.iter().all(|change| change.after.is_none()) {
                deletions.extend(group);
            } else if was_folder && !first.is_folder() {
                deletions.push(first);
                waiting.push(group);
            } else if group.iter().all(|change| self.is_as_found(change)) {
                self.put(group);
            } else {
                // Where case is ignored, a name that is about to be deleted may be in the way.
                waiting.push(group);
            }
        }
        if !self.has_failed() {
            deletions.into_iter().rev().for_each(|change| self.delete(change));
            for group in waiting {
                let is_free = |change: &&Change| self.is_free(change.path());
                if group.iter().all(is_free) {
                    self.put(group);
                } else if !self.left.iter().any(|left| left.path == group[0].path()) {
                    self.leave(group, &Because::ChangedSince);
                }
            }
        }
        self.set_folder_modes(changes);
    }

    /// Comes last and goes from the bottom up, since a mode may forbid writing in the folder.
    fn set_folder_modes(&mut self, changes: &[Change]) {
        for change in changes.iter().rev() {
            // A folder that stays against the plan gets back the mode that it had.
            let folder =
                [&change.after, &change.before].into_iter().flatten().find(|it| it.is_folder());
            if let Some(&Node::Folder { mode }) =
                folder.filter(|_| self.is_real_folder(change.path()))
                && let Err(error) = set_mode(&self.root.join(change.path()), mode)
            {
                self.leave(&[change], &because(&error));
            }
        }
    }

    fn has_failed(&self) -> bool {
        self.left.iter().any(|left| matches!(left.because, Because::Failed(_)))
    }

    fn put(&mut self, group: &[&Change]) {
        let path = self.root.join(group[0].path());
        let folder = path.parent().unwrap_or(&path).to_owned();
        let done = self.prepare(&folder).and_then(|()| match &group[0].after {
            Some(Node::Folder { mode }) => put_folder(&path, *mode),
            _ => self.put_files(&folder, group),
        });
        if let Err(error) = done {
            if self.cleared.contains(&folder) {
                remove_temporaries(&folder);
            }
            self.leave(group, &because(&error));
        }
    }

    /// A database is never beside the journals of another of its states: the old journals go
    /// first, and the restored ones come last.
    fn put_files(&mut self, folder: &Path, group: &[&Change]) -> io::Result<()> {
        for (number, change) in group.iter().enumerate() {
            let temporary = temporary(folder, number);
            match &change.after {
                Some(Node::File { status, content }) => {
                    let mut file = create_private(&temporary)?;
                    self.contents.write(*content, &mut file)?;
                    set_mode(&temporary, status.mode)?;
                    if change.before.is_some() {
                        // Some file systems report a full disk only now.
                        file.sync_all()?;
                    }
                }
                Some(Node::Link { target }) => link(target, &temporary)?,
                _ => {}
            }
        }
        for journal in group[1..].iter().filter(|journal| journal.before.is_some()) {
            fs::remove_file(self.root.join(journal.path()))?;
        }
        for (number, change) in group.iter().enumerate() {
            let path = self.root.join(change.path());
            match change.after {
                Some(_) => fs::rename(temporary(folder, number), path)?,
                None if number == 0 => fs::remove_file(path)?,
                None => {}
            }
        }
        Ok(())
    }

    fn delete(&mut self, change: &Change) {
        let path = self.root.join(change.path());
        if !self.is_as_found(change) {
            return self.leave(&[change], &Because::ChangedSince);
        }
        let deleted = if change.before.as_ref().is_some_and(Node::is_folder) {
            remove_temporaries(&path);
            self.cleared.remove(&path);
            fs::remove_dir(&path)
        } else {
            fs::remove_file(&path)
        };
        if let Err(error) = deleted {
            self.leave(&[change], &because(&error));
        }
    }

    /// Makes sure that `folder` exists, and that no link leads from it to somewhere else.
    fn prepare(&mut self, folder: &Path) -> io::Result<()> {
        if !self.cleared.contains(folder) {
            if real_path(folder) != folder {
                return Err(io::Error::other("a folder on its path is now a link"));
            }
            fs::create_dir_all(folder)?;
            remove_temporaries(folder);
            self.cleared.insert(folder.to_owned());
        }
        Ok(())
    }

    /// Whether the path still holds just what was kept of it, and is reached through no link.
    fn is_as_found(&self, change: &Change) -> bool {
        let path = self.root.join(change.path());
        let is_direct =
            |folder: &Path| self.cleared.contains(folder) || real_path(folder) == folder;
        path.parent().is_some_and(is_direct)
            && match (&change.before, Status::at(&path)) {
                (None, _) => self.is_free(change.path()),
                (Some(Node::File { status, .. }), Some(found)) => {
                    // Deleting another name of a hard-linked file changes `changed` alone.
                    *status == Status { changed: status.changed, ..found }
                }
                (Some(Node::Folder { .. }), Some(found)) => found.kind == Kind::Folder,
                (Some(Node::Link { target }), _) => {
                    fs::read_link(&path).is_ok_and(|it| it == *target)
                }
                _ => false,
            }
    }

    fn is_free(&self, path: &Path) -> bool {
        fs::symlink_metadata(self.root.join(path)).is_err()
    }

    fn is_real_folder(&self, path: &Path) -> bool {
        let path = self.root.join(path);
        path.is_dir() && real_path(&path) == path
    }

    fn open_up(&self, folder: &Path, mode: u32) {
        if mode & OWNER_MAY_WRITE != OWNER_MAY_WRITE {
            // If this fails, so does the write that needs it, and that is reported.
            let _ = set_mode(&self.root.join(folder), mode | OWNER_MAY_WRITE);
        }
    }

    fn leave(&mut self, group: &[&Change], because: &Because) {
        let left = |change: &&Change| Left { path: change.path().into(), because: because.clone() };
        self.left.extend(group.iter().map(left));
    }
}

/// Puts a database's journals after it in one group. Every other change is a group of its own.
fn group_by_database(changes: &[Change]) -> BTreeMap<PathBuf, Vec<&Change>> {
    let is_of_files = |change: &Change| change.nodes().all(|node| node.content().is_some());
    let mut groups = BTreeMap::<PathBuf, Vec<&Change>>::new();
    for change in changes {
        let database = sqlite::database_of(change.path()).filter(|database| {
            is_of_files(change) && groups.get(database).is_some_and(|group| is_of_files(group[0]))
        });
        groups.entry(database.unwrap_or_else(|| change.path().into())).or_default().push(change);
    }
    groups
}

fn put_folder(path: &Path, mode: u32) -> io::Result<()> {
    match Status::at(path).map(|status| status.kind) {
        Some(Kind::Folder) => return Ok(()),
        Some(_) => fs::remove_file(path)?,
        None => {}
    }
    tenter_home::create_private(path)?;
    set_mode(path, mode | OWNER_MAY_WRITE)
}

fn link(target: &OsStr, path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, path);
    #[cfg(windows)]
    if path.with_file_name(target).is_dir() {
        std::os::windows::fs::symlink_dir(target, path)
    } else {
        std::os::windows::fs::symlink_file(target, path)
    }
}

fn temporary(folder: &Path, number: usize) -> PathBuf {
    folder.join(format!("{TEMPORARY_PREFIX}{number}"))
}

fn remove_temporaries(folder: &Path) {
    for number in 0..LARGEST_GROUP {
        let _ = fs::remove_file(temporary(folder, number));
    }
}

fn because(error: &io::Error) -> Because {
    match error.kind() {
        ErrorKind::DirectoryNotEmpty => Because::NotEmpty,
        ErrorKind::NotFound if error.raw_os_error().is_none() => Because::CopyGone,
        ErrorKind::InvalidData => Because::Damaged,
        // What is in the way stays there, so trying again would not help.
        ErrorKind::NotADirectory | ErrorKind::AlreadyExists => Because::ChangedSince,
        _ => Because::Failed(error.to_string()),
    }
}
