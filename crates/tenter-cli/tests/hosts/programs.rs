//! `[[run]]` in the file hooks of each real host.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;
use tenter_hooks::HookKind;
use tenter_testkit::{ScriptedModel, Step};

use crate::rig::{Rig, TENTER, answer};

const POLICY: &str = r#"
[[run]]
name = "no-okapi"
on = "before_tool"
program = ["sh", "-c", "! grep -q okapi || { echo not-that-animal; exit 1; }"]

[[run]]
name = "format"
on = "after_write"
write = "*.rs"
program = ["sh", "-c", 'echo formatted >> "$1"; echo "untidy:$1"; exit 1', "sh", "{files}"]

[[run]]
name = "tests"
on = "before_stop"
program = ["sh", "-c", "echo still-$((1 + 1))-failures; exit 1"]
max_retries = 2
"#;

fn all_three_take_effect(host: &str) {
    let rig = Rig::installed(host);
    rig.policy(POLICY);
    assert_effects(&rig, &rig.run("go", steps(&rig)));
}

fn steps(rig: &Rig) -> impl Iterator<Item = Step> {
    let commands = ["touch okapi", "echo new > a.rs", "echo new > b.rs; exit 1"];
    let answers = ["first", "second", "third", "fourth"].map(Step::text);
    commands.map(|it| rig.shell(it)).into_iter().chain(answers)
}

fn assert_effects(rig: &Rig, model: &ScriptedModel) {
    assert!(!rig.has("okapi") && model.saw("not-that-animal"));
    assert_eq!([rig.read("a.rs"), rig.read("b.rs")], ["new\nformatted\n"; 2]);
    assert!(model.saw("untidy:./a.rs") && model.saw("untidy:./b.rs"));
    assert!(model.saw("still-2-failures") && model.saw("try 2 of 2"));
    let stops = rig.records_of(HookKind::AgentStop);
    let blocks = Vec::from_iter(stops.iter().map(|stop| stop.changes.contains_key("decision")));
    assert_eq!(blocks, [true, true, false]);
    assert!(rig.succeed(&["replay"]).contains("0 of"));
}

#[test]
fn copilot() {
    all_three_take_effect("copilot");
}

#[test]
fn claude() {
    all_three_take_effect("claude");
}

#[test]
fn codex() {
    all_three_take_effect("codex");
}

#[test]
fn gemini() {
    all_three_take_effect("gemini");
}

#[test]
fn qwen() {
    all_three_take_effect("qwen");
}

/// `opencode run` ends as soon as the agent stops, so the session lives in a server.
#[test]
fn opencode() {
    let rig = Rig::installed("opencode");
    rig.policy(POLICY);
    let model = ScriptedModel::start(steps(&rig)).unwrap();
    let mut client = rig.host_command(&model, "go");
    let mut server = rig.command(client.get_program());
    server.envs(client.get_envs().filter_map(|(name, value)| Some((name, value?))));
    server.args(["serve", "--hostname", "127.0.0.1", "--port", "0"]).stdout(Stdio::piped());
    let mut server = server.spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines().map_while(Result::ok);
    let url = lines.find_map(|line| Some(line.split_once("listening on ")?.1.to_owned()));
    let attached = url.map(|url| client.args(["--attach", url.trim()]).output());

    let start = Instant::now();
    while rig.records_of(HookKind::AgentStop).len() < 3 && start.elapsed().as_secs() < 60 {
        thread::sleep(Duration::from_millis(100));
    }
    server.kill().unwrap();
    server.wait().unwrap();
    println!("{attached:?}");
    assert_effects(&rig, &model);
}

#[test]
fn copilots_notice_of_background_work_does_not_renew_the_tries() {
    let rig = Rig::installed("copilot");
    rig.policy("[[run]]\nname = 't'\non = 'before_stop'\nprogram = 'false'\nmax_retries = 1");
    let in_background = Step::in_background("true", &rig.root);
    let model = rig.run("go", [Step::text("first")].into_iter().chain(in_background));
    assert!(model.saw("try 1 of 1") && model.saw("<system_notification>"));
    let stops = rig.records_of(HookKind::AgentStop);
    let blocks = Vec::from_iter(stops.iter().map(|stop| stop.changes.contains_key("decision")));
    assert_eq!(blocks, [true, false, false]);
}

#[test]
fn a_program_may_take_longer_than_a_hook_otherwise_has() {
    let rig = Rig::new("copilot");
    rig.policy("[[run]]\nname = 'slow'\non = 'before_tool'\nprogram = ['sleep', '4']");
    let call = json!({"sessionId": "s", "toolName": "view", "toolArgs": {"path": "a"}});
    let mut hook = rig.command(TENTER);
    hook.args(["hook", "copilot", "preToolUse"]).env("TENTER_HOOK_DEADLINE_SECONDS", "2.5");
    assert_eq!(answer(&mut hook, call.to_string()), json!({}));
}

#[test]
fn a_program_ends_when_the_host_kills_its_hook() {
    let rig = Rig::new("copilot");
    let program = "['sh', '-c', 'echo $$ > starting; mv starting id; exec sleep 100']";
    rig.policy(&format!("[[run]]\nname = 'slow'\non = 'before_stop'\nprogram = {program}"));
    let mut hook = rig.command(TENTER);
    let mut hook =
        hook.args(["hook", "copilot", "agentStop"]).stdin(Stdio::piped()).spawn().unwrap();
    hook.stdin.take().unwrap().write_all(br#"{"sessionId": "s"}"#).unwrap();
    let wait_until = |holds: &dyn Fn() -> bool| {
        let start = Instant::now();
        while !holds() {
            assert!(start.elapsed() < Duration::from_secs(60));
            thread::sleep(Duration::from_millis(10));
        }
    };
    wait_until(&|| rig.has("id"));
    hook.kill().and_then(|()| hook.wait()).unwrap();
    let command_line = format!("/proc/{}/cmdline", rig.read("id").trim());
    wait_until(&|| std::fs::read(&command_line).unwrap_or_default().is_empty());
}

#[test]
fn check_names_a_timeout_that_the_host_cannot_give() {
    let rig = Rig::new("claude");
    let entry = |(on, seconds)| {
        format!(
            "[[run]]\nname = '{on}-{seconds}'\non = '{on}'\nprogram = 'true'\ntimeout_seconds = {seconds}\n"
        )
    };
    let entries =
        [("after_write", 20), ("after_write", 60), ("before_stop", 300), ("before_stop", 3600)];
    rig.policy(&entries.map(entry).concat());
    let report = rig.succeed(&["check", "--host", "claude"]);
    let named = entries.map(|(on, seconds)| report.contains(&format!("`{on}-{seconds}`")));
    assert_eq!(named, [false, true, false, true], "{report}");
}
