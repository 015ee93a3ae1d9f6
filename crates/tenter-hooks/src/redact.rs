//! Masking as the chain, the relay and the log need it, whatever finds the secrets.

use std::borrow::Cow;

use serde_json::{Map, Value};

/// Replaces secrets with markers. Masking text that is already masked changes nothing.
pub trait Redact: Send + Sync + 'static {
    /// Masks a whole text.
    fn redact<'t>(&self, text: &'t str) -> Redacted<'t>;

    /// Masks the value of a field, whose name may be all that marks it as a secret.
    fn redact_field<'t>(&self, _name: &str, text: &'t str) -> Redacted<'t> {
        self.redact(text)
    }

    /// Starts masking a text that arrives in pieces. [`LineStream`](crate::LineStream) suits most.
    fn stream(&self) -> Box<dyn RedactStream>;

    /// What the model is told about markers.
    fn notice(&self) -> &str;

    /// How many of this masker's markers `text` holds. A command's output arrives masked already.
    fn count_markers(&self, _text: &str) -> usize {
        0
    }

    /// The masker for the output of a shell command, if the command's text makes a difference.
    fn for_output_of(&self, _command: &str) -> Option<Box<dyn Redact>> {
        None
    }

    /// Masks `text` where it is, and counts the secrets.
    fn redact_in_place(&self, text: &mut String) -> usize {
        let Redacted { text: masked, secrets } = self.redact(text);
        if secrets > 0 {
            *text = masked.into_owned();
        }
        secrets
    }

    /// Masks every string in a JSON value, and counts the secrets.
    fn redact_json(&self, value: &mut Value) -> usize {
        match value {
            Value::String(text) => self.redact_in_place(text),
            Value::Array(items) => items.iter_mut().map(|item| self.redact_json(item)).sum(),
            Value::Object(fields) => self.redact_fields(fields),
            Value::Null | Value::Bool(_) | Value::Number(_) => 0,
        }
    }

    /// Masks every string in a JSON object, and counts the secrets.
    fn redact_fields(&self, fields: &mut Map<String, Value>) -> usize {
        let mask_field = |(name, value): (&String, &mut Value)| {
            let Value::String(text) = value else {
                return self.redact_json(value);
            };
            let Redacted { text: masked, secrets } = self.redact_field(name, text);
            if secrets > 0 {
                *text = masked.into_owned();
            }
            secrets
        };
        fields.iter_mut().map(mask_field).sum()
    }
}

/// A text after masking.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Redacted<'t> {
    /// The text, with a marker in place of each secret.
    pub text: Cow<'t, str>,
    /// How many were replaced.
    pub secrets: usize,
}

/// Masks bytes that arrive in pieces. However they are split, the output is that of the whole.
///
/// Pieces that are each UTF-8 must give outputs that are each UTF-8.
pub trait RedactStream: Send {
    /// Takes the next piece, and appends to `out` what can no longer be part of a secret.
    fn feed(&mut self, piece: &[u8], out: &mut Vec<u8>);

    /// Ends the text, and appends what was held back to `out`.
    fn end(self: Box<Self>, out: &mut Vec<u8>);

    /// Whether [`RedactStream::pause`] may have something to append.
    fn is_waiting(&self) -> bool {
        false
    }

    /// Appends what is held back to `out`, because the writer has gone quiet, as after a prompt.
    fn pause(&mut self, _out: &mut Vec<u8>) {}

    /// [`RedactStream::feed`] for text.
    fn push(&mut self, piece: &str) -> String {
        let mut out = Vec::new();
        self.feed(piece.as_bytes(), &mut out);
        String::from_utf8_lossy(&out).into_owned()
    }

    /// [`RedactStream::end`] for text.
    fn finish(self: Box<Self>) -> String {
        let mut out = Vec::new();
        self.end(&mut out);
        String::from_utf8_lossy(&out).into_owned()
    }
}
