//! Reaches Codex's shells through the variables that its settings give them.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::setup::{read_settings, set_toml};
use crate::shell_masking::{StartupScript, startup_files};
use crate::{HostSettings, Scope, SettingsError};

pub(super) static STARTUP_SCRIPT: StartupScript = StartupScript {
    complete: startup_files::for_the_hosts_shell,
    write_shared,
    install,
    remove,
    missing,
    ..StartupScript::PLAIN
};

const VARIABLES: [&str; 2] = ["shell_environment_policy", "set"];

/// Bash expands this, so a project's settings hold on every machine.
const BASH_ENV: &str = "${CODEX_HOME:-~/.codex}/tenter/startup.sh";

/// Codex's sandbox makes stdin look like a remote login, for which a top-level bash skips `BASH_ENV`.
const SHLVL: &str = "1";

fn write_shared(host: &HostSettings) -> Result<(), SettingsError> {
    startup_files::write(host, "CODEX_SESSION_ID")
}

/// zsh does not expand `ZDOTDIR`, so that variable can stand only in the user's own settings.
fn install(host: &HostSettings, scope: Scope) -> Result<Option<String>, SettingsError> {
    write_shared(host)?;
    let mut files = Vec::new();
    for scope in Scope::ALL.into_iter().filter(|&other| other == Scope::User || other == scope) {
        let file = config(host, scope);
        // A value of the user's own stays, and `doctor` reports it.
        let known = variables_in(&file)?;
        for (name, value) in variables(host, scope).filter(|(name, _)| known[name].is_null()) {
            set_toml(&file, VARIABLES, name, Some(&value))?;
        }
        files.push(file.display().to_string());
    }
    Ok(Some(format!("Commands' output is masked by variables in {}", files.join(" and "))))
}

fn remove(host: &HostSettings, scope: Scope) -> Result<(), SettingsError> {
    let file = config(host, scope);
    let known = variables_in(&file)?;
    let is_ours =
        |(name, value): &(&str, String)| known["BASH_ENV"] == BASH_ENV && known[name] == *value;
    let mut ours = variables(host, scope).filter(is_ours);
    ours.try_for_each(|(name, _)| set_toml(&file, VARIABLES, name, None))
}

fn missing(host: &HostSettings) -> Option<&'static str> {
    let hides_variables = |scope| {
        let settings = read_settings(&config(host, scope)).unwrap_or_default();
        let (policy, needed) = (&settings[VARIABLES[0]], ["BASH_ENV", "SHLVL", "ZDOTDIR"]);
        let kept = policy["include_only"].as_array().filter(|kept| !kept.is_empty());
        kept.is_some_and(|kept| needed.into_iter().any(|name| !kept.contains(&name.into())))
    };
    if Scope::ALL.into_iter().any(hides_variables) {
        return Some(", and add BASH_ENV, SHLVL and ZDOTDIR to `include_only` in config.toml");
    }
    let [users, projects] =
        Scope::ALL.map(|scope| variables_in(&config(host, scope)).unwrap_or_default());
    let mut ours = variables(host, Scope::User).filter(|(name, _)| *name != "SHLVL");
    let is_in_force = |(name, value): (&str, String)| {
        users[name] == value && (projects[name].is_null() || projects[name] == value)
    };
    (!ours.all(is_in_force)).then_some(
        " on this machine, with no BASH_ENV or ZDOTDIR of your own in `shell_environment_policy.set`",
    )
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
