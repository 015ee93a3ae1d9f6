//! The masker: its settings, and the step from findings to masked text.

use std::borrow::Cow;
use std::fmt;
use std::io::{self, ErrorKind, Read, Write};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use tenter_hooks::{Redact, RedactStream, Redacted};

use crate::cursor::{Cursor, Input, WINDOW};
use crate::find::{self, Finding, LineState};
use crate::key::{KeyError, KeySource};
use crate::known::{Project, Values};
use crate::marker;
use crate::pattern::{Exception, Pattern, PatternError};
use crate::stream::Stream;

const NOTICE: &str = "Words that start with MASKED_ and end in 16 hex digits are masks that \
    tenter put in place of secrets. The real values are intact in their files and variables, and \
    equal masks stand for equal values. Never write a mask into a file or a command: edit around \
    it, or refer to the secret by its variable or file.";

const LONGEST_ID: usize = 256;

/// Replaces secrets with markers such as `MASKED_GITHUB_TOKEN_0123456789abcdef`.
///
/// It is cheap to build and to clone. It reads the environment when it first masks, and its key
/// when it first finds a secret.
#[derive(Clone, Default)]
pub struct Masker {
    pub(crate) settings: Arc<Settings>,
    /// The text is the output of a command that asks for a secret.
    pub(crate) masks_lone_values: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Settings {
    pub(crate) key: KeySource,
    pub(crate) patterns: Vec<Pattern>,
    pub(crate) exceptions: Vec<Exception>,
    environment: OnceLock<Values>,
    /// The project's root, and the folder in it where the agent works.
    project_folders: Option<(PathBuf, PathBuf)>,
    project: OnceLock<Arc<Project>>,
}

impl Settings {
    pub(crate) fn environment(&self) -> &Values {
        self.environment.get_or_init(Values::of_this_process)
    }

    pub(crate) fn project(&self) -> Option<&Project> {
        let (root, working_folder) = self.project_folders.as_ref()?;
        let open = || Project::new(root, working_folder, self.key.folder().ok().as_deref());
        Some(self.project.get_or_init(|| Arc::new(open())))
    }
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
        let settings = self.settings_mut();
        settings.key = KeySource::in_folder(folder.into());
        settings.project = OnceLock::new();
        self
    }

    /// Also masks, wherever they appear, the secrets in the `.env` files of the project at `root`
    /// and each value that was masked in that project before, by this process or another.
    ///
    /// `working_folder` is where in the project the agent works. Masked values are remembered as
    /// keyed hashes in the key's folder, or only in memory if that cannot be written.
    #[must_use]
    pub fn project(mut self, root: impl Into<PathBuf>, working_folder: impl Into<PathBuf>) -> Self {
        let settings = self.settings_mut();
        settings.project_folders = Some((root.into(), working_folder.into()));
        settings.project = OnceLock::new();
        self
    }

    /// The masker for what a shell command prints. If the command asks for a secret, as
    /// `printenv DB_PASSWORD` does, it also masks a generated value that is alone in its line.
    #[must_use]
    pub fn output_of(&self, command: &str) -> Self {
        Self { masks_lone_values: find::asks_for_a_secret(command.as_bytes()), ..self.clone() }
    }

    /// Masks the values of the secret-like ones among these variables, in place of the process's.
    #[must_use]
    pub fn environment(
        mut self,
        variables: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Self {
        self.settings_mut().environment = Values::of_variables(variables).into();
        self
    }

    /// Also masks what `regex` matches within a line, with markers that name `kind`.
    ///
    /// If it has a group named `secret`, only that group is masked.
    pub fn pattern(mut self, kind: &str, regex: &str) -> Result<Self, PatternError> {
        self.settings_mut().patterns.push(Pattern::new(kind, regex)?);
        Ok(self)
    }

    /// Leaves alone any secret that `regex` matches from its start to its end.
    pub fn except_pattern(mut self, regex: &str) -> Result<Self, PatternError> {
        self.settings_mut().exceptions.push(Exception::matching(regex)?);
        Ok(self)
    }

    /// Leaves alone this exact value.
    #[must_use]
    pub fn except_value(mut self, value: impl Into<String>) -> Self {
        self.settings_mut().exceptions.push(Exception::Value(value.into()));
        self
    }

    /// The markers in `text` that were issued under this key, by this process or another.
    ///
    /// Where no key can be stored, another process's marker cannot be told from a look-alike, so
    /// everything with a marker's shape counts.
    pub fn issued_markers<'t>(&self, text: &'t str) -> impl Iterator<Item = &'t str> {
        marker::shapes(text.as_bytes()).map(|span| &text[span]).filter(|shape| {
            self.settings.key.stored().is_none_or(|key| marker::is_issued(&key, shape.as_bytes()))
        })
    }

    /// Checks that a stored key can be read, and changes nothing. If it cannot, masking still works,
    /// but markers differ from one process to the next.
    #[doc(hidden)]
    pub fn check_key(&self) -> Result<(), KeyError> {
        self.settings.key.check()
    }

    /// Stores the key now if there is none, for a process that will be unable to.
    #[doc(hidden)]
    pub fn ensure_key(&self) {
        self.settings.key.stored();
    }

    /// Masks `input` into `output` as it arrives, in constant memory.
    ///
    /// The bytes need not be UTF-8.
    pub fn copy(&self, mut input: impl Read, mut output: impl Write) -> io::Result<()> {
        let mut stream = self.stream();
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

    /// Appends `text[from..]` to `out`, with a marker in place of each of `secrets`.
    pub(crate) fn replace(
        &self,
        text: &[u8],
        mut from: usize,
        secrets: &[Finding<'_>],
        out: &mut Vec<u8>,
    ) {
        for secret in secrets {
            let key = self.settings.key.get();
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

    fn settings_mut(&mut self) -> &mut Settings {
        Arc::make_mut(&mut self.settings)
    }
}

impl Redact for Masker {
    fn redact<'t>(&self, text: &'t str) -> Redacted<'t> {
        let search = || Cursor::default().advance(self, text.as_bytes(), Input::Ended);
        let learned = || self.settings.project().map(Project::learned);
        let learned_before = learned();
        let mut secrets = search();
        // A value that was learned in one window may also be in an earlier one.
        if text.len() > WINDOW && learned() != learned_before {
            secrets = search();
        }
        self.redacted(text, &secrets)
    }

    fn redact_field<'t>(&self, name: &str, text: &'t str) -> Redacted<'t> {
        match find::in_field(name.as_bytes(), text.as_bytes()) {
            None if text.len() <= LONGEST_ID
                && let Some(mut state) = LineState::for_id_field(name.as_bytes()) =>
            {
                self.redacted(text, &self.find(text.as_bytes(), &mut state, None))
            }
            None => self.redact(text),
            known => {
                self.redacted(text, &self.find(text.as_bytes(), &mut LineState::default(), known))
            }
        }
    }

    fn stream(&self) -> Box<dyn RedactStream> {
        Box::new(Stream::new(self.clone()))
    }

    fn for_output_of(&self, command: &str) -> Option<Box<dyn Redact>> {
        Some(Box::new(self.output_of(command)))
    }

    fn count_markers(&self, text: &str) -> usize {
        self.issued_markers(text).count()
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
fn into_text(masked: Vec<u8>) -> String {
    String::from_utf8(masked).expect("findings and windows start and end between characters")
}
