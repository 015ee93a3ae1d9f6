//! Finds the SQL statements that drop a table or change all of its rows.

use std::collections::HashSet;

use tenter_shell::listed;

const DROPPED: &str = "database schema table keyspace owned role user tablespace measurement";
/// Stands for a string literal among a statement's words.
const TEXT: &str = "'";

/// The first such statement, and its line. A table that the same text has created is its own to drop.
pub(super) fn destructive_statement(sql: &str) -> Option<(usize, &str)> {
    let (mut statements, mut created) =
        (Statements { sql, at: 0, is_inner: false }, HashSet::new());
    while let Some((start, words)) = statements.next_statement() {
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        if let ["create", "table", name, ..] | ["create", "temp" | "temporary", "table", name, ..] =
            words[..]
        {
            created.insert(name.to_owned());
        }
        let is_own = |names: &[&str]| matches!(names, [name] | ["if", "exists", name] if *name != "if" && created.contains(*name));
        let is_housekeeping = matches!(&words[..], ["drop" | "truncate", "table", names @ ..] | ["delete", "from", names @ ..] if is_own(names));
        if !is_housekeeping && is_destructive(&words) {
            return Some((
                1 + sql[..start].matches('\n').count(),
                sql[start..statements.at].trim_end_matches([';', ')']).trim(),
            ));
        }
    }
    None
}

fn is_destructive(words: &[&str]) -> bool {
    // What comes before the statement in a block: `DO $$ BEGIN`, `IF … THEN`, `EXPLAIN ANALYZE`.
    let is_lead_in = |word: &&str| listed("do begin then loop analyze", word);
    let opens_block = words.first().is_some_and(|first| listed("do begin if for explain", first));
    let is_verb = |word: &&str| listed("drop truncate delete update alter", word);
    let words = match words.iter().position(is_verb) {
        Some(at) if opens_block && (words[0] == "if" || words[..at].iter().any(is_lead_in)) => {
            &words[at..]
        }
        _ => words,
    };
    match words {
        ["drop", kind, ..] => listed(DROPPED, kind),
        ["alter", "table", rest @ ..] => rest.windows(2).any(|pair| {
            pair[0] == "drop"
                && !listed(
                    "constraint default not index key foreign primary check identity expression",
                    pair[1],
                )
        }),
        ["truncate", "table", _, ..] => true,
        // A sentence such as "truncate long text" is no statement.
        ["truncate", rest @ ..] => {
            let names = rest
                .iter()
                .filter(|word| !listed("only restart continue identity cascade restrict", word));
            names.clone().count() == 1 + 2 * names.filter(|word| **word == ",").count()
        }
        ["delete", "from", table, rest @ ..] => *table != TEXT && takes_all_rows(rest),
        ["update", _, rest @ ..] => rest.contains(&"set") && takes_all_rows(rest),
        _ => false,
    }
}

/// Whether what follows a table's name leaves no row out. A condition may be in an unknown last part.
fn takes_all_rows(words: &[&str]) -> bool {
    match words.iter().position(|word| *word == "where") {
        Some(at) => matches!(words[at + 1..], ["true"] | ["1"] | ["1", "1"]),
        None => {
            !words.contains(&"limit") && !words.contains(&"join") && words.last() != Some(&"\0")
        }
    }
}

struct Statements<'s> {
    sql: &'s str,
    at: usize,
    /// This is the text of an `EXECUTE`.
    is_inner: bool,
}

