//! Turns text into an outline for `rable`, and counts its nesting on the way.

use std::fmt::Write;

use super::here_document::HereDocument;
use super::{Part, Script, Stop, Word};
use crate::limits::{Budget, MAX_BLOCKS, MAX_CHAIN};
use crate::{Limit, excerpt};

const REDIRECTIONS: [&str; 12] =
    ["<<<", "<<-", "&>>", "<<", ">>", "<&", ">&", "<>", ">|", "&>", "<", ">"];
const SEPARATORS: [&str; 9] = [";;&", ";;", ";&", "&&", "||", "|&", ";", "&", "|"];

pub(super) struct Scanner<'a> {
    pub(super) text: &'a str,
    pub(super) at: usize,
    pub(super) budget: &'a mut Budget,
    /// The text is the command line itself.
    pub(super) keeps_spans: bool,
    /// An earlier position, and the number of its line.
    counted: (usize, usize),
}

/// What the next word would be. Only here is it decided what counts as a keyword, so the nesting
/// that `rable` meets is the nesting that was counted.
#[derive(Clone, Copy, Default, PartialEq)]
enum Expect {
    #[default]
    Command,
    /// A command must follow, on this line or a later one.
    Continuation,
    Argument,
    LoopVariable,
    LoopIn,
    CaseSubject,
    CaseIn,
    FirstPattern,
    Pattern,
    FunctionName,
    FunctionBody,
}

#[derive(Default)]
struct Outline {
    script: Script,
    /// The outline of the line being read, which goes on until its blocks are closed.
    line: String,
    expect: Expect,
    /// The closing word of each open block, and the depth outside it.
    blocks: Vec<(&'static str, usize)>,
    here_documents: Vec<HereDocument>,
    negated: bool,
    /// `rable` nests a list once for each command in it, and drops it by recursion.
    chained: usize,
}

impl Outline {
    fn push(&mut self, token: &str, then: Expect) {
        self.line.push_str(token);
        self.line.push(' ');
        self.expect = then;
        self.negated = false;
    }

    fn push_word(&mut self, word: Word, then: Expect) {
        // Writing to a string cannot fail.
        let _ = write!(self.line, "_{}", self.script.words.len());
        self.script.words.push(word);
        self.push("", then);
    }

    fn at_command(&self) -> bool {
        matches!(self.expect, Expect::Command | Expect::Continuation | Expect::FunctionBody)
    }

    /// Follows each separator, and parses the line once it is whole.
    fn end_command(&mut self) -> Result<(), Stop> {
        self.chained += 1;
        if self.chained > MAX_CHAIN {
            return Err(Limit::Chain.into());
        }
        let is_whole = self.expect == Expect::Command && self.blocks.is_empty();
        if is_whole { self.finish_line() } else { Ok(()) }
    }

    fn finish_line(&mut self) -> Result<(), Stop> {
        self.chained = 0;
        if !self.line.is_empty() {
            let nodes = rable::parse(&self.line, false).or(Err(Stop::Syntax("a syntax error")))?;
            for node in nodes {
                let node = super::tree::convert(node, &mut self.script.functions)?;
                self.script.nodes.push(node);
            }
            self.line.clear();
        }
        Ok(())
    }
}

impl<'a> Scanner<'a> {
    pub(super) fn new(text: &'a str, budget: &'a mut Budget) -> Self {
        Self { text, at: 0, budget, keeps_spans: false, counted: (0, 1) }
    }

    /// The number of the current line.
    pub(super) fn line_number(&mut self) -> usize {
        let (from, line) = self.counted;
        if let Some(passed) = self.text.get(from..self.at) {
            self.counted = (self.at, line + passed.bytes().filter(|&byte| byte == b'\n').count());
        }
        self.counted.1
    }

    pub(super) fn whole_script(&mut self) -> Result<Script, Limit> {
        let depth = self.budget.depth();
        let mut outline = Outline::default();
        match self.commands(&mut outline, false) {
            Ok(()) => {}
            Err(Stop::Syntax(cause)) => outline.script.error = Some(cause),
            Err(Stop::Limit(limit)) => return Err(limit),
        }
        self.budget.return_to(depth);
        Ok(outline.script)
    }

    /// The commands of a substitution, through its `)`.
    pub(super) fn inner_script(&mut self) -> Result<Script, Stop> {
        let mut outline = Outline::default();
        self.commands(&mut outline, true)?;
        Ok(outline.script)
    }

