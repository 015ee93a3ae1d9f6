//! Tells options from operands, word by word, as `getopt` does.

use super::table::{Arity, OptionTable};
use crate::Value;

/// No program has more letters in a cluster. The rest of a longer word is not looked at.
pub(super) const MAX_LETTERS: usize = 64;

/// Yields a command's arguments in order.
pub struct OptionParser<'w, 't> {
    /// The options that it knows. A caller changes this when it meets a subcommand.
    pub table: OptionTable<'t>,
    pub(super) rest: &'w [Value],
    after_separator: bool,
    /// How many options so far may or may not have taken the next word.
    pub(super) ambiguous: usize,
    /// How many of the first of those are read in the less likely way.
    pub(super) flipped: usize,
}

/// One word, or an option with its value.
pub enum Argument<'w> {
    /// Neither an option nor an option's value.
    Operand(&'w Value),
    /// The `--` that ends the options.
    Separator,
    /// A long option, or a cluster of short ones.
    Option {
        /// The word as written.
        word: &'w Value,
        /// `--name`, or the letters up to the first that takes a value, as `-xzf`.
        name: &'w str,
        /// Its value, attached or from the next word.
        value: Option<Value>,
        /// The table has the option, or the cluster's last letter, under this very name.
        is_known: bool,
    },
}

impl<'w, 't> OptionParser<'w, 't> {
    /// Starts at the first of `words`.
    pub fn new(words: &'w [Value], table: OptionTable<'t>) -> Self {
        Self { table, rest: words, after_separator: false, ambiguous: 0, flipped: 0 }
    }

    /// Takes options again after a `--`, as a subcommand does.
    pub fn resume_options(&mut self) {
        self.after_separator = false;
    }

    /// The option's name, its attached value, and what the table says of it.
    fn split(&self, text: &'w str) -> (&'w str, Option<&'w str>, Option<Arity>) {
        if text.starts_with("--") {
            let (name, value) =
                text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
            return (name, value, self.table.arity(name));
        }
        // Some programs write long options with one dash.
        let mut arity = self.table.arity(text);
        if arity.is_some() {
            return (text, None, arity);
        }
        for (at, letter) in text.char_indices().skip(1).take(MAX_LETTERS) {
            arity = self.table.arity(&format!("-{letter}"));
            if matches!(arity, Some(Arity::Valued | Arity::Optional)) {
                let (name, value) = text.split_at(at + letter.len_utf8());
                return (name, Some(value).filter(|value| !value.is_empty()), arity);
            }
        }
        (text, None, arity)
    }

    /// Whether an option that the table lacks takes the next word in this reading.
    fn guess_takes_value(&mut self, name: &str) -> bool {
        let is_likely = name.starts_with("--") && self.table.shortens_valued(name);
        let is_ambiguous =
            self.rest.first().is_some_and(|next| is_likely || !next.text().starts_with('-'));
        self.ambiguous += usize::from(is_ambiguous);
        is_likely != (is_ambiguous && self.ambiguous <= self.flipped)
    }
}

impl<'w> Iterator for OptionParser<'w, '_> {
    type Item = Argument<'w>;

    fn next(&mut self) -> Option<Argument<'w>> {
        let word = self.rest.split_off_first()?;
        let text = word.text();
        if self.after_separator || !text.starts_with('-') || text == "-" {
            return Some(Argument::Operand(word));
        }
        if text == "--" {
            self.after_separator = true;
            return Some(Argument::Separator);
        }
        let (name, attached, arity) = self.split(text);
        let takes_next = attached.is_none()
            && arity.map_or_else(|| self.guess_takes_value(name), |arity| arity == Arity::Valued);
        let value = match takes_next {
            true => self.rest.split_off_first().cloned(),
            false => attached.map(|value| word.derive(value)),
        };
        Some(Argument::Option { word, name, value, is_known: arity.is_some() })
    }
}
