//! What is wrong with a policy, where, and how to mend it.

use std::fmt;

/// A policy that cannot be read.
///
/// It prints as `tenter.toml:14:12: the cause`, with a `help:` line where there is a likely fix.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct PolicyError(Box<Note>);

impl PolicyError {
    /// The file, as its path was given.
    pub fn file(&self) -> &str {
        &self.0.file
    }

    /// The line, counted from 1, if the fault lies in the file's text.
    pub fn line(&self) -> Option<usize> {
        self.0.position.map(|position| position.line)
    }

    /// What is wrong.
    pub fn cause(&self) -> &str {
        &self.0.message
    }

    /// The likely fix.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }
}

impl From<Note> for PolicyError {
    fn from(note: Note) -> Self {
        Self(Box::new(note))
    }
}

impl From<PolicyError> for Note {
    fn from(error: PolicyError) -> Self {
        *error.0
    }
}

/// A remark on a place in a policy file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// The file's name.
    pub file: String,
    /// The place, unless the remark is on the whole file.
    pub position: Option<Position>,
    /// The remark.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
}

impl Note {
    pub(crate) fn new(file: impl fmt::Display, message: impl fmt::Display) -> Self {
        Self { file: file.to_string(), position: None, message: message.to_string(), help: None }
    }

    pub(crate) fn at(self, position: Option<Position>) -> Self {
        Self { position, ..self }
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.file)?;
        if let Some(Position { line, column }) = self.position {
            write!(formatter, ":{line}:{column}")?;
        }
        write!(formatter, ": {}", self.message)?;
        self.help.iter().try_for_each(|help| write!(formatter, "\nhelp: {help}"))
    }
}

/// A place in a text, as an editor counts it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// The line, from 1.
    pub line: usize,
    /// The character in the line, from 1.
    pub column: usize,
}

impl Position {
    pub(crate) fn of(offset: usize, text: &str) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        Self {
            line: memchr::memchr_iter(b'\n', before.as_bytes()).count() + 1,
            column: before[line_start..].chars().count() + 1,
        }
    }
}
