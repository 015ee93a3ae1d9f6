//! Keeps any text in a database whose encoding lacks some characters.
//!
//! A record must come back byte for byte, or its hash fails. So such a character is stored as
//! DEL and its code, `\x7f{2713}`, which every encoding has and which JSON allows in a string.

const ESCAPE: char = '\x7f';

/// Which characters a database stores as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Encoding {
    Unicode,
    Latin1,
    /// Every encoding of a server includes ASCII.
    Other,
}

impl Encoding {
    /// By the server's name for it.
    pub(super) fn named(name: &str) -> Self {
        match name {
            // SQL_ASCII stores whatever bytes it is given.
            "UTF8" | "SQL_ASCII" => Self::Unicode,
            "LATIN1" => Self::Latin1,
            _ => Self::Other,
        }
    }

    pub(super) fn escape(self, text: &str) -> String {
        let highest = match self {
            Self::Unicode => return text.to_owned(),
            Self::Latin1 => '\u{ff}',
            Self::Other => ESCAPE,
        };
        let mut escaped = String::with_capacity(text.len());
        for character in text.chars() {
            if character > highest || character == ESCAPE {
                escaped.push_str(&format!("{ESCAPE}{{{:x}}}", u32::from(character)));
            } else {
                escaped.push(character);
            }
        }
        escaped
    }

    pub(super) fn unescape(self, stored: String) -> String {
        if self == Self::Unicode || !stored.contains(ESCAPE) {
            return stored;
        }
        let mut parts = stored.split(ESCAPE);
        let mut text = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (character, rest) = leading_code(part).unwrap_or((ESCAPE, part));
            text.push(character);
            text.push_str(rest);
        }
        text
    }
}

fn leading_code(text: &str) -> Option<(char, &str)> {
    let (code, rest) = text.strip_prefix('{')?.split_once('}')?;
    Some((char::from_u32(u32::from_str_radix(code, 16).ok()?)?, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_comes_back_as_it_was() {
        let text = "café ✓ 🦀 \x7f \x7f{41} {2713}";
        for encoding in [Encoding::Unicode, Encoding::Latin1, Encoding::Other] {
            assert_eq!(encoding.unescape(encoding.escape(text)), text);
        }
        assert_eq!(Encoding::Latin1.escape("é✓"), "é\x7f{2713}");
        assert!(Encoding::Other.escape(text).is_ascii());
    }
}
