//! Turns a word into the arguments that it stands for.

use std::rc::Rc;

use super::braces::{self, Piece};
use super::{Printed, Walker};
use crate::syntax::{Parameter, Part, Script, Word};
use crate::{Limit, UNKNOWN, Value};

/// Gathers text into arguments.
#[derive(Default)]
struct Fields {
    done: Vec<Value>,
    text: String,
    /// Carries the flags of the argument being gathered. `None` until it has begun.
    current: Option<Value>,
    /// Everything goes into one argument, as in an assignment.
    whole: bool,
    /// What unquoted expansions are split at, besides blanks.
    separators: String,
}

impl Fields {
    fn push(&mut self, text: &str, is_pattern: bool) -> &mut Value {
        self.text.push_str(text);
        let current = self.current.get_or_insert_default();
        current.glob |= is_pattern && !self.whole && text.contains(['*', '?', '[']);
        current
    }

    fn push_value(&mut self, value: &Value, quoted: bool) {
        if quoted || self.whole {
            return self.push(value.text(), false).inherit(value);
        }
        let separators = std::mem::take(&mut self.separators);
        let is_separator = |c: char| c.is_ascii_whitespace() || separators.contains(c);
        // The caller refuses a word with more fields than this.
        let pieces = value.text().split(is_separator).enumerate();
        for (index, piece) in pieces {
            if index > 0 {
                self.end();
            }
            if self.done.len() > crate::limits::MAX_WORDS {
                break;
            } else if !piece.is_empty() {
                self.push(piece, true).inherit(value);
            }
        }
        self.separators = separators;
    }

    fn end(&mut self) {
        if let Some(flags) = self.current.take() {
            self.done.push(flags.derive(&self.text));
            self.text.clear();
        }
    }
}

