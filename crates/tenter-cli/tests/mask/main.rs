//! `tenter mask`, as the real binary in a throwaway home.

#[cfg(unix)]
#[expect(dead_code, reason = "other tests use the rest")]
#[path = "../common/install.rs"]
mod install;
#[cfg(unix)]
mod shells;
#[cfg(unix)]
#[path = "../common/zsh.rs"]
mod zsh;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Output, Stdio};
use std::{fs, io, thread};

use tenter_testkit::Sandbox;

fn start(sandbox: &Sandbox) -> Child {
    let mut command = sandbox.command(env!("CARGO_BIN_EXE_tenter"));
    command.arg("mask").env("DEPLOY_TOKEN", "plum-tree-4711");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn mask(sandbox: &Sandbox, input: &[u8]) -> Output {
    let mut child = start(sandbox);
    // It does not read its input if the policy is broken.
    let _ = child.stdin.take().unwrap().write_all(input);
    child.wait_with_output().unwrap()
}

fn masked_text(sandbox: &Sandbox, input: &str) -> String {
    let output = mask(sandbox, input.as_bytes());
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn with_policy(policy: &str) -> Sandbox {
    let sandbox = Sandbox::new().unwrap();
    fs::create_dir_all(sandbox.tenter_home()).unwrap();
    fs::write(sandbox.tenter_home().join("tenter.toml"), policy).unwrap();
    sandbox
}

#[test]
fn only_the_secret_changes_and_alike_in_every_process() {
    let sandbox = Sandbox::new().unwrap();
    let marker = masked_text(&sandbox, "plum-tree-4711");
    assert!(marker.starts_with("MASKED_SECRET_"), "{marker}");
    let around = |middle: &str| [b"\xEF\xBB\xBFa\r\n\xFF\0", middle.as_bytes(), b"\x80"].concat();
    assert_eq!(mask(&sandbox, &around("plum-tree-4711")).stdout, around(&marker));
    assert_eq!(masked_text(&sandbox, ""), "");
}

#[test]
fn the_manuals_policy_applies() {
    let manual = include_str!("../../../../docs/masking.md");
    let policy =
        manual.split("```").filter_map(|block| block.strip_prefix("toml\n")).last().unwrap();
    let masked = masked_text(&with_policy(policy), "BADGE-204817 pin 4711 PASSWORD=dragon");
    let words: Vec<_> = masked
        .split(' ')
        .map(|word| word.trim_end_matches(|c| !matches!(c, '_' | 'n' | 's')))
        .collect();
    assert_eq!(words, ["MASKED_BADGE_", "pin", "MASKED_PIN_", "PASSWORD=dragon"]);
}

#[test]
fn it_masks_with_the_policys_patterns_even_where_masking_is_off() {
    let sandbox = with_policy("[masking]\nenabled = false\npatterns.badge = 'B-\\d+'\n");
    assert!(masked_text(&sandbox, "PASSWORD=hunter2").starts_with("PASSWORD=MASKED_"));
    assert!(masked_text(&sandbox, "B-12").starts_with("MASKED_BADGE_"));
}

#[test]
fn an_untrusted_projects_patterns_apply_and_it_says_that_its_exceptions_wait() {
    let sandbox = Sandbox::new().unwrap();
    let policy = "masking.patterns.badge = 'B-1'\nmasking.except_values = ['hunter2']";
    fs::write(sandbox.project().join("tenter.toml"), policy).unwrap();
    let output = mask(&sandbox, b"B-1 PASSWORD=hunter2");
    let masked = String::from_utf8(output.stdout).unwrap();
    assert!(masked.starts_with("MASKED_BADGE_") && !masked.contains("hunter2"), "{masked}");
    assert!(String::from_utf8(output.stderr).unwrap().contains("ignored until `tenter trust`"));
}

#[test]
fn a_broken_policy_lets_nothing_through() {
    let output = mask(&with_policy("[masking.patterns]\nbadge = '('\n"), b"PASSWORD=hunter2\n");
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(2), &b""[..]));
    assert!(String::from_utf8(output.stderr).unwrap().contains("tenter.toml:2"));
}

#[test]
fn a_line_comes_out_before_the_input_ends() {
    let sandbox = Sandbox::new().unwrap();
    let mut child = start(&sandbox);
    child.stdin.as_ref().unwrap().write_all(b"PASSWORD=hunter2\nmore").unwrap();
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    assert!(line.starts_with("PASSWORD=MASKED_"), "{line}");
    assert!(child.wait().unwrap().success());
}

#[test]
#[cfg(target_os = "linux")]
fn memory_does_not_grow_with_a_line_that_never_ends() {
    const PIECE: usize = 100_000;
    let sandbox = Sandbox::new().unwrap();
    let mut child = start(&sandbox);
    let mut output = child.stdout.take().unwrap();
    let reader = thread::spawn(move || io::copy(&mut output, &mut io::sink()).unwrap());
    let mut peak_kb_after = |pieces| -> usize {
        (0..pieces).for_each(|_| child.stdin.as_mut().unwrap().write_all(&[b' '; PIECE]).unwrap());
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap()
    };
    let (early, late) = (peak_kb_after(5), peak_kb_after(95));
    assert!(late < early + 2000, "{early} KB, then {late} KB");
    assert!(child.wait().unwrap().success());
    assert_eq!(reader.join().unwrap(), 100 * PIECE as u64);
}
