//! Reads the plain part of PowerShell: commands, strings, variables, pipes and brackets.

use crate::limits::Budget;
use crate::{Limit, excerpt};

/// Commands joined by `|`.
pub(super) struct Pipeline {
    pub(super) source: String,
    pub(super) stages: Vec<Vec<Token>>,
}

pub(super) enum Token {
    Word {
        parts: Vec<Part>,
        quoted: bool,
    },
    /// `>` or `>>`, whose file is the next token.
    Redirection {
        appends: bool,
    },
    /// `&`, which calls the command that the next token names.
    Call,
    Assignment,
}

pub(super) enum Part {
    Text(String),
    Variable(String),
    /// `(…)`, `$(…)` or `@(…)`.
    Group(Vec<Pipeline>),
    /// `{…}`.
    Block(Vec<Pipeline>),
}

pub(super) struct Reader<'a> {
    rest: &'a str,
    budget: &'a mut Budget,
    /// A quote or bracket was left open, or closed twice.
    broken: bool,
}

/// The pipelines of `code`, and whether it was well formed.
pub(super) fn parse(code: &str, budget: &mut Budget) -> Result<(Vec<Pipeline>, bool), Limit> {
    budget.bytes(code.len())?;
    // PowerShell takes typographic quotes and dashes for the plain ones.
    let code = code
        .replace(['‘', '’', '‚', '‛'], "'")
        .replace(['“', '”', '„'], "\"")
        .replace(['–', '—', '―'], "-");
    let mut reader = Reader { rest: &code, budget, broken: false };
    let pipelines = reader.pipelines(None)?;
    Ok((pipelines, !reader.broken))
}

impl Reader<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self) -> Option<char> {
        let first = self.rest.chars().next()?;
        self.rest = &self.rest[first.len_utf8()..];
        Some(first)
    }

    fn until(&mut self, end: &str) -> String {
        let found = self.rest.split_once(end);
        self.broken |= found.is_none();
        let (text, rest) = found.unwrap_or((self.rest, ""));
        self.rest = rest;
        text.to_owned()
    }

    fn pipelines(&mut self, closer: Option<char>) -> Result<Vec<Pipeline>, Limit> {
        let depth = self.budget.depth();
        self.budget.descend()?;
        let mut pipelines = Vec::new();
        loop {
            self.rest = self.rest.trim_start();
            let start = self.rest;
            let stages = self.stages()?;
            let source = excerpt(start[..start.len() - self.rest.len()].trim_end());
            pipelines.push(Pipeline { source, stages });
            if self.eat("&&") || self.eat("||") {
                continue;
            }
            match self.take() {
                end if end == closer => break,
                Some(')' | '}') => self.broken = true,
                Some(_) => {}
                None => {
                    self.broken = true;
                    break;
                }
            }
        }
        self.budget.return_to(depth);
        Ok(pipelines)
    }

    fn stages(&mut self) -> Result<Vec<Vec<Token>>, Limit> {
        let (mut stages, mut tokens) = (Vec::new(), Vec::new());
        loop {
            self.budget.token()?;
            self.rest = self.rest.trim_start_matches(|c: char| {
                c == ',' || (c.is_whitespace() && !"\r\n".contains(c))
            });
            match self.rest.as_bytes() {
                []
                | [b'\n' | b'\r' | b';' | b')' | b'}', ..]
                | [b'&', b'&', ..]
                | [b'|', b'|', ..] => break,
                [b'&', ..]
                    if !tokens.is_empty() && !matches!(tokens.last(), Some(Token::Assignment)) =>
                {
                    break;
                }
                [b'#', ..] => {
                    self.rest =
                        &self.rest[self.rest.find(['\n', '\r']).unwrap_or(self.rest.len())..]
                }
                [b'<', b'#', ..] => drop(self.until("#>")),
                [b'`', b'\n' | b'\r', ..] => {
                    _ = self.eat("`\r\n") || self.eat("`\n") || self.eat("`\r")
                }
                [b'|', ..] => {
                    self.rest = self.rest[1..].trim_start();
                    stages.push(std::mem::take(&mut tokens));
                }
                [b'&', ..] => tokens.extend(self.take().map(|_| Token::Call)),
                [b'=', ..] if tokens.len() == 1 => {
                    tokens.extend(self.take().map(|_| Token::Assignment))
                }
                [b'>', ..] | [b'1'..=b'6' | b'*', b'>', ..] => {
                    self.until(">");
                    let appends = self.eat(">");
                    if !self.eat("&1") && !self.eat("&2") {
                        tokens.push(Token::Redirection { appends });
                    }
                }
                _ => tokens.push(self.word()?),
            }
        }
        stages.push(tokens);
        Ok(stages)
    }

    fn word(&mut self) -> Result<Token, Limit> {
        let mut parts = Vec::new();
        let quoted = self.rest.starts_with(['\'', '"'])
            || self.rest.starts_with("@'")
            || self.rest.starts_with("@\"");
        while let Some(next) = self.rest.chars().next() {
            let ends_variable = next == '=' && matches!(parts.as_slice(), [Part::Variable(_)]);
            let starts_bracket = "({".contains(next) && !parts.is_empty();
            if next.is_whitespace() || ";|&)},>".contains(next) || ends_variable || starts_bracket {
                break;
            } else if self.eat("@'") {
                parts.push(Part::Text(self.until("\n'@").trim_start().to_owned()));
            } else if self.eat("@\"") {
                self.expandable("\n\"@", &mut parts)?;
            } else if self.eat("'") {
                let text = self.until("'") + if self.rest.starts_with('\'') { "'" } else { "" };
                parts.push(Part::Text(text));
            } else if self.eat("\"") {
                self.expandable("\"", &mut parts)?;
            } else if self.eat("(") || self.eat("@(") {
                parts.push(Part::Group(self.pipelines(Some(')'))?));
            } else if self.eat("{") || self.eat("@{") {
                parts.push(Part::Block(self.pipelines(Some('}'))?));
            } else {
                self.character(&mut parts)?;
                continue;
            }
            self.budget.parsed_expansion()?;
        }
        Ok(Token::Word { parts, quoted })
    }

    fn expandable(&mut self, end: &str, parts: &mut Vec<Part>) -> Result<(), Limit> {
        while !self.eat(end) {
            if self.rest.is_empty() {
                self.broken = true;
                break;
            }
            self.character(parts)?;
        }
        Ok(())
    }

    /// One character, escape, variable or `$(…)`.
    fn character(&mut self, parts: &mut Vec<Part>) -> Result<(), Limit> {
        let is_name = |c: char| c.is_alphanumeric() || c == '_' || c == ':';
        let part = if self.eat("$(") {
            Part::Group(self.pipelines(Some(')'))?)
        } else if self.eat("${") {
            Part::Variable(self.until("}"))
        } else if let Some(after) =
            self.rest.strip_prefix('$').filter(|after| after.starts_with(is_name))
        {
            let (name, rest) = after.split_at(after.find(|c| !is_name(c)).unwrap_or(after.len()));
            self.rest = rest;
            Part::Variable(name.to_owned())
        } else {
            let character = if self.eat("`n") {
                Some('\n')
            } else {
                _ = self.eat("`");
                self.take()
            };
            match parts.last_mut() {
                Some(Part::Text(text)) => text.extend(character),
                _ => parts.push(Part::Text(String::from_iter(character))),
            }
            return Ok(());
        };
        self.budget.parsed_expansion()?;
        parts.push(part);
        Ok(())
    }
}
