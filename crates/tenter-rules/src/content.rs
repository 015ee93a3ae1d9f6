//! Matches the text that a call would add to a file.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;
use std::sync::OnceLock;

use regex::{Regex, RegexBuilder};
use serde_json::Value;
use tenter_hooks::{Action, ArgumentKind};
use tenter_shell::{Command, Effect, UNKNOWN, listed, without_version};

use crate::command_pattern::MatchLevel;
use crate::{AnalyzedCall, Conditions, Field, FileUse, PatternError};

/// Under these keys, in lower case and without `_`, an unknown tool takes the text to write.
const TEXT_KEYS: &str =
    "content contents text filetext newtext newstring newstr newcontent replacement body data";

/// A regular expression, compiled at its first use: most calls write nothing that it applies to.
#[derive(Clone, Debug)]
pub(crate) struct ContentPattern {
    written: String,
    regex: OnceLock<Result<Regex, regex::Error>>,
}

impl PartialEq for ContentPattern {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}

impl Eq for ContentPattern {}

impl ContentPattern {
    pub(crate) fn new(pattern: &str) -> Result<Self, String> {
        let cause = match regex_syntax::parse(pattern) {
            Ok(_) => return Ok(Self { written: pattern.to_owned(), regex: OnceLock::new() }),
            Err(regex_syntax::Error::Parse(error)) => error.kind().to_string(),
            Err(regex_syntax::Error::Translate(error)) => error.kind().to_string(),
            Err(error) => error.to_string(),
        };
        Err(format!(
            "is no regular expression ({cause}); put `\\` before a sign that stands for itself"
        ))
    }

    pub(crate) fn compile(&self) -> Result<(), PatternError> {
        self.regex().map(drop).ok_or_else(|| PatternError {
            field: Field::Content,
            pattern: self.written.clone(),
            fault: "is too large to compile; use smaller counts of repetition".into(),
        })
    }

    fn regex(&self) -> Option<&Regex> {
        let build = || RegexBuilder::new(&self.written).multi_line(true).crlf(true).build();
        self.regex.get_or_init(build).as_ref().ok()
    }

    /// A match counts unless it lies wholly in lines that the edit keeps.
    fn fit(&self, new: &NewText<'_>) -> MatchLevel {
        let Some(regex) = self.regex() else { return MatchLevel::Possibly };
        if new.replaced.is_empty() {
            return regex.is_match(&new.text).into();
        }
        let added = new.added_lines();
        let is_new = |found: regex::Match<'_>| {
            let first = added.partition_point(|line| line.end <= found.start());
            added.get(first).is_some_and(|line| line.start < found.end().max(found.start() + 1))
        };
        regex.find_iter(&new.text).any(is_new).into()
    }
}

/// Text that goes into a file.
struct NewText<'c> {
    text: Cow<'c, str>,
    replaced: &'c str,
    /// `Possibly` for the arguments of a program that may do anything with them.
    is_written: MatchLevel,
}

impl<'c> NewText<'c> {
    fn of(text: impl Into<Cow<'c, str>>) -> Self {
        Self { text: text.into(), replaced: "", is_written: MatchLevel::Yes }
    }

    /// The ranges of the lines that the replaced text does not have, or not as often.
    fn added_lines(&self) -> Vec<std::ops::Range<usize>> {
        let mut kept = HashMap::<_, usize>::new();
        self.replaced.lines().for_each(|line| *kept.entry(line.trim()).or_default() += 1);
        let (mut added, mut start) = (Vec::new(), 0);
        for line in self.text.split_inclusive('\n') {
            match kept.get_mut(line.trim()).filter(|count| **count > 0) {
                Some(count) => *count -= 1,
                None => added.push(start..start + line.len()),
            }
            start += line.len();
        }
        added
    }
}

