//! Brace expansion: `a{b,c}` and `{1..3}`.

use crate::Limit;
use crate::limits::Budget;
use crate::syntax::Part;

/// A longer run of numbers is cut to its ends, which are judged like the numbers between them.
const MAX_SEQUENCE_LENGTH: u64 = 32;
/// Room for `first..last..step` with the largest numbers.
const MAX_RANGE_LENGTH: usize = 64;

/// A piece of a word. Unquoted braces and commas are pieces of their own.
#[derive(Clone, Copy)]
pub(super) enum Piece<'a> {
    Bare(&'a str),
    Number(i64, usize),
    Letter(char),
    Other(&'a Part),
}

impl<'a> From<&'a Part> for Piece<'a> {
    fn from(part: &'a Part) -> Self {
        if let Part::Bare(text) = part { Self::Bare(text) } else { Self::Other(part) }
    }
}

/// The words that `parts` stands for.
pub(super) fn expand<'a>(
    parts: &'a [Part],
    budget: &mut Budget,
) -> Result<Vec<Vec<Piece<'a>>>, Limit> {
    if !parts.iter().any(|part| matches!(part, Part::Bare(text) if text.contains('{'))) {
        return Ok(vec![parts.iter().map(Piece::from).collect()]);
    }
    let (mut pending, mut words) = (vec![split(parts, budget)?], Vec::new());
    while let Some(word) = pending.pop() {
        let Some((open, close, choices)) = first_group(&word) else {
            words.push(word);
            continue;
        };
        budget.fields(choices.len())?;
        budget.bytes(choices.len() * word.len() * size_of::<Piece<'_>>())?;
        let with = |choice: &Vec<_>| [&word[..open], choice, &word[close + 1..]].concat();
        pending.extend(choices.iter().rev().map(with));
    }
    Ok(words)
}

fn split<'a>(parts: &'a [Part], budget: &mut Budget) -> Result<Vec<Piece<'a>>, Limit> {
    let mut pieces = Vec::new();
    for part in parts {
        let Part::Bare(text) = part else {
            pieces.push(Piece::Other(part));
            continue;
        };
        let mut start = 0;
        for (at, mark) in text.match_indices(['{', ',', '}']) {
            budget.fields(1)?;
            pieces.extend((start < at).then(|| Piece::Bare(&text[start..at])));
            pieces.push(Piece::Bare(mark));
            start = at + 1;
        }
        pieces.extend((start < text.len()).then(|| Piece::Bare(&text[start..])));
    }
    Ok(pieces)
}

/// The first outermost group that has choices: where it opens and closes, and those choices.
fn first_group<'a>(word: &[Piece<'a>]) -> Option<(usize, usize, Vec<Vec<Piece<'a>>>)> {
    let range = |marks: &[usize]| match word[marks[0] + 1..marks[1]] {
        [Piece::Bare(text)] if marks.len() == 2 && text.len() <= MAX_RANGE_LENGTH => sequence(text),
        _ => None,
    };
    // For each open brace, its position and those of its commas.
    let mut groups: Vec<Vec<usize>> = Vec::new();
    let mut first: Option<Vec<usize>> = None;
    for (at, piece) in word.iter().enumerate() {
        match piece {
            Piece::Bare("{") => groups.push(vec![at]),
            Piece::Bare(",") => groups.last_mut().into_iter().for_each(|marks| marks.push(at)),
            Piece::Bare("}") => {
                let Some(mut marks) = groups.pop() else { continue };
                marks.push(at);
                let is_earlier = first.as_ref().is_none_or(|first| marks[0] < first[0]);
                if is_earlier && (marks.len() > 2 || range(&marks).is_some()) {
                    first = Some(marks);
                }
            }
            _ => {}
        }
    }
    let marks = first?;
    let listed = || marks.windows(2).map(|gap| word[gap[0] + 1..gap[1]].to_vec()).collect();
    Some((marks[0], *marks.last()?, range(&marks).unwrap_or_else(listed)))
}

fn sequence<'a>(text: &str) -> Option<Vec<Vec<Piece<'a>>>> {
    let mut ends = text.split("..");
    let (from, to) = (ends.next()?, ends.next()?);
    if let (Ok(first), Ok(last)) = (from.parse::<i64>(), to.parse::<i64>()) {
        let width = if from.starts_with('0') { from.len().min(20) } else { 0 };
        let numbers = match first.abs_diff(last) {
            0..MAX_SEQUENCE_LENGTH if first <= last => (first..=last).collect(),
            0..MAX_SEQUENCE_LENGTH => (last..=first).rev().collect(),
            _ => vec![first, last],
        };
        return Some(
            numbers.into_iter().map(|number| vec![Piece::Number(number, width)]).collect(),
        );
    }
    let (first, last) = (from.parse::<char>().ok()?, to.parse::<char>().ok()?);
    let letters = (first.min(last)..=first.max(last)).map(|letter| vec![Piece::Letter(letter)]);
    (first.is_ascii_alphabetic() && last.is_ascii_alphabetic()).then(|| letters.collect())
}
