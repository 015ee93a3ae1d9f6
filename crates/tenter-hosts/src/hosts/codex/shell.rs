//! Reaches Codex's shells through the variables that its settings give them.

use std::env;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::setup::{read_settings, set_toml, write_file};
use crate::shell_masking::{SessionScript, StartupScript, quote};
use crate::{HostSettings, Scope, SettingsError};

pub(super) static STARTUP_SCRIPT: StartupScript = StartupScript {
    complete,
    install,
    remove,
    is_installed,
    requirement: "no BASH_ENV or ZDOTDIR of your own in `shell_environment_policy.set`",
    bypasses_hooks: |_| false,
};

const VARIABLES: [&str; 2] = ["shell_environment_policy", "set"];

/// Bash expands this, so a project's settings hold on every machine.
const BASH_ENV: &str = "${CODEX_HOME:-~/.codex}/tenter/sessions/$CODEX_SESSION_ID.sh";

/// Codex's sandbox makes stdin look like a remote login, for which a top-level bash skips `BASH_ENV`.
const SHLVL: &str = "1";

/// Holds in the shell that Codex itself started, which leads a process group or a sandbox.
///
/// A shell within a command also reads the script, and what it writes to a file or a pipe must stay.
const IS_CODEXS_SHELL: &str = "[[ -n ${BASH_EXECUTION_STRING-}${ZSH_EXECUTION_STRING-} \
    && ! -f /dev/stdout && ! -f /dev/stderr ]] && { ((PPID <= 1)) || kill -0 -- -$$ 2>/dev/null; }";

fn complete(script: &SessionScript) -> String {
    let SessionScript { is_unmasked, restart } = script;
    let users_own = match inherited("BASH_ENV") {
        Some(file) => format!(
            "export BASH_ENV={file}\n\
             if [[ -n ${{BASH_VERSION-}} && -f $BASH_ENV ]]; then . \"$BASH_ENV\"; fi"
        ),
        None => "unset BASH_ENV".to_owned(),
    };
    format!("if {is_unmasked} && {IS_CODEXS_SHELL}; then\n{restart}fi\n{users_own}\n")
}

/// zsh does not expand `ZDOTDIR`, so that variable can stand only in the user's own settings.
fn install(host: &HostSettings, scope: Scope) -> Result<Vec<PathBuf>, SettingsError> {
    let (folder, mut files) = (host.scripts_folder(), Vec::new());
    let quoted = quote(&folder).map_err(|error| SettingsError::new(&folder, error))?;
    let users_own = inherited("ZDOTDIR").filter(|own| *own != quoted);
    let zshenv = format!(
        "# Written by `tenter init`.\n{}\ntenter_script={quoted}/sessions/${{CODEX_SESSION_ID-}}.sh\n{}",
        users_own.map_or("unset ZDOTDIR".to_owned(), |own| format!("ZDOTDIR={own}")),
        include_str!("zshenv.sh")
    );
    write_file(&folder.join(".zshenv"), &zshenv)?;
    for scope in Scope::ALL.into_iter().filter(|&other| other == Scope::User || other == scope) {
        let file = config(host, scope);
        // A value of the user's own stays, and `doctor` reports it.
        let known = variables_in(&file)?;
        for (name, value) in variables(host, scope).filter(|(name, _)| known[name].is_null()) {
            set_toml(&file, VARIABLES, name, Some(&value))?;
        }
        files.push(file);
    }
    Ok(files)
}

fn remove(host: &HostSettings, scope: Scope) -> Result<(), SettingsError> {
    let file = config(host, scope);
    let known = variables_in(&file)?;
    let is_ours =
        |(name, value): &(&str, String)| known["BASH_ENV"] == BASH_ENV && known[name] == *value;
    let mut ours = variables(host, scope).filter(is_ours);
    ours.try_for_each(|(name, _)| set_toml(&file, VARIABLES, name, None))
}

fn is_installed(host: &HostSettings) -> bool {
    let known = variables_in(&config(host, Scope::User)).unwrap_or_default();
    variables(host, Scope::User).all(|(name, value)| name == "SHLVL" || known[name] == value)
}

fn variables(host: &HostSettings, scope: Scope) -> impl Iterator<Item = (&'static str, String)> {
    let for_zsh = ("ZDOTDIR", host.scripts_folder().to_string_lossy().into_owned());
    let for_bash = [("BASH_ENV", BASH_ENV.to_owned()), ("SHLVL", SHLVL.to_owned())];
    for_bash.into_iter().chain((scope == Scope::User).then_some(for_zsh))
}

fn variables_in(file: &Path) -> Result<Value, SettingsError> {
    Ok(read_settings(file)?[VARIABLES[0]][VARIABLES[1]].clone())
}

fn config(host: &HostSettings, scope: Scope) -> PathBuf {
    host.file(scope).with_file_name("config.toml")
}

/// The user's own value of a variable that tenter's replaces, quoted.
fn inherited(name: &str) -> Option<String> {
    let value = env::var_os(name).filter(|value| !value.is_empty() && value != BASH_ENV)?;
    quote(Path::new(&value)).ok()
}
