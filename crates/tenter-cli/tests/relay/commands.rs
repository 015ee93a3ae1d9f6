//! `tenter run` and `tenter demo`.

use std::process::Command;

use rustix::pty::{self, OpenptFlags};
use tenter_testkit::Step;

use crate::rig::{Rig, TENTER, bash};

const POLICY: &str = r#"
[[rule]]
name = "sure"
decision = "ask"
command = "mkdir"

[[prompt.block]]
name = "no-riddles"
pattern = "riddle"
reason = "No riddles."
"#;

fn run(rig: &Rig, args: &[&str]) -> (Option<i32>, String) {
    let output = rig.command(TENTER).arg("run").args(args).output().unwrap();
    rig.assert_no_process_stays();
    (output.status.code(), String::from_utf8(output.stdout).unwrap())
}

#[test]
fn run_prints_the_answer_and_approves_nothing_by_itself() {
    let rig = Rig::new([bash("touch undecided"), Step::text("the answer")]).with_policy(POLICY);
    assert_eq!(run(&rig, &["go"]), (Some(0), "the answer\n".to_owned()));
    assert!(!rig.file("undecided").exists() && rig.stderr().contains("no terminal"));
}

#[test]
fn run_can_allow_the_undecided_but_never_an_ask() {
    let rig = Rig::new([bash("touch undecided"), bash("mkdir asked")]).with_policy(POLICY);
    let (code, _) = run(
        &rig,
        &["--allow-undecided", "--endpoint", &rig.model.url(), "--model", "gpt-4.1-mini", "go"],
    );
    assert!(code == Some(0) && rig.file("undecided").exists() && !rig.file("asked").exists());
    assert_eq!(rig.model.requests()[0]["model"], "gpt-4.1-mini");
}

#[test]
fn run_on_a_terminal_asks_there() {
    let rig = Rig::new([bash("mkdir approved"), bash("mkdir refused")]).with_policy(POLICY);
    let keyboard =
        pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    pty::unlockpt(&keyboard).unwrap();
    let terminal =
        pty::ioctl_tiocgptpeer(&keyboard, OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    rustix::io::write(&keyboard, b"y\nn\n").unwrap();
    let output = rig.command(TENTER).args(["run", "go"]).stdin(terminal).output().unwrap();
    assert!(output.status.success() && rig.stderr().matches("Allow this once?").count() == 2);
    assert!(rig.file("approved").exists() && !rig.file("refused").exists());
}

#[test]
fn run_says_no_to_a_blocked_prompt_and_can_resume() {
    let rig = Rig::new([]).with_policy(POLICY);
    assert_eq!(run(&rig, &["a riddle"]), (Some(1), String::new()));
    assert!(rig.stderr().contains("No riddles.") && rig.model.requests().is_empty());

    run(&rig, &["remember me"]);
    let said = rig.stderr();
    let session = said.lines().find_map(|line| line.strip_prefix("session ")).unwrap();
    assert_eq!(run(&rig, &["--resume", session, "and?"]).0, Some(0));
    assert!(rig.model.requests()[1].to_string().contains("remember me"));
}

#[test]
fn the_demo_shows_all_six_hooks() {
    let output = Command::new(TENTER).arg("demo").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let story = String::from_utf8(output.stdout).unwrap();
    let hooks = [
        "sessionStart",
        "userPromptSubmitted",
        "preToolUse",
        "postToolUse",
        "errorOccurred",
        "sessionEnd",
    ];
    for part in hooks.into_iter().chain([
        "total is never rounded",
        "bring back  invoices",
        "secrets masked: 1",
        "retries: 1",
    ]) {
        assert!(story.contains(part), "{part} is missing from:\n{story}");
    }
}

#[test]
fn what_a_call_behind_the_relay_destroyed_can_be_undone() {
    let rig = Rig::new([bash("rm notes")]);
    std::fs::write(rig.file("notes"), "work").unwrap();
    let (application, _relay) = rig.on_stdio();
    rig.create(&application);
    application.ask("s", "go").unwrap();
    assert!(!rig.file("notes").exists());
    assert!(rig.command(TENTER).args(["undo", "--yes"]).output().unwrap().status.success());
    assert_eq!(std::fs::read_to_string(rig.file("notes")).unwrap(), "work");
}
