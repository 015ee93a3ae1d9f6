//! Reads a tool's effects from its arguments.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use serde_json::Value;
use tenter_hooks::{Action, Shell};

use super::Patch;

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// A call's effects, or what is wrong with its arguments.
pub(crate) type Actions = Result<Vec<Action>, String>;

/// The arguments themselves, where an older Copilot sent them as a string of JSON.
pub(crate) fn decoded(args: &Value) -> Cow<'_, Value> {
    match args.as_str().map(crate::json::parse) {
        Some(Ok(inner @ (Value::Object(_) | Value::String(_)))) => Cow::Owned(inner),
        _ => Cow::Borrowed(args),
    }
}

/// The path that a `file:` address stands for.
pub(crate) fn file_at(address: &str) -> Option<PathBuf> {
    let (_, rest) = address.split_once(':').filter(|it| it.0.eq_ignore_ascii_case("file"))?;
    let path = rest.strip_prefix("//").map_or(Some(rest), |rest| rest.get(rest.find('/')?..))?;
    let path = percent_decode_str(path.split(['?', '#']).next()?).decode_utf8_lossy();
    Some(crate::editor::native_path(&path))
}

/// The arguments of one call. Each method takes the keys under which this host sends them.
#[derive(Clone, Copy)]
pub(crate) struct Args<'a>(pub(crate) &'a Value);

impl<'a> Args<'a> {
    pub(crate) fn text(self, key: &str) -> Result<&'a str, String> {
        self.optional(key)?.ok_or_else(|| format!("`{key}` is missing"))
    }

    pub(crate) fn optional(self, key: &str) -> Result<Option<&'a str>, String> {
        match (self.0, &self.0[key]) {
            (_, Value::String(text)) => Ok(Some(text)),
            (Value::Object(_) | Value::Null, Value::Null) => Ok(None),
            (Value::Object(_), _) => Err(format!("`{key}` is not text")),
            _ => Err("there is no JSON object".to_owned()),
        }
    }

    /// Every text under these keys, each of which may hold one or a list.
    pub(crate) fn all(self, keys: &[&str]) -> Result<Vec<&'a str>, String> {
        let mut texts = Vec::new();
        for key in keys {
            let Value::Array(items) = &self.0[key] else {
                texts.extend(self.optional(key)?);
                continue;
            };
            for item in items {
                texts.push(item.as_str().ok_or_else(|| format!("`{key}` holds more than text"))?);
            }
        }
        Ok(texts)
    }

    pub(crate) fn run(self, shell: Shell, command: &str, folder: Option<&str>) -> Actions {
        let cwd = folder.map(|key| self.optional(key)).transpose()?.flatten().map(PathBuf::from);
        Ok(vec![Action::Run { command: self.text(command)?.to_owned(), shell, cwd }])
    }

    pub(crate) fn read(self, path: &str) -> Actions {
        Ok(vec![Action::Read { path: self.text(path)?.into() }])
    }

    pub(crate) fn write(self, path: &str, text: &str) -> Actions {
        let text = self.optional(text)?.unwrap_or_default().to_owned();
        Ok(vec![Action::Write { path: self.text(path)?.into(), text, replaced: String::new() }])
    }

    pub(crate) fn edit(self, path: &str, old: &str, new: &str) -> Actions {
        let text = self.optional(new)?.unwrap_or_default().to_owned();
        let replaced = self.0[old].as_str().unwrap_or_default().to_owned();
        Ok(vec![Action::Write { path: self.text(path)?.into(), text, replaced }])
    }

    pub(crate) fn search(self, paths: &[&str], glob: &str) -> Actions {
        let glob = self.optional(glob)?.filter(|glob| !glob.is_empty());
        let search = |path: &str| Action::Search { path: path.into(), glob: glob.map(Into::into) };
        Ok(self.folders(paths)?.into_iter().map(search).collect())
    }

    /// Lists folders. A pattern may lead elsewhere, as `../other/*` and `/etc/*` do.
    pub(crate) fn list(self, paths: &[&str], pattern: &str) -> Actions {
        let (fixed, _) = split_pattern(self.optional(pattern)?.unwrap_or_default());
        let list = |folder| Action::List { path: joined(folder, fixed) };
        Ok(self.folders(paths)?.into_iter().map(list).collect())
    }

    /// Reads every file that these paths and patterns name.
    pub(crate) fn read_matching(self, patterns: &[&str]) -> Actions {
        let read = |pattern| match split_pattern(pattern) {
            (path, "") => Action::Search { path: path.into(), glob: None },
            (fixed, glob) => Action::Search { path: joined(".", fixed), glob: Some(glob.into()) },
        };
        Ok(self.all(patterns)?.into_iter().map(read).collect())
    }

    pub(crate) fn fetch(self, url: &str) -> Actions {
        Ok(vec![Action::Fetch { url: self.text(url)?.to_owned() }])
    }

    pub(crate) fn patch(self) -> Actions {
        Patch(self.patch_text().ok_or("there is no patch")?).actions()
    }

    pub(super) fn patch_text(self) -> Option<&'a str> {
        let keyed = || {
            ["input", "patch", "patchText", "command"].iter().find_map(|key| self.0[key].as_str())
        };
        self.0.as_str().or_else(keyed)
    }

    fn folders(self, keys: &[&str]) -> Result<Vec<&'a str>, String> {
        let folders = self.all(keys)?;
        let or_here = |folder: &'a str| if folder.is_empty() { "." } else { folder };
        Ok(if folders.is_empty() { vec!["."] } else { folders.into_iter().map(or_here).collect() })
    }
}

/// A pattern, and each of its parts if it may be a list such as `*.md, *.{js,ts}`.
pub(crate) fn listed_patterns(pattern: &str) -> Vec<&str> {
    let mut depth = 0;
    let parts = pattern.split(|character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        depth == 0 && matches!(character, ',' | ' ')
    });
    [pattern].into_iter().chain(parts.filter(|part| !part.is_empty() && *part != pattern)).collect()
}

/// Splits a pattern before its first component that has a wildcard.
fn split_pattern(pattern: &str) -> (&str, &str) {
    let Some(wildcard) = pattern.find(WILDCARDS) else { return (pattern, "") };
    pattern.split_at(pattern[..wildcard].rfind('/').map_or(0, |slash| slash + 1))
}

fn joined(folder: &str, below: &str) -> PathBuf {
    match (folder, below) {
        (_, "") => folder.into(),
        (".", _) => below.into(),
        _ => Path::new(folder).join(below),
    }
}
