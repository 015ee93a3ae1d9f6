//! Judges and records a call once, where a host runs the user's hook and the project's.
//!
//! Both get the same payload, often at the same moment. The first to note it in the session's file
//! serves the call. A hook stands down only on that evidence, since settings do not show whether
//! the host really runs the other.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::{HostSettings, Installation, Scope};
use crate::HostEvent;

/// More than a host has in flight at once.
const CALLS_REMEMBERED: usize = 128;
const FILES_ARE_KEPT: Duration = Duration::from_secs(24 * 60 * 60);

/// One run of a file hook, as far as it tells whether another serves the same call.
pub(crate) struct HookProcess<'r> {
    /// tenter's data folder.
    pub(crate) data: &'r Path,
    pub(crate) event: HostEvent,
    pub(crate) installation: Installation,
    /// The session's id and its parent's.
    pub(crate) session_ids: &'r [&'r str],
    /// Those of the host that really calls, for the folder in which the session started.
    pub(crate) settings: Option<&'r HostSettings>,
    /// The host runs this hook from another host's settings.
    pub(crate) borrowed: bool,
    pub(crate) payload: &'r [u8],
}

/// Whether a hook of another installation got this payload first.
pub(crate) fn is_second(run: &HookProcess<'_>) -> bool {
    let Some(session) = run.session_ids.first() else { return false };
    // Without the note the call is judged twice, which is safe.
    run.settings.is_some_and(|settings| settings.file(Scope::User).exists())
        && note_call(run, session).unwrap_or(false)
}

/// Each line of the file holds a call's hash, the installation that serves it, and the time.
fn note_call(run: &HookProcess<'_>, session: &str) -> io::Result<bool> {
    let folder = run.data.join("calls-v1");
    let path = folder.join(blake3::hash(session.as_bytes()).to_hex().as_str());
    if !path.exists() {
        tenter_home::create_private(&folder)?;
        tenter_home::remove_old_files(&folder, "", FILES_ARE_KEPT);
    }
    let mut file =
        File::options().read(true).write(true).create(true).truncate(false).open(path)?;
    file.lock()?;
    let mut notes = String::new();
    file.read_to_string(&mut notes)?;

    let mut hasher = blake3::Hasher::new();
    let call = hasher.update(run.event.name.as_bytes()).update(run.payload).finalize().to_hex();
    let (call, own) = (&call[..32], format!("{:?}", run.installation));
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let is_recent = |time: &str| {
        time.parse::<u64>().is_ok_and(|time| now.abs_diff(time) <= run.event.timeout().as_secs())
    };
    let mut lines: Vec<_> = notes.lines().collect();
    let earlier = lines.iter().position(|line| {
        matches!(line.split(' ').collect::<Vec<_>>()[..],
            [hash, server, time] if hash == call && server != own && is_recent(time))
    });
    let note = format!("{call} {own} {now}");
    match earlier {
        // One note excuses one hook, so the same payload again is a new call.
        Some(index) => _ = lines.remove(index),
        None => lines.push(&note),
    }
    let kept = lines[lines.len().saturating_sub(CALLS_REMEMBERED)..].join("\n");
    file.rewind()?;
    file.write_all(kept.as_bytes())?;
    file.set_len(kept.len() as u64)?;
    Ok(earlier.is_some())
}
