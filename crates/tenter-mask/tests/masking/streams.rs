//! Streams: the same result as the whole text, soon, and in bounded memory.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use tenter_hooks::Redact;
use tenter_mask::Masker;

use crate::fake::{assert_masks, masker, text, without_markers};
use crate::{cases, keys};

const WINDOW: usize = 64 * 1024;

fn runner(cases: u32) -> TestRunner {
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..Config::default()
    })
}

fn configured() -> Masker {
    let masker = masker().environment([("DEPLOY_TOKEN", "plum-tree-4711")]);
    masker.pattern("badge", r"(?m)^B-\d+$|pin\s+\d+").unwrap()
}

/// Whole cases and parts of them, run together or set on lines.
fn texts() -> impl Strategy<Value = String> {
    let own = ["B-12", "pin 1234", "plum-tree-4711"].map(String::from).to_vec();
    let cases = [cases::secrets(), cases::harmless(), keys::cases(), keys::cases(), own].concat();
    let cases: Vec<_> =
        cases.iter().map(|case| text(case)).filter(|case| case.len() < 1000).collect();
    let gaps = select(&["\n", "\n", "\r\n", "\n\n", "\r", " ", "", "é", "\\", "\""]);
    let part = (select(cases), 0..8u8, any::<usize>(), gaps).prop_map(|(case, how, cut, gap)| {
        let (head, tail) = case.split_at(case.floor_char_boundary(cut % case.len()));
        [head, tail].get(usize::from(how)).copied().unwrap_or(&case).to_owned() + gap
    });
    vec(part, 1..10).prop_map(|parts| parts.concat())
}

fn streamed(masker: &Masker, mut text: &str, sizes: &[usize]) -> String {
    let (mut stream, mut masked) = (masker.stream(), String::new());
    for &size in sizes.iter().cycle() {
        let (chunk, rest) = text.split_at(text.ceil_char_boundary(size));
        masked += &stream.push(chunk);
        text = rest;
        if text.is_empty() {
            break;
        }
    }
    masked + &stream.finish()
}

#[test]
fn any_split_masks_the_same_as_the_whole() {
    let masker = configured();
    let sizes = prop_oneof![vec(1..4usize, 1..4), vec(1..200usize, 1..8)];
    let same = runner(3000).run(&(texts(), sizes), |(text, sizes)| {
        prop_assert_eq!(streamed(&masker, &text, &sizes), masker.redact(&text).text);
        Ok(())
    });
    same.unwrap();
}

#[test]
fn any_split_of_a_text_longer_than_a_window_masks_the_same_as_the_whole() {
    let masker = configured();
    let inputs = (texts(), texts(), vec(1..2 * WINDOW, 1..4));
    let same = runner(12).run(&inputs, |(lines, line, sizes)| {
        let long = |text: &str| text.repeat(2 * WINDOW / text.len());
        let text = [long(&lines), long(&line.replace(['\n', '\r'], " ")), lines].concat();
        prop_assert!(streamed(&masker, &text, &sizes) == masker.redact(&text).text);
        Ok(())
    });
    same.unwrap();
}

#[test]
fn masking_twice_changes_nothing() {
    let masker = configured();
    let same = runner(3000).run(&texts(), |text| {
        let once = masker.redact(&text).text;
        prop_assert_eq!(&masker.redact(&once).text, &once);
        Ok(())
    });
    same.unwrap();
}

#[test]
fn no_secret_is_lost_where_a_long_line_is_cut() {
    let case = "é password=\"«hunter2»\" «ghp_‹a36›» ".repeat(3000);
    assert_masks(&masker(), [case.as_str()]);
}

