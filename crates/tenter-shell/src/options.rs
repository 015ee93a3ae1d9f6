//! Tells a program's options from its operands, as `getopt` does.

use crate::Value;
use crate::value::listed;

/// A command's arguments, sorted into options and operands.
///
/// Option names are given as one string, such as `"-f --force"`.
#[derive(Debug, Default)]
pub struct Arguments {
    options: Vec<(String, Option<Value>)>,
    /// What is neither an option nor an option's value.
    pub operands: Vec<Value>,
    /// How many operands came before a `--`, if there was one.
    pub separator: Option<usize>,
}

impl Arguments {
    /// Finds options anywhere before a `--`. Those named in `valued` take a value.
    pub fn parse(words: &[Value], valued: &str) -> Self {
        Self::sort(words, valued, false)
    }

    /// Like [`parse`](Self::parse), but the first operand ends the options.
    pub fn parse_leading(words: &[Value], valued: &str) -> Self {
        Self::sort(words, valued, true)
    }

    /// Whether one of these options is given. A long one may be cut short.
    pub fn has(&self, names: &str) -> bool {
        self.options.iter().any(|(given, _)| is_named(names, given))
    }

    /// The values of these options, in order.
    pub fn values<'a>(&'a self, names: &'a str) -> impl Iterator<Item = &'a Value> {
        let named = self.options.iter().filter(move |(given, _)| is_named(names, given));
        named.filter_map(|(_, value)| value.as_ref())
    }

    /// The last value of these options.
    pub fn value<'a>(&'a self, names: &'a str) -> Option<&'a Value> {
        self.values(names).last()
    }

    pub(crate) fn options(&self) -> impl Iterator<Item = (&str, Option<&Value>)> {
        self.options.iter().map(|(name, value)| (name.as_str(), value.as_ref()))
    }

    fn sort(words: &[Value], valued: &str, leading: bool) -> Self {
        let mut sorted = Self::default();
        let mut rest = words.iter();
        while let Some(word) = rest.next() {
            let text = word.text();
            if text == "--" {
                sorted.separator = Some(sorted.operands.len());
                break;
            } else if !text.starts_with('-') || text == "-" {
                sorted.operands.push(word.clone());
                if leading {
                    break;
                }
            } else if listed(valued, text) {
                sorted.options.push((text.to_owned(), rest.next().cloned()));
            } else if text.starts_with("--") {
                sorted.options.push(match text.split_once('=') {
                    Some((name, value)) => (name.to_owned(), Some(word.derive(value))),
                    None => (text.to_owned(), None),
                });
            } else {
                sorted.add_cluster(word, valued, &mut rest);
            }
        }
        sorted.operands.extend(rest.cloned());
        sorted
    }

    fn add_cluster(&mut self, word: &Value, valued: &str, rest: &mut std::slice::Iter<'_, Value>) {
        // No program has more letters than this, and a longer word is not worth a list as long.
        const MAX_LETTERS: usize = 64;
        for (at, letter) in word.text().char_indices().skip(1).take(MAX_LETTERS) {
            let name = format!("-{letter}");
            if listed(valued, &name) {
                let value = match &word.text()[at + letter.len_utf8()..] {
                    "" => rest.next().cloned(),
                    attached => Some(word.derive(attached)),
                };
                return self.options.push((name, value));
            }
            self.options.push((name, None));
        }
    }
}

fn is_named(names: &str, given: &str) -> bool {
    let may_be_cut = given.starts_with("--") && given.len() > 3;
    names.split(' ').any(|name| name == given || (may_be_cut && name.starts_with(given)))
}
