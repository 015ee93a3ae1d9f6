//! Runs a real host offline in a throwaway home, which may have a copy of the user's hooks and trust.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::{HostSettings, Scope, SettingsError, entries, files, read_settings, write_file};
use crate::Adapter;

/// A host's command-line program, and how it is run with no account.
pub struct Cli {
    /// The npm package that it comes in.
    pub package: &'static str,
    /// The version that the tests run.
    pub tested_version: &'static str,
    /// Copies to an isolated host those of the user's settings that decide whether the hooks run.
    pub(crate) copy_settings: fn(&HostSettings, &mut IsolatedHost) -> Result<(), SettingsError>,
    /// Runs one prompt offline, given a throwaway home, a scripted model's origin and the prompt.
    pub(crate) launch: fn(&Path, &str, &str) -> Launch,
    /// The tool and the arguments with which a model runs a command.
    pub(crate) shell_call: fn(&str) -> (&'static str, Value),
}

/// A host in a throwaway home. It must be one of [`Adapter::clis`].
pub struct IsolatedHost {
    /// The settings that the host will find there.
    pub settings: HostSettings,
    home: PathBuf,
    passed_on: Vec<(&'static str, OsString)>,
}

/// The arguments, variables and settings under which a host talks to a scripted model alone.
pub(crate) struct Launch {
    args: Vec<String>,
    env: Vec<(&'static str, OsString)>,
    user_settings: Option<Value>,
}

impl IsolatedHost {
    /// A host that starts in `folder`, with whatever settings `home` holds.
    pub fn new(adapter: &'static Adapter, folder: &Path, home: &Path) -> Self {
        let settings = HostSettings::in_home(adapter, folder, home);
        Self { settings, home: home.to_owned(), passed_on: Vec::new() }
    }

    /// A host in the empty folder `home` that runs tenter's hooks if it does with `real`.
    ///
    /// It takes the hooks, the trust and the switches, and no key, server or model of the user's.
    pub fn like(real: &HostSettings, home: &Path) -> Result<Self, SettingsError> {
        let mut isolated = Self::new(real.adapter, &real.folder, home);
        (isolated.cli().copy_settings)(real, &mut isolated)?;
        Ok(isolated)
    }

    /// Makes `command`, which names the host and has a clean environment, send one prompt to the
    /// scripted model at `model_url`.
    pub fn prepare(
        &self,
        command: &mut Command,
        model_url: &str,
        prompt: &str,
    ) -> Result<(), SettingsError> {
        let origin = model_url.trim_end_matches("/v1");
        let launch = (self.cli().launch)(&self.home, origin, prompt);
        if let Some(more) = launch.user_settings {
            let file = self.settings.file(Scope::User);
            let mut settings = read_settings(&file)?;
            merge(&mut settings, more);
            write_file(&file, &settings.to_string())?;
        }
        command.args(launch.args).envs(launch.env).envs(self.passed_on.iter().cloned());
        command.current_dir(&self.settings.folder);
        Ok(())
    }

    /// The tool and the arguments with which the host's model runs a command.
    pub fn shell_call(&self, command: &str) -> (&'static str, Value) {
        (self.cli().shell_call)(command)
    }

    fn cli(&self) -> &'static Cli {
        self.settings.adapter.cli.as_ref().expect("only a host with a program is isolated")
    }

    pub(crate) fn pass_on(&mut self, variables: &[&'static str]) {
        self.passed_on
            .extend(variables.iter().filter_map(|&name| Some((name, env::var_os(name)?))));
    }

    /// Makes the host start in a subfolder of an empty repository.
    pub(crate) fn use_empty_project(&mut self) -> Result<(), SettingsError> {
        let root = self.home.join("project");
        write_file(&root.join(".git/HEAD"), "ref: refs/heads/main\n")?;
        let start = root.join("start");
        std::fs::create_dir_all(&start).map_err(|error| SettingsError::new(&start, error))?;
        self.settings = HostSettings::in_home(self.settings.adapter, &start, &self.home);
        Ok(())
    }
}

impl Launch {
    pub(crate) fn new(args: &[&str]) -> Self {
        let args = args.iter().map(|&arg| arg.to_owned()).collect();
        Self { args, env: Vec::new(), user_settings: None }
    }

    pub(crate) fn env(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.env.push((name, value.into()));
        self
    }

    /// What must be in the user's file beside the hooks.
    pub(crate) fn user_settings(self, settings: Value) -> Self {
        Self { user_settings: Some(settings), ..self }
    }
}

impl HostSettings {
    /// Copies tenter's own hooks from one JSON file to another, and these keys with them.
    pub(crate) fn copy_hooks(
        &self,
        from: &Path,
        to: &Path,
        keys: &[&str],
    ) -> Result<(), SettingsError> {
        let mut kept = picked(&read_settings(from)?, &[keys, &["version", "hooks"]].concat());
        if let Some(hooks) = kept.get_mut("hooks") {
            entries::keep_ours(hooks, self.adapter);
        }
        write_file(to, &kept.to_string())
    }
}

/// Copies these keys from one JSON file to another.
pub(crate) fn copy_keys(from: &Path, to: &Path, keys: &[&str]) -> Result<(), SettingsError> {
    write_file(to, &picked(&read_settings(from)?, keys).to_string())
}

fn merge(settings: &mut Value, more: Value) {
    match (settings, more) {
        (Value::Object(table), Value::Object(more)) => {
            for (key, value) in more {
                merge(table.entry(key).or_insert(Value::Null), value);
            }
        }
        (setting, value) => *setting = value,
    }
}

fn picked(settings: &Value, keys: &[&str]) -> Value {
    let mut kept = json!({});
    for key in keys {
        if let Some(value) = files::setting(settings, key) {
            key.split('.').fold(&mut kept, |table, name| &mut table[name]).clone_from(value);
        }
    }
    kept
}
