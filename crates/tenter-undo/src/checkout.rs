//! One checkout's folder in the store: its lock, and reading and committing its files.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use crate::Error;
use crate::error::at;
use crate::journal::{self, Event, Record};
use crate::objects::{Objects, encode, private_file, replace, space_for};
use crate::state::State;
use crate::status::{Status, now};
use crate::tree::Tree;

const JOURNAL: &str = "journal";
const LOCK_POLL: Duration = Duration::from_millis(2);

/// A checkout's checkpoints, locked. Nothing but copies is stored until [`Checkout::commit`].
pub(crate) struct Checkout {
    pub(crate) folder: PathBuf,
    pub(crate) root: PathBuf,
    pub(crate) objects: Objects,
    pub(crate) state: State,
    pub(crate) tree: Tree,
    uncommitted: Vec<Record>,
    _lock: File,
}

impl Checkout {
    pub(crate) fn open(folder: &Path, root: &Path, deadline: Instant) -> Result<Self, Error> {
        let lock = lock(folder, deadline)?;
        let found = State::read(folder).map_err(at(&State::file(folder)))?;
        let is_new = found.is_none();
        let mut checkout = Self {
            folder: folder.to_owned(),
            root: root.to_owned(),
            objects: Objects::in_folder(folder.join("objects")),
            state: found.unwrap_or_default(),
            tree: Tree::default(),
            uncommitted: Vec::new(),
            _lock: lock,
        };
        if is_new {
            tenter_home::create_private(&folder.join("objects")).map_err(at(folder))?;
            // Without its state, a checkout starts a new tree and keeps its history.
            checkout.state.journal_bytes = journal::read(&read_journal(folder)?).1 as u64;
        } else if checkout.state.base > 0 {
            let changed = std::mem::take(&mut checkout.state.changed_folders);
            let base = fs::read(checkout.base_file()).ok();
            match base.and_then(|base| Tree::new(&base, changed)) {
                Some(tree) => checkout.tree = tree,
                None => checkout.forget_tree(),
            }
        }
        Ok(checkout)
    }

    pub(crate) fn record(&mut self, event: Event) {
        self.uncommitted.push(Record { time: now(), event });
    }

    /// The next scan starts afresh, and finds no changes.
    pub(crate) fn forget_tree(&mut self) {
        self.tree = Tree::default();
        self.state.base_bytes = 0;
    }

    /// The committed records.
    pub(crate) fn journal(&self) -> Result<Vec<Record>, Error> {
        let mut bytes = read_journal(&self.folder)?;
        bytes.truncate(self.state.journal_bytes as usize);
        Ok(journal::read(&bytes).0)
    }

    pub(crate) fn replace_journal(&mut self, records: &[Record]) -> Result<(), Error> {
        let (file, bytes) = (self.journal_file(), journal::write(records));
        replace(&file, &bytes).map_err(at(&file))?;
        self.state.journal_bytes = bytes.len() as u64;
        Ok(())
    }

    /// Stores what has changed. A process that dies on the way leaves the previous commit.
    pub(crate) fn commit(&mut self) -> Result<(), Error> {
        self.append_to_journal().map_err(at(&self.journal_file()))?;
        let old_base = self.base_file();
        if let Some(base) = self.tree.merge(self.state.base_bytes == 0) {
            self.state.base += 1;
            self.state.base_bytes = base.len() as u64;
            replace(&self.base_file(), &base).map_err(at(&self.folder))?;
        }
        let state = &mut self.state;
        state.summary.root = self.root.clone().into();
        state.summary.running = state.running.len();
        state.summary.bytes =
            state.object_bytes + space_for(state.journal_bytes) + space_for(state.base_bytes);
        state.changed_folders = std::mem::take(&mut self.tree.changed);
        let bytes = encode(state);
        self.tree.changed = std::mem::take(&mut state.changed_folders);
        replace(&State::file(&self.folder), &bytes).map_err(at(&self.folder))?;
        if old_base != self.base_file() {
            let _ = fs::remove_file(old_base);
        }
        Ok(())
    }

    fn append_to_journal(&mut self) -> io::Result<()> {
        if self.uncommitted.is_empty() {
            return Ok(());
        }
        let mut file = private_file().create(true).truncate(false).open(self.journal_file())?;
        let length = file.metadata()?.len();
        let mut end = self.state.journal_bytes;
        if length < end {
            // Pruning was interrupted, or the power was cut.
            end = journal::read(&fs::read(self.journal_file())?).1 as u64;
        }
        if length > end {
            file.set_len(end)?;
        }
        let bytes = journal::write(&std::mem::take(&mut self.uncommitted));
        file.seek(SeekFrom::Start(end))?;
        file.write_all(&bytes)?;
        self.state.journal_bytes = end + bytes.len() as u64;
        Ok(())
    }

    fn journal_file(&self) -> PathBuf {
        self.folder.join(JOURNAL)
    }

    fn base_file(&self) -> PathBuf {
        self.folder.join(format!("tree-{}", self.state.base))
    }
}

/// The journal's bytes, the uncommitted ones included.
pub(crate) fn read_journal(folder: &Path) -> Result<Vec<u8>, Error> {
    let file = folder.join(JOURNAL);
    match fs::read(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        read => read.map_err(at(&file)),
    }
}

/// The system releases the lock when its process ends, however that happens.
fn lock(folder: &Path, deadline: Instant) -> Result<File, Error> {
    let path = folder.join("lock");
    let open = || private_file().create(true).truncate(false).open(&path);
    loop {
        let file = open()
            .or_else(|_| tenter_home::create_private(folder).and_then(|()| open()))
            .map_err(at(folder))?;
        match file.try_lock() {
            // Pruning may have removed the folder since the file was opened.
            Ok(()) if is_same_file(&file, &path) => return Ok(file),
            Err(TryLockError::Error(cause)) => return Err(Error::Store { path, cause }),
            _ if Instant::now() >= deadline => return Err(Error::Busy),
            _ => thread::sleep(LOCK_POLL),
        }
    }
}

fn is_same_file(file: &File, path: &Path) -> bool {
    let opened = file.metadata().ok().and_then(|metadata| Status::of(&metadata));
    opened.map(|status| status.inode) == Status::at(path).map(|status| status.inode)
}
