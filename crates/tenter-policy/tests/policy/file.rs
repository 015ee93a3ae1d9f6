//! Reading the file: as people save it, and when it is wrong.

use std::fs;

use serde_json::json;
use tenter_hooks::Decision::Deny;
use tenter_hooks::PromptDecision;
use tenter_policy::{MAX_POLICY_BYTES, Policy};

use crate::world::{World, assert_holds, rule};

fn error(text: &str) -> String {
    Policy::parse(text).unwrap_err().to_string().replace("the application's policy", "FILE")
}

#[test]
fn an_error_gives_the_place_the_cause_and_the_fix() {
    let cases = [
        (
            "[permissions]\ndefualt = 'ask'",
            "FILE:2:1: unknown key `defualt`\nhelp: did you mean `default`?",
        ),
        ("[[rules]]", "FILE:1:3: unknown key `rules`\nhelp: did you mean `rule`?"),
        ("[Audit]", "FILE:1:2: unknown key `Audit`\nhelp: did you mean `audit`?"),
        (
            "[[rule]]\nname = 'a'\ndecision = 'block'\ntool = 'bash'",
            "FILE:3:12: rule `a`: unknown value `block`\nhelp: write one of `allow`, `ask`, `deny`",
        ),
        (
            "[[rule]]\nname = 'a'\ndecision = 'Deny'\ntool = 'bash'",
            "FILE:3:12: rule `a`: unknown value `Deny`\nhelp: did you mean `deny`?",
        ),
        (
            "[[rule]]\nname = 'a'\ntool = 'bash'",
            "FILE:1:1: rule `a`: missing key `decision`\nhelp: a rule needs a `decision`, a `rewrite` or a `context`",
        ),
        (
            "[[rule]]\nname = 'a'\ndecision = 'ask'\ncommand = 7",
            "FILE:4:11: rule `a`: invalid type: integer `7`, expected a string or a list of strings",
        ),
        ("[results]\nmax_bytes = 10", "FILE:2:13: `max_bytes` must be at least 1000"),
        (
            "version = 2\n[future]",
            "FILE:1:11: this tenter reads only version 1 of the policy format\nhelp: upgrade tenter, or remove `version`",
        ),
    ];
    for (text, message) in cases {
        assert_eq!(error(text), message);
    }
}

#[test]
fn common_slips_get_advice() {
    let block = "[[prompt.block]]\nname = 'b'\npattern = ";
    let cases = [
        ("default = 'ask'".to_owned(), "help: it belongs under [permissions]"),
        ("[audit]\nmasking.strict = true".to_owned(), "help: put its keys under a line [masking]"),
        ("[audit]\n[audit]".to_owned(), "Put the settings under the first one"),
        ("[permissions]\ndefault = “ask”".to_owned(), "straight quotes"),
        ("guard.rules.git.clean = false".to_owned(), "one of this key's words"),
        ("[rule]\nname = 'a'".to_owned(), "`[[rule]]`"),
        (format!("{block}\"\\d\""), "single quotes"),
        (
            format!("{block}'a('"),
            "FILE:3:11: block `b`: the pattern cannot be used: unclosed group",
        ),
        ("[audit]\nrequired = 'true'".to_owned(), "without quotes"),
        ("[recovery]\nmax_calls_per_prompt = 0".to_owned(), "a whole number above 0"),
        ("[masking.patterns]\nbadge = '('".to_owned(), "FILE:2:9: the masking pattern `badge`"),
        ("[prompt.shortcuts]\n'a b' = 'c'".to_owned(), "one word"),
        ("[[rule]]\nname = 'a'\ndecision = 'deny'".to_owned(), "rule `a` has no condition"),
        (
            "[guard.rules]\nnonsense = 'off'".to_owned(),
            "FILE:2:12: the guard has no rule `nonsense`",
        ),
    ];
    for (text, advice) in cases {
        assert_holds(&error(&text), &[advice]);
    }
}

#[test]
fn an_error_far_down_a_long_file_has_its_line() {
    let rules = rule("deny", "tool = 'x'").repeat(500);
    assert_holds(&error(&format!("{rules}comand = 'y'\n{rules}")), &["FILE:2001:1:", "`command`?"]);
}

#[test]
fn a_broken_policy_denies_calls_and_blocks_prompts_naming_the_cause() {
    let world = World::new().untrusted("\n[permissions\n");
    assert_eq!(world.session().decide("view", json!({"path": "a"})), Some(Deny));
    assert_holds(&world.reason("ls"), &["tenter.toml:2:13", "expected `]`"]);
    assert_eq!(world.session().prompt("hello").reply.decision, Some(PromptDecision::Block));
}

#[test]
fn crlf_and_a_bom_change_nothing_not_even_trust() {
    let clean = format!("{}reason = '''\nOne.\nTwo.'''\n", rule("allow", "command = 'make'"));
    let world = World::new().trusted(&clean);
    let outcome = || (world.session().bash("make"), world.settings().fingerprint);
    let expected = outcome();
    assert!(expected.0.permission_decision.is_some());
    world.file("tenter.toml", format!("\u{feff}{}", clean.replace('\n', "\r\n")));
    assert_eq!(outcome(), expected);
}

#[test]
fn what_is_no_policy_is_refused_with_the_cause() {
    let world = World::new();
    let utf16: Vec<u8> = "\u{feff}version = 1".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let file = world.file("tenter.toml", utf16);
    assert_holds(&world.reason("ls"), &["save it as UTF-8"]);
    world.file("tenter.toml", "#".repeat(MAX_POLICY_BYTES + 1));
    assert_holds(&world.reason("ls"), &["larger than the limit"]);
    world.file("tenter.toml", format!("version = {}", "[".repeat(100_000)));
    assert_holds(&world.reason("ls"), &["tenter.toml:1:"]);
    fs::remove_file(&file).unwrap();
    fs::create_dir(&file).unwrap();
    assert_holds(&world.reason("ls"), &["it is a folder"]);
}

#[cfg(unix)]
#[test]
fn a_pipe_a_device_or_a_broken_link_is_refused_without_waiting() {
    let world = World::new();
    let file = world.project().join("tenter.toml");
    assert!(std::process::Command::new("mkfifo").arg(&file).status().unwrap().success());
    assert_holds(&world.reason("ls"), &["it is a pipe"]);
    for (target, cause) in [("/dev/zero", "a device"), ("gone.toml", "No such file")] {
        fs::remove_file(&file).unwrap();
        std::os::unix::fs::symlink(target, &file).unwrap();
        assert_holds(&world.reason("ls"), &["the policy cannot be read", cause]);
    }
}

#[test]
fn a_missing_file_is_an_error_only_where_it_was_named() {
    let world = World::new();
    assert_eq!(world.decide("ls"), None);
    let mut places = world.places();
    places.named = Some(world.path("gone.toml"));
    let error = Policy::discover().in_places(places).load(&world.project()).unwrap_err();
    assert_holds(&error.to_string(), &["gone.toml", "TENTER_POLICY"]);
    assert_eq!(Policy::from_file(world.path("gone.toml")).unwrap_err().line(), None);
}
