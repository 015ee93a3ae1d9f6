//! Output that Copilot has saved to a file of its own.
//!
//! From about 20 KB on, the hook and the model get only a notice with the file's path and its first
//! 500 characters. Those rarely hold the error, and may end in the middle of a secret.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use tenter_hooks::{PostToolUseReply, Redact};

const PREVIEW_HEADING: &str = "Preview (first 500 chars):\n";
const PREVIEW_CHARS: usize = 500;
const PIECE_BYTES: usize = 256 << 10;
/// The largest file that is read, so that a hook answers in time.
const MAX_SAVED_BYTES: u64 = 64 << 20;

/// The notice that stands for a long result.
#[derive(Clone, Copy, Debug)]
pub struct SavedOutput<'t> {
    notice: &'t str,
    file: &'t Path,
}

impl<'t> SavedOutput<'t> {
    /// Reads the notice, if `result` is one.
    ///
    /// Any program can print such a line, so only a plain file with Copilot's kind of name counts.
    pub fn announced_in(result: &'t str) -> Option<Self> {
        let first_line = result.strip_prefix("Output too large to read at once")?.lines().next()?;
        let file = Path::new(first_line.split_once("Saved to: ")?.1.trim_end());
        let is_copilots = file.is_absolute()
            && file.file_name()?.to_str()?.contains("copilot-tool-output-")
            && file.symlink_metadata().ok()?.is_file();
        is_copilots.then_some(Self { notice: result, file })
    }

    /// Has the model read the `notice` from [`SavedOutput::mask`], unless a hook has put something
    /// other than a notice in the result's place.
    pub fn replace_notice(reply: &mut PostToolUseReply, notice: String) {
        let replacement = reply.modified_result.as_ref();
        if replacement.is_none_or(|result| SavedOutput::announced_in(result.text()).is_some()) {
            reply.modified_result = Some(notice.into());
        }
    }

    /// The result as it would have been, had Copilot not cut it down to a preview.
    pub(crate) fn whole(&self) -> io::Result<String> {
        let mut whole = self.read()?;
        if let Some(status) = self.status() {
            whole.extend((!whole.ends_with('\n')).then_some('\n'));
            whole.push_str(status);
        }
        Ok(whole)
    }

    fn read(&self) -> io::Result<String> {
        let mut bytes = Vec::new();
        self.open()?.read_to_end(&mut bytes)?;
        // Valid text, which is the rule, is not copied.
        Ok(String::from_utf8(bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
    }

    fn open(&self) -> io::Result<File> {
        let file = File::open(self.file)?;
        if file.metadata()?.len() > MAX_SAVED_BYTES {
            return Err(io::Error::other(format!(
                "it is over the limit of {MAX_SAVED_BYTES} bytes"
            )));
        }
        Ok(file)
    }

    /// The line on a command's exit status, which is not in the file.
    fn status(&self) -> Option<&'t str> {
        self.notice.lines().last().filter(|line| line.starts_with('<') && line.ends_with('>'))
    }

    /// Masks the file, which every user can read and the agent may read in ranges that cut a
    /// secret. If that changed it, returns the notice with a preview of the masked text.
    pub fn mask(&self, redactor: &dyn Redact) -> io::Result<Option<String>> {
        let mut original = BufReader::with_capacity(PIECE_BYTES, self.open()?);
        // Replacing the name, and not the content, writes through no link.
        let mut masked = tempfile::NamedTempFile::new_in(self.file.parent().unwrap_or(self.file))?;
        if !copy_masked(&mut original, &mut masked, redactor)? {
            return Ok(None);
        }
        let mut start = Vec::new();
        masked.reopen()?.take((PREVIEW_CHARS * 4) as u64).read_to_end(&mut start)?;
        masked.persist(self.file)?;
        let lead = self.notice.split_once(PREVIEW_HEADING).map_or(self.notice, |(lead, _)| lead);
        let preview: String = String::from_utf8_lossy(&start).chars().take(PREVIEW_CHARS).collect();
        Ok(Some(format!("{lead}{PREVIEW_HEADING}{preview}\n{}", self.status().unwrap_or_default())))
    }
}

/// Copies piece by piece, so that memory does not grow with the output. Returns whether the copy differs.
fn copy_masked(
    from: &mut impl BufRead,
    to: &mut impl Write,
    redactor: &dyn Redact,
) -> io::Result<bool> {
    let (mut read, mut written) = (blake3::Hasher::new(), blake3::Hasher::new());
    let (mut stream, mut masked) = (redactor.stream(), Vec::new());
    let mut write = |masked: &mut Vec<u8>| {
        written.update(masked);
        to.write_all(&std::mem::take(masked))
    };
    while let piece @ [_, ..] = from.fill_buf()? {
        let length = piece.len();
        read.update(piece);
        stream.feed(piece, &mut masked);
        from.consume(length);
        write(&mut masked)?;
    }
    stream.end(&mut masked);
    write(&mut masked)?;
    Ok(read.finalize() != written.finalize())
}
