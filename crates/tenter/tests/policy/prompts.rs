//! Context, shortcuts and blocks.

use tenter::Error;

use crate::run::{Run, assert_holds, done, subagent};

#[tokio::test]
async fn the_models_first_request_describes_the_project() {
    let policy =
        "[prompt]\nproject_context = true\ncontext = 'Be brief.'\ncontext_files = 'RULES.md'";
    let run = Run::start(policy, [done()]).await;
    run.write("composer.json", r#"{"require": {"laravel/framework": "12"}}"#);
    run.write("RULES.md", "Tabs, never spaces.");
    assert!(run.sandbox.command("git").args(["init", "-qb", "topic"]).status().unwrap().success());
    let first = run.go().await.model.requests()[0].to_string();
    let project = "PHP, with Laravel. Test: `php artisan test`.";
    assert_holds(&first, &[project, "Git branch: topic", "Be brief.", "Tabs, never spaces."]);
}

#[tokio::test]
async fn only_the_users_own_shortcut_is_expanded() {
    let steps = [subagent("/fix the docs"), done(), done(), done()];
    let run = Run::start("prompt.shortcuts.fix = 'Mend {args} with care.'", steps).await;
    run.send("/fix the build").await.unwrap();
    run.send("/fixture is slow").await.unwrap();
    let model = run.end().await.model;
    assert!(model.saw("Mend the build with care.") && !model.saw("/fix the build"));
    assert!(model.saw("/fixture is slow") && !model.saw("Mend the docs"));
    assert_holds(&model.requests()[1].to_string(), &["/fix the docs"]);
}

#[tokio::test]
async fn a_blocked_prompt_reaches_nobody_and_the_session_goes_on() {
    let policy =
        "prompt.block = [{ name = 'ids', pattern = 'CUST-\\d+', reason = 'No customers.' }]";
    let run = Run::start(policy, [done()]).await;
    let Err(Error::Blocked(reason)) = run.send("refund CUST-204817").await else {
        panic!("the prompt must be blocked")
    };
    assert_holds(&reason, &["`ids`", "No customers."]);
    assert_eq!(run.model.requests().len(), 0);
    assert_eq!(run.send("refund the test account").await.unwrap().unwrap(), "done");
    let ended = run.end().await;
    assert!(!ended.model.saw("204817") && !ended.application_saw("CUST-204817"));
    assert_holds(&ended.all("session.warning")[0], &["policy_blocked", "No customers."]);
}
