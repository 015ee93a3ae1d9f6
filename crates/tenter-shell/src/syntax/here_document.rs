//! Reads the body of a here-document.

use std::borrow::Cow;

use super::scanner::Scanner;
use super::words::Context;
use super::{Part, Stop};

/// A here-document whose body starts on the next line.
pub(super) struct HereDocument {
    delimiter: String,
    quoted: bool,
    strip_tabs: bool,
    /// The index of the word that takes the body.
    pub(super) word: usize,
}

impl HereDocument {
    pub(super) fn new(written: &str, strip_tabs: bool, word: usize) -> Result<Self, Stop> {
        let mut delimiter = String::new();
        let mut quote = None;
        let mut rest = written.chars();
        while let Some(c) = rest.next() {
            match (quote, c) {
                (None, '\'' | '"') => quote = Some(c),
                (Some(open), c) if open == c => quote = None,
                // Where the shell might end the body on another line, code could pass for data.
                (None, '$') | (Some('"'), '\\') | (_, '\n') => {
                    return Err(Stop::Syntax("an unusual here-document delimiter"));
                }
                (None, '\\') => delimiter.extend(rest.next().filter(|&c| c != '\n')),
                (_, c) => delimiter.push(c),
            }
        }
        let quoted = written.replace("\\\n", "").contains(['\'', '"', '\\']);
        Ok(Self { delimiter, quoted, strip_tabs, word })
    }
}

impl<'a> Scanner<'a> {
    /// Inside a substitution (`inner`), the `)` may follow the delimiter on its line.
    pub(super) fn here_document(
        &mut self,
        document: &HereDocument,
        inner: bool,
    ) -> Result<Vec<Part>, Stop> {
        let mut body = String::new();
        while !self.rest().is_empty() {
            let start = self.at;
            let whole = self.line(document.quoted);
            let line = if document.strip_tabs { whole.trim_start_matches('\t') } else { &whole };
            match line.strip_prefix(&document.delimiter) {
                Some("") => break,
                Some(tail) if inner && tail.contains(')') && matches!(whole, Cow::Borrowed(_)) => {
                    self.at = start + whole.len() - tail.len();
                    break;
                }
                _ => {}
            }
            body.push_str(line);
            body.push('\n');
        }
        if document.quoted {
            return Ok(vec![Part::Quoted(body)]);
        }
        self.budget.bytes(body.len())?;
        Scanner::new(&body, self.budget).parts(Context::HereDocument)
    }

    /// The next line. Unless `literal`, a backslash at its end joins it to the one after.
    fn line(&mut self, literal: bool) -> Cow<'a, str> {
        let mut joined = String::new();
        loop {
            let rest = self.rest();
            let line = rest.split_once('\n').map_or(rest, |(line, _)| line);
            self.at += rest.len().min(line.len() + 1);
            let backslashes = line.bytes().rev().take_while(|&byte| byte == b'\\').count();
            if literal || backslashes % 2 == 0 {
                return if joined.is_empty() { line.into() } else { (joined + line).into() };
            }
            joined.push_str(&line[..line.len() - 1]);
        }
    }
}
