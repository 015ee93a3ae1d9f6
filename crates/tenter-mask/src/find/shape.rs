//! The notation of `formats.txt`, which is read while compiling, and its matcher.
//!
//! A shape is fixed text mixed with runs: `<hex:32>`, `<alnum:20-40>`, `<word:16+>` or `<uuid>`.
//! A run is greedy and does not backtrack. Masking starts at `^`, if there is one.
//! The tables hold offsets, not pointers, so that loading the program does not touch them.

use std::ops::Range;

use super::bytes::{Class, next_word};
use super::randomness::{UUID_LENGTH, is_uuid};

const SOURCE: &str = include_str!("formats.txt");
const MOST_STEPS: usize = 9;
/// The prefilter needs this much fixed text.
const SHORTEST_ANCHOR: usize = 3;

pub(super) const COUNT: usize = read(&mut []);
pub(super) static SHAPES: [Shape; COUNT] = {
    let mut shapes = [Shape::EMPTY; COUNT];
    read(&mut shapes);
    shapes
};

/// One way in which a kind of token is written.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    kind: SourceSpan,
    steps: [Step; MOST_STEPS],
}

#[derive(Clone, Copy)]
enum Step {
    Text(SourceSpan),
    Run { class: Class, least: u8, most: Option<u8> },
    Uuid,
    MaskFromHere,
    End,
}

/// A part of [`SOURCE`].
#[derive(Clone, Copy)]
struct SourceSpan {
    start: u16,
    length: u8,
}

impl SourceSpan {
    const fn new(start: usize, end: usize) -> Self {
        assert!(end <= u16::MAX as usize && end - start <= u8::MAX as usize);
        Self { start: start as u16, length: (end - start) as u8 }
    }

    const fn text(self) -> &'static str {
        SOURCE.split_at(self.start as usize).1.split_at(self.length as usize).0
    }
}

impl Shape {
    const EMPTY: Self = Self { kind: SourceSpan::new(0, 0), steps: [Step::End; MOST_STEPS] };

    pub(super) fn kind(&self) -> &'static str {
        self.kind.text()
    }

    /// The fixed text to search for: what the shape starts with, or what follows its first run.
    pub(super) const fn anchor(&self) -> Option<&'static str> {
        match self.steps {
            [Step::Text(text), ..] | [Step::Run { .. }, Step::Text(text), ..]
                if text.length as usize >= SHORTEST_ANCHOR =>
            {
                Some(text.text())
            }
            _ => None,
        }
    }

    /// The length of the shortest token of this shape.
    pub(super) const fn shortest(&self) -> usize {
        let (mut length, mut steps) = (0, self.steps.as_slice());
        while let [step, rest @ ..] = steps {
            length += match *step {
                Step::Text(text) => text.length as usize,
                Step::Run { least, .. } => least as usize,
                Step::Uuid => UUID_LENGTH,
                Step::MaskFromHere | Step::End => 0,
            };
            steps = rest;
        }
        length
    }

    /// Where a token would start whose anchor is at `at`.
    pub(super) fn start(&self, text: &[u8], at: usize) -> usize {
        match self.steps[0] {
            Step::Run { class, most, .. } => class.start_within(text, at, limit(most)),
            _ => at,
        }
    }

    /// What to mask if a token of this shape is at `at`, or else how far the attempt got.
    pub(super) fn read(&self, text: &[u8], mut at: usize) -> Result<Range<usize>, usize> {
        let mut start = at;
        for &step in &self.steps {
            match step {
                Step::Text(fixed) if text[at..].starts_with(fixed.text().as_bytes()) => {
                    at += usize::from(fixed.length);
                }
                Step::Run { class, least, most } => {
                    let end = class.end_within(text, at, limit(most));
                    if end - at < usize::from(least) {
                        return Err(end);
                    }
                    at = end;
                }
                Step::Uuid if text.get(at..at + UUID_LENGTH).is_some_and(is_uuid) => {
                    at += UUID_LENGTH
                }
                Step::Text(_) | Step::Uuid => return Err(at),
                Step::MaskFromHere => start = at,
                Step::End => break,
            }
        }
        // A word may be glued to a token that has no small letters: `AKIA…done`.
        let is_word_after = || {
            let end = Class::SMALL.end_within(text, at, 16);
            !Class::ALNUM.is_at(text, end) && !Class::SMALL.any(&text[start..at])
        };
        if Class::ALNUM.is_at(text, at) && !(self.anchor().is_some() && is_word_after()) {
            return Err(at);
        }
        // A full stop ends the sentence, not the token.
        Ok(start..at - usize::from(text[at - 1] == b'.'))
    }

    /// A text of this shape, with each byte of a run chosen by `pick` among those allowed.
    #[cfg(test)]
    pub(super) fn example(&self, mut pick: impl FnMut(&[u8]) -> u8) -> (String, usize) {
        let (mut example, mut masked_from) = (String::new(), 0);
        let mut run = |class: Class, length: usize| -> String {
            let allowed: Vec<u8> =
                (0..128).filter(|&byte| class.has(byte) && Class::ALNUM.has(byte)).collect();
            (0..length).map(|_| char::from(pick(&allowed))).collect()
        };
        for step in self.steps {
            match step {
                Step::Text(fixed) => example += fixed.text(),
                Step::Run { class, least, most } => {
                    example += &run(class, usize::from(most.unwrap_or(least + 8)));
                }
                Step::Uuid => {
                    example += &[8, 4, 4, 4, 12].map(|length| run(Class::HEX, length)).join("-")
                }
                Step::MaskFromHere => masked_from = example.len(),
                Step::End => {}
            }
        }
        (example, masked_from)
    }
}

