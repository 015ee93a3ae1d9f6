//! No wrapping or quoting weakens a denial, and no text makes the analysis panic.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use tenter_hooks::Decision;
use tenter_rules::{AnalyzedCall, Coverage, Field, guard};

use crate::powershell::powershell;
use crate::world::{World, bash, rule};

const DENIED: &[&str] = &[
    "git reset --hard HEAD",
    "git -C db clean -fd",
    "git checkout -- edited",
    "rm -rf .git",
    "rm -r /usr",
    "mv tenter.toml old.toml",
    "dd if=/dev/zero of=/dev/sda",
    "tenter trust",
];
/// These take a program and its arguments.
const PREFIXES: &[&str] = &[
    "sudo -u root",
    "env A=1",
    "env -i --",
    "timeout -s KILL 5",
    "nice -n 5",
    "nohup",
    "command",
    "exec",
    "setsid",
    "stdbuf -oL",
    "/usr/bin/time -p",
    "flock /tmp/lock",
    "uv run",
    "busybox",
    "xargs -I@",
];
/// These take any code: as it is for `CODE`, and quoted for `TEXT`.
const FRAMES: &[&str] = &[
    "test -d src && CODE",
    "false || CODE",
    "ls; CODE",
    "ls\nCODE\nls",
    "CODE; ls",
    "CODE & wait",
    "CODE | cat",
    "ls | { CODE; }",
    "( CODE )",
    "! { CODE; }",
    "{ CODE; } 2>/dev/null",
    "echo $( CODE )",
    "x=\"$( CODE )\"",
    "cat <( CODE )",
    ": ${u:-$( CODE )}",
    ": $(( $( CODE ) ))",
    "[[ $( CODE ) ]]",
    "if CODE; then :; fi",
    "if false; then :; else CODE; fi",
    "while true; do CODE; done",
    "for i in 1 2; do CODE; done",
    "case x in x) CODE;; esac",
    "f() { CODE; }; f",
    "sh -c TEXT",
    "bash -euo pipefail -lc TEXT",
    "eval TEXT",
    "echo TEXT | sh",
    "bash <<< TEXT",
    "su -c TEXT",
    "{ c=TEXT; eval \"$c\"; }",
    "trap TEXT EXIT",
    "find . -exec sh -c TEXT \\;",
    ". <(printf %s TEXT)",
    "watch TEXT",
];

fn run<S: Strategy>(cases: u32, strategy: S, test: impl Fn(S::Value) -> Result<(), TestCaseError>) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..Config::default()
    };
    TestRunner::new(config).run(&strategy, test).unwrap();
}

fn requote(word: &str, style: usize) -> String {
    let (start, end) = word.split_at(word.len() / 2);
    match style {
        0 => format!("'{word}'"),
        1 => format!("{start}\"{end}\""),
        2 => format!("{start}\\{end}"),
        3 => format!("{start}''\\\n{end}"),
        4 => {
            format!("$'{}'", word.bytes().map(|byte| format!("\\x{byte:02x}")).collect::<String>())
        }
        5 => format!("$(printf %s%s '{start}' '{end}')"),
        6 => format!("${{unset:-{word}}}"),
        _ => word.to_owned(),
    }
}

fn disguised(commands: &'static [&'static str]) -> impl Strategy<Value = String> {
    let styles = prop::collection::vec(0..10_usize, 6);
    let prefixes = prop::collection::vec(select(PREFIXES), 0..3);
    let frames = prop::collection::vec(select(FRAMES), 0..4);
    (select(commands), styles, prefixes, frames).prop_map(|(command, styles, prefixes, frames)| {
        let words = command.split(' ').zip(styles).map(|(word, style)| requote(word, style));
        let simple =
            prefixes.into_iter().map(String::from).chain(words).collect::<Vec<_>>().join(" ");
        frames.into_iter().fold(simple, |code, frame| match frame.contains("TEXT") {
            true => frame.replace("TEXT", &format!("'{}'", code.replace('\'', r"'\''"))),
            false => frame.replace("CODE", &code),
        })
    })
}

#[test]
fn wrapping_requoting_or_chaining_never_weakens_the_guard() {
    let world = World::new();
    run(2_000, disguised(DENIED), |line| {
        prop_assert_eq!(world.decision(&bash(&line)), Some(Decision::Deny));
        Ok(())
    });
}

#[test]
fn nor_a_users_rule_and_an_allowed_neighbour_does_not_cover_it() {
    let world = World::new();
    let (deny, allow) = (
        rule(Field::Command, &["git commit"]),
        rule(Field::Command, &["ls", "echo", "cat", "find", "git status"]),
    );
    run(1_000, disguised(&["git commit -m x", "git -C src commit"]), |line| {
        let tool = bash(&line);
        let call = world.call(&tool);
        prop_assert!(deny.find(&call).is_some_and(|found| found.certain));
        let mut coverage = Coverage::new(&call);
        coverage.add(&allow);
        prop_assert!(coverage.uncovered().is_some());
        Ok(())
    });
}

#[test]
fn the_same_wrappings_raise_no_alarm_on_a_harmless_command() {
    let world = World::new();
    run(1_000, disguised(&["git status -s", "rm -rf build", "grep -r reset src"]), |line| {
        prop_assert_eq!(world.objections(&bash(&line)), [""; 0]);
        Ok(())
    });
}

#[test]
fn any_text_is_judged_or_refused() {
    const PIECES: &str = "' \" ` \\ $ $( ${ $(( $[ $' ( ) (( )) { } [[ ]] [ ] < > << <<- <<< >& <( | || & && ; ;; # ! = =( , .. \
        * ? ~ / - -- -é @ % : :- é \0 \n \r 0 a a= f if then fi for in do done case esac function time eval sh -c find -exec \
        xargs -I git -C rm -rf cd printf read declare python3 open( tar cp ssh env parallel psql pwsh cmd iex @' <#";
    let world = World::new();
    let piece = (select(PIECES.split(' ').collect::<Vec<_>>()), select(&["", " "][..]));
    run(10_000, prop::collection::vec(piece, 0..14), |pieces| {
        let line: String = pieces.into_iter().flat_map(<[&str; 2]>::from).collect();
        for tool in [bash(&line), powershell(&line)] {
            if let Ok(call) = AnalyzedCall::analyze(&tool, None, &world.project, &world.context) {
                prop_assert!(
                    guard::judge(&call)
                        .iter()
                        .all(|finding| !finding.part.contains(char::is_control))
                );
            }
        }
        Ok(())
    });
}
