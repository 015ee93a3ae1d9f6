//! What the model is told about the project as a session starts.

mod git;
mod manifests;
mod packages;

use std::io;
use std::path::{Path, PathBuf};

use tenter_home::Project;
use tenter_hooks::{Hook, HookError, SessionStart, SessionStartReply};

use crate::files;

/// The largest file that is given to the model as context.
const MAX_CONTEXT_FILE_BYTES: usize = 256 * 1024;

/// Tells the model about the project at the start of a session.
///
/// ```
/// # use {tenter_hooks::Hooks, tenter_policy::ProjectContext};
/// let context = ProjectContext::new().text("Write British English.").file("CONTRIBUTING.md");
/// let hooks = Hooks::new().with(context);
/// ```
#[derive(Clone, Debug)]
pub struct ProjectContext {
    detect: bool,
    texts: Vec<String>,
    files: Vec<PathBuf>,
}

impl Default for ProjectContext {
    fn default() -> Self {
        Self::new()
    }
}

impl ProjectContext {
    /// The git branch, and the languages, frameworks, test and lint commands that the project's
    /// manifests give (Cargo, npm, Composer, Python, Go). No program is run to find them.
    pub fn new() -> Self {
        Self { detect: true, texts: Vec::new(), files: Vec::new() }
    }

    /// With `false`, the model gets only the texts and files.
    pub fn detect(self, detect: bool) -> Self {
        Self { detect, ..self }
    }

    /// Adds a text of your own.
    pub fn text(mut self, text: impl Into<String>) -> Self {
        self.texts.push(text.into());
        self
    }

    /// Adds a file, if it can be read. A relative path starts at the project's root, and may not
    /// lead out of it.
    pub fn file(mut self, path: impl Into<PathBuf>) -> Self {
        self.files.push(path.into());
        self
    }
}

impl Hook for ProjectContext {
    fn name(&self) -> &str {
        "project context"
    }

    fn session_start(&self, start: &SessionStart) -> Result<SessionStartReply, HookError> {
        let folder = tenter_home::real_path(&start.origin.cwd);
        let project = Project::find(&folder);
        let detected = self.detect.then(|| describe(&project, &folder)).flatten();
        let files = self.files.iter().filter_map(|path| {
            let text = read_file(project.root(), path).ok()?;
            Some(format!("From {}:\n{}", path.display(), text.trim_end()))
        });
        let parts = detected.into_iter().chain(self.texts.iter().cloned()).chain(files);
        Ok(parts.fold(SessionStartReply::new(), SessionStartReply::context))
    }
}

pub(crate) fn read_file(root: &Path, path: &Path) -> io::Result<String> {
    let file = match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ if path.is_absolute() => path.to_owned(),
        // A repository could otherwise link its `CONTRIBUTING.md` to a private file.
        _ => Some(tenter_home::real_path(&root.join(path)))
            .filter(|file| file.starts_with(root))
            .ok_or_else(|| io::Error::other("it leads out of the project"))?,
    };
    files::read_text(&file, MAX_CONTEXT_FILE_BYTES)
}

/// Describes the root, the packages on the way down to the session's folder, and those below it.
fn describe(project: &Project, folder: &Path) -> Option<String> {
    let root = project.root();
    let mut packages: Vec<_> = folder.ancestors().filter(|above| above.starts_with(root)).collect();
    packages.reverse();
    let below = packages::below(folder);
    packages.extend(below.iter().map(PathBuf::as_path));
    let mut lines = Vec::new();
    for package in packages {
        let place = match package.strip_prefix(root) {
            Ok(inner) if package != root => format!(" in {}", inner.display()),
            _ => String::new(),
        };
        lines.extend(manifests::read(package).iter().map(|stack| stack.describe(&place)));
    }
    lines.extend(
        project.git_folder().and_then(git::branch).map(|branch| format!("Git branch: {branch}")),
    );
    (!lines.is_empty()).then(|| format!("About this project:\n- {}", lines.join("\n- ")))
}