fn limit(most: Option<u8>) -> usize {
    most.map_or(usize::MAX, usize::from)
}

/// Fills as much of `shapes` as there is, and returns the number of shapes in the source.
const fn read(shapes: &mut [Shape]) -> usize {
    let source = SOURCE.as_bytes();
    let (mut count, mut at) = (0, 0);
    let mut kind = None;
    while let Some((start, end)) = next_word(source, at) {
        if start == 0 || source[start - 1] == b'\n' {
            kind = if source[start] == b'#' { None } else { Some(SourceSpan::new(start, end)) };
        } else if let Some(kind) = kind {
            if count < shapes.len() {
                shapes[count] = Shape { kind, steps: read_steps(start, end) };
            }
            count += 1;
        }
        at = end;
    }
    count
}

const fn read_steps(mut at: usize, end: usize) -> [Step; MOST_STEPS] {
    let source = SOURCE.as_bytes();
    let mut steps = [Step::End; MOST_STEPS];
    let mut count = 0;
    while at < end {
        let start = at;
        at += 1;
        steps[count] = match source[start] {
            b'^' => Step::MaskFromHere,
            b'<' => {
                while source[at - 1] != b'>' {
                    at += 1;
                }
                read_run(SourceSpan::new(start + 1, at - 1).text().as_bytes())
            }
            _ => {
                while at < end && !matches!(source[at], b'<' | b'^') {
                    at += 1;
                }
                Step::Text(SourceSpan::new(start, at))
            }
        };
        count += 1;
    }
    steps
}

const fn read_run(run: &[u8]) -> Step {
    let mut colon = 0;
    while colon < run.len() && run[colon] != b':' {
        colon += 1;
    }
    let (name, lengths) = run.split_at(colon);
    let class = match name {
        b"uuid" => return Step::Uuid,
        b"digit" => Class::DIGIT,
        b"hex" => Class::HEX,
        b"upper" => Class::CAPITAL.or(Class::DIGIT),
        b"lower" => Class::SMALL.or(Class::DIGIT),
        b"alnum" => Class::ALNUM,
        b"word" => Class::WORD,
        b"base64" => Class::BASE64,
        b"path" => Class::ANY_BASE64.or(Class::HASH),
        b"token" => Class::TOKEN,
        b"crypt" => Class::CRYPT,
        b"hash" => Class::HASH,
        b"azure" => Class::AZURE,
        b"escaped" => Class::ESCAPED,
        _ => panic!("formats.txt names an unknown class"),
    };
    let (least, rest) = read_number(lengths.split_at(1).1);
    let most = match rest {
        [] => Some(least),
        [b'+'] => None,
        [b'-', most @ ..] => Some(read_number(most).0),
        _ => panic!("a length in formats.txt is not N, N+ or N-M"),
    };
    Step::Run { class, least, most }
}

const fn read_number(mut text: &[u8]) -> (u8, &[u8]) {
    let mut number = 0;
    while let [digit @ b'0'..=b'9', rest @ ..] = text {
        number = number * 10 + (*digit - b'0');
        text = rest;
    }
    (number, text)
}
