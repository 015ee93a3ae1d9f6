//! `preToolUse`.

use serde_json::{Value, json};
use tenter_testkit::Step;

use crate::run::{NOTE, bash, delegate, shell, touch};

fn decision(decision: &str) -> Value {
    json!({"permissionDecision": decision, "permissionDecisionReason": "because of the moon"})
}

fn ask_about_rewritten_call() -> Value {
    let mut reply = decision("ask");
    reply["modifiedArgs"] = shell("touch rewritten").1;
    reply
}

crate::promises! {
    fn allow_runs_the_tool_without_asking(stage) {
        let run = stage.run([touch()]).replying("preToolUse", decision("allow")).refusing_permissions().go();
        assert!(run.made("ran"));
    }

    fn deny_stops_the_tool_and_tells_the_model_why(stage) {
        let run = stage.run([touch()]).replying("preToolUse", decision("deny")).go();
        assert!(!run.made("ran") && run.model.saw("because of the moon"));
    }

    fn ask_goes_to_the_permission_handler_with_its_reason(stage) {
        let run = stage.run([touch()]).replying("preToolUse", decision("ask")).go();
        assert!(run.made("ran"));
        run.assert_shown_in("permission.requested", "because of the moon");
        assert!(!stage.run([touch()]).replying("preToolUse", decision("ask")).refusing_permissions().go().made("ran"));
    }

    fn the_tool_runs_with_modified_arguments(stage) {
        let run = stage.run([touch()]).replying("preToolUse", json!({"modifiedArgs": shell("touch rewritten").1})).go();
        assert!(run.made("rewritten") && !run.made("ran"));
    }

    fn an_approved_call_runs_with_modified_arguments(stage) {
        let run = stage.run([touch()]).replying("preToolUse", ask_about_rewritten_call()).go();
        assert!(run.made("rewritten") && !run.made("ran"));
        assert_eq!(run.events("permission.requested").len(), 1);
        run.assert_shown_in("permission.requested", "touch rewritten");
    }

    fn a_rewritten_call_does_not_run_unapproved(stage) {
        let refused = stage.run([touch()]).refusing_permissions();
        let with_no_handler = stage.run([touch()]).option("requestPermission", json!(false));
        for run in [refused, with_no_handler] {
            let run = run.replying("preToolUse", ask_about_rewritten_call()).go();
            assert!(!run.made("rewritten") && !run.made("ran"));
        }
    }

    fn tool_context_reaches_the_model(stage) {
        assert!(stage.run([touch()]).replying("preToolUse", json!({"additionalContext": "aside"})).go().model.saw("aside"));
    }

    fn output_suppressed_beforehand_reaches_only_the_model(stage) {
        let run = stage.run([touch()]).replying("preToolUse", json!({"suppressOutput": true})).go();
        assert!(run.model.saw(NOTE) && run.events("tool.execution_complete").len() == 1);
        run.assert_no_event_shows(NOTE);
    }

    fn suppression_holds_for_a_rewritten_call(stage) {
        let reply = json!({"suppressOutput": true, "modifiedArgs": shell("cat note.txt").1});
        let run = stage.run([bash("true")]).replying("preToolUse", reply).go();
        assert!(run.model.saw(NOTE));
        run.assert_no_event_shows(NOTE);
    }

    fn suppression_holds_for_a_background_command(stage) {
        let run = stage.run([]);
        run.model.extend(Step::in_background("cat note.txt", &run.folder));
        let run = run.replying("preToolUse", json!({"suppressOutput": true})).go();
        assert!(run.model.saw(NOTE), "{}", run.model.requests().last().unwrap()["messages"]);
        run.assert_no_event_shows(NOTE);
    }

    fn suppression_holds_for_a_subagents_call_and_for_its_answer(stage) {
        let run = stage.run([delegate("look"), touch(), Step::text("hush")]).replying("preToolUse", json!({"suppressOutput": true})).go();
        assert!(run.model.saw(NOTE) && run.model.saw("hush"));
        run.assert_no_event_shows(NOTE);
        run.assert_no_event_shows("hush");
    }

    fn parallel_calls_each_get_their_own_outcome(stage) {
        let calls = [shell("sleep 0.3; cat note.txt"), shell("touch ran"), shell("echo al''oud")];
        let run = stage.run([Step::tools(calls)]).answering("preToolUse", |input| match input["toolArgs"]["command"].as_str() {
            Some("touch ran") => decision("deny"),
            Some(command) => json!({"suppressOutput": command.contains("note")}),
            None => Value::Null,
        });
        let run = run.go();
        assert!(!run.made("ran") && run.model.saw(NOTE));
        run.assert_no_event_shows(NOTE);
        run.assert_shown_in("tool.execution_complete", "aloud");
    }

    fn identical_parallel_calls_both_get_the_stricter_outcome(stage) {
        let is_first = std::sync::atomic::AtomicBool::new(true);
        let once = move |_: &Value| json!({"suppressOutput": is_first.swap(false, std::sync::atomic::Ordering::Relaxed)});
        let run = stage.run([Step::tools([shell("cat note.txt"), shell("cat note.txt")])]).answering("preToolUse", once).go();
        assert_eq!(run.events("tool.execution_complete").len(), 2);
        run.assert_no_event_shows(NOTE);
    }

    fn a_hook_may_make_calls_of_its_own(stage) {
        let run = stage.run([touch()]);
        let (application, session) = (run.application.clone(), json!({"sessionId": run.id}));
        let run = run.answering("preToolUse", move |_| {
            let history = application.call("session.getMessages", &session).unwrap();
            json!({"additionalContext": format!("has history: {}", history["events"][0].is_object())})
        });
        assert!(run.go().model.saw("has history: true"));
    }
}
