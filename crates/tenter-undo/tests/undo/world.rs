//! A throwaway project and store. A shell script stands in for an agent's call.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use tempfile::TempDir;
use tenter_home::Project;
use tenter_undo::{Because, Begun, Call, CallKey, Id, NamedPath, Request, Settings, Store, Target};

/// The mode and content of every entry below a folder, `.git` included.
pub(crate) type Snapshot = BTreeMap<PathBuf, (u32, Vec<u8>)>;

pub(crate) struct World {
    /// Holds the project, the store, and whatever a test puts beside them.
    pub(crate) top: PathBuf,
    pub(crate) root: PathBuf,
    pub(crate) store: Store,
    _folder: Option<TempDir>,
}

impl World {
    /// A folder that is no repository, after `setup` has run in it.
    pub(crate) fn plain(setup: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let world = Self { _folder: None, ..Self::at(&folder.path().canonicalize().unwrap()) };
        fs::create_dir(&world.root).unwrap();
        world.sh(setup);
        Self { _folder: Some(folder), ..world }
    }

    pub(crate) fn repository(setup: &str) -> Self {
        Self::plain(&format!("git init -q -b main; {setup}"))
    }

    pub(crate) fn at(top: &Path) -> Self {
        let store = Store::new(&top.join("data"), Settings::default());
        Self { top: top.to_owned(), root: top.join("project"), store, _folder: None }
    }

    /// The same store, seen from another folder.
    pub(crate) fn from(&self, folder: &str) -> Self {
        let root = self.root.join(folder).canonicalize().unwrap();
        Self { root, store: self.store.clone(), ..Self::at(&self.top) }
    }

    pub(crate) fn with(self, settings: Settings) -> Self {
        Self { store: Store::new(&self.top.join("data"), settings), ..self }
    }

    pub(crate) fn project(&self) -> Project {
        Project::find(&self.root)
    }

    /// Runs a script, in which `commit` commits everything.
    pub(crate) fn sh(&self, script: &str) {
        let script =
            format!("commit() {{ git add -A; git commit -qm x --allow-empty; }}\n{script}");
        let mut shell = Command::new("sh");
        shell.args(["-ec", &script]).current_dir(&self.root).env_clear().env("HOME", &self.top);
        // Sample hooks would be most of what each snapshot reads.
        shell.env("GIT_TEMPLATE_DIR", "");
        shell.env("PATH", std::env::var_os("PATH").unwrap());
        for who in ["AUTHOR", "COMMITTER"] {
            shell
                .env(format!("GIT_{who}_NAME"), "t")
                .env(format!("GIT_{who}_EMAIL"), "t@example.com");
        }
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    }

    pub(crate) fn begin(&self, call: &Call) -> Begun {
        self.store.begin(&self.project(), call.clone(), deadline()).unwrap()
    }

    pub(crate) fn finish(&self, call: &Call) {
        self.store.finish(&self.project(), &call.key, deadline()).unwrap().unwrap();
    }

    pub(crate) fn run(&self, call: &Call, script: &str) -> Begun {
        let begun = self.begin(call);
        self.sh(script);
        self.finish(call);
        begun
    }

    /// A call of the session `one` that names no file.
    pub(crate) fn call(&self, script: &str) -> Begun {
        self.run(&script_call("one"), script)
    }

    /// A call that is known to change these paths, and may change others.
    pub(crate) fn naming(&self, session: &str, paths: &[&str]) -> Call {
        let named = |path| NamedPath { path: self.locate(path), is_written: true, recursive: true };
        Call { named: paths.iter().copied().map(named).collect(), ..script_call(session) }
    }

    pub(crate) fn locate(&self, path: &str) -> PathBuf {
        path.strip_prefix("../").map_or(self.root.join(path), |beside| self.top.join(beside))
    }

    /// Returns the undo's id, and what it left.
    pub(crate) fn restore(&self, request: &Request) -> (Option<Id>, Vec<(String, Because)>) {
        let (mut id, mut left) = (None, Vec::new());
        for plan in self.store.plan(&self.project(), request).unwrap() {
            let restored = self.store.restore(&plan, "a test").unwrap();
            id = Some(restored.id);
            left.extend(plan.left.into_iter().chain(restored.left));
        }
        (id, left.into_iter().map(|left| (left.path.display().to_string(), left.because)).collect())
    }

    pub(crate) fn undo(&self, target: Target) -> Vec<(String, Because)> {
        self.restore(&Request { target, ..Request::default() }).1
    }

    pub(crate) fn undo_paths(&self, target: Target, paths: &[&str]) -> Vec<(String, Because)> {
        let paths = paths.iter().map(|path| self.locate(path)).collect();
        self.restore(&Request { target, paths, staged: false }).1
    }

    /// Asserts that `script` changes something, and that one undo takes all of it back.
    #[track_caller]
    pub(crate) fn assert_undoes(&self, script: &str) {
        let before = self.snapshot();
        self.call(script);
        assert!(self.snapshot() != before, "nothing changed");
        assert_eq!(self.undo(Target::Last), []);
        assert_same(&self.snapshot(), &before, script);
    }

    pub(crate) fn read(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.root.join(path)).ok().map(|text| text.trim_end().to_owned())
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        snapshot(&self.root)
    }

    /// Whether any file of the store holds these bytes.
    pub(crate) fn stores(&self, text: &str) -> bool {
        let holds = |bytes: &[u8]| bytes.windows(text.len()).any(|part| part == text.as_bytes());
        snapshot(&self.store.folder()).values().any(|(_, bytes)| holds(bytes))
    }
}

pub(crate) fn script_call(session: &str) -> Call {
    let key =
        CallKey { session: session.to_owned(), tool: "bash".to_owned(), ..CallKey::default() };
    Call { key, may_write_elsewhere: true, ..Call::default() }
}

pub(crate) fn before(id: Id) -> Target {
    Target::Before(id.to_string())
}

pub(crate) fn session(id: &str) -> Target {
    Target::Session(id.to_owned())
}

pub(crate) fn deadline() -> Instant {
    Instant::now() + Duration::from_secs(600)
}

pub(crate) fn snapshot(root: &Path) -> Snapshot {
    let (mut all, mut folders) = (Snapshot::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let metadata = path.symlink_metadata().unwrap();
            let content = match metadata.file_type() {
                kind if kind.is_symlink() => {
                    fs::read_link(&path).unwrap().into_os_string().into_vec()
                }
                kind if kind.is_file() => fs::read(&path).unwrap(),
                _ => Vec::new(),
            };
            all.insert(path.strip_prefix(root).unwrap().to_owned(), (metadata.mode(), content));
            folders.extend(metadata.is_dir().then_some(path));
        }
    }
    all
}

#[track_caller]
pub(crate) fn assert_same(found: &Snapshot, expected: &Snapshot, context: &str) {
    let all = found.keys().chain(expected.keys());
    let differing: Vec<_> = all.filter(|path| found.get(*path) != expected.get(*path)).collect();
    assert!(differing.is_empty(), "{context}: these differ: {differing:?}");
}
