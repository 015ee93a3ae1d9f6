//! Values given to secret-like names, in the syntax of any common format or language.

use std::ops::Range;

use super::bytes::{
    Class, contains, ends_with, is_line_end, line_before, line_end, skip, skip_any, skip_blanks,
    skip_quote,
};
use super::link::{Link, link, sibling};
use super::name::{self, Claim};
use super::texture::{is_number, is_random, is_wordy};
use super::value::{self, Value};
use super::{Opened, Scan};

const LONGEST_NAME: usize = 64;
/// No other name is looked for inside a bare value longer than this, which keeps the time linear.
/// A quoted one or an element's text needs no such limit: the next name's quote or tag ends it.
const LONG_VALUE: usize = 200;

/// A name whose value is on the next line.
#[derive(Clone, Copy)]
pub(crate) struct Awaited {
    claim: Claim,
    /// The value may stand alone there. Otherwise it must be introduced, as by `value:`.
    alone: bool,
}

impl Scan<'_, '_, '_> {
    /// Looks at the name around the keyword at `at`. Returns where to look for the next.
    pub(super) fn name(&mut self, at: usize) -> usize {
        let text = self.text;
        let end = Class::NAME.end_within(text, at, LONGEST_NAME);
        let mut start = Class::NAME.start_within(text, at, LONGEST_NAME);
        start +=
            usize::from(start < at && matches!(text[..=start], [.., b'\\', b'n' | b'r' | b't']));
        let Some(claim) = name::claim(&text[start..end]) else { return end };
        match link(text, start..end) {
            Some((link, value)) if claim == Claim::Hardly && !link.is_to_data(text, value) => end,
            Some((link, value)) => self.assignment(start..end, claim, link, value),
            None => end,
        }
    }

    /// Looks at what follows a word for "password" in another script.
    pub(super) fn foreign_name(&mut self, name: Range<usize>) -> usize {
        match link(self.text, name.clone()) {
            Some((link, value)) => self.assignment(name, Claim::Password, link, value),
            None => name.end,
        }
    }

    /// Looks for an awaited value in `line`.
    pub(super) fn awaited(&mut self, awaited: Awaited, line: Range<usize>) {
        let text = &self.text[..line.end];
        let start = skip_margin(text, line.start);
        // Terraform puts these between a variable's name and its default.
        let is_between = skip_any(text, start, &["type ", "description ", "sensitive "]);
        if is_between.is_some_and(|end| skip(text, skip_blanks(text, end), "=").is_some()) {
            return self.open(start, Opened::Value(awaited));
        }
        let introduced = sibling(text, start);
        let value = Value::read(text, introduced.unwrap_or(start));
        let written = &text[value.span.clone()];
        let rest = &text[skip_quote(text, value.span.end)..];
        let alone = awaited.alone
            && rest.iter().all(|byte| b" \t,;)".contains(byte))
            && (value.quoted || Class::TOKEN.all(written) && !is_wordy(written));
        if (introduced.is_some() || alone)
            && value::is_secret(written, awaited.claim, introduced.is_some())
        {
            self.secret(value.span);
        }
    }

    fn assignment(&mut self, name: Range<usize>, claim: Claim, link: Link, at: usize) -> usize {
        let text = self.text;
        if link == Link::Nothing
            || is_line_end(
                text,
                skip_any(text, at, &["|-", "|", ">-", ">", "(", "\\", "{"]).unwrap_or(at),
            )
        {
            let alone = !matches!(link, Link::Nothing | Link::Space);
            self.open(name.end, Opened::Value(Awaited { claim, alone }));
            return name.end;
        }
        let value = match link {
            Link::Element => element_text(text, at),
            _ => Value::read(text, at),
        };
        let written = &text[value.span.clone()];
        let setting = Setting { text, name: name.clone(), link, value: &value };
        let claim = setting.strengthened(claim);
        let secret =
            setting.is_literal().is_some_and(|literal| value::is_secret(written, claim, literal))
                && !value::follows_a_type(text, value.span.start);
        if secret {
            self.secret(value.span.clone());
        }
        let is_bounded = value::is_quoted(text, at) || link == Link::Element && text[at] != b'<';
        let is_long = written.len() > LONG_VALUE && !is_bounded;
        if secret || is_long { value.span.end } else { name.end }
    }
}

