//! Finds the packages of a monorepo.

use std::fs;
use std::path::{Path, PathBuf};

use super::manifests;

/// Deep enough for `apps/api` and `packages/@acme/ui`.
const MAX_DEPTH: usize = 3;
const MAX_ENTRIES: usize = 2000;
/// More would crowd the model's context.
const MAX_PACKAGES: usize = 20;

/// Their manifests belong to dependencies, build output or samples.
const SKIPPED: &str = "node_modules vendor third_party target build dist out venv tmp storage \
    example examples sample samples test tests testdata fixtures";

/// The folders below `folder` whose manifests add something to those above, the nearest first.
pub(super) fn below(folder: &Path) -> Vec<PathBuf> {
    let (mut found, mut level, mut budget) = (Vec::new(), vec![folder.to_owned()], MAX_ENTRIES);
    let above = manifests::read(folder);
    for _ in 0..MAX_DEPTH {
        let entries = level.iter().filter_map(|parent| fs::read_dir(parent).ok()).flatten();
        let entries = entries.take(budget).inspect(|_| budget -= 1).flatten();
        level = entries.filter(may_hold_packages).map(|entry| entry.path()).collect();
        level.sort();
        let adds =
            |path: &&PathBuf| manifests::read(path).iter().any(|stack| stack.adds_to(&above));
        found.extend(level.iter().filter(adds).take(MAX_PACKAGES - found.len()).cloned());
    }
    found
}

/// A package's name reaches the model, so it must be a plain one.
fn may_hold_packages(entry: &fs::DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy().into_owned();
    entry.file_type().is_ok_and(|kind| kind.is_dir())
        && name.len() <= 40
        && name.chars().all(|c| c.is_alphanumeric() || "-_.@".contains(c))
        && !name.starts_with('.')
        && !SKIPPED.split_whitespace().any(|skipped| skipped == name)
        && !entry.path().join(".git").exists()
}