#[test]
fn only_what_may_become_a_secret_is_held_back() {
    // `|` marks where the stream stops.
    for case in [
        "building\n|PASSWORD=hun",
        "42%\r|43",
        "The project is a small |web",
        "The token parser reads each |li",
        "Password: |",
        "Continue? [y/N] |",
        "Downloading.....|",
        "这个项目很小|",
        "password = \"|correct horse battery ",
        "then echo |swordfish ",
        "type |pin  ",
        "type pin code |",
        "say |open sesame ",
    ] {
        let masker = configured().environment([("DB_PASSWORD", "open sesame now")]);
        let (shown, held) = case.split_once('|').unwrap();
        assert_eq!(masker.stream().push(&[shown, held].concat()), shown);
    }
}

#[test]
fn a_line_flows_on_after_a_secret() {
    let line = text("Use ghp_‹a36› to sign in, and then open the settings of the repository ");
    assert_eq!(masker().stream().push(&line), masker().redact(&line).text);
}

/// What comes out for each piece, when the writer pauses after each.
fn paused(pieces: &[&str]) -> Vec<String> {
    let mut stream = configured().stream();
    let show = |piece: &&str| {
        let mut out = Vec::new();
        stream.feed(piece.as_bytes(), &mut out);
        stream.pause(&mut out);
        assert!(!stream.is_waiting());
        without_markers(&String::from_utf8(out).unwrap())
    };
    pieces.iter().map(show).collect()
}

#[test]
fn a_pause_shows_a_prompt() {
    let base64 = text("‹b64›\n");
    for prompt in ["Password:", "Continue? [y/N]", ".", ">>>", "Token: [none]", "50%", &base64] {
        assert_eq!(paused(&[prompt]), [prompt]);
    }
}

#[test]
fn a_pause_does_not_uncover_a_secret() {
    assert_eq!(paused(&["Password: ", "hunter2\n"]), ["Password: ", "█\n"]);
    assert_eq!(paused(&["PASSWORD=hu", "nter2\n"]), ["PASSWORD=", "█\n"]);
    assert_eq!(paused(&["is plum-t", "ree-4711\n"]), ["is ", "█\n"]);
    assert_eq!(paused(&["pg://app:hu", "nter2@db\n"]), ["pg://app:hu", "█@db\n"]);
    let token = text("ghp_‹a36›\n");
    let letters: Vec<_> = token.split_inclusive(|_| true).collect();
    assert_eq!(paused(&letters).concat(), "ghp█\n");
}

#[test]
fn pauses_change_no_harmless_text() {
    let lines = "Compiling é 很小 v1.2\r\n\x1b[32mok\x1b[0m PASSWORD=$HOME ghp_ end\n".repeat(3);
    let letters: Vec<_> = lines.split_inclusive(|_| true).collect();
    assert_eq!(paused(&letters).concat(), lines);
}

#[test]
fn little_is_held_back() {
    for piece in ["no line end ".repeat(100), text("‹b64›\n").repeat(20)] {
        let (mut stream, mut held) = (masker().stream(), 0);
        for _ in 0..200 {
            held = held + piece.len() - stream.push(&piece).len();
            assert!(held <= WINDOW);
        }
    }
}

#[test]
fn bytes_that_are_not_text_pass_unchanged() {
    let mut noise = vec![0; 3 * WINDOW];
    blake3::Hasher::new().finalize_xof().fill(&mut noise);
    let token = text("ghp_‹a36›");
    let around = |middle: &str| [&noise, &b"\xFF\x80"[..], middle.as_bytes(), b"\x80\0"].concat();
    let mut output = Vec::new();
    masker().copy(&around(&token)[..], &mut output).unwrap();
    assert!(output == around(&masker().redact(&token).text));
}

#[test]
fn a_text_cut_off_anywhere_keeps_its_lines() {
    let masker = masker();
    for case in [cases::secrets(), keys::cases()].concat().iter().map(|case| text(case)) {
        for (head, tail) in case.char_indices().map(|(at, _)| case.split_at(at)) {
            for part in [head, tail] {
                assert_eq!(masker.redact(part).text.lines().count(), part.lines().count());
            }
        }
    }
}
