//! "What was stopped yesterday in this project?" takes one command.

use jiff::{Timestamp, ToSpan};
use serde_json::{Value, json};

use crate::support::{Machine, shell};

fn sessions(calls: &[Value]) -> Vec<&str> {
    calls.iter().map(|call| call["session"].as_str().unwrap()).collect()
}

#[test]
fn a_projects_name_a_day_and_a_list_of_decisions_pick_the_calls() {
    let machine = Machine::new();
    for line in
        ["init -q shop", "-C shop commit -q --allow-empty -m a", "-C shop worktree add -q ../wt"]
    {
        let mut git = machine.sandbox.command("git");
        git.args(["-c", "user.name=t", "-c", "user.email=t@example.com"]).args(line.split(' '));
        assert!(git.status().unwrap().success());
    }
    let yesterday = Timestamp::now() - 24.hours();
    for (session, folder, command, time) in [
        ("denied", "shop/apps/api", "tenter trust", yesterday),
        ("asked", "wt", "cat .env", yesterday),
        ("passed", "shop", "ls", yesterday),
        ("elsewhere", "blog", "tenter trust", yesterday),
        ("today", "shop", "tenter trust", Timestamp::now()),
    ] {
        let mut call = shell(command);
        call["timestamp"] = time.as_millisecond().into();
        machine.hook_in(folder, "preToolUse", session, call);
    }
    assert_eq!(machine.text(&["log"]).matches("  shop  ").count(), 4);

    let date = yesterday.strftime("%F").to_string();
    for (project, day) in [("SHOP", "yesterday"), ("./shop", &date), ("./wt", &date)] {
        let when = ["log", "--since", day, "--until", day];
        let calls =
            machine.json(&[&when[..], &["--project", project, "--decision", "deny,ask"]].concat());
        assert_eq!(sessions(&calls), ["denied", "asked"], "{project}");
    }
    let repeated = ["log", "--since", "today", "--decision", "ask", "--decision", "deny"];
    assert_eq!(sessions(&machine.json(&repeated)), ["today"]);
}

#[test]
fn an_empty_answer_names_the_option_that_emptied_it() {
    let machine = Machine::new();
    machine.shell("one", "tenter trust");
    for (options, culprit) in [
        ("log --project nowhere --decision deny", "`--project nowhere`"),
        ("log --project project --since today --decision ask,allow", "`--decision ask,allow`"),
        ("log --until 2020-01-01 --tool bash", "`--until 2020-01-01`"),
        ("log --since yesterday --until yesterday", "`--until yesterday`"),
        ("stats --since 2100-01-01", "`--since 2100-01-01`"),
        ("stats --host gemini", "`--host gemini`"),
    ] {
        let said = machine.complaint(&options.split(' ').collect::<Vec<_>>(), 0);
        assert!(said.contains(culprit), "{said}");
    }
}

#[test]
fn the_log_says_whether_a_call_that_was_asked_about_then_ran() {
    let machine = Machine::new();
    let end = |session, command, kind: &str| {
        let mut call = shell(command);
        call["toolResult"] = json!({"resultType": kind, "textResultForLlm": ""});
        machine.hook("postToolUse", session, call);
    };
    for (session, command) in [("a", "cat .env"), ("b", "cat .env"), ("a", "ls"), ("c", "cat .env")]
    {
        machine.shell(session, command);
    }
    end("a", "ls", "success");
    end("b", "cat .env", "success");
    end("c", "cat .env", "rejected");
    let calls = machine.json(&["log", "--hook", "preToolUse"]);
    let ran: Vec<_> = calls.iter().map(|call| call["ran"].as_bool()).collect();
    assert_eq!(ran, [None, Some(true), None, None]);
    let text = machine.text(&["log", "--decision", "ask"]);
    assert_eq!([text.matches("then it ran").count(), text.matches("did not run").count()], [1, 2]);
}
