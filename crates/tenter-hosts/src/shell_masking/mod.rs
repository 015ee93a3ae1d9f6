//! Gets tenter between a host and its shells, so that the host reads only masked output.
//!
//! No command is rewritten, since every host matches its own approvals against the rewritten text.
//! The shell reads a script as it starts, and that script restarts it under `tenter mask-output`.

mod background_log;
mod script;

use std::env;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tenter_hooks::{
    Decision, Finding, Hook, HookError, PostToolUse, PostToolUseReply, PreToolUse, PreToolUseReply,
    SessionStart, SessionStartReply,
};

use crate::{Adapter, HostSettings, Scope, SettingsError};
pub use script::agents_command;
pub(crate) use script::{SessionScript, quote, quote_text};

/// A script that has expired is written again before its session's next command.
const KEEP_SCRIPTS: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// How tenter reaches one host's shells.
pub(crate) enum ShellRoute {
    /// The host's shells run what a session's first hook writes to the file that this variable names.
    EnvFile(&'static str),
    /// `tenter init` has the host's shells look for their session's script.
    StartupScript(&'static StartupScript),
    /// The shells cannot be reached, and a hook can replace every result. That leaves the log of a
    /// background command: this finds the log and the command's process.
    BackgroundLog(fn(&HostSettings, &PostToolUse) -> Option<(PathBuf, i32)>),
}

/// The parts of [`ShellRoute::StartupScript`] that differ between hosts.
pub(crate) struct StartupScript {
    /// Makes the session's script from its parts.
    pub(crate) complete: fn(&SessionScript) -> String,
    /// Returns the files that hold tenter's settings.
    pub(crate) install: fn(&HostSettings, Scope) -> Result<Vec<PathBuf>, SettingsError>,
    /// Takes out what is in the settings of this scope.
    pub(crate) remove: fn(&HostSettings, Scope) -> Result<(), SettingsError>,
    pub(crate) is_installed: fn(&HostSettings) -> bool,
    /// What the user's own settings must leave in place, as the end of a sentence.
    pub(crate) requirement: &'static str,
    /// Whether a call's output would pass no hook.
    pub(crate) bypasses_hooks: fn(&PreToolUse) -> bool,
}

/// The hook that prepares a session's shells.
pub struct ShellMasking {
    /// The host.
    pub adapter: &'static Adapter,
    /// The folder that chooses the session's policy.
    pub project: PathBuf,
    /// Finds the `tenter` program.
    pub program: fn() -> io::Result<PathBuf>,
}

impl Hook for ShellMasking {
    fn name(&self) -> &str {
        "masking"
    }

    /// This does not depend on the policy, which may be broken now and mended later.
    fn session_start(&self, start: &SessionStart) -> Result<SessionStartReply, HookError> {
        if let Some(ShellRoute::EnvFile(variable)) = self.route()
            && let Some(file) = env::var_os(variable).filter(|file| !file.is_empty())
        {
            prepare_key();
            let SessionScript { is_unmasked, restart } = self.script(&start.origin.session_id)?;
            let mut file = OpenOptions::new().append(true).create(true).open(file)?;
            file.write_all(format!("\nif {is_unmasked}; then\n{restart}fi\n").as_bytes())?;
        }
        Ok(SessionStartReply::new())
    }

    /// This is for every tool, since the shells of a subagent read the script of its root session.
    fn pre_tool_use(&self, call: &PreToolUse) -> Result<PreToolUseReply, HookError> {
        let Some(ShellRoute::StartupScript(route)) = self.route() else {
            return Ok(PreToolUseReply::new());
        };
        let Some(host) = self.host() else { return Ok(PreToolUseReply::new()) };
        let session = &call.origin.session_id;
        if let Some(file) = host.session_script(session) {
            let script = (route.complete)(&self.script(session)?);
            write_script(&file, &script).map_err(|error| {
                HookError::new(format!("cannot write {}: {error}", file.display()))
            })?;
        }
        let masks = call.origin.state.redactor().is_some();
        if masks && (route.bypasses_hooks)(call) && !(route.is_installed)(&host) {
            return Ok(self.ask_about_unmasked_output());
        }
        Ok(PreToolUseReply::new())
    }

    fn post_tool_use(&self, call: &PostToolUse) -> Result<PostToolUseReply, HookError> {
        if let Some(ShellRoute::BackgroundLog(find)) = self.route()
            && call.origin.state.redactor().is_some()
            && let Some((log, process)) = self.host().and_then(|host| find(&host, call))
        {
            background_log::mask(&log, process, &(self.program)()?, &self.project)?;
        }
        Ok(PostToolUseReply::new())
    }
}

impl ShellMasking {
    fn route(&self) -> Option<&'static ShellRoute> {
        cfg!(unix).then_some(&self.adapter.shell_route)
    }

    /// `None` if the host has never run for this user, as when a person tries a hook by hand.
    fn host(&self) -> Option<HostSettings> {
        HostSettings::discover(self.adapter, &self.project)
            .filter(|host| host.user_folder().is_dir())
    }

    fn script(&self, session: &str) -> io::Result<SessionScript> {
        SessionScript::new(&(self.program)()?, &self.project, session)
    }

    fn ask_about_unmasked_output(&self) -> PreToolUseReply {
        let mut reply = PreToolUseReply::ask(format!(
            "The output of a background command would reach the model unmasked, because tenter is \
             not set up for this user. Run the command in the foreground, or ask the user to run \
             `tenter init --host {}` and restart the agent.",
            self.adapter.host.name
        ));
        reply.findings.push(Finding::new("unmasked-output", "[masking]", Decision::Ask));
        reply
    }
}

impl HostSettings {
    /// Has the host's shells look for their session's script. Returns the files that say so.
    pub fn install_shell_masking(&self, scope: Scope) -> Result<Vec<PathBuf>, SettingsError> {
        self.startup_script().map_or(Ok(Vec::new()), |route| (route.install)(self, scope))
    }

