//! `errorOccurred`. The runtime gives up at once on HTTP 400, and tries again by itself on 500.

use std::iter::repeat_n;

use serde_json::{Value, json};
use tenter_testkit::Step;

use crate::run::{bash, delegate, view};

const ERROR_TEXT: &str = "scripted failure";

fn rejections(count: usize) -> impl Iterator<Item = Step> {
    repeat_n(Step::http_error(400), count)
}

fn handling(handling: &str) -> Value {
    json!({"errorHandling": handling})
}

crate::promises! {
    fn a_failed_model_call_fires_the_hook_and_reaches_the_application(stage) {
        let run = stage.run(rejections(1)).go();
        assert_eq!(run.inputs("errorOccurred", "errorContext"), ["model_call"]);
        assert!(run.inputs("errorOccurred", "recoverable")[0].is_boolean());
        assert!(run.inputs("errorOccurred", "error")[0].as_str().unwrap().contains(ERROR_TEXT));
        run.assert_shown_in("session.error", ERROR_TEXT);
    }

    fn a_failed_tool_fires_the_hook(stage) {
        let run = stage.run([view("absent")]).go();
        assert_eq!(run.inputs("errorOccurred", "errorContext"), ["tool_execution"]);
        assert_eq!(run.inputs("errorOccurred", "error"), run.inputs("postToolUseFailure", "error"));
    }

    fn a_retry_repeats_neither_the_prompt_nor_a_tool_and_shows_no_error(stage) {
        let steps = [bash("echo once >> ran")].into_iter().chain(rejections(2)).chain([Step::text("recovered")]);
        let run = stage.run(steps).replying("errorOccurred", json!({"errorHandling": "retry", "retryCount": 2})).go();
        run.assert_shown_in("assistant.message", "recovered");
        assert!(run.events("session.error").is_empty() && run.events("session.idle").len() == 1);
        assert_eq!(std::fs::read_to_string(run.folder.join("ran")).unwrap(), "once\n");
        let last = run.model.requests().pop().unwrap();
        assert_eq!(last["messages"].as_array().unwrap().iter().filter(|said| said["role"] == "user").count(), 1);
    }

    fn a_retry_has_the_context_that_the_failed_call_had(stage) {
        let steps = [view("absent")].into_iter().chain(rejections(2));
        let run = stage.run(steps);
        run.application.on_hook(&run.id, |hook, _| Ok(match hook {
            "errorOccurred" => json!({"errorHandling": "retry", "retryCount": 2}),
            "sessionStart" | "preToolUse" => json!({"additionalContext": format!("said by {hook}")}),
            _ => Value::Null,
        }));
        let run = run.go();
        let last = run.model.requests().pop().unwrap().to_string();
        for context in ["said by sessionStart", "said by preToolUse", "you may try the tool again"] {
            assert_eq!(last.matches(context).count(), 1, "{context}");
        }
        assert_eq!((run.model_calls(), run.events("user.message").len()), (4, 1));
    }

    fn a_send_that_waits_returns_after_the_last_try(stage) {
        let run = stage.run(rejections(1).chain([Step::text("recovered")])).replying("errorOccurred", handling("retry")).open();
        run.call("session.send", json!({"prompt": "go", "wait": true}));
        run.assert_shown_in("assistant.message", "recovered");
    }

    fn retries_are_counted_for_each_turn_and_default_to_one(stage) {
        let run = stage.run(rejections(9)).replying("errorOccurred", handling("retry")).go();
        assert_eq!((run.model_calls(), run.events("session.error").len()), (2, 1));
        assert_eq!(run.ask("again").model_calls(), 4);
    }

    fn the_runtimes_own_tries_are_extra_and_the_last_reply_decides(stage) {
        let steps = [Step::http_error(500), Step::http_error(400), Step::text("recovered")];
        let calls = std::sync::atomic::AtomicUsize::new(0);
        let retry_first = move |_: &Value| {
            if calls.fetch_add(1, std::sync::atomic::Ordering::Relaxed) == 0 { handling("retry") } else { Value::Null }
        };
        assert_eq!(stage.run(steps.clone()).answering("errorOccurred", retry_first).go().model_calls(), 2);
        stage.run(steps).replying("errorOccurred", handling("retry")).go().assert_shown_in("assistant.message", "recovered");
    }

    fn a_skipped_error_never_arrives_and_the_session_stays_usable(stage) {
        let run = stage.run(rejections(1).chain([Step::text("next")])).replying("errorOccurred", handling("skip")).go();
        assert!(run.model_calls() == 1 && run.events("session.error").is_empty());
        run.assert_no_event_shows(ERROR_TEXT);
        run.ask("again").assert_shown_in("assistant.message", "next");
    }

    fn abort_ends_the_turn_before_the_runtime_tries_again(stage) {
        assert_eq!(stage.run([Step::http_error(500)]).replying("errorOccurred", handling("abort")).go().model_calls(), 1);
    }

    fn after_a_failed_tool_the_model_is_told_what_to_do(stage) {
        for (asked, told) in [("retry", "you may try the tool again"), ("skip", "Go on without it")] {
            assert!(stage.run([view("absent")]).replying("errorOccurred", handling(asked)).go().model.saw(told));
        }
    }

    fn abort_after_a_failed_tool_ends_the_turn(stage) {
        assert_eq!(stage.run([view("absent")]).replying("errorOccurred", handling("abort")).go().model_calls(), 1);
    }

    fn a_notice_is_one_warning_in_each_turn(stage) {
        let reply = json!({"errorHandling": "retry", "userNotification": "hold on"});
        let run = stage.run(rejections(4)).replying("errorOccurred", reply).go();
        let notices = |run: &crate::run::Run| run.events("session.warning").iter().filter(|data| data["message"] == "hold on").count();
        assert_eq!(notices(&run), 1);
        assert_eq!(notices(&run.ask("again")), 2);
    }

    fn a_suppressed_error_arrives_without_its_text(stage) {
        let run = stage.run(rejections(1)).replying("errorOccurred", json!({"suppressOutput": true})).go();
        assert_eq!(run.events("session.error").len(), 1);
        run.close().assert_no_event_shows(ERROR_TEXT);
    }

    fn a_suppressed_tool_error_arrives_without_its_text(stage) {
        let run = stage.run([view("absent")]).replying("errorOccurred", json!({"suppressOutput": true})).go();
        assert!(run.events("tool.execution_complete")[0]["success"] == false && run.model.saw("does not exist"));
        run.assert_no_event_shows("does not exist");
    }

    fn a_subagents_suppressed_error_arrives_without_its_text(stage) {
        let steps = [delegate("look"), Step::http_error(400), Step::text("done")];
        let run = stage.run(steps).answering("errorOccurred", |input| json!({"suppressOutput": input["agentId"].is_string()})).go();
        assert_eq!(run.events("subagent.failed").len(), 1);
        run.assert_no_event_shows(ERROR_TEXT);
    }
}
