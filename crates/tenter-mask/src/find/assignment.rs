//! Values given to secret-like names, in the syntax of any common format or language.

use std::ops::Range;

use super::bytes::{
    Class, contains, ends_with, is_line_end, is_listed, line_before, line_end, skip, skip_any,
    skip_blanks, skip_quote,
};
use super::name::{self, Confidence};
use super::randomness::{is_number, is_random, is_wordy};
use super::separator::{
    MOST_FIELDS_BETWEEN, SENSITIVE_FIELD, Separator, is_a_field_value, separator, sibling,
    skip_field,
};
use super::value::{self, Value};
use super::{Continuation, Finding, Scan, table};

const LONGEST_NAME: usize = 64;
/// No other name is looked for inside a bare value longer than this, which keeps the time linear.
/// A quoted one or an element's text needs no such limit: the next name's quote or tag ends it.
const LONG_VALUE: usize = 200;

/// A name whose value is on the next line.
#[derive(Clone, Copy)]
pub(crate) struct PendingValue {
    confidence: Confidence,
    /// The value may stand alone there. Otherwise it must be introduced, as by `value:`.
    alone: bool,
    /// How many lines with other fields of the same record may come first.
    fields_left: usize,
}

impl Scan<'_, '_, '_> {
    /// Looks at the name around the keyword at `at`. Returns where to look for the next.
    pub(super) fn name(&mut self, at: usize) -> usize {
        let text = self.text;
        let end = Class::NAME.end_within(text, at, LONGEST_NAME);
        let mut start = Class::NAME.start_within(text, at, LONGEST_NAME);
        start +=
            usize::from(start < at && matches!(text[..=start], [.., b'\\', b'n' | b'r' | b't']));
        let Some(confidence) = name::confidence(&text[start..end]) else { return end };
        self.column_title(end);
        self.value_before_name(start..end, confidence);
        match separator(text, start..end) {
            Some((separator, value))
                if confidence == Confidence::Low && !separator.is_to_data(text, value) =>
            {
                end
            }
            Some((separator, value)) => self.assignment(start..end, confidence, separator, value),
            None => end,
        }
    }

    /// Looks at what follows a word for "password" that is no ASCII name.
    pub(super) fn translated_name(&mut self, name: Range<usize>) -> usize {
        match separator(self.text, name.clone()) {
            Some((separator, value)) => {
                self.assignment(name, Confidence::Password, separator, value)
            }
            None => name.end,
        }
    }

    /// Looks for a pending value in `line`.
    pub(super) fn pending_value(&mut self, pending_value: PendingValue, line: Range<usize>) {
        let text = &self.text[..line.end];
        let start = skip_margin(text, line.start);
        // Terraform puts these between a variable's name and its default.
        let is_between = skip_any(text, start, &["type ", "description ", "sensitive "]);
        if is_between.is_some_and(|end| skip(text, skip_blanks(text, end), "=").is_some()) {
            return self.open(start, Continuation::Value(pending_value));
        }
        if skip(text, start, SENSITIVE_FIELD).is_some() {
            let fields_left = MOST_FIELDS_BETWEEN - 1;
            let next = PendingValue { alone: false, fields_left, ..pending_value };
            return self.open(start, Continuation::Value(next));
        }
        let introduced = sibling(text, start);
        if introduced.is_none()
            && let Some(fields_left) = pending_value.fields_left.checked_sub(1)
            && skip_field(text, start).is_some()
        {
            let next = PendingValue { fields_left, ..pending_value };
            return self.open(line.start, Continuation::Value(next));
        }
        let value = Value::read(text, introduced.unwrap_or(start));
        let written = &text[value.span.clone()];
        self.undecided.value(self.text, &value.span);
        let rest = &text[skip_quote(text, value.span.end)..];
        let alone = pending_value.alone
            && rest.iter().all(|byte| b" \t,;)".contains(byte))
            && (value.quoted || Class::TOKEN.all(written) && !is_wordy(written));
        if (introduced.is_some() || alone)
            && value::is_secret(written, pending_value.confidence, introduced.is_some())
        {
            self.secret(value.span);
        }
    }

    /// Looks for one more secret in a list that has one in each line.
    pub(super) fn list_item(&mut self, line: Range<usize>) {
        let text = &self.text[..line.end];
        let start = skip_margin(text, line.start);
        let value = Value::read(text, skip(text, start, "- ").unwrap_or(start));
        let written = &text[value.span.clone()];
        self.undecided.value(self.text, &value.span);
        let is_item = (value.quoted || text[start..].starts_with(b"- "))
            && matches!(text[skip_quote(text, value.span.end)..], [] | [b',']);
        if is_item && written.len() >= 16 && Class::TOKEN.all(written) && is_random(written) {
            self.open(line.start, Continuation::List);
            self.found.push(Finding::by_hint(value.span));
        }
    }

    fn assignment(
        &mut self,
        name: Range<usize>,
        confidence: Confidence,
        separator: Separator,
        at: usize,
    ) -> usize {
        let text = self.text;
        if separator == Separator::Nothing
            || is_line_end(
                text,
                skip_any(text, at, &["|-", "|", ">-", ">", "(", "\\", "{"]).unwrap_or(at),
            )
        {
            let alone = !matches!(separator, Separator::Nothing | Separator::Space);
            let is_in_record = !alone && is_a_field_value(text, &name);
            let fields_left = if is_in_record { MOST_FIELDS_BETWEEN } else { 0 };
            self.open(
                name.end,
                Continuation::Value(PendingValue { confidence, alone, fields_left }),
            );
            return name.end;
        }
        let value = match separator {
            Separator::Element => element_text(text, at),
            _ => Value::read(text, at),
        };
        let written = &text[value.span.clone()];
        let assignment = Assignment { text, name: name.clone(), separator, value: &value };
        let confidence = assignment.adjusted_confidence(confidence);
        let secret = assignment
            .is_literal()
            .is_some_and(|literal| value::is_secret(written, confidence, literal))
            && !value::follows_a_type(text, value.span.start)
            || value.quoted && confidence != Confidence::Low && value::is_salt(written);
        self.undecided.value(text, &value.span);
        if assignment.call_opening().is_some_and(|open| open + LONG_VALUE >= text.len()) {
            self.undecided.possible_from(value.span.start);
        }
        let is_assigned = separator != Separator::Space && confidence != Confidence::Low;
        if is_assigned && value.span.end == text.len() {
            self.undecided.likely_from(value.span.start);
        }
        if secret {
            self.secret(value.span.clone());
        }
        let is_bounded =
            value::is_quoted(text, at) || separator == Separator::Element && text[at] != b'<';
        let is_long = written.len() > LONG_VALUE && !is_bounded;
        if secret || is_long { value.span.end } else { name.end }
    }
}

