//! Masking of text that arrives in pieces.

use memchr::memchr2;
use tenter_hooks::RedactStream;

use crate::Masker;
use crate::cursor::{Cursor, Input, LONGEST_EARLY_LINE, WINDOW};

/// Holds back only what may still become a secret.
pub(crate) struct Stream {
    masker: Masker,
    cursor: Cursor,
    /// What is held back, after the part of its line that was passed on.
    buffer: Vec<u8>,
    is_paused: bool,
}

impl Stream {
    pub(crate) fn new(masker: Masker) -> Self {
        Self { masker, cursor: Cursor::default(), buffer: Vec::new(), is_paused: false }
    }

    fn release(&mut self, input: Input, out: &mut Vec<u8>) {
        let from = self.cursor.settled();
        let secrets = self.cursor.advance(&self.masker, &self.buffer, input);
        self.masker.replace(&self.buffer[..self.cursor.settled()], from, &secrets, out);
        self.buffer.drain(..self.cursor.forget());
    }
}

impl RedactStream for Stream {
    fn feed(&mut self, piece: &[u8], out: &mut Vec<u8>) {
        self.is_paused = false;
        self.buffer.extend_from_slice(piece);
        let awaits_line_end = (LONGEST_EARLY_LINE + 1..=WINDOW).contains(&self.buffer.len());
        if !awaits_line_end || memchr2(b'\n', b'\r', piece).is_some() {
            self.release(Input::Flowing, out);
        }
    }

    fn end(mut self: Box<Self>, out: &mut Vec<u8>) {
        self.release(Input::Ended, out);
    }

    fn is_waiting(&self) -> bool {
        !self.is_paused && self.cursor.settled() < self.buffer.len()
    }

    /// Still keeps back a last word that is evidently the first part of a secret. If other text
    /// that it passes on turns out to begin a secret, the rest of that secret is masked.
    fn pause(&mut self, out: &mut Vec<u8>) {
        self.release(Input::Paused, out);
        self.is_paused = true;
    }
}
