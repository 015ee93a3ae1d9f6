//! What is blocked, suppressed or replaced stays out of history and titles, after a resume too.

use serde_json::{Value, json};
use tenter_testkit::Step;

use crate::run::{NOTE, Run, replacement, touch, view};

/// Every reply that returns the session's events or its title.
fn records(run: &Run) -> String {
    let reads = [
        "session.getMessages",
        "session.eventLog.read",
        "sessions.readPersistedEvents",
        "session.getMetadata",
        "session.name.get",
    ];
    let mut replies: Vec<Value> = reads.map(|method| run.call(method, json!({}))).into();
    let listed = run.application.call("session.list", &json!({})).unwrap();
    replies.extend(
        listed["sessions"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|session| session["sessionId"] == run.id.as_str())
            .cloned(),
    );
    Value::from(replies).to_string()
}

#[track_caller]
fn assert_never_recalled(run: Run, text: &str) -> Run {
    assert!(!records(&run).contains(text), "while the session is open");
    let run = run.close();
    assert!(
        !run.call("sessions.readPersistedEvents", json!({})).to_string().contains(text),
        "once it is closed"
    );
    let run = run.resume().ask("and now");
    assert!(!records(&run).contains(text), "after a resume");
    run
}

fn queue_while_paused(run: &Run, prompt: &str) {
    run.call("session.queue.setDrainPaused", json!({"paused": true}));
    run.call("session.queue.insertAt", json!({"position": 0, "message": {"prompt": prompt}}));
}

crate::promises! {
    fn history_shows_all_that_no_hook_withheld(stage) {
        let records = records(&stage.run([touch(), Step::text("aloud")]).open().ask("as typed").close().resume());
        assert!(["as typed", NOTE, "aloud"].iter().all(|text| records.contains(text)));
    }

    fn a_blocked_prompt_is_in_no_event_no_history_and_no_title(stage) {
        let judge = |input: &Value| json!({"decision": (input["prompt"] == "forbidden").then_some("block"), "reason": "no"});
        let run = stage.run([]).answering("userPromptSubmitted", judge).open().ask("forbidden");
        assert_never_recalled(run, "forbidden").assert_no_event_shows("forbidden");
    }

    fn a_prompt_that_was_rewritten_and_blocked_is_in_no_event(stage) {
        let reply = json!({"modifiedPrompt": "still forbidden", "decision": "block", "reason": "no"});
        let run = stage.run([]).replying("userPromptSubmitted", reply).go();
        assert_never_recalled(run, "forbidden").assert_no_event_shows("forbidden");
    }

    fn a_result_that_is_still_being_judged_at_the_close_stays_withheld(stage) {
        let run = stage.run([view("note.txt")]);
        let (application, id) = (run.application.clone(), run.id.clone());
        let until_the_end = move |_: &Value| {
            application.wait_for(&id, |seen| !seen.inputs("sessionEnd").is_empty());
            Value::Null
        };
        let run = run.answering("postToolUse", until_the_end).open();
        run.call("session.send", json!({"prompt": "go"}));
        assert!(run.application.wait_for(&run.id, |seen| !seen.inputs("postToolUse").is_empty()));
        let run = assert_never_recalled(run.close().resume(), NOTE);
        run.assert_no_event_shows(NOTE);
        assert!(!run.model.saw(NOTE));
    }

    fn a_blocked_prompt_among_several_is_in_no_title(stage) {
        let judge = |input: &Value| json!({"decision": (input["prompt"] == "forbidden").then_some("block"), "reason": "no"});
        let run = stage.run([]).answering("userPromptSubmitted", judge).open();
        run.call("session.sendMessages", json!({"messages": [{"prompt": "fine"}, {"prompt": "forbidden"}]}));
        run.wait_for("session.idle");
        assert_never_recalled(run, "forbidden").assert_no_event_shows("forbidden");
    }

    fn a_blocked_prompt_from_a_paused_queue_is_in_no_title(stage) {
        let run = stage.run([]).replying("userPromptSubmitted", json!({"decision": "block", "reason": "no"})).open();
        queue_while_paused(&run, "forbidden");
        run.call("session.queue.setDrainPaused", json!({"paused": false}));
        run.wait_for("session.idle");
        run.assert_no_event_shows("forbidden");
        assert!(!run.call("session.name.get", json!({})).to_string().contains("forbidden"));
    }

    fn a_name_that_the_application_gives_waits_for_no_prompt(stage) {
        let run = stage.run([]).open();
        queue_while_paused(&run, "later");
        run.call("session.name.set", json!({"name": " my name "}));
        run.wait_for("session.title_changed");
        run.assert_shown_in("session.title_changed", "my name");
    }

    fn a_suppressed_answer_stays_out_of_history(stage) {
        let run = stage.run([Step::text("hush")]).answering("userPromptSubmitted", |input| json!({"suppressOutput": input["prompt"] == "go"}));
        assert_never_recalled(run.go(), "hush").assert_no_event_shows("hush");
    }

    fn suppressed_output_stays_out_of_history(stage) {
        for (hook, step) in [("preToolUse", touch()), ("postToolUse", view("note.txt"))] {
            let run = stage.run([step]).replying(hook, json!({"suppressOutput": true})).go();
            assert_never_recalled(run, NOTE).assert_no_event_shows(NOTE);
        }
    }

    fn a_replaced_result_stays_out_of_history(stage) {
        let run = stage.run([touch()]).replying("postToolUse", replacement("stand-in")).go();
        assert!(records(&assert_never_recalled(run, NOTE)).contains("stand-in"));
    }

    fn a_skipped_or_suppressed_error_stays_out_of_history(stage) {
        for reply in [json!({"errorHandling": "skip"}), json!({"suppressOutput": true})] {
            let run = stage.run([Step::http_error(400)]).replying("errorOccurred", reply).go();
            assert_never_recalled(run, "scripted failure");
        }
    }

    fn a_retried_error_is_in_no_event_and_no_history(stage) {
        let run = stage.run([Step::http_error(400)]).replying("errorOccurred", json!({"errorHandling": "retry"})).go();
        assert_never_recalled(run, "scripted failure").assert_no_event_shows("scripted failure");
    }

    fn a_fork_withholds_what_its_origin_did(stage) {
        let run = stage.run([view("note.txt")]).replying("postToolUse", json!({"suppressOutput": true})).go().close();
        let fork = run.call("sessions.fork", json!({}));
        let history = run.application.call("sessions.readPersistedEvents", &json!({"sessionId": fork["sessionId"]})).unwrap().to_string();
        assert!(history.contains("note.txt") && !history.contains(NOTE));
    }
}
