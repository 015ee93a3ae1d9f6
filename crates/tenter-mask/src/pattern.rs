//! The user's own regular expressions: what else to mask, and what to leave.

use std::sync::OnceLock;

use regex::bytes::Regex;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::util::syntax;
use regex_automata::{Anchored, Input};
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
    /// The same expression, to step through byte by byte. Only streams need it.
    automaton: OnceLock<Option<DFA>>,
}

impl Pattern {
    pub(crate) fn new(kind: &str, source: &str) -> Result<Self, PatternError> {
        let regex = compile(source)?;
        if regex_syntax::parse(source).is_ok_and(|syntax| needs_line_break(&syntax)) {
            return Err(PatternError::SpansLines);
        }
        let group = regex.capture_names().position(|name| name == Some("secret"));
        Ok(Self { kind: kind.to_owned(), regex, group, automaton: OnceLock::new() })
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

    /// The first offset in `line`, at or after `from`, where more text may begin or change a match.
    pub(crate) fn unfinished_match(&self, line: &[u8], from: usize) -> Option<usize> {
        let automaton = self.automaton.get_or_init(|| {
            DFA::builder()
                .configure(DFA::config().unicode_word_boundary(true))
                .syntax(syntax::Config::new().utf8(false))
                .thompson(thompson::Config::new().utf8(false))
                .build(self.regex.as_str())
                .ok()
        });
        let Some(automaton) = automaton else { return Some(from) };
        let mut cache = automaton.create_cache();
        // Bounds the time for an expression such as `\w{500}`. Past it, the rest is held back.
        let mut steps_left = 32 * line.len();
        (from..line.len()).find(|&start| {
            decide_match(automaton, &mut cache, line, start, &mut steps_left).is_none()
        })
    }
}

/// `Some` if `line` already decides whether, and how far, a match starts at `start`.
fn decide_match(
    automaton: &DFA,
    cache: &mut Cache,
    line: &[u8],
    start: usize,
    steps_left: &mut usize,
) -> Option<()> {
    let input = Input::new(line).range(start..).anchored(Anchored::Yes);
    let mut state = automaton.start_state_forward(cache, &input).ok()?;
    for &byte in &line[start..] {
        *steps_left = steps_left.checked_sub(1)?;
        state = automaton.next_state(cache, state, byte).ok().filter(|next| !next.is_quit())?;
        if state.is_dead() {
            return Some(());
        }
    }
    None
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
