//! What a repository can give back. Nothing here writes to it, or runs its filters or hooks.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{OnceLock, mpsc};
use std::time::Instant;
use std::{env, fs, thread};

use gix_index::entry::{Mode, Stage, stat};
use tenter_home::Project;

use crate::objects::ObjectId;
use crate::status::{SECOND, Status, Time};

/// A nested repository dies with its folder, so its files are copied unless its index is larger
/// than this, which is about 2,500 files.
const LARGEST_COPIED_INDEX: u64 = 256 << 10;

/// The repository whose working tree starts at some folder of a scan.
pub(crate) struct Repository {
    /// The root of its working tree, relative to the root of the scan.
    prefix: PathBuf,
    worktree: PathBuf,
    git_folder: PathBuf,
    /// Holds the objects, and outlives a linked worktree.
    pub(crate) common_folder: PathBuf,
    /// The status of the index from before it was read.
    pub(crate) index_status: Option<Status>,
    index: OnceLock<Option<gix_index::File>>,
    staged: OnceLock<Option<Staged>>,
}

/// The blobs that are in the index and not in `HEAD`, by their path as git spells it.
pub(crate) type Staged = HashMap<Vec<u8>, ObjectId>;

/// What the index says of a file.
#[derive(Clone, Copy)]
pub(crate) struct Indexed {
    pub(crate) id: ObjectId,
    /// The file has not changed since git made this blob from it.
    pub(crate) is_unchanged: bool,
}

impl Repository {
    /// The repository that has its `.git` in `prefix` below `root`, if that is a real one.
    pub(crate) fn open(root: &Path, prefix: &Path) -> Option<Self> {
        let worktree = root.join(prefix);
        let project = Some(Project::find(&worktree)).filter(|found| found.root() == worktree)?;
        let git_folder = project.git_folder()?.to_owned();
        Some(Self {
            prefix: prefix.to_owned(),
            worktree,
            common_folder: project.common_git_folder()?.to_owned(),
            index_status: Status::at(&git_folder.join("index")),
            git_folder,
            index: OnceLock::new(),
            staged: OnceLock::new(),
        })
    }

    /// Whether its history is in the `.git` of `folder` itself.
    pub(crate) fn has_history_in(&self, folder: &Path) -> bool {
        self.prefix == folder && self.common_folder.starts_with(&self.worktree)
    }

    pub(crate) fn tracks(&self, path: &Path, is_folder: bool) -> bool {
        let Some(index) = self.index() else { return false };
        let path = self.spelling(path);
        index.entry_index_by_path(path[..].into()).is_ok()
            || (is_folder && index.path_is_directory(path[..].into()))
    }

    /// `None` if the file is not tracked, or the repository is not relied on for its files.
    pub(crate) fn indexed(&self, path: &Path, status: &Status) -> Option<Indexed> {
        let index_status = self.index_status?;
        let is_nested = !self.prefix.as_os_str().is_empty();
        let dies_with_folder = is_nested && self.common_folder.starts_with(&self.worktree);
        if dies_with_folder && index_status.size <= LARGEST_COPIED_INDEX {
            return None;
        }
        let path = self.spelling(path);
        let entry = self.index()?.entry_by_path_and_stage(path[..].into(), Stage::Unconflicted)?;
        let time = |time: stat::Time| Time::from(time.secs) * SECOND + Time::from(time.nsecs);
        let is_unchanged = time(entry.stat.mtime) == status.modified
            && u64::from(entry.stat.size) == status.size
            && (cfg!(not(unix)) || time(entry.stat.ctime) == status.changed)
            // A change in the same tick of the clock as the index would not show.
            && status.changed < index_status.modified;
        let is_file = matches!(entry.mode, Mode::FILE | Mode::FILE_EXECUTABLE);
        Some(Indexed { id: ObjectId::from_git(&entry.id).filter(|_| is_file)?, is_unchanged })
    }

    /// Whether the index's blob for `path` is part of `HEAD`, where git will not prune it.
    pub(crate) fn is_committed(&self, path: &Path, deadline: Instant) -> bool {
        self.staged(deadline).is_some_and(|staged| !staged.contains_key(&self.spelling(path)))
    }

    /// `None` if git could not say.
    pub(crate) fn staged(&self, deadline: Instant) -> Option<&Staged> {
        self.staged.get_or_init(|| self.list_staged(deadline)).as_ref()
    }

    /// The size of each blob, `None` for one that the repository does not hold.
    pub(crate) fn sizes(&self, ids: &[ObjectId], deadline: Instant) -> Option<Vec<Option<u64>>> {
        let input: String = ids.iter().map(|id| format!("{id}\n")).collect();
        let mut command = git(&self.common_folder);
        command.args(["cat-file", "--buffer", "--batch-check=%(objectsize)"]);
        let output = String::from_utf8(run(command, input, deadline)?).ok()?;
        let sizes: Vec<_> = output.lines().map(|line| line.parse().ok()).collect();
        (sizes.len() == ids.len()).then_some(sizes)
    }

