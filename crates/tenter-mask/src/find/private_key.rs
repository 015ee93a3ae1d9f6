//! Private keys in PEM, OpenSSH, PGP, OpenVPN and PuTTY form.
//!
//! Each line of a key's body gets a marker of its own. So line numbers, indentation and quotes
//! stay as they are, and a stream need not wait for the key's end.

use std::ops::Range;

use memchr::{memmem, memrchr2};

use super::bytes::{Class, contains, line_before, line_end, lines, skip, skip_any};
use super::randomness::{is_filler, is_wordy};
use super::{Continuation, Finding, Scan};
use crate::marker;

pub(super) const KIND: &str = "private-key";

/// A run of base64 this long, if it is not words, is a piece of a key.
const PIECE: usize = 16;
/// The width at which tools wrap a key, or less.
const FULL_LINE: usize = 64;
/// How much of a key is masked when its closing line is there and its opening line is not.
const LONGEST_TAIL: usize = 8 * 1024;

/// A line of such a tail is shorter than this, with its margin.
const LONGEST_LINE: usize = 200;

/// Progress through the lines of a key.
#[derive(Clone, Copy)]
pub(crate) struct Body {
    started: bool,
    /// How many more lines may be something else: a header, or a blank line with a number.
    other_lines_left: u8,
}

impl Body {
    const AHEAD: Self = Self { started: false, other_lines_left: 5 };
    pub(super) const UNDER_WAY: Self = Self { started: true, other_lines_left: 0 };
}

impl Scan<'_, '_, '_> {
    /// Looks at the label after `BEGIN `, and returns how far it read.
    pub(super) fn key_opening(&mut self, label: usize) -> usize {
        match private_label_end(self.text, label) {
            Some(end) => self.key_follows(end),
            None => label,
        }
    }

    /// Masks the key that starts at `start`, in this line and the next ones.
    pub(super) fn key_follows(&mut self, start: usize) -> usize {
        let text = self.text;
        let (body, stop) = inline_body(text, start);
        let started = body.is_some();
        self.undecided.value(text, &(start..stop));
        self.found.extend(body.map(|span| Finding::of_kind(KIND, span)));
        if !is_closing(text, stop) && !marker::is_in(&text[start..stop]) {
            self.open(
                start - 1,
                Continuation::PrivateKey(if started { Body::UNDER_WAY } else { Body::AHEAD }),
            );
        }
        stop
    }

    /// Masks a line that may belong to a key, and says whether the next one still may.
    pub(super) fn key_line(&mut self, body: Body, line: Range<usize>) -> Option<Body> {
        let text = self.text;
        // A marker ends the search, so that a second pass goes no further than the first.
        if marker::is_in(&text[line.clone()]) {
            return None;
        }
        let closing = memmem::find(&text[line.clone()], b"--END ").map(|at| line.start + at);
        let content = line.start..closing.unwrap_or(line.end);
        let mut pieces: Vec<_> = long_pieces(text, content.clone()).collect();
        if pieces.is_empty() {
            pieces.extend(short_piece(text, content));
        }
        let next = match &mut pieces[..] {
            [] => body
                .other_lines_left
                .checked_sub(1)
                .map(|other_lines_left| Body { other_lines_left, ..body }),
            [first, ..] if !body.started && is_header(&text[line.start..first.start]) => Some(body),
            [first, ..] => {
                // A diff puts its sign before a line, whose own length is even.
                if first.start == line.start && text[first.start] == b'+' && first.len() % 2 == 1 {
                    first.start += 1;
                }
                // PGP ends with a checksum.
                let goes_on = text[first.start] != b'=';
                self.found.extend(pieces.into_iter().map(|span| Finding::of_kind(KIND, span)));
                goes_on.then_some(Body::UNDER_WAY)
            }
        };
        next.filter(|_| closing.is_none())
    }

    /// Masks the lines before a closing line, whose opening line `tail` may have cut off.
    pub(super) fn key_closing(&mut self, label: usize) {
        let text = self.text;
        let before = line_before(text, label, LONGEST_LINE);
        let margin = before.len();
        if margin < LONGEST_LINE
            && !marker::is_in(before)
            && private_label_end(text, label).is_some()
        {
            let start = possible_key_tail(&text[..label - margin]);
            for line in lines(&text[start..label - margin]) {
                let line = start + line.start..start + line.end;
                // A stream has already passed on the words before a full line's last one.
                let last = Class::BASE64.start_within(text, line.end, line.len());
                let is_full = line.end - last >= FULL_LINE;
                self.key_line(Body::UNDER_WAY, if is_full { last..line.end } else { line });
            }
        }
    }
}

