//! The part of shell masking that lies in a host's settings and folders.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{ShellRoute, StartupScript};
use crate::setup::write_file;
use crate::{HostSettings, Scope, SettingsError};

impl HostSettings {
    /// Has the host's shells look for their session's script, and says what that changed.
    pub fn install_shell_masking(&self, scope: Scope) -> Result<Option<String>, SettingsError> {
        self.startup_script().map_or(Ok(None), |route| (route.install)(self, scope))
    }

    /// Takes that out of the settings of one scope. The user's serve every project.
    pub fn remove_shell_masking(&self, scope: Scope) -> Result<(), SettingsError> {
        let Some(route) = self.startup_script() else { return Ok(()) };
        (route.remove)(self, scope)?;
        if scope == Scope::User {
            return remove_folder(&self.scripts_folder());
        }
        // A resumed session must not need the binary. Those that keep their hooks get a new script.
        let scripts = fs::read_dir(self.sessions_folder()).into_iter().flatten().flatten();
        scripts.map(|script| script.path()).try_for_each(|script| write_file(&script, ""))
    }

    /// A sentence of warning if the settings lack what masks the host's shells.
    pub fn missing_shell_masking(&self) -> Option<String> {
        let advice = (self.startup_script()?.missing)(self)?;
        Some(format!(
            "{} may read a command's output unmasked, and keep it in its files. To prevent that, \
             run `tenter init --host {}`{advice}",
            self.adapter.title, self.adapter.host.name
        ))
    }

    /// It is among the host's files, since a shell must find it without tenter's variables.
    pub(crate) fn scripts_folder(&self) -> PathBuf {
        self.user_folder().join("tenter")
    }

    pub(super) fn sessions_folder(&self) -> PathBuf {
        self.scripts_folder().join("sessions")
    }

    /// `None` for an id that no host would give, and that cannot be a file's name.
    pub(super) fn session_script(&self, session: &str) -> Option<PathBuf> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_';
        let is_name = (1..=128).contains(&session.len()) && session.bytes().all(is_plain);
        is_name.then(|| self.sessions_folder().join(format!("{session}.sh")))
    }

    pub(super) fn startup_script(&self) -> Option<&'static StartupScript> {
        match self.adapter.shell_route {
            ShellRoute::StartupScript(route) if cfg!(unix) => Some(route),
            _ => None,
        }
    }
}

pub(crate) fn remove_folder(folder: &Path) -> Result<(), SettingsError> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(SettingsError::new(folder, error))
        }
        _ => Ok(()),
    }
}