impl Statements<'_> {
    /// Where the next statement starts, and its words in lower case. What is in parentheses is left
    /// out, so a subquery's `WHERE` is not the statement's.
    fn next_statement(&mut self) -> Option<(usize, Vec<String>)> {
        let (mut start, mut words, mut depth) = (self.at, Vec::<String>::new(), 0_usize);
        while let Some(next) = self.sql[self.at..].chars().next() {
            let rest = &self.sql[self.at..];
            if words.is_empty() {
                start = self.at;
            }
            let is_name = |c: char| c.is_alphanumeric() || "_.\"`[]{}\0".contains(c);
            let name = &rest[..rest.find(|c| !is_name(c)).unwrap_or(rest.len())];
            let (length, word) = match next {
                ';' => {
                    self.at += 1;
                    self.skip_copied_rows(&words);
                    return Some((start, words));
                }
                // A command of the client, such as `\set` or `.mode`, ends with its line.
                '\\' | '.' | '#' if words.is_empty() => (through(rest, 0, "\n"), None),
                '-' if rest.starts_with("--") => (through(rest, 2, "\n"), None),
                '/' if rest.starts_with("/*") => (through(rest, 2, "*/"), None),
                // In a block, `EXECUTE` runs its string, so that is read as the next statement.
                '\'' if words.last().is_some_and(|last| last == "execute") && !self.is_inner => {
                    let length = string_length(rest);
                    let inner = rest[1..length].trim_end_matches('\'');
                    self.at += length;
                    let is_whole = !rest[length..].trim_start().starts_with("||");
                    let inner_words = Statements { sql: inner, at: 0, is_inner: true }
                        .next_statement()
                        .map(|(_, words)| words);
                    return Some((start, inner_words.filter(|_| is_whole).unwrap_or_default()));
                }
                '\'' => (string_length(rest), Some(TEXT.to_owned())),
                // The body of a function does not run when it is defined.
                '$' if words.first().is_some_and(|first| first != "do") => {
                    (dollar_quote_length(rest), None)
                }
                // Each query of a `WITH` is a statement of its own.
                '(' | ')' if depth == 0 && (next == ')' || starts_common_table(&words)) => {
                    self.at += 1;
                    return Some((start, words));
                }
                '(' | ')' => {
                    depth = if next == '(' { depth + 1 } else { depth.saturating_sub(1) };
                    (1, None)
                }
                ',' => (1, Some(",".to_owned())),
                // SQL Server ends a batch with a line that says `GO`.
                _ if name.eq_ignore_ascii_case("go") && self.sql[..self.at].ends_with('\n') => {
                    self.at += name.len();
                    return Some((start, words));
                }
                // A placeholder of a format string stands for unknown text.
                '{' => (name.len(), Some("\0".to_owned())),
                _ if !name.is_empty() => {
                    (name.len(), Some(name.replace(['"', '`', '[', ']'], "").to_lowercase()))
                }
                _ => (next.len_utf8(), None),
            };
            self.at += length;
            words.extend(word.filter(|_| depth == 0));
        }
        (!words.is_empty()).then_some((start, words))
    }

    /// In a PostgreSQL dump, the rows follow `COPY … FROM stdin;` up to a line with `\.`.
    fn skip_copied_rows(&mut self, words: &[String]) {
        if words.first().is_some_and(|first| first == "copy")
            && words.last().is_some_and(|last| last == "stdin")
        {
            self.at += through(&self.sql[self.at..], 0, "\n\\.");
        }
    }
}

fn starts_common_table(words: &[String]) -> bool {
    matches!(words, [first, .., last] if listed("with ,", first) && listed("as materialized", last))
}

/// The length of `text` through the first `end` after `skipped` bytes, or all of it.
fn through(text: &str, skipped: usize, end: &str) -> usize {
    text[skipped..].find(end).map_or(text.len(), |at| skipped + at + end.len())
}

/// MySQL escapes a quote with a backslash. Elsewhere `'\'` is a whole string, and what follows tells which it is.
fn string_length(text: &str) -> usize {
    let mut length = through(text, 1, "'");
    while text[..length].ends_with("\\'")
        && !text[..length].ends_with("\\\\'")
        && text[length..].starts_with(|c: char| c.is_alphanumeric())
    {
        length = through(text, length, "'");
    }
    length
}

fn dollar_quote_length(text: &str) -> usize {
    let tag = 1 + text[1..]
        .bytes()
        .take_while(|byte| byte.is_ascii_alphabetic() || *byte == b'_')
        .count();
    if text[tag..].starts_with('$') { through(text, tag + 1, &text[..=tag]) } else { 1 }
}