/// Where the lines start, at the end of `text`, that a closing line would show to be a key.
pub(crate) fn possible_key_tail(text: &[u8]) -> usize {
    let floor = text.len().saturating_sub(LONGEST_TAIL);
    let (mut tail, mut end) = (text.len(), text.len());
    let mut short_lines = 0;
    loop {
        end = Class::LINE_END.start_within(text, end, 2);
        let nearby = end.saturating_sub(LONGEST_LINE);
        let start = memrchr2(b'\n', b'\r', &text[nearby..end]).map_or(nearby, |at| nearby + at + 1);
        if start == end || start < floor || end - start == LONGEST_LINE {
            return tail;
        }
        let piece = &text[Class::BASE64.start_within(text, end, end - start)..end];
        // A closing line is never held back from the lines that it closes. A line with a marker
        // was judged before, when it may have been too long to count.
        if contains(&text[start..end], "-END ") || marker::is_in(&text[start..end]) {
            return tail;
        }
        if piece.len() >= FULL_LINE
            && Class::CAPITAL.any(piece)
            && Class::SMALL.any(piece)
            && !is_wordy(piece)
        {
            tail = start;
        } else if tail == text.len() && short_lines < 2 && short_piece(text, start..end).is_some() {
            short_lines += 1;
        } else {
            return tail;
        }
        end = start;
    }
}

/// The end of the dashes after a label such as `RSA PRIVATE KEY`.
fn private_label_end(text: &[u8], label: usize) -> Option<usize> {
    let dashes = Class::ALNUM.or(Class::BLANK).end_within(text, label, 40);
    let private = ["private key", "secret key", "static key"]
        .iter()
        .any(|kind| contains(&text[label..dashes], kind));
    let end = Class::JOINER.end_within(text, dashes, 5);
    (private && end - dashes >= 3).then_some(end)
}

fn is_closing(text: &[u8], at: usize) -> bool {
    let label = Class::JOINER.or(Class::BLANK).end_within(text, at, 6);
    label > at && skip(text, label, "END ").is_some()
}

/// The key in the rest of a line, where escapes or spaces stand for its line breaks, and the
/// offset at which the reading stopped.
fn inline_body(text: &[u8], mut at: usize) -> (Option<Range<usize>>, usize) {
    /// How much that is not key may come first: `Proc-Type`, `DEK-Info`, `Version`.
    const HEADERS: usize = 120;
    let (opening, mut body) = (at, None::<Range<usize>>);
    while at < line_end(text, at, 1) && !is_closing(text, at) {
        let end = Class::BASE64.end(text, at);
        let piece = &text[at..end];
        if let Some(after) = skip_line_break(text, at) {
            at = after;
        } else if piece.len() >= PIECE && !is_wordy(piece) && !is_filler(piece)
            || is_last_piece(text, at..end, body.is_some())
        {
            body = Some(body.map_or(at, |body| body.start)..end);
            at = end;
        } else if body.is_some() && !matches!(piece, [] | [b'+'])
            || at - body.as_ref().map_or(opening, |body| body.end) > HEADERS
        {
            break;
        } else {
            at = end.max(at + 1);
        }
    }
    (body, at)
}

/// A short piece counts if an escape ties it to the key, or the closing line follows it.
fn is_last_piece(text: &[u8], piece: Range<usize>, started: bool) -> bool {
    let mut next = piece.end;
    while let Some(after) = skip_line_break(text, next) {
        next = after;
    }
    let tied = text.get(piece.end) == Some(&b'\\')
        || matches!(text[..piece.start], [.., b'\\'] | [.., b'\\', b'n']);
    let whole = piece.len() >= 4
        && !Class::BLANK.is_before(text, piece.start)
        && !is_filler(&text[piece.clone()]);
    piece.len() > 1 && (started && tied || (started || whole) && is_closing(text, next))
}

fn skip_line_break(text: &[u8], at: usize) -> Option<usize> {
    let slashes = text[at..].iter().take(8).take_while(|&&byte| byte == b'\\').count();
    match text[at + slashes..] {
        [b'n' | b'r', ..] if slashes > 0 => Some(at + slashes + 1),
        _ => skip_any(text, at, &[" ", "%0A", "&#10;", "&#xA;", "&#13;", "<br>"]),
    }
}

/// The pieces of a key in a line, whatever surrounds them.
fn long_pieces(text: &[u8], line: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    Class::BASE64.runs(text, line).filter(|run| {
        let run = &text[run.clone()];
        run.len() >= PIECE && (run.len() >= FULL_LINE || !is_wordy(run)) && !is_filler(run)
    })
}

/// The base64 that a line holds when it has nothing else but a margin and quotes.
fn short_piece(text: &[u8], line: Range<usize>) -> Option<Range<usize>> {
    let mut content = &text[line.clone()];
    while let [rest @ .., b'\\', b'n' | b'r']
    | [rest @ .., b' ', b'+']
    | [rest @ .., b' ' | b'"' | b'\'' | b'`' | b',' | b';' | b'\\' | b'-'] = content
    {
        content = rest;
    }
    let start = Class::BASE64.start_within(content, content.len(), usize::MAX);
    let (margin, piece) = content.split_at(start);
    // What grep puts first ends in `:` or `-`.
    let is_margin = !Class::LETTER.any(margin)
        || matches!(margin, [.., b':' | b'-']) && !Class::BLANK.any(margin);
    let is_number = margin.trim_ascii().is_empty() && Class::DIGIT.all(piece);
    let is_word = piece.len() % 4 != 0 && is_wordy(piece);
    (is_margin && piece.len() >= 3 && !is_number && !is_word && !is_filler(piece))
        .then_some(line.start + start..line.start + content.len())
}

fn is_header(before: &[u8]) -> bool {
    ["DEK-Info: ", "Comment: ", "Version: "].iter().any(|header| contains(before, header))
}
