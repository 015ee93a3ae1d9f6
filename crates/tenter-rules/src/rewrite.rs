//! Replaces the words of a command that a rule's pattern matches, and keeps the rest of the line.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use tenter_shell::{Command, Value, listed, program_name, without_version};

use crate::command_pattern::{MatchLevel, words};
use crate::{AnalyzedCall, Conditions, wildcard};

/// The words that take the place of a pattern's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Replacement(Vec<String>);

impl Replacement {
    /// The error says what is wrong, and what to write instead.
    pub fn new(text: &str) -> Result<Self, &'static str> {
        let is_code = |word: &str| word.contains([';', '|', '&', '<', '>', '`', '$', '(', '#']);
        let mut unquoted = text.split(['\'', '"']).step_by(2);
        if text.trim().contains('\n') || unquoted.any(is_code) {
            return Err(
                "holds shell code; write the words of one command, or put the code in a script",
            );
        }
        match shlex::split(text) {
            Some(words) if words.is_empty() => Err("is empty; to stop the command, use `decision`"),
            Some(words) => Ok(Self(words)),
            None => Err("has a quote that is not closed"),
        }
    }
}

/// Gathers the changes that rules make to one command line.
///
/// Every rule sees the line as the agent wrote it, so no rewrite can start another.
#[derive(Debug)]
pub struct Rewriter<'a> {
    call: &'a AnalyzedCall<'a>,
    /// By where each starts in the line: where it ends, and the new text.
    edits: BTreeMap<usize, (usize, String)>,
}

impl<'a> Rewriter<'a> {
    /// `call` must run one command line.
    pub fn new(call: &'a AnalyzedCall<'a>) -> Self {
        Self { call, edits: BTreeMap::new() }
    }

    /// Rewrites the commands that meet the conditions and that no earlier rule has rewritten, and
    /// returns whether there are any. What runs in a script or on another machine is left alone.
    ///
    /// The error is a command whose words cannot be replaced where they stand, as in `sh -c "…"`.
    pub fn add(&mut self, rule: &Conditions, replacement: &Replacement) -> Result<bool, String> {
        let call = self.call;
        if !rule.find(call).is_some_and(|found| found.certain) {
            return Ok(false);
        }
        let mut is_changed = false;
        for (index, command) in call.commands.iter().enumerate() {
            let fits = |pattern: &&String| {
                names_program(pattern, command)
                    && call.parsed_args[index].fit(command, pattern) == MatchLevel::Yes
            };
            let Some(pattern) = rule.command.iter().find(fits) else { continue };
            let is_taken =
                command.words[0].span().is_some_and(|it| self.edits.contains_key(&it.start));
            if is_taken
                || command.via.is_some()
                || command.remote
                || !rule.holds_for_command(call, index)
                || is_in_new_form(call, command, pattern, replacement)
            {
                continue;
            }
            let located = locate(pattern, command).filter(|_| !is_module(call, command));
            let (spans, implied) = located.ok_or_else(|| command.source.clone())?;
            let mut new = replacement.0.iter().chain(&implied).map(|word| quoted(word));
            for (position, span) in spans.iter().enumerate() {
                let count = if position + 1 == spans.len() { usize::MAX } else { 1 };
                let text = new.by_ref().take(count).collect::<Vec<_>>().join(" ");
                self.edits.insert(span.start, (span.end, text));
            }
            is_changed = true;
        }
        Ok(is_changed)
    }

    /// The line that was analysed, with the changes made.
    pub fn apply(&self, line: &str) -> String {
        let (mut rewritten, mut done) = (String::new(), 0);
        for (&start, (end, text)) in &self.edits {
            let kept = &line[done..start];
            // A word that goes takes the blanks before it along.
            rewritten.push_str(if text.is_empty() {
                kept.trim_end_matches([' ', '\t'])
            } else {
                kept
            });
            rewritten.push_str(text);
            done = *end;
        }
        rewritten + &line[done..]
    }
}

/// `python3.12` and `.venv/bin/python` are other programs than the `python` that a rule replaces.
fn names_program(pattern: &str, command: &Command) -> bool {
    words(pattern).next().unwrap_or_default().split('|').any(|choice| {
        (choice.contains('/') || command.system_name().is_some())
            && wildcard::matches(&program_name(choice), &command.program, true)
    })
}

/// In `python -m pytest` the word names a module, so no program can take its place.
fn is_module(call: &AnalyzedCall<'_>, command: &Command) -> bool {
    command.wrapper.is_some_and(|wrapper| {
        listed("python pypy py ipython", without_version(&call.commands[wrapper].program))
    })
}

/// Whether a replacement that only adds words, as `uv run pytest` does to `pytest`, is there already.
fn is_in_new_form(
    call: &AnalyzedCall<'_>,
    command: &Command,
    pattern: &str,
    replacement: &Replacement,
) -> bool {
    let only_adds = words(pattern).all(|word| replacement.0.iter().any(|new| fits(word, new)));
    let wrapper = |command: &&Command| Some(&call.commands[command.wrapper?]);
    let has_all = |command: &Command| {
        replacement.0.iter().all(|new| command.words.iter().any(|word| word.text() == new))
    };
    only_adds && std::iter::successors(Some(command), wrapper).any(has_all)
}

/// Where the pattern's words stand in the line, in order. With them come the words that the
/// command's spelling implies and the pattern leaves out, as `npm t` does `test` for `npm run`.
fn locate(pattern: &str, command: &Command) -> Option<(Vec<Range<usize>>, Vec<String>)> {
    let written = command.arguments();
    let locate_in = |arguments: &[Value], is_synonym: bool| {
        let matched = matched_arguments(pattern, arguments)?;
        let mut spans = vec![command.words[0].span()?];
        let mut implied = Vec::new();
        for (index, word) in arguments.iter().enumerate() {
            match (matched.contains(&index), word.span()) {
                (true, Some(span)) => spans.push(span),
                (true, None) if !is_synonym => return None,
                (false, None) if is_synonym && word.is_known() => {
                    implied.push(word.text().to_owned())
                }
                _ => {}
            }
        }
        if is_synonym {
            // The words that the synonym stands for. One that comes from a variable cannot be told
            // from an implied one.
            written.iter().all(|word| word.span().is_some() || !word.is_known()).then_some(())?;
            let kept: HashSet<_> = arguments.iter().filter_map(Value::span).collect();
            spans.extend(written.iter().filter_map(Value::span).filter(|it| !kept.contains(it)));
        }
        spans.sort_by_key(|span| span.start);
        Some((spans, implied))
    };
    locate_in(written, false)
        .or_else(|| command.synonyms().iter().find_map(|it| locate_in(it, true)))
}

/// The indices of the arguments that the pattern's words match. An option may stand anywhere.
fn matched_arguments(pattern: &str, arguments: &[Value]) -> Option<Vec<usize>> {
    let (mut matched, mut next_operand) = (Vec::new(), 0);
    for word in words(pattern).skip(1).filter(|word| *word != "*") {
        let is_option = word.starts_with('-');
        let mut candidates = if is_option { 0 } else { next_operand }..arguments.len();
        let index =
            candidates.find(|at| !matched.contains(at) && fits(word, arguments[*at].text()))?;
        next_operand = if is_option { next_operand } else { index + 1 };
        matched.push(index);
    }
    Some(matched)
}

fn fits(word: &str, text: &str) -> bool {
    word.split('|').any(|choice| wildcard::matches(choice, text, false))
}

fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_=./:,@+%~".contains(c);
    match !word.is_empty() && word.chars().all(is_plain) {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}