/// A name and its value, in their line.
struct Setting<'a> {
    text: &'a [u8],
    name: Range<usize>,
    link: Link,
    value: &'a Value,
}

impl Setting<'_> {
    /// What the name claims, given how it is used.
    fn strengthened(&self, claim: Claim) -> Claim {
        let name = &self.text[self.name.clone()];
        let written = &self.text[self.value.span.clone()];
        match claim {
            // An environment variable holds no lexer's token.
            Claim::Perhaps if self.is_variable() && ends_with(name, "_token") => Claim::Secret,
            // A compiler's pass has a name or a number, and seldom both.
            Claim::Perhaps
                if name.eq_ignore_ascii_case(b"pass")
                    && (self.link == Link::Tight
                        || self.value.quoted && self.link != Link::Space)
                    && Class::LETTER.any(written)
                    && !value::is_plain(written) =>
            {
                Claim::Secret
            }
            claim => claim,
        }
    }

    /// Whether the value is certainly data, or `None` if it is code.
    fn is_literal(&self) -> Option<bool> {
        let Self { text, link, value, .. } = *self;
        let written = &text[value.span.clone()];
        if value.quoted {
            return match link {
                Link::Operand | Link::Listed => Some(false),
                Link::Space => Some(self.is_directive()),
                _ => Some(true),
            };
        }
        let is_operand = matches!(link, Link::Operand | Link::Listed);
        if is_operand || Class::BLANK.any(written) || is_expression(written) || self.is_call() {
            return None;
        }
        let next = text.get(value.span.end).copied().unwrap_or(b'\n');
        let is_word =
            Class::SMALL.all(written) && !contains(written, "pass") && !contains(written, "pw");
        let is_name = written.contains(&b'_') && is_wordy(written) && !written.ends_with(b"123");
        match link {
            Link::Sibling | Link::Content => Some(true),
            _ if written.starts_with(b"0x") && is_number(written) && next == b',' => None,
            Link::Tight if self.is_variable() || self.is_parameter() => Some(true),
            Link::Space if self.is_directive() => Some(true),
            _ if is_number(written) && (written.starts_with(b"0x") || !value.ends_line(text)) => {
                None
            }
            Link::Space if !is_random(written) && !self.is_flag() && !self.is_password() => None,
            Link::Space if !Class::LETTER.any(written) || !Class::ALNUM.is_at(written, 0) => None,
            // A type, and then the value.
            Link::Colon if text[value.span.end..].starts_with(b" = ") => None,
            Link::Colon if value.ends_line(text) => {
                Some(is_word && self.starts_line(80) || self.is_variable())
            }
            Link::Tight | Link::Spaced if value.ends_line(text) && is_word => {
                Some(self.starts_line(0))
            }
            _ if is_name || b",;)".contains(&next) && is_type(written) => None,
            _ => Some(false),
        }
    }

    /// `name = function(…);`, however odd the function's name.
    fn is_call(&self) -> bool {
        let Self { text, link, value, .. } = *self;
        let open = Class::NAME.end_within(text, value.span.start, LONGEST_NAME);
        link == Link::Spaced
            && text.get(open) == Some(&b'(')
            && matches!(text[line_end(text, open, LONG_VALUE) - 1], b';' | b',' | b'(' | b')')
    }

    /// `NAME=value` or `NAME: value`.
    fn is_variable(&self) -> bool {
        matches!(self.link, Link::Tight | Link::Colon)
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
                && (self.is_flag() || name == b"PASSWORD" || before.ends_with(b"#define "))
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
