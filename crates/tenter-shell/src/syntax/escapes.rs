//! The backslash escapes of `$'…'`, `printf` and `echo -e`.

/// An escaped NUL becomes `nul`, so that it is not taken for unknown text.
pub(crate) fn unescape(text: &str, nul: char) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        plain.push_str(before);
        let (character, length) = escape(after, nul == '\n').unwrap_or(('\\', 0));
        plain.push(if character == '\0' { nul } else { character });
        rest = &after[length..];
    }
    plain + rest
}

/// The character that the text after a backslash stands for, and how many bytes spell it.
fn escape(text: &str, is_output: bool) -> Option<(char, usize)> {
    let number = |skip: usize, radix: u32, most: usize| {
        let digits = text[skip..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
        let code = u32::from_str_radix(&text[skip..skip + digits], radix).ok()?;
        Some((char::from_u32(code)?, skip + digits))
    };
    let character = match text.chars().next()? {
        'x' => return number(1, 16, 2),
        'u' => return number(1, 16, 4),
        'U' => return number(1, 16, 8),
        // `echo -e` takes three digits after a zero, as in `\0162`.
        '0' if is_output && text[1..].starts_with('1') => return number(0, 8, 4),
        '0'..='7' => return number(0, 8, 3),
        'a' => '\x07',
        'b' => '\x08',
        'e' | 'E' => '\x1b',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        same @ ('\\' | '\'' | '"' | '?') => same,
        _ => return None,
    };
    Some((character, 1))
}
