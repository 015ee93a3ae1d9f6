//! Reads and writes a host's settings without disturbing what the user wrote.

use std::fmt::Display;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstObject, CstRootNode};
use serde_json::Value;

use super::{Change, Setup};

/// JSON, and nothing beyond it but comments.
const WITH_COMMENTS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_loose_object_property_names: false,
    allow_trailing_commas: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// A settings file that cannot be read, understood or written. It is left as it was.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", file.display())]
pub struct SettingsError {
    file: PathBuf,
    cause: String,
}

impl SettingsError {
    pub(crate) fn new(file: &Path, cause: impl Display) -> Self {
        Self { file: file.to_owned(), cause: cause.to_string() }
    }
}

/// A JSON file that is being edited, with its comments, layout and order of keys.
pub(super) struct SettingsFile {
    pub(super) object: CstObject,
    root: CstRootNode,
    path: PathBuf,
    original: String,
    blank: &'static str,
}

impl SettingsFile {
    /// Reads it as strictly as its host does. A missing or empty file holds nothing.
    pub(super) fn open(path: &Path, setup: &Setup) -> Result<Self, SettingsError> {
        Self::read(path, setup.blank, setup.allows_comments)
    }

    /// `blank` is the file's text when it holds nothing.
    pub(super) fn read(
        path: &Path,
        blank: &'static str,
        allows_comments: bool,
    ) -> Result<Self, SettingsError> {
        let original = read_text(path)?;
        let text = Some(without_bom(&original)).filter(|text| !text.trim().is_empty());
        let text = text.unwrap_or(blank);
        let invalid = |error: &dyn Display| {
            SettingsError::new(path, format!("it is not JSON that its host can read: {error}"))
        };
        if !allows_comments {
            serde_json::from_str::<Value>(text).map_err(|error| invalid(&error))?;
        }
        let root = CstRootNode::parse(text, &WITH_COMMENTS).map_err(|error| invalid(&error))?;
        let object = root.object_value_or_create();
        let object = object.ok_or_else(|| SettingsError::new(path, "it holds no JSON object"))?;
        Ok(Self { object, root, path: path.to_owned(), original, blank })
    }

    pub(super) fn error(&self, cause: impl Display) -> SettingsError {
        SettingsError::new(&self.path, cause)
    }

    /// The text that it had when it was opened. `None` if there was no file.
    pub(super) fn original(&self) -> Option<&str> {
        self.path.exists().then_some(&self.original)
    }

    /// Keeps `original` in `folder` for [`restore`](Self::restore), unless saving would give it.
    pub(super) fn remember(&self, original: &str, folder: &Path) -> io::Result<()> {
        if self.root.to_string() == original && !self.is_blank() {
            return Ok(());
        }
        tenter_home::create_private(folder)?;
        fs::write(self.copy_in(folder), original)
    }

    /// Writes back the original that was kept for the present text. Returns whether there was one.
    pub(super) fn restore(&self, folder: &Path) -> Result<bool, SettingsError> {
        let copy = self.copy_in(folder);
        let Ok(original) = fs::read_to_string(&copy) else { return Ok(false) };
        write_file(&self.path, &original)?;
        fs::remove_file(&copy).map_err(|error| SettingsError::new(&copy, error))?;
        Ok(true)
    }

    fn copy_in(&self, folder: &Path) -> PathBuf {
        let key = format!("{}\0{}", self.path.display(), self.root);
        folder.join(blake3::hash(key.as_bytes()).to_hex().as_str())
    }

    fn is_blank(&self) -> bool {
        self.root
            .to_string()
            .split_whitespace()
            .flat_map(str::chars)
            .eq(self.blank.split_whitespace().flat_map(str::chars))
    }

    /// Writes it with no byte order mark, which some hosts cannot read and none needs.
    pub(super) fn save(self) -> Result<Change, SettingsError> {
        let text = self.root.to_string();
        if text == self.original {
            return Ok(Change::None);
        }
        write_or_remove(&self.path, &text, self.is_blank())
    }
}

/// A file that holds nothing is removed, unless it is a link.
pub(super) fn write_or_remove(
    path: &Path,
    text: &str,
    is_blank: bool,
) -> Result<Change, SettingsError> {
    if !is_blank || path.is_symlink() {
        return write_file(path, text).map(|()| Change::Written);
    }
    fs::remove_file(path).map_err(|error| SettingsError::new(path, error))?;
    Ok(Change::Deleted)
}

/// The content of a JSON or TOML file. A missing one holds an empty object.
pub(crate) fn read_settings(path: &Path) -> Result<Value, SettingsError> {
    let text = read_text(path)?;
    let text = without_bom(&text);
    if path.extension().is_some_and(|extension| extension == "toml") {
        return toml::from_str(text).map_err(|error| SettingsError::new(path, error.message()));
    }
    let root = CstRootNode::parse(text, &WITH_COMMENTS)
        .map_err(|error| SettingsError::new(path, error))?;
    Ok(root.to_serde_value().unwrap_or_else(|| serde_json::Map::new().into()))
}

pub(super) fn names_tenter(path: &Path) -> bool {
    read_text(path).is_ok_and(|text| text.contains("tenter"))
}

/// The value under a key such as `features.hooks`.
pub(super) fn setting<'a>(settings: &'a Value, key: &str) -> Option<&'a Value> {
    key.split('.').try_fold(settings, |table, name| table.get(name))
}

/// Replaces a file in one step. A link stays a link, and the permissions stay as they are.
pub fn write_file(path: &Path, text: &str) -> Result<(), SettingsError> {
    let replace = || {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let Ok(target) = path.canonicalize() else { return fs::write(path, text) };
        let mut draft = tempfile::NamedTempFile::new_in(target.parent().unwrap_or(folder))?;
        draft.write_all(text.as_bytes())?;
        draft.as_file().set_permissions(target.metadata()?.permissions())?;
        draft.persist(target).map(drop).map_err(io::Error::from)
    };
    replace().map_err(|error| SettingsError::new(path, error))
}

pub(crate) fn read_text(path: &Path) -> Result<String, SettingsError> {
    let text = match fs::metadata(path) {
        Ok(file) if file.is_file() => fs::read_to_string(path),
        Ok(_) => Err(io::Error::other("it is not a regular file")),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        Err(error) => Err(error),
    };
    text.map_err(|error| SettingsError::new(path, error))
}

pub(super) fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}
