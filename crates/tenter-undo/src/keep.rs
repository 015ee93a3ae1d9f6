//! Makes sure that each file's bytes can be had back: from git if it has them, else from a copy.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Instant;

use crate::git::{Indexed, Repository};
use crate::node::Content;
use crate::objects::{ObjectId, Objects, create_private, space_for};
use crate::status::{Status, set_mode};
use crate::{Reason, sqlite};

/// Larger files are cloned or streamed, and may not take the last tenth of the store.
pub(crate) const SMALL_FILE: u64 = 1 << 20;
/// How many blobs git is asked about at once. What is done when time runs out is not lost.
const BLOBS_PER_QUESTION: usize = 20_000;

/// Copies files into one checkout's objects, within the limits.
pub(crate) struct Keeper<'a> {
    pub(crate) root: &'a Path,
    pub(crate) objects: &'a Objects,
    pub(crate) max_file_bytes: u64,
    /// The space left in the store.
    pub(crate) room: u64,
    /// The part of it that is for small files only.
    pub(crate) reserve: u64,
    pub(crate) deadline: Instant,
    /// The space that new copies have taken.
    pub(crate) added: u64,
    pub(crate) open_inodes: OnceCell<HashSet<u64>>,
}

/// A file whose content is not known yet.
pub(crate) struct Job {
    pub(crate) path: PathBuf,
    pub(crate) status: Status,
    pub(crate) repository: Option<Arc<Repository>>,
    /// The file at this path at the last scan.
    pub(crate) previous: Option<(Status, Content)>,
    /// The result.
    pub(crate) content: Option<Content>,
}

