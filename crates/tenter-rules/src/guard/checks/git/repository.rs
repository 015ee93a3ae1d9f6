//! Asks git about a repository, with commands that change nothing.

use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use crate::AnalyzedCall;

/// How long git may take over all the questions about one call. A host lets the tool run when its hook is late.
const GIT_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct Repository<'a> {
    pub(super) call: &'a AnalyzedCall<'a>,
    pub(super) folder: &'a str,
}

/// The files that differ from the last commit, by their paths from the root. A folder's ends in `/`.
pub(super) struct Status(Vec<String>);

impl Status {
    fn with_state(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<&str> {
        let entries = self.0.iter().filter_map(|entry| entry.split_at_checked(3));
        entries.filter(|(state, _)| is_wanted(state.trim())).map(|(_, path)| path).collect()
    }

    /// Tracked files whose content is in no commit. Bringing back a deleted file loses nothing.
    pub(super) fn changed(&self) -> Vec<&str> {
        self.with_state(|state| !matches!(state, "??" | "!!" | "D"))
    }

    pub(super) fn deleted(&self) -> Vec<&str> {
        self.with_state(|state| state == "D")
    }

    pub(super) fn untracked(&self) -> Vec<&str> {
        self.with_state(|state| state == "??")
    }

    pub(super) fn ignored(&self) -> Vec<&str> {
        self.with_state(|state| state == "!!")
    }
}

impl Repository<'_> {
    /// The state of the files that match `pathspecs`, or of all for none.
    pub(super) fn status(&self, pathspecs: &[&str]) -> Option<Status> {
        const STATUS: [&str; 8] = [
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=normal",
            "--ignored=matching",
            "--ignore-submodules=none",
            "--",
        ];
        self.ask(&[&STATUS, pathspecs].concat()).map(Status)
    }

    pub(super) fn has_time(&self) -> bool {
        self.time_left().is_some()
    }

    fn time_left(&self) -> Option<Duration> {
        GIT_TIMEOUT.checked_sub(self.call.first_asked_git.get_or_init(Instant::now).elapsed())
    }

    /// The lines or paths that git prints, or `None` if it fails or does not answer in time.
    pub(super) fn ask(&self, arguments: &[&str]) -> Option<Vec<String>> {
        let timeout = self.time_left()?;
        let mut git = Command::new("git");
        git.args([
            "--no-optional-locks",
            "-c",
            "core.fsmonitor=false",
            "-c",
            "core.quotePath=false",
            "-C",
            self.folder,
        ])
        .args(arguments);
        let mut child =
            git.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
        let (sender, receiver) = mpsc::channel();
        let mut output = child.stdout.take()?;
        thread::spawn(move || {
            let mut bytes = Vec::new();
            sender.send(output.read_to_end(&mut bytes).map(|_| bytes))
        });
        let answer = receiver.recv_timeout(timeout).ok().and_then(Result::ok);
        if answer.is_none() {
            // It may have ended meanwhile.
            let _ = child.kill();
        }
        child.wait().ok().filter(|status| status.success())?;
        Some(
            String::from_utf8_lossy(&answer?)
                .split_terminator(['\0', '\n'])
                .map(str::to_owned)
                .collect(),
        )
    }
}
