//! Long results.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use tenter_hooks::{Hooks, SessionEnd};
use tenter_mask::Masker;
use tenter_policy::LongResults;

use crate::world::{Session, World, assert_holds, fake_token};

const SHORT: &str = "results.max_bytes = 2000";

/// 1,000 lines, with these in place of the usual ones.
fn log(lines: &[(usize, &str)]) -> String {
    let line = |number| match lines.iter().find(|(at, _)| *at == number) {
        Some((_, text)) => format!("{text}\n"),
        None => format!("step {number}\n"),
    };
    (1..=1000).map(line).collect()
}

fn kept_file(shown: &str) -> PathBuf {
    shown.split_once("The whole is in ").unwrap().1.split_once(" for a while").unwrap().0.into()
}

#[test]
fn the_model_gets_both_ends_the_lines_that_matter_and_the_way_to_the_rest() {
    let world = World::with(SHORT);
    let whole = log(&[(400, "ERROR: no disk"), (401, "  at save.c:9"), (600, "warning: slow")]);
    let shown = world.session().shown(&whole);
    let middle = "400: ERROR: no disk\n401:   at save.c:9\n402: step 402\n600: warning: slow\n";
    assert_holds(&shown, &["1000 lines", "]\nstep 1\nstep 2\n", middle, "step 999\nstep 1000\n"]);
    assert!(shown.len() <= 2000 && !shown.contains("step 500"));
    assert!(kept_file(&shown).starts_with(world.home().data().join("results")));
    assert_eq!(fs::read_to_string(kept_file(&shown)).unwrap(), whole);
}

#[test]
fn the_gap_names_exactly_the_lines_that_are_left_out() {
    let shown = World::with(SHORT).session().shown(&log(&[]));
    let lines: Vec<_> = shown.lines().collect();
    let gap = lines.iter().position(|line| line.starts_with("[... lines")).unwrap();
    let number = |line: &str| line.strip_prefix("step ").unwrap().parse::<usize>().unwrap();
    let (first, last) = (number(lines[gap - 1]) + 1, number(lines[gap + 1]) - 1);
    assert_eq!(lines[gap], format!("[... lines {first} to {last} are left out ...]"));
}

#[test]
fn noise_does_not_crowd_out_a_failure() {
    let noise = |number: usize| match number % 3 {
        0 => format!("warning: unused variable v{number}\n"),
        1 => format!("test error_{} ... ok\n", "ab".repeat(number % 40)),
        _ => format!("{number}: retrying after error\n"),
    };
    let noise: String = (0..2000).map(noise).collect();
    let shown =
        World::with(SHORT).session().shown(&format!("{noise}test saves ... FAILED\n{noise}"));
    assert_holds(&shown, &["2001: test saves ... FAILED"]);
}

#[test]
fn a_secret_is_neither_shown_nor_kept_even_with_masking_off() {
    for policy in [SHORT.to_owned(), format!("{SHORT}\nmasking.enabled = false")] {
        let world = World::with(&policy);
        let shown = world.session().shown(&log(&[(500, &format!("error: bad {}", fake_token()))]));
        for text in [fs::read_to_string(kept_file(&shown)).unwrap(), shown] {
            assert!(text.contains("error: bad MASKED_") && !text.contains(&fake_token()));
        }
    }
}

#[test]
fn the_agent_may_read_what_was_kept_and_gets_it_whole() {
    let world = World::with(&format!("{SHORT}\nresults.shorten_reads = true"));
    let session = world.session();
    let kept = kept_file(&session.shown(&log(&[])));
    assert_eq!(session.decide("view", json!({"path": kept})), None);
    assert_eq!(world.decide(&format!("sed -n 400,500p '{}'", kept.display())), None);
    assert_eq!(session.result("view", json!({"path": kept}), &log(&[])).modified_result, None);
    assert!(session.result("view", json!({"path": "a"}), &log(&[])).modified_result.is_some());
}

#[test]
fn short_results_and_files_that_were_asked_for_stay_whole() {
    let world = World::with(SHORT);
    assert_eq!(world.session().shown(&"x".repeat(2000)), "x".repeat(2000));
    let read = world.session().result("view", json!({"path": "a"}), &log(&[]));
    assert_eq!(read.modified_result, None);
    assert_eq!(World::new().session().shown(&log(&[])), log(&[]));
}

#[test]
fn a_kept_result_expires() {
    let world = World::with(&format!("{SHORT}\nresults.keep_hours = 1"));
    let [old, new] = [(); 2].map(|()| kept_file(&world.session().shown(&log(&[]))));
    let two_hours_ago = SystemTime::now() - Duration::from_secs(7200);
    File::options().write(true).open(&old).unwrap().set_modified(two_hours_ago).unwrap();
    world.session().raise::<SessionEnd>(json!({}));
    assert_eq!((old.exists(), new.exists()), (false, true));
}

#[test]
fn without_a_place_to_keep_it_the_model_is_told_so() {
    let world = World::new().named(SHORT);
    fs::write(world.home().data(), "a file where the folder should be").unwrap();
    assert_holds(&world.session().shown(&log(&[])), &["could not be kept", "step 1000"]);
}

#[test]
fn copilots_own_file_is_read_and_no_other() {
    let world = World::with(SHORT);
    let announce = |name: &str| {
        let file = world.file(name, log(&[(500, "error: deep inside")]));
        let status = "<shellId: 0 completed with exit code 3>";
        format!(
            "Output too large to read at once (58.6 KB). Saved to: {}\nstep 1\n{status}",
            file.display()
        )
    };
    let shown = world.session().shown(&announce("17-copilot-tool-output-a1.txt"));
    assert_holds(
        &shown,
        &["500: error: deep inside", "step 1000\n<shellId: 0 completed with exit code 3>"],
    );
    assert_eq!(world.session().shown(&announce("private.txt")), announce("private.txt"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_is_cut_to_size_and_kept_whole(
        pieces in prop::collection::vec(("(error|warn|é|語|\n|\r\n| |x){1,6}", 1..400_usize), 1..12),
        max_bytes in 1000..3000_usize,
    ) {
        let whole: String = pieces.iter().map(|(piece, times)| piece.repeat(*times)).collect();
        let folder = tempfile::tempdir().unwrap();
        let masker = Masker::new().key_folder(folder.path());
        let hook = LongResults::over(max_bytes).folder(folder.path()).masker(masker);
        let shown = Session::open(&Hooks::new().with(hook), folder.path()).shown(&whole);
        prop_assert!(shown.len() <= max_bytes, "{} bytes", shown.len());
        if shown != whole {
            prop_assert_eq!(fs::read_to_string(kept_file(&shown)).unwrap(), whole);
        }
    }
}
