//! Which entries a scan does not look into: build output, dependencies and exclusions.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use gix_ignore::Search;
use gix_ignore::glob::pattern::Case;

use crate::Reason;
use crate::git::{Repository, spelling};

/// Folders that only tools fill, whether or not git ignores them.
#[rustfmt::skip]
const TOOL_FOLDERS: &[&str] = &[
    "node_modules", "bower_components", ".pnpm-store", ".next", ".nuxt", ".svelte-kit", ".turbo",
    ".angular", ".parcel-cache", ".docusaurus", "__pycache__", ".venv", ".tox", ".nox",
    ".mypy_cache", ".pytest_cache", ".ruff_cache", ".gradle", ".dart_tool", ".stack-work",
    "dist-newstyle", ".zig-cache", "CMakeFiles", "DerivedData", ".direnv",
];

/// Names that people use too, so they count as output only where git ignores the folder.
#[rustfmt::skip]
const OUTPUT_FOLDERS: &[&str] = &[
    "build", "_build", ".build", "dist", "out", ".output", "target", "bin", "obj", "vendor", "deps",
    "Pods", "venv", "coverage", "htmlcov", ".cache", "_site", "zig-out", "cmake-build-debug",
    "cmake-build-release",
];

/// Endings of compiled files, which count as output where git ignores the file.
const OUTPUT_ENDINGS: &[&str] = &[".o", ".class", ".pyc", ".tsbuildinfo"];

/// What lies beside `pyvenv.cfg` in a Python environment of any name.
const ENVIRONMENT_FOLDERS: &[&str] = &["bin", "lib", "lib64", "include", "Scripts", "Lib"];

/// The rules that hold for a whole scan.
pub(crate) struct Skip {
    pub(crate) root: PathBuf,
    /// tenter's own data, which may lie in the project.
    data: PathBuf,
    exclude: Option<Search>,
}

/// What holds within one folder.
#[derive(Clone, Default)]
pub(crate) struct Scope {
    pub(crate) repository: Option<Arc<Repository>>,
    ignores: Option<Arc<IgnoreFile>>,
    /// Everything here is generated, except what git tracks.
    is_generated: bool,
}

/// The files by which a folder says what it is.
#[derive(Clone, Copy, Default)]
pub(crate) struct Markers {
    git: bool,
    ignore_file: bool,
    cache_tag: bool,
    environment: bool,
}

/// A file of ignore rules, read only when a name needs it.
struct IgnoreFile {
    file: PathBuf,
    /// The folder that its patterns start from, relative to the root.
    base: PathBuf,
    patterns: OnceLock<Search>,
    outer: Option<Arc<IgnoreFile>>,
}

pub(crate) enum Verdict {
    Scan,
    /// A generated folder in which git tracks some files.
    ScanTracked,
    Skip(Reason),
}

impl Markers {
    pub(crate) fn notice(&mut self, name: &OsStr) {
        match name.as_encoded_bytes() {
            b".git" => self.git = true,
            b".gitignore" => self.ignore_file = true,
            b"CACHEDIR.TAG" => self.cache_tag = true,
            b"pyvenv.cfg" => self.environment = true,
            _ => {}
        }
    }
}

impl Skip {
    pub(crate) fn new(root: &Path, data: &Path, exclude: &[String]) -> Self {
        // git knows no `./`, and people write it.
        let from_root =
            |line: &String| line.strip_prefix("./").map_or(line.clone(), |it| format!("/{it}"));
        let exclude = (!exclude.is_empty())
            .then(|| Search::from_overrides(exclude.iter().map(from_root), Default::default()));
        Self { root: root.to_owned(), data: data.to_owned(), exclude }
    }

    /// The scope within `folder`, given the scope around it.
    pub(crate) fn enter(&self, folder: &Path, mut scope: Scope, markers: Markers) -> Scope {
        if let Some(repository) =
            markers.git.then(|| Repository::open(&self.root, folder)).flatten()
        {
            let file = repository.common_folder.join("info").join("exclude");
            scope.ignores = Some(IgnoreFile::new(file, folder, None));
            scope.repository = Some(Arc::new(repository));
        }
        if markers.ignore_file {
            let file = self.root.join(folder).join(".gitignore");
            scope.ignores = Some(IgnoreFile::new(file, folder, scope.ignores));
        }
        scope.is_generated |= markers.cache_tag && !folder.as_os_str().is_empty();
        scope
    }