    pub(super) fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub(super) fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    pub(super) fn eat_any(&mut self, tokens: &[&'static str]) -> Option<&'static str> {
        tokens.iter().copied().find(|token| self.eat(token))
    }

    /// Skips blanks, and a comment up to the end of its line.
    pub(super) fn skip_blanks(&mut self) {
        loop {
            match self.rest().as_bytes() {
                [b' ' | b'\t', ..] => self.at += 1,
                [b'\\', b'\n', ..] => self.at += 2,
                [b'#', ..] => self.at += self.rest().find('\n').unwrap_or(self.rest().len()),
                _ => return,
            }
        }
    }

    fn commands(&mut self, outline: &mut Outline, inner: bool) -> Result<(), Stop> {
        loop {
            self.skip_blanks();
            if self.eat("\n") {
                self.end_of_line(outline, inner)?;
                continue;
            }
            let closed = inner && outline.blocks.is_empty() && self.eat(")");
            if closed || self.rest().is_empty() {
                return match (closed, inner) {
                    (false, true) => Err(Stop::Syntax("an unclosed `(`")),
                    (true, _) if !outline.here_documents.is_empty() => {
                        Err(Stop::Syntax("a here-document outside its substitution"))
                    }
                    _ if !outline.blocks.is_empty() => Err(Stop::Syntax("an unclosed block")),
                    _ => outline.finish_line(),
                };
            }
            self.budget.token()?;
            self.token(outline)?;
        }
    }

    fn end_of_line(&mut self, outline: &mut Outline, inner: bool) -> Result<(), Stop> {
        for pending in std::mem::take(&mut outline.here_documents) {
            outline.script.words[pending.word].parts = self.here_document(&pending, inner)?;
        }
        if outline.line.is_empty() || outline.line.ends_with('\n') {
            return Ok(());
        }
        outline.line.push('\n');
        if outline.expect == Expect::Argument {
            outline.expect = Expect::Command;
        }
        outline.end_command()
    }

    fn token(&mut self, outline: &mut Outline) -> Result<(), Stop> {
        if self.redirection(outline)? {
            return Ok(());
        }
        if let Some(separator) = self.eat_any(&SEPARATORS) {
            let then = match (separator, outline.expect) {
                ("|", Expect::Pattern) => Expect::Pattern,
                (";;&" | ";;" | ";&", _) => Expect::FirstPattern,
                (";" | "&", _) => Expect::Command,
                _ => Expect::Continuation,
            };
            outline.script.falls_through |= matches!(separator, ";;&" | ";&");
            outline.push(if separator == "|&" { "|" } else { separator }, then);
            outline.end_command()?;
        } else if self.rest().starts_with('(') {
            self.opening_parenthesis(outline)?;
        } else if self.eat(")") {
            match outline.expect {
                Expect::Pattern => outline.push(")", Expect::Command),
                _ => self.close(outline, ")")?,
            }
        } else if outline.at_command() && self.rest().starts_with("!(") {
            self.at += 1;
            self.negate(outline);
        } else {
            let word = self.word()?;
            self.place_word(outline, word)?;
        }
        Ok(())
    }

    fn redirection(&mut self, outline: &mut Outline) -> Result<bool, Stop> {
        let (start, rest) = (self.at, self.rest());
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        let named = rest.strip_prefix('{').map_or(0, super::name_length);
        let named = if named > 0 && rest[named + 1..].starts_with('}') { named + 2 } else { 0 };
        let after = &rest[digits + named..];
        let operator = REDIRECTIONS.iter().find(|operator| after.starts_with(**operator));
        let Some(&operator) = operator.filter(|_| digits + named == 0 || !after.starts_with('&'))
        else {
            return Ok(false);
        };
        if after.starts_with("<(") || after.starts_with(">(") {
            return Ok(false);
        }
        self.at += digits + named + operator.len();
        self.skip_blanks();
        let target_start = self.at;
        let mut target = self.word()?;
        target.source = excerpt(&self.text[start..self.at]);
        let mut outlined = operator;
        if let "<<" | "<<-" = operator {
            let delimiter = &self.text[target_start..self.at];
            let word = outline.script.words.len();
            outline.here_documents.push(HereDocument::new(delimiter, operator == "<<-", word)?);
            target.parts.clear();
            outlined = "<<<";
        }
        // Only standard input and output are followed, so one number serves for all the others.
        let standard = if operator.starts_with('<') { "0" } else { "1" };
        if digits + named > 0 && rest[..digits] != *standard {
            outline.line.push('9');
        }
        outline.push(outlined, Expect::Argument);
        outline.push_word(target, Expect::Argument);
        Ok(true)
    }

    fn opening_parenthesis(&mut self, outline: &mut Outline) -> Result<(), Stop> {
        let start = self.at;
        if (outline.at_command() || outline.expect == Expect::LoopVariable)
            && let Some(arithmetic) = self.arithmetic()?
        {
            self.place_expression(outline, start, arithmetic);
            return Ok(());
        }
        self.at += 1;
        self.skip_blanks();
        match outline.expect {
            Expect::FirstPattern => outline.push("(", Expect::Pattern),
            Expect::Argument | Expect::FunctionBody if self.eat(")") => {
                outline.push("( )", Expect::FunctionBody);
            }
            _ if outline.at_command() => self.open(outline, "(", ")", Expect::Command)?,
            _ => return Err(Stop::Syntax("an unexpected `(`")),
        }
        Ok(())
    }

    fn place_expression(&self, outline: &mut Outline, start: usize, expression: Part) {
        let word = Word {
            source: excerpt(&self.text[start..self.at]),
            parts: vec![expression],
            line: self.counted.1,
            ..Word::default()
        };
        if outline.expect == Expect::LoopVariable {
            return outline.push_word(word, Expect::LoopIn);
        }
        outline.push("{", Expect::Command);
        outline.push_word(word, Expect::Argument);
        outline.push("; }", Expect::Command);
    }

    fn place_word(&mut self, outline: &mut Outline, word: Word) -> Result<(), Stop> {
        let keyword = match word.parts.as_slice() {
            [Part::Bare(text)] => text.as_str(),
            _ => "",
        };
        if outline.at_command() && self.keyword(outline, keyword)? {
            return Ok(());
        }
        match (outline.expect, keyword) {
            (Expect::LoopIn, "in") => outline.push("in", Expect::Argument),
            (Expect::LoopIn, "do") => outline.push("do", Expect::Command),
            (Expect::CaseIn, "in") => outline.push("in", Expect::FirstPattern),
            (Expect::FirstPattern, "esac") => self.close(outline, "esac")?,
            (Expect::FirstPattern | Expect::Pattern, _) => outline.push_word(word, Expect::Pattern),
            (Expect::LoopVariable, _) => outline.push_word(word, Expect::LoopIn),
            (Expect::CaseSubject, _) => outline.push_word(word, Expect::CaseIn),
            (Expect::FunctionName, _) => outline.push_word(word, Expect::FunctionBody),
            (Expect::FunctionBody, _) => return Err(Stop::Syntax("a function without a body")),
            _ => outline.push_word(word, Expect::Argument),
        }
        Ok(())
    }

    /// Acts on a word in a command's place, if it is a keyword.
    fn keyword(&mut self, outline: &mut Outline, word: &str) -> Result<bool, Stop> {
        match word {
            "{" => self.open(outline, word, "}", Expect::Command)?,
            "if" => self.open(outline, word, "fi", Expect::Command)?,
            "while" | "until" => self.open(outline, word, "done", Expect::Command)?,
            "for" | "select" => self.open(outline, "for", "done", Expect::LoopVariable)?,
            "case" => self.open(outline, word, "esac", Expect::CaseSubject)?,
            "[[" => {
                let start = self.at - word.len();
                let test = self.test()?;
                self.place_expression(outline, start, test);
            }
            _ if outline.expect == Expect::FunctionBody => return Ok(false),
            "}" | "fi" | "done" | "esac" => self.close(outline, word)?,
            "then" | "else" | "do" => outline.push(word, Expect::Command),
            "elif" => {
                self.budget.descend()?;
                outline.push(word, Expect::Command);
            }
            "function" => outline.push(word, Expect::FunctionName),
            "!" => self.negate(outline),
            // These change nothing that is judged. With other options, `time` is the program.
            "time" | "coproc" => {
                self.skip_blanks();
                return Ok(self.eat("-p ") || !self.rest().starts_with('-'));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Keeps one `!` of a run, each of which would cost `rable` a level of recursion.
    fn negate(&self, outline: &mut Outline) {
        if !outline.negated {
            outline.push("!", Expect::Command);
            outline.negated = true;
        }
    }

    fn open(
        &mut self,
        outline: &mut Outline,
        word: &str,
        closer: &'static str,
        then: Expect,
    ) -> Result<(), Stop> {
        if outline.blocks.len() == MAX_BLOCKS {
            return Err(Limit::Blocks.into());
        }
        outline.blocks.push((closer, self.budget.depth()));
        self.budget.descend()?;
        outline.push(word, then);
        Ok(())
    }

    fn close(&mut self, outline: &mut Outline, word: &str) -> Result<(), Stop> {
        let block = outline.blocks.pop().filter(|(closer, _)| *closer == word);
        let (_, depth) = block.ok_or(Stop::Syntax("the end of a block that is not open"))?;
        self.budget.return_to(depth);
        outline.push(word, Expect::Command);
        Ok(())
    }
}
