//! Reading and tidying files, where a path may turn out to be anything.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read};
use std::path::Path;

/// Opens a regular file. A pipe or a device is refused, since reading it may never end.
pub(crate) fn open_regular(path: &Path) -> io::Result<File> {
    require_regular(&fs::metadata(path)?)?;
    let mut options = OpenOptions::new();
    // The path may have become a pipe since the look above, and opening one waits for a writer.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(
        &mut options,
        rustix::fs::OFlags::NONBLOCK.bits().cast_signed(),
    );
    let file = options.read(true).open(path)?;
    require_regular(&file.metadata()?)?;
    Ok(file)
}

fn require_regular(metadata: &fs::Metadata) -> io::Result<()> {
    match metadata.file_type() {
        kind if kind.is_file() => Ok(()),
        kind if kind.is_dir() => Err(io::Error::other("it is a folder, not a file")),
        _ => Err(io::Error::other("it is a pipe, a socket or a device, not a file")),
    }
}

/// Reads a regular file of at most `limit` bytes, as [`clean`] text.
pub(crate) fn read_text(path: &Path, limit: usize) -> io::Result<String> {
    let file = open_regular(path)?;
    let size = usize::try_from(file.metadata()?.len()).unwrap_or(usize::MAX);
    let mut bytes = Vec::with_capacity(size.min(limit) + 1);
    file.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    require_at_most(bytes.len(), limit)?;
    let not_utf8 = |_| io::Error::other("it is not UTF-8 text; save it as UTF-8");
    String::from_utf8(bytes).map(clean).map_err(not_utf8)
}

pub(crate) fn require_at_most(size: usize, limit: usize) -> io::Result<()> {
    if size > limit {
        return Err(io::Error::other(format!("it is larger than the limit of {limit} bytes")));
    }
    Ok(())
}

/// Drops what editors and checkouts add to a text: a byte order mark and CRLF line ends.
pub(crate) fn clean(mut text: String) -> String {
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    if text.contains('\r') { text.replace("\r\n", "\n") } else { text }
}

/// Whether nothing is at `path`. A broken link, or a folder that may not be entered, is not that.
pub(crate) fn is_absent(path: &Path) -> bool {
    use io::ErrorKind::{NotADirectory, NotFound};
    fs::symlink_metadata(path).is_err_and(|error| matches!(error.kind(), NotFound | NotADirectory))
}