    pub(crate) fn judge(
        &self,
        folder: &Path,
        name: &OsStr,
        is_folder: bool,
        (scope, markers): (&Scope, Markers),
    ) -> Verdict {
        if name == ".git" {
            let is_history = scope.repository.as_ref().is_some_and(|it| it.has_history_in(folder));
            return Verdict::Skip(if is_history { Reason::History } else { Reason::GitFolder });
        }
        let path = || folder.join(name);
        let is_data =
            is_folder && self.data.file_name() == Some(name) && self.root.join(path()) == self.data;
        if is_data || (self.exclude.is_some() && self.excludes(&path(), is_folder)) {
            return Verdict::Skip(Reason::Excluded);
        }
        let is_among = |names: &[&str]| names.iter().any(|known| name == *known);
        let is_generated = scope.is_generated
            || if is_folder {
                is_among(TOOL_FOLDERS)
                    || (markers.environment && is_among(ENVIRONMENT_FOLDERS))
                    || (is_among(OUTPUT_FOLDERS) && scope.ignores_folder(&path()))
            } else {
                let name = name.as_encoded_bytes();
                OUTPUT_ENDINGS.iter().any(|ending| name.ends_with(ending.as_bytes()))
                    && scope.ignores(&path(), false)
            };
        if !is_generated {
            Verdict::Scan
        } else if scope.repository.as_ref().is_some_and(|it| it.tracks(&path(), is_folder)) {
            Verdict::ScanTracked
        } else {
            Verdict::Skip(Reason::Generated)
        }
    }

    /// Whether a path that a call names, or a folder above it, is never copied.
    pub(crate) fn is_off_limits(&self, path: &Path) -> bool {
        let is_own = self.root.join(path).starts_with(&self.data)
            && (path.is_absolute() || !self.root.starts_with(&self.data));
        is_own
            || ["/proc", "/sys"].iter().any(|system| self.root.join(path).starts_with(system))
            || path.iter().any(|part| part.eq_ignore_ascii_case(".git"))
            || path.ancestors().any(|above| self.excludes(above, above != path))
    }

    fn excludes(&self, path: &Path, is_folder: bool) -> bool {
        let patterns = self.exclude.as_ref().filter(|_| !path.as_os_str().is_empty());
        patterns.and_then(|patterns| matches(patterns, path, is_folder)).unwrap_or(false)
    }
}

/// Whether a path is in a folder that only tools fill, as far as its names tell.
pub(crate) fn is_in_tool_folder(path: &Path) -> bool {
    path.iter().any(|part| TOOL_FOLDERS.iter().any(|name| part == *name))
}

impl Scope {
    pub(crate) fn generated(&self) -> Self {
        Self { is_generated: true, ..self.clone() }
    }

    /// `build/*` ignores a folder's content and not the folder, so a name in it is tried too.
    fn ignores_folder(&self, path: &Path) -> bool {
        self.ignores(path, true) || self.ignores(&path.join("any-name"), false)
    }

    fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        let mut files = std::iter::successors(self.ignores.as_deref(), |it| it.outer.as_deref());
        files.find_map(|file| file.ignores(path, is_folder)).unwrap_or(false)
    }
}

impl IgnoreFile {
    fn new(file: PathBuf, base: &Path, outer: Option<Arc<Self>>) -> Arc<Self> {
        Arc::new(Self { file, base: base.to_owned(), patterns: OnceLock::new(), outer })
    }

    fn ignores(&self, path: &Path, is_folder: bool) -> Option<bool> {
        let patterns = self.patterns.get_or_init(|| {
            // Rules that cannot be read ignore nothing, so more is kept. Reading a pipe would hang.
            let text = self.file.is_file().then(|| fs::read(&self.file).ok()).flatten();
            let mut patterns = Search::default();
            let text = text.unwrap_or_default();
            let _ = patterns.add_patterns_buffer(&text, &self.file, None, Default::default());
            patterns
        });
        matches(patterns, path.strip_prefix(&self.base).ok()?, is_folder)
    }
}

/// `None` if no pattern is about the path, and `false` if the last that is starts with `!`.
fn matches(patterns: &Search, path: &Path, is_folder: bool) -> Option<bool> {
    let path = spelling(path);
    let found =
        patterns.pattern_matching_relative_path(path[..].into(), Some(is_folder), Case::Sensitive);
    found.map(|found| !found.pattern.is_negative())
}
