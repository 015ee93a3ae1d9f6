//! Columns under a secret-like header, in CSV and in the tables of database clients.

use std::ops::Range;

use super::bytes::{Class, is_line_end, line_before, line_end, skip_quote};
use super::name::{self, Confidence};
use super::{Continuation, Scan, table, value};

const LONGEST_HEADER: usize = 1024;
const LONGEST_TITLE: usize = 40;
const MOST_COLUMNS: usize = u64::BITS as usize;
const DELIMITERS: &[&str] = &["|", "│", "┃", ",", "\t", ";"];

/// What a header says about the rows below it.
#[derive(Clone, Copy)]
pub(super) struct Columns {
    delimiter: &'static str,
    count: usize,
    /// One bit for each column that holds secrets.
    secret: u64,
    /// The same for those whose title, such as `token`, also has harmless meanings.
    ambiguous: u64,
    /// Only a rule below it tells a drawn header from a row with a name and its value.
    needs_rule: bool,
}

impl Scan<'_, '_, '_> {
    /// Expects rows, if the name that ends at `end` is a title in a header.
    pub(super) fn column_title(&mut self, end: usize) {
        let text = self.text;
        let after = skip_quote(text, end);
        let may_end_title = match text[after..] {
            [b',' | b';' | b'\t', next, ..] => Class::LETTER.or(Class::QUOTE).has(next),
            _ => is_line_end(text, Class::BLANK.end(text, after)) || table::ends_cell(text, after),
        };
        if may_end_title {
            let start = end - line_before(text, end, LONGEST_HEADER).len();
            let end = line_end(text, end, LONGEST_HEADER);
            if end - start < LONGEST_HEADER
                && let Some(columns) = Columns::of_header(&text[start..end])
            {
                self.open(end, Continuation::Columns(columns));
            }
        }
    }

    /// Masks the secret cells of a row. A line with another number of cells ends the table.
    pub(super) fn row(&mut self, columns: Columns, line: Range<usize>) {
        let row = &self.text[line.clone()];
        if line.end == self.text.len() {
            self.undecided.possible_from(line.start);
        }
        if is_rule(row) {
            // A header may be drawn with heavier bars than its rows.
            let delimiter = if columns.delimiter == "┃" { "│" } else { columns.delimiter };
            let columns = Columns { delimiter, needs_rule: false, ..columns };
            return self.open(line.start, Continuation::Columns(columns));
        }
        if columns.needs_rule || cells(row, columns.delimiter).count() != columns.count {
            return;
        }
        for (index, cell) in cells(row, columns.delimiter).enumerate() {
            let is_ambiguous = columns.ambiguous >> index & 1 == 1;
            let confidence = if is_ambiguous { Confidence::Medium } else { Confidence::High };
            if columns.secret >> index & 1 == 1 && is_secret_cell(&row[cell.clone()], confidence) {
                self.secret(line.start + cell.start..line.start + cell.end);
            }
        }
        self.open(line.start, Continuation::Columns(columns));
    }
}

impl Columns {
    fn of_header(line: &[u8]) -> Option<Self> {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        let first = line.iter().position(|&byte| !is_in_title(byte) && byte != b'"')?;
        let delimiter = *DELIMITERS.iter().find(|it| line[first..].starts_with(it.as_bytes()))?;
        let is_drawn = table::cell_after(line, first).is_some();
        let needs_rule = is_drawn && line.contains(&b' ');
        let mut columns = Self { delimiter, count: 0, secret: 0, ambiguous: 0, needs_rule };
        for cell in cells(line, delimiter) {
            let title = &line[cell.clone()];
            // A list in code has a blank after each comma, and may end in one.
            let is_placed = is_drawn || !title.is_empty() && !line[..cell.start].ends_with(b" ");
            if !is_placed || !is_title(title) || columns.count == MOST_COLUMNS {
                return None;
            }
            let confidence = name::confidence(title).filter(|&it| it != Confidence::Low);
            columns.secret |= u64::from(confidence.is_some()) << columns.count;
            columns.ambiguous |= u64::from(confidence == Some(Confidence::Medium)) << columns.count;
            columns.count += 1;
        }
        let is_name_and_value = !needs_rule && columns.count == 2 && columns.secret == 1;
        (columns.secret != 0 && !is_name_and_value).then_some(columns)
    }
}

/// The cells of `row`, without their padding and quotes.
fn cells(row: &[u8], delimiter: &'static str) -> impl Iterator<Item = Range<usize>> {
    let mut next = Some(0);
    std::iter::from_fn(move || {
        let start = next?;
        let mut is_quoted = false;
        let end = (start..row.len()).find(|&at| {
            is_quoted ^= row[at] == b'"' && row[start] == b'"';
            !is_quoted && row[at..].starts_with(delimiter.as_bytes())
        });
        next = end.map(|end| end + delimiter.len());
        let padded = row[start..end.unwrap_or(row.len())].trim_ascii_end();
        let (end, cell) = (start + padded.len(), padded.trim_ascii_start());
        let quote = usize::from(matches!(cell, [b'"', .., b'"']));
        Some(end - cell.len() + quote..end - quote)
    })
}

fn is_in_title(byte: u8) -> bool {
    Class::NAME.has(byte) || byte == b' '
}

fn is_title(cell: &[u8]) -> bool {
    cell.len() <= LONGEST_TITLE
        && cell.iter().all(|&byte| is_in_title(byte))
        && cell.iter().filter(|byte| byte.is_ascii_digit()).count() <= 1
        && cell.first().is_none_or(|&byte| byte == b'_' || Class::LETTER.has(byte))
}

/// Whether `row` is a line such as `----+----` or `├───┼───┤`.
fn is_rule(row: &[u8]) -> bool {
    row.len() >= 3 && row.iter().all(|byte| b"-+=|: ".contains(byte) || !byte.is_ascii())
}

/// A manual's table has words, code in backticks and names of variables where a listing has values.
fn is_secret_cell(cell: &[u8], confidence: Confidence) -> bool {
    let is_variable = cell.contains(&b'_') && !Class::SMALL.any(cell);
    !is_variable && !cell.starts_with(b"`") && value::is_secret(cell, confidence, false)
}
