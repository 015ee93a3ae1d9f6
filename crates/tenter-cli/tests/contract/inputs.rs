//! What every hook receives, and `sessionStart`.

use std::sync::{Arc, Barrier};
use std::time::Duration;

use serde_json::{Value, json};
use tenter_testkit::Step;

use crate::run::{NOTE, Run, delegate, touch};

/// The runtime prepares a turn without waiting for `sessionStart`, and would outrun this.
fn slowly(output: Value) -> Value {
    std::thread::sleep(Duration::from_millis(300));
    output
}

/// Returns the request's id.
fn send_without_waiting(run: &Run, prompt: &str) -> Value {
    run.request("session.send", json!({"prompt": prompt}))
}

crate::promises! {
    fn no_reply_keeps_the_default(stage) {
        for nothing in [json!(null), json!({}), json!({"permissionDecision": null, "suppressOutput": null})] {
            let run = stage.run([touch()]).replying("preToolUse", nothing).go();
            assert!(run.made("ran") && run.model.saw(NOTE));
            assert_eq!(run.events("permission.requested").len(), 1);
            run.assert_shown_in("tool.execution_complete", NOTE);
        }
    }

    fn every_input_names_the_session_the_time_and_the_folder(stage) {
        let run = stage.run([touch(), Step::http_error(400)]).go().close();
        let now = jiff::Timestamp::now().as_millisecond();
        for hook in ["sessionStart", "userPromptSubmitted", "preToolUse", "postToolUse", "errorOccurred", "sessionEnd"] {
            assert_eq!(run.inputs(hook, "sessionId"), [json!(run.id)], "{hook}");
            assert_eq!(run.inputs(hook, "cwd"), [json!(run.folder)], "{hook}");
            assert_eq!(run.inputs(hook, "agentId"), [Value::Null], "{hook}");
            assert!((now - run.inputs(hook, "timestamp")[0].as_i64().unwrap()).abs() < 600_000, "{hook}");
        }
    }

    fn a_subagent_acts_under_its_own_identity(stage) {
        let run = stage.run([delegate("look"), touch()]).go();
        let seen = run.seen();
        let child = seen.inputs("preToolUse")[1];
        assert!(child["sessionId"] != run.id.as_str() && child["agentId"].is_string());
        assert_eq!((&child["agentType"], &child["parentAgentId"]), (&json!("general-purpose"), &json!(run.id)));
        assert_eq!(run.inputs("userPromptSubmitted", "prompt"), ["go", "look"]);
        for hook in ["subagentStart", "subagentStop"] {
            assert_eq!(run.inputs(hook, "sessionId"), [json!(run.id)]);
        }
    }

    fn fields_outside_the_contract_pass_through(stage) {
        let run = stage.run([touch()]).replying("userPromptSubmitted", json!({"handled": true, "responseContent": "canned"})).go();
        assert_eq!(run.model_calls(), 0);
        run.assert_shown_in("assistant.message", "canned");
        let run = stage.run([touch()]).go();
        assert_eq!(run.inputs("postToolUse", "toolResult")[0]["contents"][0]["exitCode"], 0);
    }

    fn an_application_that_asks_for_no_hooks_is_not_called(stage) {
        let run = stage.run([touch()]).option("hooks", json!(false)).go().close();
        assert!(run.made("ran") && run.seen().hook_calls.is_empty());
    }

    fn start_names_its_source_and_the_first_prompt(stage) {
        let run = stage.run([]).open().ask("first").close().resume().ask("second");
        assert_eq!(run.inputs("sessionStart", "source"), ["new", "resume"]);
        assert_eq!(run.inputs("sessionStart", "initialPrompt")[0], "first");
    }

    fn start_context_is_read_from_the_first_call_on(stage) {
        let run = stage.run([touch()]).replying("sessionStart", json!({"additionalContext": "house rules"})).go();
        assert!(run.model.requests().iter().all(|request| request.to_string().contains("house rules")));
    }

    fn start_context_outlasts_a_failed_turn_and_a_retry(stage) {
        for handling in [Value::Null, json!("retry")] {
            let run = stage.run([Step::http_error(400), Step::http_error(400)]);
            run.application.on_hook(&run.id, move |hook, _| Ok(match hook {
                "sessionStart" => json!({"additionalContext": "house rules"}),
                "errorOccurred" => json!({"errorHandling": handling}),
                _ => Value::Null,
            }));
            let run = run.go().ask("again").ask("once more");
            assert!(run.model.requests().iter().all(|request| request.to_string().matches("house rules").count() == 1));
            assert_eq!(run.events("user.message").len(), 3);
        }
    }

    fn start_config_applies_before_the_first_call(stage) {
        let config = json!({"modifiedConfig": {"model": "gpt-4.1-mini", "excludedTools": ["bash"]}});
        let run = stage.run([]).answering("sessionStart", move |_| slowly(config.clone())).go();
        let first = &run.model.requests()[0];
        assert_eq!(first["model"], "gpt-4.1-mini");
        assert!(first["tools"].as_array().unwrap().iter().all(|tool| tool["function"]["name"] != "bash"));
        assert!(run.events("session.warning").is_empty());
    }

    fn start_is_told_the_folder_that_the_session_has_moved_to(stage) {
        let run = stage.run([]).open();
        let parent = run.folder.parent().unwrap().to_owned();
        run.call("session.options.update", json!({"workingDirectory": parent}));
        assert_eq!(run.ask("go").inputs("sessionStart", "cwd"), [json!(parent)]);
    }

    fn prompts_keep_their_order_behind_a_slow_start(stage) {
        let run = stage.run([]).answering("sessionStart", |_| slowly(Value::Null)).open();
        let prompts = ["one", "two", "three"];
        for prompt in prompts {
            send_without_waiting(&run, prompt);
        }
        assert!(run.application.wait_for(&run.id, |seen| seen.data("user.message").len() == 3));
        assert_eq!(run.inputs("userPromptSubmitted", "prompt"), prompts);
        assert_eq!(run.inputs("sessionStart", "initialPrompt"), ["one"]);
    }

    fn a_stop_neither_waits_for_start_nor_misses_its_prompt(stage) {
        for stop in ["session.abort", "session.interruptMainTurn", "session.suspend", "session.destroy"] {
            let stopped = Arc::new(Barrier::new(2));
            let in_hook = stopped.clone();
            let run = stage.run([touch()]).answering("sessionStart", move |_| {
                in_hook.wait();
                Value::Null
            }).open();
            let sent = send_without_waiting(&run, "go");
            assert!(run.application.wait_for(&run.id, |seen| !seen.inputs("sessionStart").is_empty()));
            run.call(stop, json!({}));
            stopped.wait();
            assert!(run.application.reply_to(&sent).is_some());
            assert_eq!(run.model_calls(), 0);
            assert!(run.events("session.warning").is_empty());
            if stop != "session.destroy" {
                assert_eq!(run.events("session.idle"), [json!({"aborted": true})]);
            }
            if stop == "session.abort" {
                assert_eq!(run.ask("next").inputs("userPromptSubmitted", "prompt"), ["next"]);
            }
        }
    }

    fn a_config_key_that_cannot_change_is_reported(stage) {
        let config = json!({"modifiedConfig": {"model": "gpt-4.1-mini", "mcpServers": {}}});
        let run = stage.run([]).replying("sessionStart", config).go();
        run.assert_shown_in("session.warning", "mcpServers");
        assert_eq!(run.model.requests()[0]["model"], "gpt-4.1-mini");
    }
}
