//! Cuts a long text down to its start, its end and the lines that matter.

use std::collections::HashSet;
use std::fmt::Write;

use aho_corasick::AhoCorasick;

/// Words of a failure, and then of a warning. Failures get the room first.
const PROBLEM_WORDS: [&[&str]; 2] = [
    &[
        "error",
        "fail",
        "panic",
        "fatal",
        "exception",
        "traceback",
        "assert",
        "not ok",
        "err!",
        "✗",
        "✘",
    ],
    &["warn", "deprecat"],
];
/// How much of a line from the middle is shown.
const MAX_LINE_BYTES: usize = 300;
/// A failure's place or cause usually follows it.
const LINES_AFTER_FAILURE: usize = 2;
/// The room that a line takes beside its text: its number and its line break.
const LINE_OVERHEAD: usize = 12;
/// The room for the two notes that frame the middle.
const FRAME_BYTES: usize = 120;

/// At most `budget` bytes of `text`, which must be longer than that.
pub(crate) fn excerpt(text: &str, budget: usize) -> String {
    let budget = budget.saturating_sub(FRAME_BYTES);
    let (start, end) = ends(text, budget / 2);
    let middle = &text[start.len()..text.len() - end.len()];
    let notable = notable_lines(middle, line_count(start) + 1, budget / 2);

    // The room that notable lines leave goes to the two ends.
    let (start, end) = ends(text, budget - notable.iter().map(Line::cost).sum::<usize>());
    let first = line_count(start) + 1;
    let last = line_count(&text[..text.floor_char_boundary(text.len() - end.len() - 1)]) + 1;
    let notable: Vec<_> =
        notable.iter().filter(|line| (first..=last).contains(&line.number)).collect();

    let mut excerpt = format!("{}\n", start.strip_suffix('\n').unwrap_or(start));
    let except = if notable.is_empty() { "" } else { ", except for these" };
    let _ = writeln!(excerpt, "[... lines {first} to {last} are left out{except} ...]");
    for Line { number, text } in &notable {
        let _ = writeln!(excerpt, "{number}: {text}");
    }
    if !notable.is_empty() {
        excerpt.push_str("[... the end follows ...]\n");
    }
    excerpt + end
}

struct Line<'t> {
    number: usize,
    text: &'t str,
}

impl Line<'_> {
    fn cost(&self) -> usize {
        self.text.len() + LINE_OVERHEAD
    }
}

fn line_count(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

/// The end gets more of the room, since programs print their summary there.
fn ends(text: &str, room: usize) -> (&str, &str) {
    (head(text, room * 2 / 5), tail(text, room * 3 / 5))
}

/// The start of `text`, in whole lines unless that wastes most of the room.
fn head(text: &str, room: usize) -> &str {
    let head = &text[..text.floor_char_boundary(room)];
    head.rfind('\n').filter(|end| *end >= room / 2).map_or(head, |end| &head[..=end])
}

fn tail(text: &str, room: usize) -> &str {
    let tail = &text[text.ceil_char_boundary(text.len() - room)..];
    tail.find('\n').filter(|end| *end < room / 2).map_or(tail, |end| &tail[end + 1..])
}

/// The lines that fit in `room`, in their order: failures first, then warnings, then what
/// follows a failure. A line that repeats another but for its numbers waits until all others have room.
fn notable_lines(text: &str, first_number: usize, mut room: usize) -> Vec<Line<'_>> {
    let mut candidates = candidates(text, first_number, room);
    candidates.sort_by_key(|(rank, line)| (*rank, line.number));
    let mut chosen: Vec<_> = (candidates.into_iter().map(|(_, line)| line))
        .filter(|line| room.checked_sub(line.cost()).map(|left| room = left).is_some())
        .collect();
    chosen.sort_by_key(|line| line.number);
    chosen
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Failure,
    Warning,
    AfterFailure,
    Repeat,
}

/// No more lines of each rank than would fill `room`.
fn candidates(text: &str, first_number: usize, room: usize) -> Vec<(Rank, Line<'_>)> {
    let [failures, warnings] = PROBLEM_WORDS.map(|words| {
        let searcher = AhoCorasick::builder().ascii_case_insensitive(true).build(words);
        searcher.expect("a few short words are within the searcher's limits")
    });
    let (mut found, mut taken, mut seen) = (Vec::new(), [0; 4], HashSet::new());
    let mut following = 0;
    for (number, line) in (first_number..).zip(text.lines()) {
        let alarm = |words: &AhoCorasick, rank| Some((rank, words.find(line)?.start()));
        let alarm = alarm(&failures, Rank::Failure).or_else(|| alarm(&warnings, Rank::Warning));
        let follows = following > 0 && !line.trim().is_empty();
        following = usize::saturating_sub(following, 1);
        let Some((mut rank, offset)) = alarm.or(follows.then_some((Rank::AfterFailure, 0))) else {
            continue;
        };
        if taken[rank as usize] >= room {
            continue;
        }
        let line = Line { number, text: window(line, offset) };
        if alarm.is_some() && (is_passing_test(line.text) || !seen.insert(shape(line.text))) {
            rank = Rank::Repeat;
        } else if rank == Rank::Failure {
            following = LINES_AFTER_FAILURE;
        }
        if taken[rank as usize] < room {
            taken[rank as usize] += line.cost();
            found.push((rank, line));
        }
    }
    found
}

/// A test that passed, and only has a word like `error` in its name.
fn is_passing_test(line: &str) -> bool {
    let line = line.trim();
    line.ends_with("... ok")
        || line.contains(" PASSED")
        || ["ok ", "PASS", "--- PASS", "=== RUN", "✓", "✔"]
            .iter()
            .any(|mark| line.starts_with(mark))
}

fn shape(line: &str) -> String {
    line.replace(|character: char| character.is_ascii_digit(), "")
}

/// The part of a long line around `offset`.
fn window(line: &str, offset: usize) -> &str {
    let latest_start = line.len().saturating_sub(MAX_LINE_BYTES);
    let start =
        line.floor_char_boundary(offset.saturating_sub(MAX_LINE_BYTES / 3).min(latest_start));
    &line[start..line.floor_char_boundary(start + MAX_LINE_BYTES)]
}
