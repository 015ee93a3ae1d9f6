//! Gets tenter between a host and its shells, so that the host reads only masked output.
//!
//! The shell reads a script as it starts, and that script restarts it under `tenter mask-output`.
//! Only an editor's commands are rewritten, since a host matches its approvals against the new text.

mod background_log;
mod pipe;
mod script;
mod settings;
pub(crate) mod startup_files;
mod wrapped_command;

use std::env;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use tenter_hooks::{
    Decision, Finding, Hook, HookError, PostToolUse, PostToolUseReply, PreToolUse, PreToolUseReply,
    SessionStart, SessionStartReply, UserPromptSubmitted, UserPromptSubmittedReply,
};

use crate::{Adapter, HostSettings, Scope, SettingsError};
pub use script::agents_command;
pub(crate) use script::{SessionScript, quote, quote_text};
pub(crate) use settings::remove_folder;
pub use wrapped_command::PipedCommand;
pub(crate) use wrapped_command::{unwrap_command, wrap_command};

/// A script that has expired is written again before its session's next command.
const KEEP_SCRIPTS: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// How tenter reaches one host's shells.
pub(crate) enum ShellRoute {
    /// The shells read their session's script as they start.
    StartupScript(&'static StartupScript),
    /// No script reaches the shell, and no hook can replace a result. So the command of the tool
    /// with this name is wrapped.
    WrappedCommand(&'static str),
    /// The shells cannot be reached, and a hook can replace every result. That leaves the log of a
    /// background command: this finds the log and the command's process.
    BackgroundLog(fn(&HostSettings, &PostToolUse) -> Option<(PathBuf, i32)>),
    /// The shells cannot be reached, and no call can be changed. This says whether a call's output
    /// would pass no hook, so that the model must pipe it through `tenter mask`.
    Pipe(fn(&PreToolUse) -> bool),
}

/// How a host's shells come to read their session's script. Start from [`StartupScript::PLAIN`].
pub(crate) struct StartupScript {
    /// Makes the session's script from its parts.
    pub(crate) complete: fn(&SessionScript) -> String,
    /// The shells run what a session's first hook writes to the file that this variable names.
    pub(crate) env_file_variable: Option<&'static str>,
    /// Writes what all sessions share, for a user who has not run `tenter init`.
    pub(crate) write_shared: fn(&HostSettings) -> Result<(), SettingsError>,
    /// Changes the host's settings, and returns a sentence that says how.
    pub(crate) install: fn(&HostSettings, Scope) -> Result<Option<String>, SettingsError>,
    /// Takes out what is in the settings of this scope.
    pub(crate) remove: fn(&HostSettings, Scope) -> Result<(), SettingsError>,
    /// What is wrong with the settings, as the end of a sentence that starts "Run `tenter init`".
    pub(crate) missing: fn(&HostSettings) -> Option<&'static str>,
    /// Whether a call's output would pass no hook.
    pub(crate) bypasses_hooks: fn(&PreToolUse) -> bool,
}

impl StartupScript {
    pub(crate) const PLAIN: Self = Self {
        complete: |script| format!("if {}; then\n{}fi\n", script.is_unmasked, script.restart),
        env_file_variable: None,
        write_shared: |_| Ok(()),
        install: |_, _| Ok(None),
        remove: |_, _| Ok(()),
        missing: |_| None,
        bypasses_hooks: |_| false,
    };
}

/// The hook that prepares a session's shells.
pub struct ShellMasking {
    /// The host.
    pub adapter: &'static Adapter,
    /// The folder that chooses the session's policy.
    pub project: PathBuf,
    /// Finds the `tenter` program.
    pub program: fn() -> io::Result<PathBuf>,
    /// Stores the masking key if there is none. A shell in a host's sandbox cannot.
    pub create_key: fn(),
}

impl Hook for ShellMasking {
    fn name(&self) -> &str {
        "masking"
    }

    /// This does not depend on the policy, which may be broken now and mended later.
    fn session_start(&self, start: &SessionStart) -> Result<SessionStartReply, HookError> {
        if let Some(host) = self.host()
            && let Some(route) = host.startup_script()
            && let Some(script) = self.write_script(&host, route, &start.origin.session_id)?
            && let Some(file) = route.env_file_variable.and_then(env::var_os)
        {
            let script = quote(&script)?;
            let line = format!("\nif [ -f {script} ]; then . {script}; fi\n");
            OpenOptions::new().append(true).create(true).open(file)?.write_all(line.as_bytes())?;
        }
        Ok(SessionStartReply::new())
    }

    fn user_prompt_submitted(
        &self,
        prompt: &UserPromptSubmitted,
    ) -> Result<UserPromptSubmittedReply, HookError> {
        let reason = (self.adapter.quirks.must_block)(&prompt.origin.session_id);
        let reason = reason.filter(|_| prompt.origin.state.redactor().is_some());
        let Some(reason) = reason else { return Ok(UserPromptSubmittedReply::new()) };
        let mut reply = UserPromptSubmittedReply::block(reason);
        reply.findings.push(Finding::new("unmasked-output", "[masking]", Decision::Deny));
        Ok(reply)
    }

    /// This is for every tool, since the shells of a subagent read the script of its root session.
    fn pre_tool_use(&self, call: &PreToolUse) -> Result<PreToolUseReply, HookError> {
        if let ShellRoute::Pipe(bypasses_hooks) = self.adapter.shell_route
            && call.origin.state.redactor().is_some()
            && bypasses_hooks(call)
        {
            return Ok(pipe::require(call, &(self.program)()?)?);
        }
        if let Some(host) = self.host()
            && let Some(route) = host.startup_script()
        {
            self.write_script(&host, route, &call.origin.session_id)?;
            let masks = call.origin.state.redactor().is_some();
            if masks && (route.bypasses_hooks)(call) && (route.missing)(&host).is_some() {
                return Ok(self.ask_about_unmasked_output());
            }
        }
        Ok(PreToolUseReply::new())
    }

    fn post_tool_use(&self, call: &PostToolUse) -> Result<PostToolUseReply, HookError> {
        if let ShellRoute::BackgroundLog(find) = self.adapter.shell_route
            && call.origin.state.redactor().is_some()
            && let Some((log, process)) = self.host().and_then(|host| find(&host, call))
        {
            background_log::mask(&log, process, &(self.program)()?, &self.project)?;
        }
        Ok(PostToolUseReply::new())
    }
}

impl ShellMasking {
    /// `None` on Windows, and if the host has never run for this user, as when a person tries a
    /// hook by hand.
    fn host(&self) -> Option<HostSettings> {
        let host = HostSettings::discover(self.adapter, &self.project);
        host.filter(|host| cfg!(unix) && host.user_folder().is_dir())
    }

    /// Returns the script's path. It is replaced in one step, since a command may be reading it.
    fn write_script(
        &self,
        host: &HostSettings,
        route: &StartupScript,
        session: &str,
    ) -> Result<Option<PathBuf>, HookError> {
        let Some(file) = host.session_script(session) else { return Ok(None) };
        let script = SessionScript::new(&(self.program)()?, &self.project, session)?;
        let script = (route.complete)(&script);
        if fs::read(&file).is_ok_and(|old| old == script.as_bytes()) {
            return Ok(Some(file));
        }
        (self.create_key)();
        let folder = host.sessions_folder();
        let replace = || {
            tenter_home::create_private(&folder)?;
            tenter_home::remove_old_files(&folder, "", KEEP_SCRIPTS);
            tenter_home::replace_file(&file, script.as_bytes())
        };
        replace().map_err(|error| SettingsError::new(&file, error))?;
        (route.write_shared)(host)?;
        Ok(Some(file))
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