impl Conditions {
    /// How well the text that goes into `file` meets `content`, which any does if there is none.
    pub(crate) fn content_fit(&self, call: &AnalyzedCall<'_>, file: &FileUse) -> MatchLevel {
        if self.content.is_empty() {
            return MatchLevel::Yes;
        }
        let fit = |new: &NewText<'_>| {
            // A program's output could be anything, so it counts only in files that the rule names.
            let is_output = new.text.trim_matches(UNKNOWN).is_empty() && self.write.is_empty();
            let is_open =
                new.is_written == MatchLevel::Yes && new.text.contains(UNKNOWN) && !is_output;
            let floor = if is_open { MatchLevel::Possibly } else { MatchLevel::No };
            self.text_fit(new).max(floor)
        };
        new_texts(call, file).iter().map(fit).max().unwrap_or(MatchLevel::No)
    }

    /// Whether all that goes into `file` is known, and matches.
    pub(crate) fn covers_content(&self, call: &AnalyzedCall<'_>, file: &FileUse) -> bool {
        let texts = new_texts(call, file);
        let fits = |new: &NewText<'_>| {
            !new.text.contains(UNKNOWN) && self.text_fit(new) == MatchLevel::Yes
        };
        !texts.is_empty() && texts.iter().all(fits)
    }

    fn text_fit(&self, new: &NewText<'_>) -> MatchLevel {
        let levels = self.content.iter().map(|pattern| pattern.fit(new));
        levels.max().unwrap_or(MatchLevel::No).min(new.is_written)
    }
}

fn new_texts<'c>(call: &'c AnalyzedCall<'_>, file: &FileUse) -> Vec<NewText<'c>> {
    if !matches!(file.effect, Effect::Write | Effect::Overwrite) {
        return Vec::new();
    }
    match (&call.tool.actions[file.action], call.written.get(&file.written)) {
        (Action::Write { text, replaced, .. }, _) => {
            vec![NewText { replaced, ..NewText::of(text.as_str()) }]
        }
        (Action::Argument { kind: ArgumentKind::WritePath, .. }, _) => {
            let mut texts = Vec::new();
            texts_in_args(call.args, &mut texts);
            texts
        }
        (_, stored) => {
            let copied = copied_text(call, file).filter(|_| stored.is_none());
            let stored = stored.into_iter().flatten().map(|value| NewText::of(value.text()));
            let edits = file.command.into_iter().flat_map(|by| edits(&call.commands[by]));
            stored.chain(edits).chain(copied.map(NewText::of)).collect()
        }
    }
}

/// What a copy, or a redirection of a descriptor other than the output, puts into `file`.
fn copied_text<'c>(call: &'c AnalyzedCall<'_>, file: &FileUse) -> Option<&'c str> {
    const UNKNOWN_TEXT: &str = "\0";
    let Some(command) = file.command.map(|by| &call.commands[by]) else {
        return Some(UNKNOWN_TEXT);
    };
    // A file that is only renamed, within its kind, gains no text.
    let changes_kind = || match command.arguments() {
        [.., old, new] if file.path().file_name() == Path::new(new.text()).file_name() => {
            Path::new(old.text()).extension() != file.path().extension()
        }
        _ => false,
    };
    match command.program.as_str() {
        _ if file.recursive => None,
        "dd" => Some(command.input.as_ref().map_or(UNKNOWN_TEXT, |input| input.text())),
        "cp" | "install" => Some(UNKNOWN_TEXT),
        "mv" => changes_kind().then_some(UNKNOWN_TEXT),
        _ => None,
    }
}

/// What a program that changes a file by itself may put there.
fn edits(command: &Command) -> Vec<NewText<'_>> {
    if let Some(inserted) = command.sed_insertions() {
        return vec![NewText::of(inserted)];
    }
    let given = || command.arguments().iter().chain(&command.input).map(|value| value.text());
    let program = without_version(&command.program);
    if listed("patch git apply_patch", program) {
        let lines = given().flat_map(|text| text.split_inclusive('\n'));
        let added = lines
            .filter(|line| !line.starts_with("+++ "))
            .filter_map(|line| line.strip_prefix('+'));
        return vec![NewText::of(added.collect::<String>())];
    }
    let code =
        given().filter(|_| listed("awk gawk perl python node php ruby deno bun ed ex sd", program));
    code.map(|text| NewText { is_written: MatchLevel::Possibly, ..NewText::of(text) }).collect()
}

/// `serde_json` limits how deep this goes.
fn texts_in_args<'c>(args: &'c Value, texts: &mut Vec<NewText<'c>>) {
    args.as_array().into_iter().flatten().for_each(|item| texts_in_args(item, texts));
    for (key, field) in args.as_object().into_iter().flatten() {
        match field.as_str() {
            Some(text) if listed(TEXT_KEYS, &key.replace('_', "").to_ascii_lowercase()) => {
                texts.push(NewText::of(text));
            }
            _ => texts_in_args(field, texts),
        }
    }
}
