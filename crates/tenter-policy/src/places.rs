//! Where the layers of a policy are looked for.

use std::env;
use std::path::{self, Path, PathBuf};

use tenter_home::Home;

use crate::files;

/// The name of a project's policy.
pub const FILE_NAME: &str = "tenter.toml";

/// The places that do not depend on the session.
#[derive(Clone, Debug, Default)]
pub struct Places {
    /// The organisation's policy, which need not exist.
    pub organisation: Option<PathBuf>,
    /// The policy that `TENTER_POLICY` names, which must exist.
    pub named: Option<PathBuf>,
    /// tenter's folders. Without them there is no user's policy, and nothing is trusted or kept.
    pub home: Option<Home>,
}

impl Places {
    /// The places that the platform and this process's environment give.
    pub fn discover() -> Self {
        let named = env::var_os("TENTER_POLICY").and_then(|file| path::absolute(file).ok());
        Self { organisation: organisation_file(), named, home: Home::discover().ok() }
    }

    pub(crate) fn data(&self) -> Option<&Path> {
        self.home.as_ref().map(Home::data)
    }
}

fn organisation_file() -> Option<PathBuf> {
    let folder = if cfg!(windows) { env::var_os("ProgramData")? } else { "/etc".into() };
    Some(Path::new(&folder).join("tenter").join(FILE_NAME))
}

/// The root of the project that `folder` lies in, even if `folder` has been deleted.
///
/// That is the root of its repository. Outside a repository it is the nearest folder with a
/// `tenter.toml`, or else `folder` itself.
pub fn project_root(folder: &Path) -> PathBuf {
    root_of_resolved(&resolve(folder))
}

pub(crate) fn root_of_resolved(folder: &Path) -> PathBuf {
    let holding = |name| folder.ancestors().find(|above| !files::is_absent(&above.join(name)));
    holding(".git").or_else(|| holding(FILE_NAME)).unwrap_or(folder).to_owned()
}

/// An absolute path without links, as far as it exists.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    let path = path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolved = path.ancestors().find_map(|above| {
        let (mut real, rest) = (dunce::canonicalize(above).ok()?, path.strip_prefix(above).ok()?);
        real.extend(rest);
        Some(real)
    });
    resolved.unwrap_or(path)
}
