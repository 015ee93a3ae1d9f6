//! Retries, notices and limits.

use std::iter;

use serde_json::json;
use tenter::Error;
use tenter::testing::Step;

use crate::run::{Run, assert_holds, bash, done};

/// How often the runtime calls the model by itself before it gives up.
const OWN_TRIES_ON_500: usize = 6;
const OWN_TRIES_ON_401: usize = 3;

fn failing(status: u16, times: usize) -> impl Iterator<Item = Step> {
    iter::repeat_with(move || Step::http_error(status)).take(times)
}

#[tokio::test]
async fn a_server_error_is_retried_and_the_application_sees_none() {
    let run =
        Run::start("recovery.retries = 1", failing(500, OWN_TRIES_ON_500).chain([done()])).await;
    assert_eq!(run.send("go").await.unwrap().unwrap(), "done");
    let ended = run.end().await;
    assert_eq!(ended.model.requests().len(), OWN_TRIES_ON_500 + 1);
    assert_eq!(ended.all("session.error"), [""; 0]);
}

#[tokio::test]
async fn retries_end_at_their_count() {
    let run = Run::start("recovery.retries = 1", failing(500, 3 * OWN_TRIES_ON_500)).await;
    assert!(matches!(run.send("go").await, Err(Error::Turn(_))));
    assert_eq!(run.end().await.model.requests().len(), 2 * OWN_TRIES_ON_500);
}

#[tokio::test]
async fn a_refused_key_gets_one_notice_and_no_retry() {
    let run =
        Run::start("recovery.retries = 3", failing(401, OWN_TRIES_ON_401).chain([done()])).await;
    assert!(matches!(run.send("go").await, Err(Error::Turn(_))));
    let ended = run.end().await;
    assert_eq!(ended.model.requests().len(), OWN_TRIES_ON_401);
    let notices = ended.all("session.warning");
    assert_eq!(notices.iter().filter(|notice| notice.contains("failed with HTTP 401")).count(), 1);
}

#[tokio::test]
async fn a_failing_command_or_tool_is_not_run_a_third_time() {
    let run = Run::start("recovery.max_repeated_failures = 2", []).await;
    let view = || Step::tool("view", json!({"path": run.sandbox.project().join("gone")}));
    let command = || bash("echo ran >> tries; false");
    run.model.extend([command(), command(), command(), view(), view(), view(), done()]);
    let ended = run.go().await;
    assert_eq!(ended.read("tries"), "ran\nran\n");
    let denied =
        ended.results().iter().map(|result| result.contains("failed 2 times")).collect::<Vec<_>>();
    assert_eq!(denied, [false, false, true, false, false, true]);
}

#[tokio::test]
async fn calls_past_the_limit_do_not_run_until_the_next_prompt() {
    let note = |word| bash(&format!("echo {word} >> calls"));
    let steps = [note("one"), note("two"), done(), note("three"), done()];
    let run = Run::start("recovery.max_calls_per_prompt = 1", steps).await;
    run.send("go").await.unwrap();
    let ended = run.go().await;
    assert_eq!(ended.read("calls"), "one\nthree\n");
    assert_holds(&ended.results()[1], &["limit of 1", "tell the user"]);
    assert_holds(&ended.all("tool.execution_complete")[1], &["max_calls_per_prompt"]);
}
