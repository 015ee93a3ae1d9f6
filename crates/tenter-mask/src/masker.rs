//! The masker: its settings, and the step from findings to masked text.

use std::borrow::Cow;
use std::fmt;
use std::io::{self, ErrorKind, Read, Write};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use tenter_hooks::{Redact, RedactStream, Redacted};

use crate::cursor::{Cursor, Input, WINDOW};
use crate::environment::Environment;
use crate::find::{self, Finding, LineState};
use crate::key::{Key, KeyError};
use crate::marker;
use crate::pattern::{Exception, Pattern, PatternError};
use crate::stream::ByteStream;

const NOTICE: &str = "Words that start with MASKED_ and end in 16 hex digits are masks that \
    tenter put in place of secrets. The real values are intact in their files and variables, and \
    equal masks stand for equal values. Never write a mask into a file or a command: edit around \
    it, or refer to the secret by its variable or file.";

/// Replaces secrets with markers such as `MASKED_GITHUB_TOKEN_0123456789abcdef`.
///
/// It is cheap to build and to clone. It reads the environment when it first masks, and its key
/// when it first finds a secret.
#[derive(Clone, Default)]
pub struct Masker(Arc<Settings>);

#[derive(Clone, Default)]
struct Settings {
    key_folder: Option<PathBuf>,
    /// `None` once it is known that no key can be stored.
    stored_key: OnceLock<Option<Key>>,
    environment: OnceLock<Environment>,
    patterns: Vec<Pattern>,
    exceptions: Vec<Exception>,
}

impl Masker {
    /// Masks the built-in kinds of secret and the values of this process's secret-like
    /// environment variables, under the key in tenter's data folder.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps the key in `folder`, in place of tenter's data folder.
    #[must_use]
    pub fn key_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        let settings = self.settings();
        settings.key_folder = Some(folder.into());
        settings.stored_key = OnceLock::new();
        self
    }

    /// Masks the values of the secret-like ones among these variables, in place of the process's.
    #[must_use]
    pub fn environment(
        mut self,
        variables: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Self {
        self.settings().environment = Environment::of(variables).into();
        self
    }

    /// Also masks what `regex` matches within a line, with markers that name `kind`.
    ///
    /// If it has a group named `secret`, only that group is masked.
    pub fn pattern(mut self, kind: &str, regex: &str) -> Result<Self, PatternError> {
        self.settings().patterns.push(Pattern::new(kind, regex)?);
        Ok(self)
    }

    /// Leaves alone any secret that `regex` matches from its start to its end.
    pub fn except_pattern(mut self, regex: &str) -> Result<Self, PatternError> {
        self.settings().exceptions.push(Exception::matching(regex)?);
        Ok(self)
    }

    /// Leaves alone this exact value.
    #[must_use]
    pub fn except_value(mut self, value: impl Into<String>) -> Self {
        self.settings().exceptions.push(Exception::Value(value.into()));
        self
    }

    /// The markers in `text` that were issued under this key, by this process or another.
    ///
    /// Where no key can be stored, another process's marker cannot be told from a look-alike, so
    /// everything with a marker's shape counts.
    pub fn issued_markers<'t>(&self, text: &'t str) -> impl Iterator<Item = &'t str> {
        marker::shapes(text.as_bytes()).map(|span| &text[span]).filter(|shape| {
            self.stored_key().is_none_or(|key| marker::is_issued(&key, shape.as_bytes()))
        })
    }

    /// Checks that a stored key can be read, and changes nothing. If it cannot, masking still works,
    /// but markers differ from one process to the next.
    #[doc(hidden)]
    pub fn check_key(&self) -> Result<(), KeyError> {
        Key::check(self.0.key_folder.as_deref())
    }

    /// Starts masking bytes that arrive in pieces and need not be UTF-8.
    pub fn byte_stream(&self) -> ByteStream {
        ByteStream::new(self.clone())
    }

    /// Masks `input` into `output` as it arrives, in constant memory.
    ///
    /// The bytes need not be UTF-8.
    pub fn copy(&self, mut input: impl Read, mut output: impl Write) -> io::Result<()> {
        let mut stream = self.byte_stream();
        let (mut piece, mut masked) = (vec![0; WINDOW], Vec::new());
        loop {
            match input.read(&mut piece) {
                Ok(0) => break,
                Ok(length) => stream.feed(&piece[..length], &mut masked),
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) => return Err(error),
            }
            output.write_all(&masked)?;
            output.flush()?;
            masked.clear();
        }
        stream.end(&mut masked);
        output.write_all(&masked)?;
        output.flush()
    }

    pub(crate) fn patterns(&self) -> &[Pattern] {
        &self.0.patterns
    }

    pub(crate) fn variables(&self) -> &Environment {
        self.0.environment.get_or_init(Environment::of_this_process)
    }

    pub(crate) fn is_excepted(&self, secret: &[u8]) -> bool {
        self.0.exceptions.iter().any(|exception| exception.covers(secret))
    }

    /// Appends `text[from..]` to `out`, with a marker in place of each of `secrets`.
    pub(crate) fn replace(
        &self,
        text: &[u8],
        mut from: usize,
        secrets: &[Finding<'_>],
        out: &mut Vec<u8>,
    ) {
        for secret in secrets {
            let key = self.stored_key().unwrap_or_else(Key::of_this_process);
            out.extend_from_slice(&text[from..secret.span.start]);
            marker::write(out, &key, secret.kind(), &text[secret.span.clone()]);
            from = secret.span.end;
        }
        out.extend_from_slice(&text[from..]);
    }

    fn redacted<'t>(&self, text: &'t str, secrets: &[Finding<'_>]) -> Redacted<'t> {
        if secrets.is_empty() {
            return Redacted { text: Cow::Borrowed(text), secrets: 0 };
        }
        let mut masked = Vec::with_capacity(text.len());
        self.replace(text.as_bytes(), 0, secrets, &mut masked);
        Redacted { text: Cow::Owned(into_text(masked)), secrets: secrets.len() }
    }

    fn stored_key(&self) -> Option<Key> {
        *self.0.stored_key.get_or_init(|| Key::stored(self.0.key_folder.as_deref()).ok())
    }

    fn settings(&mut self) -> &mut Settings {
        Arc::make_mut(&mut self.0)
    }
}

impl Redact for Masker {
    fn redact<'t>(&self, text: &'t str) -> Redacted<'t> {
        self.redacted(text, &Cursor::default().advance(self, text.as_bytes(), Input::Ended))
    }

    fn redact_field<'t>(&self, name: &str, text: &'t str) -> Redacted<'t> {
        match find::in_field(name.as_bytes(), text.as_bytes()) {
            None => self.redact(text),
            known => {
                self.redacted(text, &self.find(text.as_bytes(), &mut LineState::default(), known))
            }
        }
    }

    fn stream(&self) -> Box<dyn RedactStream> {
        Box::new(self.byte_stream())
    }

    fn notice(&self) -> &str {
        NOTICE
    }
}

impl fmt::Debug for Masker {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Masker").finish_non_exhaustive()
    }
}

/// The masked form of text that was UTF-8.
pub(crate) fn into_text(masked: Vec<u8>) -> String {
    String::from_utf8(masked).expect("findings and windows start and end between characters")
}
