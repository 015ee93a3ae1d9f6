//! The ways in which formats and languages tie a value to a name.

use std::ops::Range;

use super::bytes::{
    Class, ends_with, is_line_end, is_listed, line_before, line_end, skip, skip_any, skip_blanks,
    skip_quote,
};
use super::record::VALUE_FIELD;
use super::value::{self, Value};
use super::{name, table};

/// How many other fields may stand between a record's name and its value.
pub(super) const MOST_FIELDS_BETWEEN: usize = 4;
/// The first field of an output in Terraform's JSON.
pub(super) const SENSITIVE_FIELD: &str = "\"sensitive\":";

/// What stands between a name and its value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Separator {
    /// `name=value`
    Tight,
    /// `name = value`, `name := value`, `name => value`
    Spaced,
    /// `name: value`
    Colon,
    /// `name value`, `name is value`
    Space,
    /// `<name>value`
    Element,
    /// `name("value")`, `name == "value"`
    Operand,
    /// `("name", "value")`
    Listed,
    /// `<entry key="name">value</entry>`
    Content,
    /// `key="name" value="value"`
    Sibling,
    /// `| name | value |`
    Cell,
    /// The name ends its line.
    Nothing,
}

impl Separator {
    /// Whether the value at `at` is written so that it is no name in code and no word in prose.
    pub(super) fn is_to_data(self, text: &[u8], at: usize) -> bool {
        // Reading no further than a key can be long keeps the time linear.
        let ends_line = || Value::read(&text[..line_end(text, at, 130)], at).ends_line(text);
        self == Self::Tight
            || self == Self::Colon && ends_line()
            || self != Self::Space && value::is_quoted(text, at)
    }
}

/// What separates `name` from its value, and where that value starts.
pub(super) fn separator(text: &[u8], name: Range<usize>) -> Option<(Separator, usize)> {
    separator_after(text, name.end)
        .filter(|&(separator, _)| is_given_a_value(text, name, separator))
}

/// The separator that the text after a name suggests.
fn separator_after(text: &[u8], end: usize) -> Option<(Separator, usize)> {
    let closed = skip_quote(text, end);
    let closed = skip_any(text, closed, &["]", "[]", "&quot;"]).unwrap_or(closed);
    let at = skip_blanks(text, closed);
    let then = |separator, length: usize| Some((separator, skip_blanks(text, at + length)));
    let quoted =
        |separator, length| then(separator, length).filter(|&(_, at)| value::is_quoted(text, at));
    let operand = |length| quoted(Separator::Operand, length);
    let by_sibling = |at| sibling_after_fields(text, at).map(|value| (Separator::Sibling, value));
    match text[at..] {
        [] | [b'\n' | b'\r', ..] => Some((Separator::Nothing, at)),
        [b'=' | b'!', b'=', b'=', ..] => operand(3),
        [b'=' | b'!', b'=', ..] => operand(2),
        [b':' | b'?', b'=', ..] | [b'=', b'>', ..] | [b'<', b'-', ..] => then(Separator::Spaced, 2),
        // `NAME= next` assigns nothing.
        [b'=', b' ', ..] if at == closed => then(Separator::Spaced, 1),
        [b'=', ..] => then(if at == closed { Separator::Tight } else { Separator::Spaced }, 1),
        [b'%', b'3', b'D' | b'd', ..] => then(Separator::Tight, 3),
        [b':', b':', ..] => None,
        // A default in the shell: `${NAME:-value}`.
        [b':', b'-', ..] => then(Separator::Tight, 2),
        [b':', ..]
            if closed > end
                && let Some(field) = wrapped_value(text, at + 1) =>
        {
            by_sibling(field)
        }
        [b':', ..] => after_type(text, at + 1).or_else(|| then(Separator::Colon, 1)),
        // The full-width colon.
        [0xEF, 0xBC, 0x9A, ..] => then(Separator::Colon, 3),
        [b'>', ..] if at == end => then(Separator::Element, 1),
        [b'>', ..] if closed > end => by_sibling(at + 1).or_else(|| attribute_named(text, at + 1)),
        [b'<', b'/', ..] => {
            let after = (Class::NAME.end_within(text, at + 2, 16) + 1).min(line_end(text, at, 20));
            by_sibling(after)
                .or_else(|| is_line_end(text, after).then_some((Separator::Nothing, after)))
        }
        [b'(', ..] if at == end => operand(1),
        [b',', ..] if closed > end => by_sibling(at + 1)
            .or_else(|| is_line_end(text, at + 1).then_some((Separator::Nothing, at)))
            .or_else(|| quoted(Separator::Listed, 1)),
        [b'{', ..] if closed > end => by_sibling(at + 1).or(Some((Separator::Nothing, at))),
        _ if at == closed => None,
        _ if let Some(value) = table::cell_after(text, at) => Some((Separator::Cell, value)),
        _ if closed > end => by_sibling(at),
        [b'i', b's', b' ' | b':', ..] => then(Separator::Space, 3),
        _ => after_type(text, at).or(Some((Separator::Space, at))),
    }
}