    fn list_staged(&self, deadline: Instant) -> Option<Staged> {
        /// Stands for `HEAD` before the first commit.
        const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
        let listing = ["HEAD", EMPTY_TREE].into_iter().find_map(|tree| {
            let mut command = git(&self.git_folder);
            command.current_dir(&self.worktree);
            command.args(["diff-index", "--cached", "--raw", "-z", "--no-renames", tree, "--"]);
            run(command, String::new(), deadline)
        })?;
        // Each entry is `:MODE MODE ID ID STATUS`, NUL, the path, NUL.
        let (mut fields, mut staged) = (listing.split(|&byte| byte == 0), Staged::new());
        while let (Some(header), Some(path)) = (fields.next(), fields.next()) {
            let words: Vec<_> = header.split(|&byte| byte == b' ').collect();
            if let [_, mode, _, id, _] = words[..]
                && mode.starts_with(b"100")
            {
                staged.insert(path.to_vec(), ObjectId::from_hex(id)?);
            }
        }
        Some(staged)
    }

    fn index(&self) -> Option<&gix_index::File> {
        let read = || {
            // Ids are SHA-1, so the files of a SHA-256 repository are all copied.
            self.index_status.filter(|_| !self.config_mentions("objectformat = sha256"))?;
            let (path, kind) = (self.git_folder.join("index"), gix_index::hash::Kind::Sha1);
            gix_index::File::at(path, kind, true, Default::default()).ok()
        };
        self.index.get_or_init(read).as_ref()
    }

    fn config_mentions(&self, text: &str) -> bool {
        let config = fs::read(self.common_folder.join("config")).unwrap_or_default();
        String::from_utf8_lossy(&config).contains(text)
    }

    fn spelling(&self, path: &Path) -> Vec<u8> {
        spelling(path.strip_prefix(&self.prefix).unwrap_or(path))
    }
}

/// Whether a repository has commits that are on no remote, or git could not say.
pub(crate) fn has_unpushed_commits(git_folder: &Path, deadline: Instant) -> bool {
    let mut command = git(git_folder);
    command.args(["rev-list", "-1", "--all", "--not", "--remotes"]);
    run(command, String::new(), deadline).is_none_or(|commits| !commits.is_empty())
}

/// A relative path as git writes it.
pub(crate) fn spelling(path: &Path) -> Vec<u8> {
    let bytes = path.as_os_str().as_encoded_bytes().iter();
    bytes.map(|&byte| if cfg!(windows) && byte == b'\\' { b'/' } else { byte }).collect()
}

/// The reverse of [`spelling`].
pub(crate) fn path_of(spelling: &[u8]) -> PathBuf {
    #[cfg(unix)]
    let path = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(spelling);
    #[cfg(not(unix))]
    let path = &*String::from_utf8_lossy(spelling);
    Path::new(path).components().collect()
}

/// Reads blobs from one repository, through one process.
pub(crate) struct Blobs {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Blobs {
    pub(crate) fn open(git_folder: &Path) -> io::Result<Self> {
        let mut child = git(git_folder).args(["cat-file", "--batch=%(objectsize)"]).spawn()?;
        let output = BufReader::new(child.stdout.take().expect("`git` pipes it"));
        Ok(Self { child, output })
    }

    /// Gives a blob's bytes and size to `take`. `None` if the repository does not hold it.
    pub(crate) fn read<T>(
        &mut self,
        id: ObjectId,
        take: impl FnOnce(&mut dyn Read, u64) -> T,
    ) -> Option<T> {
        self.child.stdin.as_mut()?.write_all(format!("{id}\n").as_bytes()).ok()?;
        let mut header = String::new();
        self.output.read_line(&mut header).ok()?;
        let size = header.trim_end().parse().ok()?;
        let mut blob = (&mut self.output).take(size);
        let taken = take(&mut blob, size);
        // Whatever `take` left, and the newline after it.
        blob.set_limit(blob.limit() + 1);
        io::copy(&mut blob, &mut io::sink()).ok()?;
        Some(taken)
    }
}

impl Drop for Blobs {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// An agent can write a repository's settings, so git may start no program that they name.
fn git(git_folder: &Path) -> Command {
    let mut command = Command::new("git");
    for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"GIT_"))
    {
        command.env_remove(name);
    }
    command.env("GIT_DIR", git_folder).env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
    command.args(["--no-optional-locks", "--no-replace-objects", "-c", "core.fsmonitor="]);
    command.current_dir(git_folder);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    command
}

/// The output of a command that succeeds in time.
fn run(mut command: Command, input: String, deadline: Instant) -> Option<Vec<u8>> {
    let time = deadline.checked_duration_since(Instant::now())?;
    let mut child = command.spawn().ok()?;
    let (mut stdin, mut stdout) = (child.stdin.take()?, child.stdout.take()?);
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || stdin.write_all(input.as_bytes()));
    thread::spawn(move || {
        let mut output = Vec::new();
        sender.send(stdout.read_to_end(&mut output).map(|_| output))
    });
    let output = receiver.recv_timeout(time).ok().and_then(Result::ok);
    if output.is_none() {
        let _ = child.kill();
    }
    let succeeded = child.wait().is_ok_and(|status| status.success());
    output.filter(|_| succeeded)
}
