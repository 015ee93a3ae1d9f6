//! Masking of text that arrives in pieces.

use memchr::memchr2;
use tenter_hooks::RedactStream;

use crate::Masker;
use crate::cursor::{Cursor, WINDOW};
use crate::masker::into_text;

/// Passes each line on when it ends, and a very long line window by window.
pub(crate) struct Stream {
    masker: Masker,
    cursor: Cursor,
    held: Vec<u8>,
}

impl Stream {
    pub(crate) fn new(masker: Masker) -> Self {
        Self { masker, cursor: Cursor::default(), held: Vec::new() }
    }

    /// Takes the next piece, and appends what is settled to `out`.
    pub(crate) fn feed(&mut self, piece: &[u8], out: &mut Vec<u8>) {
        self.held.extend_from_slice(piece);
        if self.held.len() > WINDOW || memchr2(b'\n', b'\r', piece).is_some() {
            self.release(false, out);
        }
    }

    /// Appends all that was held back to `out`.
    pub(crate) fn end(mut self, out: &mut Vec<u8>) {
        self.release(true, out);
    }

    fn release(&mut self, ended: bool, out: &mut Vec<u8>) {
        let from = self.cursor.settled();
        let secrets = self.cursor.advance(&self.masker, &self.held, ended);
        self.masker.replace(&self.held[..self.cursor.settled()], from, &secrets, out);
        self.held.drain(..self.cursor.forget());
    }
}

impl RedactStream for Stream {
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
