//! The plugin that runs the hooks, for a host that has no command hooks of its own.

use std::fs;
use std::path::{Path, PathBuf};

use super::files::read_text;
use super::{Change, HostSettings, Scope, SettingsError, write_file};

/// A file of tenter's that the host loads. It is the same on every machine.
pub(crate) struct Plugin {
    /// Its path from the folder of the file that holds the hooks.
    pub(crate) file: &'static str,
    pub(crate) text: &'static str,
}

impl HostSettings {
    /// Returns `change`, which is what became of the hooks, unless the plugin had to be written.
    pub(super) fn install_plugin(
        &self,
        scope: Scope,
        change: Change,
    ) -> Result<Change, SettingsError> {
        match self.plugin_beside(&self.file(scope)) {
            Some((file, text)) if read_text(&file)? != text => {
                write_file(&file, text).map(|()| Change::Written)
            }
            _ => Ok(change),
        }
    }

    pub(super) fn remove_plugin(&self, scope: Scope) -> Result<(), SettingsError> {
        let plugin = self.plugin_beside(&self.file(scope));
        let Some((file, _)) = plugin.filter(|(file, _)| file.is_file()) else { return Ok(()) };
        fs::remove_file(&file).map_err(|error| SettingsError::new(&file, error))?;
        // This fails if the user has plugins of their own.
        let _ = file.parent().map(fs::remove_dir);
        Ok(())
    }

    /// A sentence of warning if there are hooks, and no plugin to run them.
    pub(super) fn missing_plugin(&self, scope: Scope) -> Option<String> {
        let (file, _) = self.plugin_beside(&self.file(scope))?;
        (self.has_hooks(scope) && !file.is_file()).then(|| {
            format!("{} is missing, so no hook runs. Run `tenter init` again", file.display())
        })
    }

    /// Copies the plugin from beside one file of hooks to beside another.
    pub(crate) fn copy_plugin(&self, from: &Path, to: &Path) -> Result<(), SettingsError> {
        match self.plugin_beside(from).zip(self.plugin_beside(to)) {
            Some(((from, _), (to, _))) if from.is_file() => write_file(&to, &read_text(&from)?),
            _ => Ok(()),
        }
    }

    fn plugin_beside(&self, hooks: &Path) -> Option<(PathBuf, &'static str)> {
        let Plugin { file, text } = self.adapter.quirks.plugin.as_ref()?;
        Some((hooks.with_file_name(file), text))
    }
}