/// A name and its value, in their line.
struct Assignment<'a> {
    text: &'a [u8],
    name: Range<usize>,
    separator: Separator,
    value: &'a Value,
}

impl Assignment<'_> {
    /// The confidence, raised where the syntax rules out the harmless meaning of the name.
    fn adjusted_confidence(&self, confidence: Confidence) -> Confidence {
        let name = &self.text[self.name.clone()];
        let written = &self.text[self.value.span.clone()];
        match confidence {
            // In an environment variable, `_TOKEN` means a credential.
            Confidence::Medium if self.is_variable() && ends_with(name, "_token") => {
                Confidence::High
            }
            // `pass` may be a compiler's pass, whose value seldom mixes letters and digits.
            Confidence::Medium
                if is_listed("pass pw", name)
                    && (self.separator == Separator::Tight
                        || self.value.quoted && self.separator != Separator::Space)
                    && Class::LETTER.any(written)
                    && !value::is_plain(written) =>
            {
                Confidence::High
            }
            confidence => confidence,
        }
    }

    /// Whether the value is certainly data, or `None` if it is code.
    fn is_literal(&self) -> Option<bool> {
        let Self { text, separator, value, .. } = *self;
        let written = &text[value.span.clone()];
        // An arm of a `match`: `Kind::MasterSecret => "label"`.
        let name = &text[self.name.clone()];
        if text[self.name.end..].starts_with(b" =>")
            && name[0].is_ascii_uppercase()
            && Class::LETTER.all(name)
            && Class::SMALL.any(name)
        {
            return Some(false).filter(|_| is_random(written));
        }
        if separator == Separator::Cell {
            // A manual's table has types and descriptions where a listing has values.
            let is_whole_cell = table::ends_cell(text, value.span.end);
            return (is_whole_cell && !is_expression(written) && !is_type(written)
                || is_random(written))
            .then_some(false);
        }
        if value.quoted {
            return match separator {
                Separator::Operand | Separator::Listed => Some(false),
                Separator::Space => Some(self.is_directive()),
                _ => Some(true),
            };
        }
        let is_operand = matches!(separator, Separator::Operand | Separator::Listed);
        if is_operand || Class::BLANK.any(written) || is_expression(written) || self.is_call() {
            return None;
        }
        let next = text.get(value.span.end).copied().unwrap_or(b'\n');
        let is_word =
            Class::SMALL.all(written) && !contains(written, "pass") && !contains(written, "pw");
        let is_name = written.contains(&b'_') && is_wordy(written) && !written.ends_with(b"123");
        match separator {
            Separator::Sibling | Separator::Content => Some(true),
            _ if written.starts_with(b"0x") && is_number(written) && next == b',' => None,
            Separator::Tight if self.is_variable() || self.is_parameter() => Some(true),
            Separator::Space if self.is_directive() => Some(true),
            _ if is_number(written) && (written.starts_with(b"0x") || !value.ends_line(text)) => {
                None
            }
            Separator::Space if !is_random(written) && !self.is_flag() && !self.is_password() => {
                None
            }
            Separator::Space if !Class::LETTER.any(written) || !Class::ALNUM.is_at(written, 0) => {
                None
            }
            // A type, and then the value.
            Separator::Colon if text[value.span.end..].starts_with(b" = ") => None,
            Separator::Colon if value.ends_line(text) => {
                Some(is_word && self.starts_line(80) || self.is_variable())
            }
            Separator::Tight | Separator::Spaced if value.ends_line(text) && is_word => {
                Some(self.starts_line(0))
            }
            _ if is_name || b",;)".contains(&next) && is_type(written) => None,
            _ => Some(false),
        }
    }

    /// `name = function(…);`, however odd the function's name.
    fn is_call(&self) -> bool {
        let last = |open| self.text[line_end(self.text, open, LONG_VALUE) - 1];
        self.call_opening().is_some_and(|open| b";,()".contains(&last(open)))
    }

    /// The offset of the bracket in `name = function(`.
    fn call_opening(&self) -> Option<usize> {
        let open = Class::NAME.end_within(self.text, self.value.span.start, LONGEST_NAME);
        (self.separator == Separator::Spaced && self.text.get(open) == Some(&b'(')).then_some(open)
    }

    /// `NAME=value` or `NAME: value`.
    fn is_variable(&self) -> bool {
        matches!(self.separator, Separator::Tight | Separator::Colon)
            && !Class::SMALL.any(&self.text[self.name.clone()])
    }

    fn is_flag(&self) -> bool {
        self.text[self.name.start] == b'-'
    }

    fn is_password(&self) -> bool {
        ends_with(&self.text[self.name.clone()], "password")
            && self.text[self.name.end..].starts_with(b" is ")
            || Class::DIGIT.is_before(self.text, self.value.span.end)
                && self.value.ends_line(self.text)
    }

    /// A flag, or a part of a query or of a connection string.
    fn is_parameter(&self) -> bool {
        self.is_flag() || matches!(self.text[..self.name.start], [.., b';' | b'&' | b'?'])
    }

    /// A line of netrc, a Dockerfile, SQL or a server's configuration, where a space assigns.
    fn is_directive(&self) -> bool {
        let before = line_before(self.text, self.name.start, 120);
        let name = &self.text[self.name.clone()];
        let word_before = before.trim_ascii_end().rsplit(|&byte| byte == b' ').nth(1);
        name == b"password" && matches!(word_before, Some(b"login" | b"machine"))
            || name == b"password" && self.starts_line(8) && self.value.ends_line(self.text)
            || matches!(name, b"requirepass" | b"masterauth" | b"rootpw" | b"bindpw")
                && self.starts_line(8)
            || before.ends_with(b"ENV ")
            || self.value.quoted
                && (self.is_flag()
                    || name.ends_with(b"Password") && self.starts_line(16)
                    || name == b"PASSWORD"
                    || before.ends_with(b"#define "))
    }

    /// Whether only a line number and at most `indent` spaces precede the name.
    fn starts_line(&self, indent: usize) -> bool {
        let before = line_before(self.text, self.name.start, 100);
        let margin = skip_line_number(before, 0);
        before.len() - margin <= indent
            && before[margin..].iter().all(|byte| b" \t-".contains(byte))
    }
}

