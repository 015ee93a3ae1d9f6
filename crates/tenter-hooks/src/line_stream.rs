//! A stream for any masker whose secrets lie within one line.

use crate::{Redact, RedactStream};

/// A longer line is masked in parts, so that memory stays bounded.
const LONGEST_LINE: usize = 1 << 20;

/// Passes each line to [`Redact::redact`] when it ends. Bytes that are not UTF-8 stay as they are.
///
/// A line of more than 1 MiB is masked in parts, and a secret across two of them is missed.
#[derive(Debug)]
pub struct LineStream<R> {
    masker: R,
    held: Vec<u8>,
}

impl<R: Redact> LineStream<R> {
    /// A stream that masks with `masker`.
    pub fn new(masker: R) -> Self {
        Self { masker, held: Vec::new() }
    }

    fn release(&mut self, out: &mut Vec<u8>) {
        for chunk in self.held.utf8_chunks() {
            out.extend_from_slice(self.masker.redact(chunk.valid()).text.as_bytes());
            out.extend_from_slice(chunk.invalid());
        }
        self.held.clear();
    }
}

impl<R: Redact> RedactStream for LineStream<R> {
    fn feed(&mut self, piece: &[u8], out: &mut Vec<u8>) {
        for part in piece.split_inclusive(|&byte| byte == b'\n') {
            self.held.extend_from_slice(part);
            if part.ends_with(b"\n") || self.held.len() > LONGEST_LINE {
                self.release(out);
            }
        }
    }

    fn end(mut self: Box<Self>, out: &mut Vec<u8>) {
        self.release(out);
    }
}
