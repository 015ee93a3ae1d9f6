//! The settings of VS Code that turn hooks off.

use std::env;
use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::CstRootNode;
use serde_json::Value;

use crate::{HostSettings, SettingsError};

/// Below the user's home, on Linux, macOS, Windows and a remote machine.
pub(super) const USER_FOLDERS: [&str; 4] = [
    ".config/Code/User",
    "Library/Application Support/Code/User",
    "AppData/Roaming/Code/User",
    ".vscode-server/data/Machine",
];

/// The places in `chat.hookFilesLocations` from which tenter's hooks come.
const HOOK_FOLDERS: [&str; 2] = [".github/hooks", "~/.copilot/hooks"];

pub(super) fn off_switches(host: &HostSettings) -> Vec<String> {
    let home = env::home_dir().into_iter().flat_map(|home| USER_FOLDERS.map(|it| home.join(it)));
    let folders = [host.project.root().join(".vscode")].into_iter().chain(home);
    folders.map(|folder| folder.join("settings.json")).flat_map(off_switches_in).collect()
}

fn off_switches_in(file: PathBuf) -> Vec<String> {
    let settings = read_jsonc(&file).unwrap_or_default();
    let chat = |key: &str| settings.get(format!("chat.{key}")).unwrap_or(&settings["chat"][key]);
    let mut keys =
        Vec::from_iter((chat("useHooks") == false).then(|| "`chat.useHooks`".to_owned()));
    let closed = HOOK_FOLDERS.iter().filter(|folder| chat("hookFilesLocations")[folder] == false);
    keys.extend(closed.map(|folder| format!("{folder} in `chat.hookFilesLocations`")));
    let sentence = |key| format!("{key} is false in {}, so VS Code skips hooks", file.display());
    keys.into_iter().map(sentence).collect()
}

/// VS Code allows comments and trailing commas. A missing file holds nothing.
pub(super) fn read_jsonc(file: &Path) -> Result<Value, SettingsError> {
    let text = crate::setup::read_text(file)?;
    let root = CstRootNode::parse(text.trim_start_matches('\u{feff}'), &ParseOptions::default());
    Ok(root.map_err(|error| SettingsError::new(file, error))?.to_serde_value().unwrap_or_default())
}
