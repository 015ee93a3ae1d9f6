//! A command's arguments, sorted into options and operands.

mod parser;
mod table;

pub use parser::{Argument, OptionParser};
pub use table::OptionTable;

use crate::Value;

/// How many ambiguous options are given the other reading one by one. The rest get it together.
const MAX_FLIPPED: usize = 3;

/// A command's arguments, sorted into options and operands.
///
/// Option names are given as one string, such as `"-f --force"`.
#[derive(Debug, Default)]
pub struct Arguments {
    options: Vec<GivenOption>,
    /// What is neither an option nor an option's value.
    pub operands: Vec<Value>,
    /// How many operands came before a `--`, if there was one.
    pub separator: Option<usize>,
    /// How many options may or may not have taken the next word.
    ambiguous: usize,
}

#[derive(Debug)]
struct GivenOption {
    name: String,
    value: Option<Value>,
    /// It is a long option that the table lacks, and so may be the start of another.
    may_be_shortened: bool,
}

impl Arguments {
    /// Finds options anywhere before a `--`.
    pub fn parse<'t>(words: &[Value], table: impl Into<OptionTable<'t>>) -> Self {
        Self::sort(words, table.into(), false, 0)
    }

    /// Like [`parse`](Self::parse), but the first operand ends the options.
    pub fn parse_leading<'t>(words: &[Value], table: impl Into<OptionTable<'t>>) -> Self {
        Self::sort(words, table.into(), true, 0)
    }

    /// The likeliest reading, then those in which an unknown option takes the next word and a
    /// shortened one does not.
    pub(crate) fn readings(words: &[Value], table: OptionTable<'_>, leading: bool) -> Vec<Self> {
        let mut readings = Vec::new();
        for flipped in (0..=MAX_FLIPPED).chain([usize::MAX]) {
            let reading = Self::sort(words, table, leading, flipped);
            let is_last = reading.ambiguous <= flipped;
            readings.push(reading);
            if is_last {
                break;
            }
        }
        readings
    }

    /// Whether one of these options is given. A long one may be cut short.
    pub fn has(&self, names: &str) -> bool {
        self.options.iter().any(|given| given.is_among(names))
    }

    /// The values of these options, in order.
    pub fn values<'a>(&'a self, names: &'a str) -> impl Iterator<Item = &'a Value> {
        let named = self.options.iter().filter(move |given| given.is_among(names));
        named.filter_map(|given| given.value.as_ref())
    }

    /// The last value of these options.
    pub fn value<'a>(&'a self, names: &'a str) -> Option<&'a Value> {
        self.values(names).last()
    }

    pub(crate) fn options(&self) -> impl Iterator<Item = (&str, Option<&Value>)> {
        self.options.iter().map(|given| (given.name.as_str(), given.value.as_ref()))
    }

    fn sort(words: &[Value], table: OptionTable<'_>, leading: bool, flipped: usize) -> Self {
        let (mut sorted, mut parser) = (Self::default(), OptionParser::new(words, table));
        parser.flipped = flipped;
        for argument in parser.by_ref() {
            match argument {
                Argument::Operand(word) => sorted.operands.push(word.clone()),
                Argument::Separator => sorted.separator = Some(sorted.operands.len()),
                Argument::Option { name, value, is_known, .. }
                    if name.starts_with("--") || table.arity(name).is_some() =>
                {
                    let may_be_shortened = !is_known && name.len() > 2;
                    sorted.options.push(GivenOption {
                        name: name.to_owned(),
                        value,
                        may_be_shortened,
                    });
                }
                Argument::Option { name, value, .. } => sorted.add_cluster(name, value),
            }
            if leading && !sorted.operands.is_empty() {
                break;
            }
        }
        sorted.operands.extend_from_slice(parser.rest);
        Self { ambiguous: parser.ambiguous, ..sorted }
    }

    /// The value belongs to the last letter.
    fn add_cluster(&mut self, cluster: &str, mut value: Option<Value>) {
        let mut letters = cluster.chars().skip(1).take(parser::MAX_LETTERS).peekable();
        while let Some(letter) = letters.next() {
            let value = value.take_if(|_| letters.peek().is_none());
            self.options.push(GivenOption {
                name: format!("-{letter}"),
                value,
                may_be_shortened: false,
            });
        }
    }
}

impl GivenOption {
    fn is_among(&self, names: &str) -> bool {
        names.split(' ').any(|name| {
            name == self.name || (self.may_be_shortened && name.starts_with(&self.name))
        })
    }
}
