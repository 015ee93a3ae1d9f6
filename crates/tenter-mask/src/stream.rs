//! Masking of text that arrives in pieces.

use std::fmt;

use memchr::memchr2;
use tenter_hooks::RedactStream;

use crate::Masker;
use crate::cursor::{Cursor, Input, LONGEST_EARLY_LINE, WINDOW};
use crate::masker::into_text;

/// Masks bytes that arrive in pieces, and holds back only what may still become a secret.
///
/// However the bytes are split, the output is the same, unless [`ByteStream::pause`] is called.
pub struct ByteStream {
    masker: Masker,
    cursor: Cursor,
    /// What is held back, after the part of its line that was passed on.
    buffer: Vec<u8>,
    is_paused: bool,
}

impl ByteStream {
    pub(crate) fn new(masker: Masker) -> Self {
        Self { masker, cursor: Cursor::default(), buffer: Vec::new(), is_paused: false }
    }

    /// Takes the next piece, and appends to `out` what no later piece can change.
    pub fn feed(&mut self, piece: &[u8], out: &mut Vec<u8>) {
        self.is_paused = false;
        self.buffer.extend_from_slice(piece);
        let awaits_line_end = (LONGEST_EARLY_LINE + 1..=WINDOW).contains(&self.buffer.len());
        if !awaits_line_end || memchr2(b'\n', b'\r', piece).is_some() {
            self.release(Input::Flowing, out);
        }
    }

    /// Whether text is held back that [`ByteStream::pause`] has not yet looked at.
    pub fn is_waiting(&self) -> bool {
        !self.is_paused && self.cursor.settled() < self.buffer.len()
    }

    /// Appends what is held back to `out`, because the writer has gone quiet, as after a prompt.
    ///
    /// It still keeps back a last word that is evidently the first part of a secret. If other
    /// text that it passes on turns out to begin a secret, the rest of that secret is masked.
    pub fn pause(&mut self, out: &mut Vec<u8>) {
        self.release(Input::Paused, out);
        self.is_paused = true;
    }

    /// Appends all that was held back to `out`.
    pub fn end(mut self, out: &mut Vec<u8>) {
        self.release(Input::Ended, out);
    }

    fn release(&mut self, input: Input, out: &mut Vec<u8>) {
        let from = self.cursor.settled();
        let secrets = self.cursor.advance(&self.masker, &self.buffer, input);
        self.masker.replace(&self.buffer[..self.cursor.settled()], from, &secrets, out);
        self.buffer.drain(..self.cursor.forget());
    }
}

impl RedactStream for ByteStream {
    fn push(&mut self, piece: &str) -> String {
        let mut out = Vec::new();
        self.feed(piece.as_bytes(), &mut out);
        into_text(out)
    }

    fn finish(self: Box<Self>) -> String {
        let mut out = Vec::new();
        self.end(&mut out);
        into_text(out)
    }
}

impl fmt::Debug for ByteStream {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ByteStream").finish_non_exhaustive()
    }
}
