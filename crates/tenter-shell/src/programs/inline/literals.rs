//! The values that can be read off code: its strings, and the variables that are set to them.

use std::collections::HashMap;

use super::tokens::{Token, Tokens};
use crate::syntax::unescape;
use crate::value::listed;
use crate::walk::Walker;
use crate::{Limit, UNKNOWN, Value};

/// How many tokens of a call's arguments are looked at.
pub(super) const MAX_ARGUMENT_TOKENS: usize = 64;
/// A longer text is neither a path nor a likely command, and is not remembered.
const MAX_CONSTANT_LENGTH: usize = 4096;
/// Names that lead to a string, as in `os.path.expanduser("~")` or `r"…"`.
const PREFIXES: &str =
    "os path Path pathlib expanduser environ getenv process env ENV Dir require str r f b";

/// The variables that hold a known string, or a list of them.
pub(super) type Constants<'a> = HashMap<&'a str, Vec<Value>>;

impl Walker<'_> {
    /// Remembers what `name` is set to, if `after` starts an assignment.
    pub(super) fn note_constant<'a>(
        &mut self,
        name: &'a str,
        after: &Tokens<'a>,
        constants: &mut Constants<'a>,
    ) -> Result<(), Limit> {
        let mut tokens = after.clone();
        match tokens.next() {
            Some(Token::Mark(b'=')) if !tokens.rest.starts_with('=') => {}
            Some(Token::Mark(b'+' | b'/' | b'.')) if tokens.rest.starts_with('=') => {}
            _ => return Ok(()),
        }
        let values = self.literals(&mut tokens, constants)?;
        let is_whole = matches!(tokens.next(), None | Some(Token::Mark(b'\n' | b';')));
        let length: usize = values.iter().map(|value| value.text().len()).sum();
        if is_whole
            && (1..=MAX_CONSTANT_LENGTH).contains(&length)
            && values.iter().all(Value::is_known)
        {
            constants.insert(name, values);
        } else {
            constants.remove(name);
        }
        Ok(())
    }

    /// Takes the arguments of the call that starts here, lists flattened, with [`UNKNOWN`] for what is
    /// computed.
    pub(super) fn literals(
        &mut self,
        tokens: &mut Tokens<'_>,
        constants: &Constants<'_>,
    ) -> Result<Vec<Value>, Limit> {
        let (mut arguments, mut current, mut depth) = (Vec::new(), String::new(), 0);
        let (home, start) = (self.scalar("HOME"), tokens.rest.len());
        for _ in 0..MAX_ARGUMENT_TOKENS {
            let before = tokens.rest;
            let Some(token) = tokens.next() else { break };
            match token {
                Token::Name("mode" | "args" | "file") if tokens.rest.starts_with('=') => {
                    tokens.next();
                }
                Token::Name(name)
                    if constants.contains_key(name)
                        && !tokens.rest.starts_with(['"', '\'', '.', '[']) =>
                {
                    for (index, value) in constants[name].iter().enumerate() {
                        self.budget.bytes(value.text().len() + 32)?;
                        if index > 0 {
                            arguments.push(std::mem::take(&mut current).as_str().into());
                        }
                        current.push_str(value.text());
                    }
                }
                Token::Text("HOME") | Token::Name("HOME" | "homedir" | "home") => {
                    current = home.text().to_owned()
                }
                Token::Name("getcwd" | "cwd" | "pwd")
                    if current.is_empty() && !tokens.rest.starts_with('=') =>
                {
                    current = ".".to_owned()
                }
                Token::Text(text) | Token::Backticks(text) => match text.strip_prefix('~') {
                    Some(rest) if current.is_empty() => current = format!("{}{rest}", home.text()),
                    _ => current.push_str(&unescape(text, '\0')),
                },
                Token::Mark(b'(' | b'[') => depth += 1,
                Token::Mark(b')' | b']') if depth > 1 => depth -= 1,
                Token::Mark(b')' | b']' | b'=' | b'{') => break,
                Token::Mark(mark @ (b'\n' | b';')) if depth == 0 || mark == b';' => {
                    tokens.rest = before;
                    break;
                }
                Token::Mark(b',') => arguments.push(std::mem::take(&mut current).as_str().into()),
                Token::Mark(b'/') if !current.is_empty() => current.push('/'),
                Token::Name("split") if tokens.rest.starts_with("()") => break,
                Token::Name(name)
                    if listed(PREFIXES, name)
                        && tokens.rest.starts_with(['.', '(', '[', '{', '"', '\'']) => {}
                Token::Name(_) if !current.ends_with(UNKNOWN) => current.push(UNKNOWN),
                _ => {}
            }
        }
        self.budget.bytes(start - tokens.rest.len())?;
        arguments.extend((!current.is_empty()).then(|| current.as_str().into()));
        Ok(arguments)
    }
}
