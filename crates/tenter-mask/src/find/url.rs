//! Credentials in URLs, connection strings and cookies.

use super::Scan;
use super::bytes::{Class, line_before, line_end, skip, skip_blanks, skip_quote};
use super::randomness::is_random;
use super::value::{LONGEST, is_placeholder};

const LONGEST_USER_INFO: usize = 1024;

impl Scan<'_, '_, '_> {
    /// Looks at what follows `://`.
    pub(super) fn url(&mut self, start: usize) -> usize {
        let text = self.text;
        let Some(at_sign) = user_info_end(&text[start..]).map(|length| start + length) else {
            return start;
        };
        let user_end = (start..at_sign).find(|&at| text[at] == b':').unwrap_or(at_sign);
        let user = &text[start..user_end];
        if user.len() >= 16 && is_random(user) && !is_placeholder(user) {
            self.secret(start..user_end);
        }
        if user_end < at_sign {
            self.password(user_end + 1, at_sign);
        }
        at_sign
    }

    /// Looks before `@tcp(`, where Go's MySQL driver has `user:password`.
    pub(super) fn before_host(&mut self, at_sign: usize) {
        let before = line_before(self.text, at_sign, 128);
        let start = before
            .iter()
            .rposition(|byte| matches!(byte, 0..=b' ' | b'"' | b'\'' | b'`' | b'='))
            .map_or(0, |at| at + 1);
        let start = before
            .windows(3)
            .rposition(|part| part == b"://")
            .map_or(start, |at| start.max(at + 3));
        if let Some(colon) = before[start..].iter().position(|&byte| byte == b':') {
            self.password(at_sign - before.len() + start + colon + 1, at_sign);
        }
    }

    /// Looks at `user/password@`, as Oracle's driver has it.
    pub(super) fn oracle_login(&mut self, start: usize) {
        let Some(password) = skip(self.text, Class::NAME.end_within(self.text, start, 64), "/")
        else {
            return;
        };
        let rest = &self.text[password..line_end(self.text, password, 64)];
        if let Some(length) = rest.iter().position(|&byte| byte == b'@') {
            self.password(password, password + length);
        } else {
            self.undecided.value(self.text, &(password..password + rest.len()));
        }
    }

    /// Looks at `database:user:password`, which follows the port in a line of `.pgpass`.
    pub(super) fn pgpass(&mut self, start: usize) {
        let end = line_end(self.text, start, 200);
        let mut fields = self.text[start..end].splitn(3, |&byte| byte == b':');
        if let (Some(database), Some(user), Some(password)) =
            (fields.next(), fields.next(), fields.next())
            && [database, user]
                .iter()
                .all(|name| *name == b"*" || Class::LETTER.is_at(name, 0) && Class::NAME.all(name))
            && !(Class::HEX.all(database) && Class::HEX.all(user))
            && !Class::BLANK.any(password)
        {
            self.password(end - password.len(), end);
        }
    }

    /// Looks at the value of a parameter that signs a URL.
    pub(super) fn signature(&mut self, start: usize) -> usize {
        let end = Class::TOKEN.end(self.text, start);
        if end - start >= 20 {
            self.password(start, end);
        }
        end
    }

    /// Looks at each value in a `Cookie` or `Set-Cookie` header.
    pub(super) fn cookies(&mut self, name_end: usize) -> usize {
        let text = self.text;
        let Some(colon) = skip(text, skip_quote(text, name_end), ":") else { return name_end };
        let mut at = skip_quote(text, skip_blanks(text, colon));
        while let Some(start) = skip(text, Class::NAME.end_within(text, at, 64), "=") {
            let in_value = |byte: &&u8| byte.is_ascii_graphic() && !b";\"'\\".contains(byte);
            at = start + text[start..].iter().take(LONGEST).take_while(in_value).count();
            if at - start >= 12 && is_random(&text[start..at]) {
                self.password(start, at);
            }
            let Some(next) = skip(text, at, ";") else { break };
            at = skip_blanks(text, next);
        }
        at
    }

    /// Masks what its place shows to be a password, unless it is a placeholder.
    pub(super) fn password(&mut self, start: usize, end: usize) {
        let password = &self.text[start..end];
        self.undecided.value(self.text, &(start..end));
        if password.len() >= 3 && password != b"x-oauth-basic" && !is_placeholder(password) {
            self.secret(start..end);
        }
    }
}

/// The offset of the `@` before the host. People leave `@`, `#` and `/` in passwords unescaped.
fn user_info_end(url: &[u8]) -> Option<usize> {
    // Most URLs have none, and this says so sooner.
    let url = &url[..url.len().min(LONGEST_USER_INFO + 1)];
    memchr::memchr3(b'@', b' ', b'\n', url).filter(|&at| url[at] == b'@')?;
    let (mut colon, mut at_sign) = (None, None);
    for (at, &byte) in url.iter().enumerate().take(LONGEST_USER_INFO) {
        match byte {
            0..=b' ' | b'"' | b'\'' | b'`' | b'\\' => break,
            b'[' if at == 0 => break,
            b'@' if url.get(at + 1).is_some_and(|&host| host > b' ') => at_sign = Some(at),
            b':' => colon = colon.or(Some(at)),
            b'/' | b'?' | b'#' | b',' | b')' | b'>' => {
                let in_password = colon.is_some_and(|colon| {
                    let so_far = &url[colon + 1..at];
                    !Class::DIGIT.all(so_far)
                        && !matches!(so_far, b"port" | [b'$' | b'{' | b'<' | b'%', ..] | [.., b':'])
                });
                if !in_password || at_sign.is_some_and(|at_sign| !url[at_sign..=at].contains(&b'#'))
                {
                    break;
                }
            }
            _ => {}
        }
    }
    at_sign
}
