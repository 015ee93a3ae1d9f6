//! Long results, below and above the size at which the runtime saves them itself.

use serde_json::json;
use tenter::testing::Step;

use crate::run::{Run, assert_holds, bash, done, fake_token, results_in};

async fn assert_shortened(lines: usize) {
    let (middle, token) = (lines / 2, fake_token());
    let read_the_rest = Step::from_request(move |request| {
        let shown = &results_in(request)[0];
        let path = shown.split_once("The whole is in ").unwrap().1.split_once(" for a while");
        Step::tool("view", json!({"path": path.unwrap().0, "view_range": [middle - 50, middle]}))
    });
    let run = Run::start(
        "results.max_bytes = 2000",
        [bash("cat build.log; exit 3"), read_the_rest, done()],
    )
    .await;
    let line = |number| match number == middle {
        true => format!("error: refused {token}\n"),
        false => format!("step {number}.\n"),
    };
    run.write("build.log", &(1..=lines).map(line).collect::<String>());
    let ended = run.go().await;

    let [shown, rest] = &ended.results()[..] else { panic!("two results") };
    let (error, last) = (format!("{middle}: error: refused MASKED_"), format!("step {lines}.\n"));
    assert_holds(shown, &["\nstep 1.\n", &error, &last, "exit code 3"]);
    let left_out = format!("step {}.", middle - 20);
    assert!(!shown.contains(&left_out));
    assert_holds(rest, &[&left_out, "refused MASKED_"]);
    assert_holds(&ended.all("tool.execution_complete")[0], &["tenter shortened this result"]);
    assert!(!ended.model.saw(&token) && !ended.application_saw(&token));
}

#[tokio::test]
async fn a_long_result_is_shortened_and_the_rest_can_be_read() {
    assert_shortened(1000).await;
}

#[tokio::test]
async fn so_is_one_that_the_runtime_saved_to_a_file() {
    assert_shortened(20_000).await;
}

#[tokio::test]
async fn a_file_that_the_agent_asked_for_arrives_whole() {
    let run = Run::start("results.max_bytes = 1000", []).await;
    run.write("notes", &(1..=500).map(|number| format!("note {number}.\n")).collect::<String>());
    let view = Step::tool("view", json!({"path": run.sandbox.project().join("notes")}));
    run.model.extend([view, done()]);
    assert_holds(&run.go().await.results()[0], &["note 1.", "note 250.", "note 500."]);
}
