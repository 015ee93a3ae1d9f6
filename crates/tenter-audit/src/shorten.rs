//! Shortens a command, path or address that is too long to keep whole.

use crate::capture::EXCERPT_BYTES;
use crate::row::hash_text;

/// The longest such text that is kept whole.
pub(crate) const SUBJECT_BYTES: usize = 256 * 1024;
/// How much of each end is kept of a text that is long for another reason than a heredoc.
const END_BYTES: usize = 8 * 1024;
/// As many as Bash takes.
const HEREDOCS_IN_A_LINE: usize = 16;

/// Whether `masked` had to be shortened. The bodies of heredocs go first, since they are a file's
/// contents and the commands around them are what a reader looks for.
pub(crate) fn shorten(masked: &mut String) -> bool {
    if masked.len() <= SUBJECT_BYTES {
        return false;
    }
    *masked = without_heredoc_bodies(masked);
    if masked.len() > SUBJECT_BYTES {
        *masked = ends(masked, END_BYTES, END_BYTES);
    }
    true
}

/// The first and last bytes of `text`, and between them its size and hash.
pub(crate) fn ends(text: &str, first: usize, last: usize) -> String {
    let start = &text[..text.floor_char_boundary(first)];
    let end = &text[text.ceil_char_boundary(text.len() - last)..];
    format!("{start}[… {} bytes in all, blake3 {} …]{end}", text.len(), hash_text(text))
}

/// This goes by lines, not by a shell's grammar: it decides what is shown, and never what may run.
fn without_heredoc_bodies(command: &str) -> String {
    let (mut kept, mut rest) = (String::new(), command);
    while let Some(line) = rest.split_inclusive('\n').next() {
        kept.push_str(line);
        rest = &rest[line.len()..];
        for delimiter in delimiters(line).take(HEREDOCS_IN_A_LINE) {
            let lines = rest.split_inclusive('\n').take_while(|line| line.trim() != delimiter);
            let body;
            (body, rest) = rest.split_at(lines.map(str::len).sum());
            if rest.is_empty() {
                // It was no heredoc, or one that never ends.
                return kept + body;
            } else if body.len() > END_BYTES {
                kept += &(ends(body, EXCERPT_BYTES, 0) + "\n");
            } else {
                kept += body;
            }
        }
    }
    kept
}

/// The words after `<<` and `<<-`, without their quotes.
fn delimiters(line: &str) -> impl Iterator<Item = &str> {
    let words = line.split("<<").skip(1).filter_map(|after| {
        let word = after.strip_prefix('-').unwrap_or(after).trim_start();
        match word.strip_prefix(['\'', '"']) {
            Some(quoted) => quoted.split(['\'', '"']).next(),
            None => word
                .trim_start_matches('\\')
                .split(|it: char| it.is_whitespace() || ";&|<>()".contains(it))
                .next(),
        }
    });
    words.filter(|word| word.starts_with(|first: char| !first.is_ascii_digit()))
}
