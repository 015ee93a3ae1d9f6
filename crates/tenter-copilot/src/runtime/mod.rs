//! Finding the Copilot runtime, and saying how to start it.

mod process;
mod stderr;
mod version;
#[cfg(unix)]
mod watchdog;

use std::env;
use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

use tokio::process::Command;

pub(crate) use process::{Process, StreamHolder};
pub use version::TESTED_VERSION;
pub(crate) use version::check_version;

use crate::Error;

/// Holds the relay's process id, so that a copy of tenter can tell that it was started as the runtime.
const STARTED_BY: &str = "TENTER_STARTED_BY";

/// The Copilot runtime's program, with its arguments and environment.
#[derive(Clone)]
pub struct Runtime {
    program: PathBuf,
    args: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
    inherits_env: bool,
}

impl Runtime {
    /// The program that `TENTER_RUNTIME` names, else `copilot` on `PATH`.
    pub fn find() -> Result<Self, Error> {
        find_runtime().map(Self::at)
    }

    /// This program.
    pub fn at(program: impl Into<PathBuf>) -> Self {
        Self { program: program.into(), args: Vec::new(), env: Vec::new(), inherits_env: true }
    }

    /// Adds command line arguments.
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Sets environment variables. The agent's shell inherits them.
    pub fn envs(
        mut self,
        variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        self.env.extend(variables.into_iter().map(|(name, value)| (name.into(), value.into())));
        self
    }

    /// Passes on none of this process's variables, only those given to [`Runtime::envs`].
    pub fn isolated(mut self) -> Self {
        self.inherits_env = false;
        self
    }

    /// The value that a variable has for the runtime, if it is set and not empty.
    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        let given =
            self.env.iter().rfind(|(known, _)| known == name).map(|(_, value)| value.clone());
        let value = given.or_else(|| env::var_os(name).filter(|_| self.inherits_env))?;
        value.into_string().ok().filter(|value| !value.is_empty())
    }

    fn failed_to_start(&self, cause: std::io::Error) -> Error {
        Error::Start { program: self.program.clone(), cause }
    }

    fn command(&self) -> Command {
        // The SDKs, too, take a `.js` path to mean a script for Node.
        let is_script = self.program.extension().is_some_and(|extension| extension == "js");
        let mut command = Command::new(if is_script { Path::new("node") } else { &self.program });
        command.args(is_script.then_some(&self.program)).args(&self.args);
        if !self.inherits_env {
            command.env_clear();
        }
        command.envs(self.env.iter().cloned()).env(STARTED_BY, std::process::id().to_string());
        command
    }
}

// The environment may hold tokens.
impl fmt::Debug for Runtime {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Runtime").field("program", &self.program).finish_non_exhaustive()
    }
}

/// The program that `TENTER_RUNTIME` names, else `copilot` on `PATH`. Never this program itself.
pub fn find_runtime() -> Result<PathBuf, Error> {
    if was_started_as_runtime() {
        return Err(Error::RuntimeIsTenter);
    }
    let Some(named) = env::var_os("TENTER_RUNTIME").filter(|named| !named.is_empty()) else {
        let mut on_path = which::which_all("copilot").into_iter().flatten();
        return on_path.find(|program| !is_this_program(program)).ok_or(Error::RuntimeMissing);
    };
    // A name that cannot be resolved fails when it is started, with the system's own reason.
    let program = which::which(&named).unwrap_or_else(|_| named.into());
    if is_this_program(&program) { Err(Error::RuntimeIsTenter) } else { Ok(program) }
}

fn is_this_program(program: &Path) -> bool {
    let this = env::current_exe().and_then(|this| this.canonicalize());
    this.is_ok_and(|this| program.canonicalize().is_ok_and(|program| program == this))
}

#[cfg(unix)]
fn was_started_as_runtime() -> bool {
    env::var(STARTED_BY).is_ok_and(|id| id == std::os::unix::process::parent_id().to_string())
}

#[cfg(not(unix))]
fn was_started_as_runtime() -> bool {
    false
}
