//! The user's own regular expressions: what else to mask, and what to leave.

use regex::bytes::Regex;
use regex_syntax::hir::{Hir, HirKind};

use crate::find::{Finding, lines};

/// A pattern or an exception cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PatternError {
    /// It is not a regular expression, or is too large.
    #[error("{0}")]
    Invalid(String),
    /// It spells out a line break, and so could never match.
    #[error("a pattern is matched against one line at a time, so it cannot hold a line break")]
    SpansLines,
}

/// A further kind of secret.
#[derive(Clone)]
pub(crate) struct Pattern {
    kind: String,
    regex: Regex,
    /// The group named `secret`, if only that is to be masked.
    group: Option<usize>,
}

impl Pattern {
    pub(crate) fn new(kind: &str, source: &str) -> Result<Self, PatternError> {
        let regex = compile(source)?;
        if regex_syntax::parse(source).is_ok_and(|syntax| needs_line_break(&syntax)) {
            return Err(PatternError::SpansLines);
        }
        let group = regex.capture_names().position(|name| name == Some("secret"));
        Ok(Self { kind: kind.to_owned(), regex, group })
    }

    pub(crate) fn find<'k>(&'k self, text: &[u8], found: &mut Vec<Finding<'k>>) {
        for line in lines(text) {
            let mut add = |hit: regex::bytes::Match<'_>| {
                let span = line.start + hit.start()..line.start + hit.end();
                found.push(Finding::of_kind(&self.kind, span));
            };
            let content = &text[line.clone()];
            match self.group {
                None => self.regex.find_iter(content).for_each(add),
                Some(group) => {
                    self.regex
                        .captures_iter(content)
                        .filter_map(|all| all.get(group))
                        .for_each(&mut add);
                }
            }
        }
    }
}

/// Values that are left alone, whatever finds them.
#[derive(Clone)]
pub(crate) enum Exception {
    Value(String),
    Matching(Regex),
}

impl Exception {
    pub(crate) fn matching(source: &str) -> Result<Self, PatternError> {
        // Compiled as written first, so that an error quotes what the user wrote.
        compile(source)?;
        compile(&format!("^(?:{source})$")).map(Self::Matching)
    }

    pub(crate) fn covers(&self, secret: &[u8]) -> bool {
        match self {
            Self::Value(value) => value.as_bytes() == secret,
            Self::Matching(regex) => regex.is_match(secret),
        }
    }
}

fn compile(source: &str) -> Result<Regex, PatternError> {
    Regex::new(source).map_err(|error| PatternError::Invalid(error.to_string()))
}

fn needs_line_break(syntax: &Hir) -> bool {
    match syntax.kind() {
        HirKind::Literal(text) => text.0.contains(&b'\n'),
        HirKind::Concat(parts) => parts.iter().any(needs_line_break),
        HirKind::Capture(group) => needs_line_break(&group.sub),
        HirKind::Repetition(repeated) => repeated.min > 0 && needs_line_break(&repeated.sub),
        _ => false,
    }
}
