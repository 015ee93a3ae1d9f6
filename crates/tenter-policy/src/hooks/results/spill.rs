//! Output that Copilot saved to a file of its own. From about 20 KB on it shows the hook and the
//! model only the first 500 characters, which rarely hold the error.

use std::io::Read;
use std::path::Path;

use super::MAX_WHOLE_BYTES;
use crate::files;

pub(super) struct Spill<'t> {
    file: &'t Path,
    /// The line on a command's exit status, which is not in the file.
    status: Option<&'t str>,
}

impl<'t> Spill<'t> {
    pub(super) fn announced_in(result: &'t str) -> Option<Self> {
        let announcement =
            result.strip_prefix("Output too large to read at once")?.lines().next()?;
        let file = Path::new(announcement.split_once("Saved to: ")?.1.trim_end());
        // Any program can print such a line. It must not make tenter read out some other file.
        let is_copilots = file.is_absolute()
            && file.file_name()?.to_str()?.contains("copilot-tool-output-")
            && !file.is_symlink();
        let status =
            result.lines().last().filter(|line| line.starts_with('<') && line.ends_with('>'));
        is_copilots.then_some(Self { file, status })
    }

    pub(super) fn read(&self) -> Option<String> {
        let file = files::open_regular(self.file).ok()?;
        if file.metadata().ok()?.len() > MAX_WHOLE_BYTES as u64 {
            return None;
        }
        let mut bytes = Vec::new();
        file.take(MAX_WHOLE_BYTES as u64).read_to_end(&mut bytes).ok()?;
        if let Some(status) = self.status {
            bytes.extend((!bytes.ends_with(b"\n")).then_some(b'\n'));
            bytes.extend(status.bytes());
        }
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }
}
