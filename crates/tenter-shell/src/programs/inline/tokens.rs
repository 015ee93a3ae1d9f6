//! Splits the code of any scripting language into names, strings and marks.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Token<'a> {
    Name(&'a str),
    Text(&'a str),
    Backticks(&'a str),
    Mark(u8),
}

#[derive(Clone)]
pub(super) struct Tokens<'a> {
    pub(super) rest: &'a str,
    pub(super) comment: &'static str,
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        self.rest = self.rest.trim_start_matches([' ', '\t']);
        if self.rest.starts_with(self.comment) {
            self.rest = &self.rest[self.rest.find('\n')?..];
        }
        let (text, first) = (self.rest, self.rest.chars().next()?);
        // Perl's and Ruby's other quotes.
        for (start, runs) in [("qx", true), ("%x", true), ("qq", false)] {
            let Some(after) = text.strip_prefix(start) else { continue };
            let Some(close) = [('(', ')'), ('{', '}'), ('[', ']')]
                .iter()
                .find(|(open, _)| after.starts_with(*open))
            else {
                continue;
            };
            let inside;
            (inside, self.rest) = after[1..].split_once(close.1).unwrap_or((&after[1..], ""));
            return Some(if runs { Token::Backticks(inside) } else { Token::Text(inside) });
        }
        if let '\'' | '"' | '`' = first {
            let quote = ["'''", "\"\"\""]
                .into_iter()
                .find(|triple| text.starts_with(triple))
                .unwrap_or(&text[..1]);
            let inside = &text[quote.len()..];
            let mut end = 0;
            while end < inside.len() && !inside.as_bytes()[end..].starts_with(quote.as_bytes()) {
                end += if inside.as_bytes()[end] == b'\\' { 2 } else { 1 };
            }
            self.rest = inside.get(end + quote.len()..).unwrap_or_default();
            let inside = inside.get(..end).unwrap_or(inside);
            return Some(if first == '`' { Token::Backticks(inside) } else { Token::Text(inside) });
        }
        let length =
            text.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
        self.rest = &text[length.max(first.len_utf8())..];
        Some(if length > 0 {
            Token::Name(&text[..length])
        } else {
            Token::Mark(text.as_bytes()[0])
        })
    }
}
