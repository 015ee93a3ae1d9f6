//! Real text to measure on.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use serde_json::Value;

/// The source folders of every crate that the workspace depends on, for any platform.
pub(crate) fn dependency_folders() -> Result<Vec<PathBuf>, Box<dyn Error>> {
    let cargo = Command::new(env!("CARGO")).args(["metadata", "--format-version=1"]).output()?;
    if !cargo.status.success() {
        return Err(String::from_utf8_lossy(&cargo.stderr).into());
    }
    let metadata: Value = serde_json::from_slice(&cargo.stdout)?;
    let packages = metadata["packages"].as_array().ok_or("cargo listed no packages")?;
    let fetched = packages.iter().filter(|package| !package["source"].is_null());
    Ok(fetched
        .filter_map(|package| {
            Some(Path::new(package["manifest_path"].as_str()?).parent()?.to_owned())
        })
        .collect())
}

/// Calls `visit` with each UTF-8 file under `folder`, in order of name.
pub(crate) fn each_text(folder: &Path, visit: &mut impl FnMut(&Path, &str)) -> io::Result<()> {
    let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let (path, kind) = (entry.path(), entry.file_type()?);
        if kind.is_dir() {
            each_text(&path, visit)?;
        } else if kind.is_file()
            && let Ok(text) = String::from_utf8(fs::read(&path)?)
        {
            visit(&path, &text);
        }
    }
    Ok(())
}