impl Keeper<'_> {
    /// Fills in each job's content. What only a copy can save comes first, the smallest first.
    pub(crate) fn keep_all(&mut self, mut jobs: Vec<&mut Job>) {
        jobs.sort_by_key(|job| job.status.size);
        let mut unchanged = Vec::new();
        for job in jobs {
            match job.repository.as_ref().and_then(|it| it.indexed(&job.path, &job.status)) {
                Some(Indexed { id, is_unchanged: true }) => unchanged.push((job, id)),
                indexed => job.content = Some(self.keep(job, indexed.map(|it| it.id))),
            }
        }
        let repository_of = |job: &Job| job.repository.as_ref().map(Arc::as_ptr);
        unchanged.sort_by_key(|(job, _)| repository_of(job));
        let by_repository = unchanged.chunk_by_mut(|a, b| repository_of(a.0) == repository_of(b.0));
        let mut to_copy = Vec::new();
        for chunk in by_repository.flat_map(|all| all.chunks_mut(BLOBS_PER_QUESTION)) {
            let ids: Vec<_> = chunk.iter().map(|(_, id)| *id).collect();
            let repository = chunk[0].0.repository.as_ref();
            let sizes = repository.and_then(|it| it.sizes(&ids, self.deadline)).unwrap_or_default();
            for (place, (job, id)) in chunk.iter_mut().enumerate() {
                // A blob of another size went through a filter or had its line endings changed,
                // and a checkout would not always give back these very bytes.
                if sizes.get(place) == Some(&Some(job.status.size)) && self.is_committed(job) {
                    job.content = Some(Content::Git(*id));
                } else {
                    to_copy.push(job);
                }
            }
        }
        for job in to_copy {
            job.content = Some(self.keep(job, None));
        }
    }

    /// Whether a file that was not kept before would be refused again, with no need to look.
    pub(crate) fn still_refuses(&self, reason: Reason, size: u64) -> bool {
        self.admit(size) == Err(reason) && reason != Reason::OutOfTime
    }

    /// Stores bytes that come from somewhere other than a file.
    pub(crate) fn keep_stream(&mut self, from: impl Read, size: u64) -> Result<ObjectId, Reason> {
        self.admit(size)?;
        let incoming = self.objects.incoming();
        let id = create_private(&incoming)
            .and_then(|mut to| ObjectId::of_stream(from, size, &mut to, Some(self.deadline)));
        self.file_away(&incoming, id, size)
    }

    fn keep(&mut self, job: &Job, indexed: Option<ObjectId>) -> Content {
        let path = self.root.join(&job.path);
        let copied = match self.admit(job.status.size) {
            // A small file that turns out to be held already needs no room.
            Ok(()) | Err(Reason::StoreFull) if job.status.size <= SMALL_FILE => {
                self.keep_small(&path, job, indexed)
            }
            Ok(()) => self.keep_large(&path, job.status).map(Content::Copy),
            Err(reason) => Err(reason),
        };
        match copied {
            // Part of a growing log is worth having. Part of a transaction is not.
            Ok(_)
                if Status::at(&path) != Some(job.status) && self.is_database(&path, job.status) =>
            {
                Content::Missing(Reason::Changing)
            }
            // After `chmod 000` the content is still the one that was kept.
            Err(Reason::Unreadable) => {
                let is_same = |old: &Status| {
                    Status { mode: old.mode, changed: old.changed, ..job.status } == *old
                };
                let kept = job.previous.filter(|(old, _)| is_same(old));
                kept.map_or(Content::Missing(Reason::Unreadable), |(_, content)| content)
            }
            copied => copied.unwrap_or_else(Content::Missing),
        }
    }

    fn keep_small(
        &mut self,
        path: &Path,
        job: &Job,
        indexed: Option<ObjectId>,
    ) -> Result<Content, Reason> {
        let mut bytes = Vec::with_capacity(job.status.size as usize);
        self.read(path, job.status, |file| file.take(job.status.size).read_to_end(&mut bytes))
            .or(Err(Reason::Unreadable))?;
        let size = bytes.len() as u64;
        let id = ObjectId::of_stream(&bytes[..], size, &mut io::sink(), None);
        let id = id.or(Err(Reason::Unreadable))?;
        if job.previous.is_some_and(|(_, content)| content == Content::Git(id))
            || (indexed == Some(id) && self.is_committed(job))
        {
            return Ok(Content::Git(id));
        }
        if !self.objects.holds(id, size) {
            self.keep_stream(&bytes[..], size)?;
        }
        Ok(Content::Copy(id))
    }

    fn keep_large(&mut self, path: &Path, status: Status) -> Result<ObjectId, Reason> {
        let (incoming, deadline) = (self.objects.incoming(), Some(self.deadline));
        let size = status.size;
        let id = if !self.is_open_here(status) && reflink_copy::reflink(path, &incoming).is_ok() {
            set_mode(&incoming, 0o600).and_then(|()| {
                let clone = File::options().read(true).write(true).open(&incoming)?;
                clone.set_len(size)?;
                ObjectId::of_stream(clone, size, &mut io::sink(), deadline)
            })
        } else {
            create_private(&incoming).and_then(|mut to| {
                self.read(path, status, |file| ObjectId::of_stream(file, size, &mut to, deadline))
            })
        };
        self.file_away(&incoming, id, size)
    }

    /// Gives a new copy its name, or removes what there is of it.
    fn file_away(
        &mut self,
        incoming: &Path,
        id: io::Result<ObjectId>,
        size: u64,
    ) -> Result<ObjectId, Reason> {
        let filed = id.and_then(|id| {
            if self.objects.holds(id, size) {
                fs::remove_file(incoming)?;
            } else {
                fs::rename(incoming, self.objects.path(id))?;
                self.added += space_for(size);
            }
            Ok(id)
        });
        filed.map_err(|error| {
            let _ = fs::remove_file(incoming);
            match error.kind() {
                ErrorKind::TimedOut => Reason::OutOfTime,
                ErrorKind::PermissionDenied | ErrorKind::NotFound | ErrorKind::UnexpectedEof => {
                    Reason::Unreadable
                }
                _ => Reason::WriteFailed,
            }
        })
    }

    fn admit(&self, size: u64) -> Result<(), Reason> {
        let reserve = if size > SMALL_FILE { self.reserve } else { 0 };
        if size > self.max_file_bytes {
            Err(Reason::TooLarge)
        } else if Instant::now() > self.deadline {
            Err(Reason::OutOfTime)
        } else if self.added + space_for(size) + reserve > self.room {
            Err(Reason::StoreFull)
        } else {
            Ok(())
        }
    }

    fn is_committed(&self, job: &Job) -> bool {
        job.repository.as_ref().is_some_and(|it| it.is_committed(&job.path, self.deadline))
    }

    fn is_database(&self, path: &Path, status: Status) -> bool {
        let mut header = [0; sqlite::HEADER.len()];
        let is_read = self.read(path, status, |file| file.read_exact(&mut header)).is_ok();
        (is_read && header == *sqlite::HEADER) || sqlite::database_of(path).is_some()
    }

    /// Closing any descriptor of a file drops all of a process's POSIX locks on it, which can
    /// corrupt a database of the application that hosts this code. Another process reads those.
    fn read<T>(
        &self,
        path: &Path,
        status: Status,
        take: impl FnOnce(&mut dyn Read) -> io::Result<T>,
    ) -> io::Result<T> {
        if !self.is_open_here(status) {
            return take(&mut File::open(path)?);
        }
        let mut cat = Command::new("cat");
        cat.arg(path).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut cat = cat.spawn()?;
        let taken = take(&mut cat.stdout.take().expect("it is piped"));
        // It has no exit code if it was ended for writing more than was wanted.
        let has_failed = cat.wait()?.code().is_some_and(|code| code != 0);
        if has_failed { Err(ErrorKind::PermissionDenied.into()) } else { taken }
    }

    fn is_open_here(&self, status: Status) -> bool {
        let list = || {
            let descriptors = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
            let files = descriptors.filter_map(|entry| fs::metadata(entry.path()).ok());
            files.filter_map(|metadata| Some(Status::of(&metadata)?.inode)).collect()
        };
        cfg!(unix) && self.open_inodes.get_or_init(list).contains(&status.inode)
    }
}
