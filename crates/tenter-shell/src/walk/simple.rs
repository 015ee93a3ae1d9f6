//! One simple command: its assignments, words and redirections.

use std::rc::Rc;

use super::{Failure, MAX_PASSES, Printed, State, Walker};
use crate::syntax::{Part, Redirection, Script, Word, name_length};
use crate::value::{Span, listed};
use crate::{Effect, Limit, Value, excerpt};

/// Where redirections take standard input from and send standard output to.
#[derive(Default)]
pub(super) struct Streams {
    pub(super) input: Option<Value>,
    output: Option<Value>,
    appends: bool,
}

impl Walker<'_> {
    /// Follows the command once for each value that its variables may have.
    pub(super) fn simple(
        &mut self,
        script: &Rc<Script>,
        words: &[usize],
        redirections: &[Redirection],
        input: Option<&Value>,
    ) -> Printed {
        let all = words.iter().chain(redirections.iter().map(|redirection| &redirection.target));
        let mut parts = all.flat_map(|&word| &script.words[word].parts);
        let undecided = parts.find_map(|part| {
            let Part::Parameter { parameter, .. } = part else { return None };
            let choices = &self.state.variable(&parameter.name)?.choices;
            (1..=MAX_PASSES)
                .contains(&(self.passes * choices.len()))
                .then(|| (&parameter.name, choices.clone()))
        });
        let Some((name, choices)) = undecided else {
            return self.simple_once(script, words, redirections, input);
        };
        let (before, passes) = (self.state.clone(), self.passes);
        let (mut after, mut printed) = (None::<State>, Vec::new());
        self.passes *= choices.len();
        let (mut outcomes, mut all_exit) = (Vec::new(), true);
        for choice in choices {
            // A script tests such a variable before it uses it as a path, in ways that are not followed.
            let is_empty = choice
                .as_ref()
                .is_some_and(|one| one.values.iter().all(|value| value.text().is_empty()));
            let is_blanked = is_empty && self.in_script();
            self.state = before.clone();
            self.state.restore(name, choice);
            if is_blanked {
                self.state.set(name, [Value::unknown()].into(), false);
            }
            printed.push(self.simple(script, words, redirections, input)?);
            outcomes.push(self.outcome);
            all_exit &= self.exited;
            self.merge_failure();
            after.inspect(|after| self.state.merge(after));
            after = Some(self.state.clone());
        }
        self.passes = passes;
        self.outcome = self.outcome.filter(|_| outcomes.iter().all(|one| *one == self.outcome));
        self.exited = all_exit;
        Ok(Value::unknown_from(&printed))
    }

    fn simple_once(
        &mut self,
        script: &Rc<Script>,
        words: &[usize],
        redirections: &[Redirection],
        input: Option<&Value>,
    ) -> Printed {
        self.budget.command()?;
        // Code that is all unknown is better named by the command that runs it.
        let source = source(script, words, redirections);
        if source != "…" {
            self.source = source;
        }
        let first = words.first().or(redirections.first().map(|redirection| &redirection.target));
        let location = script
            .file
            .as_ref()
            .zip(first)
            .map(|(file, &first)| format!("{file}:{}", script.words[first].line));
        location.iter().for_each(|location| self.set_location(location));
        let (mark, source) = (self.mark(), self.source.clone());
        self.created.last_printed = input.cloned().unwrap_or_default();
        let words: Vec<_> = words.iter().map(|&word| &script.words[word]).collect();
        let assigning = words.iter().take_while(|word| assigned_name(word).is_some()).count();
        let (assignments, words) = words.split_at(assigning);
        let is_assigning = words.first().is_none_or(|first| {
            listed("export declare typeset local readonly env eval", &first.source)
        });
        let was_assigning = std::mem::replace(&mut self.is_assigning, is_assigning);
        self.outcome = None;
        let arguments = self.arguments(words)?;
        let outcome =
            if arguments.is_empty() { self.outcome } else { self.command_outcome(&arguments) };
        // A function in a substitution has moved it.
        location.iter().for_each(|location| self.set_location(location));
        let streams = self.redirect(script, redirections)?;
        let input = streams.input.as_ref().or(input);
        (self.failure, self.exited) = (Failure::Same, false);
        let printed = if arguments.is_empty() {
            for assignment in assignments {
                self.assign(assignment, false)?;
            }
            let runs_command =
                |word: &&Word| word.parts.iter().any(|part| matches!(part, Part::Command { .. }));
            if words.is_empty() && redirections.is_empty() && !assignments.iter().any(runs_command)
            {
                self.succeed();
            }
            // `$(< file)` prints the file.
            streams.input.clone().unwrap_or_default()
        } else {
            self.with_assignments(assignments, |walker| walker.run_in_shell(&arguments, input))?
        };
        (self.is_assigning, self.source) = (was_assigning, source);
        self.outcome = outcome.filter(|_| self.in_script());
        self.hide_unshown_values(
            mark,
            streams.output.as_ref().is_some_and(|file| file.text() == "/dev/null"),
        );
        self.redirect_output(&streams, printed)
    }

    fn arguments(&mut self, words: &[&Word]) -> Result<Vec<Value>, Limit> {
        let Some((first, rest)) = words.split_first() else { return Ok(Vec::new()) };
        if matches!(first.parts.as_slice(), [Part::Expression(_) | Part::Test(_)]) {
            return self.expand_whole(&first.parts).map(|_| Vec::new());
        }
        let declares = listed("export declare typeset local readonly", &first.source);
        let mut arguments = self.expand_with_span(first)?;
        for word in rest {
            let has_braces = word
                .parts
                .iter()
                .any(|part| matches!(part, Part::Bare(text) if text.contains('{')));
            match (assigned_name(word).filter(|_| declares), word.parts.last()) {
                (Some(name), Some(Part::Array(_))) => {
                    self.make_local(&first.source, name);
                    self.assign(word, false)?;
                    arguments.push(name.into());
                }
                (Some(_), _) if !has_braces => arguments.push(self.expand_whole(&word.parts)?),
                _ => arguments.extend(self.expand_with_span(word)?),
            }
        }
        // A command line saved with CRLF is judged as the clean one is.
        if let Some(last) = arguments.last_mut().filter(|last| last.text().ends_with('\r')) {
            let span = last.span;
            *last = last.derive(last.text().trim_end_matches('\r'));
            last.span = span;
        }
        Ok(arguments)
    }

    fn expand_with_span(&mut self, word: &Word) -> Result<Vec<Value>, Limit> {
        let mut values = self.expand(word)?;
        let span = if values.len() == 1 { word.span } else { Span::default() };
        values.iter_mut().for_each(|value| value.span = span);
        Ok(values)
    }

    /// Runs `work` with variables that are set for it alone, as in `CI=1 make`.
    fn with_assignments(
        &mut self,
        assignments: &[&Word],
        work: impl FnOnce(&mut Self) -> Printed,
    ) -> Printed {
        if assignments.is_empty() {
            return work(self);
        }
        let before = self.state.clone();
        for assignment in assignments {
            self.assign(assignment, true)?;
        }
        let altered_by_prefix = self.state.altered;
        let printed = work(self);
        self.merge_failure();
        for name in assignments.iter().filter_map(|word| assigned_name(word)) {
            self.state.restore(name, before.variable(name).cloned());
        }
        if altered_by_prefix {
            self.state.altered = before.altered;
        }
        printed
    }

    fn assign(&mut self, word: &Word, export: bool) -> Result<(), Limit> {
        let (Some(name), Some(Part::Bare(start))) = (assigned_name(word), word.parts.first())
        else {
            return Ok(());
        };
        let operator = &start[name.len()..];
        let mut values = if let [_, Part::Array(elements)] = word.parts.as_slice() {
            let old = self.variable(name).filter(|_| operator.starts_with('+'));
            [old.as_deref().unwrap_or_default(), &self.expand_all(elements)?].concat()
        } else {
            let whole = self.expand_whole(&word.parts)?;
            let value = whole.derive(whole.text().split_once('=').map_or("", |(_, value)| value));
            let old = operator.starts_with('+').then(|| self.scalar(name));
            vec![self.concatenate(&Vec::from_iter(old.into_iter().chain([value])))?]
        };
        if operator.starts_with('[') {
            values = vec![Value::unknown_from(&values)];
        }
        self.set(name, &values, export)
    }

    pub(super) fn redirect(
        &mut self,
        script: &Script,
        redirections: &[Redirection],
    ) -> Result<Streams, Limit> {
        let mut streams = Streams::default();
        for Redirection { operator, target, standard } in redirections {
            let word = &script.words[*target];
            if operator == "<<<" {
                let text = self.expand_whole(&word.parts)?;
                streams.input = if *standard { Some(text) } else { streams.input };
                continue;
            }
            for file in self.expand(word)? {
                let is_descriptor = file.text().bytes().all(|byte| b"0123456789-".contains(&byte));
                let effect = match operator.as_str() {
                    "<&" if *standard => {
                        streams.input = Some(Value::unknown());
                        continue;
                    }
                    "<&" => continue,
                    ">&" if is_descriptor => continue,
                    "<" => Effect::Read,
                    ">>" | "&>>" | "<>" => Effect::Write,
                    _ => Effect::Overwrite,
                };
                self.access(effect, &file, false, None)?;
                if operator == "<>" {
                    self.access(Effect::Read, &file, false, None)?;
                }
                if *standard && operator.starts_with('<') {
                    streams.input = Some(self.content(&file, None));
                } else if *standard {
                    (streams.output, streams.appends) = (Some(file), effect == Effect::Write);
                }
            }
        }
        Ok(streams)
    }

    /// Sends what a command printed where its redirections say, and returns what is left.
    pub(super) fn redirect_output(&mut self, streams: &Streams, printed: Value) -> Printed {
        match &streams.output {
            Some(file) if file.text() != "/dev/stdout" => {
                self.store(file, printed, streams.appends)?;
                Ok(Value::default())
            }
            _ => Ok(printed),
        }
    }
}

fn source(script: &Script, words: &[usize], redirections: &[Redirection]) -> String {
    let targets = redirections.iter().map(|redirection| &redirection.target);
    let written: Vec<_> = words
        .iter()
        .chain(targets)
        .take(80)
        .map(|&word| script.words[word].source.as_str())
        .collect();
    excerpt(&written.join(" "))
}

/// The variable that a word such as `name=value`, `name+=value` or `name[1]=value` sets.
fn assigned_name(word: &Word) -> Option<&str> {
    let Some(Part::Bare(start)) = word.parts.first() else { return None };
    let (name, rest) = start.split_at(name_length(start));
    let is_element = rest.starts_with('[') && word.source.contains("]=");
    (!name.is_empty() && (rest.starts_with('=') || rest.starts_with("+=") || is_element))
        .then_some(name)
}
