//! Reaches Copilot's shells through an extension, which alone can give a session an init script.

use std::path::PathBuf;

use tenter_hooks::PreToolUse;

use crate::setup::{read_settings, set_json, write_file};
use crate::shell_masking::{SessionScript, StartupScript, quote_text, remove_folder};
use crate::{HostSettings, Scope, SettingsError};

pub(super) static STARTUP_SCRIPT: StartupScript =
    StartupScript { complete, install, remove, missing, bypasses_hooks, ..StartupScript::PLAIN };

/// Copilot 1.0.102 loads extensions only with this flag.
const FLAG: [&str; 2] = ["enabledFeatureFlags", "EXTENSIONS"];

/// `extension.mjs` says why the restart waits in a trap.
fn complete(script: &SessionScript) -> String {
    let SessionScript { is_unmasked, restart } = script;
    format!("if {is_unmasked}; then\ntrap {} DEBUG\nfi\n", quote_text(restart))
}

/// The extension is always the user's: with `-p`, Copilot does not load a project's.
fn install(host: &HostSettings, _: Scope) -> Result<Option<String>, SettingsError> {
    if flag(host)?.is_none() {
        set_json(&settings(host), FLAG, Some(true))?;
        write_file(&flag_record(host), "")?;
    }
    write_file(&extension(host), include_str!("extension.mjs"))?;
    Ok(Some(format!(
        "Commands' output is masked by {}. For that, {} turns Copilot's extensions on, and so also \
         those of a folder that you trust.",
        extension(host).display(),
        settings(host).display()
    )))
}

fn remove(host: &HostSettings, scope: Scope) -> Result<(), SettingsError> {
    if scope == Scope::Project {
        return Ok(());
    }
    if flag_record(host).exists() {
        set_json(&settings(host), FLAG, None)?;
    }
    let extensions = host.user_folder().join("extensions");
    remove_folder(&extensions.join("tenter"))?;
    // This fails if the user has extensions of their own.
    let _ = std::fs::remove_dir(extensions);
    Ok(())
}

fn missing(host: &HostSettings) -> Option<&'static str> {
    let is_disabled = |settings: serde_json::Value| {
        settings["extensions"]["mode"] == "disabled" || settings[FLAG[0]][FLAG[1]] == false
    };
    if read_settings(&settings(host)).is_ok_and(is_disabled) {
        return Some(", and turn extensions on in Copilot's settings");
    }
    let is_installed = extension(host).is_file() && flag(host).is_ok_and(|flag| flag.is_some());
    (!is_installed).then_some(" on this machine")
}

/// Copilot shows no hook the output of a command that ends in the background.
fn bypasses_hooks(call: &PreToolUse) -> bool {
    call.tool_args["mode"] == "async" || call.tool_args["detach"] == true
}

fn flag(host: &HostSettings) -> Result<Option<bool>, SettingsError> {
    Ok(read_settings(&settings(host))?[FLAG[0]][FLAG[1]].as_bool())
}

/// Exists if tenter set the flag, and so may take it out again.
fn flag_record(host: &HostSettings) -> PathBuf {
    host.scripts_folder().join("enabled-extensions")
}

fn settings(host: &HostSettings) -> PathBuf {
    host.user_folder().join("settings.json")
}

fn extension(host: &HostSettings) -> PathBuf {
    host.user_folder().join("extensions/tenter/extension.mjs")
}
