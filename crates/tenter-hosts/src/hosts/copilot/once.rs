//! Judges and records a call once, however many ways lead Copilot to tenter.
//!
//! Copilot runs the user's hooks, then the repository's, then those in Claude Code's settings,
//! and last of all a relay's. A file hook stands down only on evidence that one of the others
//! serves this very session: a variable or a settings file alone proves nothing.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io};

use tenter_home::Claim;

use super::ADAPTER;
use crate::adapter::Payload;
use crate::hosts::{claude, cursor, vscode};
use crate::setup::HookProcess;
use crate::{HostEvent, Scope};

/// Losing a mark costs nothing: the next call of its session leaves another.
const MARKS_ARE_KEPT: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// Copilot's own event, if it is Copilot that runs this hook of Claude Code's.
///
/// Each may inherit the other's variables, so the payload tells them apart.
pub(super) fn borrowed_event(called: HostEvent, payload: &Payload) -> Option<HostEvent> {
    let has = |key| payload.contains_key(key);
    let is_copilots = has("timestamp")
        && (!has("transcript_path") || has("stop_reason"))
        && !cursor::is_sender(payload)
        && !vscode::is_sender(payload);
    let is_borrowed = is_copilots && called.adapter.host.name == claude::HOST.name;
    ADAPTER.event_for(called.role).filter(|_| is_borrowed)
}

pub(super) fn is_served_elsewhere(run: &HookProcess<'_>) -> bool {
    let HookProcess { data, session_ids: ids, settings, borrowed, .. } = *run;
    let Some(session) = ids.first() else { return false };
    if ids.iter().any(|id| Claim::is_held(data, id)) {
        return true;
    }
    let Some(settings) = settings else { return false };
    let claudes = settings.project.root().join(claude::ADAPTER.setup.project_file);
    let files = [settings.file(Scope::User), settings.file(Scope::Project), claudes];
    let Some(place) = own_place(&files, borrowed) else { return false };

    let mark = |place: usize| mark(data, session, place);
    // A session may be resumed after the hooks that left a mark have been taken out.
    if (0..place).any(|earlier| mark(earlier).exists() && files[earlier].exists()) {
        return true;
    }
    if files[place + 1..].iter().any(|later| later.exists()) {
        // Without the mark the call is judged twice, which is safe.
        let _ = leave(&mark(place));
    }
    false
}

/// Which of the files, in the order in which Copilot runs them, this hook comes from.
fn own_place(files: &[PathBuf; 3], borrowed: bool) -> Option<usize> {
    if borrowed {
        return Some(2);
    }
    let folder = env::var_os("COPILOT_HOOK_DIR").map(PathBuf::from);
    files[..2].iter().position(|file| match &folder {
        Some(folder) => file.parent() == Some(folder),
        None => file.exists(),
    })
}

fn mark(data: &Path, session: &str, place: usize) -> PathBuf {
    data.join("served").join(format!("{}.{place}", blake3::hash(session.as_bytes())))
}

fn leave(mark: &Path) -> io::Result<()> {
    let Some(folder) = mark.parent().filter(|_| !mark.exists()) else { return Ok(()) };
    tenter_home::create_private(folder)?;
    File::create(mark)?;
    tenter_home::remove_old_files(folder, "", MARKS_ARE_KEPT);
    Ok(())
}
