//! Denials hold for subagents and after a resume.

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
async fn unattended_holds_against_an_application_that_approves_everything() {
    let rule = "rule = [{ name = 'careful', decision = 'ask', command = 'touch' }]";
    for (unattended, ran) in [(false, true), (true, false)] {
        let policy = format!("permissions.unattended = {unattended}\n{rule}");
        let ended = Run::start(&policy, [bash("touch made"), done()]).await.go().await;
        assert_eq!(ended.sandbox.project().join("made").exists(), ran);
        assert_eq!(ended.model.saw("`careful`"), !ran);
    }
}
