//! Sets and clears single keys in a host's settings, and keeps all else as the user wrote it.

use std::path::Path;

use toml_edit::{DocumentMut, Item, Table, TableLike};

use super::SettingsError;
use super::files::{SettingsFile, read_text, without_bom, write_or_remove};

/// Sets a flag in an object of a JSON file. `None` clears it, and an object that it leaves empty.
pub(crate) fn set_json(
    file: &Path,
    [object, key]: [&str; 2],
    value: Option<bool>,
) -> Result<(), SettingsError> {
    let file = SettingsFile::read(file, "{}\n", true)?;
    let (settings, no_object) = (&file.object, || file.error(format!("`{object}` is no object")));
    let flags = settings.object_value_or_create(object).ok_or_else(no_object)?;
    if let Some(old) = flags.get(key) {
        old.remove();
    }
    if let Some(value) = value {
        flags.append(key, value.into());
    }
    if let Some(empty) = settings.get(object).filter(|_| flags.properties().is_empty()) {
        empty.remove();
    }
    file.save().map(drop)
}

/// Sets a key in a table of a TOML file. `None` clears it, and the tables that it leaves empty.
pub(crate) fn set_toml(
    file: &Path,
    [outer, inner]: [&str; 2],
    key: &str,
    value: Option<&str>,
) -> Result<(), SettingsError> {
    let original = read_text(file)?;
    let document = without_bom(&original).parse::<DocumentMut>();
    let mut document = document.map_err(|error| SettingsError::new(file, error.message()))?;
    let no_table = || SettingsError::new(file, format!("`{outer}.{inner}` is not a table"));
    let outer_table = table(document.as_table_mut(), outer).ok_or_else(no_table)?;
    let inner_table = table(outer_table, inner).ok_or_else(no_table)?;
    match value {
        Some(value) => inner_table.insert(key, toml_edit::value(value)),
        None => inner_table.remove(key),
    };
    if inner_table.is_empty() {
        outer_table.remove(inner);
    }
    if outer_table.is_empty() {
        document.remove(outer);
    }
    // toml_edit writes line feeds only.
    let line_end = if original.contains("\r\n") { "\r\n" } else { "\n" };
    let text = document.to_string().replace("\r\n", "\n").replace('\n', line_end);
    write_or_remove(file, &text, text.trim().is_empty()).map(drop)
}

fn table<'a>(parent: &'a mut dyn TableLike, name: &str) -> Option<&'a mut dyn TableLike> {
    if !parent.contains_key(name) {
        let mut new = Table::new();
        new.set_implicit(true);
        parent.insert(name, Item::Table(new));
    }
    parent.get_mut(name)?.as_table_like_mut()
}
