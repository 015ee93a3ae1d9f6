//! Masking changes only secrets, only once, and alike for a whole text and any split of it.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use tenter_fuzz::{isolate, stretched};
use tenter_hooks::Redact;
use tenter_mask::Masker;

static MASKER: LazyLock<Masker> = LazyLock::new(|| {
    let masker = Masker::new().environment([("DEPLOY_TOKEN", "plum-tree-4711")]);
    masker.pattern("badge", r"BADGE-\d{6}").unwrap()
});

fuzz_target!(init: isolate(), |input: &[u8]| {
    let mut copy = Vec::new();
    MASKER.copy(input, &mut copy).unwrap();
    let Ok(input) = str::from_utf8(input) else { return };

    // That is longer than the window in which a line is searched.
    let text = stretched(&with_noise(input), 70_000);
    let masked = MASKER.redact(&text).text;
    assert_eq!(streamed(&text, 1 + input.len() % 13), masked, "a stream differs");
    assert_eq!(MASKER.redact(&masked).text, masked, "masking twice differs");
    if MASKER.issued_markers(&text).next().is_none() {
        assert_rest_is_kept(&text, &masked);
    }
    if let Some((name, value)) = input.split_once('=') {
        let masked = MASKER.redact_field(name, value).text;
        assert_eq!(MASKER.redact_field(name, &masked).text, masked, "masking a field twice differs");
    }
});

/// Puts four random-looking characters for each `~`, so that no seed need look like a key.
fn with_noise(input: &str) -> String {
    let alphabet: Vec<_> = ('0'..='9').chain('A'..='Z').chain('a'..='z').collect();
    let mut state = 1_u32;
    let mut noise = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        alphabet[(state >> 16) as usize % alphabet.len()]
    };
    let wide = input.replace('~', "~~~~");
    wide.chars().map(|character| if character == '~' { noise() } else { character }).collect()
}

fn streamed(mut text: &str, size: usize) -> String {
    let (mut stream, mut masked) = (MASKER.stream(), String::new());
    while !text.is_empty() {
        let (piece, rest) = text.split_at(text.ceil_char_boundary(size));
        masked += &stream.push(piece);
        text = rest;
    }
    masked + &stream.finish()
}

/// What stands before, between and after the markers stands in `text`, in the same order.
fn assert_rest_is_kept(text: &str, mut masked: &str) {
    let mut kept = Vec::new();
    for marker in MASKER.issued_markers(masked) {
        // A look-alike's start may run into a marker, which is then found twice.
        if let Some((before, after)) = masked.split_once(marker) {
            kept.push(before);
            masked = after;
        }
    }
    let Some((first, between)) = kept.split_first() else { return assert_eq!(masked, text) };
    let rest = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(masked));
    let mut rest = rest.expect("the start or the end has changed");
    for part in between {
        rest = rest.split_once(part).expect("text between two secrets has changed").1;
    }
}
