//! Shortening long results, and keeping the whole where the agent can read it.

mod excerpt;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tenter_home::{Home, NoHome};
use tenter_hooks::{
    Action, Hook, HookError, PostToolUse, PostToolUseReply, Redact, SessionEnd, SessionEndReply,
    SessionStart, SessionStartReply, ToolResult, ToolUse,
};
use tenter_mask::Masker;

pub(crate) use excerpt::excerpt;

/// Less would leave no room beside the note on how to read the rest.
pub(crate) const MIN_RESULT_BYTES: usize = 1000;
pub(crate) const KEEP_BY_DEFAULT: Duration = Duration::from_secs(24 * 60 * 60);
/// In the data folder. The guard lets the agent read here.
pub(crate) const FOLDER: &str = "results";
pub(crate) const FILE_PREFIX: &str = "result-";
/// The largest kept result that is read back, so that a hook answers in time.
pub(crate) const MAX_WHOLE_BYTES: usize = 64 * 1024 * 1024;

/// Cuts a long result to its start, its end and its errors, failures and warnings.
///
/// The whole result is kept, masked, in tenter's data folder until it expires, and the model is
/// told how to read it. No model is called.
///
/// ```
/// # use {tenter_hooks::Hooks, tenter_policy::LongResults};
/// let hooks = Hooks::new().with(LongResults::over(8000));
/// ```
#[derive(Clone, Debug)]
pub struct LongResults {
    max_bytes: usize,
    shorten_reads: bool,
    keep: Duration,
    folder: Option<PathBuf>,
    masker: Masker,
}

impl LongResults {
    /// Shortens the results that are longer than `max_bytes` to that size, which is at least 1000.
    pub fn over(max_bytes: usize) -> Self {
        Self::in_data(max_bytes, Home::discover().ok().as_ref().map(Home::data))
    }

    pub(crate) fn in_data(max_bytes: usize, data: Option<&Path>) -> Self {
        Self {
            max_bytes: max_bytes.max(MIN_RESULT_BYTES),
            shorten_reads: false,
            keep: KEEP_BY_DEFAULT,
            folder: data.map(|data| data.join(FOLDER)),
            masker: Masker::new(),
        }
    }

    /// Whether a file that the agent asked to read is shortened too. By default it is not.
    pub fn shorten_reads(self, shorten_reads: bool) -> Self {
        Self { shorten_reads, ..self }
    }

    /// How long a whole result is kept. The default is a day.
    pub fn keep_for(self, keep: Duration) -> Self {
        Self { keep, ..self }
    }

    /// Keeps whole results in `folder`, as files named `result-*.txt`.
    pub fn folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// Masks with `masker` before anything is cut or kept, in place of [`Masker::new`].
    pub fn masker(self, masker: Masker) -> Self {
        Self { masker, ..self }
    }

    /// Reading a kept result must work, whatever the settings.
    fn is_exempt(&self, tool: &ToolUse) -> bool {
        let folder = self.folder.as_deref();
        tool.actions.iter().any(|action| match action {
            Action::Read { path } if folder.is_some_and(|folder| path.starts_with(folder)) => true,
            Action::Read { .. } => !self.shorten_reads,
            _ => false,
        })
    }

    /// Masking comes first, since a cut could leave half a secret that nothing would recognise.
    fn shorten(&self, whole: &str) -> PostToolUseReply {
        let masked = self.masker.redact(whole);
        let reply = match masked.secrets {
            0 => PostToolUseReply::new(),
            _ => PostToolUseReply::new().context(self.masker.notice()),
        };
        if masked.text.len() <= self.max_bytes {
            return reply.result(ToolResult::new(masked.text));
        }
        let note = self.note(&masked.text);
        let excerpt = excerpt(&masked.text, self.max_bytes.saturating_sub(note.len()));
        reply.result(note + &excerpt)
    }

    fn note(&self, whole: &str) -> String {
        let rest = match self.store(whole) {
            Ok(file) => format!(
                "The whole is in {} for a while: to see more, search that file or read a range \
                 of its lines, and do not repeat the call.",
                file.display()
            ),
            Err(error) => format!(
                "The whole could not be kept ({error}): to see more, repeat the call so that it \
                 gives less."
            ),
        };
        let (lines, bytes) = (whole.lines().count(), whole.len());
        format!("[tenter shortened this result of {lines} lines and {bytes} bytes. {rest}]\n")
    }

    fn store(&self, whole: &str) -> io::Result<PathBuf> {
        let folder = self.folder.as_ref().ok_or_else(|| io::Error::other(NoHome))?;
        tenter_home::create_private(folder)?;
        self.expire();
        let mut file =
            tempfile::Builder::new().prefix(FILE_PREFIX).suffix(".txt").tempfile_in(folder)?;
        file.write_all(whole.as_bytes())?;
        Ok(file.keep()?.1)
    }

    fn expire(&self) {
        self.folder
            .iter()
            .for_each(|folder| tenter_home::remove_old_files(folder, FILE_PREFIX, self.keep));
    }
}

impl Hook for LongResults {
    fn name(&self) -> &str {
        "long results"
    }

    fn session_start(&self, _: &SessionStart) -> Result<SessionStartReply, HookError> {
        self.expire();
        Ok(SessionStartReply::new())
    }

    fn post_tool_use(&self, call: &PostToolUse) -> Result<PostToolUseReply, HookError> {
        let text = call.tool_result.text();
        let saved = call.saved_output();
        if saved.is_none() && text.len() <= self.max_bytes || self.is_exempt(&call.tool_use()) {
            return Ok(PostToolUseReply::new());
        }
        let mut reply = self.shorten(saved.as_deref().unwrap_or(text));
        if let Some(result) = &mut reply.modified_result {
            result.result_for_assistant.clone_from(&call.tool_result.result_for_assistant);
        }
        Ok(reply)
    }

    fn session_end(&self, _: &SessionEnd) -> Result<SessionEndReply, HookError> {
        self.expire();
        Ok(SessionEndReply::new())
    }
}
