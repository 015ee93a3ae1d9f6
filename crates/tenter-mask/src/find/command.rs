//! Passwords that are recognised only by their position in a command or a call.

use std::ops::Range;

use memchr::memmem;

use super::bytes::{
    Class, contains, line_before, line_end, skip, skip_blanks, skip_quote, starts_word,
};
use super::value::{LONGEST, Value, is_plain};
use super::{Continuation, Scan};

/// How a program takes a password.
#[derive(Clone, Copy)]
pub(crate) enum Form {
    /// `-p password` or `-ppassword`
    Flag(&'static str),
    /// `-ppassword` only, since `-p name` asks for the password.
    Attached(&'static str),
    /// One of these flags, then `user`, the byte, and `password`.
    Pair(&'static [&'static str], u8),
    /// The word that follows this many others.
    Word(u8),
    /// The next word, if it is quoted.
    NextQuoted,
    /// The same, in a statement about a user.
    Sql,
    /// The quoted argument that follows this many others.
    Argument(u8),
}

/// What starts a command or a call, in either letter case, and where its password is.
pub(super) const COMMANDS: &[(&str, Form)] = &[
    ("curl ", Form::Pair(&["-u", "--user", "-U", "--proxy-user"], b':')),
    ("curl.exe ", Form::Pair(&["-u", "--user"], b':')),
    ("http -", Form::Pair(&["-a", "--auth"], b':')),
    ("smbclient ", Form::Pair(&["-U", "--user"], b'%')),
    ("lftp ", Form::Pair(&["-u"], b',')),
    ("mysql_connect(", Form::Argument(2)),
    ("mysqli_connect(", Form::Argument(2)),
    ("mysqli(", Form::Argument(2)),
    ("mysql", Form::Attached("-p")),
    ("mariadb", Form::Attached("-p")),
    ("7z a", Form::Attached("-p")),
    ("7z x", Form::Attached("-p")),
    ("sshpass ", Form::Flag("-p")),
    ("login -", Form::Flag("-p")),
    ("docker login ", Form::Flag("-p")),
    ("podman login ", Form::Flag("-p")),
    ("mongo ", Form::Flag("-p")),
    ("mongosh ", Form::Flag("-p")),
    ("mongodump ", Form::Flag("-p")),
    ("mongorestore ", Form::Flag("-p")),
    ("redis-cli ", Form::Flag("-a")),
    ("sqlcmd ", Form::Flag("-P")),
    ("ipmitool ", Form::Flag("-P")),
    ("mosquitto_", Form::Flag("-P")),
    ("unzip ", Form::Flag("-P")),
    ("ldapsearch ", Form::Flag("-w")),
    ("ldapmodify ", Form::Flag("-w")),
    ("ldapadd ", Form::Flag("-w")),
    ("nuget push ", Form::Flag("-k")),
    ("snmp-server community ", Form::Word(0)),
    ("psexec ", Form::Flag("-p")),
    ("net user ", Form::Word(1)),
    ("rabbitmqctl add_user ", Form::Word(1)),
    ("rabbitmqctl change_password ", Form::Word(1)),
    ("htpasswd -b ", Form::Word(2)),
    ("htpasswd -bc ", Form::Word(2)),
    ("htpasswd -nb ", Form::Word(1)),
    ("createHmac(", Form::Argument(1)),
    ("Credentials.basic(", Form::Argument(1)),
    ("new PDO(", Form::Argument(2)),
    ("Manager.getConnection(", Form::Argument(2)),
    ("openssl ", Form::Attached("pass:")),
    ("vault login ", Form::Word(0)),
    ("identified by ", Form::Sql),
    ("ConvertTo-SecureString ", Form::NextQuoted),
    ("SecureString -String ", Form::NextQuoted),
    ("NetworkCredential(", Form::Argument(1)),
    ("PasswordCredentials(", Form::Argument(1)),
    ("PasswordAuthentication(", Form::Argument(1)),
    ("BasicAuth(", Form::Argument(1)),
    ("auth=(", Form::Argument(1)),
    ("login(", Form::Argument(1)),
];

impl Scan<'_, '_, '_> {
    /// Looks at the command whose entry in [`COMMANDS`] matched `opening`.
    pub(super) fn command(&mut self, opening: Range<usize>, form: Form) -> usize {
        let text = self.text;
        match form {
            Form::Flag(_) | Form::Attached(_) | Form::Pair(..)
                if starts_word(text, opening.start) =>
            {
                return self.arguments(form, opening.start..line_end(text, opening.start, LONGEST));
            }
            Form::Flag(_) | Form::Attached(_) | Form::Pair(..) => return opening.start,
            Form::Sql if !is_statement(text, opening.start) => {}
            Form::Word(before) => {
                let skip_word =
                    |at, _| skip_blanks(text, skip_quote(text, Value::read(text, at).span.end));
                let Value { span, quoted } =
                    Value::read(text, (0..before).fold(opening.end, skip_word));
                let word = &text[span.clone()];
                self.undecided.value(text, &span);
                if quoted || !word.contains(&b'=') && !is_plain(word) {
                    self.password(span.start, span.end);
                }
                return span.end;
            }
            Form::NextQuoted | Form::Sql => {
                let Value { span, quoted } = Value::read(text, opening.end);
                self.undecided.value(text, &span);
                if quoted {
                    self.password(span.start, span.end);
                }
                return span.end;
            }
            Form::Argument(before) => {
                let start = (0..before).try_fold(opening.end, |at, _| next_argument(text, at));
                if let Some(Value { span, quoted }) = start.map(|at| Value::read(text, at)) {
                    self.undecided.value(text, &span);
                    if quoted {
                        self.password(span.start, span.end);
                        return span.end;
                    }
                }
            }
        }
        opening.end
    }

