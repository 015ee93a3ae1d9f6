//! Where the layers of a policy are looked for.

use std::env;
use std::path::{self, Path, PathBuf};

use tenter_home::Home;

use crate::FILE_NAME;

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
