//! Reads a word into its quoted, unquoted and expanded parts.

use std::rc::Rc;

use super::scanner::Scanner;
use super::{Parameter, Part, Script, Stop, Word, name_length, unescape};
use crate::excerpt;
use crate::value::Span;

const OPERATORS: [&str; 12] = [":-", ":=", ":?", ":+", "##", "%%", "-", "=", "?", "+", "#", "%"];

/// Where text stands, which decides what ends it and what is special in it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Context {
    Word,
    DoubleQuotes,
    HereDocument,
    /// After the operator of a `${…}`.
    Operand {
        quoted: bool,
    },
    /// Arithmetic or a subscript, up to the bracket that closes it.
    Brackets(u8, u8),
}

impl Context {
    fn is_quoted(self) -> bool {
        !matches!(self, Self::Word | Self::Operand { quoted: false })
    }

    fn is_ended_by(self, byte: u8) -> bool {
        match self {
            Self::Word => {
                matches!(
                    byte,
                    b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>'
                )
            }
            Self::DoubleQuotes => byte == b'"',
            Self::HereDocument => false,
            Self::Operand { .. } => byte == b'}',
            Self::Brackets(open, close) => byte == open || byte == close,
        }
    }
}

impl Scanner<'_> {
    pub(super) fn word(&mut self) -> Result<Word, Stop> {
        let (start, line) = (self.at, self.line_number());
        let parts = self.parts(Context::Word)?;
        if self.at == start {
            return Err(Stop::Syntax("an operator where a word should be"));
        }
        let is_literal = |part: &Part| matches!(part, Part::Bare(_) | Part::Quoted(_));
        let end = start + self.text[start..self.at].trim_end_matches('\r').len();
        // The limit on a line's length keeps these in range.
        let span = match self.keeps_spans && parts.iter().all(is_literal) {
            true => Span { start: start as u32, end: end as u32 },
            false => Span::default(),
        };
        Ok(Word { source: excerpt(&self.text[start..self.at]), parts, line, span })
    }

    /// Reads up to the character that ends `context`, and leaves that unread.
    pub(super) fn parts(&mut self, context: Context) -> Result<Vec<Part>, Stop> {
        let mut parts = Vec::new();
        let quoted = context.is_quoted();
        let nests_quotes = !matches!(context, Context::DoubleQuotes | Context::HereDocument);
        let mut charged = 0;
        loop {
            // Quoted and bare letters in turn take far more memory than their text.
            self.budget.bytes((parts.len() - charged) * 2 * size_of::<Part>())?;
            charged = parts.len();
            let rest = self.rest();
            match rest.as_bytes() {
                [] => return Ok(parts),
                [b'\\', ..] => self.backslash(context, &mut parts),
                [b'$', ..] => self.dollar(quoted, &mut parts)?,
                [b'`', ..] => parts.push(self.backticks(context)?),
                [b'\'', ..] if nests_quotes => self.single_quotes(quoted, &mut parts)?,
                [b'"', ..] if nests_quotes => self.double_quotes(&mut parts)?,
                [direction @ (b'<' | b'>'), b'(', ..] if !quoted => {
                    self.at += 2;
                    parts.push(Part::Process { script: self.script()?, fed: *direction == b'>' });
                }
                [b'(', ..] if context == Context::Word && self.group(&mut parts)? => {}
                [byte, ..] if context.is_ended_by(*byte) => return Ok(parts),
                [_, after @ ..] => {
                    let is_special = |byte: u8| {
                        matches!(byte, b'\\' | b'$' | b'`' | b'\'' | b'"' | b'<' | b'>')
                            || context.is_ended_by(byte)
                    };
                    let length = 1 + after.iter().take_while(|&&byte| !is_special(byte)).count();
                    push_text(&mut parts, &rest[..length], quoted);
                    self.at += length;
                }
            }
        }
    }

    /// `((…))`, unless the parentheses turn out to be two subshells.
    pub(super) fn arithmetic(&mut self) -> Result<Option<Part>, Stop> {
        let start = self.at;
        if self.eat("((") {
            self.budget.parsed_expansion()?;
            let parts = self.bracketed(b'(', b')')?;
            if self.eat(")") {
                return Ok(Some(Part::Expression(parts)));
            }
            // Reading the text again counts eightfold against the budget, since it can multiply when nested.
            self.budget.bytes((self.at - start) * 8)?;
            self.at = start;
        }
        Ok(None)
    }

    /// The rest of a `[[ … ]]`.
    pub(super) fn test(&mut self) -> Result<Part, Stop> {
        let mut words = Vec::new();
        loop {
            match self.rest().as_bytes() {
                [] => return Err(Stop::Syntax("an unclosed `[[`")),
                [byte, after @ ..]
                    if Context::Word.is_ended_by(*byte)
                        && !(matches!(byte, b'<' | b'>') && after.starts_with(b"(")) =>
                {
                    if !byte.is_ascii_whitespace() {
                        self.budget.token()?;
                        words.push(Word {
                            source: char::from(*byte).to_string(),
                            ..Word::default()
                        });
                    }
                    self.at += 1;
                }
                _ => {
                    self.budget.token()?;
                    let word = self.word()?;
                    if word.source == "]]" {
                        return Ok(Part::Test(words));
                    }
                    words.push(word);
                }
            }
        }
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T, Stop>) -> Result<T, Stop> {
        let depth = self.budget.depth();
        self.budget.descend()?;
        self.budget.parsed_expansion()?;
        let result = read(self);
        self.budget.return_to(depth);
        result
    }

    fn script(&mut self) -> Result<Rc<Script>, Stop> {
        self.nested(Self::inner_script).map(Rc::new)
    }

    /// What follows an opening bracket, through the one that closes it.
    fn bracketed(&mut self, open: u8, close: u8) -> Result<Vec<Part>, Stop> {
        self.nested(|scanner| {
            let mut parts = Vec::new();
            loop {
                parts.extend(scanner.parts(Context::Brackets(open, close))?);
                let bracket = scanner.rest().bytes().next();
                scanner.at += bracket.map(|_| 1).ok_or(Stop::Syntax("an unclosed bracket"))?;
                if bracket == Some(close) {
                    return Ok(parts);
                }
                parts.extend(scanner.bracketed(open, close)?);
            }
        })
    }

    /// A `(` that belongs to the word: an array, or an extended pattern such as `!(a|b)`.
    fn group(&mut self, parts: &mut Vec<Part>) -> Result<bool, Stop> {
        let is_first = parts.len() == 1;
        let Some(Part::Bare(before)) = parts.last_mut() else { return Ok(false) };
        if is_first && before.ends_with('=') && matches!(&before[name_length(before)..], "=" | "+=")
        {
            self.at += 1;
            parts.push(Part::Array(self.nested(Self::array)?));
        } else if before.ends_with(['?', '*', '+', '@', '!']) && !self.rest().starts_with("()") {
            before.pop();
            before.push('*');
            self.at += 1;
            let inside = self.bracketed(b'(', b')')?;
            parts.extend(inside.into_iter().filter(|part| !matches!(part, Part::Quoted(_))));
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn array(&mut self) -> Result<Vec<Word>, Stop> {
        let mut elements = Vec::new();
        loop {
            self.skip_blanks();
            if self.eat(")") {
                return Ok(elements);
            } else if !self.eat("\n") {
                self.budget.token()?;
                elements.push(self.word()?);
            }
        }
    }

    fn backslash(&mut self, context: Context, parts: &mut Vec<Part>) {
        self.at += 1;
        let Some(next) = self.rest().chars().next() else { return push_text(parts, "\\", true) };
        let is_escape = match context {
            Context::DoubleQuotes => "$`\\\"\n".contains(next),
            Context::HereDocument => "$`\\\n".contains(next),
            _ => true,
        };
        if !is_escape {
            return push_text(parts, "\\", true);
        }
        if next != '\n' {
            push_text(parts, &self.rest()[..next.len_utf8()], true);
        }
        self.at += next.len_utf8();
    }

    /// Within arithmetic or a quoted `${…}`, single quotes do not stop substitutions.
    fn single_quotes(&mut self, expands: bool, parts: &mut Vec<Part>) -> Result<(), Stop> {
        let (text, _) = self.rest()[1..].split_once('\'').ok_or(Stop::Syntax("an unclosed `'`"))?;
        self.at += text.len() + 2;
        if expands {
            parts.extend(Scanner::new(text, self.budget).parts(Context::HereDocument)?);
        } else {
            push_text(parts, text, true);
        }
        Ok(())
    }

    fn double_quotes(&mut self, parts: &mut Vec<Part>) -> Result<(), Stop> {
        self.at += 1;
        self.budget.parsed_expansion()?;
        let inside = self.parts(Context::DoubleQuotes)?;
        if inside.is_empty() {
            push_text(parts, "", true);
        }
        parts.extend(inside);
        if self.eat("\"") { Ok(()) } else { Err(Stop::Syntax("an unclosed `\"`")) }
    }

    /// The text up to an unescaped `end`, which is skipped.
    fn until_unescaped(&mut self, end: u8, unclosed: &'static str) -> Result<String, Stop> {
        let rest = self.rest();
        let mut length = 0;
        loop {
            match *rest.as_bytes().get(length).ok_or(Stop::Syntax(unclosed))? {
                byte if byte == end => break,
                b'\\' => length += 2,
                _ => length += 1,
            }
        }
        self.at += length + 1;
        Ok(rest[..length].to_owned())
    }

    fn backticks(&mut self, context: Context) -> Result<Part, Stop> {
        self.at += 1;
        let written = self.until_unescaped(b'`', "an unclosed backtick")?;
        let escapable = if context == Context::DoubleQuotes { "$`\\\"" } else { "$`\\" };
        let mut code = String::new();
        let mut rest = written.chars().peekable();
        while let Some(c) = rest.next() {
            code.push(rest.next_if(|&next| c == '\\' && escapable.contains(next)).unwrap_or(c));
        }
        let script = self.nested(|scanner| Ok(Rc::new(Script::parse(&code, scanner.budget)?)))?;
        Ok(Part::Command { script, quoted: context.is_quoted() })
    }

    fn dollar(&mut self, quoted: bool, parts: &mut Vec<Part>) -> Result<(), Stop> {
        self.at += 1;
        while self.eat("\\\n") {}
        if let Some(arithmetic) = self.arithmetic()? {
            parts.push(arithmetic);
        } else if self.eat("(") {
            parts.push(Part::Command { script: self.script()?, quoted });
        } else if self.eat("[") {
            parts.push(Part::Expression(self.bracketed(b'[', b']')?));
        } else if self.eat("{") {
            let parameter = Box::new(self.nested(|scanner| scanner.braced(quoted))?);
            parts.push(Part::Parameter { parameter, quoted });
        } else if !quoted && self.eat("'") {
            let text = unescape(&self.until_unescaped(b'\'', "an unclosed `$'`")?, '\0');
            // The shell ends such a string at a NUL.
            push_text(parts, text.split('\0').next().unwrap_or_default(), true);
        } else if let Some(name) = self.parameter_name(1) {
            self.budget.parsed_expansion()?;
            let parameter = Box::new(Parameter { name, ..Parameter::default() });
            parts.push(Part::Parameter { parameter, quoted });
        } else if quoted || !self.rest().starts_with('"') {
            push_text(parts, "$", quoted);
        }
        Ok(())
    }

    fn parameter_name(&mut self, most_digits: usize) -> Option<String> {
        let rest = self.rest();
        let length = match rest.bytes().next()? {
            b'0'..=b'9' => rest.bytes().take(most_digits).take_while(u8::is_ascii_digit).count(),
            b'@' | b'*' | b'#' | b'?' | b'-' | b'$' | b'!' => 1,
            _ => name_length(rest),
        };
        self.at += length;
        (length > 0).then(|| rest[..length].to_owned())
    }

    /// The rest of a `${…}`.
    fn braced(&mut self, quoted: bool) -> Result<Parameter, Stop> {
        if self.rest().starts_with([' ', '\t', '\n', '|']) {
            return Err(Stop::Syntax("a `${ …; }` substitution"));
        }
        // In `${$(…)}` and the like, the `$` starts an expansion and is no name.
        let is_nested = self.rest().starts_with('$') && !self.rest().starts_with("$}");
        let mut name = if is_nested { None } else { self.parameter_name(usize::MAX) };
        let index = if self.eat("[") { Some(self.bracketed(b'[', b']')?) } else { None };
        let operator = self.eat_any(&OPERATORS).unwrap_or_default();
        let operand = self.parts(Context::Operand { quoted })?;
        if operator.is_empty() && !operand.is_empty() {
            name = None;
        }
        if !self.eat("}") {
            return Err(Stop::Syntax("an unclosed `${`"));
        }
        Ok(Parameter { name: name.unwrap_or_default(), index, operator, operand })
    }
}

fn push_text(parts: &mut Vec<Part>, text: &str, quoted: bool) {
    match (parts.last_mut(), quoted) {
        (Some(Part::Quoted(last)), true) | (Some(Part::Bare(last)), false) => last.push_str(text),
        (_, true) => parts.push(Part::Quoted(text.to_owned())),
        (_, false) => parts.push(Part::Bare(text.to_owned())),
    }
}