    /// Takes that out of the settings of one scope. The user's serve every project.
    pub fn remove_shell_masking(&self, scope: Scope) -> Result<(), SettingsError> {
        let Some(route) = self.startup_script() else { return Ok(()) };
        (route.remove)(self, scope)?;
        if scope == Scope::User { remove_folder(&self.scripts_folder()) } else { Ok(()) }
    }

    /// A sentence of warning if the user's settings lack what masks the host's shells.
    pub fn missing_shell_masking(&self) -> Option<String> {
        let route = self.startup_script().filter(|route| !(route.is_installed)(self))?;
        Some(format!(
            "{} may read a command's output unmasked, and keep it in its files. That takes \
             `tenter init --host {}` on this machine, and {}",
            self.adapter.title, self.adapter.host.name, route.requirement
        ))
    }

    /// It is among the host's files, since a shell must find it without tenter's variables.
    pub(crate) fn scripts_folder(&self) -> PathBuf {
        self.user_folder().join("tenter")
    }

    /// `None` for an id that no host would give, and that cannot be a file's name.
    fn session_script(&self, session: &str) -> Option<PathBuf> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_';
        let is_name = (1..=128).contains(&session.len()) && session.bytes().all(is_plain);
        is_name.then(|| self.scripts_folder().join(format!("sessions/{session}.sh")))
    }

    fn startup_script(&self) -> Option<&'static StartupScript> {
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

/// The script is replaced in one step, since a parallel command may be reading it.
fn write_script(file: &Path, script: &str) -> io::Result<()> {
    if fs::read(file).is_ok_and(|old| old == script.as_bytes()) {
        return Ok(());
    }
    prepare_key();
    let folder = file.parent().unwrap_or(file);
    tenter_home::create_private(folder)?;
    tenter_home::remove_old_files(folder, "", KEEP_SCRIPTS);
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(script.as_bytes())?;
    draft.persist(file)?;
    Ok(())
}

/// In a host's sandbox the shell can read the masking key, and cannot create it.
fn prepare_key() {
    tenter_mask::Masker::new().ensure_key();
}