impl Walker<'_> {
    pub(super) fn expand(&mut self, word: &Word) -> Result<Vec<Value>, Limit> {
        let separators = self.state.variable("IFS").map(|ifs| Value::join(&ifs.values, ""));
        let separators =
            separators.map(|ifs| ifs.text().chars().filter(|&c| c != UNKNOWN).take(8).collect());
        let mut fields = Fields { separators: separators.unwrap_or_default(), ..Fields::default() };
        for pieces in braces::expand(&word.parts, &mut self.budget)? {
            self.add_pieces(&pieces, &mut fields)?;
            fields.end();
        }
        self.budget.fields(fields.done.len())?;
        Ok(fields.done)
    }

    /// Expands without splitting, braces or patterns.
    pub(super) fn expand_whole(&mut self, parts: &[Part]) -> Printed {
        let mut fields = Fields { whole: true, ..Fields::default() };
        self.add_parts(parts, &mut fields)?;
        fields.end();
        Ok(fields.done.pop().unwrap_or_default())
    }

    fn add_parts(&mut self, parts: &[Part], fields: &mut Fields) -> Result<(), Limit> {
        self.add_pieces(&parts.iter().map(Piece::from).collect::<Vec<_>>(), fields)
    }

    fn add_pieces(&mut self, pieces: &[Piece<'_>], fields: &mut Fields) -> Result<(), Limit> {
        for (index, piece) in pieces.iter().enumerate() {
            match *piece {
                Piece::Bare(text) if index == 0 => {
                    self.add_start(text, pieces.len() == 1, fields)?
                }
                Piece::Bare(text) => self.add_text(text, true, fields)?,
                Piece::Number(number, width) => {
                    _ = fields.push(&format!("{number:0width$}"), false)
                }
                Piece::Letter(letter) => _ = fields.push(&letter.to_string(), false),
                Piece::Other(part) => self.add_part(part, fields)?,
            }
        }
        Ok(())
    }

    fn add_text(&mut self, text: &str, is_pattern: bool, fields: &mut Fields) -> Result<(), Limit> {
        self.budget.bytes(text.len())?;
        fields.push(text, is_pattern);
        Ok(())
    }

    /// The unquoted start of a word, where a `~` may stand first or follow `name=`.
    fn add_start(&mut self, text: &str, is_all: bool, fields: &mut Fields) -> Result<(), Limit> {
        let name = crate::syntax::name_length(text);
        let skip = if name > 0 && text[name..].starts_with('=') { name + 1 } else { 0 };
        let tilde = text[skip..].strip_prefix('~').filter(|rest| is_all || rest.contains('/'));
        let Some(rest) = tilde else { return self.add_text(text, true, fields) };
        let (user, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let home = self.scalar("HOME");
        let folder = match user {
            "" => home,
            "+" => self.scalar("PWD"),
            "-" => self.scalar("OLDPWD"),
            _ if home.text().rsplit('/').next() == Some(user) => home,
            "root" => "/root".into(),
            _ => format!("/home/{user}").as_str().into(),
        };
        fields.push(&text[..skip], false);
        self.add_values(&[folder], true, fields)?;
        self.add_text(path, true, fields)
    }

    fn add_part(&mut self, part: &Part, fields: &mut Fields) -> Result<(), Limit> {
        let (value, quoted) = match part {
            Part::Bare(text) => return self.add_text(text, true, fields),
            Part::Quoted(text) => return self.add_text(text, false, fields),
            Part::Parameter { parameter, quoted } => {
                self.budget.expansion()?;
                return self.nested(|walker| walker.add_parameter(parameter, *quoted, fields));
            }
            Part::Command { script, quoted } => {
                let printed = self.substitute(script, None)?;
                (printed.derive(printed.text().trim_end_matches('\n')), *quoted)
            }
            Part::Process { script, fed: false } => {
                let printed = self.substitute(script, None)?;
                (self.created.pipe(printed), true)
            }
            Part::Process { script, fed: true } => {
                let input = self.created.last_printed.clone();
                self.substitute(script, Some(&Value::unknown_from([&input])))?;
                ("/dev/stdout".into(), true)
            }
            Part::Expression(parts) => {
                self.nested(|walker| walker.arithmetic(parts))?;
                (Value::unknown(), true)
            }
            Part::Test(words) => {
                self.outcome = self.nested(|walker| walker.bracket_test(words))?;
                (Value::unknown(), true)
            }
            Part::Array(words) => (Value::unknown_from(&self.expand_all(words)?), true),
        };
        self.add_values(&[value], quoted, fields)
    }

    pub(super) fn expand_all(&mut self, words: &[Word]) -> Result<Vec<Value>, Limit> {
        let mut values = Vec::new();
        for word in words {
            values.extend(self.nested(|walker| walker.expand(word))?);
        }
        Ok(values)
    }

    fn substitute(&mut self, script: &Rc<Script>, input: Option<&Value>) -> Printed {
        self.budget.expansion()?;
        let mark = self.mark();
        let printed = self.subshell(|walker| walker.run_script(script, input));
        // A script loads its settings this way, as in `export $(grep -v '^#' .env)`.
        if self.in_script() && self.is_assigning {
            self.count_as_used(mark);
        }
        printed
    }

    fn add_values(
        &mut self,
        values: &[Value],
        quoted: bool,
        fields: &mut Fields,
    ) -> Result<(), Limit> {
        for (index, value) in values.iter().enumerate() {
            match index {
                0 => {}
                _ if fields.whole => _ = fields.push(" ", false),
                _ => fields.end(),
            }
            self.budget.bytes(value.text().len() + 32)?;
            fields.push_value(value, quoted);
        }
        if fields.done.len() > crate::limits::MAX_WORDS { Err(Limit::Words) } else { Ok(()) }
    }

    fn add_parameter(
        &mut self,
        parameter: &Parameter,
        quoted: bool,
        fields: &mut Fields,
    ) -> Result<(), Limit> {
        let values = self.parameter_values(parameter)?;
        let operator = parameter.operator;
        // A variable that nothing has set is taken to be unset, so that its default is judged.
        let is_unset = values.as_deref().is_some_and(|values| match values {
            [only] => operator.starts_with(':') && only.text().is_empty(),
            _ => values.is_empty(),
        });
        let values = match (operator.trim_start_matches(':'), values.is_none() || is_unset) {
            ("-", true) => return self.add_operand(&parameter.operand, quoted, fields),
            ("+", _) if !is_unset => return self.add_operand(&parameter.operand, quoted, fields),
            // The shell stops here, so no command gets the empty value.
            ("?", true) if self.in_script() => vec![Value::unknown()],
            ("=", true) => {
                let default = [self.expand_whole(&parameter.operand)?];
                self.set(&parameter.name, &default, false)?;
                default.into()
            }
            _ => {
                let operand = self.expand_whole(&parameter.operand)?;
                let values = values.unwrap_or_else(|| vec![Value::unknown()]);
                values.iter().map(|value| apply(operator, value, &operand)).collect::<Vec<_>>()
            }
        };
        let is_list = parameter.name == "@" || parameter.index.is_some();
        if quoted && !is_list {
            fields.push("", false);
        }
        self.add_values(&values, quoted, fields)
    }

    /// The word after `:-` or `:+`, whose unquoted blanks separate arguments.
    fn add_operand(
        &mut self,
        operand: &[Part],
        quoted: bool,
        fields: &mut Fields,
    ) -> Result<(), Limit> {
        if quoted {
            fields.push("", false);
        }
        for (index, part) in operand.iter().enumerate() {
            match part {
                Part::Bare(text) if index == 0 && text.starts_with('~') => {
                    self.add_start(text, operand.len() == 1, fields)?;
                }
                Part::Bare(text) => self.add_values(&[text.as_str().into()], false, fields)?,
                _ => self.add_part(part, fields)?,
            }
        }
        Ok(())
    }

    /// The values that a parameter names, or `None` if nothing has set it.
    fn parameter_values(&mut self, parameter: &Parameter) -> Result<Option<Vec<Value>>, Limit> {
        let index = parameter.index.as_deref().map(|index| self.expand_whole(index)).transpose()?;
        let (name, index) = match (parameter.name.as_str(), parameter.name.parse::<usize>()) {
            ("", _) => return Ok(Some(vec![Value::unknown()])),
            ("#", _) => {
                let all = self
                    .variable("@")
                    .filter(|all| all.iter().all(|one| one.is_known() && !one.glob));
                return Ok(Some(vec![
                    all.map_or_else(Value::unknown, |all| all.len().to_string().as_str().into()),
                ]));
            }
            (all @ ("@" | "*"), _) => ("@", all.to_owned()),
            (_, Ok(position @ 1..)) => ("@", (position - 1).to_string()),
            (name, _) => (name, index.as_ref().map_or("0", Value::text).to_owned()),
        };
        let Some(all) = self.variable(name) else { return Ok(None) };
        self.budget.bytes(all.iter().map(|value| value.text().len() + 1).sum())?;
        Ok(Some(match (index.as_str(), index.parse::<usize>()) {
            ("@", _) => all.to_vec(),
            ("*", _) => vec![Value::join(&all, " ")],
            (_, Ok(index)) if index < all.len() => vec![all[index].clone()],
            // An unknown last value may stand for several.
            (_, Ok(_)) if all.last().is_none_or(Value::is_known) => Vec::new(),
            _ => vec![Value::unknown_from(&*all)],
        }))
    }
}

/// `${value operator operand}`, for a variable that is set.
fn apply(operator: &str, value: &Value, operand: &Value) -> Value {
    let (text, affix) = (value.text(), operand.text());
    let is_literal = value.is_known() && !affix.contains(['*', '?', '[', UNKNOWN]);
    match operator {
        "" | ":-" | ":=" | ":?" | ":+" | "-" | "=" | "?" => value.clone(),
        "%" | "%%" if is_literal => value.derive(text.strip_suffix(affix).unwrap_or(text)),
        "#" | "##" if is_literal => value.derive(text.strip_prefix(affix).unwrap_or(text)),
        "%" if affix == "/*" => {
            value.derive(text.rsplit_once('/').map_or(text, |(start, _)| start))
        }
        "%" if affix == ".*" => {
            value.derive(text.rsplit_once('.').map_or(text, |(start, _)| start))
        }
        "##" if affix == "*/" => value.derive(text.rsplit('/').next().unwrap_or(text)),
        _ => Value::unknown_from([value]),
    }
}
