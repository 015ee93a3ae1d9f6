//! Parses Bash.
//!
//! `rable` supplies the grammar, but is not shown the text itself: it recurses without limit on
//! nested expansions, takes quadratic time on braces, and leaves quotes and some substitutions as
//! plain text. So the [`scanner`] first reads each word, here-document and substitution, within the
//! limits, and `rable` parses an outline in which a number stands for each word:
//! `if test -f "$a"; then x; fi` becomes `if _0 _1 _2 ; then _3 ; fi`.

mod escapes;
mod here_document;
mod scanner;
mod tree;
mod words;

use std::rc::Rc;

pub(crate) use escapes::unescape;
pub(crate) use tree::{Arm, Join, Node, Redirection};

use crate::Limit;
use crate::limits::Budget;
use crate::value::Span;

/// A parsed list of commands.
#[derive(Default)]
pub(crate) struct Script {
    pub(crate) nodes: Vec<Node>,
    /// The words, which the nodes name by index.
    pub(crate) words: Vec<Word>,
    /// The bodies of the functions that it defines.
    pub(crate) functions: Vec<Node>,
    /// Why parsing stopped. The shell runs the lines before an error, so `nodes` holds those.
    pub(crate) error: Option<&'static str>,
    /// The file that it was read from, as a reason names it.
    pub(crate) file: Option<String>,
    /// It has a `case` arm that goes on to the next.
    pub(crate) falls_through: bool,
}

impl Script {
    pub(crate) fn parse(text: &str, budget: &mut Budget) -> Result<Self, Limit> {
        budget.bytes(text.len())?;
        scanner::Scanner::new(text, budget).whole_script()
    }

    /// Parses the command line itself, whose words keep their places.
    pub(crate) fn parse_line(line: &str, budget: &mut Budget) -> Result<Self, Limit> {
        budget.bytes(line.len())?;
        let mut scanner = scanner::Scanner::new(line, budget);
        scanner.keeps_spans = true;
        scanner.whole_script()
    }
}

#[derive(Default)]
pub(crate) struct Word {
    /// As written, and shortened.
    pub(crate) source: String,
    pub(crate) parts: Vec<Part>,
    /// Counted from 1.
    pub(crate) line: usize,
    pub(crate) span: Span,
}

pub(crate) enum Part {
    /// Unquoted text, in which `*`, `{` and `~` are special.
    Bare(String),
    Quoted(String),
    Parameter {
        parameter: Box<Parameter>,
        quoted: bool,
    },
    /// `$(…)` or backticks.
    Command {
        script: Rc<Script>,
        quoted: bool,
    },
    /// `<(…)`, or `>(…)`, which is `fed` by the command.
    Process {
        script: Rc<Script>,
        fed: bool,
    },
    /// Arithmetic. Its value is unknown, and its substitutions run.
    Expression(Vec<Part>),
    /// A `[[ ]]` test. Each character of an operator such as `&&` is a word without parts.
    Test(Vec<Word>),
    /// The `(…)` of an array assignment.
    Array(Vec<Word>),
}

/// `$name` or `${name[index]operator operand}`.
#[derive(Default)]
pub(crate) struct Parameter {
    /// Empty for the forms whose value is not followed, such as `${#name}`.
    pub(crate) name: String,
    pub(crate) index: Option<Vec<Part>>,
    pub(crate) operator: &'static str,
    pub(crate) operand: Vec<Part>,
}

/// Why scanning cannot go on.
enum Stop {
    Syntax(&'static str),
    Limit(Limit),
}

impl From<Limit> for Stop {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

/// How many bytes at the start of `text` form a variable's name.
pub(crate) fn name_length(text: &str) -> usize {
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        return 0;
    }
    text.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count()
}
