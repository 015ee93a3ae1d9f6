//! Secrets in base64, as Kubernetes and many CI systems keep them.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::bytes::{Class, is_line_end, line_before, skip, skip_blanks, skip_quote};
use super::randomness::is_wordy;
use super::value::Value;
use super::{Continuation, LineState, Scan};

/// Only the start of a longer word is decoded.
const LONGEST: usize = 4096;

impl Scan<'_, '_, '_> {
    /// Masks a word that is the base64 of a text with a secret in it.
    pub(super) fn encoded_text(&mut self, word: Range<usize>) {
        let encoded = &self.text[word.clone()];
        if self.is_decoded || encoded.len() < 20 || !starts_as_text(encoded) {
            return;
        }
        let (decoded, mut found) = (decode(&encoded[..encoded.len().min(LONGEST)]), Vec::new());
        Scan { is_decoded: true, ..Scan::new(&decoded, &mut found) }
            .everything(&mut LineState::default(), |_| true);
        if found.iter().any(|finding| !finding.is_guess()) {
            let padding = self.text[word.end..].iter().take(2).take_while(|&&byte| byte == b'=');
            self.secret(word.start..word.end + padding.count());
        }
    }

    /// Looks at `data:` or `"data": {`, under which a Kubernetes Secret lists its values.
    pub(super) fn data_section(&mut self, anchor: Range<usize>) {
        let text = self.text;
        let rest = skip(text, anchor.end, " {").unwrap_or(anchor.end);
        if is_line_end(text, rest) && Class::BLANK.all(line_before(text, anchor.start, 40)) {
            self.open(anchor.start, Continuation::Data);
        } else if text[anchor.start] == b'"' {
            self.data_object(anchor);
        }
    }

    /// Masks the value of an entry in such a section, if it is base64. A ConfigMap's are plain.
    pub(super) fn data_entry(&mut self, line: Range<usize>) {
        let text = &self.text[..line.end];
        let indented = skip_blanks(text, line.start);
        let name_end = Class::NAME.end(text, skip_quote(text, indented));
        let Some(colon) = skip(text, skip_quote(text, name_end), ": ") else { return };
        if indented > line.start {
            let span = Value::read(text, colon).span;
            let value = &text[span.clone()];
            self.undecided.value(self.text, &span);
            let is_base64 =
                value.len() >= 8 && value.len().is_multiple_of(4) && Class::BASE64.all(value);
            if is_base64 && starts_as_text(value) && !is_certificate(value) && !is_word(value) {
                self.secret(span);
            }
            self.open(line.start, Continuation::Data);
        }
    }
}

/// Whether the first twelve bytes that `encoded` stands for are printable.
fn starts_as_text(encoded: &[u8]) -> bool {
    let start = &encoded[..encoded.len().min(16)];
    let start = &start[..start.iter().position(|&byte| byte == b'=').unwrap_or(start.len())];
    let mut decoded = [0; 12];
    STANDARD_NO_PAD.decode_slice(start, &mut decoded).is_ok_and(|length| {
        decoded[..length].iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace())
    })
}

/// As much as can be decoded.
fn decode(encoded: &[u8]) -> Vec<u8> {
    let encoded = &encoded[..Class::BASE64.end(encoded, 0)];
    let whole_groups = || STANDARD_NO_PAD.decode(&encoded[..encoded.len() / 4 * 4]);
    STANDARD_NO_PAD.decode(encoded).or_else(|_| whole_groups()).unwrap_or_default()
}

pub(super) fn is_certificate(encoded: &[u8]) -> bool {
    decode(&encoded[..encoded.len().min(24)]).starts_with(b"-----BEGIN CERT")
}

fn is_word(value: &[u8]) -> bool {
    Class::LETTER.all(value) && !Class::CAPITAL.any(&value[1..]) && is_wordy(value)
}