/// The first field of an object that only wraps a value: `{"sensitive": true, "value": "x"}`.
fn wrapped_value(text: &[u8], at: usize) -> Option<usize> {
    let field = skip_blanks(text, skip(text, skip_blanks(text, at), "{")?);
    skip_any(text, field, &[SENSITIVE_FIELD, VALUE_FIELD]).map(|_| field)
}

/// The text of an element whose attribute gave the name: `<entry key="password">value</entry>`.
fn attribute_named(text: &[u8], at: usize) -> Option<(Separator, usize)> {
    let end = Value::read(text, at).span.end;
    skip(text, end, "</").map(|_| (Separator::Content, at))
}

/// The value after a type: `name: &str = "value"`, `name string = "value"`.
fn after_type(text: &[u8], at: usize) -> Option<(Separator, usize)> {
    let in_type = |byte: &&u8| {
        byte.is_ascii_alphanumeric()
            || matches!(byte, b' ' | b'&' | b'\'' | b'[' | b']' | b'<' | b'>' | b'?' | b'|' | b';')
    };
    let equals = at + text[at..].iter().take(24).take_while(in_type).count();
    let value = skip(text, equals, "= ").filter(|_| Class::BLANK.is_before(text, equals))?;
    value::is_quoted(text, value).then_some((Separator::Spaced, value))
}

/// The start of the value in `value: x`, `"value": "x"`, `value="x"` or `<string>x`.
pub(super) fn sibling(text: &[u8], at: usize) -> Option<usize> {
    let at = skip_blanks(text, at);
    skip_any(text, at, &["<value>", "<string>"]).or_else(|| {
        let word = skip_any(
            text,
            skip_quote(text, at),
            &["value", "default", "ParameterValue", "secretValue"],
        )?;
        let separator = skip_blanks(text, skip_quote(text, word));
        skip_any(text, separator, &[":", "="]).map(|value| skip_blanks(text, value))
    })
}

/// The same, where other fields may come first: `"slot": false, "value": "x"`.
fn sibling_after_fields(text: &[u8], at: usize) -> Option<usize> {
    let fields = std::iter::successors(Some(at), |&at| skip_field(text, at));
    fields.take(MOST_FIELDS_BETWEEN + 1).find_map(|at| sibling(text, at))
}

/// The offset after a short field of a record, unless it is the `name` that starts the next one.
pub(super) fn skip_field(text: &[u8], at: usize) -> Option<usize> {
    let text = &text[..line_end(text, at, 300)];
    let start = skip_quote(text, skip_blanks(text, at));
    let end = Class::WORD.end(text, start);
    let sign = skip_blanks(text, skip_quote(text, end));
    let value = Value::read(text, skip_blanks(text, skip_any(text, sign, &[":", "="])?));
    let after = skip_quote(text, value.span.end);
    let is_field = Class::LETTER.is_at(text, start) && !is_listed("name key", &text[start..end]);
    is_field.then(|| skip(text, after, ",").unwrap_or(after))
}

/// Whether `name` is itself the value of a field, as in `"name": "DB_PASSWORD"`.
pub(super) fn is_a_field_value(text: &[u8], name: &Range<usize>) -> bool {
    let before = line_before(text, name.start, 120);
    let start = Class::NAME.or(Class::ANY_BASE64).start_within(before, before.len(), 80);
    let is_sign = |byte: &u8| b" :=\"'".contains(byte);
    let field =
        &before[..before[..start].iter().rposition(|byte| !is_sign(byte)).map_or(0, |at| at + 1)];
    before[field.len()..].iter().any(|byte| b":=".contains(byte))
        && ["name", "key", "type"].iter().any(|word| ends_with(field, word))
}

/// Whether what precedes a name lets `separator` give it a value.
fn is_given_a_value(text: &[u8], name: Range<usize>, separator: Separator) -> bool {
    let before = &text[..name.start];
    match separator {
        // A regular expression names a group with `(?P<name>`.
        Separator::Element if before.ends_with(b"?P<") || before.ends_with(b"?<") => false,
        Separator::Element => match before {
            // A namespace, in a tag that may be a closing one.
            [prefix @ .., b':'] => {
                !prefix[..Class::NAME.start_within(prefix, prefix.len(), 64)].ends_with(b"</")
            }
            _ => before.ends_with(b"<"),
        },
        Separator::Content => ["name=\"", "key=\"", "name='", "key='"]
            .iter()
            .any(|attribute| ends_with(before, attribute)),
        // Further on in a list of strings, the next one is only another name.
        Separator::Listed => match line_before(text, name.start, 80).trim_ascii_start() {
            [.., b'"' | b'\'', b',', b' ', _] | [.., b'"' | b'\'', b',', _] => {
                text[name.start] == b'-'
            }
            before => Class::QUOTE.is_before(before, before.len()),
        },
        Separator::Operand => !(text[name.end] == b'(' && name::is_lookup(&text[name])),
        Separator::Cell => table::is_in_row(text, &name),
        // `@name:` documents a parameter.
        Separator::Colon => !before.ends_with(b"@"),
        _ => true,
    }
}
