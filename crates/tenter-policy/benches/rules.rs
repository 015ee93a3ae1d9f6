//! What a long policy adds to a file hook: a fresh process loads it and judges one call.
//!
//! `cargo bench --bench rules`

use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use serde_json::json;
use tenter_home::Home;
use tenter_hooks::{Chain, Decision, Hooks, PreToolUse};
use tenter_policy::{Places, Policy};

const SIZES: [usize; 4] = [0, 100, 1000, 10_000];
const RUNS: usize = 200;

fn main() {
    match env::args().collect::<Vec<_>>().as_slice() {
        [_, flag, project] if flag == "--judge" => judge(project.as_ref()),
        _ => compare(),
    }
}

fn judge(project: &Path) {
    let places = Places { home: Some(Home::at(project.join("home"))), ..Places::default() };
    let hooks = Hooks::new().policy(Policy::discover().in_places(places).as_file_hook());
    let chain = Chain::open_inline(&hooks, tenter_hosts::COPILOT, "session", project);
    let args = json!({"command": "cargo test --workspace 2>&1 | tail -n 20 > out/test.log"});
    let call = json!({"cwd": project, "toolName": "bash", "toolArgs": args});
    let outcome = chain.run_inline::<PreToolUse>(serde_json::from_value(call).unwrap());
    assert_ne!(outcome.reply.permission_decision, Some(Decision::Deny), "{outcome:?}");
}

/// Half of the rules are on commands, and the rest on writes, reads and tools.
fn policy(rules: usize) -> String {
    (0..rules).fold(String::new(), |mut text, n| {
        let decision = ["deny", "ask", "allow"][n % 3];
        let condition = match n % 8 {
            0..4 => format!("command = \"tool{n} deploy --force\""),
            4 | 5 => format!("write = \"area{n}/**/*.sql\""),
            6 => format!("read = \"*.secret{n}\""),
            _ => format!("tool = \"server{n}-*\""),
        };
        let _ = write!(
            text,
            "[[rule]]\nname = \"rule-{n}\"\ndecision = \"{decision}\"\n\
             reason = \"Area {n} has an owner.\"\n{condition}\n\n"
        );
        text
    })
}

fn compare() {
    let projects = SIZES.map(|rules| {
        let project = tempfile::tempdir().unwrap();
        fs::create_dir_all(project.path().join(".git")).unwrap();
        fs::write(project.path().join(".git/HEAD"), "ref: refs/heads/main\n").unwrap();
        fs::create_dir_all(project.path().join("home")).unwrap();
        fs::write(project.path().join("home/tenter.toml"), policy(rules)).unwrap();
        project
    });
    let mut times = SIZES.map(|_| Vec::new());
    for _ in 0..RUNS {
        for (project, times) in projects.iter().zip(&mut times) {
            let mut process = Command::new(env::current_exe().unwrap());
            let start = Instant::now();
            assert!(process.arg("--judge").arg(project.path()).status().unwrap().success());
            times.push(start.elapsed());
        }
    }
    let medians: [Duration; 4] = times.map(|mut times| *times.select_nth_unstable(RUNS / 2).1);
    println!("median of {RUNS} processes, without the audit log");
    for (rules, median) in SIZES.iter().zip(medians) {
        let (more, ratio) =
            (median.saturating_sub(medians[0]), median.div_duration_f64(medians[0]));
        println!("{rules:>6} rules  {median:>9.2?}  {more:>9.2?} more  {ratio:.2} times");
    }
}
