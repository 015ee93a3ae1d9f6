//! Denials hold for subagents and after a resume.

use tenter::policy::Policy;
use tenter::testing::Sandbox;
use tenter::{Hooks, PreToolUseReply};

use crate::run::{Run, assert_holds, bash, done, subagent};

#[tokio::test]
async fn uncommitted_work_survives_a_reset_by_any_agent_and_after_a_resume() {
    let reset = || bash("git reset --hard");
    let by_root = [reset(), bash("touch root"), done()];
    let by_subagent = [subagent("tidy up"), reset(), bash("touch sub"), done(), done()];
    let resumed = [reset(), bash("touch resumed"), done()];
    let run = Run::start("", by_root.into_iter().chain(by_subagent).chain(resumed)).await;
    run.write("work.txt", "committed");
    let commit = "-c user.name=test -c user.email=test@example.com commit -qm first";
    for args in ["init -q", "add work.txt", commit] {
        assert!(run.sandbox.command("git").args(args.split(' ')).status().unwrap().success());
    }
    run.write("work.txt", "uncommitted");

    run.send("reset").await.unwrap();
    run.send("delegate").await.unwrap();
    let ended = run.resumed().await.go().await;

    assert_eq!(ended.read("work.txt"), "uncommitted");
    assert_eq!(["root", "sub", "resumed"].map(|file| ended.read(file)), ["", "", ""]);
    assert_holds(&ended.results()[0], &["Denied", "git reset --hard"]);
}

#[tokio::test]
async fn a_rules_ask_reaches_the_handler_only_if_the_policy_says_that_it_asks_a_person() {
    let rule = "rule = [{ name = 'careful', decision = 'ask', command = 'touch' }]";
    for (setting, ran) in [("", false), ("unattended = true", false), ("unattended = false", true)]
    {
        let policy = format!("permissions = {{ {setting} }}\n{rule}");
        let ended = Run::start(&policy, [bash("touch made"), done()]).await.go().await;
        assert_eq!(ended.sandbox.project().join("made").exists(), ran);
        assert_eq!(["`careful`", "`unattended"].map(|said| ended.model.saw(said)), [!ran; 2]);
    }
}

#[tokio::test]
async fn the_applications_own_ask_reaches_its_handler_unless_a_rule_asks_too() {
    let sandbox = Sandbox::new().unwrap();
    let rule = "rule = [{ name = 'careful', decision = 'ask', command = 'mkdir' }]";
    let policy = Policy::parse(rule).unwrap().home(sandbox.tenter_home());
    let hooks = Hooks::new().pre_tool_use(|_| PreToolUseReply::ask("Sure?")).policy(policy);
    let steps = [bash("touch own"), bash("mkdir both"), done()];
    let ended = Run::with(hooks, sandbox, steps).await.go().await;
    assert_eq!(
        ["own", "both"].map(|file| ended.sandbox.project().join(file).exists()),
        [true, false]
    );
}
