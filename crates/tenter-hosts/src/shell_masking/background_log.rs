//! Masks the log that a host keeps of a background command.
//!
//! The host writes through the file that it opened, and reads by name. So the name is given to a
//! masked copy, which another process keeps up to date from the now nameless original.

use std::fs::File;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::NamedTempFile;

pub(super) fn mask(log: &Path, process: i32, program: &Path, project: &Path) -> io::Result<()> {
    let original = match File::open(log) {
        // The command ended before the host moved it to the background.
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        opened => opened?,
    };
    let copy = NamedTempFile::new_in(log.parent().unwrap_or(log))?.persist(log)?;
    let mut follower = Command::new(program);
    follower.args(["mask-output", "--follow", &process.to_string(), "--project"]).arg(project);
    // It must outlive the hook, whose streams the host waits for.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut follower, 0);
    follower.stdin(original).stdout(copy).stderr(Stdio::null()).spawn().map(drop)
}