    /// Looks for `echo password |` before a command that reads a password from its input.
    pub(super) fn piped(&mut self, reader: usize) {
        let before = line_before(self.text, reader, 200);
        let Some(pipe) = before.iter().rposition(|&byte| byte == b'|') else { return };
        let Some(echo) = memmem::rfind(&before[..pipe], b"echo ") else { return };
        let line = reader - before.len();
        let text = &self.text[..line + pipe];
        let start = line + echo + "echo ".len();
        let Value { mut span, .. } = Value::read(text, skip(text, start, "-n ").unwrap_or(start));
        if skip(self.text, reader, "chpasswd").is_some() {
            span.start = span.clone().find(|&at| text[at] == b':').map_or(span.end, |at| at + 1);
        }
        self.password(span.start, span.end);
    }

    /// Looks through a command's words, up to its end or that of `line`, and returns that end.
    pub(super) fn arguments(&mut self, form: Form, line: Range<usize>) -> usize {
        let text = &self.text[..line.end];
        for at in line.clone().filter(|&at| at == line.start || Class::BLANK.has(text[at - 1])) {
            if matches!(text[at], b'|' | b'&' | b';') {
                return at;
            }
            if let Some(span) = password_at(text, at, form) {
                self.password(span.start, span.end);
                return span.end;
            }
        }
        if text.ends_with(b"\\") {
            self.open(line.end - 1, Continuation::Command(form));
        }
        line.end
    }
}

/// The start of the argument after the string or the name at `at`.
fn next_argument(text: &[u8], at: usize) -> Option<usize> {
    let nearby = &text[..line_end(text, at, 200)];
    let end = match Value::read(nearby, at) {
        Value { span, quoted: true } => skip_quote(nearby, span.end),
        _ => Class::NAME.end(nearby, skip(nearby, at, "$").unwrap_or(at)),
    };
    skip(nearby, end, ",").map(|comma| skip_blanks(nearby, comma))
}

fn password_at(text: &[u8], at: usize, form: Form) -> Option<Range<usize>> {
    let after = |flag: &str| text[at..].starts_with(flag.as_bytes()).then_some(at + flag.len());
    let word = |at| {
        Some(Value::read(text, at).span).filter(|span| !span.is_empty() && text[span.start] != b'-')
    };
    match form {
        Form::Flag(flag) => word(skip_blanks(text, after(flag)?)),
        // `docker run mysql -p3306:3306` publishes a port.
        Form::Attached(flag) => word(after(flag)?).filter(|span| !is_ports(&text[span.clone()])),
        Form::Pair(flags, separator) => {
            let end = flags.iter().find_map(|flag| after(flag))?;
            let start = skip_quote(text, skip_blanks(text, skip(text, end, "=").unwrap_or(end)));
            let in_word =
                |byte: &&u8| !Class::BLANK.or(Class::QUOTE).has(**byte) && **byte != b'\\';
            let end = start + text[start..].iter().take(512).take_while(in_word).count();
            let split = (start..end).find(|&at| text[at] == separator)?;
            // A key may be given as the user, with no password.
            Some(if end - split <= 2 && split - start >= 16 {
                start..split
            } else {
                split + 1..end
            })
        }
        Form::Word(_) | Form::NextQuoted | Form::Sql | Form::Argument(_) => None,
    }
}

/// Tells SQL's `IDENTIFIED BY` from the same words in prose.
fn is_statement(text: &[u8], at: usize) -> bool {
    let before = line_before(text, at, 120);
    text[at..].starts_with(b"IDENTIFIED")
        || ["create user", "alter user", "grant "].iter().any(|verb| contains(before, verb))
}

fn is_ports(word: &[u8]) -> bool {
    word.contains(&b':') && !Class::LETTER.any(word)
}
