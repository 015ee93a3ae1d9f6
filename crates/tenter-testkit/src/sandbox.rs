//! A throwaway project and home, and the environment that keeps an agent inside them.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use tempfile::TempDir;

use crate::ScriptedModel;
use crate::copilot::unpacked_folder;

/// What programs need in order to start at all. Only the first is set outside Windows.
const INHERITED: [&str; 4] = ["PATH", "PATHEXT", "SystemRoot", "ComSpec"];

/// An empty project and an empty home in a temporary folder, removed when this is dropped.
///
/// It keeps an agent away from your settings, keys and logs. It does not confine the commands
/// that a script makes the agent run.
#[derive(Debug)]
pub struct Sandbox {
    project: PathBuf,
    home: PathBuf,
    temp: PathBuf,
    _root: TempDir,
}

impl Sandbox {
    /// Creates the folders.
    pub fn new() -> io::Result<Self> {
        let root = tempfile::Builder::new().prefix("tenter-").tempdir()?;
        // Agents report real paths, and the temporary folder of macOS lies behind a link.
        let path = if cfg!(unix) { root.path().canonicalize()? } else { root.path().to_owned() };
        let [project, home, temp] = ["project", "home", "tmp"].map(|name| path.join(name));
        [&project, &home, &temp].into_iter().try_for_each(fs::create_dir)?;
        Ok(Self { project, home, temp, _root: root })
    }

    /// The folder for the agent to work in.
    pub fn project(&self) -> &Path {
        &self.project
    }

    /// The home folder.
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// The value of `TENTER_HOME`: the folder of the user's policy and of the audit log.
    pub fn tenter_home(&self) -> PathBuf {
        self.home.join(".tenter")
    }

    /// The whole environment of a Copilot runtime that is offline and talks only to `model`.
    pub fn env(&self, model: &ScriptedModel) -> Vec<(String, OsString)> {
        let mut env = self.base_env();
        env.push(("COPILOT_PROVIDER_BASE_URL".to_owned(), model.url().into()));
        env.push(("COPILOT_MODEL".to_owned(), "gpt-4.1".into()));
        env
    }

    /// A command that starts in the project, with no input and none of your environment.
    ///
    /// To run an agent, add [`Sandbox::env`].
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.base_env()).current_dir(&self.project).stdin(Stdio::null());
        command
    }

    fn base_env(&self) -> Vec<(String, OsString)> {
        let mut own: Vec<(&str, OsString)> = vec![
            ("HOME", self.home.clone().into()),
            ("TMPDIR", self.temp.clone().into()),
            ("TENTER_HOME", self.tenter_home().into()),
            ("COPILOT_HOME", self.home.join(".copilot").into()),
            ("COPILOT_PKG_CACHE_HOME", unpacked_folder().into()),
            ("COPILOT_OFFLINE", "true".into()),
            ("COPILOT_AUTO_UPDATE", "false".into()),
        ];
        if cfg!(windows) {
            own.push(("USERPROFILE", self.home.clone().into()));
            own.extend(["TEMP", "TMP"].map(|name| (name, self.temp.clone().into())));
        }
        inherited().chain(own).map(|(name, value)| (name.to_owned(), value)).collect()
    }
}

pub(crate) fn inherited() -> impl Iterator<Item = (&'static str, OsString)> {
    INHERITED.into_iter().filter_map(|name| Some((name, env::var_os(name)?)))
}
