//! `log`, `stats` and `prune`.

use serde_json::{Value, json};

use crate::support::{Machine, POLICY, Running};

fn recorded(sessions: &[&str]) -> Machine {
    let machine = Machine::with_policy(POLICY);
    sessions.iter().for_each(|session| machine.record_session(session));
    machine
}

fn seqs(records: &[Value]) -> Vec<u64> {
    records.iter().map(|record| record["seq"].as_u64().unwrap()).collect()
}

#[test]
fn a_session_reads_as_a_timeline() {
    let timeline = recorded(&["one"]).text(&["log", "--session", "on"]);
    let lines: Vec<_> = timeline.lines().map(|line| line.split(": ").next().unwrap()).collect();
    assert!(lines[0].starts_with("Session one  2026-01-01  copilot  ci@"), "{timeline}");
    let expected = [
        "00:00:00  start    new",
        "00:00:01  prompt   mend the lighthouse",
        "00:00:02  bash     make test",
        "                   would ask by trial",
        "00:00:03  result   9 bytes",
        "00:00:04  task     prompt",
        "          │ subagent explore one-outer",
        "00:00:05  │ bash     ls docs",
        "          │ │ subagent explore one-inner",
        "00:00:06  │ │ bash     ls src",
        "00:00:07  bash     git commit -m done",
        "                   deny by no-commit",
        "00:00:08  error    overloaded",
        "00:00:09  end      complete",
    ];
    assert_eq!(lines[1..], expected);
}

#[test]
fn a_failure_is_told_once_whether_or_not_it_is_the_reason() {
    let machine = Machine::with_policy("not a policy");
    machine.shell("one", "ls");
    machine.hook("sessionEnd", "one", json!({"reason": "complete"}));
    let timeline = machine.text(&["log", "--session", "one"]);
    for hook in ["preToolUse", "sessionEnd"] {
        let failure = format!("the {hook} hook (policy) failed");
        assert_eq!(timeline.matches(&failure).count(), 1, "{timeline}");
    }
}

#[test]
fn json_has_one_line_for_each_hook_call() {
    let records = recorded(&["one", "two"]).json(&["log", "--session", "two"]);
    assert_eq!(seqs(&records), Vec::from_iter(11..=20));
    let denial = &records[7];
    assert_eq!(
        [&denial["decision"], &denial["rule"], &denial["user"]],
        ["deny", "no-commit", "ci"]
    );
    assert!(denial["reason"].as_str().unwrap().contains("Commits are made by people."));
    assert!(denial["policy"].is_string() && denial["machine"].is_string());
    assert_eq!([&records[6]["session"], &records[6]["parent_agent_id"]], ["two", "two-outer"]);
}

#[test]
fn filters_pick_calls_and_sessions() {
    let machine = recorded(&["one", "two"]);
    let cases: [(&[&str], &[u64]); 9] = [
        (&["--decision", "DENY"], &[8, 18]),
        (&["--decision", "observed", "--session", "one"], &[3]),
        (&["--rule", "trial", "-n", "1"], &[13]),
        (&["--tool", "Task"], &[5, 15]),
        (&["--hook", "sessionend"], &[10, 20]),
        (&["--search", "12 PASSED"], &[4, 14]),
        (&["--search", "-m done", "--host", "claude"], &[]),
        (&["--session", "two-inner"], &[17]),
        (
            &[
                "--session",
                "one",
                "--since",
                "2026-01-01 00:00:08",
                "--until",
                "2026-01-01T00:00:09Z",
            ],
            &[9],
        ),
    ];
    for (filter, expected) in cases {
        assert_eq!(seqs(&machine.json(&[&["log"], filter].concat())), expected, "{filter:?}");
    }
    machine.shell("now", "ls");
    let sessions = machine.json(&["log", "--since", "1h", "--project", "."]);
    assert_eq!(Vec::from_iter(sessions.iter().map(|summary| &summary["session"])), ["now"]);
    assert_eq!(seqs(&machine.json(&["log", "--session", "last"])), [21]);
    assert!(
        machine.text(&["log"]).lines().nth(2).unwrap().ends_with("complete  mend the lighthouse")
    );
}

#[test]
fn mistakes_are_named() {
    let machine = Machine::new();
    assert!(machine.complaint(&["log"], 0).contains("Nothing is on record"));
    assert!(!machine.sandbox.tenter_home().exists());
    machine.shell("ab", "ls");
    machine.shell("ac", "ls");
    assert!(machine.complaint(&["log", "--session", "a"], 2).contains("2 sessions start with `a`"));
    assert!(machine.complaint(&["stats", "--session", "%"], 2).contains("no session `%`"));
    assert!(machine.complaint(&["log", "--since", "soon"], 2).contains("an age (7d)"));
}

#[test]
fn nothing_in_the_log_can_steer_the_terminal() {
    let machine = Machine::new();
    let hostile = "a\x1b]0;title\x07\r\u{9b}2J\u{202e}\x7f";
    machine.hook("userPromptSubmitted", hostile, json!({"prompt": hostile}));
    machine.hook(
        "preToolUse",
        hostile,
        json!({"toolName": hostile, "agentId": hostile, "agentType": hostile}),
    );
    machine.hook("sessionEnd", hostile, json!({"reason": hostile}));
    for args in [&["log"][..], &["log", "--session", "last"], &["stats"]] {
        for json in [&[][..], &["--json"]] {
            let text = machine.text(&[args, json].concat());
            let is_plain = |character| {
                character == '\n' || (' '..='~').contains(&character) || character == '│'
            };
            assert!(text.contains("title") && text.chars().all(is_plain), "{text:?}");
        }
    }
    assert_eq!(machine.json(&["log", "--session", "last"])[0]["input"]["prompt"], hostile);
}

#[test]
fn follow_waits_for_a_session_and_prints_its_calls_as_they_come() {
    let machine = Machine::new();
    let follower =
        Running::start(&mut machine.command(&["log", "--follow", "--session", "s", "--json"]));
    for command in ["echo one", "echo two"] {
        machine.shell("other", "ls");
        machine.shell("s", command);
        assert!(follower.line().contains(command));
    }
}

#[test]
fn stats_count_one_session_or_all() {
    let machine = recorded(&["one", "two"]);
    let expected = json!({
        "sessions": 1, "records": 10, "duration_ms": 9000, "prompts": 1,
        "tool_calls": {"bash": 4, "task": 1}, "denied": 1, "asked": 0,
        "decisions_by_rule": {"no-commit": 1}, "errors": 1, "retries": 0, "masked_secrets": 0,
        "input_tokens": null, "output_tokens": null, "blocked_prompts": 0,
        "observed_by_rule": {"trial": 1}, "hook_failures": 0, "end_reasons": {"complete": 1},
    });
    assert_eq!(machine.json(&["stats", "--session", "one"]), [expected]);
    let text = machine.text(&["stats"]);
    assert!(text.contains(" 18.0s\n") && text.contains(" 2  no-commit\n"), "{text}");
}