fn element_text(text: &[u8], at: usize) -> Value {
    let data = skip(text, at, "<![CDATA[");
    let (start, closer) = data.map_or((at, b'<'), |start| (start, b']'));
    let content = text[start..].iter().take(value::LONGEST);
    let end =
        start + content.take_while(|&&byte| byte != closer && !Class::LINE_END.has(byte)).count();
    Value { span: start..end, quoted: data.is_some() || skip(text, end, "</").is_some() }
}

/// Whether a bare value is a call, an index or a path of names.
fn is_expression(value: &[u8]) -> bool {
    let start = value.iter().take_while(|byte| b"&*!(-".contains(byte)).count();
    let end = Class::NAME.end(value, start);
    let head = &value[start..end];
    let is_name = || head.len() < 5 || is_wordy(head) || head.contains(&b'_') && !is_random(head);
    match value[end..] {
        // A private member in JavaScript.
        [b'#', ..] => head == b"this.",
        [b'(' | b'[' | b'<' | b'{', ..]
        | [b'!', b'(' | b'[', ..]
        | [b'?', b'.', ..]
        | [b'>', ..] => is_name(),
        [] | [b'?' | b'!' | b':'] => {
            head.contains(&b'.') && !head.ends_with(b".") && !is_random(head) && is_name()
        }
        _ => false,
    }
}

/// Whether a bare value with a digit in it is a type such as `Uint8Array` or `__u32`.
fn is_type(value: &[u8]) -> bool {
    value.starts_with(b"_")
        || Class::ALNUM.all(value) && is_wordy(value) && !ends_with(value, "123")
}

/// The offset after the number that a viewer or grep puts before a line, or else `at`.
fn skip_line_number(text: &[u8], at: usize) -> usize {
    let digits = skip_blanks(text, at);
    let end = Class::DIGIT.end_within(text, digits, 9);
    let after = skip_any(text, end, &[". ", ":", "\t", "→", "|", " | ", "-"]);
    after.filter(|_| end > digits).unwrap_or(at)
}

fn skip_margin(text: &[u8], at: usize) -> usize {
    skip_blanks(text, skip_line_number(text, at))
}
